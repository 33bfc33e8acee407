#!/bin/sh
# Stands in for a compiler. Files beside the link that it is run through say what it does: `version`
# is its version, and `fault` names a way to fail. Each run adds a line to `runs`.
home=$(dirname "$0")
[ "$1" = --version ] && exec cat "$home/version"
echo >>"$home/runs"
case $(cat "$home/fault" 2>/dev/null) in
  error) echo "no such luck" && exit 1 ;;
  full) echo half >kernel.so && echo "ld: final link failed: No space left on device" && exit 1 ;;
  kill) echo half >kernel.so && kill -KILL "$PPID" && exit 1 ;;
  silent) exit 0 ;;
  spill) echo "remark: ScratchSize [bytes/lane]: 16" ;;
  slow) sleep 0.3 ;;
esac
cat kernel.cpp include/ck/gemm.hpp >kernel.so
