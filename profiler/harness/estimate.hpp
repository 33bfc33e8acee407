// An epilogue's arithmetic in double precision, with a bound on how far fp32's may be from it.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "problem.hpp"

namespace profiler {

struct Estimate {
  double value;
  double error = 0;

  // After one rounding to fp32. An exact value that fp32 holds stays exact.
  [[nodiscard]] Estimate rounded() const {
    if (error == 0 && static_cast<float>(value) == value) return *this;
    return {value, error + 0x1p-23 * (std::abs(value) + error)};
  }

  friend Estimate operator+(Estimate x, Estimate y) {
    return Estimate{x.value + y.value, x.error + y.error}.rounded();
  }
  friend Estimate operator*(Estimate x, Estimate y) {
    const double error = x.error * std::abs(y.value) + (std::abs(x.value) + x.error) * y.error;
    return Estimate{x.value * y.value, error}.rounded();
  }
};

// What GELU's tanh form may be off by, as a chip's own tanh is less exact than its exp2.
inline constexpr double fast_gelu_error = 2e-5;

// By the textbook formulas, and not the library's functors.
inline Estimate activated(Estimate input, Activation activation) {
  const double x = input.value;
  // No slope is above 1.13. The rest is for fitted curves, and the hardware's functions.
  const auto gated = [&](double share, double fit = 2e-6) {
    return Estimate{x * share, 1.13 * input.error + fit + 0x1p-20 * std::abs(x * share)};
  };
  switch (activation) {
    case Activation::relu:
      return {std::max(x, 0.0), x + input.error <= 0 ? 0 : input.error};
    case Activation::gelu:
      return gated(std::erfc(-x / std::numbers::sqrt2) / 2);
    case Activation::fast_gelu:
      return gated(
          0.5 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)) / 2,
          fast_gelu_error);
    case Activation::silu:
      return gated(1 / (1 + std::exp(-x)));
    case Activation::sigmoid:
      return {1 / (1 + std::exp(-x)), input.error / 4 + 1e-6};
    case Activation::none:
      break;
  }
  return input;
}

}  // namespace profiler
