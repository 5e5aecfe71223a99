#!/usr/bin/env python3
"""Time load_csv beside numpy.loadtxt, on files of random numbers that NumPy wrote."""

from __future__ import annotations

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bench", type=Path, default=HERE.parent / "build/default/bin/afx-bench")
    arguments = parser.parse_args()
    rng = np.random.default_rng(0)
    for form, rows in [("%.18e", 20_000), ("%.18e", 200_000), ("%.3f", 600_000), ("%d", 1_300_000)]:
        with tempfile.NamedTemporaryFile(suffix=".csv") as file:
            np.savetxt(file.name, 100 * rng.normal(size=(rows, 20)), form, ",")
            times = []
            for _ in range(3):
                start = time.perf_counter()
                total = np.loadtxt(file.name, delimiter=",").sum()
                times.append(time.perf_counter() - start)
            command = [str(arguments.bench.resolve()), "--csv", file.name]
            ours, our_total = map(float, subprocess.check_output(command, text=True).split())
            if not np.isclose(our_total, total):
                raise SystemExit(f"the sums differ: {our_total} and {total}")
            size = Path(file.name).stat().st_size / 1e6
            print(f"{size:4.0f} MB of {form:6} afx {ours:.3f} s, numpy {sorted(times)[1]:.3f} s")


if __name__ == "__main__":
    main()
