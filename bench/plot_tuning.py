#!/usr/bin/env python3
"""Draw the sweep that `afx tune --json FILE` writes."""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter

MARKERS = {"generated": "s", "another algorithm": "^"}


def draw(axes: Any, rows: list[dict[str, Any]]) -> None:
    def points(chosen: list[dict[str, Any]], field: str) -> tuple[list[int], list[float]]:
        return [row["sizes"][0] for row in chosen], [row[field] for row in chosen]

    axes.loglog(*points(rows, "before_us"), ".-", color="gray", label="untuned")
    axes.loglog(*points(rows, "after_us"), "-", color="C0", label="tuned")
    for choice, marker in MARKERS.items():
        chosen = [row for row in rows if row["choice"] == choice]
        axes.loglog(*points(chosen, "after_us"), marker, color="C0", label=f"tuned: {choice}")
    axes.set(title=rows[0]["type"], xlabel="side of the matrices", ylabel="microseconds a product")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(ScalarFormatter())
    axes.grid(which="both", alpha=0.2)
    axes.legend()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sweep", type=Path)
    parser.add_argument("picture", type=Path)
    arguments = parser.parse_args()
    report = json.loads(arguments.sweep.read_text())
    types = sorted({row["type"] for row in report["sweep"]})

    figure = Figure(figsize=(5 * len(types), 4), layout="constrained")
    figure.suptitle(f"A * B on {report['device']} with {report['library']}")
    for axes, name in zip(figure.subplots(1, len(types), squeeze=False)[0], types, strict=True):
        draw(axes, [row for row in report["sweep"] if row["type"] == name])
    figure.savefig(arguments.picture)


if __name__ == "__main__":
    main()
