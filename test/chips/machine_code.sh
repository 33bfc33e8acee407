#!/usr/bin/env bash
# Checks, with a clang that need not have a device library or a GPU, what it makes of our headers:
#   machine_code.sh CLANG HIP_INCLUDE_DIR table               our chips against those that it knows
#   machine_code.sh CLANG HIP_INCLUDE_DIR CHIP INSTRUCTION... one call, compiled for a chip
#   machine_code.sh CLANG HIP_INCLUDE_DIR unoptimised         no dynamic stack at -O0: see macros.hpp
#   machine_code.sh CLANG HIP_INCLUDE_DIR block_lds           BlockGemm's tiles fit the chip compiled for
#   machine_code.sh CLANG HIP_INCLUDE_DIR wave64              the error for -mwavefrontsize64
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
clang=$1
compile=("$clang" -xhip -std=c++20 --cuda-device-only -nogpulib -w -I "$here/../../include"
  "--rocm-path=${2%/include}" -D__AMDGCN_WAVEFRONT_SIZE=32)
chips=$("$clang" --target=amdgcn-amd-amdhsa -nogpulib --print-supported-cpus 2>&1 | grep -o 'gfx\S*')

fail() {
  echo "$1" >&2
  exit 1
}

need_chip() {
  grep -qx "$1" <<<"$chips" && return
  echo "skipped: this clang does not know $1"
  exit 0
}

case $3 in
  table)
    need_chip gfx942
    mapfile -t flags < <(grep -E '^gfx(9|1[012])' <<<"$chips" | sed 's/^/--offload-arch=/')
    "${compile[@]}" -nogpuinc "${flags[@]}" -fsyntax-only "$here/against_llvm.cpp.in"
    ;;
  unoptimised)
    need_chip gfx942
    for source in "$here"/{one_call,../programs/any_flags,../../examples/{custom_epilogue,chained_products}}.cpp; do
      code=$("${compile[@]}" --offload-arch=gfx942 -DCK_GPU_TARGETS='"gfx942"' -O0 -S -o - "$source")
      grep -q 'uses_dynamic_stack: false' <<<"$code" || fail "$source has no kernel"
      ! grep -q 'uses_dynamic_stack: true' <<<"$code" || fail "$source has a dynamic stack"
    done
    need_chip gfx950 # Its direct loads are in assembly, whose operands must be in scalar registers.
    "${compile[@]}" --offload-arch=gfx950 -DCK_GPU_TARGETS='"gfx950"' -O0 -S -o /dev/null "$here/../programs/any_flags.cpp"
    ;;
  block_lds)
    need_chip gfx1151
    # CDNA 3 keeps FNUZ fp8 as it is, and RDNA widens it. The build's list of chips must not matter.
    for list in -UCK_GPU_TARGETS '-DCK_GPU_TARGETS="gfx942"'; do
      for case in gfx942:8192 gfx1151:16384; do
        "${compile[@]}" "--offload-arch=${case%:*}" "$list" "-DBYTES=${case#*:}" -fsyntax-only - <<'END'
#include <ck/block.hpp>
static_assert(sizeof(ck::BlockGemm<ck::float8_e4m3_fnuz_t, {128, 128, 64}, 256>::TileA) == BYTES);
END
      done
    done
    ;;
  wave64)
    need_chip gfx1100
    ! output=$("${compile[@]}" --offload-arch=gfx1100 -mwavefrontsize64 -S -o /dev/null \
      "$here/one_call.cpp" 2>&1) || fail "it compiled"
    [[ $(grep -c 'error:' <<<"$output") == 1 && $output == *"compile without -mwavefrontsize64"* ]] ||
      fail "$output"
    ;;
  *)
    need_chip "$3"
    code=$("${compile[@]}" "--offload-arch=$3" "-DCK_GPU_TARGETS=\"$3\"" -O2 -S -o - "$here/one_call.cpp")
    for instruction in "${@:4}"; do
      grep -qE "^\s+$instruction" <<<"$code" || fail "the code for $3 has no $instruction"
    done
    ! grep -qE 'private_segment_fixed_size: +[1-9]' <<<"$code" || fail "the code for $3 uses scratch"
    if [[ $3 == gfx12* ]] && grep -qE '^\s+s_barrier\s*$' <<<"$code"; then
      fail "$3 has no s_barrier"
    fi
    ;;
esac
