#include "peers/peer.hpp"

#include "peers/blas.hpp"

namespace profiler {

#if !defined(CK_HAS_LT)
std::vector<Kernel> lt_kernels(const Problem& /*problem*/) {
  throw Unsupported("ckProfiler was built without hipBLASLt");
}
#endif

#if !defined(CK_HAS_BLAS)
Kernel blas_kernel(const Problem& /*problem*/) {
  throw Unsupported("ckProfiler was built without rocBLAS");
}
#endif

#if !defined(CK_BACKEND_CUDA)
std::optional<Kernel> grouped_blas_kernel(const Problem& /*problem*/) { return std::nullopt; }
#endif

namespace {

constexpr const char* no_peer_in_emulator = "emulated times compare with nothing";

Kernel call_for_each_expert(const Problem& problem) {
  std::vector<std::pair<Group, Kernel>> calls;
  for (const Group& group : groups_of(problem)) {
    calls.emplace_back(group, blas_kernel({.what = group.gemm}));
  }
  if (calls.empty()) throw Unsupported("no expert has any rows");
  const auto launch = [calls](const Operands& all) {
    for (const auto& [group, kernel] : calls) {
      if (ck::Status status = kernel.launch(operands_of(group, all)); !status) return status;
    }
    return ck::Status{};
  };
  return {launch, offered_workspace, calls[0].second.name + " for each expert"};
}

}  // namespace

Peer peer_of(const Problem& problem) {
  if (emulated) return {.absence = no_peer_in_emulator};
  if (problem.is_grouped()) return {.absence = "grouped GEMMs are compared with no library"};
  if (problem.is_permute()) {
    const Extents extents = extents_of(problem);
    const std::size_t bytes = std::min({extents.a.bytes(), extents.d.bytes(),
                                        static_cast<std::size_t>(work_of(problem).bytes / 2)});
    const auto copy = [bytes](const Operands& x) {
      return ck::detail::check(hipMemcpyAsync(x.d, x.a, bytes, hipMemcpyDeviceToDevice, x.stream),
                               "copying");
    };
    return {.tuned = {{copy, 0, "device-to-device copy"}}};
  }
  // Of the vendor's two libraries, one may have to stand in for the other.
  Peer peer;
  try {
    peer.tuned = lt_kernels(problem);
  } catch (const Unsupported& error) {
    peer.absence = error.what();
  }
  try {
    peer.plain = blas_kernel(problem);
    if (peer.tuned.empty()) {
      peer.tuned = {*peer.plain};
      peer.absence += ", so " + peer.plain->name + " stands in";
    }
  } catch (const Unsupported& error) {
    // A program would then call the Lt library, and take its first heuristic.
    if (!peer.tuned.empty()) {
      peer.plain = peer.tuned[0];
    } else if (peer.absence != error.what()) {
      peer.absence += std::string("; ") + error.what();
    }
  }
  return peer;
}

Peer usual_peer_of(const Problem& problem) try {
  if (emulated) return {.absence = no_peer_in_emulator};
  if (!problem.expert_rows.empty()) {
    Peer peer{.tuned = {call_for_each_expert(problem)}};
    if (const auto grouped = grouped_blas_kernel(problem)) peer.tuned.push_back(*grouped);
    return peer;
  }
  const Peer both = peer_of(problem);
  if (!both.plain) return {.absence = both.absence};
  // Frameworks take their int8 products to the Lt library, although the plain one has them too.
  return {.tuned = {problem.gemm().input == DataType::i8 ? both.tuned[0] : *both.plain}};
} catch (const std::runtime_error& error) {
  return {.absence = error.what()};
}

}  // namespace profiler
