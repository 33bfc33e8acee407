// Where the elements of a 4-bit matrix lie, in any order and packing.
#pragma once

#include <cstdint>

#include "ck/core/matrix.hpp"

namespace ck::inline v1::detail {

// Hex digit i is the place in a word of the word's element i.
CK_HOST_DEVICE constexpr std::uint32_t places_in_word(Packing packing) {
  return packing == Packing::awq ? 0x73625140 : 0x76543210;
}

// The half byte that holds an element, given where it would be if its word were in order.
template <class Index>
CK_HOST_DEVICE constexpr Index shuffled(Index in_order, std::uint32_t places) {
  return (in_order & ~Index{7}) | (places >> 4 * (in_order & 7) & 7);
}

// An operand of rows x K.
struct PackedMatrix {
  const std::uint8_t* data = nullptr;
  std::int64_t ld = 0;
  bool k_major = true;
  Packing packing = Packing::plain;

  // In half bytes from `data`, before shuffled().
  [[nodiscard]] CK_HOST_DEVICE constexpr std::int64_t index_of(int row, int k) const {
    const std::int64_t line = k_major ? row : k, position = k_major ? k : row;
    if (packing == Packing::gptq) return (line & ~7) * ld + 8 * position + (line & 7);
    return line * ld + position;
  }

  // Whether eight k from a multiple of 8 on follow each other in order.
  [[nodiscard]] CK_HOST_DEVICE constexpr bool has_k_in_words() const {
    return packing == (k_major ? Packing::plain : Packing::gptq);
  }
};

}  // namespace ck::inline v1::detail
