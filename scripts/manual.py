#!/usr/bin/env python3
"""Copy the examples of tests/manual into the manual, and check that it has every public name."""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGES = sorted((ROOT / "docs").glob("*.md"))

TEST = re.compile(r'"manual: ([^"]+)", "\[manual\]"\) \{\n(.*?)\n\}\n', re.DOTALL)
SHOWS = re.compile(r'SHOWS\("([^"]*)",\s+(.*?)\);$', re.DOTALL | re.MULTILINE)
PLACE = re.compile(r"(<!-- manual: (.+?) -->\n```cpp\n).*?(```)", re.DOTALL)


def example(body: str) -> str:
    code = textwrap.dedent(body)
    width = max((len(match[2]) for match in SHOWS.finditer(code)), default=0) + 1
    return SHOWS.sub(lambda match: f"{match[2] + ';':{width}}  // {match[1]}", code) + "\n"


def examples() -> dict[str, str]:
    sources = (path.read_text() for path in (ROOT / "tests/manual").glob("*.cpp"))
    return {name: example(body) for text in sources for name, body in TEST.findall(text)}


def public_names() -> set[str]:
    headers = sorted((ROOT / "include/afx").rglob("*.hpp"))
    command = [
        "clang++-19",
        "-std=c++23",
        "-stdlib=libc++",
        "-fsyntax-only",
        "-Xclang",
        "-ast-list",
    ]
    command += ["-w", f"-I{ROOT}/include", "-I/usr/include/eigen3", "-xc++", "-"]
    command += subprocess.check_output(["mpicxx", "--showme:compile"], text=True).split()
    source = "".join(f'#include "{header}"\n' for header in headers)
    listing = subprocess.check_output(command, input=source, text=True)
    return set(re.findall(r"^afx::(?:mpi::)?(\w+)$", listing, re.MULTILINE)) - {
        "detail",
        "operator",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing")
    checks = parser.parse_args().check

    known = examples()
    faults = []
    for page in PAGES:
        old = page.read_text()
        new = PLACE.sub(lambda place: place[1] + known.pop(place[2]) + place[3], old)
        if not checks:
            page.write_text(new)
        elif new != old:
            faults.append(f"an example in {page.name} is out of date; run scripts/manual.py")
    faults += [f"the example '{name}' is on no page" for name in known]

    quoted = " ".join(
        re.findall(r"(?s)```.*?```|`[^`]+`", "".join(page.read_text() for page in PAGES))
    )
    if missing := public_names() - set(re.findall(r"\w+", quoted)):
        faults.append(f"the manual lacks: {' '.join(sorted(missing))}")
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
