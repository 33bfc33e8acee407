// A fused epilogue as a value, for callers that learn at run time what to fuse.
#pragma once

#include <string_view>

#include "ck/host/tuning_key.hpp"

namespace ck::inline v1::runtime {

using detail::Activation;
inline constexpr std::string_view activation_names[] = {"none",      "relu", "gelu_erf",
                                                        "fast_gelu", "silu", "sigmoid"};

// Step i adds or multiplies by an element of the problem's extras[i], as ck::plus and ck::times do.
// A fused GemmCall's `functor` must point to one of these.
struct Formula {
  struct Step {
    bool multiplies = false;
    double factor = 1;  // Scales the element first, as beta scales C.

    friend constexpr bool operator==(const Step&, const Step&) = default;
  };

  Step steps[detail::max_extras]{};
  Activation activation = Activation::none;
  int steps_after = 0;  // So many of the steps follow the activation, as a residual does.

  friend constexpr bool operator==(const Formula&, const Formula&) = default;
};

}  // namespace ck::inline v1::runtime
