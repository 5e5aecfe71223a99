"""The workloads of afx-bench, written once for PyTorch, JAX and CuPy."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from contractions import CONTRACTIONS
from formulas import FORMULAS
from workload import MEGA, Array, Input, Workload


def sigmoid(xp: Any, x: Array) -> Array:
    return 1 / (1 + xp.exp(-x))


def black_scholes(xp: Any, s: Array, k: Array, t: Array) -> tuple[Array, Array]:
    rate, volatility = 0.02, 0.3
    spread = volatility * xp.sqrt(t)
    d1 = (xp.log(s / k) + (rate + volatility * volatility / 2) * t) / spread
    d2 = d1 - spread
    n1 = 0.5 + 0.5 * xp.erf(d1 * (1 / math.sqrt(2)))
    n2 = 0.5 + 0.5 * xp.erf(d2 * (1 / math.sqrt(2)))
    discounted = k * xp.exp(-rate * t)
    return s * n1 - discounted * n2, discounted * (1 - n2) - s * (1 - n1)


def adam(xp: Any, p: Array, m: Array, v: Array, g: Array) -> tuple[Array, Array, Array]:
    m = 0.9 * m + 0.1 * g
    v = 0.999 * v + 0.001 * g * g
    return p - 0.001 * m / (xp.sqrt(v) + 1e-8), m, v


def stencil(_: Any, u: Array) -> Array:
    return 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])


def softmax(xp: Any, x: Array) -> Array:
    e = xp.exp(x - xp.amax(x, 1, keepdims=True))
    return e / e.sum(1, keepdims=True)


def standardize(xp: Any, x: Array) -> Array:
    centred = x - x.mean(0)
    return centred / xp.sqrt((centred * centred).mean(0))


def nearest(_: Any, points: Array, centres: Array) -> Array:
    return ((points[:, None] - centres) ** 2).sum(2).argmin(1)


def laplacian(xp: Any, u: Array) -> Array:
    return xp.roll(u, 1, 0) + xp.roll(u, -1, 0) + xp.roll(u, 1, 1) + xp.roll(u, -1, 1) - 4 * u


def logistic_grad(xp: Any, x: Array, w: Array, y: Array) -> Array:
    return x.T @ (sigmoid(xp, x @ w) - y)


def rbm_step(xp: Any, v0: Array, w: Array, a: Array, b: Array) -> tuple[Array, Array, Array]:
    h0 = xp.sigmoid(v0 @ w + b)
    v1 = xp.sigmoid(h0 @ w.T + a)
    h1 = xp.sigmoid(v1 @ w + b)
    rate = 1e-6
    return (
        w + rate * (v0.T @ h0 - v1.T @ h1),
        a + rate * (v0 - v1).sum(0),
        b + rate * (h0 - h1).sum(0),
    )


def gradient_step(_: Any, a: Array, state: tuple[Array, ...]) -> tuple[Array, ...]:
    x, r, p, before = state
    q = a @ p
    length = before / (p @ q)
    r = r - length * q
    squared = r @ r
    return x + length * p, r, r + squared / before * p, squared


def conjugate_gradient(step: Callable[..., Any], a: Array, b: Array) -> Array:
    tolerance = 1e-20
    state = (0 * b, b, b, b @ b)
    for _ in range(30):
        if float(state[3]) <= tolerance:
            break
        state = step(a, state)
    return state[0]


def heat_step(xp: Any, u: Array) -> Array:
    around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
    return xp.with_interior(u, 0.2 * (u[1:-1, 1:-1] + around))


def heat(step: Callable[..., Any], u: Array) -> Array:
    for _ in range(100):
        u = step(u)
    return u


LONG = (128 * MEGA,)
HALF = (64 * MEGA,)
SQUARE = (8192, 8192)
FACTORS = [Input(SQUARE, dtype="float64")] * 2

WORKLOADS = {
    "sigmoid": Workload(sigmoid, [Input(LONG, -6, 6)]),
    "black_scholes": Workload(
        black_scholes, [Input(HALF, 5, 30), Input(HALF, 1, 100), Input(HALF, 0.25, 10)]
    ),
    "adam": Workload(adam, [Input(HALF), Input(HALF), Input(HALF, 0.1, 1), Input(HALF)]),
    "add_transposed": Workload(lambda _, a, b: a + b.T, [Input(SQUARE)] * 2),
    "stencil": Workload(stencil, [Input(SQUARE)]),
    "mse": Workload(lambda _, a, b: ((a - b) ** 2).mean(), [Input(LONG)] * 2),
    "softmax": Workload(softmax, [Input((32768, 4096), -4, 4)]),
    "standardize": Workload(standardize, [Input((MEGA, 128), 0, 3)]),
    "nearest": Workload(nearest, [Input((MEGA, 16)), Input((64, 16))]),
    "variance": Workload(lambda _, x: x.var(0), [Input((MEGA, 128), 5, 6)]),
    "variance_grad": Workload(
        lambda xp, x: xp.grad(lambda at: at.var(1).sum())(x),
        [Input((MEGA, 128), 5, 6)],
        needs="grad",
    ),
    "laplacian": Workload(laplacian, [Input(SQUARE)]),
    "concatenate": Workload(
        lambda xp, x, y: 2 * xp.concatenate((x, y), 1), [Input((MEGA // 2, 128))] * 2
    ),
    "cumsum": Workload(lambda _, x: x.cumsum(0), [Input(LONG, 0, 1)]),
    "sort": Workload(lambda xp, x: xp.sort(x), [Input((16 * MEGA,))]),
    "gemm_nn": Workload(lambda _, a, b: a @ b, FACTORS),
    "gemm_nt": Workload(lambda _, a, b: a @ b.T, FACTORS),
    "gemm_tn": Workload(lambda _, a, b: a.T @ b, FACTORS),
    "gemm_tt": Workload(lambda _, a, b: a.T @ b.T, FACTORS),
    "gemm_split": Workload(lambda _, a, b: a @ b, [Input(SQUARE)] * 2),
    "dense_layer": Workload(
        lambda xp, x, w, b: sigmoid(xp, x @ w + b),
        [Input((65536, 784)), Input((784, 500), -0.1, 0.1), Input((500,))],
    ),
    "gram_tn": Workload(lambda _, x: x.T @ x, [Input((10000, 10000))]),
    "gram_nt": Workload(lambda _, x: x @ x.T, [Input((10000, 10000))]),
    "chain": Workload(lambda _, a, b, v: a @ b @ v, [Input(SQUARE), Input(SQUARE), Input((8192,))]),
    "trace_product": Workload(lambda _, a, b: (a @ b).trace(), [Input(SQUARE, 0, 1)] * 2),
    "logistic_grad": Workload(
        logistic_grad,
        [Input((2 * MEGA, 256), 0, 1), Input((256,), -0.1, 0.1), Input((2 * MEGA,), 0, 0.2)],
    ),
    "fft2": Workload(lambda xp, z: xp.fft.fft2(z), [Input((4096, 4096), dtype="complex64")]),
    "fft_prime": Workload(lambda xp, z: xp.fft.fft(z), [Input((4096, 4099), dtype="complex64")]),
    **{
        f"filter_{side}": Workload(
            lambda xp, x, taps: xp.correlate(x, taps),
            [Input(SQUARE), Input((side, side))],
            needs="correlate",
        )
        for side in (5, 15, 31)
    },
    "conv2d": Workload(
        lambda xp, x, w: xp.layer(x, w),
        [Input((64, 128, 56, 56)), Input((128, 128, 3, 3), shrinks=False)],
        needs="layer",
    ),
    "conv2d_bf16": Workload(
        lambda xp, x, w: xp.layer(xp.moveaxis(x, 3, 1), xp.moveaxis(w, 3, 1)),
        [
            Input((64, 56, 56, 128), dtype="bfloat16"),
            Input((128, 3, 3, 128), dtype="bfloat16", shrinks=False),
        ],
        needs="layer",
    ),
    "spmv": Workload(
        lambda xp, x: xp.laplacian(4096) @ x, [Input((4096 * 4096,))], needs="laplacian"
    ),
    "tiny": Workload(sigmoid, [Input((1000,), -6, 6)]),
    "gemm_small": Workload(
        lambda _, a, b, c: 1.5 * (a @ b) + 0.5 * c,
        [Input(shape, dtype="float64") for shape in ((500, 784), (784, 100), (500, 100))],
    ),
    "rbm_step": Workload(
        rbm_step,
        [Input((100, 784), 0, 1), Input((784, 500), -0.1, 0.1), Input((784,)), Input((500,))],
    ),
    "conjugate_gradient": Workload(
        gradient_step, [Input((1000, 1000), diagonal=60), Input((1000,))], conjugate_gradient
    ),
    "heat": Workload(heat_step, [Input((256, 256))], heat),
    "solve_batch": Workload(
        lambda xp, a, b: xp.linalg.solve(a, b),
        [Input((100000, 8, 8), diagonal=16), Input((100000, 8, 1))],
    ),
}

WORKLOADS |= FORMULAS | CONTRACTIONS

# These shrink here as they do in afx-bench, so they can be compared at the CPU's smaller size.
SHRINKABLE = {"sigmoid", "softmax", "standardize", "solve_batch", *FORMULAS}

# These are also timed as CUDA graphs that are captured by hand.
CAPTURED = {"tiny", "gemm_small", "rbm_step"}

FACTORIZATIONS: dict[str, Callable[..., Any]] = {
    "svd": lambda xp, a: xp.linalg.svd(a, full_matrices=False),
    "qr": lambda xp, a: xp.linalg.qr(a),
    "lu": lambda xp, a: xp.lu_factor(a),
    "cholesky": lambda xp, a: xp.linalg.cholesky(a),
    "eigh": lambda xp, a: xp.linalg.eigh(a),
}
DEFINITE = {"cholesky", "eigh"}
SHAPES = {"1000": (1000, 1000), "4096": (4096, 4096), "tall": (MEGA, 64)}

WORKLOADS |= {
    f"{name}_{size}_f{bits}": Workload(
        formula, [Input(shape, dtype=f"float{bits}", diagonal=2 * shape[0] * (name in DEFINITE))]
    )
    for name, formula in FACTORIZATIONS.items()
    for size, shape in SHAPES.items()
    for bits in (32, 64)
    if size != "tall" or name in {"svd", "qr"}
}
