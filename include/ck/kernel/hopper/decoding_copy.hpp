// The copy for a narrow, K-major operand that wgmma is to read in 16 bits. Each chunk is widened on
// its way to shared memory, and if the plan folds the operand's scales, multiplied by its own.
#pragma once

#include "ck/kernel/common/operand_arguments.hpp"
#include "ck/tile/chunk_copy.hpp"

namespace ck::inline v1::detail {

// It has the members of a ChunkCopy that a producer uses. A chunk lies within one block of scales.
template <concepts::Tile WideTile, Operand Op, int Threads, bool Folds>
class DecodingCopy {
  using Wide = typename WideTile::Element;
  static constexpr int pack = 8 / Op.bits;
  // The tile that the elements would fill as they are. It only gives each chunk its row and its k.
  using NarrowTile = KMajorTile<TypeOf<Op.type>, WideTile::rows, WideTile::depth / pack>;
  using Loads = ChunkCopy<NarrowTile, Op, Threads>;
  using Map = ChunkMap<NarrowTile, TypeOf<Op.type>, true, Threads>;
  using Scales = std::conditional_t<Folds, ScalePanel<Op>, Unused>;
  static constexpr int chunks = Map::chunks;
  static constexpr bool has_zeros = Op.scales.has_zeros;

 public:
  using Tile = WideTile;
  using Source = typename Loads::Source;

  struct Panel {
    typename Loads::Panel elements;
    Scales scales;
  };

  template <class GivenScales>
  CK_DEVICE static Panel panel(const typename Loads::Panel& elements, const GivenScales& scales) {
    return {elements, Scales(scales)};
  }

  struct Staged {
    typename Loads::Staged elements;
    typename ScalePanel<Op>::Scale scales[chunks];
    typename ScalePanel<Op>::LoadedZero zeros[chunks];
  };

  CK_DEVICE DecodingCopy(const Panel& panel, int thread)
      : loads_(panel.elements, thread), scales_(panel.scales), thread_(thread) {
    if constexpr (Folds) {
      CK_UNROLL
      for (int i = 0; i < chunks; ++i)
        block_rows_[i] = scales_.block_row(Map::coord_of(thread, i).row);
    }
  }

  CK_DEVICE void load(Staged& staged, int first_k, int depth) const {
    loads_.load(staged.elements, first_k, depth);
    load_scales(staged, first_k);
  }

  // Past K, int4 gets its zero point, by clearing its difference from that. A code of 0 stands for
  // minus the zero point, which a large scale could make infinite, and so the sum a NaN.
  CK_DEVICE void finish(Staged& staged, int depth) const {
    if constexpr (Op.type == DataType::i4) {
      CK_UNROLL
      for (int i = 0; i < chunks && depth < Tile::depth; ++i) {
        Chunk& chunk = staged.elements.chunks[i];
        const std::uint32_t zeros = zero_of(staged, i) * 0x11111111;
        for (std::uint32_t& word : chunk.values) word ^= zeros;
        chunk = keep_first_codes(chunk, depth - pack * Map::coord_of(thread_, i).k);
        for (std::uint32_t& word : chunk.values) word ^= zeros;
      }
    } else {
      loads_.finish(staged.elements, depth);
    }
  }

  CK_DEVICE void store(const Staged& staged, std::byte* tile) const {
    const TileCoord own = Map::coord_of(thread_, 0);
    const int first = tile_offset<Tile>(own.row, own.k * pack);
    CK_UNROLL
    for (int i = 0; i < chunks; ++i) {
      if (!Map::has(thread_, i)) return;
      const auto wide = bit_cast<Vec<Chunk, 2 * pack>>(decoded(staged, i));
      CK_UNROLL
      for (int j = 0; j < 2 * pack; ++j) {
        arch::lds_store(tile + advance_offset<Tile>(first, Map::coord_of(0, i).row, 8 * j),
                        wide[j]);
      }
    }
  }

 private:
  CK_DEVICE void load_scales([[maybe_unused]] Staged& staged, [[maybe_unused]] int first_k) const {
    if constexpr (Folds) {
      const int block = scales_.block(first_k + Map::coord_of(thread_, 0).k * pack);
      CK_UNROLL
      for (int i = 0; i < chunks; ++i) {
        staged.scales[i] = scales_.load_scale(block_rows_[i], block);
        if constexpr (has_zeros) staged.zeros[i] = scales_.load_zero(block_rows_[i], block);
      }
    }
  }

  [[nodiscard]] CK_DEVICE std::uint32_t zero_of([[maybe_unused]] const Staged& staged,
                                                [[maybe_unused]] int chunk) const {
    if constexpr (has_zeros) {
      return scales_.zero_of(staged.zeros[chunk]);
    } else {
      return default_zero_point;
    }
  }

  [[nodiscard]] CK_DEVICE auto decoded(const Staged& staged, int chunk) const {
    const std::uint32_t zero = zero_of(staged, chunk);
    Vec<Words<2 * pack>, 4> words;
    CK_UNROLL
    for (int i = 0; i < 4; ++i) {
      words[i] = widen_word<Wide, Source>(staged.elements.chunks[chunk][i], zero);
      if constexpr (Folds) {
        CK_UNROLL
        for (std::uint32_t& pair : words[i].values)
          pair = arch::multiply_pairs<Wide>(pair, as_pair(staged.scales[chunk]));
      }
    }
    return words;
  }

  // The scale has the wide type, or is an E8M0 beside bf16, which holds it exactly.
  template <class Scale>
  CK_DEVICE static std::uint32_t as_pair(Scale scale) {
    if constexpr (std::is_same_v<Scale, Wide>) {
      return bit_cast<std::uint16_t>(scale) * 0x10001U;
    } else {
      return as_bfloat16_pair(static_cast<float>(scale), static_cast<float>(scale));
    }
  }

  Loads loads_;
  Scales scales_;
  int thread_;
  int block_rows_[chunks];
};

}  // namespace ck::inline v1::detail
