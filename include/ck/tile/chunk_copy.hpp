// The copy for operands whose pointer and strides are multiples of 16 bytes. It loads whole chunks
// through a buffer descriptor, whose range check takes the place of branches at the edges.
#pragma once

#include <cstdint>

#include "ck/tile/chunk_map.hpp"

namespace ck::inline v1::detail {

// A Direct copy can also load straight into LDS. One whose OtherMap is a BypassMap stores nothing.
// GCC 12, as nvcc's host compiler, crashes if the usual map is the default argument.
template <concepts::Tile LdsTile, Operand Op, int Threads, bool Direct = false,
          class OtherMap = void>
  requires(Op.order != Major::run_time)
class ChunkCopy {
 public:
  using Tile = LdsTile;
  using Source = ElementOf<Op>;
  using Panel = detail::Panel<Source>;

 private:
  static constexpr bool k_major = Op.order == Major::k;
  // Here an element is a Source, which may be a pair of 4-bit ones. The arguments `first_k` and
  // `depth` count single 4-bit elements, not pairs.
  static constexpr int element_bytes = sizeof(Source), pack = 8 * element_bytes / Op.bits;
  using Map = std::conditional_t<std::is_void_v<OtherMap>,
                                 ChunkMap<Tile, Source, k_major, Threads, Direct>, OtherMap>;
  static_assert(!Direct || std::is_same_v<Source, typename Tile::Element>,
                "a direct load cannot convert");

  static constexpr int loads = Map::chunks;
  // The moves repeat in a pattern. Through registers, that is a round's stores and then its loads.
  // With direct loads, it is the aim at a group's place in LDS, and then the group's loads.
  static constexpr int leading_moves = Direct ? 1 : Map::parts_per_round;
  static constexpr int pattern_loads = Map::loads_in_a_row;
  static constexpr int opening_moves = Direct ? 2 : 1;
  static constexpr int pattern = leading_moves + pattern_loads;

 public:
  // The moves that a thread makes for a tile: see move().
  static constexpr int moves = opening_moves + loads / pattern_loads * pattern + 1;

  struct Staged {
    Chunk chunks[loads];
  };

  // Works out each load's offset once. An offset that is out of range switches the load off.
  CK_DEVICE ChunkCopy(const Panel& panel, int thread)
      : panel_(panel),
        thread_(thread),
        next_(reinterpret_cast<const std::byte*>(panel.origin) -
              (Direct ? arch::DirectTarget::margin : 0)) {
    if constexpr (Direct) direct_place_ = arch::direct_place(Map::first_stack_of_thread(thread));
    CK_UNROLL
    for (int i = 0; i < loads; ++i) {
      auto [row, k] = Map::coord_of(thread, i);
      bool wanted = row < panel.rows && Map::has(thread, i);
      if constexpr (Op.gathered) {
        row = panel.gather.source_of(row, wanted ? panel.rows : 0);
        wanted = row >= 0;
      }
      const auto ld = static_cast<std::uint32_t>(panel.ld);
      const std::uint32_t element = k_major ? row * ld + k : k * ld + row;
      offsets_[i] = wanted ? element * element_bytes : arch::out_of_range;
    }
  }

  [[nodiscard]] CK_DEVICE bool conjugate() const { return panel_.conjugate; }

  // Marks all later loads as non-temporal.
  CK_DEVICE void read_once() { next_.non_temporal = true; }

  // The last tile may end the allocation, within a chunk.
  CK_DEVICE void load(Staged& staged, int first_k, int depth) const {
    first_k /= pack;
    depth = (depth + pack - 1) / pack;
    const arch::Buffer buffer{
        reinterpret_cast<const std::byte*>(panel_.origin + elements_to(first_k)),
        arch::out_of_range, next_.non_temporal};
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
      // Being within K is not enough: the thread may have no chunk, or an invalid row index.
      const bool is_off = Op.gathered ? offsets_[i] == arch::out_of_range : !Map::has(thread_, i);
      const int bytes = is_off ? 0 : bytes_within(i, depth);
      staged.chunks[i] =
          arch::load_partial_chunk(buffer, bytes > 0 ? offsets_[i] : arch::out_of_range, bytes);
    }
  }

  // Chunks wholly past K arrived as zeros. Only a K-major chunk can straddle the end of K.
  CK_DEVICE void finish(Staged& staged, int depth) const {
    if (k_major && depth * element_bytes % (pack * chunk_bytes) != 0) {
      CK_UNROLL
      for (int i = 0; i < loads; ++i) {
        Chunk& chunk = staged.chunks[i];
        chunk = pack == 1 ? keep_first<element_bytes>(chunk, bytes_within(i, depth))
                          : keep_first_codes(chunk, depth - pack * Map::coord_of(thread_, i).k);
      }
    }
  }

  // Loads the next whole tile, from k = 0 on, or zeros if none is left. It needs no finish().
  CK_DEVICE void load_next(Staged& staged, int tiles_left) {
    next_.enable_if_positive(tiles_left);
    CK_UNROLL
    for (int i = 0; i < loads; ++i) staged.chunks[i] = arch::load_chunk(next_, offsets_[i]);
    advance();
  }

  // All moves together do as store() and then load_next(). For a Direct copy they instead start to
  // load the next tile into LDS, where it is complete only after arch::wait_for_direct_loads(). A
  // move is about one instruction. The first sets up the descriptor, and the last advances it.
  template <int First, int Last>
  CK_DEVICE void move(Staged& staged, std::byte* tile, int tiles_left) {
    if constexpr (First == 0) next_.enable_if_positive(tiles_left);
    constexpr bool is_spread = Last - First < moves;
    if constexpr (Direct && is_spread && First <= 1 && Last > 1) next_.settle();
    constexpr int first = max_of(First - opening_moves, 0);
    constexpr int last = min_of(Last, moves - 1) - opening_moves;
    constexpr int patterns = first < last ? ceil_div(last, pattern) - first / pattern : 0;
    static_for<patterns>([&](auto i) CK_INLINE {
      constexpr int index = first / pattern + decltype(i)::value, start = index * pattern;
      move_in_pattern<max_of(first - start, 0), min_of(last - start, pattern)>(staged, tile, index,
                                                                               is_spread);
    });
    if constexpr (Last == moves) advance();
  }

  // The direct loads that every wave issues in so many of its first moves, at least.
  CK_DEVICE static constexpr int direct_loads_in(int first_moves) {
    const int in_patterns = max_of(first_moves - opening_moves, 0);
    return min_of(in_patterns / pattern * pattern_loads + max_of(in_patterns % pattern - 1, 0),
                  Map::whole_rounds);
  }

  // One of the chunks that a BypassMap gives a thread.
  CK_DEVICE static Chunk chunk_of(const Staged& staged, int step, int piece, int pieces) {
    return staged.chunks[step * pieces + piece];
  }

  // Direct loads cannot conjugate, so with them the fragments do, for this tile too.
  CK_DEVICE void store(const Staged& staged, std::byte* tile) const {
    Map::store(tile, thread_, [&](int i) CK_INLINE {
      return Direct ? staged.chunks[i] : panel_.conjugated_if_asked(staged.chunks[i]);
    });
  }

 private:
  template <int First, int Last>
  CK_DEVICE void move_in_pattern(Staged& staged, std::byte* tile, int index,
                                 [[maybe_unused]] bool is_spread) const {
    constexpr int first_load = max_of(First - leading_moves, 0);
    const int chunk = index * pattern_loads;
    if constexpr (Direct) {
      const arch::DirectTarget to{.base = tile + Map::first_stack_of_round(chunk) * chunk_bytes,
                                  .is_among_mmas = is_spread,
                                  .place = direct_place_};
      if constexpr (First == 0) arch::aim_direct_loads(to);
      static_for<max_of(Last - 1 - first_load, 0)>([&](auto i) CK_INLINE {
        constexpr int load = first_load + i.value;
        if (Map::has(thread_, chunk + load)) {
          arch::load_chunk_to_lds<load>(next_, offsets_[chunk + load], to);
        }
      });
    } else {
      if constexpr (First < leading_moves) {
        // One wait serves several stores, where the compiler would spend one on each.
        constexpr int awaited = 4;
        if (First == 0 && loads >= 2 * awaited && chunk % awaited == 0) {
          arch::have_ready(
              staged.chunks[min_of(chunk + max_of(awaited, pattern_loads), loads) - 1][0]);
        }
        Map::template store_parts<First, min_of(Last, leading_moves)>(
            tile, thread_, index,
            [&](int i) CK_INLINE { return panel_.conjugated_if_asked(staged.chunks[i]); });
      }
      CK_UNROLL
      for (int i = chunk + first_load; i < chunk + Last - leading_moves; ++i) {
        staged.chunks[i] = arch::load_chunk(next_, offsets_[i]);
      }
    }
  }

  [[nodiscard]] CK_DEVICE int bytes_within(int chunk, int depth) const {
    return Map::elements_within(Map::coord_of(thread_, chunk), panel_.rows, depth) * element_bytes;
  }

  // How far `k` lies from the panel's origin, in elements.
  [[nodiscard]] CK_DEVICE std::int64_t elements_to(int k) const {
    return k_major ? k : k * panel_.ld;
  }

  // The descriptor's base moves along K, so the lanes' 32-bit offsets never change. They span one
  // tile, which the caller must keep below arch::out_of_range bytes, less a direct load's margin,
  // as GemmInstance::refusal() does.
  CK_DEVICE void advance() { next_.advance(elements_to(Tile::depth) * element_bytes); }

  Panel panel_;
  int thread_;
  int direct_place_ = 0;
  arch::SlidingBuffer next_;  // At the next whole tile.
  std::uint32_t offsets_[loads];
};

}  // namespace ck::inline v1::detail
