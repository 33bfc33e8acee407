#!/usr/bin/env bash
# Qualifies a card: builds ckProfiler, runs its self-test, times the built-in lists and a fused
# product beside the vendor's libraries, and judges and refits the cost model by those times. It
# leaves one report, and the times in REPORT.db. CK_PROFILER names a ckProfiler that is already built.
set -euo pipefail
# shellcheck source=script/common.sh
source "$(dirname "$0")/common.sh"

if (($# > 1)) || [[ ${1:-} == -* ]]; then
  echo "usage: ${0##*/} [REPORT]" >&2
  exit 2
fi
report=${1:-qualify-$(date -u +%Y%m%d-%H%M%S).txt}
if [[ -s $report && $(head -n 3 -- "$report" | cut -d ' ' -f 1 | tr -d '\0\n') != date:commit:system: ]]; then
  echo "$report is not a report of this script's, and is left as it is" >&2
  exit 2
fi
trap '' XFSZ # A write past `ulimit -f` then fails with a message, like any other.
profiler=${CK_PROFILER:-$root/build/package/ckProfiler} # It holds all that the self-test needs.
database=$report.db
python=$(first_program "$root/.venv/bin/python" python3 || echo python3)
summary=()
status=0

# step TITLE COMMAND...: runs it into the report. A failure lets the other steps run.
step() {
  local title=$1 verdict=passed
  shift
  printf '\n== %s\n' "$title" | tee -a "$report"
  local start
  start=$(wc -l <"$report")
  "$@" 2>&1 | tee -a "$report" || verdict="FAILED with status $?"
  [[ $verdict == passed ]] || status=1
  summary+=("$title: $verdict")
  # The ratios, which library each is to, and the model's errors and constants.
  mapfile -t -O "${#summary[@]}" summary < <(tail -n "+$start" "$report" |
    sed -nE -e 's,^(best/peer|pick/plain|peer|plain|no peer|Peer):,  &,p' \
      -e 's/^(Predicted against| +rows  |16-bit, held back|ranking,|inline constexpr)/  &/p')
}

finish() {
  printf '%s\n' '' '== summary' "${summary[@]}" | tee -a "$report"
  echo "The report is in $report"
  exit "$status"
}

describe_machine() {
  echo "date: $(date -u +%FT%TZ)"
  echo "commit: $(git -C "$root" describe --always --dirty 2>/dev/null || echo unknown)"
  echo "system: $(uname -srm)"
  local PATH=$rocm_bin:$PATH
  hipcc --version || amdclang++ --version || true
  rocminfo | grep -E 'Name: +(gfx|AMD)|Compute Unit|Max Clock' || true
  nvidia-smi --query-gpu=name,driver_version --format=csv,noheader || true
}

describe_machine 2>/dev/null | tee "$report"
if [[ -z ${CK_PROFILER:-} ]]; then
  if [[ $(backend) == emu ]]; then
    echo "No GPU was found, so there is nothing to qualify." | tee -a "$report" >&2
    exit 1
  fi
  install_packages python3-numpy python3-pandas python3-scipy
  step build build ck_packaged_profiler
  ((status == 0)) || finish
fi

step selftest "$profiler" selftest --seconds 120
for list in onnx bert zgemm permute broad; do
  step "$list" "$profiler" sweep "$list" --peer --db "$database"
done
step "bias and GELU" "$profiler" gemm_add_fastgelu 1 1 1 2 0 1 4096 3072 768 -1 -1 0 -1 --peer
if [[ -s $database ]]; then
  step model "$python" -B "$root/script/fit_model.py" --profiler "$(command -v "$profiler")" "$database"
else
  summary+=("model: not judged, as no times were stored")
fi
finish
