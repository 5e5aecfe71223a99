#!/usr/bin/env bash
# Builds and runs mdspan.cpp with clang and libc++, which has std::mdspan.
# usage: with_clang.sh <libafx.so>
set -euo pipefail
here=$(dirname "$(realpath "$0")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

clang=(clang++-19 -std=c++23 -stdlib=libc++ -Wall -Wextra -Werror)
echo '#include <mdspan>' | "${clang[@]}" -x c++ -E - >/dev/null || exit 77
"${clang[@]}" -I"$here/../../include" "$here/mdspan.cpp" "$1" -Wl,-rpath,"$(dirname "$1")" -o "$work/mdspan"
"$work/mdspan"
