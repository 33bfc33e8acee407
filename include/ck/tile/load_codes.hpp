// Loads 4-bit elements of any order, packing and alignment.
#pragma once

#include <cstdint>

#include "ck/arch/arch.hpp"
#include "ck/core/packed_matrix.hpp"

namespace ck::inline v1::detail {

// Eight consecutive k of a row, from a multiple of 8 on, as a plainly packed word. Only the first
// `count` are read, and the others are 0. The matrix begins `start` elements after its `data`.
CK_DEVICE std::uint32_t load_codes(const PackedMatrix& matrix, std::int64_t start, int row, int k,
                                   int count) {
  const std::int64_t first = start + matrix.index_of(row, k);
  const auto address = reinterpret_cast<std::uintptr_t>(matrix.data);
  if (count == 8 && matrix.has_k_in_words() && (2 * address + first) % 8 == 0) {
    return arch::global_load(reinterpret_cast<const std::uint32_t*>(matrix.data + first / 2));
  }
  std::uint32_t word = 0;
  CK_NO_UNROLL
  for (int i = 0; i < count; ++i) {
    const std::int64_t at =
        shuffled(start + matrix.index_of(row, k + i), places_in_word(matrix.packing));
    word |= (arch::global_load(matrix.data + at / 2) >> 4 * (at & 1) & 0xfU) << 4 * i;
  }
  return word;
}

}  // namespace ck::inline v1::detail
