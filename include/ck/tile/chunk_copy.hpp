// The copy for operands whose pointer and strides are multiples of 16 bytes. It loads whole chunks
// through a buffer descriptor, whose range check takes the place of branches at the edges.
#pragma once

#include <cstdint>

#include "ck/tile/chunk_map.hpp"

namespace ck::inline v1::detail {

// A Direct copy can also load straight into LDS.
template <concepts::Tile LdsTile, Operand Op, int Threads, bool Direct = false>
  requires(Op.is_plain() && Op.order != Major::run_time)
class ChunkCopy {
 public:
  using Tile = LdsTile;
  using Source = ElementOf<Op>;

 private:
  static constexpr bool k_major = Op.order == Major::k;
  static constexpr int element_bytes = Op.bits / 8;
  using Map = ChunkMap<Tile, Source, k_major, Threads, Direct>;
  static_assert(!Direct || !Op.is_converted_for(data_type<typename Tile::Element>),
                "a direct load cannot convert");

 public:
  // The global loads and LDS stores that a thread issues for a tile.
  static constexpr int loads = Map::chunks;
  static constexpr int stores = Map::stores;

  struct Staged {
    Chunk chunks[loads];
  };

  // Works out each load's offset once. An offset that is out of range switches the load off.
  CK_DEVICE ChunkCopy(const Panel<Source>& panel, int thread) : panel_(panel), thread_(thread) {
    CK_UNROLL
    for (int i = 0; i < loads; ++i) {
      const auto [row, k] = Map::coord_of(thread, i);
      const auto ld = static_cast<std::uint32_t>(panel.ld);
      const std::uint32_t element = k_major ? row * ld + k : k * ld + row;
      const bool wanted = row < panel.rows && Map::has(thread, i);
      offsets_[i] = wanted ? element * element_bytes : arch::out_of_range;
    }
  }

  [[nodiscard]] CK_DEVICE bool conjugate() const { return panel_.conjugate; }

  // The last tile may end the allocation, within a chunk.
  CK_DEVICE void load(Staged& staged, int first_k, int depth) const {
    const arch::Buffer buffer = descriptor(panel_.origin + elements_to(first_k), true);
    const int line_bytes = (k_major ? depth : min_of(panel_.rows, Tile::rows)) * element_bytes;
    if (!arch::loads_partial_chunks || line_bytes % chunk_bytes == 0) {
      CK_UNROLL
      for (int i = 0; i < loads; ++i) {
        const bool is_within_k = Map::coord_of(thread_, i).k < depth;
        staged.chunks[i] = arch::load_chunk(buffer, is_within_k ? offsets_[i] : arch::out_of_range);
      }
      return;
    }
    CK_UNROLL
    for (int i = 0; i < loads; ++i) {
      const int bytes = bytes_within(i, depth);
      staged.chunks[i] =
          arch::load_partial_chunk(buffer, bytes > 0 ? offsets_[i] : arch::out_of_range, bytes);
    }
  }

  // Chunks wholly past K arrived as zeros. Only a K-major chunk can straddle the end of K.
  CK_DEVICE void finish(Staged& staged, int depth) const {
    if (k_major && depth * element_bytes % chunk_bytes != 0) {
      CK_UNROLL
      for (int i = 0; i < loads; ++i) {
        staged.chunks[i] = keep_first<element_bytes>(staged.chunks[i], bytes_within(i, depth));
      }
    }
  }

  // Loads the next whole tile, from k = 0 on, or zeros if none exists. It needs no finish().
  CK_DEVICE void load_next(Staged& staged, bool exists) {
    const arch::Buffer buffer = next_descriptor(exists);
    CK_UNROLL
    for (int i = 0; i < loads; ++i) staged.chunks[i] = arch::load_chunk(buffer, offsets_[i]);
  }

  // A Direct copy calls this in place of load_next() and store(). The tile is complete only after
  // arch::wait_for_direct_loads().
  CK_DEVICE void load_next_to_lds(std::byte* tile, bool exists) {
    const arch::Buffer buffer = next_descriptor(exists);
    CK_UNROLL
    for (int i = 0; i < loads; ++i) {
      if (Map::has(thread_, i)) {
        arch::load_chunk_to_lds(buffer, offsets_[i], tile + i * Threads * chunk_bytes, thread_);
      }
    }
  }

  // The direct loads that every wave issues for a tile, at least.
  static constexpr int least_direct_loads =
      Tile::rows * Tile::depth * element_bytes / chunk_bytes / Threads;

  // Direct loads cannot conjugate, so with them the fragments do, for this tile too.
  CK_DEVICE void store(const Staged& staged, std::byte* tile) const {
    Map::store(tile, thread_, [&](int i) CK_INLINE {
      return Direct ? staged.chunks[i] : panel_.conjugated_if_asked(staged.chunks[i]);
    });
  }

 private:
  [[nodiscard]] CK_DEVICE int bytes_within(int chunk, int depth) const {
    return Map::elements_within(Map::coord_of(thread_, chunk), panel_.rows, depth) * element_bytes;
  }

  // How far `k` lies from the panel's origin, in elements.
  [[nodiscard]] CK_DEVICE std::int64_t elements_to(int k) const {
    return k_major ? k : k * panel_.ld;
  }

  // A disabled buffer descriptor has size 0, so that all loads through it give zeros.
  CK_DEVICE static arch::Buffer descriptor(const Source* origin, bool enabled) {
    return {reinterpret_cast<const std::byte*>(origin), enabled ? arch::out_of_range : 0};
  }

  // The descriptor's base moves along K, so the lanes' 32-bit offsets never change. They span one
  // tile, which the caller must keep below arch::out_of_range bytes, as GemmInstance::refusal()
  // does.
  CK_DEVICE arch::Buffer next_descriptor(bool enabled) {
    const arch::Buffer buffer = descriptor(panel_.origin, enabled);
    panel_.origin += elements_to(Tile::depth);
    return buffer;
  }

  Panel<Source> panel_;
  int thread_;
  std::uint32_t offsets_[loads];
};

}  // namespace ck::inline v1::detail
