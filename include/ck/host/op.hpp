// Compiles plans into instances.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <utility>

#include "ck/host/launch.hpp"
#include "ck/host/plans.hpp"
#include "ck/kernel/common/linear_epilogue.hpp"
#include "ck/kernel/common/realign_kernel.hpp"
#include "ck/kernel/common/repack_kernel.hpp"

namespace ck::inline v1::detail {

// This is a template so that only programs that multiply hold the kernels, and only those that they
// need.
template <bool Has4Bits, class Kernel = RealignKernel>
Status launch_copies(const Realignment& realignment) {
  Status status;
  const auto launch = [&](const auto& kernel) {
    if (!status || kernel.workgroups() == 0) return;
    status = arch::launch(kernel, static_cast<int>(kernel.workgroups()), realignment.call.stream);
  };
  launch(Kernel(realignment.copies[0], realignment.copies[1]));
  launch(Kernel(realignment.copies[2], {}));
  if constexpr (Has4Bits) {
    for (const Repacking& copy : realignment.repackings) {
      if (copy.rows != 0) launch(RepackKernel<>(copy));
    }
  }
  return status;
}

template <Plan P, class Epilogue, Grouping G>
constexpr GemmInstance instance_of() {
  using Scheduler = TypeList<TileScheduler, ExpertScheduler, TileScheduler,
                             PointerScheduler>::Nth<static_cast<int>(G)>;
  if constexpr (G == Grouping::list) {
    GemmInstance instance{P, nullptr};
    instance.launch_list = launch_list<P, Epilogue>;
    return instance;
  } else {
    constexpr bool has_4_bits = is_4_bit(P.signature.type_a) || is_4_bit(P.signature.type_b);
    return {P, launch_plan<P, Epilogue, Scheduler>, launch_copies<has_4_bits>};
  }
}

template <const PlanList& List, class Epilogue, Grouping G, int... I>
constexpr std::array<GemmInstance, sizeof...(I)> instantiate(
    std::integer_sequence<int, I...> /*all*/) {
  return {instance_of<List.plans[I], Epilogue, G>()...};
}

template <const PlanList& List>
using PlainEpilogue =
    LinearEpilogueFor<List.plans[0].signature.input, List.plans[0].signature.output>;

// The instances of the first Count plans. A list holds only the plans that break no rule.
template <const PlanList& List, class Epilogue = PlainEpilogue<List>, Grouping G = Grouping::none,
          int Count = List.count>
std::span<const GemmInstance> legal_instances_of() {
  static constexpr auto instances =
      instantiate<List, Epilogue, G>(std::make_integer_sequence<int, Count>{});
  return {instances.data(), instances.size()};
}

// The same, but a config that breaks a rule on any target is a compiler error.
template <const PlanList& List, class Epilogue = PlainEpilogue<List>, Grouping G = Grouping::none>
std::span<const GemmInstance> instances_of() {
  constexpr int count = RequireLegalConfig<List.broken>::value ? List.count : 0;
  return legal_instances_of<List, Epilogue, G, count>();
}

}  // namespace ck::inline v1::detail
