#!/usr/bin/env bash
# examples.sh TEST BIN [LAUNCHER...]: runs one of the tests below on the programs in the folder BIN.
set -euo pipefail
sources=$(cd "$(dirname "$0")/../../examples" && pwd)
test=$1 bin=$2 launcher=("${@:3}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

run() { "${launcher[@]}" "$bin/$1" "${@:2}"; }

fail() {
  printf '%s\n' "$@" >&2
  exit 1
}

# expect STATUS PATTERN COMMAND...: it exits with that status, and its output matches the glob.
expect() {
  local status=0
  output=$("${@:3}" 2>&1) || status=$?
  [[ $output != *"GPU was found"* ]] || exit 77
  [[ $status == "$1" && $output == *$2* ]] ||
    fail "${*:3}" "should exit with $1 and print: $2" "but exited with $status:" "$output"
}

UseOnlyPublicNames() {
  local header
  ! grep -rnE 'detail|profiler|fmt|CK_BACKEND' "$sources" || fail "These names are not public."
  while read -r header; do
    case $header in
      ck/block.hpp | ck/emulator.hpp | ck/gemm.hpp | ck/permute.hpp | ck/tuning.hpp) ;;
      ck/experts.hpp | ck/quantize.hpp | hip/hip_runtime.h) ;;
      ckgemm.h | stdio.h | stdlib.h) ;;
      *.*) [[ $header != */* && -f $sources/$header ]] || fail "$header is not public." ;;
    esac
  done < <(grep -rhoP '#include [<"]\K[^>"]+' --exclude=client_gemm.cpp "$sources")
}

RefuseBadArguments() {
  local name
  for name in example_gemm_{xdl,dl_int8}; do
    expect 2 'usage: *The defaults are 1 2 0 3840 4096 4096 -1 -1 -1.' run "$name" 1 1
    expect 2 'StrideC is 7, but must be at least 8' run "$name" 1 1 1 8 8 8 -1 -1 7
  done
  expect 2 'StrideC is 0' run example_gemm_xdl 1 1 1 8 8 8 -1 -1 0
  expect 2 'StrideA is 4' run example_gemm_xdl 1 1 1 8 8 8 4 -1 -1
  expect 2 'StrideB is *at most' run example_gemm_xdl 1 1 1 8 8 8 -1 9223372036854775807 -1
  expect 2 'M is -1' run example_gemm_xdl 1 1 1 -1 8 8 -1 -1 -1
  expect 2 'N is "8x", but must be an integer' run example_gemm_xdl 1 1 1 8 8x 8 -1 -1 -1
  expect 2 'K is *out of range' run example_gemm_xdl 1 1 1 8 8 99999999999999999999 -1 -1 -1
  expect 2 'time is -1' run example_gemm_xdl 1 1 -1
  expect 2 'too large' run example_gemm_xdl 1 1 1 2000000000 2000000000 8 -1 -1 -1
}

CheckTheirResults() {
  local name init right='The result is right.'
  for name in example_gemm_{xdl,dl_int8}; do
    expect 0 "Perf: * ms, * TFlops, * GB/s, *$right" run "$name" 1 1 5 64 48 32 -1 -1 -1
    [[ $output != *_unaligned* && $output != *"Perf: 0 ms"* && $output != *Sampled* ]] ||
      fail "$output"
    expect 0 "Perf: 0 ms, 0 TFlops, 0 GB/s, *_realigned*$right" run "$name" 1 2 0 33 17 9 -1 -1 19
    expect 0 "$right" run "$name" 1 2 0 33 17 9 0 0 -1
    expect 0 "$right" run "$name" 1 2 1 33 17 0 -1 -1 -1
    expect 0 "Perf: 0 ms*$right" run "$name" 1 2 1 0 17 9 -1 -1 -1
    for init in 0 3 4 5 6; do expect 0 "$right" run "$name" 1 "$init" 0 20 24 200 -1 -1 -1; done
  done
  expect 0 'a_m_k: dim 2, lengths {3, 8}, strides {16, 1}
b_k_n: dim 2, lengths {8, 5}, strides {1, 8}
c_m_n: dim 2, lengths {3, 5}, strides {5, 1}' run example_gemm_xdl 0 1 0 3 5 8 16 -1 -1
  [[ $output != *verification* ]] || fail "$output"
}

RunEveryVariant() {
  local name
  for name in example_gemm_{xdl_fp16,dl_fp16,dl_fp32}; do
    expect 0 'The result is right.' run "$name" 1 2 0 72 136 40 -1 -1 -1
  done
  # Only some chips have WMMA.
  output=$(run example_gemm_wmma_fp16 1 2 0 72 136 40 -1 -1 -1 2>&1) || true
  [[ $output == *"wmma_f16"*"The result is right."* || $output == *"no kernel for this config"* ]] ||
    fail "$output"
}

SampleALargeProblem() {
  expect 0 'The result is right.*Sampled: *% of the output checked' \
    run example_gemm_xdl 1 2 0 3000 3000 128 -1 -1 -1
  [[ $output != *emulated* || $output == *"5 windows"*"(emulated, 1.7% of workgroups)"* ]] ||
    fail "$output"
}

FindWrongResults() {
  local small=(1 0 0 40 24 100 -1 -1 25)
  expect 0 '_f32_64x64x16_*The result is right.' run spoiled_gemm none "${small[@]}"
  expect 0 'GB/s, no kernel' run spoiled_gemm config "${small[@]}"
  expect 1 'Incorrect results! out?998? != ref?998?: 99 != 100*max err: 1, number of errors: 1,' \
    run spoiled_gemm element "${small[@]}"
  expect 1 'nan != 100' run spoiled_gemm unwritten "${small[@]}"
  expect 1 'out?24? was written, but lies in a stride gap' run spoiled_gemm gap "${small[@]}"
  expect 1 'the call failed' run spoiled_gemm none 1 0 1 8 8 8 -1 -1 -1
  # With too many elements to recompute them all, and in the emulator with windows.
  expect 1 'number of errors: 64,' run spoiled_gemm tile 1 0 0 512 256 8200 -1 -1 -1
  expect 1 'number of errors' run spoiled_gemm tile 1 0 0 2048 1024 640 -1 -1 -1
}

FindWrongQuantisedResults() {
  expect 0 'sevens: 0 of 390 values are wrong' run spoiled_fp8 none
  expect 1 'sevens: 1 of 390' run spoiled_fp8 code
  expect 1 'sevens: 2 of 390' run spoiled_fp8 scale
  expect 1 'sevens: 128 of 390' run spoiled_fp8 nan
}

append_to() { run example_gemm_xdl 1 1 0 8 8 8 -1 -1 -1 >>"$1"; }
with_small_files() { ulimit -f 1 && "$@"; }

NoticeFailedWrites() {
  head -c 4096 /dev/zero >"$work/long"
  expect 2 'cannot write to standard output: No space left' append_to /dev/full
  expect 2 'cannot write to standard output: File too large' with_small_files append_to "$work/long"
}

"$test"
