#!/usr/bin/env python3
"""Draw the times that `compare.py --sweep --json FILE` writes, a panel for each workload."""

from __future__ import annotations

import argparse
import json
import math
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure


def draw(axes: Any, rows: list[dict[str, Any]]) -> None:
    sizes = [math.prod(map(int, row["size"].split("x"))) for row in rows]
    axes.loglog(sizes, [row["fused_us"] for row in rows], "o-", color="C3", label="afx", zorder=3)
    axes.loglog(sizes, [row["unfused_us"] for row in rows], "o--", color="C3", label="afx, unfused")
    peers = dict.fromkeys(peer for row in rows for peer in row["peers_us"])
    for peer, colour in zip(peers, ["C0", "C9", "C2", "C1", "C4"], strict=False):
        times = [row["peers_us"].get(peer) for row in rows]
        axes.loglog(sizes, times, ".-", color=colour, linewidth=1, label=peer)
    axes.set_ylim(bottom=min(row["fused_us"] for row in rows) / 2)
    floors = [row.get("floor_us") for row in rows]
    axes.loglog(sizes, floors, ":", color="black", label="floor")
    axes.set(title=rows[0]["id"], xlabel="elements", ylabel="microseconds a call")
    axes.grid(alpha=0.3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("times", type=Path)
    parser.add_argument("picture", type=Path)
    arguments = parser.parse_args()
    report = json.loads(arguments.times.read_text())
    names = list(dict.fromkeys(row["id"] for row in report["workloads"]))

    figure = Figure(figsize=(4.2 * len(names), 4.2), layout="constrained")
    figure.suptitle(report["description"])
    for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        draw(axes, [row for row in report["workloads"] if row["id"] == name])
    figure.axes[0].legend()
    figure.savefig(arguments.picture)


if __name__ == "__main__":
    main()
