#!/usr/bin/env python3
"""Time the workloads of afx-bench in one peer, and print a line of JSON for each."""

from __future__ import annotations

import argparse
import json
import os
import signal
import statistics
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

from workload import Array, Input
from workloads import WORKLOADS

BATCHES = 7
BATCH_SECONDS = 0.01
SLOW_SECONDS = 0.5  # A call that takes longer is timed once.
MOST_DIRECT_TAPS = 100
DEFAULT_SHRINK = {"cuda": 1, "cpu": 8}


@dataclass(frozen=True)
class Peer:
    xp: Any
    unit_random: Callable[[Input], Array]
    wait: Callable[[Any], object]
    compile: Callable[[Callable[..., Any]], Callable[..., Any]] = lambda formula: formula


def with_interior(u: Array, interior: Array) -> Array:
    u[1:-1, 1:-1] = interior
    return u


def grid_laplacian(side: int) -> Any:
    from scipy import sparse

    line = sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (side, side), dtype="float32")
    return sparse.kronsum(line, line, "csr")


def functions_of(module: Any, **others: Any) -> SimpleNamespace:
    names = ("exp", "log", "sqrt", "amax", "roll", "concatenate", "sort", "linalg", "fft")
    others.setdefault("with_interior", with_interior)
    return SimpleNamespace(**others, **{name: getattr(module, name) for name in names})


def formula_functions(module: Any) -> dict[str, Any]:
    """Give the functions of the `formulas` workloads that PyTorch and JAX name alike."""
    names = ("var", "tanh", "clip", "moveaxis", "zeros_like", "argsort")
    return {name: getattr(module, name) for name in names}


def torch_peer(device: str, *, compiled: bool) -> Peer:
    import torch

    def compile_afresh(formula: Callable[..., Any]) -> Any:
        torch.compiler.reset()  # Past a limit of recompilations it would silently run eagerly.
        return torch.compile(formula, dynamic=False)

    @cache
    def laplacian(side: int) -> Array:
        s = grid_laplacian(side)
        parts = (torch.from_numpy(part).to(device) for part in (s.indptr, s.indices, s.data))
        return torch.sparse_csr_tensor(*parts, s.shape)

    def correlate(x: Array, taps: Array) -> Array:
        return torch.nn.functional.conv2d(x[None, None], taps[None, None], padding="same")

    def layer(x: Array, weights: Array) -> Array:
        return torch.nn.functional.conv2d(x, weights, padding=1)

    def attention(*heads: Array, is_causal: bool) -> Array:
        kinds = torch.nn.attention.SDPBackend
        is_half = heads[0].dtype == torch.bfloat16
        kind = kinds.FLASH_ATTENTION if is_half else kinds.EFFICIENT_ATTENTION
        with torch.nn.attention.sdpa_kernel(kind):
            return torch.nn.functional.scaled_dot_product_attention(*heads, is_causal=is_causal)

    def sum_rows_at(rows: Array, indices: Array, places: int) -> Array:
        return rows.new_zeros((places, rows.shape[1])).index_add_(0, indices, rows)

    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    return Peer(
        functions_of(
            torch,
            **({} if compiled else {"laplacian": laplacian, "correlate": correlate}),
            **({} if compiled else {"attention": attention}),
            layer=layer,
            erf=torch.erf,
            grad=torch.func.grad,
            sigmoid=torch.sigmoid,
            eye=partial(torch.eye, device=device),
            lu_factor=torch.linalg.lu_factor,
            **formula_functions(torch),
            astype=lambda x, dtype: x.to(getattr(torch, dtype)),
            take_along_axis=lambda x, indices, axis: torch.gather(x, axis, indices),
            normal=lambda _, count: torch.randn(count, device=device),
            topk=torch.topk,
            bincount=lambda x, bins: torch.bincount(x, minlength=bins),
            sum_rows_at=sum_rows_at,
        ),
        lambda spec: torch.rand(spec.shape, dtype=getattr(torch, spec.dtype), device=device),
        lambda _: torch.cuda.synchronize() if device == "cuda" else None,
        compile_afresh if compiled else lambda formula: formula,
    )


def graph_peer(device: str) -> Peer:
    """Give torch.compile, with its kernels captured at the first call and replayed after that."""
    import torch

    peer = torch_peer(device, compiled=True)

    def capture(formula: Callable[..., Any]) -> Callable[..., Any]:
        compiled = peer.compile(formula)
        graph = torch.cuda.CUDAGraph()
        results: list[Any] = []

        def replay(*inputs: Array) -> None:
            if not results:
                compiled(*inputs)
                with torch.cuda.graph(graph):
                    results.append(compiled(*inputs))
            graph.replay()

        return replay

    return replace(peer, compile=capture)


def jax_peer(device: str) -> Peer:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax

    jax.config.update("jax_platforms", device)
    jax.config.update("jax_enable_x64", val=True)
    jax.config.update("jax_default_matmul_precision", "highest")

    def sum_rows_at(rows: Array, indices: Array, places: int) -> Array:
        return jax.numpy.zeros((places, rows.shape[1]), rows.dtype).at[indices].add(rows)

    keys = iter(jax.random.split(jax.random.key(0), 1000))
    return Peer(
        functions_of(
            jax.numpy,
            with_interior=lambda u, interior: u.at[1:-1, 1:-1].set(interior),
            sigmoid=jax.nn.sigmoid,
            erf=jax.lax.erf,
            grad=jax.grad,
            eye=jax.numpy.eye,
            lu_factor=jax.scipy.linalg.lu_factor,
            **formula_functions(jax.numpy),
            astype=jax.numpy.astype,
            take_along_axis=jax.numpy.take_along_axis,
            normal=lambda seed, n: jax.random.normal(jax.random.key(seed[0]), (n,), "float32"),
            topk=jax.lax.top_k,
            bincount=lambda x, bins: jax.numpy.bincount(x, length=bins),
            sum_rows_at=sum_rows_at,
        ),
        lambda spec: jax.random.uniform(next(keys), spec.shape, spec.dtype),
        jax.block_until_ready,
        jax.jit,
    )


def cupy_peer(_device: str) -> Peer:
    import cupy
    from cupyx.scipy.linalg import lu_factor
    from cupyx.scipy.ndimage import correlate
    from cupyx.scipy.signal import fftconvolve
    from cupyx.scipy.sparse import csr_matrix
    from cupyx.scipy.special import erf, expit

    def filtered(x: Array, taps: Array) -> Array:
        if taps.size > MOST_DIRECT_TAPS:
            return fftconvolve(x, taps[::-1, ::-1], "same")
        return correlate(x, taps, mode="constant")

    return Peer(
        functions_of(
            cupy,
            erf=erf,
            sigmoid=expit,
            eye=cupy.eye,
            lu_factor=lu_factor,
            correlate=filtered,
            laplacian=cache(lambda side: csr_matrix(grid_laplacian(side))),
        ),
        lambda spec: cupy.random.random(spec.shape, dtype=spec.dtype),
        lambda _: cupy.cuda.Device().synchronize(),
    )


PEERS: dict[str, Callable[[str], Peer]] = {
    "torch": partial(torch_peer, compiled=False),
    "torch.compile": partial(torch_peer, compiled=True),
    "captured": graph_peer,
    "jax": jax_peer,
    "cupy": cupy_peer,
}
PEERS_ON = {"cuda": list(PEERS), "cpu": ["torch", "torch.compile", "jax"]}


def seconds_per_call(call: Callable[[], Any], wait: Callable[[Any], object]) -> float:
    """Measure as afx::timeit does: the median of batches of back-to-back calls."""

    def batch(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls - 1):
            call()
        wait(call())
        return time.perf_counter() - start

    batch(2)
    calls = 1
    while (seconds := batch(calls)) < BATCH_SECONDS:
        calls *= 2
    batches = BATCHES if seconds < SLOW_SECONDS else 1
    return statistics.median(batch(calls) / calls for _ in range(batches))


def made(peer: Peer, spec: Input) -> Array:
    if spec.dtype == "complex64":
        part = replace(spec, dtype="float32")
        return made(peer, part) + 1j * made(peer, part)
    if "int" in spec.dtype:
        return peer.xp.astype(made(peer, replace(spec, dtype="float64")), spec.dtype)
    x = spec.low + (spec.high - spec.low) * peer.unit_random(spec)
    if not spec.diagonal:
        return x
    if spec.symmetric:
        x = x + x.swapaxes(-1, -2)
    return x + spec.diagonal * peer.xp.eye(spec.shape[-1], dtype=x.dtype)


def shrunk(spec: Input, shrink: int) -> Input:
    first = max(spec.shape[0] // shrink, 1) if spec.shrinks else spec.shape[0]
    return replace(spec, shape=(first, *spec.shape[1:]))


def measure(peer: Peer, name: str, shrink: int) -> float:
    workload = WORKLOADS[name]
    inputs = [made(peer, shrunk(spec, shrink)) for spec in workload.inputs]
    sizes = {"count": workload.count // shrink} if workload.count else {}
    formula = peer.compile(partial(workload.formula, peer.xp, **sizes))
    work = partial(workload.loop, formula) if workload.loop else formula
    return seconds_per_call(lambda: work(*inputs), peer.wait) * 1e6


def outcome(peer: Peer, name: str, shrinks: list[int]) -> dict[str, Any]:
    """Give the microseconds at each size, or else the reason why there are none."""
    if not hasattr(peer.xp, WORKLOADS[name].needs):
        return {"error": "this peer lacks a function for it"}
    try:
        return {"us": [measure(peer, name, shrink) for shrink in shrinks]}
    except Exception as error:  # A peer can raise anything, and the rest must go on.
        traceback.print_exc()
        return {"error": repr(error)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("workloads", nargs="+", choices=WORKLOADS)
    parser.add_argument("--device", choices=PEERS_ON, default="cuda")
    parser.add_argument("--shrink", type=int, nargs="+", help="by default as for afx-bench")
    parser.add_argument("--timeout", type=int, default=0, help="stop if a workload takes longer")
    arguments = parser.parse_args()
    if arguments.peer not in PEERS_ON[arguments.device]:
        parser.error(f"{arguments.peer} needs a GPU")
    try:
        peer = PEERS[arguments.peer](arguments.device)
    except ImportError as error:
        sys.exit(f"{arguments.peer} is left out: {error}")
    for name in arguments.workloads:
        # The signal ends the process, since nothing else can interrupt a peer's compiler.
        signal.alarm(arguments.timeout)
        result = outcome(peer, name, arguments.shrink or [DEFAULT_SHRINK[arguments.device]])
        print(json.dumps({"id": name} | result), flush=True)
    signal.alarm(0)


if __name__ == "__main__":
    main()
