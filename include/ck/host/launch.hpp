// From a canonical call to its launch.
#pragma once

#include <span>

#include "ck/host/instance.hpp"
#include "ck/kernel/common/epilogue_kernel.hpp"
#include "ck/kernel/common/expert_scheduler.hpp"
#include "ck/kernel/common/kernel_list.hpp"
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

// Calls use(launch) if the call fits its workspace and one grid. Only a call that has the grid to
// itself (`is_alone`) can make clusters of its slices.
template <class Epilogue, class Scheduler, class F>
Status with_launch(const Plan& plan, const GemmCall& call, const Device& device, bool is_alone,
                   const F& use) {
  const PlanCosts costs(plan);
  KSplit split = k_split_for(plan, call.problem, call.split_k, device.compute_units);
  const bool on_chip =
      is_alone && !Scheduler::by_expert && costs.kernel.adds_slices_on_chip() &&
      !split.is_stream_k &&
      slices_fit_in_clusters(split.split_tiles, split.slices, device.compute_units);
  if (!on_chip && call.split() != call.split_k) {
    split = k_split_for(plan, call.problem, call.split(), device.compute_units);
  }
  const std::size_t needed =
      split.is_stream_k ? split.stream_k_bytes() : workspace_bytes(call.problem, split.slices);
  if (Status status = check_workspace_size(call, on_chip ? 0 : needed); !status) return status;
  if (Status status = check_workgroups(split.jobs()); !status) return status;

  const Raster raster{.dies = device.dies, .group_rows = raster_group_rows(plan, call.problem)};
  const double cycles = costs.product_cycles(device.target) *
                        costs.k_tiles_for(static_cast<double>(
                            split.whole_tiles == 0 ? split.slice_depth : call.problem.k));
  return use(GemmLaunch<Epilogue, Scheduler>{
      .call = call,
      .split = split,
      .slices_meet_on_chip = on_chip,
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
  if (call.problem.k == 0) {
    using Kernel = EpilogueKernel<Epilogue, Scheduler>;
    Status status = check_workgroups(Kernel::tiles_of(call.problem).jobs());
    if (!status || call.dry_run) return status;
    const Kernel kernel(call);
    return arch::launch(kernel, kernel.workgroups(), call.stream);
  }
  return with_launch<Epilogue, Scheduler>(plan, call, device, true, [multiply](const auto& launch) {
    return launch.call.dry_run ? Status{} : multiply(launch);
  });
}

template <class Kernel, class Launch>
Status launch_kernel(const Launch& launch) {
  Kernel kernel(launch);
  if (Status status = kernel.prepare(launch.call); !status) return status;
  return arch::launch(kernel, kernel.workgroups(), launch.call.stream, Kernel::options(launch));
}

template <Plan P, class Epilogue, class Scheduler>
Status launch_plan(const GemmCall& call, const Device& device) {
  using Kernel = typename KernelFor<P, Epilogue, Scheduler>::Kernel;
  return launch_gemm<Epilogue, Scheduler>(launch_kernel<Kernel>, P, call, device);
}

// Runs the calls of a list that are `taken`, and uses up the front of the table. A dry run only
// checks them.
template <Plan P, class Epilogue>
Status launch_list(std::span<const GemmCall> calls, const std::vector<bool>& taken,
                   std::span<std::byte>& table, const Device& device, bool dry_run) {
  using Kernel = typename KernelFor<P, Epilogue, TileScheduler>::Kernel;
  using WithoutK = EpilogueKernel<Epilogue, TileScheduler>;
  static_assert(sizeof(ListEntry<Kernel>) <= list_bytes_per_problem,
                "make the epilogue's functor smaller: give it a pointer to what is large");
  KernelListBuilder<Kernel> products;
  KernelListBuilder<WithoutK> epilogues;
  std::int64_t matrices = 0;
  const auto add_product = [&](const auto& launch) {
    Kernel kernel(launch);
    const Status status = kernel.prepare(launch.call);
    return status ? products.add(kernel, matrices) : status;
  };
  const auto add = [&](const GemmCall& call) {
    if (call.problem.k != 0)
      return with_launch<Epilogue, TileScheduler>(P, call, device, false, add_product);
    const Status status = check_workgroups(WithoutK::tiles_of(call.problem).jobs());
    return status ? epilogues.add(WithoutK(call), matrices) : status;
  };
  for (std::size_t i = 0; i < calls.size(); matrices += calls[i++].problem.matrices()) {
    if (!taken[i] || calls[i].problem.empty()) continue;
    if (Status status = add(calls[i]); !status) return status;
  }
  if (dry_run) return {};
  if (Status s = products.launch(table, calls[0].stream, Kernel::list_options); !s) return s;
  return epilogues.launch(table, calls[0].stream);
}

}  // namespace ck::inline v1::detail
