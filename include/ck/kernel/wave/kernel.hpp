// The kernel in which all waves do the same work: XDL, WMMA, DL and mma.sync.
#pragma once

#include "ck/kernel/common/arguments.hpp"
#include "ck/kernel/common/drain.hpp"
#include "ck/kernel/wave/pipeline.hpp"
#include "ck/kernel/wave/plan.hpp"

namespace ck::inline v1::detail {

template <Plan P, class Epilogue, class Scheduler>
class UniformKernel {
  static constexpr Slab slab = slab_for(P);

 public:
  static constexpr TargetSet targets = P.targets;
  static constexpr int threads = P.waves() * P.wave;
  static constexpr int lds_bytes = uniform_lds_bytes(P);
  static constexpr int occupancy = P.config.occupancy;

  explicit UniformKernel(const GemmLaunch<Epilogue, Scheduler>& launch)
      : operands_(launch.call),
        scheduler_(launch.scheduler),
        epilogue_(launch.epilogue),
        partials_(launch.partials) {}

  static Status describe(const GemmCall& /*call*/) { return {}; }
  [[nodiscard]] int workgroups() const { return scheduler_.count(); }
  // Workgroups that start early go wherever there is room, and may then crowd a few units.
  static LaunchOptions options(bool brief) { return {.starts_early = brief}; }

  CK_DEVICE void run(int workgroup = arch::block_index()) const {
    const int thread = arch::thread_index();
    const Work work = scheduler_.work(workgroup);
    if (Scheduler::by_expert && work.end_row == 0) return;
    std::byte* lds = arch::shared_memory<lds_bytes>();
    typename Feed<P>::Product product(thread);
    Feed<P> feed(operands_.a.panel(work.batch, work.row, work.first_k),
                 operands_.b.panel(work.batch, work.col, work.first_k), lds, thread);
    arch::begin_kernel();
    Pipeline<P>::run(feed, product, work.depth);
    write_out(product, work, lds, thread);
  }

  [[nodiscard]] Region output_of(int workgroup) const {
    return scheduler_.output_of(scheduler_.work(workgroup));
  }

 private:
  // The loop stays rolled, so that the epilogue's code appears once.
  template <class Product>
  CK_DEVICE void write_out(const Product& product, const Work& work, std::byte* lds,
                           int thread) const {
    constexpr int bands_per_slab = slab.rows / Product::band_rows;
    CK_NO_UNROLL
    for (int pass = 0; pass < Product::bands / bands_per_slab; ++pass) {
      arch::barrier();
      static_for<Product::bands>([&](auto band) {
        if (band.value / bands_per_slab != pass) return;
        product.template write_band<slab, band.value>(lds);
        arch::keep_branch_apart();
      });
      arch::barrier();
      const SlabPlace at{work.batch, work.row + pass * slab.rows, work.col, work.end_row};
      if (work.cut) {
        drain_slab<slab, threads>(partials_.at(work.partial), lds, thread, at);
      } else {
        drain_slab<slab, threads>(epilogue_, lds, arch::opaque(thread), at);
      }
    }
  }

  GemmOperands<P> operands_;
  Scheduler scheduler_;
  Epilogue epilogue_;
  PartialSums<Epilogue> partials_;
};

}  // namespace ck::inline v1::detail
