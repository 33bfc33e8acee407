# shellcheck shell=bash
# Installs packages with apt or dnf. They go by their Debian names.

declare -A rpm_names=(
  [g++]=gcc-c++ [libboost-context-dev]=boost-devel
  [libcli11-dev]=cli11-devel [libfmt-dev]=fmt-devel [libopenblas-dev]=openblas-devel
  [libsqlite3-dev]=sqlite-devel [libyaml-dev]=libyaml-devel [nlohmann-json3-dev]=json-devel
  [libgtest-dev]=gtest-devel [libgmock-dev]=gmock-devel [librapidcheck-dev]=rapidcheck-devel
  [libamdhip64-dev]=hip-devel [gfortran]=gcc-gfortran [pkgconf]=pkgconf-pkg-config
)

as_root() {
  if (($(id -u) == 0)); then "$@"; else sudo "$@"; fi
}

is_installed_apt() { dpkg-query -W -f '${Status}' "$1" 2>/dev/null | grep -q 'ok installed'; }
is_installed_dnf() { rpm --quiet -q --whatprovides "$1"; }

install_apt() {
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}
install_dnf() { as_root dnf install -y -q "$@" >/dev/null; }

# install_packages NAME...: installs those that are missing. Those that it cannot install, it names
# and goes on without, as the system may have them from elsewhere.
install_packages() {
  local manager package missing=() left=()
  if command -v apt-get >/dev/null; then
    manager=apt
  elif command -v dnf >/dev/null; then
    manager=dnf
  else
    echo "This system has neither apt nor dnf. The build needs its equivalents of: $*" >&2
    return
  fi
  for package in "$@"; do
    [[ $manager == apt ]] || package=${rpm_names[$package]:-$package}
    "is_installed_$manager" "$package" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  echo "Installing: ${missing[*]}"
  if as_root true; then
    [[ $manager != apt ]] || as_root apt-get update -qq || true
    "install_$manager" "${missing[@]}" && return
    # One package that the repositories lack stops all the others.
    for package in "${missing[@]}"; do
      "install_$manager" "$package" || left+=("$package")
    done
  else
    left=("${missing[@]}")
  fi
  ((${#left[@]})) || return 0
  echo "Could not install: ${left[*]}" >&2
  [[ $manager == apt ]] || echo "On RHEL, some are in the EPEL and CRB repositories." >&2
}
