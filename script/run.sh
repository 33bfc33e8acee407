#!/usr/bin/env bash
# Installs what is missing, builds ckProfiler and the examples into build/, and sweeps the ONNX
# list. Arguments go to `ckProfiler sweep`. CK_BACKEND and GPU_TARGETS override what is detected.
set -euo pipefail
# shellcheck source=script/common.sh
source "$(dirname "$0")/common.sh"

build all
"$root/build/bin/ckProfiler" sweep onnx "$@"
