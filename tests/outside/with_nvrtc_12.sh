#!/usr/bin/env bash
# Runs a command with the oldest NVRTC that afx supports, from NVIDIA's wheel.
# usage: with_nvrtc_12.sh FOLDER COMMAND...
set -euo pipefail
folder=$1
shift

libraries=$folder/wheel/nvidia/cuda_nvrtc/lib
if [ ! -d "$libraries" ]; then
  python3 -m venv "$folder/tools" &&
    "$folder/tools/bin/pip" install --quiet --target "$folder/wheel" nvidia-cuda-nvrtc-cu12==12.8.93 ||
    exit 77
fi
AFX_DEVICE=cpu AFX_CUDA_VERSION=12 LD_LIBRARY_PATH=$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} exec "$@"
