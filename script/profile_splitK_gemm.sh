#!/usr/bin/env bash
# GEMMs with K cut into KBATCH slices: packed ones, then cubes with and without padding.
#   ./profile_splitK_gemm.sh gemm_splitk 1 1 1 1 0 1 4
set -u
# shellcheck source-path=SCRIPTDIR source=profile_common.sh
source "$(dirname "${BASH_SOURCE[0]}")/profile_common.sh"
begin "OP DATATYPE LAYOUT VERIFY INIT LOG TIME KBATCH" "$@"

# ckProfiler takes this one after the shape.
k_batch=${leading[-1]}
unset 'leading[-1]'

for shape in 960x1024x1024 960x2048x2048 832x1024x1024 832x2048x2048 1280x1408x1024 1280x2816x2048; do
  IFS=x read -r m n k <<<"$shape"
  profile "$m" "$n" "$k" -1 -1 -1 "$k_batch"
done
for padding in 0 32 64; do
  for size in 1024 2048; do
    stride=$((size + padding))
    profile "$size" "$size" "$size" "$stride" "$stride" "$stride" "$k_batch"
  done
done
finish
