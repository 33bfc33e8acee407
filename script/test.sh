#!/usr/bin/env bash
# Installs what is missing, builds into build/, and runs the tests: on the GPU that is present, or
# else in the emulator for every AMD family. Arguments go to ctest.
set -euo pipefail
# shellcheck source=script/common.sh
source "$(dirname "$0")/common.sh"

if [[ $(backend) == emu ]]; then
  # A chip of each family.
  : "${GPU_TARGETS:=gfx942;gfx908;gfx90a;gfx950;gfx1030;gfx1100;gfx1201;gfx1010;gfx906;gfx1250}"
fi
tests=ON build all
ctest --test-dir "$root/build" --parallel "$(nproc)" --output-on-failure "$@"
