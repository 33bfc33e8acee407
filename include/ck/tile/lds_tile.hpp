// Tiles in LDS. A tile type holds no data: it describes where each element lies, as a layout
// composed with a swizzle. This file has what all tiles share, and the two that several kernels
// use.
#pragma once

#include "ck/core/concepts.hpp"
#include "ck/core/swizzle.hpp"

namespace ck::inline v1::detail {

// Precision::split, which has nothing to do with split-K, emulates fp32 with bf16 MMAs (BF16x6). A
// float is exactly the sum of three bf16 terms. A tile has a plane for each term, and six of the
// nine products of planes are computed.
inline constexpr int split_planes = 3;
inline constexpr int split_products = 6;

namespace concepts {

// One operand's share of a K tile: `rows` x `depth` elements, where the depth runs along K.
template <class T>
concept Tile = requires {
  typename T::Element;
  { T::rows } -> Value<int>;
  { T::depth } -> Value<int>;
  { T::planes } -> Value<int>;
  { T::bytes } -> Value<int>;     // Of all planes.
  { T::k_major } -> Value<bool>;  // If so, the layout's lines are rows. Otherwise they are k.
  { T::k_pack } -> Value<int>;    // How many consecutive k stay together even if it is not K-major.
  { T::layout } -> Value<SwizzledLayout>;  // Of one plane.
  requires T::bytes >= T::planes* T::rows* T::depth* int{sizeof(typename T::Element)};
  // Copies and fragments move whole chunks, so no swizzle may break one up.
  requires T::layout.keeps_whole(chunk_bytes);
};

}  // namespace concepts

// The members of a tile, apart from its layout.
template <class T, int Rows, int Depth, bool KMajor, int Planes = 1>
struct DenseTile {
  using Element = T;
  static constexpr int element_bytes = sizeof(T);
  static constexpr int rows = Rows, depth = Depth, planes = Planes;
  static constexpr int bytes = Planes * Rows * Depth * element_bytes;
  static constexpr bool k_major = KMajor;
  static constexpr int k_pack = 1;
};

// The byte offset of an element within one plane of a tile.
template <concepts::Tile Tile>
CK_HOST_DEVICE constexpr int tile_offset(int row, int k) {
  return swizzled_offset<Tile::layout>(Tile::k_major ? row : k, Tile::k_major ? k : row);
}

// From the swizzled offsets of two coordinates, that of their sum, provided that the sum carries
// from no bit to the next. Swizzles are linear in XOR, so `delta` is XORed into the `Window` bytes
// that they permute, and added to the rest. If it is constant, the added part becomes the LDS
// instruction's immediate offset, and a whole fragment needs only a few address registers.
template <int Window>
CK_HOST_DEVICE constexpr int add_swizzled(int from, int delta) {
  return (from ^ delta % Window) + delta / Window * Window;
}

// Given from = tile_offset(r, c), returns tile_offset(r + row, c + k). Callers can promise that
// neither sum carries, because a legal config's wave counts and tile K are powers of two.
template <concepts::Tile Tile>
CK_HOST_DEVICE constexpr int advance_offset(int from, int row, int k) {
  constexpr Swizzles swizzles = Tile::layout.swizzles;
  constexpr int window = swizzles.window();
  return add_swizzled<window == 1 ? 1 : max_of(window, 128)>(from, tile_offset<Tile>(row, k));
}

// The tile that matrix instructions read. It is K-major whatever the order in global memory.
//
// The lanes of one LDS read take the same chunk of neighbouring rows, which would all fall in the
// same banks. So would those of a write that transposes. bank_swizzles.hpp finds the swizzles that
// spread both.
template <class T, int Rows, int Depth, int Planes = 1, Swizzles S = Swizzles{}>
struct KMajorTile : DenseTile<T, Rows, Depth, true, Planes> {
  static constexpr SwizzledLayout layout{.line = strided(Rows, Depth* int{sizeof(T)}),
                                         .position = strided(Depth, sizeof(T)),
                                         .swizzles = S};
  static constexpr bool takes_swizzles = true;
  template <Swizzles Other>
  using With = KMajorTile<T, Rows, Depth, Planes, Other>;
};

// Two tiles as one of twice the rows, for an operand in halves. Half::rows must be a power of two.
template <concepts::Tile Half>
struct HalvesTile {
  using Element = typename Half::Element;
  static constexpr bool in_halves = true, k_major = Half::k_major;
  static constexpr int rows = 2 * Half::rows, depth = Half::depth, planes = 1,
                       k_pack = Half::k_pack;
  static constexpr int element_bytes = sizeof(Element), bytes = 2 * Half::bytes;
  static constexpr SwizzledLayout layout = [] {
    SwizzledLayout both = Half::layout;
    (k_major ? both.line : both.position).modes[1] = {2, Half::bytes};
    return both;
  }();
};

// Rows of accumulators on their way to the epilogue. The tile is row-major, and swizzled so that
// the chunks of one column fall in different banks. epilogue_tile.hpp reads and writes it.
struct EpilogueTile {
  int rows;
  int cols;
  int element_bytes;
  int layers =
      1;  // Each wave or lane along K writes a layer of rows, and the reads add the layers.

  [[nodiscard]] constexpr int bytes() const { return layers * rows * cols * element_bytes; }

  // The layout of one layer.
  [[nodiscard]] constexpr SwizzledLayout layout() const {
    const int row_bytes = cols * element_bytes,
              window = min_of(largest_pow2_divisor(row_bytes), 128);
    return {
        .line = strided(rows, row_bytes),
        .position = strided(cols, element_bytes),
        .swizzles = {{swizzle_of({.unit = chunk_bytes, .window = window, .period = row_bytes})}},
        .swizzles_by_line = true};
  }
};

}  // namespace ck::inline v1::detail
