#!/bin/sh
# Stands in for the compiler: the Nth candidate gets the Nth fault that FAULTS names. Faulty kernels
# hold no real one, and so compile quickly. COMPILER is the real compiler, and COUNT a file.
[ "$1" = --version ] && exec "$COMPILER" "$@"
echo >>"$COUNT"
case $(echo "$FAULTS " | cut -d ' ' -f "$(wc -l <"$COUNT")") in
  error) echo "no such luck" && exit 1 ;;
  full) echo "ld: final link failed: No space left on device" && exit 1 ;;
  spill) echo "remark: ScratchSize [bytes/lane]: 16" | tee kernel.so && exit 0 ;;
  interrupt) kill -KILL "$PPID" && exit 1 ;;
  crash) body='std::abort();' ;;
  hang) body='for (;;) pause();' ;;
  wrong) body='' ;;
  *) exec "$COMPILER" "$@" ;;
esac
last_lines=$(sed '1,/^#include/d' kernel.cpp)
cat >kernel.cpp <<END
#include <unistd.h>
#include "runtime/kernels.hpp"
using namespace ck::runtime;
static ck::Status launch(const ck::detail::GemmCall&, const ck::detail::Device&) { $body return {}; }
template <Key K, TargetSet Targets, ck::GemmConfig Config>
Kernels instantiate_config() {
  ck::detail::PlanList list;
  list.add(Config, Targets, K.signature);
  static const GemmInstance instance{list.plans[0], launch};
  return {{&instance, 1}};
}
$last_lines
END
exec "$COMPILER" "$@" -O0
