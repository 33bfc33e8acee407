// The epilogue turns accumulators into the output. Kernels first pass their accumulators through a
// row-major epilogue tile in LDS (Composable Kernel's CShuffle). The epilogue thus gets vectors of
// consecutive columns, whatever the instruction's lane map, and its code appears only once in a
// kernel. The warp-specialised kernel skips that pass for most 16-bit outputs: see
// register_epilogue.hpp.
#pragma once

#include "ck/kernel/common/call.hpp"
#include "ck/tile/epilogue_tile.hpp"

namespace ck::inline v1::detail {

// What has been loaded of N elements. They stay packed, because unpacking would wait for the load.
template <class T, int N, int Bytes = N * int{sizeof(T)}>
using Packed = std::conditional_t<Bytes % 4 == 0, Vec<std::uint32_t, Bytes / 4>, Vec<T, N>>;

struct NothingFetched {};

// Where the corner of a block of accumulators belongs in the output.
struct OutputCorner {
  BatchIndex batch;
  int row, col;
  int end_row, end_col;  // Nothing is stored from these on.
};

// Which vectors of a block of Rows x Cols a thread takes. Threads take vectors of Size round-robin,
// and work on a "group" of at most AtOnce at a time.
template <int Rows, int Cols, int Size, int Threads, int AtOnce>
class VectorGroup {
  static constexpr unsigned per_row = Cols / Size;
  static constexpr int per_thread = ceil_div<int>(Rows * per_row, Threads);

 public:
  static constexpr int count = min_of(per_thread, AtOnce);
  // Whether adding rows_to() and cols_to() to the first vector's place never carries.
  static constexpr bool never_carries = is_power_of_two(per_row) && is_power_of_two(Threads) &&
                                        (is_power_of_two(count) || per_thread == count);

  // The groups that hold any row of the output.
  CK_DEVICE static int groups_within(OutputCorner at) {
    const unsigned vectors = max_of(min_of(at.end_row - at.row, Rows), 0) * per_row;
    return per_thread == count ? 1 : (vectors + count * Threads - 1) / (count * Threads);
  }

  CK_DEVICE VectorGroup(unsigned thread, unsigned group, OutputCorner at)
      : index_(group * count * Threads + thread),
        row(static_cast<int>(index_ / per_row)),
        col(static_cast<int>((is_regular ? thread : index_) % per_row * Size)),
        rows_left_(min_of(at.end_row - at.row, Rows) - row),
        cols_left_(at.end_col - at.col - col) {}

  // How far vector i lies from the first. These are constants in all common cases.
  [[nodiscard]] CK_DEVICE int rows_to(unsigned i) const {
    return static_cast<int>(is_regular ? i * Threads / per_row
                                       : (index_ + i * Threads) / per_row - row);
  }
  [[nodiscard]] CK_DEVICE int cols_to(unsigned i) const {
    return is_regular ? static_cast<int>(i * Threads % per_row * Size)
                      : static_cast<int>((index_ + i * Threads) % per_row * Size) - col;
  }

  // Whether it lies in the block, and whether in the output too.
  [[nodiscard]] CK_DEVICE bool is_in_block(int i) const {
    return Rows * per_row % (count * Threads) == 0 || row + rows_to(i) < Rows;
  }
  [[nodiscard]] CK_DEVICE bool is_stored(int i) const {
    return rows_to(i) < rows_left_ && cols_to(i) < cols_left_;
  }

  // Calls visit(i, rows_to(i), cols_to(i)). With Shortcut, a group that is stored whole takes one
  // branch and not one for each vector, at the price of a second copy of the code.
  template <bool Shortcut = false, class F>
  CK_DEVICE void for_each_stored(const F& visit) const {
    const auto visit_all = [&](bool is_whole) CK_INLINE {
      CK_UNROLL
      for (int i = 0; i < count; ++i) {
        if (is_whole || is_stored(i)) visit(i, rows_to(i), cols_to(i));
      }
    };
    bool is_whole = Shortcut;
    CK_UNROLL
    for (int i = 0; i < count; ++i) is_whole = is_whole && is_stored(i);
    is_whole ? visit_all(true) : visit_all(false);
  }

 private:
  static constexpr bool is_regular =
      count * Threads % per_row == 0 && (Threads % per_row == 0 || per_row % Threads == 0);
  unsigned index_;

 public:
  int row, col;  // Of the first vector, in the block.

 private:
  int rows_left_, cols_left_;
};

namespace concepts {

// A way to store accumulators, in vectors of `size` consecutive columns. It takes two calls, so
// that a thread can have the loads of several vectors in flight before it waits for the first.
template <class S, class Vector = Vec<typename S::Accumulator, S::size>,
          class Fetched = typename S::Fetched, class Origin = typename S::Origin,
          class Group = VectorGroup<1, S::size, S::size, 1, 1>>
concept Sink = requires {
  // It must divide the width of every tile.
  requires(is_complex_v<typename S::Accumulator> ? 4 : 8) % S::size == 0;
  { S::at_once } -> Value<int>;  // The most vectors that a thread should have in flight.
  // locate(batch, row, col) works out the addresses of one place, which may lie past the edge.
  { &S::locate } -> Method<S, Origin(BatchIndex, int, int) const>;
  // fetch(fetched, origin, rows, cols) loads what the vector at that offset from it needs.
  { &S::fetch } -> Method<S, void(Fetched&, const Origin&, int, int) const>;
  // finish(values, fetched, origin, group) stores those of a VectorGroup that lie in the output.
  static_cast<void (S::*)(const Vector*, const Fetched*, const Origin&, const Group&) const>(
      &S::finish);
};

// An epilogue is made on the host from a canonical call, and is copied to the device byte by byte,
// as part of the kernel's arguments. It also has with_sink(end_col, use), which calls use(sink)
// with the widest Sink that serves all columns before end_col. Where pointers or strides are odd,
// that takes single elements, and neighbouring lanes then store neighbouring columns.
template <class E>
concept Epilogue = std::is_constructible_v<E, const GemmCall&> && requires {
  typename E::Accumulator;
  typename E::Prefetched;  // The Fetched of the sinks that a kernel may prefetch for.
  { &E::cols } -> Method<E, int() const>;            // The output's.
  { &E::reads_tensors } -> Method<E, bool() const>;  // If not, fetch() is not called.
};

}  // namespace concepts

// How many neighbouring columns of accumulators an epilogue must see to store any of them.
template <class E>
inline constexpr int block_cols_of = 1;

template <class E>
  requires requires { E::block_cols; }
inline constexpr int block_cols_of<E> = E::block_cols;

// What a thread of such an epilogue remembers from one epilogue tile to the next: see TeamStore.
using PartMaxima = Vec<std::uint32_t, 4>;

// Has Threads give a block of Rows x Cols accumulators to a sink.
template <int Rows, int Cols, int Threads, concepts::Sink Sink>
struct BlockStore {
  using Group = VectorGroup<Rows, Cols, Sink::size, Threads, Sink::at_once>;
  using Fetched = typename Sink::Fetched;

  CK_DEVICE static void fetch(const Sink& sink, Fetched* fetched, const Group& group,
                              OutputCorner at) {
    const auto origin = sink.locate(at.batch, at.row + group.row, at.col + group.col);
    group.for_each_stored([&](int i, int rows, int cols)
                              CK_INLINE { sink.fetch(fetched[i], origin, rows, cols); });
  }

  // read(group, i) returns a vector of the block. The groups before `first_to_fetch` need no fetch.
  template <class F>
  CK_DEVICE static void run(const Sink& sink, Fetched* fetched, int first_to_fetch, int thread,
                            OutputCorner at, const F& read) {
    CK_NO_UNROLL
    for (int index = 0; index < Group::groups_within(at); ++index) {
      const Group group(thread, index, at);
      if (index >= first_to_fetch) fetch(sink, fetched, group, at);
      // All reads come before the branches, so that their latencies overlap.
      Vec<typename Sink::Accumulator, Sink::size> values[Group::count] = {};
      CK_UNROLL
      for (int i = 0; i < Group::count; ++i) {
        if (group.is_in_block(i)) values[i] = read(group, i);
      }
      sink.finish(values, fetched, sink.locate(at.batch, at.row + group.row, at.col + group.col),
                  group);
    }
  }
};

// The `first_to_fetch` of a sink that loads nothing.
inline constexpr int never = INT32_MAX;

// The loads for the first vectors of a tile, if a kernel starts those before its main loop.
template <concepts::Epilogue Epilogue>
struct Prefetch {
  static constexpr int capacity = 4;
  template <class Sink>
  static constexpr bool serves =
      std::is_same_v<typename Sink::Fetched, typename Epilogue::Prefetched> &&
      Sink::at_once <= capacity;

  typename Epilogue::Prefetched fetched[capacity];
  bool is_ready;
};

template <EpilogueTile Tile, int Threads, concepts::Epilogue Epilogue>
CK_DEVICE void start_prefetch(const Epilogue& epilogue, Prefetch<Epilogue>& prefetch, int thread,
                              OutputCorner at) {
  if (!epilogue.reads_tensors()) return;
  epilogue.with_sink(at.col + Tile.cols, [&]<class Sink>(const Sink& sink) CK_INLINE {
    if constexpr (Prefetch<Epilogue>::template serves<Sink>) {
      BlockStore<Tile.rows, Tile.cols, Threads, Sink>::fetch(
          sink, prefetch.fetched, {static_cast<unsigned>(thread), 0, at}, at);
      prefetch.is_ready = true;
      // If two sinks' last loads were merged, they would index `fetched`, and move it to memory.
      arch::keep_branch_apart();
    }
  });
}

// Where one of a group's vectors lies in an epilogue tile.
template <EpilogueTile Tile, class Group>
CK_DEVICE int offset_of_vector(const Group& group, int i) {
  const int rows = group.rows_to(i), cols = group.cols_to(i);
  if (!Group::never_carries) return epilogue_tile_offset<Tile>(group.row + rows, group.col + cols);
  return advance_in_epilogue_tile<Tile>(epilogue_tile_offset<Tile>(group.row, group.col), rows,
                                        cols);
}

// Reads an epilogue tile from LDS, and gives all of its accumulators to a sink.
template <EpilogueTile Tile, int Threads, concepts::Sink Sink>
CK_DEVICE void store_epilogue_tile(const Sink& sink, const std::byte* lds, int thread,
                                   OutputCorner at, typename Sink::Fetched* fetched,
                                   int first_to_fetch) {
  BlockStore<Tile.rows, Tile.cols, Threads, Sink>::run(
      sink, fetched, first_to_fetch, thread, at, [lds](const auto& group, int i) CK_INLINE {
        return read_epilogue_tile<Tile, typename Sink::Accumulator, Sink::size>(
            lds, offset_of_vector<Tile>(group, i));
      });
}

// The same for an epilogue, which chooses its sink.
template <EpilogueTile Tile, int Threads, concepts::Epilogue Epilogue>
CK_DEVICE void run_epilogue(const Epilogue& epilogue, const std::byte* lds, int thread,
                            OutputCorner at, Prefetch<Epilogue> prefetch = {}) {
  const int first_to_fetch = epilogue.reads_tensors() ? 0 : never;
  epilogue.with_sink(at.col + Tile.cols, [&]<class Sink>(const Sink& sink) CK_INLINE {
    if constexpr (Prefetch<Epilogue>::template serves<Sink>) {
      store_epilogue_tile<Tile, Threads>(sink, lds, thread, at, prefetch.fetched,
                                         prefetch.is_ready ? 1 : first_to_fetch);
    } else {
      typename Sink::Fetched fetched[Sink::at_once] = {};
      store_epilogue_tile<Tile, Threads>(sink, lds, thread, at, fetched, first_to_fetch);
    }
  });
}

}  // namespace ck::inline v1::detail
