#!/usr/bin/env python3
"""Check that includes point one way: a folder may use only itself and those listed for it."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

BASE = ("src/prelude", "src/support", "src/ir", "src/runtime")
FRONT = (*BASE, "src/graph", "src/ops")
MAY_USE: dict[str, tuple[str, ...]] = {
    "include/afx/core": (),
    "include/afx/expr": ("include/afx/core",),
    "include": (),
    "src/prelude": (),
    "src/support": ("include", *BASE[:1]),
    "src/ir": ("include", *BASE[:2]),
    "src/runtime": ("include", *BASE),
    "src/backends/cpu": ("include", *BASE),
    "src/backends/cuda": ("include", *BASE),
    "src/jit": ("include", *BASE),
    "src/graph": ("include", *BASE, "src/jit"),
    "src/ops": ("include", *FRONT),
    "src/lower": ("include", *FRONT),
    "src/transforms": ("include", *FRONT),
    "src/io": ("include", *FRONT),
    "src/interop": ("include", *FRONT),
    "src/mpi": ("include", *FRONT),
}
INCLUDE = re.compile(r'^#include (?:"(.+)"|<(afx/.+)>)', re.MULTILINE)


def faults_in(path: Path) -> Iterator[str]:
    name = path.relative_to(ROOT)
    layer = next((folder for folder in MAY_USE if name.is_relative_to(folder)), None)
    if layer is None:
        yield f"{name} is in no layer"
        return
    for private, public in INCLUDE.findall(path.read_text()):
        target = Path("src", private) if private else Path("include", public)
        if ".." in target.parts or not any(map(target.is_relative_to, (layer, *MAY_USE[layer]))):
            yield f"{name} may not include {target}"


def main() -> None:
    paths = sorted([*ROOT.glob("include/**/*.hpp"), *ROOT.glob("src/**/*.[ch][pu]*")])
    if faults := [fault for path in paths for fault in faults_in(path)]:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
