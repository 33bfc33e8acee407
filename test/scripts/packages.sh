#!/usr/bin/env bash
# script/run.sh on systems that are played by stand-ins for their package managers and compilers.
set -euo pipefail
source_dir=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# stand_in PATH COMMAND: a program that logs how it was called, and then runs the command.
stand_in() {
  mkdir -p "$(dirname "$work/$1")"
  printf '#!%s\necho "%s $*" >>"%s"\n%s\n' "$BASH" "${1##*/}" "$work/log" "${2:-}" >"$work/$1"
  chmod +x "$work/$1"
}

# A system with nothing installed, whose user is root. Its cmake ends the script, and names CXX.
new_system() {
  rm -rf "${work:?}"/*
  mkdir -p "$work/bin" "$work/project"
  cp -r "$source_dir/script" "$work/project"
  for tool in dirname env grep nproc rm true; do ln -s "$(type -P $tool)" "$work/bin"; done
  stand_in bin/id 'echo 0'
  stand_in bin/cmake "echo \"with CXX=\$CXX.\" >>'$work/log'; exit 1"
}

# run VARIABLE=VALUE...
run() {
  env -i PATH="$work/bin" ROCM_PATH="$work/rocm" "$@" "$BASH" "$work/project/script/run.sh" \
    >>"$work/log" 2>&1 || true
}

logged() { grep -qE -- "$1" "$work/log"; }
expect() { logged "$1" || { cat "$work/log" && echo "The log lacks: $1" && exit 1; }; }
expect_no() { ! logged "$1" || { cat "$work/log" && echo "The log has: $1" && exit 1; }; }

echo "RHEL with ROCm off the PATH, and without EPEL"
new_system
stand_in bin/rpm 'exit 1'
stand_in bin/dnf '[[ $* != *cli11-devel* ]]'
stand_in rocm/bin/amdclang++
run CK_BACKEND=hip
expect '^dnf install -y -q fmt-devel$'
expect '^Could not install: cli11-devel$'
expect "with CXX=$work/rocm/bin/amdclang"
expect_no 'dnf .*(hipcc|libfmt)'

echo "Ubuntu with ROCm off the PATH, for a user who may not use sudo"
new_system
stand_in bin/id 'echo 1000'
stand_in bin/dpkg-query '[[ $* == *libfmt-dev ]] || echo install ok installed'
stand_in bin/apt-get
stand_in rocm/bin/hipcc
run CK_BACKEND=hip
expect '^Could not install: libfmt-dev$'
expect "with CXX=$work/rocm/bin/hipcc"
expect_no '^apt-get'

echo "A HIP compiler in CXX, whatever GPU there is"
new_system
run CXX=/somewhere/hipcc
expect 'neither apt nor dnf.*libfmt-dev'
expect '^cmake .*-DCK_BACKEND=hip'

echo "No ROCm at all"
new_system
run CK_BACKEND=hip
expect 'Neither hipcc nor amdclang\+\+ was found'
expect_no '^cmake'
