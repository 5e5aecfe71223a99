#!/usr/bin/env bash
# Shows that the random programs, the random loops and the test of keys catch faults. It builds a copy of the library
# with each patch of tests/programs/faults, and fails if they pass. Build the default preset first.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD copy=$PWD/build/planted

mkdir -p "$copy"
cp -rp CMakeLists.txt LICENSE README.md docs cli cmake include src "$copy"
cmake -S "$copy" -B "$copy/build" -G Ninja -DCMAKE_BUILD_TYPE=None -DCMAKE_UNITY_BUILD=ON \
  -DAFX_CUDA=OFF -DAFX_MPI=OFF -DAFX_BUILD_{TESTS,EXAMPLES,BENCHMARKS}=OFF >/dev/null

for fault in "$root"/tests/programs/faults/*.patch; do
  head -1 "$fault"
  patch --quiet -d "$copy" -p1 <"$fault"
  cmake --build "$copy/build" --target afx >/dev/null
  patch --quiet -d "$copy" -p1 --reverse <"$fault"
  if report=$(LD_LIBRARY_PATH=$copy/build/lib AFX_DEVICE=cpu AFX_CXX=no-such-compiler \
    AFX_TEST_PROGRAMS=0:2000 AFX_TEST_LOOPS=0:100 \
    build/default/bin/afx-tests --abort "a kernel's key*,[programs],[loops]"); then
    echo "It was not caught."
    exit 1
  fi
  sed -n '/FAILED:/,/^$/p' <<<"$report" | grep .
done
