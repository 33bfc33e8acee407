// The one functor behind all of ckProfiler's fused operations, so that they share their kernels.
#pragma once

#include <cstdint>

#include "ck/kernel/common/call.hpp"
#include "ck/kernel/common/functors.hpp"

namespace ck::inline v1::detail {

enum class Activation : std::uint8_t { none, relu, gelu, fast_gelu, silu, sigmoid };

// Takes in the call's extras, in order, and ends with an activation. Extras are f16, bf16 or f32,
// and so is the output, which may also have the type of fp8 or int8 inputs.
struct Recipe {
  struct Step {
    bool multiplies = false;  // Or adds. A step without a tensor must add.
    float factor = 1;         // Of the tensor's element.

    friend constexpr bool operator==(const Step&, const Step&) = default;
  };

  Step steps[max_extras]{};
  Activation activation = Activation::none;

  friend constexpr bool operator==(const Recipe&, const Recipe&) = default;

  // The commonest recipe also has kernels of its own, which run as fast as a program's would.
  static Recipe bias_gelu() {
    Recipe recipe;
    recipe.activation = Activation::fast_gelu;
    return recipe;
  }
  CK_HOST_DEVICE float operator()(float x, float bias) const { return FastGelu{}(x + bias); }

  CK_HOST_DEVICE float operator()(float x, float d0, float d1, float d2, float d3) const {
    const float elements[] = {d0, d1, d2, d3};
    CK_UNROLL
    for (int i = 0; i < max_extras; ++i) {
      const float term = steps[i].factor * elements[i];
      x = steps[i].multiplies ? x * term : x + term;
    }
    switch (activation) {
      case Activation::relu:
        return Relu{}(x);
      case Activation::gelu:
        return Gelu{}(x);
      case Activation::fast_gelu:
        return FastGelu{}(x);
      case Activation::silu:
        return Silu{}(x);
      case Activation::sigmoid:
        return Sigmoid{}(x);
      case Activation::none:
        break;
    }
    return x;
  }
};

template <class... T>
inline constexpr SumWidening sum_widening<Recipe, T...>{.allowed = true, .needed = false};

}  // namespace ck::inline v1::detail
