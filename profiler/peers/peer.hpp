// The vendor's libraries, to compare against.
#pragma once

#include "verify/operands.hpp"

namespace profiler {

struct Peer {
  std::vector<Kernel> tuned{};    // The fastest of these meets our fastest instance.
  std::optional<Kernel> plain{};  // The call that does no search, which meets ck::gemm's pick.
  std::string absence{};          // Why `tuned` is empty or holds a stand-in, if it does.
};

// For Fixture::run(), as cuBLAS and rocBLAS may add the slices of K in the output's type.
inline constexpr int peer_roundings = 8;

// There is no peer where no library computes just that problem. A permute's is a plain copy.
Peer peer_of(const Problem& problem);

// The call that a program would make in place of ck::gemm, in `tuned`. Only experts may have two:
// the vendor's grouped call, and a plain call for each expert.
Peer usual_peer_of(const Problem& problem);

}  // namespace profiler
