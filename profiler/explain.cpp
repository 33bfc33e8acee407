#include "explain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "commands.hpp"
#include "harness/device_memory.hpp"
#include "instances.hpp"
#include "text.hpp"

namespace profiler {
namespace {

using namespace ck::detail;

GemmProblem problem_of(const ExplainOptions& options) {
  const DataType type = options.overrides.type.value_or(DataType::f16);
  const Orders orders =
      options.overrides.layout.value_or(Orders{a_order(1), b_order(1), Order::row_major});
  GemmProblem p{type, type, options.m, options.n, options.k, options.batch};
  p.precision = options.overrides.precision.value_or(ck::Precision::full);
  p.a = lay_out(orders[0], p.m, p.k, options.lda);
  p.b = lay_out(orders[1], p.k, p.n, options.ldb);
  p.c = p.d = lay_out(orders[2], p.m, p.n);
  if (const ck::Status status = validate(p); !status) throw UsageError(status.message());
  return p;
}

double nanoseconds_to_choose(std::span<const GemmInstance> instances, const GemmCall& call,
                             const Device& device) {
  constexpr int rounds = 20, calls = 200;
  // Through a pointer that the compiler cannot follow, or it would choose once.
  Choice (*const volatile choose_once)(decltype(instances), const GemmCall&, const Device&) =
      &choose;
  std::chrono::duration<double, std::nano> least = std::chrono::seconds(1);
  for (int round = 0; round < rounds; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; ++i) choose_once(instances, call, device);
    least = std::min<decltype(least)>(least, std::chrono::steady_clock::now() - start);
  }
  return least.count() / calls;
}

}  // namespace

int run_explain(const ExplainOptions& options) {
  const GemmCall call{
      .problem = problem_of(options), .split_k = 0, .workspace_bytes = options.workspace_mib << 20};
  const Device& device = usable_device();
  fmt::print("{}\non {}, {} compute units, with {} MiB of workspace\n\n",
             describe({.what = call.problem}), device.product, device.compute_units,
             options.workspace_mib);

  const auto instances = built_instances(call.problem.signature());
  fmt::print("{:<48} {:>16}  {}\n", "instance", "estimated cycles", "at best with");
  for (const GemmInstance& instance : instances) {
    if (!instance.plan.targets.has(device.target)) continue;
    const Choice alone = choose({&instance, 1}, call, device);
    if (alone.instance == nullptr) {
      fmt::print("{:<48} {:>16}  {}\n", instance.name(), "refused",
                 instance.refusal(canonical(call), device.target));
    } else {
      fmt::print("{:<48} {:>16.0f}  {}{}\n", instance.name(), alone.cycles,
                 alone.split_k == 1 ? "K uncut" : split_text(alone.split_k),
                 alone.realigns ? ", on aligned copies of the inputs" : "");
    }
  }
  const Choice pick = choose(instances, call, device);
  fmt::print("\npick: {}, with {} bytes of workspace; choosing took {:.0f} ns of the host's time\n",
             pick.name(), pick.workspace_bytes, nanoseconds_to_choose(instances, call, device));
  return exit_ok;
}

}  // namespace profiler
