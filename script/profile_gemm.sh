#!/usr/bin/env bash
# Large GEMMs: packed ones, then cubes with and without padding.
#   ./profile_gemm.sh gemm 1 1 1 1 0 1
set -u
# shellcheck source-path=SCRIPTDIR source=profile_common.sh
source "$(dirname "${BASH_SOURCE[0]}")/profile_common.sh"
begin "OP DATATYPE LAYOUT VERIFY INIT LOG TIME" "$@"

for shape in \
  960x1024x1024 960x2048x2048 1920x1024x2048 1920x2048x2048 3840x4096x4096 7680x8192x8192 \
  832x1024x1024 832x2048x2048 1664x1024x2048 1664x2048x2048 3328x4096x4096 6656x8192x8192 \
  1280x1408x1024 1280x2816x2048 2560x1408x2048 2560x2816x2048 5120x5632x4096 7040x8192x8192; do
  IFS=x read -r m n k <<<"$shape"
  profile "$m" "$n" "$k" -1 -1 -1
done
for padding in 0 32 64; do
  for size in 1024 2048 4096 8192; do
    stride=$((size + padding))
    profile "$size" "$size" "$size" "$stride" "$stride" "$stride"
  done
done
finish
