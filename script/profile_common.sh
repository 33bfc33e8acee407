# shellcheck shell=bash
# What the profile_*.sh scripts share. CK_PROFILER names the program, if it is not in build/bin.

profiler=${CK_PROFILER:-$(dirname "${BASH_SOURCE[0]}")/../build/bin/ckProfiler}

# begin "NAME..." "$@" checks that each name has an argument, and keeps them for `profile`. Options
# for ckProfiler, such as --peer, may follow.
begin() {
  local names
  read -ra names <<<"$1"
  shift
  leading=()
  while (($# > 0)) && [[ $1 != --* ]]; do
    leading+=("$1")
    shift
  done
  options=("$@")
  local usage="usage: ${0##*/} ${names[*]} [OPTION...]"
  if ((${#leading[@]} < ${#names[@]})); then
    echo "${names[${#leading[@]}]} is missing; $usage" >&2
    exit 2
  elif ((${#leading[@]} > ${#names[@]})); then
    echo "${leading[${#names[@]}]} is one argument too many; $usage" >&2
    exit 2
  elif [[ ! -x $profiler ]]; then
    echo "$profiler is missing: build it with script/run.sh, or set CK_PROFILER" >&2
    exit 1
  fi
  status=0
}

# profile SIZE... runs one shape. A wrong result lets the other shapes run, but bad usage or a
# failed write ends the script.
profile() {
  "$profiler" "${leading[@]}" "$@" "${options[@]}"
  case $? in
    0) ;;
    2) exit 2 ;;
    *) status=1 ;;
  esac
}

finish() {
  exit "$status"
}
