#!/usr/bin/env bash
# Fuzzes afx's parsers with libFuzzer, under ASan and UBSan. A failing input is left in the reader's
# corpus, in build/fuzz/corpus; give it to build/fuzz/bin/afx-fuzz to run it alone.
# usage: scripts/fuzz.sh [seconds for each] [reader...]
set -euo pipefail
cd "$(dirname "$0")/.."

seconds=${1:-60}
readers=("${@:2}")
[ ${#readers[@]} -gt 0 ] || readers=(npy npz safetensors csv market cache table)

scripts/packages.sh
scripts/packages.sh clang-19 libclang-rt-19-dev llvm-19
cmake --preset fuzz
cmake --build --preset fuzz --target afx-fuzz
export AFX_CXX=no-such-compiler AFX_MEMORY_LIMIT=64M ASAN_OPTIONS=allocator_may_return_null=1
for reader in "${readers[@]}"; do
  corpus=build/fuzz/corpus/$reader
  build/fuzz/bin/afx-fuzz -max_total_time="$seconds" -timeout=10 -close_fd_mask=2 -verbosity=0 \
    -print_final_stats=1 -artifact_prefix="$corpus/" "$corpus"
done
