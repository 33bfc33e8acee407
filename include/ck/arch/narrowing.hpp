// Rounds floats to the 8-bit and 4-bit types of quantised matrices.
#pragma once

#include <cstdint>
#include <type_traits>

#include "ck/arch/arch.hpp"

namespace ck::inline v1::detail::arch {

// The largest finite number of such a type.
template <class T>
inline constexpr float largest_of = std::is_same_v<T, float4_e2m1x2_t>      ? 6
                                    : std::is_same_v<T, float8_e4m3_fnuz_t> ? 240
                                    : std::is_same_v<T, float8_e4m3_t>      ? 448
                                                                            : 57344;

// The codes rise in steps of 0.5 up to 2, of 1 up to 4, and then of 2. So a code is the least of
// three straight lines, each of which is rounded by adding 2^23.
CK_DEVICE std::uint32_t e2m1_code(float value) {
  constexpr float shifter = 0x1p23F;
  const float magnitude = __builtin_fabsf(value);
  const auto line = [magnitude](float slope, float start) CK_INLINE {
    return bit_cast<std::uint32_t>(multiply_add(magnitude, slope, shifter + start));
  };
  const std::uint32_t code = min_of(min_of(line(2, 0), line(1, 2)),
                                    min_of(line(0.5F, 4), bit_cast<std::uint32_t>(shifter + 7)));
  return (code & 7) | (bit_cast<std::uint32_t>(value) >> 28 & 8);
}

#if defined(__gfx942__) || defined(__gfx950__) || defined(__gfx1200__) || defined(__gfx1201__)

// gfx942's instruction gives FNUZ, and the later chips' OCP.
inline constexpr bool rounds_to_fnuz = compiling_for_any(Target::cdna3);

// The instruction does not saturate by itself.
template <class T>
CK_DEVICE std::uint32_t round_four(Vec<float, 4> values, float limit) {
  CK_UNROLL
  for (float& value : values.values) value = __builtin_amdgcn_fmed3f(value, -limit, limit);
  if constexpr (T::mantissa_bits == 3) {
    const int low = __builtin_amdgcn_cvt_pk_fp8_f32(values[0], values[1], 0, false);
    return __builtin_amdgcn_cvt_pk_fp8_f32(values[2], values[3], low, true);
  } else {
    const int low = __builtin_amdgcn_cvt_pk_bf8_f32(values[0], values[1], 0, false);
    return __builtin_amdgcn_cvt_pk_bf8_f32(values[2], values[3], low, true);
  }
}

template <class T>
CK_DEVICE std::uint32_t float8_codes(Vec<float, 4> values) {
  if constexpr (T::fnuz == rounds_to_fnuz) {
    return round_four<T>(values, largest_of<T>);
  } else if constexpr (T::fnuz) {
    return bit_cast<std::uint32_t>(converted<T>(values));
  } else {
    // A number has the same code in OCP as its half has in FNUZ, which only lacks a negative zero.
    const auto words = bit_cast<Chunk>(values);
    const std::uint32_t signs = permute_bytes<0x5410>(permute_bytes<0x73>(words[0], words[1]),
                                                      permute_bytes<0x73>(words[2], words[3]));
    CK_UNROLL
    for (float& value : values.values) value *= 0.5F;
    return round_four<T>(values, largest_of<T> / 2) | (signs & 0x80808080U);
  }
}

#else

template <class T>
CK_DEVICE std::uint32_t float8_codes(Vec<float, 4> values) {
#if defined(__CUDA_ARCH__)
  if constexpr (!T::fnuz) {
    Vec<std::uint16_t, 2> pairs;
    CK_UNROLL
    for (int i = 0; i < 2; ++i) {
      const float low = values[2 * i], high = values[2 * i + 1];
      if constexpr (T::mantissa_bits == 3) {
        asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(pairs[i]) : "f"(high), "f"(low));
      } else {
        asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;" : "=h"(pairs[i]) : "f"(high), "f"(low));
      }
    }
    return bit_cast<std::uint32_t>(pairs);
  } else {
    return bit_cast<std::uint32_t>(converted<T>(values));
  }
#else
  return bit_cast<std::uint32_t>(converted<T>(values));
#endif
}

#endif

// The codes of four finite numbers, from the lowest bits up. They round to nearest, with ties to
// even, and saturate.
template <class T>
CK_DEVICE std::uint32_t codes_of(const Vec<float, 4>& values) {
  if constexpr (std::is_same_v<T, float4_e2m1x2_t>) {
    std::uint32_t codes = 0;
    CK_UNROLL
    for (int i = 0; i < 4; ++i) codes |= e2m1_code(values[i]) << 4 * i;
    return codes;
  } else {
    return float8_codes<T>(values);
  }
}

}  // namespace ck::inline v1::detail::arch
