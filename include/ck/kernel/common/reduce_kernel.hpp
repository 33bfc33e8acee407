// The second kernel of split-K and stream-K. It adds each split tile's slices in the order of K, so
// that results are deterministic, and then applies the epilogue.
#pragma once

#include "ck/kernel/common/arguments.hpp"

namespace ck::inline v1::detail {

// Each thread takes one vector of one tile.
template <concepts::Epilogue Epilogue, concepts::Scheduler Scheduler>
class ReduceKernel {
  using Vector = AccumulatorVector<Epilogue>;

 public:
  static constexpr TargetSet targets = detail::targets::all;
  static constexpr int threads = 128;
  static constexpr int lds_bytes = 0;
  static constexpr int occupancy = 1;

  explicit ReduceKernel(const GemmLaunch<Epilogue, Scheduler>& launch)
      : partials_(launch.partials),
        partial_stride_(launch.split.partial_stride),
        rows_(static_cast<int>(min_of<std::int64_t>(launch.call.problem.m, launch.split.tile.m))),
        vectors_per_row_(static_cast<int>(
            ceil_div(min_of<std::int64_t>(launch.call.problem.n, launch.split.tile.n),
                     Epilogue::vector_size))),
        workgroups_per_tile_(ceil_div(rows_ * vectors_per_row_.value(), threads)),
        scheduler_(launch.scheduler),
        tiles_(launch.split.split_tiles),
        epilogue_(launch.epilogue) {}

  [[nodiscard]] std::int64_t workgroups() const { return tiles_ * workgroups_per_tile_.value(); }

  CK_DEVICE void run(int workgroup = arch::block_index()) const {
    // take_digit() splits the indices: `tile` is left as the tile, and `row` as the row within it.
    int tile = workgroup;
    int row = workgroups_per_tile_.take_digit(tile) * threads + arch::thread_index();
    const Work work = scheduler_.first_slice_of(tile);
    const int slices = scheduler_.slices();
    const int col = work.col + vectors_per_row_.take_digit(row) * Epilogue::vector_size;
    arch::begin_kernel();
    if (row >= min_of(rows_, work.end_row - work.row) || !epilogue_.covers(col)) return;
    row += work.row;

    // A few slices are loaded at a time, so that their latencies overlap.
    constexpr int group = 8;
    Vector total{};
    for (int first = 0; first < slices; first += group) {
      Vector loaded[group];
      CK_UNROLL
      for (int i = 0; i < group; ++i) {
        const int slice = min_of(first + i, slices - 1);
        loaded[i] = partials_.at(work.partial_offset + slice * partial_stride_).load(row, col);
      }
      CK_UNROLL
      for (int i = 0; i < group; ++i) {
        if (first + i >= slices) continue;
        CK_UNROLL
        for (int j = 0; j < Epilogue::vector_size; ++j) total[j] = add(total[j], loaded[i][j]);
      }
    }
    epilogue_(total, work.batch, row, col);
  }

  [[nodiscard]] Region output_of(int workgroup) const {
    const int tile = workgroups_per_tile_.quotient(workgroup);
    return scheduler_.output_of(scheduler_.first_slice_of(tile));
  }

 private:
  Partials<Epilogue> partials_;
  std::int64_t partial_stride_;
  int rows_;
  Divisor vectors_per_row_, workgroups_per_tile_;
  Scheduler scheduler_;
  std::int64_t tiles_;
  Epilogue epilogue_;
};

}  // namespace ck::inline v1::detail
