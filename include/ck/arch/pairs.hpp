// Arithmetic on the narrow numbers that share a register, as widening them needs.
#pragma once

#include <cstdint>

#include "ck/arch/registers.hpp"

namespace ck::inline v1::detail::arch {

// Whether a chip has instructions on pairs of a 16-bit type. No AMD chip that they would help has
// them for bf16.
#if defined(CK_BACKEND_CUDA)
template <class T>
inline constexpr bool has_pair_arithmetic = true;
#else
template <class T>
inline constexpr bool has_pair_arithmetic = std::is_same_v<T, half_t>;
#endif

#if defined(__CUDACC__)
#define CK_ON_PAIRS(name, operands, ...)                      \
  if constexpr (std::is_same_v<T, half_t>) {                  \
    asm(name ".rn.f16x2 " operands : "+r"(x) : __VA_ARGS__);  \
  } else {                                                    \
    asm(name ".rn.bf16x2 " operands : "+r"(x) : __VA_ARGS__); \
  }                                                           \
  return x
#else
// Applies an operation to both numbers of some pairs. It must be exact in a float.
template <class T, class F, class... Word>
CK_DEVICE std::uint32_t on_pairs(const F& operation, Word... pairs) {
#if defined(__HIP__)
  if constexpr (std::is_same_v<T, half_t>) {
    return bit_cast<std::uint32_t>(operation(bit_cast<Registers<half_t, 2> >(pairs)...));
  }
#endif
  const auto at = [&](int i) {
    return convert<T>(operation(convert<float>(bit_cast<Vec<T, 2> >(pairs)[i])...));
  };
  return bit_cast<std::uint32_t>(Vec<T, 2>{at(0), at(1)});
}
#endif

template <class T>
CK_DEVICE std::uint32_t subtract_pairs(std::uint32_t x, std::uint32_t y) {
#if defined(__CUDACC__)
  CK_ON_PAIRS("sub", "%0, %0, %1;", "r"(y));
#else
  return on_pairs<T>([](auto a, auto b) { return a - b; }, x, y);
#endif
}

template <class T>
CK_DEVICE std::uint32_t multiply_pairs(std::uint32_t x, std::uint32_t y) {
#if defined(__CUDACC__)
  CK_ON_PAIRS("mul", "%0, %0, %1;", "r"(y));
#else
  return on_pairs<T>([](auto a, auto b) { return a * b; }, x, y);
#endif
}

// For products that T holds exactly, so that it does not matter whether this is fused.
template <class T>
CK_DEVICE std::uint32_t multiply_add_pairs(std::uint32_t x, std::uint32_t y, std::uint32_t z) {
#if defined(__CUDACC__)
  CK_ON_PAIRS("fma", "%0, %0, %1, %2;", "r"(y), "r"(z));
#else
  return on_pairs<T>([](auto a, auto b, auto c) { return a * b + c; }, x, y, z);
#endif
}

#undef CK_ON_PAIRS

// The same byte of two words, each under a byte of zeros. That of `low` must be below 128, since
// NVIDIA's instruction can only repeat its sign.
template <int Byte>
CK_DEVICE std::uint32_t spread_bytes(std::uint32_t low, std::uint32_t high) {
#if defined(__HIP__)
  return __builtin_amdgcn_perm(high, low, 0x0c040c00 + Byte * 0x10001);
#elif defined(__CUDACC__)
  asm("prmt.b32 %0, %0, %1, %2;" : "+r"(low) : "r"(high), "n"(0x8480 + Byte * 0x101));
  return low;
#else
  return (low >> 8 * Byte & 0xff) | (high >> 8 * Byte & 0xff) << 16;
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
  // The sum hides a constant that ptxas would otherwise copy to a register before each use.
  std::uint32_t bytes = 0;
  asm("prmt.b32 %0, %1, %2, %3;"
      : "=r"(bytes)
      : "r"(low + threadIdx.z), "r"(high), "r"((word & 0x77777777) >> 16 * Half));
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

// Two neighbouring elements of a word, as a word of a 16-bit type. Only CDNA 4 takes a scale,
// of which it uses the exponent.
template <class To, class From, int Pair>
  requires has_widening<To, From>
CK_DEVICE std::uint32_t widen_pair([[maybe_unused]] std::uint32_t word,
                                   [[maybe_unused]] float scale = 1) {
  std::uint32_t pair = 0;
#if defined(__CUDA_ARCH__)
  asm("cvt.rn.f16x2.e4m3x2 %0, %1;"
      : "=r"(pair)
      : "h"(static_cast<std::uint16_t>(word >> 16 * Pair)));
#elif defined(__gfx950__)
  constexpr bool to_half = std::is_same_v<To, half_t>;
  if constexpr (std::is_same_v<From, float8_e4m3_t>) {
    pair =
        to_half
            ? bit_cast<std::uint32_t>(__builtin_amdgcn_cvt_scalef32_pk_f16_fp8(word, scale, Pair))
            : bit_cast<std::uint32_t>(__builtin_amdgcn_cvt_scalef32_pk_bf16_fp8(word, scale, Pair));
  } else {
    pair =
        to_half
            ? bit_cast<std::uint32_t>(__builtin_amdgcn_cvt_scalef32_pk_f16_fp4(word, scale, Pair))
            : bit_cast<std::uint32_t>(__builtin_amdgcn_cvt_scalef32_pk_bf16_fp4(word, scale, Pair));
  }
#endif
  return pair;
}

}  // namespace ck::inline v1::detail::arch
