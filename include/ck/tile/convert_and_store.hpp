// Converts a vector of an operand, in registers, to the type that the instruction takes, and writes
// it to an LDS tile.
#pragma once

#include <cstdint>

#include "ck/arch/arch.hpp"
#include "ck/tile/lds_tile.hpp"
#include "ck/tile/widen.hpp"

namespace ck::inline v1::detail {

struct PlanePair {
  int a, b;
};

// In split precision, these pairs of planes of A and B have products large enough to change a
// float. The smallest come first, so that they are summed before larger ones can swamp them.
CK_HOST_DEVICE constexpr PlanePair split_product(int index) {
  constexpr PlanePair pairs[split_products] = {{0, 2}, {2, 0}, {1, 1}, {0, 1}, {1, 0}, {0, 0}};
  return pairs[index];
}

// Splits floats into three bf16 terms each. The first term is truncated, so that it cannot
// overflow. The second is rounded, so that the products that are left out have no bias. An infinity
// leaves a NaN in the third, so split precision gives NaN where fp32 would give infinity.
template <int N>
CK_DEVICE Vec<Words<N / 2>, split_planes> split_floats(const Words<N>& floats) {
  const auto minus = [](std::uint32_t x, std::uint32_t term) {
    return bit_cast<std::uint32_t>(bit_cast<float>(x) - bit_cast<float>(term & 0xffff0000U));
  };
  Vec<Words<N / 2>, split_planes> planes;
  CK_UNROLL
  for (int pair = 0; pair < N / 2; ++pair) {
    std::uint32_t terms[split_planes][2];
    CK_UNROLL
    for (int i = 0; i < 2; ++i) {
      terms[0][i] = floats[2 * pair + i];
      const std::uint32_t rest = minus(terms[0][i], terms[0][i]);
      terms[1][i] = rest + 0x8000U;
      terms[2][i] = minus(rest, terms[1][i]);
    }
    CK_UNROLL
    for (int plane = 0; plane < split_planes; ++plane) {
      planes[plane][pair] = arch::permute_bytes<0x7632>(terms[plane][0], terms[plane][1]);
    }
  }
  return planes;
}

// Converts a vector of T to the tile's element type. The result has a vector for each plane.
template <concepts::Tile Tile, class T, int N>
CK_DEVICE auto to_tile_type(const Words<N>& vector) {
  using Element = typename Tile::Element;
  if constexpr (Tile::planes == split_planes) {
    return split_floats(vector);
  } else if constexpr (std::is_same_v<Element, T>) {
    return Vec<Words<N>, 1>{vector};
  } else if constexpr (sizeof(T) == 1 && sizeof(Element) == 1) {
    return Vec<Words<N>, 1>{as_halved_fnuz(vector)};
  } else if constexpr (sizeof(T) == 1 && sizeof(Element) == 2) {
    Vec<Words<2>, N> wide;
    CK_UNROLL
    for (int i = 0; i < N; ++i) wide[i] = widen_word<Element, T>(vector[i]);
    return bit_cast<Vec<Words<2 * N>, 1>>(wide);
  } else {
    const auto values = converted<Element>(bit_cast<Vec<T, 4 * N / int{sizeof(T)}>>(vector));
    return bit_cast<Vec<Words<sizeof(values) / 4>, 1>>(values);
  }
}

// An element's coordinates in an operand's tile.
struct TileCoord {
  int row, k;
};

// Converts a vector of T and writes it to a tile, starting `delta` away from the offset `from`.
// With AlongK the vector holds consecutive k of one row. Otherwise it holds one K pack of each of
// several consecutive rows. If the tile is contiguous in the same direction, the writes are up to
// 16 bytes wide. If not, each K pack takes a write of its own.
template <concepts::Tile Tile, class T, bool AlongK, int N>
CK_DEVICE void store_vector(std::byte* tile, int from, TileCoord delta, const Words<N>& vector) {
  const auto planes = to_tile_type<Tile, T>(vector);
  constexpr int element_bytes = sizeof(typename Tile::Element);
  constexpr int words = sizeof(planes[0]) / 4;
  constexpr int width =
      AlongK == Tile::k_major ? min_of(words, 4) : Tile::k_pack * element_bytes / 4;
  CK_UNROLL
  for (int plane = 0; plane < Tile::planes; ++plane) {
    CK_UNROLL
    for (int first = 0; first < words; first += width) {
      Words<width> piece;
      CK_UNROLL
      for (int i = 0; i < width; ++i) piece[i] = planes[plane][first + i];
      const int done = 4 * first / element_bytes;
      const int offset = AlongK
                             ? advance_offset<Tile>(from, delta.row, delta.k + done)
                             : advance_offset<Tile>(from, delta.row + done / Tile::k_pack, delta.k);
      arch::lds_store(tile + plane * (Tile::bytes / Tile::planes) + offset, piece);
    }
  }
}

}  // namespace ck::inline v1::detail
