// The second kernel of split-K and stream-K: adds each cut tile's parts, in the order of K, and
// runs the epilogue.
#pragma once

#include "ck/kernel/common/arguments.hpp"

namespace ck::inline v1::detail {

// A thread takes one run of a tile.
template <class Epilogue, class Scheduler>
class ReduceKernel {
  using Run = typename Epilogue::Run;

 public:
  static constexpr TargetSet targets = detail::targets::all;
  static constexpr int threads = 128;
  static constexpr int lds_bytes = 0;
  static constexpr int occupancy = 1;

  explicit ReduceKernel(const GemmLaunch<Epilogue, Scheduler>& launch)
      : partials_(launch.partials),
        partial_stride_(launch.cuts.partial_stride),
        rows_(static_cast<int>(min_of<std::int64_t>(launch.call.problem.m, launch.cuts.tile.m))),
        runs_per_row_(static_cast<int>(ceil_div(
            min_of<std::int64_t>(launch.call.problem.n, launch.cuts.tile.n), Epilogue::run))),
        workgroups_per_tile_(ceil_div(rows_ * runs_per_row_.value(), threads)),
        scheduler_(launch.scheduler),
        tiles_(launch.cuts.cut_tiles),
        epilogue_(launch.epilogue) {}

  [[nodiscard]] std::int64_t workgroups() const { return tiles_ * workgroups_per_tile_.value(); }

  CK_DEVICE void run(int workgroup = arch::block_index()) const {
    int tile = workgroup;
    int row = workgroups_per_tile_.take_digit(tile) * threads + arch::thread_index();
    const Work work = scheduler_.first_slice_of(tile);
    const int parts = scheduler_.slices();
    const int col = work.col + runs_per_row_.take_digit(row) * Epilogue::run;
    arch::begin_kernel();
    if (row >= min_of(rows_, work.end_row - work.row) || !epilogue_.covers(col)) return;
    row += work.row;

    // A few loads at a time, so that their latencies overlap.
    constexpr int group = 8;
    Run sums{};
    for (int first = 0; first < parts; first += group) {
      Run loaded[group];
      CK_UNROLL
      for (int i = 0; i < group; ++i) {
        const int part = min_of(first + i, parts - 1);
        loaded[i] = partials_.at(work.partial + part * partial_stride_).load(row, col);
      }
      CK_UNROLL
      for (int i = 0; i < group; ++i) {
        if (first + i >= parts) continue;
        CK_UNROLL
        for (int j = 0; j < Epilogue::run; ++j) sums[j] = add(sums[j], loaded[i][j]);
      }
    }
    epilogue_(sums, work.batch, row, col);
  }

  [[nodiscard]] Region output_of(int workgroup) const {
    const int tile = workgroups_per_tile_.quotient(workgroup);
    return scheduler_.output_of(scheduler_.first_slice_of(tile));
  }

 private:
  PartialSums<Epilogue> partials_;
  std::int64_t partial_stride_;
  int rows_;
  Divisor runs_per_row_, workgroups_per_tile_;
  Scheduler scheduler_;
  std::int64_t tiles_;
  Epilogue epilogue_;
};

}  // namespace ck::inline v1::detail
