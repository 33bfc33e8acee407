// out = scale * in, between any two orders in memory.
//
//   // Transposes each of 8 matrices of 1024 x 512.
//   ck::Status status = ck::permute(in, out, {8, 1024, 512}, {524288, 512, 1}, {524288, 1, 1024});
#pragma once

#include "ck/core/hide_macros.hpp"
#include "ck/core/require_cpp20.hpp"

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <span>

#include "ck/host/permute.hpp"

namespace ck::inline v1 {

struct PermuteOptions {
  Scalar scale = 1;
  hipStream_t stream = nullptr;
};

class Extents;

// For ranks 1 to 8. Strides are in elements; the input's may be 0, to broadcast.
template <class T>
Status permute(const T* in, T* out, const Extents& lengths, const Extents& in_strides,
               const Extents& out_strides, const PermuteOptions& options = {});

// One number for each dimension, from a braced list or any container.
class Extents {
 public:
  template <class Range, class = decltype(std::begin(std::declval<const Range&>()))>
  Extents(const Range& values) {  // NOLINT(*-explicit-*)
    for (const auto value : values) {
      if (rank_ < detail::max_rank) values_[rank_] = static_cast<std::int64_t>(value);
      ++rank_;
    }
  }
  Extents(std::initializer_list<std::int64_t> values)
      : Extents(std::span(values.begin(), values.size())) {}

 private:
  template <class T>
  friend Status permute(const T*, T*, const Extents&, const Extents&, const Extents&,
                        const PermuteOptions&);

  detail::Dimensions values_{};
  int rank_ = 0;
};

template <class T>
Status permute(const T* in, T* out, const Extents& lengths, const Extents& in_strides,
               const Extents& out_strides, const PermuteOptions& options) {
  if (in_strides.rank_ != lengths.rank_ || out_strides.rank_ != lengths.rank_) {
    return detail::failure({"give the input and the output one stride for each length"});
  }
  const detail::PermuteProblem problem{detail::data_type<T>, lengths.rank_,       lengths.values_,
                                       in_strides.values_,   out_strides.values_, options.scale};
  return detail::run_permute_of<detail::TypeOf<detail::data_type<T>>>(
      {problem, in, out, options.stream});
}

}  // namespace ck::inline v1

#include "ck/core/restore_macros.hpp"
