// From a canonical call to its launches. One kernel multiplies, and if it has split any tiles along
// K, ReduceKernel then adds their slices.
#pragma once

#include <span>

#include "ck/host/instance.hpp"
#include "ck/kernel/common/expert_scheduler.hpp"
#include "ck/kernel/common/kernel_list.hpp"
#include "ck/kernel/common/reduce_kernel.hpp"
#include "ck/kernel/wave/kernel.hpp"

#if defined(CK_BACKEND_CUDA)
#include "ck/kernel/hopper/kernel.hpp"
#endif

namespace ck::inline v1::detail {

// The kernel that runs a plan.
template <Plan P, class Epilogue, class Scheduler, bool OnHopper = uses_hopper_kernel(P.config)>
struct KernelFor {
  static constexpr WavePlan plan = wave_plan(P);
  using Kernel = WaveKernel<plan, Epilogue, Scheduler>;
};

#if defined(CK_BACKEND_CUDA)
template <Plan P, class Epilogue, class Scheduler>
struct KernelFor<P, Epilogue, Scheduler, true> {
  static constexpr HopperPlan plan = hopper_plan(P);
  using Kernel = HopperKernel<plan, Epilogue, Scheduler>;
};
#endif

// Calls use(launch) if the call fits its workspace and one grid.
template <class Epilogue, class Scheduler, class F>
Status with_launch(const Plan& plan, const GemmCall& call, const Device& device, const F& use) {
  const KSplit split = k_split_for(plan, call.problem, call.split(), device.compute_units);
  const std::size_t needed = split.stream_k_accumulators() * plan.accumulator_bytes();
  if (Status status = check_workspace_size(call, needed); !status) return status;
  if (Status status = check_workgroups(split.jobs()); !status) return status;

  const Raster raster{.dies = device.dies,
                      .group_rows = raster_group_rows(plan, Scheduler::by_expert)};
  const PlanCosts costs(plan);
  const double cycles =
      costs.product_cycles(device.target) *
      costs.k_tiles_for(split.whole_tiles == 0 ? split.slice_depth : call.problem.k);
  return use(GemmLaunch<Epilogue, Scheduler>{
      .call = call,
      .split = split,
      .scheduler = {call, split, raster},
      .epilogue = Epilogue(call),
      .partials = {call, split},
      .compute_units = device.compute_units,
      .resident_workers = plan.resident_workers(device.compute_units),
      .short_workgroups = cycles <= cost::short_workgroup});
}

// Not a template on the plan, to save build time.
template <class Epilogue, class Scheduler>
Status launch_gemm(Status (*multiply)(const GemmLaunch<Epilogue, Scheduler>&), const Plan& plan,
                   const GemmCall& call, const Device& device) {
  return with_launch<Epilogue, Scheduler>(plan, call, device, [multiply](const auto& launch) {
    if (launch.split.split_tiles == 0) return launch.call.dry_run ? Status{} : multiply(launch);
    const ReduceKernel reduce(launch);
    if (Status status = check_workgroups(reduce.workgroups()); !status) return status;
    if (launch.call.dry_run) return Status{};
    if (launch.split.jobs() != 0) {
      if (Status status = multiply(launch); !status) return status;
    }
    return arch::launch(reduce, static_cast<int>(reduce.workgroups()), launch.call.stream);
  });
}

template <class Kernel, class Launch>
Status launch_kernel(const Launch& launch) {
  Kernel kernel(launch);
  if (Status status = kernel.prepare(launch.call); !status) return status;
  return arch::launch(kernel, kernel.workgroups(), launch.call.stream,
                      Kernel::options(launch.short_workgroups));
}

template <Plan P, class Epilogue, class Scheduler>
Status launch_plan(const GemmCall& call, const Device& device) {
  using Kernel = typename KernelFor<P, Epilogue, Scheduler>::Kernel;
  return launch_gemm<Epilogue, Scheduler>(launch_kernel<Kernel>, P, call, device);
}

template <Plan P, class Epilogue>
Status launch_list(std::span<const GemmCall> calls, std::span<std::byte> table,
                   const Device& device) {
  using Kernel = typename KernelFor<P, Epilogue, TileScheduler>::Kernel;
  using Reduce = ReduceKernel<Epilogue, TileScheduler>;
  static_assert(sizeof(ListEntry<Kernel>) + sizeof(ListEntry<Reduce>) <= list_bytes_per_problem,
                "make the epilogue's functor smaller: give it a pointer to what is large");
  KernelListBuilder<Kernel> products;
  KernelListBuilder<Reduce> reductions;
  std::int64_t matrices = 0;
  const auto add = [&](const auto& launch) {
    if (launch.split.jobs() != 0) {
      Kernel kernel(launch);
      if (Status status = kernel.prepare(launch.call); !status) return status;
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
