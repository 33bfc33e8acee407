// Transposes a few chunks within one lane's registers.
#pragma once

#include <cstdint>

#include "ck/arch/arch.hpp"

namespace ck::inline v1::detail {

// Takes Rows chunks as the rows of a small matrix, and returns one of its columns, packed into
// words. Elements are Bytes wide, and the column must fill whole words.
template <int Bytes, int Rows>
CK_DEVICE Vec<std::uint32_t, Rows * Bytes / 4> column_of(const Chunk* rows, int column) {
  constexpr int words = Rows * Bytes / 4;
  const int word = column * Bytes / 4;
  Vec<std::uint32_t, words> packed;
  CK_UNROLL
  for (int i = 0; i < words; ++i) {
    const auto halves = [](std::uint32_t x, std::uint32_t y, bool upper) CK_INLINE {
      return upper ? arch::permute_bytes<0x7632>(x, y) : arch::permute_bytes<0x5410>(x, y);
    };
    if constexpr (Bytes >= 4) {
      packed[i] = rows[i / (Bytes / 4)][word + i % (Bytes / 4)];
    } else if constexpr (Bytes == 2) {
      packed[i] = halves(rows[2 * i][word], rows[2 * i + 1][word], column % 2 == 1);
    } else {
      // Two neighbouring columns compute the same pairs, which the compiler shares. A word so costs
      // two byte permutes in all.
      const auto pairs = [&](int row) {
        const std::uint32_t x = rows[row][word], y = rows[row + 1][word];
        return column % 4 >= 2 ? arch::permute_bytes<0x7362>(x, y)
                               : arch::permute_bytes<0x5140>(x, y);
      };
      packed[i] = halves(pairs(4 * i), pairs(4 * i + 2), column % 2 == 1);
    }
  }
  return packed;
}

}  // namespace ck::inline v1::detail
