// The vendor's libraries, to compare against.
#pragma once

#include "verify/operands.hpp"

namespace profiler {

struct Peer {
  std::vector<Kernel> tuned{};    // The fastest of these meets our fastest instance.
  std::optional<Kernel> plain{};  // The call that does no search, which meets ck::gemm's pick.
  std::string absence{};          // Why `tuned` is empty or holds a stand-in, if it does.
};

// There is no peer where no library computes just that problem. A permute's is a plain copy.
Peer peer_of(const Problem& problem);

}  // namespace profiler
