// The 8-bit floating-point types. The same byte means different numbers in the OCP and the FNUZ
// flavour, so they are distinct types, and every chip multiplies both.
#pragma once

#include <cstdint>

#include "ck/core/math.hpp"

namespace ck::inline v1 {

// For the types of ours that users hold. It has no functions, which lookup by argument would offer
// to users' own calls.
namespace detail::held {

// Conversion rounds to nearest, ties to even. Finite numbers beyond the range give the largest one;
// an infinity gives NaN where the type has none.
template <int MantissaBits, bool Fnuz>
struct Float8 {
  static constexpr int mantissa_bits = MantissaBits;
  static constexpr bool fnuz = Fnuz;  // No infinity, and the one NaN stands in for -0.
  static constexpr bool has_infinity = !Fnuz && MantissaBits == 2;
  static constexpr int bias = (64 >> MantissaBits) - (Fnuz ? 0 : 1);

  std::uint8_t bits;

  Float8() = default;
  CK_HOST_DEVICE explicit Float8(float value) {
    const auto word = bit_cast<std::uint32_t>(value);
    const std::uint32_t magnitude = word & 0x7fffffffU;
    // Adding a number whose last bit is worth the smallest subnormal rounds to a multiple of that.
    constexpr float shifter = smallest * 0x1p23F;
    const std::uint32_t subnormal = bit_cast<std::uint32_t>(bit_cast<float>(magnitude) + shifter) -
                                    bit_cast<std::uint32_t>(shifter);
    const std::uint32_t normal =
        (magnitude - rebias + (1U << (dropped - 1)) - 1 + (magnitude >> dropped & 1U)) >> dropped;
    std::uint32_t code = magnitude < rebias + (1U << 23) ? subnormal : min_of(normal, largest);
    const std::uint32_t sign = Fnuz && code == 0 ? 0 : word >> 24 & 0x80U;
    if (magnitude >= infinity) code = Fnuz ? 0x80U : 0x7fU;
    if (has_infinity && magnitude == infinity) code = largest + 1;
    bits = static_cast<std::uint8_t>(sign | code);
  }

  CK_HOST_DEVICE explicit operator float() const {
    const std::uint32_t code = bits & 0x7fU;
    const auto subnormal = bit_cast<std::uint32_t>(static_cast<float>(code) * smallest);
    const std::uint32_t normal = (code << dropped) + rebias;
    std::uint32_t word = code >> MantissaBits == 0 ? subnormal : normal;
    if (Fnuz ? bits == 0x80U : code > largest) word = infinity | 0x400000U;
    if (has_infinity && code == largest + 1) word = infinity;
    return bit_cast<float>(word | (bits & 0x80U) << 24);
  }

 private:
  static constexpr std::uint32_t largest = Fnuz ? 0x7f : has_infinity ? 0x7b : 0x7e;
  static constexpr float smallest = 1.0F / (1 << (bias - 1 + MantissaBits));
  // Of a float's bits.
  static constexpr int dropped = 23 - MantissaBits;
  static constexpr std::uint32_t rebias = (127 - bias) << 23;
  static constexpr std::uint32_t infinity = 0x7f800000U;
};

}  // namespace detail::held

using float8_e4m3_t = detail::held::Float8<3, false>;      // OCP: up to 448.
using float8_e5m2_t = detail::held::Float8<2, false>;      // OCP: up to 57344, and infinities.
using float8_e4m3_fnuz_t = detail::held::Float8<3, true>;  // gfx942's: up to 240.
using float8_e5m2_fnuz_t = detail::held::Float8<2, true>;  // gfx942's: up to 57344.

}  // namespace ck::inline v1
