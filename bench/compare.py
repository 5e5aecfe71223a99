#!/usr/bin/env python3
"""Run afx-bench and then its peers, and print afx's time over the best peer's as a table."""

from __future__ import annotations

import argparse
import json
import math
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from peers import DEFAULT_SHRINK, PEERS_ON
from workloads import CAPTURED, SHRINKABLE, WORKLOADS

HERE = Path(__file__).resolve().parent

TENTHS_BELOW = 100
CHECK_TOLERANCE = 1e-3
PEERS_OF_PROGRAMS = {"cuda": ["torch", "torch.compile", "jax", "cupy"], "cpu": ["numpy"]}

# Workloads whose size is the first axis of every input.
SWEPT = ["sigmoid", "softmax", "standardize"]
SHRINKS = [32768, 4096, 512, 64, 8, 1]

Row = dict[str, Any]


def run_afx(program: Path, words: list[str]) -> dict[str, Any]:
    with tempfile.NamedTemporaryFile("r", suffix=".json") as output:
        command = [str(program.resolve()), "--json", output.name, *words]
        if subprocess.run(command, stdout=sys.stderr, check=False).returncode != 0:
            sys.exit("afx-bench failed")
        report: dict[str, Any] = json.load(output)
    return report


def run_sweep(program: Path) -> dict[str, Any]:
    reports = [run_afx(program, ["--shrink", str(shrink), *SWEPT]) for shrink in SHRINKS]
    rows = [row for report in reports for row in report["workloads"] if row["id"] in SWEPT]
    return reports[0] | {"workloads": rows}


def run_peer(script: str, peer: str, words: list[str]) -> tuple[list[Row], int]:
    """Give each peer a process, and so the whole device. Return its JSON lines and its status."""
    print(f"timing {peer}", file=sys.stderr)
    command = [sys.executable, str(HERE / script), peer, *words]
    # A file, since a pipe would stay open for as long as the compilers of a stopped peer ran.
    with tempfile.TemporaryFile("w+") as output:
        status = subprocess.run(command, stdout=output, check=False).returncode
        output.seek(0)
        return [json.loads(line) for line in output if line.startswith("{")], status


def time_peer(peer: str, names: list[str], options: list[str]) -> dict[str, list[float]]:
    """If a workload crashes the peer or runs out of time, start again with the next one."""
    times: dict[str, list[float]] = {}
    names = [name for name in names if peer != "captured" or name in CAPTURED]
    while names:
        lines, status = run_peer("peers.py", peer, [*names, *options])
        times |= {line["id"]: line["us"] for line in lines if "us" in line}
        if status >= 0 or len(lines) == len(names):
            break
        lost, *names = names[len(lines) :]
        print(f"{lost} is left out for {peer}: {signal.strsignal(-status)}", file=sys.stderr)
    return times


def add_peers(report: dict[str, Any], shrinks: list[int], timeout: int) -> None:
    rows: list[Row] = report["workloads"]
    device = report["device"]
    known = WORKLOADS if device == "cuda" else SHRINKABLE
    names = list(dict.fromkeys(row["id"] for row in rows if row["id"] in known))
    options = ["--device", device, "--timeout", str(timeout), "--shrink", *map(str, shrinks)]
    times = {peer: time_peer(peer, names, options) for peer in PEERS_ON[device]}
    for row in rows:
        row["peers_us"] = {
            peer: us[row["id"]].pop(0) for peer, us in times.items() if row["id"] in us
        }
        if "eigen_us" in row:
            row["peers_us"]["Eigen"] = row.pop("eigen_us")


def add_peers_of_programs(report: dict[str, Any]) -> None:
    rows = {row["id"]: row for row in report["workloads"] if "first_us" in row}
    for peer in PEERS_OF_PROGRAMS[report["device"]] if rows else []:
        lines, status = run_peer("program_peers.py", peer, list(rows))
        for name, result in (lines[-1] if status == 0 else {}).items():
            row = rows[name]
            if not math.isclose(result["check"], row["check"], rel_tol=CHECK_TOLERANCE):
                print(
                    f"{name}: {peer} gives {result['check']}, afx {row['check']}", file=sys.stderr
                )
            row["peers_us"][peer] = result["us"]
            row.setdefault("peers_first_us", {})[peer] = result["first_us"]


def table(rows: list[Row]) -> str:
    peers = list(dict.fromkeys(peer for row in rows for peer in row["peers_us"]))
    lines = [
        ["workload", "size", "afx", "unfused", "floor", *peers, "afx / floor", "afx / best peer"]
    ]
    lines.append(["---", "---"] + ["---:"] * (len(lines[0]) - 2))
    for row in rows:
        others = row["peers_us"]
        floor = row.get("floor_us")
        times = [row["fused_us"], row["unfused_us"], floor, *map(others.get, peers)]
        bases = [floor, min(others.values(), default=None)]
        lines.append(
            [row["id"], row["size"]]
            + [f"{us:.{int(us < TENTHS_BELOW)}f}" if us else "" for us in times]
            + [f"{row['fused_us'] / base:#.3g}" if base else "" for base in bases]
        )
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help="as for afx-bench; default: all")
    parser.add_argument("--bench", type=Path, default=HERE.parent / "build/default/bin/afx-bench")
    parser.add_argument("--json", type=Path, help="also write every time to this file")
    parser.add_argument("--sweep", action="store_true", help="three workloads, at six sizes")
    parser.add_argument("--timeout", type=int, default=120, help="seconds for a peer's workload")
    arguments = parser.parse_args()
    if arguments.sweep and arguments.workloads:
        parser.error("--sweep has workloads of its own")
    if not arguments.bench.is_file():
        parser.error(f"{arguments.bench} is not there: build afx first, or give --bench")

    if arguments.sweep:
        report = run_sweep(arguments.bench)
    else:
        report = run_afx(arguments.bench, arguments.workloads)
    shrinks = SHRINKS if arguments.sweep else [DEFAULT_SHRINK[report["device"]]]
    add_peers(report, shrinks, arguments.timeout)
    add_peers_of_programs(report)
    print(f"{report['description']}; microseconds per call\n\n{table(report['workloads'])}")
    if arguments.json:
        arguments.json.write_text(json.dumps(report, indent=2) + "\n")


if __name__ == "__main__":
    main()
