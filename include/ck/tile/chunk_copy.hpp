// The copy for operands whose pointer and strides are multiples of 16 bytes. It loads whole chunks
// through a buffer descriptor, whose range check takes the place of branches at the edges.
#pragma once

#include <cstdint>

#include "ck/arch/arch.hpp"
#include "ck/tile/copy.hpp"
#include "ck/tile/transpose.hpp"

namespace ck::inline v1::detail {

// If the operand is K-major, a thread moves single chunks. If not, a chunk holds one k of several
// rows, and a thread takes a "stack": the chunks of the same rows at consecutive k. It can
// transpose a stack in its own registers, with no help from other lanes. The threads share out a
// tile's stacks round-robin, in one or more rounds.
//
// A Direct copy can also load straight into LDS. The hardware then puts the lanes' chunks there in
// order, so the copy applies the tile's swizzle to the global addresses that they read.
template <concepts::Tile LdsTile, Operand Op, int Threads, bool Direct = false>
  requires(Op.is_plain() && Op.order != Major::run_time)
class ChunkCopy {
 public:
  using Tile = LdsTile;
  using Source = ElementOf<Op>;

 private:
  static constexpr bool k_major = Op.order == Major::k;
  static constexpr int element_bytes = Op.bits / 8;
  static constexpr int per_chunk = chunk_bytes / element_bytes;
  static constexpr int tile_chunks = Tile::rows * Tile::depth / per_chunk;
  // Tall stacks make wide LDS writes, but there should be a stack for every thread.
  static constexpr int tallest_stack =
      min_of(largest_pow2_divisor(ceil_div(tile_chunks, Threads)), per_chunk);
  using Element = typename Tile::Element;
  static_assert(!Direct || !Op.is_converted_for(data_type<Element>),
                "a direct load cannot convert");
  static constexpr bool widens_bytes = element_bytes == 1 && sizeof(Element) == 2;
  // A transposed column must fill at least one 32-bit word.
  static constexpr int per_word = widens_bytes ? 2 : 4 / min_of(element_bytes, sizeof(Element));
  static constexpr bool transposes = !k_major && Tile::k_major;
  static constexpr int stack = k_major      ? 1
                               : transposes ? max_of(tallest_stack, per_word)
                                            : Tile::k_pack;
  static constexpr int stacks = tile_chunks / stack;
  static constexpr int rounds = ceil_div(stacks, Threads);

 public:
  static constexpr int loads = rounds * stack;
  static constexpr int stores = rounds * (transposes ? per_chunk : stack) * Tile::planes;

  struct Staged {
    Chunk chunks[loads];
  };

  // Works out each load's offset once. An offset that is out of range switches the load off.
  CK_DEVICE ChunkCopy(const Panel<Source>& panel, int thread) : panel_(panel), thread_(thread) {
    CK_UNROLL
    for (int i = 0; i < loads; ++i) {
      const auto [row, k] = coord_of_chunk(i);
      const auto ld = static_cast<std::uint32_t>(panel.ld);
      const std::uint32_t element = k_major ? row * ld + k : k * ld + row;
      const bool wanted = row < panel.rows && has_item<stacks, Threads>(thread, i / stack);
      offsets_[i] = wanted ? element * element_bytes : arch::out_of_range;
    }
  }

  [[nodiscard]] CK_DEVICE bool conjugate() const { return panel_.conjugate; }

  // The last tile may end the allocation, so each load is told how many of its bytes exist.
  CK_DEVICE void load_last(Staged& staged, int first_k, int depth) const {
    const arch::Buffer buffer = descriptor(panel_.origin + elements_to(first_k), true);
    CK_UNROLL
    for (int i = 0; i < loads; ++i) {
      const int within_k = elements_within(i, depth);
      const int within_rows = panel_.rows - coord_of_chunk(i).row;
      const int valid = k_major ? within_k : min_of(within_k, within_rows);
      staged.chunks[i] = arch::load_partial_chunk(
          buffer, valid > 0 ? offsets_[i] : arch::out_of_range, valid * element_bytes);
    }
  }

  // Chunks wholly past K arrived as zeros. Only a K-major chunk can straddle the end of K.
  CK_DEVICE void zero_past_k(Staged& staged, int depth) const {
    if (k_major && depth % per_chunk != 0) {
      CK_UNROLL
      for (int i = 0; i < loads; ++i) {
        staged.chunks[i] = keep_first(staged.chunks[i], element_bytes * elements_within(i, depth));
      }
    }
  }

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
      if (has_item<stacks, Threads>(thread_, i)) {
        arch::load_chunk_to_lds(buffer, offsets_[i], tile + i * Threads * chunk_bytes, thread_);
      }
    }
  }

  CK_DEVICE void store(const Staged& staged, std::byte* tile) const {
    // A stack's place is this thread's own plus a constant displacement for the round.
    const TileCoord own = coord_of_stack(thread_);
    const int own_offset = tile_offset<Tile>(own.row, own.k);
    CK_UNROLL
    for (int round = 0; round < rounds; ++round) {
      if (!has_item<stacks, Threads>(thread_, round)) continue;
      Chunk chunks[stack];
      CK_UNROLL
      for (int i = 0; i < stack; ++i) {
        chunks[i] = staged.chunks[round * stack + i];
        // Direct loads cannot conjugate, so with them the fragments do, for this tile too.
        if (!Direct) chunks[i] = panel_.conjugated_if_asked(chunks[i]);
      }
      store_stack(chunks, tile, own_offset, coord_of_stack(round * Threads));
    }
  }

 private:
  // Writes a stack of chunks of U, whose corner is `delta` away from the offset `from`.
  template <class U = Source>
  CK_DEVICE static void store_stack(const Chunk* chunks, std::byte* tile, int from,
                                    TileCoord delta) {
    constexpr int bytes = sizeof(U), columns = chunk_bytes / bytes;
    if constexpr (widens_bytes && bytes == 1 && stack > 1) {
      // Bytes are widened before they are transposed. A stack of two chunks then fills a word of
      // each column, where it would take four chunks of bytes.
      CK_UNROLL
      for (int half = 0; half < 2; ++half) {
        Chunk wide[stack];
        CK_UNROLL
        for (int i = 0; i < stack; ++i) {
          wide[i] =
              to_tile_type<Tile, Source>(Words<2>{chunks[i][2 * half], chunks[i][2 * half + 1]})[0];
        }
        store_stack<Element>(wide, tile, from, {delta.row + half * columns / 2, delta.k});
      }
    } else if constexpr (transposes) {
      CK_UNROLL
      for (int i = 0; i < columns; ++i) {
        store_vector<Tile, U, true>(tile, from, {delta.row + i, delta.k},
                                    column_of<bytes, stack>(chunks, i));
      }
    } else if constexpr (stack > 1) {
      // The tile is not K-major either, but keeps a few consecutive k of each row together.
      static_assert(bytes * stack == 4, "a K pack must fill one word before it is converted");
      Words<columns> packs;
      CK_UNROLL
      for (int i = 0; i < columns; ++i) packs[i] = column_of<bytes, stack>(chunks, i)[0];
      store_vector<Tile, U, false>(tile, from, delta, packs);
    } else {
      store_vector<Tile, U, k_major>(tile, from, delta, chunks[0]);
    }
  }

  // The corner of the stack with this index. Neighbouring lanes read consecutive chunks of global
  // memory, so that they use whole 128-byte cache lines where the tile is that wide.
  CK_DEVICE static constexpr TileCoord coord_of_stack(unsigned index) {
    // The swizzle is its own inverse, so it also says which chunk belongs at a place in LDS.
    if constexpr (Direct) index = swizzled<Tile::layout>(index * chunk_bytes) / chunk_bytes;
    if constexpr (!k_major) {
      // So many lanes lie side by side along the rows, before the next ones move on along K.
      constexpr unsigned across =
          min_of(largest_pow2_divisor(Tile::rows / per_chunk), transposes ? 8
                                                               : Direct   ? Tile::rows
                                                                          : 16);
      constexpr unsigned along_k = Tile::depth / stack;
      return {static_cast<int>(index / (across * along_k) * across + index % across) * per_chunk,
              static_cast<int>(index / across % along_k) * stack};
    } else {
      constexpr unsigned along_k = Tile::depth / per_chunk;
      return {static_cast<int>(index / along_k), static_cast<int>(index % along_k) * per_chunk};
    }
  }

  [[nodiscard]] CK_DEVICE TileCoord coord_of_chunk(int chunk) const {
    const TileCoord first = coord_of_stack(thread_ + chunk / stack * Threads);
    return {first.row, first.k + chunk % stack};
  }

  // Returns how many of a chunk's elements have a k below `depth`.
  [[nodiscard]] CK_DEVICE int elements_within(int chunk, int depth) const {
    const int left = depth - coord_of_chunk(chunk).k;
    if (left <= 0) return 0;
    return k_major ? min_of(left, per_chunk) : per_chunk;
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
