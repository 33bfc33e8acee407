// One permute call with its type erased.
#pragma once

#include <hip/hip_runtime.h>

#include <array>
#include <cstdint>

#include "ck/core/types.hpp"

namespace ck::inline v1::detail {

inline constexpr int max_rank = 8;
using Dimensions = std::array<std::int64_t, max_rank>;  // Entries past the rank are unused.

// out[i] = scale * in[i] at every index i. Strides are in elements.
struct PermuteProblem {
  DataType type = DataType::f32;
  int rank = 1;
  Dimensions lengths{};
  Dimensions in_strides{};
  Dimensions out_strides{};
  Scalar scale = 1;

  friend constexpr bool operator==(const PermuteProblem&, const PermuteProblem&) = default;
};

struct PermuteCall {
  PermuteProblem problem;
  const void* in = nullptr;
  void* out = nullptr;
  hipStream_t stream = nullptr;
};

}  // namespace ck::inline v1::detail
