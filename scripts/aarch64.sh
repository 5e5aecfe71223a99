#!/usr/bin/env bash
# On Debian for x86-64: builds afx for aarch64 and tests it under qemu, with its kernels compiled
# by the cross compiler. The libraries are unpacked in the build folder, not installed.
# It runs the tests that depend on the processor, or those whose names match a pattern.
# usage: scripts/aarch64.sh [pattern]
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/packages.sh
scripts/packages.sh g++-aarch64-linux-gnu qemu-user

root=$PWD/build/aarch64/root
if [ ! -d "$root" ]; then
  state=$PWD/build/aarch64/apt
  mkdir -p "$state"/{lists,archives}/partial
  apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State="$state"
    -o Dir::State::status=/dev/null -o Dir::Cache="$state" -o APT::Sandbox::User="$(id -un)")
  "${apt[@]}" update
  "${apt[@]}" install --yes --download-only --no-install-recommends libstdc++-12-dev libboost-dev \
    libfmt-dev libopenblas-dev liblapacke-dev libzip-dev libfftw3-dev libsleef-dev catch2 libeigen3-dev \
    nlohmann-json3-dev
  for package in "$state"/archives/*.deb; do dpkg --extract "$package" "$state/root"; done
  # Links must stay inside the folder, and installing would have chosen OpenBLAS's variant.
  find "$state/root" -type l -lname '/*' -printf '%l\0%p\0' |
    xargs -0 -n2 sh -c 'ln -sfnr "$0$1" "$2"' "$state/root"
  for kind in lib include; do
    ln -sfr "$state/root/usr/$kind"/aarch64-linux-gnu/{openblas-pthread/*.*,}
  done
  mv "$state/root" "$root"
fi

cmake --preset aarch64
cmake --build --preset aarch64 --parallel "$(nproc)" ${1:+--target afx-tests}
ctest --preset aarch64 --parallel "$(nproc)" ${1:+--tests-regex "$1"}
