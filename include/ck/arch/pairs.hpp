// Arithmetic on the narrow numbers that share a register, as widening them needs.
#pragma once

#include <cstdint>

#include "ck/arch/registers.hpp"

namespace ck::inline v1::detail::arch {

// Whether subtract_pairs() takes a 16-bit type. No AMD chip that it would help has it for bf16.
#if defined(CK_BACKEND_CUDA)
template <class T>
inline constexpr bool subtracts_pairs = true;
#else
template <class T>
inline constexpr bool subtracts_pairs = std::is_same_v<T, half_t>;
#endif

template <class T>
  requires subtracts_pairs<T>
CK_DEVICE std::uint32_t subtract_pairs(std::uint32_t x, std::uint32_t y) {
#if defined(__HIP__)
  using Halves = Registers<half_t, 2>;
  return bit_cast<std::uint32_t>(bit_cast<Halves>(x) - bit_cast<Halves>(y));
#elif defined(__CUDACC__)
  if constexpr (std::is_same_v<T, half_t>) {
    asm("sub.rn.f16x2 %0, %0, %1;" : "+r"(x) : "r"(y));
  } else {
    asm("sub.rn.bf16x2 %0, %0, %1;" : "+r"(x) : "r"(y));
  }
  return x;
#else
  auto halves = bit_cast<Vec<half_t, 2> >(x);
  for (int i = 0; i < 2; ++i) halves[i] -= bit_cast<Vec<half_t, 2> >(y)[i];
  return bit_cast<std::uint32_t>(halves);
#endif
}

// The bits of `word` that Mask has, and those of Bits. ptxas would take two instructions for that.
template <std::uint32_t Mask, std::uint32_t Bits>
CK_DEVICE std::uint32_t masked_or(std::uint32_t word) {
#if defined(__CUDA_ARCH__)
  asm("lop3.b32 %0, %0, %1, %2, 0xea;" : "+r"(word) : "n"(Mask), "n"(Bits));
  return word;
#else
  return (word & Mask) | Bits;
#endif
}

// Two halves, each times 2^Exponent.
template <int Exponent>
CK_DEVICE std::uint32_t scale_halves(std::uint32_t pair) {
  constexpr std::uint32_t scales = (15 + Exponent) * 0x04000400U;
#if defined(__HIP__)
  using Halves = Registers<half_t, 2>;
  return bit_cast<std::uint32_t>(bit_cast<Halves>(pair) * bit_cast<Halves>(std::uint32_t{scales}));
#elif defined(__CUDACC__)
  asm("mul.rn.f16x2 %0, %0, %1;" : "+r"(pair) : "r"(scales));
  return pair;
#else
  auto halves = bit_cast<Vec<half_t, 2> >(pair);
  for (half_t& half : halves.values) half *= bit_cast<Vec<half_t, 2> >(scales)[0];
  return bit_cast<std::uint32_t>(halves);
#endif
}

// Byte i of the result is the byte of Table that the low three bits of a word's half byte
// 4 * Half + i select.
template <std::uint64_t Table, int Half>
CK_DEVICE std::uint32_t look_up(std::uint32_t word) {
  [[maybe_unused]] constexpr auto low = static_cast<std::uint32_t>(Table),
                                  high = static_cast<std::uint32_t>(Table >> 32);
#if defined(__HIP__)
  const std::uint32_t spread =
      __builtin_amdgcn_perm(word >> 4, word, 0x05010400 + Half * 0x02020202);
  return __builtin_amdgcn_perm(high, low, spread & 0x07070707);
#elif defined(__CUDACC__)
  std::uint32_t bytes = 0;
  asm("prmt.b32 %0, %1, %2, %3;"
      : "=r"(bytes)
      : "r"(low), "r"(high), "r"((word & 0x77777777) >> 16 * Half));
  return bytes;
#else
  std::uint32_t bytes = 0;
  for (int i = 0; i < 4; ++i)
    bytes |= (Table >> 8 * (word >> (16 * Half + 4 * i) & 7) & 0xff) << 8 * i;
  return bytes;
#endif
}

// Whether widen_pair() has an instruction from one type to another.
template <class To, class From>
inline constexpr bool has_widening =
#if defined(__CUDA_ARCH__)
    std::is_same_v<To, half_t> && std::is_same_v<From, float8_e4m3_t>;
#elif defined(__gfx950__)
    std::is_same_v<From, float8_e4m3_t> || std::is_same_v<From, float4_e2m1x2_t>;
#else
    false;
#endif

// Two neighbouring elements of a word, as a word of a 16-bit type.
template <class To, class From, int Pair>
  requires has_widening<To, From>
CK_DEVICE std::uint32_t widen_pair([[maybe_unused]] std::uint32_t word) {
  std::uint32_t pair = 0;
#if defined(__CUDA_ARCH__)
  asm("cvt.rn.f16x2.e4m3x2 %0, %1;"
      : "=r"(pair)
      : "h"(static_cast<std::uint16_t>(word >> 16 * Pair)));
#elif defined(__gfx950__)
  constexpr bool to_half = std::is_same_v<To, half_t>;
  if constexpr (std::is_same_v<From, float8_e4m3_t>) {
    pair = to_half
               ? bit_cast<std::uint32_t>(__builtin_amdgcn_cvt_scalef32_pk_f16_fp8(word, 1, Pair))
               : bit_cast<std::uint32_t>(__builtin_amdgcn_cvt_scalef32_pk_bf16_fp8(word, 1, Pair));
  } else {
    pair = to_half
               ? bit_cast<std::uint32_t>(__builtin_amdgcn_cvt_scalef32_pk_f16_fp4(word, 1, Pair))
               : bit_cast<std::uint32_t>(__builtin_amdgcn_cvt_scalef32_pk_bf16_fp4(word, 1, Pair));
  }
#endif
  return pair;
}

}  // namespace ck::inline v1::detail::arch
