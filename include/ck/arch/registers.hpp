// The registers that an instruction takes, and the arithmetic that needs no special instruction.
#pragma once

#include <cstdint>

#include "ck/arch/mma.hpp"

namespace ck::inline v1::detail::arch {

// Native vectors keep clang from splitting an accumulator and copying its parts around.
#if defined(__HIP__)
template <class T, int N>
using Registers = T __attribute__((ext_vector_type(N)));
#else
template <class T, int N>
using Registers = Vec<T, N>;
#endif

template <MmaId Id>
struct Operands {
  using Input = TypeOf<mma_info(Id).input>;
  using Sum = AccumulatorOf<Input>;
  static constexpr Family family = mma_info(Id).family;
  static constexpr int a_words = mma_info(Id).a.values.size() * int{sizeof(Input)} / 4;
  static constexpr int b_words = mma_info(Id).b.values.size() * int{sizeof(Input)} / 4;
  static constexpr int d_values = mma_info(Id).d.values.size();

  using A = Vec<std::uint32_t, a_words>;
  using B = Vec<std::uint32_t, b_words>;
  using D = Registers<Sum, d_values>;
};

// DL where the chip has no dot instruction for the type.
template <MmaId Id, class Op = Operands<Id>>
CK_DEVICE void multiply_in_lane(typename Op::D& d, typename Op::A a, typename Op::B b) {
  using Sum = typename Op::Sum;
  constexpr int k = sizeof(a) / sizeof(typename Op::Input);
  const auto x = bit_cast<Vec<typename Op::Input, k>>(a);
  const auto y = bit_cast<Vec<typename Op::Input, k>>(b);
  CK_UNROLL
  for (int i = 0; i < k; ++i) d[0] = multiply_add<Sum>(Sum(x[i]), Sum(y[i]), d[0]);
}

// Issues multiply(d[i][j], a[s][j], b[s][i]). Consecutive instructions use different accumulators,
// so that none waits for the one before.
template <class D, class A, class B, int Steps, int I, int J, class F>
CK_DEVICE void for_each_product(D (*d)[J], const A (&a)[Steps][J], const B (&b)[Steps][I],
                                const F& multiply) {
  CK_UNROLL
  for (int s = 0; s < Steps; ++s) {
    CK_UNROLL
    for (int i = 0; i < I; ++i) {
      CK_UNROLL
      for (int j = 0; j < J; ++j) multiply(d[i][j], a[s][j], b[s][i]);
    }
  }
}

// Ends a branch that must not be merged with its like. Merged, they would choose between registers
// by address, and so move them all to scratch memory.
CK_DEVICE void keep_branch_apart() { asm volatile(""); }

// A window on global memory, as AMD's buffer descriptors give: loads past its size yield zeros.
struct Buffer {
  const std::byte* base;
  std::uint32_t size;
};

// The largest Buffer, and so the offset that switches a lane's load off.
inline constexpr std::uint32_t out_of_range = 1U << 31;

}  // namespace ck::inline v1::detail::arch
