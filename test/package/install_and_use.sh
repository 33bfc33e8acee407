#!/usr/bin/env bash
# Installs the build in $1, moves the installed tree, and uses it from there as a user would.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$CMAKE" --install "$1" --prefix "$work/first" >/dev/null
prefix="$work/moved here"
mv "$work/first" "$prefix"
if grep -rlF -e "$1" -e "${here%/test/package}/" "$prefix"/lib/{cmake,pkgconfig}; then
  echo "The package names the trees that it was built from" >&2
  exit 1
fi

for page in "$prefix"/share/doc/ckgemm/{,docs/}*.md; do
  while read -r link; do
    [[ $link == http* || -e ${page%/*}/$link ]] && continue
    echo "$page links to $link, which is not installed" >&2
    exit 1
  done < <(grep -oP '\]\(\K[\w.][\w./:-]*(?=[)#])' "$page")
done

cd "$work"
"$prefix/bin/ckProfiler" tune 32 32 64 --candidates 1 --cache cache
grep -q '32, 32, 64' tuning_table.hpp
"$here/without_compiler.sh" "$prefix/bin/ckProfiler"

# The C API's own tests compile the same tables, so this shares their cache.
CK_CACHE=$1/test/cache "$here/from_c.sh" "$prefix"

export CK_CACHE=$work/cache CK_COMPILER=absent
chip=$(sed -n 's/^CK_ACTIVE_CHIPS:INTERNAL=\([^;]*\).*/\1/p' "$1/CMakeCache.txt")
"$CMAKE" -S "$here/user" -B build -DCMAKE_PREFIX_PATH="$prefix" -DGPU_TARGETS="$chip"
"$CMAKE" --build build
"$CTEST" --test-dir build --output-on-failure --no-tests=error
