// Something that computes a problem: one of our instances, or a peer's.
#pragma once

#include <array>
#include <functional>
#include <string>

#include "ck/host/instance.hpp"
#include "problem.hpp"

namespace profiler {

// What an application is taken to spare: ck::gemm and the peer are offered the same.
inline constexpr std::size_t offered_workspace = std::size_t{256} << 20;

// Device memory for one launch. A permute reads `a` and writes `d`.
struct Operands {
  const void* a = nullptr;
  const void* b = nullptr;
  const void* c = nullptr;
  void* d = nullptr;
  void* workspace = nullptr;
  std::size_t workspace_bytes = 0;
  hipStream_t stream = nullptr;
  std::array<const void*, ck::detail::max_extras> extras{};
  const std::int32_t* expert_rows = nullptr;

  // A fused problem needs its recipe, which must outlive the call.
  [[nodiscard]] ck::detail::GemmCall call(const GemmProblem& problem, int split_k = 1,
                                          const Recipe* recipe = nullptr) const {
    return {problem,
            a,
            b,
            c,
            d,
            split_k,
            workspace,
            workspace_bytes,
            stream,
            recipe,
            {extras[0], extras[1], extras[2], extras[3]},
            expert_rows};
  }
  [[nodiscard]] ck::detail::PermuteCall call(const PermuteProblem& problem) const {
    return {problem, a, d, stream};
  }
};

struct Kernel {
  std::function<ck::Status(const Operands&)> launch;  // Enqueues it, and does not wait.
  std::size_t workspace_bytes = 0;
  std::string name{};
};

inline Kernel kernel_of(const ck::detail::GemmInstance& instance, const GemmProblem& problem,
                        int split_k = 1, const Recipe& recipe = Recipe()) {
  return {
      [=](const Operands& operands) {
        return instance.run(operands.call(problem, split_k, &recipe));
      },
      workspace_bytes(instance.plan, problem, split_k, ck::detail::current_device().compute_units),
      instance.name()};
}

}  // namespace profiler
