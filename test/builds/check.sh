#!/usr/bin/env bash
# Builds a user's project in the ways that people do, on a system with a recent ROCm under /usr and
# perhaps no GPU. Each program must hold its chips' matrix instructions, and no flag of ours that
# changes the user's own kernels may be on its command lines.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
llvm=$(hipconfig --hipclangpath)

# The same ROCm, laid out as AMD's packages do it.
rocm=$work/rocm
mkdir -p "$rocm"/{bin,include,share,lib,amdgcn}
ln -s "$llvm/clang++" "$rocm/bin/amdclang++"
ln -s /usr/include/hip "$rocm/include"
ln -s /usr/share/hip "$rocm/share"
ln -s "$("$llvm/clang++" -print-resource-dir)/amdgcn/bitcode" "$rocm/amdgcn"
ln -s /usr/lib/"$(g++ -print-multiarch)"/libamdhip64.so* "$rocm/lib"

# A package that was built where there is no GPU, and so for the emulator.
cmake -S "$here/../.." -B "$work/package" -DCK_BUILD_{TOOLS,TESTS}=OFF -DCK_BACKEND=emu >/dev/null
cmake --install "$work/package" --prefix "$work/prefix" >/dev/null

fail() {
  cat "$work/log"
  echo "$1" >&2
  exit 1
}

# expect_code PROGRAM CHIP...: it has code for just these chips, and starts.
expect_code() {
  local chip codes
  "$llvm/llvm-objdump" --offloading "$1" >/dev/null
  codes=("$1".*amdhsa*)
  ((${#codes[@]} == $# - 1)) || fail "the program has other code than for ${*:2}: ${codes[*]}"
  for chip in "${@:2}"; do
    [[ $("$llvm/llvm-objdump" -d "$1".*"amdhsa--$chip") =~ v_(mfma|wmma)_f32 ]] ||
      fail "the code for $chip has no matrix instruction"
  done
  [[ -e /dev/kfd || $("$1") == "no GPU was found" ]] || fail "the program does not start"
}

# try "CHIP..." FROM KERNELS OPTION...
try() {
  local chips build=$work/build source=$here/project
  [[ $* != *-DOUTER=* ]] || source=$here/outer
  read -ra chips <<<"$1"
  echo "ROCM_PATH=${ROCM_PATH:-}: $*"
  rm -rf "$build"
  {
    cmake -S "$source" -B "$build" -G Ninja -DFROM="$2" -DKERNELS="$3" "${@:4}" \
      -DCMAKE_BUILD_TYPE=RelWithDebInfo -DCMAKE_PREFIX_PATH="$work/prefix" \
      -DCMAKE_EXPORT_COMPILE_COMMANDS=ON && cmake --build "$build"
  } >"$work/log" 2>&1 || fail "the build failed"
  ! grep -E -- '-nogpulib|-O3|Xarch|emu/shim' "$build/compile_commands.json" || fail "flags leaked"
  expect_code "$build/program" "${chips[@]}"
}

language=(-DCMAKE_CXX_COMPILER=g++ -DCMAKE_HIP_COMPILER="$llvm/clang++")
try "gfx942 gfx1151" find_package language "${language[@]}" "-DCMAKE_HIP_ARCHITECTURES=gfx942;gfx1151"
try gfx12-generic add_subdirectory language "${language[@]}" -DCMAKE_HIP_ARCHITECTURES=gfx12-generic
try gfx950 FetchContent late_language "${language[@]}" -DCMAKE_HIP_ARCHITECTURES=gfx950

try "gfx90a gfx1101" find_package unmarked -DCMAKE_CXX_COMPILER=hipcc "-DGPU_TARGETS=gfx90a;gfx1101"
try gfx1200 FetchContent unmarked -DCMAKE_CXX_COMPILER=hipcc -DCMAKE_CXX_FLAGS=--offload-arch=gfx1200
try gfx942 add_subdirectory marked -DCMAKE_CXX_COMPILER=hipcc -DAMDGPU_TARGETS=gfx942 \
  -DCMAKE_CXX_STANDARD=23 -DCMAKE_CXX_FLAGS=-Werror

amdclang=-DCMAKE_CXX_COMPILER=$rocm/bin/amdclang++
ROCM_PATH=$rocm try gfx11-generic find_package marked "$amdclang" -DGPU_TARGETS=gfx11-generic
try gfx9-4-generic add_subdirectory own_flags "$amdclang" -DCHIP=gfx9-4-generic
try gfx1151 FetchContent marked "$amdclang" -DCMAKE_HIP_ARCHITECTURES=gfx1151 \
  -DCMAKE_CXX_COMPILER_CLANG_SCAN_DEPS= # As if ROCm had come without it.

try gfx942 find_package language -DOUTER=CXX "${language[@]}" -DCMAKE_HIP_ARCHITECTURES=gfx942
try gfx1100 add_subdirectory unmarked -DOUTER=C -DCMAKE_CXX_COMPILER=hipcc -DGPU_TARGETS=gfx1100
try gfx90a find_package hip_package -DOUTER=CXX -DCMAKE_CXX_COMPILER="$llvm/clang++" -DGPU_TARGETS=gfx90a

for compiler in hipcc "$rocm/bin/amdclang++ -xhip"; do
  echo "$compiler, without CMake"
  rm -rf "$work/build" && mkdir "$work/build"
  $compiler -std=c++20 -O0 --offload-arch=gfx1151 -I "$work/prefix/include" "$here"/project/kernels.cpp \
    "$here/project/main.cpp" -o "$work/build/program" >"$work/log" 2>&1 || fail "the build failed"
  expect_code "$work/build/program" gfx1151
done
