// The vendor's library, to compare against. Each vendor has a source file, and the build takes one.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/kernel.hpp"

namespace profiler {

struct Peer {
  std::vector<Kernel> tuned{};    // The fastest of these meets our fastest instance.
  std::optional<Kernel> plain{};  // The call that does no search, which meets ck::gemm's pick.
  std::string absence{};          // Why `tuned` is empty, if it is.
};

Peer vendor_gemm(const Problem& problem);

}  // namespace profiler
