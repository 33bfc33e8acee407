// Which lanes of a wave can meet in a bank of LDS.
#pragma once

#include "ck/arch/target.hpp"
#include "ck/core/math.hpp"

namespace ck::inline v1::detail {

// Addresses this far apart share a bank. Even on a chip with 64 banks, a write reaches only 32.
constexpr int lds_bytes_per_cycle(Target target, bool write) {
  return write ? 128 : 4 * info(target).lds_banks;
}

// The lanes that LDS serves in one cycle form a group. Only they can conflict.
constexpr int lds_group(Target target, bool write, int bytes, int lane) {
  const int in_runs = lane * max_of(bytes, 4) / lds_bytes_per_cycle(target, write);
  if (write || bytes < chunk_bytes ||
      (Target::rdna4 | Target::gfx125 | Target::sm_90).has(target)) {
    return in_runs;
  }
  constexpr int cdna4_quads[] = {0, 1, 1, 0, 1, 0, 0, 1};
  constexpr int other_quads[] = {0, 1, 2, 3, 1, 0, 3, 2};
  const int quad = lane % 32 / 4;
  return lane / 32 * 4 + (target == Target::cdna4 ? cdna4_quads[quad] : other_quads[quad]);
}

}  // namespace ck::inline v1::detail
