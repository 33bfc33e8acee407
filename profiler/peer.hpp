// The vendor's libraries, to compare against. peers/ calls them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/kernel.hpp"

namespace profiler {

struct Peer {
  std::vector<Kernel> tuned{};    // The fastest of these meets our fastest instance.
  std::optional<Kernel> plain{};  // The call that does no search, which meets ck::gemm's pick.
  std::string absence{};          // Why `tuned` is empty or holds a stand-in, if it does.
};

// For a GEMM that is not grouped. There is no peer where the library cannot compute just that.
Peer vendor_gemm(const Problem& problem);

}  // namespace profiler
