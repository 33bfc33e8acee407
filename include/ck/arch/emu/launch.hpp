// Kernel entry, thread ids and barriers in the emulator. Workgroups spread over the host's cores.
#pragma once

#include <hip/hip_runtime.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "ck/arch/device.hpp"
#include "ck/arch/emu/workgroup.hpp"

namespace ck::inline v1::detail::emu {

// Stacks are slow to map, so workgroups are kept between launches.
class WorkgroupPool {
 public:
  std::unique_ptr<Workgroup> take() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) return std::make_unique<Workgroup>();
    auto workgroup = std::move(idle_.back());
    idle_.pop_back();
    return workgroup;
  }

  void give_back(std::unique_ptr<Workgroup> workgroup) {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(workgroup));
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<Workgroup>> idle_;
};

inline WorkgroupPool workgroup_pool;

inline std::vector<int> sampled_workgroups(int workgroups,
                                           const std::function<Region(int)>& output_of) {
  std::vector<int> chosen;
  for (int index = 0; index < workgroups; ++index) {
    const Region output = output_of(index);
    const auto hit = [&](const Region& wanted) { return wanted.overlaps(output); };
    if (settings.sample.empty() || output.rows == 0 ||
        std::any_of(settings.sample.begin(), settings.sample.end(), hit)) {
      chosen.push_back(index);
    }
  }
  counters.workgroups += workgroups;
  counters.workgroups_run += std::ssize(chosen);
  return chosen;
}

// Returns the first fault; empty if there was none.
inline std::string run_workgroups(const Launch& launch, const std::vector<int>& indices) {
  const TargetInfo target = info(launch.target);
  if (launch.threads > 1024 || launch.threads % target.wave != 0) {
    return "a workgroup must be whole waves, of at most 1024 threads in all";
  }
  if (launch.lds_bytes > target.lds_bytes) return "the kernel uses more LDS than the chip has";

  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  std::string first_fault;
  Counters& totals = counters;
  const auto work = [&] {
    auto workgroup = workgroup_pool.take();
    std::string fault;
    for (std::size_t i = next++; i < indices.size(); i = next++) {
      fault = workgroup->run(launch, indices[i]);
      if (!fault.empty()) next = indices.size();
    }
    const std::scoped_lock lock(mutex);
    if (first_fault.empty()) first_fault = fault;
    for (const auto& [site, cycles] : std::exchange(workgroup->bank_conflicts.extra_cycles, {})) {
      totals.bank_conflicts[site] += cycles;
    }
    workgroup_pool.give_back(std::move(workgroup));
  };

  std::vector<std::thread> others;
  while (others.size() + 1 <
         min_of<std::size_t>(std::thread::hardware_concurrency(), indices.size())) {
    others.emplace_back(work);
  }
  work();
  for (std::thread& other : others) other.join();
  return first_fault;
}

inline Status launch(TargetSet targets, Launch what, int workgroups,
                     std::function<Region(int)> output_of, hipStream_t stream) {
  const Device& device = current_device();
  if (!device.status) return device.status;
  if (!targets.has(device.target)) {
    return Status::error("the kernel has no code for " + device.chip);
  }
  what.target = device.target;
  const auto run = [what = std::move(what), workgroups,
                    output_of = std::move(output_of)]() mutable {
    what.checked = settings.checked;
    what.counts_bank_conflicts = settings.counts_bank_conflicts;
    if (what.checked) what.allocations = allocations->snapshot();
    last_fault = run_workgroups(what, sampled_workgroups(workgroups, output_of));
    return last_fault.empty() ? hipSuccess : hipErrorLaunchFailure;
  };
  return check(enqueue(stream, run), "emulating a kernel");
}

// One of our kernels, without its type. A std::function of each would take a dozen more functions
// to compile, and a table has dozens of kernels.
struct AnyKernel {
  struct alignas(64) Line {
    std::byte bytes[64];
  };

  TargetSet targets;
  int threads, lds_bytes, independent_waves;
  std::size_t size;
  void (*run)(const void* kernel);
  Region (*output_of)(const void* kernel, int job);
};

// The launch takes a copy of the kernel's bytes, as on a GPU.
inline Status launch(const AnyKernel& kind, const void* kernel, int workgroups,
                     hipStream_t stream) {
  const auto copy =
      std::make_shared<std::vector<AnyKernel::Line>>(ceil_div(kind.size, sizeof(AnyKernel::Line)));
  std::memcpy(copy->data(), kernel, kind.size);
  Launch what{{}, kind.threads / kind.independent_waves, kind.lds_bytes, {}, {}, {}};
  what.kernel = [run = kind.run, copy] { run(copy->data()); };
  what.parts = kind.independent_waves;
  return launch(
      kind.targets, what, workgroups * what.parts,
      [output_of = kind.output_of, copy](int job) { return output_of(copy->data(), job); }, stream);
}

}  // namespace ck::inline v1::detail::emu

namespace ck::inline v1::detail::arch {

inline int thread_index() {
  const emu::Workgroup& running = *emu::Workgroup::running;
  return running.index % running.launch->parts * running.launch->threads + running.thread;
}
inline int block_index() {
  return emu::Workgroup::running->index / emu::Workgroup::running->launch->parts;
}
inline int block_index_x() { return block_index() % emu::Workgroup::running->launch->grid_x; }
inline int uniform(int value) { return value; }
inline void await_previous_kernel() {}
inline void begin_kernel() {}
inline void barrier(emu::Site site = emu::Site::current()) {
  emu::Workgroup::running->barrier(site);
}
inline void wave_barrier(emu::Site site = emu::Site::current()) { barrier(site); }

template <int Lanes>
int wave_index() {
  return thread_index() / Lanes;
}

inline constexpr TargetSet possible_targets = built_targets;
inline bool runs_on(Target target) { return emu::Workgroup::running->launch->target == target; }

template <int Bytes>
std::byte* shared_memory() {
  return emu::Workgroup::running->lds;
}

template <class Kernel>
Status launch(const Kernel& kernel, int workgroups, hipStream_t stream,
              LaunchOptions /*options*/ = {}) {
  static_assert(std::is_trivially_copyable_v<Kernel> &&
                alignof(Kernel) <= alignof(emu::AnyKernel::Line));
  constexpr emu::AnyKernel kind{
      Kernel::targets,
      Kernel::threads,
      Kernel::lds_bytes,
      independent_waves_of<Kernel>,
      sizeof(Kernel),
      [](const void* copy) { static_cast<const Kernel*>(copy)->run(); },
      [](const void* copy, int job) { return static_cast<const Kernel*>(copy)->output_of(job); }};
  return emu::launch(kind, &kernel, workgroups, stream);
}

}  // namespace ck::inline v1::detail::arch
