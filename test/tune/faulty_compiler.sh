#!/bin/sh
# Stands in for the compiler: the Nth candidate gets the Nth fault that FAULTS names. Faulty kernels
# hold no real one, and so compile quickly. COMPILER is the real compiler, and COUNT a file.
[ "$1" = --version ] && exec "$COMPILER" "$@"
echo >>"$COUNT"
case $(echo "$FAULTS " | cut -d ' ' -f "$(wc -l <"$COUNT")") in
  error) echo "no such luck" && exit 1 ;;
  full) echo "ld: final link failed: No space left on device" && exit 1 ;;
  spill) echo "remark: ScratchSize [bytes/lane]: 16" && exit 0 ;;
  interrupt) kill -KILL "$PPID" && exit 1 ;;
  crash) body='std::abort();' ;;
  hang) body='for (;;) pause();' ;;
  wrong) body='' ;;
  *) exec "$COMPILER" "$@" ;;
esac
row=$(sed -n 's/^constexpr ck::TunedGemm rows\[\] = {\(.*\)};$/\1/p' kernel.cpp)
cat >kernel.cpp <<END
#include <unistd.h>
#include "ck/host/instance.hpp"
using namespace ck::detail;
constexpr struct { const char *chip, *type, *layout; int m, n, k, batch; ck::GemmConfig config; int split_k; } row = $row;
static ck::Status launch(const GemmCall&, const Device&) { $body return {}; }
extern "C" const GemmInstance* ck_candidate() {
  constexpr Signature signature{DataType::f64, ck::Order::row_major, ck::Order::col_major};
  static const GemmInstance instance{make_plan(row.config, signature, chip_named(row.chip).target), launch};
  return &instance;
}
END
exec "$COMPILER" "$@" -O0
