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

Peer peer_of(const Problem& problem) {
  if (emulated) return {.absence = "emulated times compare with nothing"};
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

}  // namespace profiler
