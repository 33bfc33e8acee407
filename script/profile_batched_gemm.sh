#!/usr/bin/env bash
# Batches of GEMMs: packed ones, then cubes with and without padding.
#   ./profile_batched_gemm.sh batched_gemm 1 1 1 1 0 1
set -u
# shellcheck source-path=SCRIPTDIR source=profile_common.sh
source "$(dirname "${BASH_SOURCE[0]}")/profile_common.sh"
begin "OP DATATYPE LAYOUT VERIFY INIT LOG TIME" "$@"

for shape in 960x1024x1024x8 1920x2048x2048x8 3840x4096x4096x4 7680x8192x8192x2; do
  IFS=x read -r m n k count <<<"$shape"
  profile "$m" "$n" "$k" -1 -1 -1 -1 -1 -1 "$count"
done
for padding in 0 32 64; do
  for shape in 1024x8 2048x8 4096x4 8192x2; do
    IFS=x read -r size count <<<"$shape"
    stride=$((size + padding))
    profile "$size" "$size" "$size" "$stride" "$stride" "$stride" -1 -1 -1 "$count"
  done
done
finish
