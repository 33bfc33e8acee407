// Copies an operand's K tiles from global memory, through registers, into LDS.
#pragma once

#include <cstdint>

#include "ck/arch/arch.hpp"
#include "ck/tile/transpose.hpp"

namespace ck::inline v1::detail {

// The part of A, or of B's transpose, that one workgroup multiplies.
template <class T>
struct Panel {
  const T* origin;
  std::int64_t ld;
  int rows;  // From the origin to the matrix's edge: may be more or fewer than a tile's.
  bool conjugate;
};

// Which chunks of a tile each thread moves. Where K is not contiguous, a thread takes a stack of
// chunks from consecutive k, which it can transpose by itself.
template <class Tile, int Threads>
struct CopyMap {
  static constexpr int per_chunk = Tile::per_chunk;
  static constexpr int tile_chunks = Tile::bytes / chunk_bytes;
  static constexpr int stack =
      Tile::transposed ? max_of(min_of(power_of_two_in(ceil_div(tile_chunks, Threads)), per_chunk),
                                per_chunk / 4)
                       : 1;
  static constexpr int stacks = tile_chunks / stack;
  static constexpr int rounds = ceil_div(stacks, Threads);
  static constexpr int chunks = rounds * stack;

  struct Place {
    int row, k;
  };

  // Of stack number `index`. Neighbouring lanes read a whole 128-byte line where the tile has one.
  CK_HOST_DEVICE static constexpr Place place(unsigned index) {
    if constexpr (Tile::transposed) {
      constexpr unsigned line = min_of(power_of_two_in(Tile::rows / per_chunk), 8);
      constexpr unsigned along_k = Tile::depth / stack;
      return {static_cast<int>(index / (line * along_k) * line + index % line) * per_chunk,
              static_cast<int>(index / line % along_k) * stack};
    } else {
      constexpr unsigned along_k = Tile::depth / per_chunk;
      return {static_cast<int>(index / along_k), static_cast<int>(index % along_k) * per_chunk};
    }
  }

  CK_HOST_DEVICE static constexpr Place chunk_place(int thread, int chunk) {
    const Place first = place(thread + chunk / stack * Threads);
    return {first.row, first.k + chunk % stack};
  }

  CK_HOST_DEVICE static constexpr bool has_work(int thread, int round) {
    return (round + 1) * Threads <= stacks || thread + round * Threads < stacks;
  }
};

// Rows past the matrix's edge arrive as zeros or as junk, and only reach outputs that are dropped.
// Elements past the end of K arrive as zeros.
template <class Tile, int Threads, bool Aligned>
class TileCopy {
  using T = typename Tile::Element;
  using Map = CopyMap<Tile, Threads>;
  static constexpr int per_chunk = Tile::per_chunk;
  static constexpr int element_bytes = sizeof(T);
  // Unaligned elements stay apart until they are stored: packing them would wait for the loads.
  using Piece = std::conditional_t<Aligned, Chunk, Vec<T, per_chunk>>;

 public:
  static constexpr int loads = Map::chunks * (Aligned ? 1 : per_chunk);
  static constexpr int stores = Map::rounds * (Tile::transposed ? per_chunk : 1);

  struct Staged {
    Piece pieces[Map::chunks];
  };

  CK_DEVICE TileCopy(const Panel<T>& panel, int thread) : panel_(panel), thread_(thread) {
    CK_UNROLL
    for (int i = 0; i < Map::chunks; ++i) {
      const auto [row, k] = Map::chunk_place(thread, i);
      const auto ld = static_cast<std::uint32_t>(panel.ld);
      const std::uint32_t element = Tile::transposed ? k * ld + row : row * ld + k;
      const bool wanted = row < panel.rows && Map::has_work(thread, i / Map::stack);
      offsets_[i] = wanted ? element * element_bytes : arch::out_of_range;
    }
  }

  // Loads the next whole tile, or zeros if there is none.
  CK_DEVICE void load_next(Staged& staged, bool exists) {
    if constexpr (Aligned) {
      const arch::Buffer buffer = window(panel_.origin, exists);
      CK_UNROLL
      for (int i = 0; i < Map::chunks; ++i)
        staged.pieces[i] = arch::load_chunk(buffer, offsets_[i]);
    } else {
      load_elements(staged, panel_.origin, exists ? Tile::depth : 0);
    }
    panel_.origin += along_k(Tile::depth);
  }

  // Loads the last tile, which starts at `first_k`, is at most Tile::depth deep, and may end where
  // the operand's memory does.
  CK_DEVICE void load_last(Staged& staged, int first_k, int depth) const {
    const T* origin = panel_.origin + along_k(first_k);
    if constexpr (Aligned) {
      CK_UNROLL
      for (int i = 0; i < Map::chunks; ++i) {
        const int within_k = elements_within(i, depth);
        const int within_rows = panel_.rows - Map::chunk_place(thread_, i).row;
        const int valid = Tile::transposed ? min_of(within_k, within_rows) : within_k;
        staged.pieces[i] = arch::load_partial_chunk(window(origin, true),
                                                    valid > 0 ? offsets_[i] : arch::out_of_range,
                                                    valid * element_bytes);
      }
    } else {
      load_elements(staged, origin, depth);
    }
  }

  // Clears what load_last() brought from past the end of K.
  CK_DEVICE void clear_past(Staged& staged, int depth) const {
    if (depth == Tile::depth) return;
    CK_UNROLL
    for (int i = 0; i < Map::chunks; ++i) {
      auto chunk = bit_cast<Chunk>(staged.pieces[i]);
      const int bits = 8 * element_bytes * elements_within(i, depth);
      CK_UNROLL
      for (int word = 0; word < 4; ++word) {
        const int kept = max_of(bits - 32 * word, 0);
        if (kept < 32) chunk[word] &= (1U << kept) - 1;
      }
      staged.pieces[i] = bit_cast<Piece>(chunk);
    }
  }

  CK_DEVICE void store(const Staged& staged, std::byte* tile) const {
    const auto [own_row, own_k] = Map::place(thread_);
    const int own = Tile::offset(own_row, own_k);
    CK_UNROLL
    for (int round = 0; round < Map::rounds; ++round) {
      if (!Map::has_work(thread_, round)) continue;
      Chunk stack[Map::stack];
      CK_UNROLL
      for (int i = 0; i < Map::stack; ++i)
        stack[i] = prepared(staged.pieces[round * Map::stack + i]);
      const auto [row, k] = Map::place(round * Threads);
      if constexpr (Tile::transposed) {
        CK_UNROLL
        for (int i = 0; i < per_chunk; ++i) {
          arch::lds_store(tile + Tile::advance(own, row + i, k),
                          column_of<element_bytes, Map::stack>(stack, i));
        }
      } else {
        arch::lds_store(tile + Tile::advance(own, row, k), stack[0]);
      }
    }
  }

 private:
  CK_DEVICE static arch::Buffer window(const T* origin, bool open) {
    return {reinterpret_cast<const std::byte*>(origin), open ? arch::out_of_range : 0};
  }

  [[nodiscard]] CK_DEVICE std::int64_t along_k(int k) const {
    return Tile::transposed ? k * panel_.ld : k;
  }

  // How many of a chunk's elements have a k below `depth`.
  [[nodiscard]] CK_DEVICE int elements_within(int chunk, int depth) const {
    const int left = depth - Map::chunk_place(thread_, chunk).k;
    if (left <= 0) return 0;
    return Tile::transposed ? per_chunk : min_of(left, per_chunk);
  }

  // Reads the nearest element in place of any that lies outside, which needs no branch.
  CK_DEVICE void load_elements(Staged& staged, const T* origin, int depth) const {
    if (depth == 0) {
      staged = {};
      return;
    }
    CK_UNROLL
    for (int i = 0; i < Map::chunks; ++i) {
      const auto [row, k] = Map::chunk_place(thread_, i);
      const int line = Tile::transposed ? min_of(k, depth - 1) : min_of(row, panel_.rows - 1);
      const int last = (Tile::transposed ? panel_.rows : depth) - 1;
      const T* from = origin + line * panel_.ld;
      CK_UNROLL
      for (int e = 0; e < per_chunk; ++e) {
        staged.pieces[i][e] =
            arch::global_load(from + min_of((Tile::transposed ? row : k) + e, last));
      }
    }
  }

  [[nodiscard]] CK_DEVICE Chunk prepared(const Piece& piece) const {
    auto chunk = bit_cast<Chunk>(piece);
    if constexpr (is_complex_v<T>) {
      constexpr int words = element_bytes / 4;  // The last of which holds the imaginary sign.
      CK_UNROLL
      for (int word = words - 1; word < 4; word += words)
        chunk[word] ^= panel_.conjugate ? 1U << 31 : 0;
    }
    return chunk;
  }

  Panel<T> panel_;
  int thread_;
  std::uint32_t offsets_[Map::chunks];
};

}  // namespace ck::inline v1::detail
