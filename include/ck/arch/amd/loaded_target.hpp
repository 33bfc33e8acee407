// Asks HIP's runtime which family's kernels it has loaded for the current device. The chip's name
// does not tell: a gfx950 may be running the code of gfx9-4-generic, which lacks CDNA 4's kernels.
#pragma once

#include <hip/hip_runtime.h>

#include "ck/arch/chips.hpp"

namespace ck::inline v1::detail::arch {

inline constexpr int threads_per_family = 64;
inline constexpr int marker_threads =
    threads_per_family * (static_cast<int>(compiling_chip.target) + 1);

// Never launched. Each device pass gives it a launch bound that stands for that pass's family.
template <class = void>
__global__ __attribute__((amdgpu_flat_work_group_size(1, marker_threads))) void family_marker() {}

// Fails if the program has no code for the device.
inline hipError_t get_loaded_target(Target* target) {
  hipFuncAttributes attributes{};
  const hipError_t error =
      hipFuncGetAttributes(&attributes, reinterpret_cast<const void*>(&family_marker<>));
  if (error != hipSuccess) return error;
  const int family = attributes.maxThreadsPerBlock / threads_per_family - 1;
  if (family < 0 || family >= target_count) return hipErrorInvalidDeviceFunction;
  *target = static_cast<Target>(family);
  return hipSuccess;
}

}  // namespace ck::inline v1::detail::arch
