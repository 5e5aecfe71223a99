"""The `formulas` workloads of afx-bench, for its peers."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from workload import MEGA, Array, Input, Workload


def layer_norm(xp: Any, x: Array, g: Array, b: Array) -> Array:
    variance = xp.var(x, 1, correction=0, keepdims=True)
    return g * (x - x.mean(1, keepdims=True)) / xp.sqrt(variance + 1e-5) + b


def cross_entropy(xp: Any, x: Array, labels: Array) -> Array:
    shifted = x - xp.amax(x, 1, keepdims=True)
    total = xp.exp(shifted).sum(1, keepdims=True)
    return (xp.log(total) - xp.take_along_axis(shifted, labels, 1)).mean()


def planes(xp: Any, images: Array) -> Array:
    return xp.moveaxis(xp.astype(images, "float32") / 255, 3, 1).ravel()


def stencil3d(_: Any, u: Array) -> Array:
    low, mid, high = slice(0, -2), slice(1, -1), slice(2, None)
    around = u[low, mid, mid] + u[high, mid, mid] + u[mid, low, mid] + u[mid, high, mid]
    return around + u[mid, mid, low] + u[mid, mid, high] - 6 * u[mid, mid, mid]


def kernel_sum(xp: Any, x: Array, y: Array, b: Array) -> Array:
    return xp.exp(-((x[:, None] - y) ** 2).sum(2)) @ b


def escape_time(xp: Any, cr: Array, ci: Array) -> Array:
    zr, zi = xp.zeros_like(cr), xp.zeros_like(ci)
    count = xp.astype(zr, "int32")
    for _ in range(50):
        count = count + xp.astype(zr * zr + zi * zi < 4, "int32")
        zr, zi = zr * zr - zi * zi + cr, 2 * zr * zi + ci
    return count


def payoff(xp: Any, seed: Array, *, count: int) -> Array:
    return xp.clip(100 * xp.exp(0.2 * xp.normal(seed, count) - 0.02) - 100, 0, None).mean()


def orthogonal_factor(xp: Any, a: Array) -> Array:
    u, _, vt = xp.linalg.svd(a, full_matrices=False)
    return u @ vt


def dominant(count: int, side: int) -> Input:
    return Input((count, side, side), diagonal=side + 1, symmetric=False)


BY_NAME = {
    "layer_norm": Workload(layer_norm, [Input((131072, 768)), *[Input((768,), shrinks=False)] * 2]),
    "cross_entropy": Workload(
        cross_entropy, [Input((4096, 50257), -4, 4), Input((4096, 1), 0, 50257, "int64")]
    ),
    "planes": Workload(planes, [Input((256, 512, 512, 3), 0, 256, "uint8")]),
    "stencil3d": Workload(stencil3d, [Input((384, 384, 384), dtype="float64")]),
    "kernel_sum": Workload(
        kernel_sum,
        [Input((32768, 3)), Input((32768, 3), shrinks=False), Input((32768,), 0, 1, shrinks=False)],
    ),
    "escape_time": Workload(
        escape_time, [Input((4096, 4096), -2, 1), Input((4096, 4096), -1.5, 1.5)]
    ),
    "payoff": Workload(payoff, [Input((1,), 0, 1000, "int32", shrinks=False)], count=256 * MEGA),
    "topk": Workload(lambda xp, x: xp.topk(x, 10), [Input((2048, 50000))]),
    "argsort": Workload(lambda xp, x: xp.argsort(x), [Input((8192, 4096))]),
    "bincount": Workload(lambda xp, x: xp.bincount(x, 256), [Input((64 * MEGA,), 0, 256, "int64")]),
    "scatter_rows": Workload(
        lambda xp, rows, indices: xp.sum_rows_at(rows, indices, 10000),
        [Input((2 * MEGA, 64)), Input((2 * MEGA,), 0, 10000, "int64")],
    ),
    "small_products": Workload(
        lambda xp, a, b: xp.tanh(a @ b.mT) + a, [Input((131072, 16, 16))] * 2
    ),
    "small_inverse": Workload(lambda xp, a: xp.linalg.inv(a), [dominant(MEGA, 4)]),
    "small_svd": Workload(orthogonal_factor, [dominant(65536, 3)]),
}

# Only PyTorch and JAX, which have `topk`, are given the functions that these need.
FORMULAS = {
    f"formulas.{name}": replace(workload, needs="topk") for name, workload in BY_NAME.items()
}
