// The second kernel of split-K: adds the slices' partial sums, in order, and runs the epilogue.
#pragma once

#include "ck/gemm/epilogue.hpp"
#include "ck/gemm/scheduler.hpp"

namespace ck::inline v1::detail {

// The problem that the first kernel's epilogue sees: plain sums, one matrix for each slice.
inline GemmProblem partial_sums_of(const GemmProblem& p, int slices) {
  const std::int64_t ld = partial_ld(p.n);
  return {.input = p.input,
          .output = info(p.input).accumulator,
          .m = p.m,
          .n = p.n,
          .k = p.k,
          .batch = p.batch * slices,
          .d = {Order::row_major, ld, p.m * ld}};
}

template <class Epilogue>
class ReduceKernel {
  using Accumulator = typename Epilogue::Accumulator;
  using Run = typename Epilogue::Run;
  static constexpr int runs_per_row = 16;

 public:
  static constexpr TargetSet targets = detail::targets::all;
  static constexpr int threads = 128;
  static constexpr int lds_bytes = 0;
  static constexpr int occupancy = 1;
  static constexpr GemmShape tile{threads / runs_per_row, runs_per_row * Epilogue::run, 1};

  static Status launch(const GemmCall& call, int slices, const Epilogue& epilogue) {
    const ReduceKernel kernel(call, partial_sums_of(call.problem, slices), slices, epilogue);
    return arch::launch(kernel, kernel.scheduler_.count(), call.stream);
  }

  CK_DEVICE void run() const {
    const Work work = scheduler_.work(arch::block_index());
    const int row = work.row + arch::thread_index() / runs_per_row;
    const int col = work.col + arch::thread_index() % runs_per_row * Epilogue::run;
    arch::begin_kernel();
    if (!epilogue_.covers(row, col)) return;

    // A few loads at a time, so that their latencies overlap.
    constexpr int group = 4;
    Run sums{};
    for (int first = 0; first < slices_; first += group) {
      Run parts[group];
      CK_UNROLL
      for (int i = 0; i < group; ++i) {
        const int slice = work.batch * slices_ + min_of(first + i, slices_ - 1);
        partials_.load<Accumulator>(parts[i], slice, row, col, n_ - col);
      }
      CK_UNROLL
      for (int i = 0; i < group; ++i) {
        if (first + i >= slices_) continue;
        CK_UNROLL
        for (int j = 0; j < Epilogue::run; ++j) sums[j] = add(sums[j], parts[i][j]);
      }
    }
    epilogue_(sums, work.batch, row, col);
  }

  [[nodiscard]] Region output_of(int workgroup) const { return scheduler_.output_of(workgroup); }

 private:
  ReduceKernel(const GemmCall& call, const GemmProblem& partial, int slices,
               const Epilogue& epilogue)
      : partials_(call.workspace, partial.d, partial.batch, sizeof(Accumulator)),
        n_(static_cast<int>(partial.n)),
        slices_(slices),
        scheduler_(call.problem, tile, {1, 0}, 1),
        epilogue_(epilogue) {}

  RowMajorTensor partials_;
  int n_;
  int slices_;
  TileScheduler scheduler_;
  Epilogue epilogue_;
};

}  // namespace ck::inline v1::detail
