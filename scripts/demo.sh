#!/usr/bin/env bash
# Installs what is missing, builds afx and runs the demo. `cmake --install` can follow it.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/packages.sh
cmake --preset default
cmake --build --preset default --parallel "$(nproc)" --target afx-installable afx-demo
build/default/bin/afx-demo
