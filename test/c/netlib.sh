#!/usr/bin/env bash
# netlib.sh SHIM s|d|c|z: runs the GEMM part of netlib's level-3 test program for that type, on the
# C API. The programs and their inputs are those of Debian's libblas-test.
set -euo pipefail
shim=$1 type=$2 routine=${2^^}GEMM
program=$(compgen -G "/usr/lib/*/blas/xblat3$type" | head -n 1) || {
  echo "Skipped: netlib's xblat3$type is not installed. Debian has it in libblas-test."
  exit 77
}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# The input is netlib's own, with the other routines switched off.
sed -E "/^$routine /! s/^([A-Z0-9 ]{7})T PUT F/\1F PUT F/" "${program%/*}/${type}blat3.in" >input

# The program exits with 0 whatever it finds, so its summary must be read.
passes() {
  local calls
  rm -f "${type}blat3.out"
  LD_PRELOAD=$shim "$program" <input >log 2>&1 || return 1
  cat "${type}blat3.out" >>log
  calls=$(grep -oP "$routine +PASSED THE COMPUTATIONAL TESTS \( *\K\d+" log) &&
    grep -qE "$routine +PASSED THE TESTS OF ERROR-EXITS" log &&
    grep -qx "ckgemm made $calls products" log && ! grep -qF '*****' log
}

status=0
passes || status=1
cat log
! grep -q "GPU was found" log || exit 77
((status == 0)) || exit 1

if CK_SPOIL_GEMM=1 passes || ! grep -q "LESS THAN HALF ACCURATE" log; then
  cat log
  echo "The program did not notice a wrong product." >&2
  exit 1
fi
