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
  requires(Op.bits >= 8)
class UnalignedCopy {
 public:
  using Tile = LdsTile;
  using Source = ElementOf<Op>;
  using Panel = detail::Panel<Source>;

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

  CK_DEVICE UnalignedCopy(const Panel& panel, int thread)
      : panel_(panel),
        thread_(thread),
        is_aligned_(in_whole_chunks(panel.origin, panel.ld, element_bytes)),
        own_(k_major() ? AlongK::coord_of(thread, 0) : AlongRows::coord_of(thread, 0)),
        own_bytes_(bytes_to({Op.gathered ? 0 : own_.row, own_.k}, k_major())) {
    if constexpr (Op.gathered) {
      CK_UNROLL
      for (int i = 0; i < chunks; ++i) {
        source_rows_[i] = panel.gather.source_of(AlongK::coord_of(thread, i).row,
                                                 AlongK::has(thread, i) ? panel.rows : 0);
      }
    }
  }

  CK_DEVICE void load(Staged& staged, int first_k, int depth) const {
    const std::byte* const corner = origin() + bytes_to({0, first_k}, k_major());
    with_map([&]<class Map>(Map) CK_INLINE {
      if constexpr (is_narrow) {
        load_around<Map>(staged, corner, depth);
      } else {
        const int line = Map::k_major ? depth : min_of(panel_.rows, Tile::rows);
        if (is_aligned_ && line * element_bytes % chunk_bytes == 0) {
          load_exactly<Map, chunk_bytes>(staged, corner, depth);
        } else if (unit < element_bytes && element_bytes < chunk_bytes &&
                   misalignment(origin()) % element_bytes == 0) {
          load_exactly<Map, element_bytes>(staged, corner, depth);
        } else {
          load_exactly<Map, unit>(staged, corner, depth);
        }
      }
    });
  }

  // A K tile is whole chunks deep, so a chunk is misaligned by as much in every one of them.
  CK_DEVICE void finish([[maybe_unused]] Staged& staged, [[maybe_unused]] int depth) const {
    if constexpr (is_complex_v<Source>) {
      // In place, or the compiler would copy the signs as soon as they are loaded, and so wait.
      CK_UNROLL
      for (Chunk& chunk : staged.low) chunk = panel_.conjugated_if_asked(chunk);
    } else if constexpr (is_narrow) {
      with_map([&]<class Map>(Map) CK_INLINE {
        if (!is_aligned_) {
          CK_UNROLL
          for (int i = 0; i < Map::chunks; ++i) {
            const int shift = misalignment(address_of<Map>(origin(), i));
            staged.low[i] = shifted(staged.low[i], staged.high[i], shift);
          }
        }
        if (depth == Tile::depth && !Op.gathered) return;
        CK_UNROLL
        for (int i = 0; i < Map::chunks; ++i) {
          staged.low[i] = keep_first<unit>(staged.low[i], bytes_within<Map>(i, depth));
        }
      });
    }
  }

  CK_DEVICE void store(const Staged& staged, std::byte* tile) const {
    with_map([&]<class Map>(Map) CK_INLINE {
      Map::store(tile, thread_, [&](int i) CK_INLINE { return staged.low[i]; });
    });
  }

 private:
  [[nodiscard]] CK_DEVICE bool k_major() const {
    return Op.order == Major::run_time ? panel_.k_major : Op.order == Major::k;
  }

  template <class F>
  CK_DEVICE void with_map(const F& use) const {
    k_major() ? use(AlongK{}) : use(AlongRows{});
  }

  [[nodiscard]] CK_DEVICE const std::byte* origin() const {
    return reinterpret_cast<const std::byte*>(panel_.origin);
  }

  [[nodiscard]] CK_DEVICE std::int64_t bytes_to(TileCoord at, bool is_k_major) const {
    const unsigned line = is_k_major ? at.row : at.k, position = is_k_major ? at.k : at.row;
    return static_cast<std::int64_t>((line * static_cast<std::uint64_t>(panel_.ld) + position) *
                                     element_bytes);
  }

  // A thread's chunks lie as far from its first as those of thread 0 do, which are constants. So
  // a thread keeps the place of its first chunk alone.
  template <class Map>
  [[nodiscard]] CK_DEVICE const std::byte* address_of(const std::byte* corner, int chunk) const {
    auto [row, k] = Map::coord_of(0, chunk);
    if constexpr (Op.gathered) row = max_of(source_rows_[chunk], 0);
    return corner + own_bytes_ + stride_times(panel_.ld_bytes, Map::k_major ? row : k) +
           (Map::k_major ? k : row) * element_bytes;
  }

  template <class Map>
  [[nodiscard]] CK_DEVICE bool has(int chunk) const {
    return Op.gathered ? source_rows_[Op.gathered ? chunk : 0] >= 0 : Map::has(thread_, chunk);
  }

  template <class Map>
  [[nodiscard]] CK_DEVICE int bytes_within(int chunk, int depth) const {
    if (!has<Map>(chunk)) return 0;
    return element_bytes *
           Map::elements_within(Map::coord_of(0, chunk), panel_.rows - own_.row, depth - own_.k);
  }

  // In pieces of Bytes. Those outside the matrix become zeros.
  template <class Map, int Bytes>
  CK_DEVICE void load_exactly(Staged& staged, const std::byte* corner, int depth) const {
    using Piece = Words<Bytes / 4>;
    CK_UNROLL
    for (int i = 0; i < Map::chunks; ++i) {
      const auto* const from = reinterpret_cast<const Piece*>(address_of<Map>(corner, i));
      Vec<Piece, chunk_bytes / Bytes> pieces{};
      CK_UNROLL
      for (int j = 0; j < chunk_bytes / Bytes; ++j) {
        TileCoord at = Map::coord_of(0, i);
        (Map::k_major ? at.k : at.row) += j * Bytes / element_bytes;
        if (has<Map>(i) && at.row < panel_.rows - own_.row && at.k < depth - own_.k) {
          pieces[j] = arch::global_load(from + j);
        }
      }
      staged.low[i] = bit_cast<Chunk>(pieces);
    }
  }

  // The aligned chunks that hold each chunk. For one outside the matrix, it loads the corner's,
  // which needs no branch.
  template <class Map>
  CK_DEVICE void load_around(Staged& staged, const std::byte* corner, int depth) const {
    const int rows = Op.gathered ? panel_.gather.source_rows : min_of(panel_.rows, Tile::rows);
    const TileCoord last{rows - 1, depth - 1};
    const std::byte* const end = corner + bytes_to(last, Map::k_major) + element_bytes;
    const std::byte* low[Map::chunks];
    int to_high[Map::chunks];
    CK_UNROLL
    for (int i = 0; i < Map::chunks; ++i) {
      const int bytes = bytes_within<Map>(i, depth);
      const std::byte* const from = bytes > 0 ? address_of<Map>(corner, i) : corner;
      low[i] = from - misalignment(from);
      to_high[i] = to_last_chunk(misalignment(from), bytes);
    }
    arch::with_chunk_load(panel_.extent, end, [&](const auto& load) CK_INLINE {
      CK_UNROLL
      for (int i = 0; i < Map::chunks; ++i) staged.low[i] = load(low[i]);
      if (is_aligned_) return;
      CK_UNROLL
      for (int i = 0; i < Map::chunks; ++i) staged.high[i] = load(low[i] + to_high[i]);
    });
  }

  Panel panel_;
  int thread_;
  bool is_aligned_;
  TileCoord own_;                                // Where the thread's first chunk lies in a tile,
  std::int64_t own_bytes_;                       // and how far from its corner in memory.
  int source_rows_[Op.gathered ? chunks : 1]{};  // Of each chunk, if rows are gathered.
};

}  // namespace ck::inline v1::detail
