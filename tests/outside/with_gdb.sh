#!/usr/bin/env bash
# usage: with_gdb.sh <printer> <program>
set -euo pipefail

gdb -batch -nx -ex 'python pass' -ex run --args true 2>&1 | grep -q 'exited normally' || exit 77
shown=$(AFX_DEVICE=cpu gdb -batch -nx -x "$1" -ex run -ex 'frame function main' \
  -ex 'p stored' -ex 'p pending' -ex 'p column' -ex 'p list' -ex 'p entries' "$2" 2>&1)

for wanted in \
  'Matrix<float>, shape (2, 3) on cpu = {1.5, 2, 3, 4, 5, 6}' \
  'Array<double>, shape (2, 3) on cpu, not computed yet' \
  'Vector<float>, shape (2,) on cpu = {2, 5}' \
  'Sparse<float>, shape (3, 2) on cpu, 3 entries = {7, 8, 9}' \
  'Array<int>, shape (100,) on cpu = {0, 1, 2, 3, 4, 5, 6, 7, ...}'; do
  if [[ $shown != *"$wanted"* ]]; then
    printf 'gdb did not show "%s":\n%s\n' "$wanted" "$shown"
    exit 1
  fi
done
