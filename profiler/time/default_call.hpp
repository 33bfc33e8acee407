// Times what a program gets from ck::gemm when it sets no option, against the vendor's usual call.
#pragma once

#include "time/profile.hpp"

namespace profiler {

struct DefaultCall {
  Result result{};  // For its verdict and its errors.
  // Each of these is missing if it failed or was wrong.
  std::optional<Finalist> with_workspace{}, without_workspace{}, peer{};
  std::size_t workspace_bytes = 0;  // What the call asks for.
};

// How the calls depart from the default.
struct CallOptions {
  bool batch_invariant = false;
  bool no_scratch = false;  // The call without a workspace may not allocate.
};

// The problem is one GEMM, with or without experts, and its split_k is not used. Every time
// includes the kernel that follows the launch. Of the peer's calls the fastest counts, and one that
// fails is named in the result's peer_absence. The emulator only verifies. It frees the
// device's scratch at the end.
DefaultCall profile_default_call(const Problem& problem, std::span<const GemmInstance> instances,
                                 const Peer& peer, Method method, CallOptions options = {});

}  // namespace profiler
