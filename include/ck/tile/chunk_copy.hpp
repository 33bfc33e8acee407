// The copy for aligned operands, which moves 16 bytes at a time. See panel.hpp.
#pragma once

#include <cstdint>

#include "ck/arch/arch.hpp"
#include "ck/tile/panel.hpp"
#include "ck/tile/transpose.hpp"

namespace ck::inline v1::detail {

// Where K is not contiguous, a thread takes a stack of chunks from consecutive k, which it can
// transpose by itself. A Direct copy can also skip the registers. Its lanes then land in LDS in
// order, so the swizzle applies to the addresses that they read.
template <class Tile, int Threads, bool Direct, class T = typename Tile::Element>
class ChunkCopy {
  static constexpr int element_bytes = sizeof(T);
  static constexpr int per_chunk = chunk_bytes / element_bytes;
  static constexpr int tile_chunks = Tile::rows * Tile::depth / per_chunk;
  static constexpr int tallest_stack =
      min_of(power_of_two_in(ceil_div(tile_chunks, Threads)), per_chunk);
  static constexpr int stack = Tile::transposed ? max_of(tallest_stack, per_chunk / 4) : 1;
  static constexpr int stacks = tile_chunks / stack;
  static constexpr int rounds = ceil_div(stacks, Threads);

 public:
  static constexpr int loads = rounds * stack;
  static constexpr int stores = rounds * (Tile::transposed ? per_chunk : 1);

  struct Staged {
    Chunk chunks[loads];
  };

  CK_DEVICE ChunkCopy(const Panel<T>& panel, int thread) : panel_(panel), thread_(thread) {
    CK_UNROLL
    for (int i = 0; i < loads; ++i) {
      const auto [row, k] = place_of_chunk(i);
      const auto ld = static_cast<std::uint32_t>(panel.ld);
      const std::uint32_t element = Tile::transposed ? k * ld + row : row * ld + k;
      const bool wanted = row < panel.rows && has_item<stacks, Threads>(thread, i / stack);
      offsets_[i] = wanted ? element * element_bytes : arch::out_of_range;
    }
  }

  CK_DEVICE void load_last(Staged& staged, int first_k, int depth) const {
    const arch::Buffer buffer = window(panel_.origin + along_k(first_k), true);
    CK_UNROLL
    for (int i = 0; i < loads; ++i) {
      const int within_k = elements_within(i, depth);
      const int within_rows = panel_.rows - place_of_chunk(i).row;
      const int valid = Tile::transposed ? min_of(within_k, within_rows) : within_k;
      staged.chunks[i] = arch::load_partial_chunk(
          buffer, valid > 0 ? offsets_[i] : arch::out_of_range, valid * element_bytes);
    }
  }

  CK_DEVICE void store_last(Staged& staged, int depth, std::byte* tile) const {
    if (!Tile::transposed && depth % per_chunk != 0) {
      CK_UNROLL
      for (int i = 0; i < loads; ++i) {
        staged.chunks[i] = keep_first(staged.chunks[i], element_bytes * elements_within(i, depth));
      }
    }
    store(staged, tile);
  }

  CK_DEVICE void load_next(Staged& staged, bool exists) {
    const arch::Buffer buffer = next_window(exists);
    CK_UNROLL
    for (int i = 0; i < loads; ++i) staged.chunks[i] = arch::load_chunk(buffer, offsets_[i]);
  }

  // In place of load_next() and store(). The tile is complete after arch::wait_for_direct_loads().
  CK_DEVICE void load_next_directly(std::byte* tile, bool exists) {
    const arch::Buffer buffer = next_window(exists);
    CK_UNROLL
    for (int i = 0; i < loads; ++i) {
      if (has_item<stacks, Threads>(thread_, i)) {
        arch::load_chunk_to_lds(buffer, offsets_[i], tile + i * Threads * chunk_bytes, thread_);
      }
    }
  }

  CK_DEVICE void store(const Staged& staged, std::byte* tile) const {
    const Place own = place_of_stack(thread_);
    const int own_offset = Tile::offset(own.row, own.k);
    CK_UNROLL
    for (int round = 0; round < rounds; ++round) {
      if (!has_item<stacks, Threads>(thread_, round)) continue;
      Chunk chunks[stack];
      CK_UNROLL
      for (int i = 0; i < stack; ++i) {
        chunks[i] = panel_.conjugated_if_asked(staged.chunks[round * stack + i]);
      }
      const auto [row, k] = place_of_stack(round * Threads);
      if constexpr (Tile::transposed) {
        CK_UNROLL
        for (int i = 0; i < per_chunk; ++i) {
          store_run<Tile, T>(tile, own_offset, {row + i, k},
                             column_of<element_bytes, stack>(chunks, i));
        }
      } else {
        store_run<Tile, T>(tile, own_offset, {row, k}, chunks[0]);
      }
    }
  }

 private:
  // Neighbouring lanes read a whole 128-byte line, where the tile has one.
  CK_DEVICE static constexpr Place place_of_stack(unsigned index) {
    if constexpr (Tile::transposed) {
      constexpr unsigned line = min_of(power_of_two_in(Tile::rows / per_chunk), 8);
      constexpr unsigned along_k = Tile::depth / stack;
      return {static_cast<int>(index / (line * along_k) * line + index % line) * per_chunk,
              static_cast<int>(index / line % along_k) * stack};
    } else {
      constexpr unsigned along_k = Tile::depth / per_chunk;
      if (Direct) index = Tile::swizzle(index * chunk_bytes) / chunk_bytes;  // Its own inverse.
      return {static_cast<int>(index / along_k), static_cast<int>(index % along_k) * per_chunk};
    }
  }

  [[nodiscard]] CK_DEVICE Place place_of_chunk(int chunk) const {
    const Place first = place_of_stack(thread_ + chunk / stack * Threads);
    return {first.row, first.k + chunk % stack};
  }

  // How many of a chunk's elements have a k below `depth`.
  [[nodiscard]] CK_DEVICE int elements_within(int chunk, int depth) const {
    const int left = depth - place_of_chunk(chunk).k;
    if (left <= 0) return 0;
    return Tile::transposed ? per_chunk : min_of(left, per_chunk);
  }

  [[nodiscard]] CK_DEVICE std::int64_t along_k(int k) const {
    return Tile::transposed ? k * panel_.ld : k;
  }

  CK_DEVICE static arch::Buffer window(const T* origin, bool open) {
    return {reinterpret_cast<const std::byte*>(origin), open ? arch::out_of_range : 0};
  }

  // The window moves along K, so that offsets stay small however large the operand is.
  CK_DEVICE arch::Buffer next_window(bool open) {
    const arch::Buffer buffer = window(panel_.origin, open);
    panel_.origin += along_k(Tile::depth);
    return buffer;
  }

  Panel<T> panel_;
  int thread_;
  std::uint32_t offsets_[loads];
};

}  // namespace ck::inline v1::detail
