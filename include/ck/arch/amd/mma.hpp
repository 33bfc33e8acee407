// The builtin behind each AMD row of the instruction table.
#pragma once

#include "ck/arch/chips.hpp"
#include "ck/arch/registers.hpp"

namespace ck::inline v1::detail::arch {

// What the builtins of CDNA 4 and gfx125x take; earlier ones take shorts.
#if __clang_major__ >= 17
using BuiltinBfloat = __bf16;
#else
using BuiltinBfloat = short;
#endif

// Only the rows that a kernel uses are instantiated, so a compiler need not know the others.
#define CK_MFMA(row, builtin, ...)                                                              \
  if constexpr (mma_info(Id).name == (row)) {                                                   \
    d = __builtin_amdgcn_##builtin(bit_cast<__VA_ARGS__>(a), bit_cast<__VA_ARGS__>(b), d, 0, 0, \
                                   0);                                                          \
  }

template <MmaId Id, class Op = Instruction<Id>>
CK_DEVICE void mfma(typename Op::D& d, typename Op::A a, typename Op::B b) {
  constexpr int values = sizeof(a) / sizeof(typename Op::Input);
  using Halves = Registers<_Float16, values>;
  using Shorts = Registers<short, values>;
  CK_MFMA("v_mfma_f32_16x16x16_f16", mfma_f32_16x16x16f16, Halves)
  CK_MFMA("v_mfma_f32_32x32x8_f16", mfma_f32_32x32x8f16, Halves)
  CK_MFMA("v_mfma_f32_16x16x16_bf16", mfma_f32_16x16x16bf16_1k, Shorts)
  CK_MFMA("v_mfma_f32_32x32x8_bf16", mfma_f32_32x32x8bf16_1k, Shorts)
  CK_MFMA("v_mfma_f32_16x16x8_bf16", mfma_f32_16x16x8bf16, Shorts)
  CK_MFMA("v_mfma_f32_32x32x4_bf16", mfma_f32_32x32x4bf16, Shorts)
  CK_MFMA("v_mfma_i32_16x16x32_i8", mfma_i32_16x16x32_i8, long)
  CK_MFMA("v_mfma_i32_32x32x16_i8", mfma_i32_32x32x16_i8, long)
  CK_MFMA("v_mfma_i32_16x16x16_i8", mfma_i32_16x16x16i8, int)
  CK_MFMA("v_mfma_i32_32x32x8_i8", mfma_i32_32x32x8i8, int)
  CK_MFMA("v_mfma_f32_16x16x4_f32", mfma_f32_16x16x4f32, float)
  CK_MFMA("v_mfma_f32_32x32x2_f32", mfma_f32_32x32x2f32, float)
  CK_MFMA("v_mfma_f64_16x16x4_f64", mfma_f64_16x16x4f64, double)
  CK_MFMA("v_mfma_f32_16x16x8_xf32", mfma_f32_16x16x8_xf32, Registers<float, 2>)
  CK_MFMA("v_mfma_f32_16x16x32_fp8_fp8", mfma_f32_16x16x32_fp8_fp8, long)
  CK_MFMA("v_mfma_f32_32x32x16_fp8_fp8", mfma_f32_32x32x16_fp8_fp8, long)
  CK_MFMA("v_mfma_f32_16x16x32_bf8_bf8", mfma_f32_16x16x32_bf8_bf8, long)
  CK_MFMA("v_mfma_f32_32x32x16_bf8_bf8", mfma_f32_32x32x16_bf8_bf8, long)
  CK_MFMA("v_mfma_f32_16x16x32_f16", mfma_f32_16x16x32_f16, Halves)
  CK_MFMA("v_mfma_f32_32x32x16_f16", mfma_f32_32x32x16_f16, Halves)
  CK_MFMA("v_mfma_f32_16x16x32_bf16", mfma_f32_16x16x32_bf16, Registers<BuiltinBfloat, values>)
  CK_MFMA("v_mfma_f32_32x32x16_bf16", mfma_f32_32x32x16_bf16, Registers<BuiltinBfloat, values>)
  CK_MFMA("v_mfma_i32_16x16x64_i8", mfma_i32_16x16x64_i8, Registers<int, Op::a_words>)
  CK_MFMA("v_mfma_i32_32x32x32_i8", mfma_i32_32x32x32_i8, Registers<int, Op::a_words>)
  if constexpr (mma_info(Id).name.ends_with("f8f6f4")) {
    // With scales of a literal 0, the compiler emits the instruction that has none.
    using Words = Registers<int, Op::a_words>;
    constexpr int format = mma_info(Id).input == DataType::e4m3 ? 0 : 1;
    const auto x = bit_cast<Words>(a), y = bit_cast<Words>(b);
    if constexpr (mma_info(Id).m == 16) {
      d = __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(x, y, d, format, format, 0, 0, 0, 0);
    } else {
      d = __builtin_amdgcn_mfma_scale_f32_32x32x64_f8f6f4(x, y, d, format, format, 0, 0, 0, 0);
    }
  }
}
#undef CK_MFMA

// Each scale is its word's lowest byte.
template <class A, class B, class D, int WordsOfA, int WordsOfB>
CK_DEVICE void multiply_mx(D& d, const Vec<std::uint32_t, WordsOfA>& a,
                           const Vec<std::uint32_t, WordsOfB>& b, int scale_a, int scale_b) {
  constexpr auto format = [](DataType type) {
    return type == DataType::e4m3 ? 0 : type == DataType::e5m2 ? 1 : 4;
  };
  constexpr int format_a = format(data_type<A>), format_b = format(data_type<B>);
  Registers<int, 8> x{}, y{};
  CK_UNROLL
  for (int i = 0; i < WordsOfA; ++i) x[i] = static_cast<int>(a[i]);
  CK_UNROLL
  for (int i = 0; i < WordsOfB; ++i) y[i] = static_cast<int>(b[i]);
  d = __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(x, y, d, format_a, format_b, 0, scale_a, 0,
                                                       scale_b);
}

// Each family has builtins of its own, for operands of its own length. The flags before the
// integer operands say that they are signed; all other flags and modifiers are off.
template <MmaId Id, class Op = Instruction<Id>>
CK_DEVICE void wmma(typename Op::D& d, typename Op::A a, typename Op::B b) {
  using enum DataType;
  constexpr DataType input = mma_info(Id).input;
  constexpr TargetSet family = mma_info(Id).targets;
  using Bfloat = std::conditional_t<family == Target::gfx125, BuiltinBfloat, short>;
  using Element = std::conditional_t<
      input == bf16, Bfloat,
      std::conditional_t<sizeof(typename Op::Input) == 1, int, typename Op::Input>>;
  using Operand = Registers<Element, sizeof(a) / sizeof(Element)>;
  const auto x = bit_cast<Operand>(a), y = bit_cast<Operand>(b);
#define CK_WMMA(target, type, builtin, ...)                    \
  if constexpr (family == Target::target && input == (type)) { \
    d = __builtin_amdgcn_wmma_##builtin(__VA_ARGS__);          \
  }
  CK_WMMA(rdna3, f16, f32_16x16x16_f16_w32, x, y, d)
  CK_WMMA(rdna3, bf16, f32_16x16x16_bf16_w32, x, y, d)
  CK_WMMA(rdna3, i8, i32_16x16x16_iu8_w32, true, x, true, y, d, false)
  CK_WMMA(rdna4, f16, f32_16x16x16_f16_w32_gfx12, x, y, d)
  CK_WMMA(rdna4, bf16, f32_16x16x16_bf16_w32_gfx12, x, y, d)
  CK_WMMA(rdna4, i8, i32_16x16x16_iu8_w32_gfx12, true, x, true, y, d, false)
  CK_WMMA(rdna4, e4m3, f32_16x16x16_fp8_fp8_w32_gfx12, x, y, d)
  CK_WMMA(rdna4, e5m2, f32_16x16x16_bf8_bf8_w32_gfx12, x, y, d)
  CK_WMMA(gfx125, f16, f32_16x16x32_f16, false, x, false, y, 0, d, false, false)
  CK_WMMA(gfx125, bf16, f32_16x16x32_bf16, false, x, false, y, 0, d, false, false)
  CK_WMMA(gfx125, f32, f32_16x16x4_f32, false, x, false, y, 0, d, false, false)
  CK_WMMA(gfx125, i8, i32_16x16x64_iu8, true, x, true, y, d, false, false)
  CK_WMMA(gfx125, e4m3, f32_16x16x64_fp8_fp8, x, y, 0, d, false, false)
  CK_WMMA(gfx125, e5m2, f32_16x16x64_bf8_bf8, x, y, 0, d, false, false)
#undef CK_WMMA
}

template <class Input, class Accumulator, class Pack>
CK_DEVICE Accumulator dot(Pack a, Pack b, Accumulator sum) {
  constexpr DataType input = data_type<Input>;
  constexpr bool has_dot = compiling_chip.has_dot;
  if constexpr (input == DataType::f16 && has_dot && !compiling_for_any(Target::gfx125)) {
    using Halves = Registers<_Float16, 2>;
    return __builtin_amdgcn_fdot2(bit_cast<Halves>(a), bit_cast<Halves>(b), sum, false);
  } else if constexpr (input == DataType::i8 && compiling_for_any(targets::with_wmma)) {
    return __builtin_amdgcn_sudot4(true, bit_cast<int>(a), true, bit_cast<int>(b), sum, false);
  } else if constexpr (input == DataType::i8 && has_dot) {
    return __builtin_amdgcn_sdot4(bit_cast<int>(a), bit_cast<int>(b), sum, false);
  } else {
    return PlainDot<Input>{}(a, b, sum);
  }
}

template <MmaId Id, class Op = Instruction<Id>>
CK_DEVICE void multiply_one(typename Op::D& d, typename Op::A a, typename Op::B b) {
  if constexpr (Op::family == Family::xdl) {
    mfma<Id>(d, a, b);
  } else {
    wmma<Id>(d, a, b);
  }
}

template <MmaId Id, class D, class A, class B, int Steps, int I, int J>
CK_DEVICE void outer_product(D (*d)[J], const A (&a)[Steps][J], const B (&b)[Steps][I]) {
  using Op = Instruction<Id>;
  if constexpr (Op::family != Family::dl) {
    for_each_product(d, a, b, [](D& sum, const A& x, const B& y) { multiply_one<Id>(sum, x, y); });
  } else {
    for_each_dot<Id>(d, a, b, [](auto... in) { return dot<typename Op::Input>(in...); });
    // Without these empty statements, the compiler moves all of a K tile's products after all of
    // its LDS reads, which takes twice the registers.
    CK_UNROLL
    for (int i = 0; i < I * J * Op::d_values; ++i) {
      asm volatile("" : "+v"(d[i / Op::d_values / J][i / Op::d_values % J][i % Op::d_values]));
    }
  }
}

}  // namespace ck::inline v1::detail::arch
