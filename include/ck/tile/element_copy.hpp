// The copy for any pointer and stride, which loads the elements one by one and stores them in
// chunks along K. It takes the order at run time, so that one kernel serves all four layouts.
#pragma once

#include <cstdint>

#include "ck/arch/arch.hpp"
#include "ck/tile/copy.hpp"

namespace ck::inline v1::detail {

template <concepts::Tile LdsTile, Operand Op, int Threads>
  requires(Op.is_plain())
class ElementCopy {
 public:
  using Tile = LdsTile;
  using Source = ElementOf<Op>;

 private:
  static constexpr int element_bytes = Op.bits / 8;
  static constexpr int per_chunk = chunk_bytes / element_bytes;
  static constexpr int chunks = Tile::rows * Tile::depth / per_chunk;
  static constexpr int rounds = ceil_div(chunks, Threads);

 public:
  static constexpr int loads = rounds * per_chunk;
  static constexpr int stores = rounds;

  // Each element keeps its own register until store(). Packing or zeroing them any earlier would
  // make the wave wait for the loads.
  struct Staged {
    Vec<Source, per_chunk> elements[rounds];
    int depth;
  };

  CK_DEVICE ElementCopy(const Panel<Source>& panel, int thread) : panel_(panel), thread_(thread) {}

  CK_DEVICE void load_last(Staged& staged, int first_k, int depth) const {
    load(staged, first_k, depth);
  }

  // There is nothing to do here, because store() zeros what lies past `staged.depth`.
  CK_DEVICE void zero_past_k(Staged& /*staged*/, int /*depth*/) const {}

  CK_DEVICE void load_next(Staged& staged, bool exists) {
    load(staged, next_k_, exists ? Tile::depth : 0);
    if (exists) next_k_ += Tile::depth;
  }

  CK_DEVICE void store(const Staged& staged, std::byte* tile) const {
    CK_UNROLL
    for (int round = 0; round < rounds; ++round) {
      if (!has_item<chunks, Threads>(thread_, round)) continue;
      const auto [row, k] = coord_of(round);
      const Chunk chunk =
          keep_first(bit_cast<Chunk>(staged.elements[round]), (staged.depth - k) * element_bytes);
      store_vector<Tile, Source, true>(tile, tile_offset<Tile>(row, k), {},
                                       panel_.conjugated_if_asked(chunk));
    }
  }

 private:
  // Where this thread's chunk of a round starts. In either order, neighbouring lanes read
  // neighbouring memory.
  [[nodiscard]] CK_DEVICE TileCoord coord_of(int round) const {
    constexpr unsigned rows = Tile::rows, along_k = Tile::depth / per_chunk;
    const unsigned index = thread_ + round * Threads;
    return {static_cast<int>(panel_.k_major ? index / along_k : index % rows),
            static_cast<int>(panel_.k_major ? index % along_k : index / rows) * per_chunk};
  }

  // Reads the nearest element in place of any that lies outside, which needs no branch.
  CK_DEVICE void load(Staged& staged, int first_k, int depth) const {
    const std::int64_t row_stride = panel_.k_major ? panel_.ld : 1,
                       k_stride = panel_.k_major ? 1 : panel_.ld;
    const int last_k = max_of(depth - 1, 0);
    staged.depth = depth;
    CK_UNROLL
    for (int round = 0; round < rounds; ++round) {
      const auto [row, k] = coord_of(round);
      const Source* from = panel_.origin + min_of(row, panel_.rows - 1) * row_stride +
                           (first_k + min_of(k, last_k)) * k_stride;
      CK_UNROLL
      for (int i = 0; i < per_chunk; ++i) {
        staged.elements[round][i] = arch::global_load(from);
        from += k + i < last_k ? k_stride : 0;
      }
    }
  }

  Panel<Source> panel_;
  int thread_;
  int next_k_ = 0;
};

}  // namespace ck::inline v1::detail
