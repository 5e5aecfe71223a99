#!/usr/bin/env bash
# Checks the format of all code, the manual's examples and the direction of includes, and runs
# clang-tidy, ruff and mypy. Build the default preset first.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/packages.sh clang-format-19 clang-tidy-22 python3-venv clang-19 libc++-19-dev libdlpack-dev
tools=build/python-tools
if [ ! -x $tools/bin/mypy ]; then
  python3 -m venv $tools
  $tools/bin/pip install --quiet 'ruff==0.17.8' 'mypy==2.5.0'
fi

git ls-files -z '*.cpp' '*.hpp' '*.cu' '*.cuh' | xargs -0 clang-format-19 --dry-run --Werror
$tools/bin/ruff check
$tools/bin/ruff format --check
$tools/bin/mypy
scripts/manual.py --check
scripts/layers.py
for fault in tests/programs/faults/*.patch; do git apply --check "$fault"; done
run-clang-tidy-22 -quiet -j "$(nproc)" -p build/default '(?<!_prelude)[.]c(pp|xx)$'
