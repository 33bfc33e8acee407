#!/usr/bin/env bash
# interface.sh HEADER LIBRARY: the header is strict C99, and the library exports just the functions
# that it declares.
set -euo pipefail
header=$1 library=$2
if ! command -v "${CC:=cc}" >/dev/null; then
  echo "Skipped: there is no C compiler."
  exit 77
fi

"$CC" -std=c99 -pedantic -Wall -Wextra -Wstrict-prototypes -Werror -fsyntax-only -x c "$header"

declared=$("$CC" -E -P -x c "$header" | grep -oP '\bckgemm_\w+(?=\()' | sort)
exported=$(nm -D --defined-only --format=posix "$library" | cut -d ' ' -f 1 | sort)
diff --label declared --label exported -U 0 <(echo "$declared") <(echo "$exported")
