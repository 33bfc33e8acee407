// Fast forms of a few functions. They need no device library.
#pragma once

#include "ck/core/macros.hpp"

namespace ck::inline v1::detail::arch {

// This and the next are good to a bit or two.
CK_HOST_DEVICE float exp2(float x) {
#if defined(__CUDA_ARCH__)
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#elif defined(__HIP_DEVICE_COMPILE__) && __clang_major__ >= 17
  return __builtin_amdgcn_exp2f(x);
#else
  return __builtin_exp2f(x);
#endif
}

CK_HOST_DEVICE float reciprocal(float x) {
#if defined(__CUDA_ARCH__)
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#elif defined(__HIP_DEVICE_COMPILE__)
  return __builtin_amdgcn_rcpf(x);
#else
  return 1 / x;
#endif
}

// x, or the lowest finite float for minus infinity, whose product with 0 would be NaN.
CK_HOST_DEVICE float finite_below(float x) {
  constexpr float lowest = -0x1.fffffep127F;
#if defined(__CUDA_ARCH__)
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(lowest));
  return x;
#else
  return x < lowest ? lowest : x;
#endif
}

// x / (1 + 2^exponent), which tends to 0 as x falls.
CK_HOST_DEVICE float gated(float x, float exponent) {
#if __FINITE_MATH_ONLY__
  if (exponent > 126) return 0;  // With -ffast-math, an infinite power need not give that.
#endif
  return finite_below(x) * reciprocal(1 + exp2(exponent));
}

// x (1 + tanh(u)) / 2, for u = x (linear + cubic x^2). Hopper's tanh takes half the time of an
// exp2 and a reciprocal, and measures 16 bits, of which PTX promises 11.
CK_HOST_DEVICE float gated_by_tanh(float x, float linear, float cubic) {
#if defined(__CUDA_ARCH__)
  float u = x * (cubic * x * x + linear);
  asm("tanh.approx.f32 %0, %0;" : "+f"(u));
  const float half = finite_below(x / 2);
  return fmaf(half, u, half);
#else
  constexpr float to_exponent = -2.88539008F;
  return gated(x, x * (to_exponent * cubic * x * x + to_exponent * linear));
#endif
}

}  // namespace ck::inline v1::detail::arch
