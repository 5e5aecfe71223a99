#!/usr/bin/env python3
"""Time the workloads of afx-bench in one peer on the GPU, and print microseconds as JSON."""

from __future__ import annotations

import argparse
import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

from workloads import CAPTURED, WORKLOADS, Array, Input

BATCHES = 7
BATCH_SECONDS = 0.01
SLOW_SECONDS = 0.5  # A call that takes longer is timed once.
MOST_DIRECT_TAPS = 100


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


def torch_peer(*, compiled: bool) -> Peer:
    import torch

    def compile_afresh(formula: Callable[..., Any]) -> Any:
        torch.compiler.reset()  # Past a limit of recompilations it would silently run eagerly.
        return torch.compile(formula, dynamic=False)

    @cache
    def laplacian(side: int) -> Array:
        s = grid_laplacian(side)
        parts = (torch.from_numpy(part).cuda() for part in (s.indptr, s.indices, s.data))
        return torch.sparse_csr_tensor(*parts, s.shape)

    def correlate(x: Array, taps: Array) -> Array:
        return torch.nn.functional.conv2d(x[None, None], taps[None, None], padding="same")

    torch.backends.cudnn.benchmark = True
    return Peer(
        functions_of(
            torch,
            **({} if compiled else {"laplacian": laplacian, "correlate": correlate}),
            erf=torch.erf,
            sigmoid=torch.sigmoid,
            eye=partial(torch.eye, device="cuda"),
            lu_factor=torch.linalg.lu_factor,
        ),
        lambda spec: torch.rand(spec.shape, dtype=getattr(torch, spec.dtype), device="cuda"),
        lambda _: torch.cuda.synchronize(),
        compile_afresh if compiled else lambda formula: formula,
    )


def graph_peer() -> Peer:
    """Give torch.compile, with its kernels captured at the first call and replayed after that."""
    import torch

    peer = torch_peer(compiled=True)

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


def jax_peer() -> Peer:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax

    jax.config.update("jax_platforms", "cuda")
    jax.config.update("jax_enable_x64", val=True)
    jax.config.update("jax_default_matmul_precision", "highest")
    keys = iter(jax.random.split(jax.random.key(0), 1000))
    return Peer(
        functions_of(
            jax.numpy,
            with_interior=lambda u, interior: u.at[1:-1, 1:-1].set(interior),
            sigmoid=jax.nn.sigmoid,
            erf=jax.lax.erf,
            eye=jax.numpy.eye,
            lu_factor=jax.scipy.linalg.lu_factor,
        ),
        lambda spec: jax.random.uniform(next(keys), spec.shape, spec.dtype),
        jax.block_until_ready,
        jax.jit,
    )


def cupy_peer() -> Peer:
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


PEERS: dict[str, Callable[[], Peer]] = {
    "torch": partial(torch_peer, compiled=False),
    "torch.compile": partial(torch_peer, compiled=True),
    "captured": graph_peer,
    "jax": jax_peer,
    "cupy": cupy_peer,
}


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
    x = spec.low + (spec.high - spec.low) * peer.unit_random(spec)
    if not spec.diagonal:
        return x
    return x + x.swapaxes(-1, -2) + spec.diagonal * peer.xp.eye(spec.shape[-1], dtype=x.dtype)


def measure(peer: Peer, name: str, shrink: int) -> float:
    workload = WORKLOADS[name]
    specs = [replace(x, shape=(x.shape[0] // shrink, *x.shape[1:])) for x in workload.inputs]
    inputs = [made(peer, spec) for spec in specs]
    formula = peer.compile(partial(workload.formula, peer.xp))
    work = partial(workload.loop, formula) if workload.loop else formula
    return seconds_per_call(lambda: work(*inputs), peer.wait) * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("workloads", nargs="+", choices=WORKLOADS)
    parser.add_argument("--shrink", type=int, nargs="+", default=[1], help="divides the first axis")
    arguments = parser.parse_args()
    try:
        peer = PEERS[arguments.peer]()
    except ImportError as error:
        sys.exit(f"{arguments.peer} is left out: {error}")
    names = [
        name for name in arguments.workloads if arguments.peer != "captured" or name in CAPTURED
    ]
    names = [name for name in names if hasattr(peer.xp, WORKLOADS[name].needs)]
    print(json.dumps({name: [measure(peer, name, n) for n in arguments.shrink] for name in names}))


if __name__ == "__main__":
    main()
