// The copy for any pointer and stride. It moves the same chunks as ChunkCopy does, and with one
// load each if its own operand allows that. If not, it loads numbers of 4 or 8 bytes one by one,
// and narrower ones as two aligned chunks that it shifts into place. With Major::run_time it takes
// the order at run time too, so that one kernel serves all four layouts.
#pragma once

#include <cstdint>

#include "ck/tile/chunk_map.hpp"
#include "ck/tile/unaligned_chunk.hpp"

namespace ck::inline v1::detail {

template <concepts::Tile LdsTile, Operand Op, int Threads>
  requires(Op.is_plain())
class UnalignedCopy {
 public:
  using Tile = LdsTile;
  using Source = ElementOf<Op>;

 private:
  static constexpr int element_bytes = Op.bits / 8;
  // If the order is known, these two are the same.
  using AlongK = ChunkMap<Tile, Source, Op.order != Major::mn, Threads>;
  using AlongRows = ChunkMap<Tile, Source, Op.order == Major::k, Threads>;
  static constexpr int chunks = max_of(AlongK::chunks, AlongRows::chunks);
  static constexpr int unit = alignof(Source);  // What every address is a multiple of.
  static constexpr bool is_narrow = unit < 4;

 public:
  // Shifting the chunks any earlier than in finish() would make the wave wait for them.
  struct Staged {
    Chunk low[chunks], high[is_narrow ? chunks : 1];
  };

  CK_DEVICE UnalignedCopy(const Panel<Source>& panel, int thread)
      : panel_(panel),
        thread_(thread),
        is_aligned_(in_whole_chunks(panel.origin, panel.ld, element_bytes)) {
    k_major() ? locate<AlongK, true>() : locate<AlongRows, false>();
  }

  CK_DEVICE void load(Staged& staged, int first_k, int depth) const {
    if constexpr (is_narrow) {
      load_around(staged, first_k, depth);
    } else {
      const int line_bytes = (k_major() ? depth : min_of(panel_.rows, Tile::rows)) * element_bytes;
      is_aligned_&& line_bytes % chunk_bytes == 0
          ? load_exactly<chunk_bytes>(staged, first_k, depth)
          : load_exactly<unit>(staged, first_k, depth);
    }
  }

  CK_DEVICE void finish(Staged& staged, int depth) const {
    if constexpr (is_narrow) {
      if (!is_aligned_) {
        CK_UNROLL
        for (int i = 0; i < chunks; ++i) {
          staged.low[i] = shifted(staged.low[i], staged.high[i], shift_of(i));
        }
      }
      if (depth < Tile::depth) {
        CK_UNROLL
        for (int i = 0; i < chunks; ++i) {
          staged.low[i] = keep_first<unit>(staged.low[i], bytes_within(i, depth));
        }
      }
    }
  }

  CK_DEVICE void store(const Staged& staged, std::byte* tile) const {
    const auto chunk_at = [&](int i)
                              CK_INLINE { return panel_.conjugated_if_asked(staged.low[i]); };
    k_major() ? AlongK::store(tile, thread_, chunk_at) : AlongRows::store(tile, thread_, chunk_at);
  }

 private:
  // Where a chunk lies. A K tile is whole chunks deep, so this holds for every one of them.
  struct Place {
    std::int64_t offset;  // In bytes, from the tile's corner.
    int k;                // Its first, in the tile.
    int bytes;            // That lie within the matrix, if K does not end first.
  };

  [[nodiscard]] CK_DEVICE bool k_major() const {
    return Op.order == Major::run_time ? panel_.k_major : Op.order == Major::k;
  }

  [[nodiscard]] CK_DEVICE const std::byte* address_of(int row, int k) const {
    const int line = k_major() ? row : k, position = k_major() ? k : row;
    return reinterpret_cast<const std::byte*>(panel_.origin + (line * panel_.ld + position));
  }

  template <class Map, bool KMajor>
  CK_DEVICE void locate() {
    CK_UNROLL
    for (int i = 0; i < chunks; ++i) {
      const TileCoord at = Map::coord_of(thread_, i);
      const unsigned line = KMajor ? at.row : at.k, position = KMajor ? at.k : at.row;
      const std::uint64_t offset =
          (line * static_cast<std::uint64_t>(panel_.ld) + position) * element_bytes;
      const bool exists = i < Map::chunks && Map::has(thread_, i) && at.row < panel_.rows;
      const int bytes =
          KMajor ? chunk_bytes
                 : min_of(panel_.rows - at.row, chunk_bytes / element_bytes) * element_bytes;
      places_[i] = {static_cast<std::int64_t>(offset), at.k, exists ? bytes : 0};
    }
  }

  // How much of a chunk lies within the matrix, in a tile of this depth. It may be negative.
  [[nodiscard]] CK_DEVICE int bytes_within(int chunk, int depth) const {
    const Place& place = places_[chunk];
    return min_of((depth - place.k) * (k_major() ? element_bytes : chunk_bytes), place.bytes);
  }

  [[nodiscard]] CK_DEVICE int shift_of(int chunk) const {
    return (misalignment(address_of(0, 0)) + static_cast<unsigned>(places_[chunk].offset)) %
           chunk_bytes;
  }

  // In pieces of Bytes. Those outside the matrix become zeros.
  template <int Bytes>
  CK_DEVICE void load_exactly(Staged& staged, int first_k, int depth) const {
    using Piece = Words<Bytes / 4>;
    const std::byte* const corner = address_of(0, first_k);
    CK_UNROLL
    for (int i = 0; i < chunks; ++i) {
      const auto* const from = reinterpret_cast<const Piece*>(corner + places_[i].offset);
      const int bytes = bytes_within(i, depth);
      Vec<Piece, chunk_bytes / Bytes> pieces{};
      CK_UNROLL
      for (int j = 0; j < chunk_bytes / Bytes; ++j) {
        if (j * Bytes < bytes) pieces[j] = arch::global_load(from + j);
      }
      staged.low[i] = bit_cast<Chunk>(pieces);
    }
  }

  // The aligned chunks that hold each chunk. For one outside the matrix, it loads the corner's.
  CK_DEVICE void load_around(Staged& staged, int first_k, int depth) const {
    const std::byte* const corner = address_of(0, first_k);
    const std::byte* from[chunks];
    CK_UNROLL
    for (int i = 0; i < chunks; ++i) {
      from[i] = corner + (bytes_within(i, depth) > 0 ? places_[i].offset : 0);
      from[i] -= misalignment(from[i]);
    }
    const std::byte* const last =
        address_of(min_of(panel_.rows, Tile::rows) - 1, first_k + depth - 1);
    arch::with_chunk_load(panel_.extent, last + element_bytes, [&](const auto& load) CK_INLINE {
      CK_UNROLL
      for (int i = 0; i < chunks; ++i) staged.low[i] = load(from[i]);
      if (is_aligned_) return;
      CK_UNROLL
      for (int i = 0; i < chunks; ++i) {
        staged.high[i] = load(from[i] + to_last_chunk(shift_of(i), bytes_within(i, depth)));
      }
    });
  }

  Panel<Source> panel_;
  int thread_;
  bool is_aligned_;
  Place places_[chunks];
};

}  // namespace ck::inline v1::detail
