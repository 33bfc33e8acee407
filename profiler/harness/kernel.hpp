// Something that computes a problem: one of our instances, or a peer's.
#pragma once

#include <functional>
#include <string>

#include "ck/device/instance.hpp"
#include "problem.hpp"

namespace profiler {

// Device memory for one launch. A permute reads `a` and writes `d`.
struct Operands {
  const void* a = nullptr;
  const void* b = nullptr;
  const void* c = nullptr;
  void* d = nullptr;
  void* workspace = nullptr;
  std::size_t workspace_bytes = 0;
  hipStream_t stream = nullptr;

  [[nodiscard]] ck::detail::GemmCall call(const GemmProblem& problem, int split_k = 1) const {
    return {problem, a, b, c, d, split_k, workspace, workspace_bytes, stream};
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
                        int split_k = 1) {
  return {[=](const Operands& operands) { return instance.run(operands.call(problem, split_k)); },
          workspace_bytes(problem, split_k), instance.name()};
}

}  // namespace profiler
