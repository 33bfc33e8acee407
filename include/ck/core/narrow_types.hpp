// The 4-bit types of quantised operands, and the scales of OCP's microscaling (MX) formats.
#pragma once

#include <cstdint>

#include "ck/core/math.hpp"

namespace ck::inline v1 {

// A byte of two 4-bit elements, the first in its low half. A view's sizes and strides count the
// elements, and not these pairs.

// Codes from 0 to 15, as GPTQ and AWQ store them. Each stands for itself less a zero point, which
// is 8 unless ck::scaled gives others.
struct int4x2_t {
  std::uint8_t bits;
};

// OCP's E2M1: a sign, and then 0, 0.5, 1, 1.5, 2, 3, 4 or 6.
struct float4_e2m1x2_t {
  std::uint8_t bits;
};

// OCP's E8M0: 2 to the power of (bits - 127), or NaN for 255.
struct float8_e8m0_t {
  std::uint8_t bits;

  CK_HOST_DEVICE explicit operator float() const {
    // A float's highest fraction bit makes the two ends 2^-127 and NaN, and not 0 and infinity.
    const bool is_an_end = static_cast<std::uint8_t>(bits + 1) < 2;
    return detail::bit_cast<float>(std::uint32_t{bits} << 23 | (is_an_end ? 1U << 22 : 0));
  }
};

namespace detail {

inline constexpr int default_zero_point = 8;

}  // namespace detail
}  // namespace ck::inline v1
