#!/usr/bin/env python3
"""Time the whole programs of afx-bench in one peer, and print the results as JSON."""

from __future__ import annotations

import argparse
import importlib
import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from programs.frameworks import Framework, Jax, Run, Torch
from programs.gradients import GRADIENTS
from programs.loops import LOOPS
from programs.models import MODELS
from programs.simulations import SIMULATIONS

MOST_RUNS = 9
JOBS = MODELS | SIMULATIONS | GRADIENTS
FRAMEWORKS: dict[str, Callable[[], Framework]] = {
    "torch": partial(Torch, compiled=False),
    "torch.compile": partial(Torch, compiled=True),
    "jax": Jax,
}
Wait = Callable[[Any], object]


def measure(run: Run, wait: Wait) -> dict[str, float]:
    """Measure as afx-bench does: the first run, and then the median of a second's worth."""

    def timed() -> tuple[float, float]:
        start = time.perf_counter()
        results = run()
        check = float(results[0])
        wait(results)
        return time.perf_counter() - start, check

    first, check = timed()
    times: list[float] = []
    while len(times) < MOST_RUNS and sum(times) < 1:
        times.append(timed()[0])
    return {"first_us": first * 1e6, "us": statistics.median(times) * 1e6, "check": check}


def measure_loop(peer: str, name: str, small: bool) -> dict[str, float] | None:
    if peer == "jax":
        f = Jax()
        with f.jax.enable_x64():
            _, staged, inputs = LOOPS[name](f.xp, f.jax.lax, small)
            inputs = f.jax.block_until_ready([f.xp.asarray(x) for x in inputs])
            return measure(partial(f.whole(staged), *inputs), f.wait)
    if peer not in ("numpy", "cupy"):
        return None
    xp = importlib.import_module(peer)
    plain, _, inputs = LOOPS[name](xp, None, small)
    wait: Wait = id if peer == "numpy" else lambda _: xp.cuda.Device().synchronize()
    return measure(partial(plain, *map(xp.asarray, inputs)), wait)


def measure_job(peer: str, name: str, small: bool) -> dict[str, float] | None:
    if peer not in FRAMEWORKS:
        return None
    f = FRAMEWORKS[peer]()
    run = JOBS[name](f, small)
    return run and measure(run, f.wait)


def main() -> None:
    measures = {f"loops.{name}": partial(measure_loop, name=name) for name in LOOPS}
    measures |= {f"jobs.{name}": partial(measure_job, name=name) for name in JOBS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=[*FRAMEWORKS, "cupy", "numpy"])
    parser.add_argument("programs", nargs="+", choices=measures)
    parser.add_argument("--small", action="store_true", help="the size of afx-bench --check")
    arguments = parser.parse_args()
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    try:
        results = {
            name: measures[name](arguments.peer, small=arguments.small)
            for name in arguments.programs
        }
    except ImportError as error:
        sys.exit(f"{arguments.peer} is left out: {error}")
    print(json.dumps({name: result for name, result in results.items() if result}))


if __name__ == "__main__":
    main()
