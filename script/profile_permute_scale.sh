#!/usr/bin/env bash
# 2^26 elements as tensors of rank 1 to 6, with the order of the dimensions reversed each way.
#   ./profile_permute_scale.sh permute_scale 1 1 1 0 1
set -u
# shellcheck source-path=SCRIPTDIR source=profile_common.sh
source "$(dirname "${BASH_SOURCE[0]}")/profile_common.sh"
begin "OP DATATYPE VERIFY INIT LOG TIME" "$@"

profile 67108864 0 0
for shape in 8192x8192 8x1024x8192 8x2x512x8192 8x2x2x256x8192 8x2x2x2x128x8192; do
  IFS=x read -ra lengths <<<"$shape"
  forward=("${!lengths[@]}")
  backward=()
  for dimension in "${forward[@]}"; do
    backward=("$dimension" "${backward[@]}")
  done
  profile "${lengths[@]}" "${forward[@]}" "${backward[@]}"
  profile "${lengths[@]}" "${backward[@]}" "${forward[@]}"
done
finish
