// Puts a peer together from the vendor's two libraries, or from the one that can take the problem.
#include "peer.hpp"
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

Peer vendor_gemm(const Problem& problem) {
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
