#pragma once

#include "ck/arch/arch.hpp"
#include "ck/kernel/common/checks.hpp"

namespace ck::inline v1::detail {

// Enqueues a kernel that tells its own count of workgroups.
template <class Kernel>
Status launch_whole(const Kernel& kernel, hipStream_t stream) {
  if (Status status = check_workgroups(kernel.workgroups()); !status) return status;
  return arch::launch(kernel, static_cast<int>(kernel.workgroups()), stream);
}

}  // namespace ck::inline v1::detail
