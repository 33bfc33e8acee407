# shellcheck shell=bash
# What run.sh, test.sh and CI share: choosing a back end and a compiler, and building.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=script/packages.sh
source "$root/script/packages.sh"

# AMD's packages leave ROCm's programs off the PATH.
rocm_bin=${ROCM_PATH:-/opt/rocm}/bin

# Prints CK_BACKEND if it is set, else the back end for the compiler in CXX or the GPU.
backend() {
  if [[ ${CK_BACKEND:-auto} != auto ]]; then
    echo "$CK_BACKEND"
  elif [[ ${CXX:-} =~ (hipcc|amdclang)[^/]*$ || -e /dev/kfd ]]; then
    echo hip
  elif [[ -e /dev/nvidiactl ]]; then
    echo cuda
  else
    echo emu
  fi
}

install_tool_packages() {
  install_packages g++ cmake ninja-build libboost-context-dev libcli11-dev libfmt-dev \
    libopenblas-dev libsqlite3-dev libyaml-dev nlohmann-json3-dev "$@"
}

# first_program NAME...: prints the path of the first that exists.
first_program() {
  local name
  for name in "$@"; do command -v "$name" && return; done
  return 1
}

# Sets CXX to ROCm's compiler, which it installs if there is none.
choose_rocm_compiler() {
  local names=("$rocm_bin"/{hipcc,amdclang++} hipcc amdclang++)
  first_program "${names[@]}" >/dev/null || install_packages hipcc libamdhip64-dev rocm-device-libs
  CXX=$(first_program "${names[@]}") && return
  echo "Neither hipcc nor amdclang++ was found: install ROCm, or set ROCM_PATH or CXX." >&2
  return 1
}

# build TARGET...: installs what is missing, and builds into build/ for GPU_TARGETS, if that is set.
# The variable `tests` is ON to configure the tests too.
build() {
  local chosen packages=() options=(-DCK_BUILD_TESTS="${tests:-OFF}")
  chosen=$(backend)
  [[ ${tests:-OFF} == OFF ]] || packages+=(libgtest-dev libgmock-dev librapidcheck-dev libblas-test gfortran pkgconf)
  install_tool_packages "${packages[@]}"
  [[ $chosen != hip || -n ${CXX:-} ]] || choose_rocm_compiler
  # CMake cannot change back ends, and with them compilers, within one cache.
  if ! grep -qsx "CK_ACTIVE_BACKEND:INTERNAL=$chosen" "$root/build/CMakeCache.txt"; then
    rm -rf "$root"/build/{CMakeCache.txt,CMakeFiles}
    ! command -v ninja >/dev/null || options+=(-G Ninja)
  fi
  CXX=${CXX:-} cmake -S "$root" -B "$root/build" -DCK_BACKEND="$chosen" \
    -DGPU_TARGETS="${GPU_TARGETS:-}" "${options[@]}"
  cmake --build "$root/build" --parallel "$(nproc)" --target "$@"
}
