// The PTX behind each mma.sync row of the instruction table.
#pragma once

#include "ck/arch/registers.hpp"

namespace ck::inline v1::detail::arch {

#define CK_MMA_SYNC(shape_and_types, sum)                                \
  asm("mma.sync.aligned." shape_and_types                                \
      " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : sum(d[0]), sum(d[1]), sum(d[2]), sum(d[3])                       \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

template <MmaId Id, class Op = Instruction<Id>>
CK_DEVICE void multiply_one(typename Op::D& d, typename Op::A a, typename Op::B b) {
  using Input = typename Op::Input;
  if constexpr (std::is_same_v<Input, half_t>) {
    CK_MMA_SYNC("m16n8k16.row.col.f32.f16.f16.f32", "+f");
  } else if constexpr (std::is_same_v<Input, bfloat16_t>) {
    CK_MMA_SYNC("m16n8k16.row.col.f32.bf16.bf16.f32", "+f");
  } else if constexpr (std::is_same_v<Input, std::int8_t>) {
    CK_MMA_SYNC("m16n8k32.row.col.s32.s8.s8.s32", "+r");
  } else if constexpr (std::is_same_v<Input, tf32_t>) {
    CK_MMA_SYNC("m16n8k8.row.col.f32.tf32.tf32.f32", "+f");
  } else {
    const auto x = bit_cast<Vec<double, 2>>(a);
    asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6},"
        " {%0, %1, %2, %3};"
        : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
        : "d"(x[0]), "d"(x[1]), "d"(bit_cast<double>(b)));
  }
}
#undef CK_MMA_SYNC

// No plan for NVIDIA has it.
template <class A, class B, class... Operands>
CK_DEVICE void multiply_mx(Operands&...) = delete;

template <MmaId Id, class D, class A, class B, int Steps, int I, int J>
CK_DEVICE void outer_product(D (*d)[J], const A (&a)[Steps][J], const B (&b)[Steps][I]) {
  if constexpr (Instruction<Id>::family == Family::dl) {
    for_each_dot<Id>(d, a, b, PlainDot<typename Instruction<Id>::Input>{});
  } else {
    for_each_product(d, a, b, [](D& sum, const A& x, const B& y) { multiply_one<Id>(sum, x, y); });
  }
}

}  // namespace ck::inline v1::detail::arch
