#!/usr/bin/env bash
# Installs a build, and makes an outside program against it with CMake and with pkg-config.
# Usage: check.sh <build folder> <compiler> [flags]
set -euo pipefail
here=$(dirname "$(realpath "$0")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cmake --install "$1" --prefix "$work/prefix"
cmake -S "$here" -B "$work/build" -DCMAKE_PREFIX_PATH="$work/prefix" -DCMAKE_CXX_COMPILER="$2" -DCMAKE_CXX_FLAGS="${3:-}"
cmake --build "$work/build"
"$work/build/outside"

PKG_CONFIG_PATH=$(dirname "$(find "$work/prefix" -name afx.pc)")
export PKG_CONFIG_PATH
read -ra flags <<<"${3:-} $(pkg-config --cflags --libs afx)"
"$2" -std=c++20 "$here/main.cpp" "${flags[@]}" -o "$work/outside"
"$work/outside"
