// The kernel that stands for the rest of a program between two timed launches. It is launched in
// the ordinary way, so it neither starts early nor lets the next kernel do so.
#pragma once

#include <hip/hip_runtime.h>

#include <cstddef>

#include "ck/core/status.hpp"

namespace profiler {

// In-place ReLU on the whole 16-byte chunks of an aligned array of signed numbers.
ck::Status launch_relu(void* numbers, std::size_t bytes, int number_bytes, hipStream_t stream);

}  // namespace profiler
