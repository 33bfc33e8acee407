// The copy for 4-bit elements of any order, packing and alignment. It widens them on their way into
// LDS, eight at a time, so that it also serves the families that cannot do so in their fragments.
#pragma once

#include <cstdint>

#include "ck/tile/chunk_map.hpp"
#include "ck/tile/load_codes.hpp"
#include "ck/tile/scale_panel.hpp"

namespace ck::inline v1::detail {

template <Operand Op>
struct PackedPanel {
  PackedMatrix matrix;
  std::int64_t start;  // Of this matrix of the batch.
  int first_row, rows, first_k;
  RowIndices gather;
  ScalePanel<Op> scales;  // For its zero points.
};

template <concepts::Tile LdsTile, Operand Op, int Threads>
  requires(Op.bits == 4)
class PackedCopy {
  // A word of codes becomes one chunk of this type.
  using Wide = TypeOf<Op.input>;
  using Map = ChunkMap<LdsTile, Wide, true, Threads>;
  static constexpr bool has_zeros = Op.scales.has_zeros;

 public:
  using Tile = LdsTile;
  using Source = TypeOf<Op.type>;
  using Panel = PackedPanel<Op>;

  struct Staged {
    std::uint32_t words[Map::chunks];
    typename ScalePanel<Op>::LoadedZero zeros[has_zeros ? Map::chunks : 1];
  };

  CK_DEVICE PackedCopy(const Panel& panel, int thread) : panel_(panel), thread_(thread) {
    CK_UNROLL
    for (int i = 0; i < Map::chunks; ++i) {
      const int row = Map::coord_of(thread, i).row, rows = Map::has(thread, i) ? panel.rows : 0;
      rows_[i] = Op.gathered  ? panel.gather.source_of(row, rows)
                 : row < rows ? panel.first_row + row
                              : -1;
    }
  }

  // Past K come codes of 0. Those of int4 are not worth 0, but they meet the other operand's zeros.
  CK_DEVICE void load(Staged& staged, int first_k, int depth) const {
    CK_UNROLL
    for (int i = 0; i < Map::chunks; ++i) {
      const auto [row, k] = Map::coord_of(thread_, i);
      staged.words[i] =
          load_codes(panel_.matrix, panel_.start, rows_[i], panel_.first_k + first_k + k,
                     rows_[i] < 0 ? 0 : min_of(depth - k, 8));
      if constexpr (has_zeros) {
        const auto& scales = panel_.scales;
        staged.zeros[i] = scales.load_zero(scales.block_row(row), scales.block(first_k + k));
      }
    }
  }

  CK_DEVICE void finish(Staged& /*staged*/, int /*depth*/) const {}

  CK_DEVICE void store(const Staged& staged, std::byte* tile) const {
    Map::store(tile, thread_, [&](int i) CK_INLINE {
      std::uint32_t zero = default_zero_point;
      if constexpr (has_zeros) zero = panel_.scales.zero_of(staged.zeros[i]);
      return widen_word<Wide, Source>(staged.words[i], zero);
    });
  }

 private:
  Panel panel_;
  int thread_;
  int rows_[Map::chunks];  // Of the matrix, or negative for a chunk that has none.
};

}  // namespace ck::inline v1::detail
