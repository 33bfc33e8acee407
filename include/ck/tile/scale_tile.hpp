// The scales of one K tile of an operand, in LDS. Each is converted once, on its way there, and the
// lanes then read those that their own rows need.
#pragma once

#include <numeric>

#include "ck/tile/operand.hpp"

namespace ck::inline v1::detail {

// It has a line for each block of K, with an entry for each group of rows. Any zero points follow,
// as words in the same form.
struct ScaleTile {
  int entries = 0, blocks = 0;  // These are 0 for an operand without scales.
  int group = 1;                // The rows of an entry: one, or those of whole instructions.
  int entry_bytes = 4;          // A float, or for the scaled MFMA an E8M0 as it is.
  bool has_zeros = false;

  // Lanes that write one entry of several blocks at once reach different banks.
  [[nodiscard]] constexpr int pitch() const {
    const int line = round_up(entries * entry_bytes, chunk_bytes);
    return blocks > 1 && line % 64 == 0 ? line + max_of(128 / blocks, chunk_bytes) : line;
  }
  [[nodiscard]] constexpr int zeros_offset() const { return blocks * pitch(); }
  [[nodiscard]] constexpr int bytes() const { return zeros_offset() * (has_zeros ? 2 : 1); }
};

// For a tile of rows x depth, whose instructions each take mma_rows.
constexpr ScaleTile scale_tile_for(Operand operand, int rows, int depth, int mma_rows,
                                   bool as_bytes) {
  const ScaleFormat format = operand.scales;
  if (format.empty()) return {};
  // A tile, or each half of it, begins at a multiple of its height.
  const int height = operand.halves ? rows / 2 : rows;
  const int shared =
      format.rows == whole ? largest_pow2_divisor(height) : std::gcd(height, format.rows);
  const int group = shared < mma_rows ? 1 : shared;
  return {.entries = rows / group,
          .blocks = max_of(depth / format.k, 1),
          .group = group,
          .entry_bytes = as_bytes ? 1 : 4,
          .has_zeros = format.has_zeros};
}

}  // namespace ck::inline v1::detail
