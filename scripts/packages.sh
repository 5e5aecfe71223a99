#!/usr/bin/env bash
# Installs those of the named Debian or Ubuntu packages that are missing. With no names: what
# building afx needs. On other systems it only says what those are.
set -euo pipefail

if [ $# -eq 0 ]; then
  set -- g++ cmake ninja-build ccache pkg-config libboost-dev libfmt-dev libopenblas-dev \
    liblapacke-dev catch2 libeigen3-dev nlohmann-json3-dev libzip-dev libfftw3-dev
  [ "$(uname -m)" != aarch64 ] || set -- "$@" libsleef-dev
fi

if ! command -v apt-get >/dev/null; then
  echo "This system has no apt-get. Going on as if it had its own versions of: $*" >&2
  exit 0
fi

missing=()
for package in "$@"; do
  status=$(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null || true)
  [ "$status" = installed ] || missing+=("$package")
done
[ ${#missing[@]} -gt 0 ] || exit 0

echo "Installing ${missing[*]}"
as_root=(env DEBIAN_FRONTEND=noninteractive)
[ "$(id -u)" -eq 0 ] || as_root=(sudo "${as_root[@]}")
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" apt-get install -qq --yes --no-install-recommends "${missing[@]}"
