// Checks a permute call and enqueues the kernel that fits its alignment.
#pragma once

#include "ck/kernel/permute/kernel.hpp"

namespace ck::inline v1::detail {

template <class T>
Status run_permute_of(const PermuteCall& call) {
  if (Status status = validate(call); !status) return status;
  const Device& device = current_device();
  if (!device.status || call.problem.empty()) return device.status;
  const PermuteTiling tiling = PermuteTiler::tile(call);
  if (tiling.wide_reads) {
    return tiling.wide_writes ? PermuteKernel<T, true, true>::launch(call, tiling)
                              : PermuteKernel<T, true, false>::launch(call, tiling);
  }
  return tiling.wide_writes ? PermuteKernel<T, false, true>::launch(call, tiling)
                            : PermuteKernel<T, false, false>::launch(call, tiling);
}

}  // namespace ck::inline v1::detail
