// From a canonical call to its launches: one kernel multiplies, and if it cut any tiles, a second
// adds their parts.
#pragma once

#include <span>

#include "ck/host/instance.hpp"
#include "ck/kernel/common/epilogue.hpp"
#include "ck/kernel/common/expert_scheduler.hpp"
#include "ck/kernel/common/kernel_list.hpp"
#include "ck/kernel/common/reduce_kernel.hpp"
#include "ck/kernel/wave/kernel.hpp"

#if defined(CK_BACKEND_CUDA)
#include "ck/kernel/hopper/kernel.hpp"
#endif

namespace ck::inline v1::detail {

template <Plan P, class Epilogue, class Scheduler>
class HopperKernel;

template <Plan P, class Epilogue, class Scheduler>
using KernelOf =
    std::conditional_t<P.config.family == Family::wgmma, HopperKernel<P, Epilogue, Scheduler>,
                       UniformKernel<P, Epilogue, Scheduler>>;

// Calls use(launch) if the call fits its workspace and one grid.
template <class Epilogue, class Scheduler, class F>
Status with_launch(const Plan& plan, const GemmCall& call, const Device& device, const F& use) {
  const KCuts cuts = cuts_for(plan, call.problem, call.split(), device.compute_units);
  const std::size_t needed = cuts.streamed_sums() * plan.accumulator_bytes();
  if (Status status = check_workspace_size(call, needed); !status) return status;
  if (Status status = check_workgroups(cuts.workers()); !status) return status;

  // On Hopper, such bands make the resident tiles about a square. Experts share no B.
  const int band_rows = Scheduler::by_expert ? 512 : 2048;
  const int band = plan.config.family == Family::wgmma ? max_of(band_rows / cuts.tile.m, 1) : 8;
  const PlanCosts costs(plan);
  const double cycles = costs.product_cycles(device.target) *
                        costs.passes_for(cuts.whole_tiles == 0 ? cuts.depth : call.problem.k);
  return use(GemmLaunch<Epilogue, Scheduler>{call,
                                             cuts,
                                             {call, cuts, device.dies, band},
                                             {call.problem, call},
                                             {call, cuts},
                                             device.compute_units,
                                             cycles <= cost::brief});
}

// Not a template on the plan, to save build time.
template <class Epilogue, class Scheduler>
Status launch_gemm(Status (*multiply)(const GemmLaunch<Epilogue, Scheduler>&), const Plan& plan,
                   const GemmCall& call, const Device& device) {
  return with_launch<Epilogue, Scheduler>(plan, call, device, [multiply](const auto& launch) {
    if (launch.cuts.cut_tiles == 0) return launch.call.dry_run ? Status{} : multiply(launch);
    const ReduceKernel reduce(launch);
    if (Status status = check_workgroups(reduce.workgroups()); !status) return status;
    if (launch.call.dry_run) return Status{};
    if (launch.cuts.workers() != 0) {
      if (Status status = multiply(launch); !status) return status;
    }
    return arch::launch(reduce, static_cast<int>(reduce.workgroups()), launch.call.stream);
  });
}

template <class Kernel, class Launch>
Status launch_kernel(const Launch& launch) {
  Kernel kernel(launch);
  if (Status status = kernel.describe(launch.call); !status) return status;
  return arch::launch(kernel, kernel.workgroups(), launch.call.stream,
                      Kernel::options(launch.brief));
}

template <Plan P, class Epilogue, class Scheduler>
Status launch_plan(const GemmCall& call, const Device& device) {
  return launch_gemm<Epilogue, Scheduler>(launch_kernel<KernelOf<P, Epilogue, Scheduler>>, P, call,
                                          device);
}

template <Plan P, class Epilogue>
Status launch_list(std::span<const GemmCall> calls, std::span<std::byte> table,
                   const Device& device) {
  using Kernel = KernelOf<P, Epilogue, TileScheduler>;
  using Reduce = ReduceKernel<Epilogue, TileScheduler>;
  static_assert(sizeof(ListEntry<Kernel>) + sizeof(ListEntry<Reduce>) <= list_bytes_per_problem,
                "make the epilogue's functor smaller: give it a pointer to what is large");
  KernelListBuilder<Kernel> products;
  KernelListBuilder<Reduce> reductions;
  std::int64_t matrices = 0;
  const auto add = [&](const auto& launch) {
    if (launch.cuts.workers() != 0) {
      Kernel kernel(launch);
      if (Status status = kernel.describe(launch.call); !status) return status;
      if (Status status = products.add(kernel, matrices); !status) return status;
    }
    return reductions.add(Reduce(launch), matrices);
  };
  for (const GemmCall& call : calls) {
    if (!call.problem.empty()) {
      if (Status s = with_launch<Epilogue, TileScheduler>(P, call, device, add); !s) return s;
    }
    matrices += call.problem.matrices();
  }
  if (Status s = products.launch(table, calls[0].stream, Kernel::options(false)); !s) return s;
  return reductions.launch(table, calls[0].stream);
}

}  // namespace ck::inline v1::detail
