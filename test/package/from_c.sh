#!/usr/bin/env bash
# Uses the C API of the installation in $1 in each way that docs/c.md shows, in the current folder.
# It leaves out what needs a tool that the machine lacks, and says so.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
prefix=$1
manual=$prefix/share/doc/ckgemm/docs/c.md examples=$prefix/share/doc/ckgemm/examples
export CK_EMU_CHECK=1

has() { command -v "$1" >/dev/null || ! echo "Left out what needs $1, which is not installed."; }

# blocks LANGUAGE FIRST LAST: prints those of the manual's blocks in that language, counted from 1.
blocks() {
  awk -v fence="\`\`\`$1" -v first="$2" -v last="$3" '
    /^```/ { inside = $0 == fence && ++count >= first && count <= last; next }
    inside' "$manual"
}

# by_pkg_config COMPILER ARGUMENT...: builds a program, and runs it.
by_pkg_config() {
  local flags
  # shellcheck disable=SC2162 # pkg-config puts a backslash before each space in a path.
  read -a flags < <(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs ckgemm)
  "$@" -pedantic -Wall -Wextra -Werror "${flags[@]}" -o program
  LD_LIBRARY_PATH=$prefix/lib ./program
}

# by_cmake LANGUAGE SOURCE: the same with the manual's project, which has no other language.
by_cmake() {
  mkdir "$1"
  cp "$2" "$1"
  blocks cmake 1 1 | sed "s/LANGUAGES C)/LANGUAGES $1)/; s/main\.c/${2##*/}/" >"$1/CMakeLists.txt"
  "$CMAKE" -S "$1" -B "$1/build" -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
  "$CMAKE" --build "$1/build"
  "$1/build/program"
}

# in_examples NAME: the same in the installed folder of examples, which is a project too.
in_examples() {
  [[ -d examples ]] || "$CMAKE" -S "$examples" -B examples -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
  "$CMAKE" --build examples --target "example_$1"
  "examples/example_$1"
}

if has cc; then
  by_cmake C "$examples/gemm_from_c.c"
  in_examples gemm_from_c
fi
if has gfortran; then
  by_cmake Fortran "$examples/gemm_from_fortran.f90"
  in_examples gemm_from_fortran
fi
has pkg-config || exit 0
if has gfortran; then # A plain BLAS call needs no compiler for kernels, and no cache.
  CK_COMPILER=absent CK_CACHE=$PWD/no_cache \
    by_pkg_config gfortran -std=f2008 "$examples/gemm_from_fortran.f90"
fi
has cc || exit 0
by_pkg_config cc -std=c99 "$examples/gemm_from_c.c"

# The manual's first block is a program, whose last comment has its output. The rest are statements.
blocks c 1 1 >main.c
by_pkg_config cc -std=c99 main.c >output
diff output <(grep -oP 'printf.*// \K.*' main.c)
blocks c 2 99 >statements.inc
by_pkg_config cc -std=c99 -I . "$here/samples.c"
