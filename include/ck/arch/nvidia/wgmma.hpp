// Hopper's warpgroup matrix instruction, which reads both operands from shared memory.
#pragma once

#include <cstdint>

#include "ck/core/types.hpp"

namespace ck::inline v1::detail::arch {

// Describes a tile that TMA laid out in swizzled lines of 32, 64 or 128 bytes. Groups of eight
// lines follow each other; `subtile_bytes` is the step along M or N where those run along the
// lines.
CK_DEVICE std::uint64_t wgmma_descriptor(std::uint32_t address, int line_bytes, int subtile_bytes) {
  const std::uint64_t swizzle = line_bytes == 128 ? 1 : line_bytes == 64 ? 2 : 3;
  return (address & 0x3ffffU) >> 4 | std::uint64_t(subtile_bytes >> 4) << 16 |
         std::uint64_t(8 * line_bytes >> 4) << 32 | swizzle << 62;
}

CK_DEVICE std::uint64_t advance_descriptor(std::uint64_t descriptor, std::uint32_t bytes) {
  auto words = bit_cast<Vec<std::uint32_t, 2>>(descriptor);
  words[0] += bytes >> 4;
  return bit_cast<std::uint64_t>(words);
}

CK_DEVICE void wgmma_begin() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
CK_DEVICE void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int Pending>
CK_DEVICE void wgmma_wait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

// Keeps the compiler from moving uses of the accumulators across a wait.
CK_DEVICE void pin(float& accumulator) { asm volatile("" : "+f"(accumulator)::"memory"); }
CK_DEVICE void pin(std::int32_t& accumulator) { asm volatile("" : "+r"(accumulator)::"memory"); }

// The accumulators are operands 3 and up. With the others first, every width can share these lists.
// clang-format off
#define CK_ACCS_16(X) X(4) X(5) X(6) X(7) X(8) X(9) X(10)
#define CK_ACCS_32(X) CK_ACCS_16(X) X(11) X(12) X(13) X(14) X(15) X(16) X(17) X(18)
#define CK_ACCS_48(X) CK_ACCS_32(X) X(19) X(20) X(21) X(22) X(23) X(24) X(25) X(26)
#define CK_ACCS_64(X) CK_ACCS_48(X) X(27) X(28) X(29) X(30) X(31) X(32) X(33) X(34)
#define CK_ACCS_80(X) CK_ACCS_64(X) X(35) X(36) X(37) X(38) X(39) X(40) X(41) X(42)
#define CK_ACCS_96(X) CK_ACCS_80(X) X(43) X(44) X(45) X(46) X(47) X(48) X(49) X(50)
#define CK_ACCS_112(X) CK_ACCS_96(X) X(51) X(52) X(53) X(54) X(55) X(56) X(57) X(58)
#define CK_ACCS_128(X) CK_ACCS_112(X) X(59) X(60) X(61) X(62) X(63) X(64) X(65) X(66)
#define CK_ACCS_144(X) CK_ACCS_128(X) X(67) X(68) X(69) X(70) X(71) X(72) X(73) X(74)
#define CK_ACCS_160(X) CK_ACCS_144(X) X(75) X(76) X(77) X(78) X(79) X(80) X(81) X(82)
#define CK_ACCS_176(X) CK_ACCS_160(X) X(83) X(84) X(85) X(86) X(87) X(88) X(89) X(90)
#define CK_ACCS_192(X) CK_ACCS_176(X) X(91) X(92) X(93) X(94) X(95) X(96) X(97) X(98)
#define CK_ACCS_208(X) CK_ACCS_192(X) X(99) X(100) X(101) X(102) X(103) X(104) X(105) X(106)
#define CK_ACCS_224(X) CK_ACCS_208(X) X(107) X(108) X(109) X(110) X(111) X(112) X(113) X(114)
#define CK_ACCS_240(X) CK_ACCS_224(X) X(115) X(116) X(117) X(118) X(119) X(120) X(121) X(122)
#define CK_ACCS_256(X) CK_ACCS_240(X) X(123) X(124) X(125) X(126) X(127) X(128) X(129) X(130)
// clang-format on
#define CK_ACC_TEXT(i) ", %" #i
#define CK_ACC_f(i) , "+f"(d[(i) - 3])
#define CK_ACC_r(i) , "+r"(d[(i) - 3])
#define CK_WGMMA_INTO(kind, n, k, types, options)                                           \
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %2, 0; wgmma.mma_async.sync.aligned.m64n" #n \
               "k" #k types " {%3" CK_ACCS_##n(CK_ACC_TEXT) "}, %0, %1, p" options "; }"    \
               : "+l"(a), "+l"(b), "+r"(accumulate)CK_ACC_##kind(3) CK_ACCS_##n(CK_ACC_##kind))
#define CK_WGMMA(n, k, type, transposes) \
  CK_WGMMA_INTO(f, n, k, ".f32." type "." type, ", 1, 1" transposes)
#define CK_WGMMA_OF(n, type)                                                 \
  if constexpr (!TransposeA && !TransposeB) CK_WGMMA(n, 16, type, ", 0, 0"); \
  if constexpr (!TransposeA && TransposeB) CK_WGMMA(n, 16, type, ", 0, 1");  \
  if constexpr (TransposeA && !TransposeB) CK_WGMMA(n, 16, type, ", 1, 0");  \
  if constexpr (TransposeA && TransposeB) CK_WGMMA(n, 16, type, ", 1, 1");
#define CK_WGMMA_FOR(n)                                                        \
  if constexpr (2 * Count == (n) && std::is_same_v<T, half_t>) {               \
    CK_WGMMA_OF(n, "f16")                                                      \
  } else if constexpr (2 * Count == (n) && sizeof(T) == 2) {                   \
    CK_WGMMA_OF(n, "bf16")                                                     \
  } else if constexpr (2 * Count == (n) && std::is_same_v<T, float8_e4m3_t>) { \
    CK_WGMMA(n, 32, "e4m3", "");                                               \
  } else if constexpr (2 * Count == (n) && std::is_same_v<T, std::int8_t>) {   \
    CK_WGMMA_INTO(r, n, 32, ".s32.s8.s8", "");                                 \
  } else if constexpr (2 * Count == (n)) {                                     \
    CK_WGMMA(n, 32, "e5m2", "");                                               \
  }

// d (64 x 2 * Count) = a (64 x 32 bytes) * b, plus d itself unless `accumulate` is 0. An operand is
// transposed if K is not contiguous in it, which only 16-bit types allow.
template <class T, bool TransposeA, bool TransposeB, int Count>
CK_DEVICE void wgmma(AccumulatorOf<T> (&d)[Count], std::uint64_t a, std::uint64_t b,
                     int accumulate) {
  CK_WGMMA_FOR(16)
  CK_WGMMA_FOR(32)
  CK_WGMMA_FOR(48)
  CK_WGMMA_FOR(64)
  CK_WGMMA_FOR(80)
  CK_WGMMA_FOR(96)
  CK_WGMMA_FOR(112)
  CK_WGMMA_FOR(128)
  CK_WGMMA_FOR(144)
  CK_WGMMA_FOR(160)
  CK_WGMMA_FOR(176)
  CK_WGMMA_FOR(192)
  CK_WGMMA_FOR(208)
  CK_WGMMA_FOR(224)
  CK_WGMMA_FOR(240)
  CK_WGMMA_FOR(256)
}

#undef CK_WGMMA_FOR
#undef CK_WGMMA_OF
#undef CK_WGMMA
#undef CK_WGMMA_INTO
#undef CK_ACC_f
#undef CK_ACC_r
#undef CK_ACC_TEXT
#undef CK_ACCS_16
#undef CK_ACCS_32
#undef CK_ACCS_48
#undef CK_ACCS_64
#undef CK_ACCS_80
#undef CK_ACCS_96
#undef CK_ACCS_112
#undef CK_ACCS_128
#undef CK_ACCS_144
#undef CK_ACCS_160
#undef CK_ACCS_176
#undef CK_ACCS_192
#undef CK_ACCS_208
#undef CK_ACCS_224
#undef CK_ACCS_240
#undef CK_ACCS_256

// Two floats as one word of T.
template <class T>
CK_DEVICE std::uint32_t pack_pair(float low, float high) {
  std::uint32_t pair = 0;
  if constexpr (std::is_same_v<T, half_t>) {
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  } else {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  }
  return pair;
}

// Stores four 8 x 8 matrices that a warp holds as it does accumulators. Each lane names one row's
// address.
CK_DEVICE void store_matrices(std::uint32_t address, const Chunk& pairs) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(address),
               "r"(pairs[0]), "r"(pairs[1]), "r"(pairs[2]), "r"(pairs[3])
               : "memory");
}

// The reverse.
CK_DEVICE Chunk load_matrices(std::uint32_t address) {
  Chunk pairs;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(pairs[0]), "=r"(pairs[1]), "=r"(pairs[2]), "=r"(pairs[3])
               : "r"(address)
               : "memory");
  return pairs;
}

// Moves registers between the warpgroups of a block.
template <int Registers>
CK_DEVICE void shrink_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Registers));
}

template <int Registers>
CK_DEVICE void grow_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Registers));
}

}  // namespace ck::inline v1::detail::arch
