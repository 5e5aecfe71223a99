#!/usr/bin/env bash
# Installs what is missing, builds everything and runs the tests.
# usage: scripts/test.sh [default|cpu|sanitize|threads] [options for ctest]
set -euo pipefail
cd "$(dirname "$0")/.."

preset=default
if [ $# -gt 0 ] && [[ $1 != -* ]]; then
  preset=$1
  shift
fi

scripts/packages.sh
scripts/packages.sh git gdb file dpkg-dev libdlpack-dev python3-scipy python3-venv libopenmpi-dev openmpi-bin
[[ $preset != @(sanitize|threads) ]] || scripts/packages.sh clang-19 libclang-rt-19-dev llvm-19
cmake --preset "$preset"
cmake --build --preset "$preset" --parallel "$(nproc)"
ctest --preset "$preset" --parallel "$(nproc)" "$@"
