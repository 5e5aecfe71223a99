#!/usr/bin/env bash
# Installs what is missing, builds the library and runs the demo.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/packages.sh
cmake --preset default
cmake --build --preset default --target afx-demo
build/default/bin/afx-demo
