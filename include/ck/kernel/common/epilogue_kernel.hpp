// The kernel for calls that multiply nothing, because K or alpha is 0. It runs the epilogue on
// accumulators that are all zero.
#pragma once

#include "ck/kernel/common/epilogue.hpp"
#include "ck/kernel/common/pointer_scheduler.hpp"

namespace ck::inline v1::detail {

template <concepts::Epilogue Epilogue, concepts::Scheduler Scheduler>
class EpilogueKernel {
  static constexpr int rows = 32, cols = max_of(64, block_cols_of<Epilogue>);

 public:
  static constexpr TargetSet targets = detail::targets::all;
  static constexpr int threads = 256;
  static constexpr int lds_bytes = 0;
  static constexpr int occupancy = 1;

  static KSplit tiles_of(const GemmProblem& p) { return {p, {rows, cols, 1}, 1, 1}; }

  explicit EpilogueKernel(const GemmCall& call)
      : scheduler_(call, tiles_of(call.problem), Raster{.group_rows = 1}), epilogue_(call) {}

  [[nodiscard]] int workgroups() const { return scheduler_.count(); }

  CK_DEVICE void run(int workgroup = arch::block_index()) const {
    const Work work = scheduler_.work(workgroup);
    arch::begin_kernel();
    if constexpr (is_by_pointer<Scheduler>) {
      store_zeros(work, scheduler_.epilogue_for(work, epilogue_));
    } else {
      store_zeros(work, epilogue_);
    }
  }

  [[nodiscard]] Region output_of(int workgroup) const {
    return scheduler_.output_of(scheduler_.work(workgroup));
  }

 private:
  CK_DEVICE static void store_zeros(const Work& work, const Epilogue& epilogue) {
    const OutputCorner at{work.batch, work.row, work.col, work.end_row, epilogue.cols()};
    epilogue.with_sink(work.col + cols, [&]<class Sink>(const Sink& sink) CK_INLINE {
      typename Sink::Fetched fetched[Sink::at_once] = {};
      BlockStore<rows, cols, threads, Sink>::run(
          sink, fetched, epilogue.reads_tensors() ? 0 : never, arch::thread_index(), at,
          [](const auto& /*group*/, int /*i*/) {
            return Vec<typename Sink::Accumulator, Sink::size>{};
          });
    });
  }

  Scheduler scheduler_;
  Epilogue epilogue_;
};

}  // namespace ck::inline v1::detail
