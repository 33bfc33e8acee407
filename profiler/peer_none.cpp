#include "peer.hpp"

namespace profiler {

Peer vendor_gemm(const Problem& /*problem*/) {
  return {.absence = "this back end has no vendor library to compare with"};
}

}  // namespace profiler
