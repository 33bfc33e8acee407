// The epilogue turns accumulators into the output. Kernels first pass their accumulators through a
// row-major epilogue tile in LDS (Composable Kernel's CShuffle). The epilogue thus gets vectors of
// consecutive columns, whatever the instruction's lane map, and its code appears only once in a
// kernel. The warp-specialised kernel skips that pass for most 16-bit outputs: see
// register_epilogue.hpp.
#pragma once

#include "ck/kernel/common/call.hpp"
#include "ck/tile/epilogue_tile.hpp"

namespace ck::inline v1::detail {

// The accumulators that an epilogue takes at once.
template <class E>
using AccumulatorVector = Vec<typename E::Accumulator, E::vector_size>;

namespace concepts {

// Anything that stores vectors of accumulators: an Epilogue, or the Partials of split-K.
template <class E>
concept VectorSink = requires {
  typename E::Accumulator;
  // A vector is made of whole chunks, and divides the width of every tile.
  requires E::vector_size * sizeof(typename E::Accumulator) % chunk_bytes == 0;
  requires 16 % E::vector_size == 0;
  // covers(col) says whether the output has this column.
  { &E::covers } -> Method<E, bool(int) const>;
  // sink(vector, batch, row, col) stores a vector whose first column is a multiple of vector_size,
  // and is covered. The row exists, but the vector's later columns may lie past the output's edge.
  { &E::operator() } -> Method<E, void(const AccumulatorVector<E>&, BatchIndex, int, int) const>;
};

// All that the wave kernel and ReduceKernel need. An epilogue is made on the host from a canonical
// call, and is copied to the device byte by byte, as part of the kernel's arguments.
template <class E>
concept Epilogue = VectorSink<E> && std::is_constructible_v<E, const GemmCall&>;

// An optional refinement for epilogues that read global memory. It splits operator() in two, so
// that a thread can have the loads of several vectors in flight before it waits for the first.
template <class E>
concept PrefetchingEpilogue = Epilogue<E> && requires {
  typename E::Fetched;                   // What is loaded for one vector.
  { E::fetches_at_once } -> Value<int>;  // The most of those that a thread should hold.
  // can_prefetch(end_col) says whether the next two serve all vectors before that column.
  { &E::can_prefetch } -> Method<E, bool(int) const>;
  { &E::fetch } -> Method<E, void(typename E::Fetched&, BatchIndex, int, int) const>;
  {
    &E::finish
  } -> Method<E, void(const AccumulatorVector<E>&, const typename E::Fetched&, BatchIndex, int, int)
                     const>;
};

}  // namespace concepts

// Where the corner of a block of accumulators belongs in the output.
struct OutputCorner {
  BatchIndex batch;
  int row, col;
  int end_row;  // Rows from this one on are not stored.
};

// Threads take an epilogue tile's vectors round-robin. This calls visit(i, row, col) for a thread's
// next Count vectors, from the one numbered `first`, and skips those outside the output.
template <EpilogueTile Tile, int Threads, int Count, class Sink, class F>
CK_DEVICE void for_each_vector(const Sink& sink, unsigned first, OutputCorner at, const F& visit) {
  constexpr unsigned vectors_per_row = Tile.cols / Sink::vector_size;
  CK_UNROLL
  for (int i = 0; i < Count; ++i) {
    const auto row = static_cast<int>((first + i * Threads) / vectors_per_row);
    const auto col = static_cast<int>((first + i * Threads) % vectors_per_row) * Sink::vector_size;
    if (row < Tile.rows && at.row + row < at.end_row && sink.covers(at.col + col)) {
      visit(i, row, col);
    }
  }
}

// Reads an epilogue tile from LDS, and gives all of its accumulators to the sink.
template <EpilogueTile Tile, int Threads, concepts::VectorSink Sink>
CK_DEVICE void store_epilogue_tile(const Sink& sink, const std::byte* lds, int thread,
                                   OutputCorner at) {
  constexpr int vectors = Tile.rows * Tile.cols / Sink::vector_size;
  const auto read = [lds](int row, int col) CK_INLINE {
    return read_epilogue_tile<Tile, typename Sink::Accumulator, Sink::vector_size>(lds, row, col);
  };
  if constexpr (concepts::PrefetchingEpilogue<Sink>) {
    constexpr int group = min_of(ceil_div(vectors, Threads), Sink::fetches_at_once);
    if (group > 1 && sink.can_prefetch(at.col + Tile.cols)) {
      CK_NO_UNROLL
      for (unsigned first = thread; first < vectors; first += group * Threads) {
        typename Sink::Fetched fetched[group] = {};
        for_each_vector<Tile, Threads, group>(sink, first, at, [&](int i, int row, int col) {
          sink.fetch(fetched[i], at.batch, at.row + row, at.col + col);
        });
        for_each_vector<Tile, Threads, group>(sink, first, at, [&](int i, int row, int col) {
          sink.finish(read(row, col), fetched[i], at.batch, at.row + row, at.col + col);
        });
      }
      return;
    }
  }
  CK_NO_UNROLL
  for (unsigned first = thread; first < vectors; first += Threads) {
    for_each_vector<Tile, Threads, 1>(sink, first, at, [&](int, int row, int col) CK_INLINE {
      sink(read(row, col), at.batch, at.row + row, at.col + col);
    });
  }
}

}  // namespace ck::inline v1::detail
