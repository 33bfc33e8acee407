// One permute call with its type erased, and the rules that make it valid.
#pragma once

#include <hip/hip_runtime.h>

#include <array>
#include <cstdint>

#include "ck/core/footprint.hpp"
#include "ck/kernel/common/checks.hpp"

namespace ck::inline v1::detail {

using Dimensions = std::array<std::int64_t, max_rank>;  // Entries past the rank are unused.

// out[i] = scale * in[i] at every index i. Strides are in elements.
struct PermuteProblem {
  DataType type = DataType::f32;
  int rank = 1;
  Dimensions lengths{};
  Dimensions in_strides{};
  Dimensions out_strides{};
  Scalar scale = 1;

  [[nodiscard]] bool empty() const {
    for (int i = 0; i < rank; ++i) {
      if (lengths[i] == 0) return true;
    }
    return false;
  }
  friend constexpr bool operator==(const PermuteProblem&, const PermuteProblem&) = default;
};

struct PermuteCall {
  PermuteProblem problem;
  const void* in = nullptr;
  void* out = nullptr;
  hipStream_t stream = nullptr;
};

inline Status validate(const PermuteProblem& p) {
  if (p.rank < 1 || p.rank > max_rank) {
    return failure({"the rank is ", p.rank, ", but must be from 1 to 8"});
  }
  const bool integers = info(p.type).accumulator == DataType::i32;
  if (Status s = check_scalar("the scale", p.scale, p.type, integers); !s) return s;
  double reach = 0;
  for (int i = 0; i < p.rank; ++i) {
    if (p.lengths[i] < 0 || p.in_strides[i] < 0 || p.out_strides[i] < 0) {
      return failure({"dimension ", i, " has a negative length or stride"});
    }
    reach += static_cast<double>(p.lengths[i] - 1) *
             static_cast<double>(max_of(p.in_strides[i], p.out_strides[i]));
  }
  if (p.empty()) return {};
  if (reach > max_span) return failure({"the strides overflow the address space"});

  // Each of the output's strides must step over all that the smaller ones cover.
  for (int i = 0; i < p.rank; ++i) {
    std::int64_t covered = 0;
    for (int j = 0; j < p.rank; ++j) {
      if (j != i && p.out_strides[j] <= p.out_strides[i]) {
        covered += (p.lengths[j] - 1) * p.out_strides[j];
      }
    }
    if (p.lengths[i] > 1 && p.out_strides[i] <= covered) {
      return failure({"the output's strides make its dimensions overlap"});
    }
  }
  return {};
}

inline Status validate(const PermuteCall& call) {
  const PermuteProblem& p = call.problem;
  if (Status s = validate(p); !s || p.empty()) return s;
  if (Status s = check_pointer("the input", call.in, p.type); !s) return s;
  if (Status s = check_pointer("the output", call.out, p.type); !s) return s;
  const auto footprint = [&](const void* data, const Dimensions& strides) {
    return Footprint(data, info(p.type).bytes, p.rank, p.lengths.data(), strides.data());
  };
  const auto in = footprint(call.in, p.in_strides), out = footprint(call.out, p.out_strides);
  if (in == out || !in.overlaps(out)) return {};
  return failure({"the output overlaps the input without being the input"});
}

}  // namespace ck::inline v1::detail
