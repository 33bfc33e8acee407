// Finds the swizzles under which a tile's reads and writes have no bank conflicts.
//
// A lane's offset is linear in the bits of its number, with XOR for addition, and so is a swizzle.
// Every group of lanes, in every instruction, therefore conflicts just as the first group of the
// first instruction does. And two of its lanes share a bank only if some lane shares lane 0's.
#pragma once

#include <bit>

#include "ck/arch/lds_banks.hpp"
#include "ck/core/swizzle.hpp"

namespace ck::inline v1::detail {

class BankSwizzles {
 public:
  // The targets must have equally many banks, but may differ in their groups of lanes.
  explicit constexpr BankSwizzles(TargetSet targets)
      : targets_(targets), target_(static_cast<Target>(std::countr_zero(targets.bits))) {}

  // Notes an instruction that moves so many bytes for each lane, at offset_of(lane) in the
  // unswizzled tile. Lane 0's offset must be 0.
  template <class F>
  constexpr void add(bool write, int bytes, const F& offset_of) {
    const unsigned banks = lds_bytes_per_cycle(target_, write) - 1;
    const int lanes = write || bytes >= chunk_bytes ? 31 : lanes_to_part(offset_of);
    unsigned offsets[32] = {};
    for (int lane = 1; lane < 32; ++lane) {
      const int rest = lane & (lane - 1);
      offsets[lane] = rest == 0 ? offset_of(lane) : offsets[rest] ^ offsets[lane - rest];
      if (offsets[lane] == 0 || (lane & ~lanes) != 0 || !meets_lane_0(write, bytes, lane)) continue;
      lanes_[count_++] = {offsets[lane], banks};
      all_offsets_ |= offsets[lane];
    }
    lowest_bit_ = min_of(lowest_bit_, ceil_log2(lds_bytes_per_cycle(target_, write)));
    if (!write) reads_ = count_;
  }

  // Reads must have been added before writes. If no swizzles suit both, these suit the reads.
  [[nodiscard]] constexpr Swizzles solve() {
    if (!choose_from(lowest_bit_)) {
      count_ = reads_;
      choose_from(lowest_bit_);
    }
    Swizzles swizzles;
    int terms = 0;
    for (int bit = lowest_bit_; bit < end_bit; ++bit) {
      if (flips_[bit] == 0) continue;
      if (flips_[bit] == 2 * flips_[bit - 1]) {
        ++swizzles.terms[terms - 1].bits;
      } else {
        const int base = std::countr_zero(flips_[bit]);
        swizzles.terms[terms++] = {.bits = 1, .base = base, .shift = bit - base};
      }
    }
    return swizzles;
  }

 private:
  static constexpr int end_bit = 19;  // No LDS is larger.

  // Lanes that read less than a chunk may reach more chunks at once than the banks hold, and no
  // swizzle can part them all. This masks the bits of a lane's number that one can do it for.
  template <class F>
  [[nodiscard]] constexpr int lanes_to_part(const F& offset_of) const {
    int mask = 0, chunks = 1;
    for (int bit = 1; bit < 32; bit *= 2) {
      if (offset_of(bit) >= chunk_bytes) chunks *= 2;
      if (chunks * chunk_bytes <= lds_bytes_per_cycle(target_, false)) mask |= bit;
    }
    return mask;
  }

  [[nodiscard]] constexpr bool meets_lane_0(bool write, int bytes, int lane) const {
    for (unsigned left = targets_.bits; left != 0; left &= left - 1) {
      const auto target = static_cast<Target>(std::countr_zero(left));
      if (lds_group(target, write, bytes, lane) == 0) return true;
    }
    return false;
  }

  // Decides which bit of the bank each bit of an offset flips, if any, and backtracks on a
  // conflict.
  constexpr bool choose_from(int bit) {  // NOLINT(misc-no-recursion)
    if (bit == end_bit) return true;
    const bool matters = (all_offsets_ >> bit & 1) != 0;
    const auto end = static_cast<unsigned>(min_of(lds_bytes_per_cycle(target_, false), 1 << bit));
    for (unsigned flip = 0; flip < (matters ? end : 1);
         flip = max_of(2 * flip, unsigned{chunk_bytes})) {
      flips_[bit] = flip;
      if ((!matters || !conflicts_at(bit)) && choose_from(bit + 1)) return true;
    }
    flips_[bit] = 0;
    return false;
  }

  // Whether a lane whose offset has this highest bit lands in the bank of lane 0.
  [[nodiscard]] constexpr bool conflicts_at(int top) const {
    for (int i = 0; i < count_; ++i) {
      const auto [offset, banks] = lanes_[i];
      if (offset >> top != 1) continue;
      unsigned swizzled = offset;
      for (int bit = lowest_bit_; bit <= top; ++bit) swizzled ^= (offset >> bit & 1) * flips_[bit];
      if ((swizzled & banks) == 0) return true;
    }
    return false;
  }

  struct Lane {
    unsigned offset, banks;  // The second masks the bits that choose a bank.
  };

  TargetSet targets_;
  Target target_;  // The first of them.
  Lane lanes_[3 * 32]{};
  int count_ = 0, reads_ = 0;
  unsigned all_offsets_ = 0;
  int lowest_bit_ = end_bit;
  unsigned flips_[end_bit]{};
};

}  // namespace ck::inline v1::detail
