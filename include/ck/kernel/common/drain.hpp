// Kernels pass their accumulators through LDS in row-major slabs, so an epilogue sees runs of a
// row, whatever the instruction, and one short loop serves every case.
#pragma once

#include "ck/core/matrix.hpp"
#include "ck/tile/slab.hpp"

namespace ck::inline v1::detail {

// Where a slab's sums belong.
struct SlabPlace {
  BatchIndex batch;
  int row, col, end_row;
};

// Calls visit(index, row, col) for a thread's next Count runs of a slab that the sink covers.
template <Slab S, int Threads, int Count, class Sink, class F>
CK_DEVICE void for_each_run(const Sink& sink, unsigned first, SlabPlace at, const F& visit) {
  constexpr unsigned runs_per_row = S.cols / Sink::run;
  CK_UNROLL
  for (int i = 0; i < Count; ++i) {
    const auto row = static_cast<int>((first + i * Threads) / runs_per_row);
    const auto col = static_cast<int>((first + i * Threads) % runs_per_row) * Sink::run;
    if (row < S.rows && at.row + row < at.end_row && sink.covers(at.col + col)) visit(i, row, col);
  }
}

// Gives all of a slab's sums to an epilogue, or to PartialSums.
template <Slab S, int Threads, class Sink>
CK_DEVICE void drain_slab(const Sink& sink, const std::byte* slab, int thread, SlabPlace at) {
  constexpr int runs = S.rows * S.cols / Sink::run;
  const auto sums = [slab](int row, int col) CK_INLINE {
    return read_slab<S, typename Sink::Accumulator, Sink::run>(slab, row, col);
  };
  if constexpr (requires { typename Sink::Fetched; }) {
    constexpr int group = min_of(ceil_div(runs, Threads), Sink::fetches_at_once);
    if (group > 1 && sink.is_regular_up_to(at.col + S.cols)) {
      CK_NO_UNROLL
      for (unsigned first = thread; first < runs; first += group * Threads) {
        typename Sink::Fetched fetched[group] = {};
        for_each_run<S, Threads, group>(sink, first, at, [&](int i, int row, int col) {
          sink.fetch(fetched[i], at.batch, at.row + row, at.col + col);
        });
        for_each_run<S, Threads, group>(sink, first, at, [&](int i, int row, int col) {
          sink.finish(sums(row, col), fetched[i], at.batch, at.row + row, at.col + col);
        });
      }
      return;
    }
  }
  CK_NO_UNROLL
  for (unsigned first = thread; first < runs; first += Threads) {
    for_each_run<S, Threads, 1>(sink, first, at, [&](int, int row, int col) CK_INLINE {
      sink(sums(row, col), at.batch, at.row + row, at.col + col);
    });
  }
}

}  // namespace ck::inline v1::detail
