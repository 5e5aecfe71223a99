#!/usr/bin/env bash
# Builds and runs an outside program against afx, as one kind of package brings it.
# usage: check.sh readme|deb|tarball|fetch|subproject <build folder> <compiler> [flags]
# readme follows the README from scripts/demo.sh to its first example, with a prefix of its own.
# subproject is fetch without the build of afx itself: it only compiles the program.
set -euo pipefail
kind=$1 build=$2 compiler=$3 flags=${4:-}
here=$(dirname "$(realpath "$0")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

needs() { command -v "$@" >/dev/null || exit 77; }

configure() {
  cmake -S "$here" -B outside -DCMAKE_CXX_COMPILER="$compiler" -DCMAKE_CXX_FLAGS="$flags" "$@"
}

with_cmake() {
  configure "$@"
  cmake --build outside --parallel "$(nproc)" --target outside
  outside/outside
  [ ! -e outside/ranks ] || outside/ranks
}

with_pkg_config() {
  PKG_CONFIG_PATH=$(dirname "$(find "$1" -name afx.pc)")
  export PKG_CONFIG_PATH
  read -ra options <<<"$flags $(pkg-config --cflags --libs afx)"
  "$compiler" -std=c++20 "$2" "${options[@]}" -o plain
  ./plain
}

with_prefix() {
  "$1/bin/afx" info
  with_cmake -DCMAKE_PREFIX_PATH="$1"
  with_pkg_config "$1" "$here/main.cpp"
}

publish() {
  needs git
  mkdir source # The working tree, which need not be committed.
  cp -r "$here"/../../{CMakeLists.txt,LICENSE,README.md,docs,cli,cmake,include,src} source
  git -C source init --quiet --initial-branch main
  git -C source add .
  git -C source -c user.name=test -c user.email= commit --quiet --no-gpg-sign --no-verify -m afx
}

case $kind in
readme)
  [ -e "$build/build.ninja" ] || exit 77
  root=$here/../..
  awk '/^```$/ && inside { exit } inside; /^```cpp$/ { inside = 1 }' "$root/README.md" |
    diff - "$root/examples/first.cpp"
  cmake --install "$build" --prefix "$work/prefix"
  # The tests have built everything, so ask what the demo's targets alone would have built.
  read -ra targets <<<"$(sed -n 's/^cmake --build .* --target //p' "$root/scripts/demo.sh")"
  ninja -C "$build" -t commands "${targets[@]}" >commands
  find prefix -type f \( -path '*/bin/*' -o -name '*.so.*[0-9]' \) -printf '%f\n' |
    while read -r file; do grep -Eq -- "-o (bin|lib)/$file " commands; done
  with_pkg_config "$work/prefix" "$root/examples/first.cpp"
  ;;
deb)
  needs dpkg-shlibdeps && needs file
  cpack --config "$build/CPackConfig.cmake" -G DEB -B .
  dpkg-deb --field afx_*.deb Depends | grep 'libboost-dev.*libopenblas'
  dpkg-deb --extract afx_*.deb root
  with_prefix "$work/root/usr"
  ;;
tarball)
  cpack --config "$build/CPackConfig.cmake" -G TGZ -B .
  mkdir prefix
  tar -xf afx-*.tar.gz -C prefix --strip-components 1
  with_prefix "$work/prefix"
  ;;
fetch)
  publish
  with_cmake -DAFX_URL="file://$work/source" -DAFX_CUDA=OFF -DCMAKE_UNITY_BUILD=ON
  ;;
subproject)
  publish
  configure -G Ninja -DAFX_URL="file://$work/source"
  cmake --build outside --target CMakeFiles/outside.dir/main.cpp.o
  ;;
esac
