#pragma once

#include "ck/arch/device.hpp"
#include "ck/core/types.hpp"

namespace profiler {

// RDNA 3's WMMA and dot2 can be a unit in the last place off even where no rounding is needed, and
// the other Radeons may be.
inline bool device_may_round_exact_sums(ck::detail::DataType input) {
  return !ck::detail::emulated && info(input).bytes == 2 &&
         ck::detail::current_device().chip.starts_with("gfx1");
}

}  // namespace profiler
