#!/usr/bin/env bash
# Times the compiling of a user's file, its first run, and its run from the disk cache.
# usage: bench/startup.sh [folder of libafx.so]
set -euo pipefail
library=$(realpath "${1:-$(dirname "$0")/../build/default/lib}")
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

TIMEFORMAT='compiling with g++ -O2: %R s'
time g++ -std=c++20 -O2 -Iinclude -c bench/startup.cpp -o "$work/startup.o"
g++ "$work/startup.o" "$library"/libafx.so.* -Wl,-rpath,"$library" -o "$work/startup"
for run in 'first run' 'from the disk cache'; do
  echo "$run:"
  AFX_CACHE_DIR=$work/cache "$work/startup"
done
