#!/usr/bin/env bash
# The 16 GEMM shapes of the ONNX list.
#   ./profile_onnx_gemm.sh gemm 1 1 1 1 0 1
set -u
# shellcheck source-path=SCRIPTDIR source=profile_common.sh
source "$(dirname "${BASH_SOURCE[0]}")/profile_common.sh"
begin "OP DATATYPE LAYOUT VERIFY INIT LOG TIME" "$@"

for m in 384 24576; do
  for n_k in 768x768 768x2304 768x3072 3072x768 1024x1024 1024x3072 1024x4096 4096x1024; do
    profile "$m" "${n_k%x*}" "${n_k#*x}" -1 -1 -1
  done
done
finish
