// Hints on instruction order. AMD's compiler needs them to overlap memory and matrix work; they
// change no result, and do nothing on other back ends.
#pragma once

#include "ck/arch/chips.hpp"
#include "ck/core/math.hpp"

namespace ck::inline v1::detail::arch {

// No instruction moves across this.
CK_DEVICE void schedule_fence() {
#if defined(__HIP__)
  __builtin_amdgcn_sched_barrier(0);
#endif
}

// Comes between a stretch's memory instructions and its products. A compiler that cannot interleave
// them would leave the memory instructions to the end, where nothing covers their latency.
CK_DEVICE void start_products() {
#if defined(__HIP__) && __clang_major__ < 17
  schedule_fence();
#endif
}

// Asks for an accumulator in CDNA's second register file. Without a request, recent compilers
// put all in the first, and then copy and spill those that do not fit.
template <class Accumulator>
CK_DEVICE void keep_in_matrix_registers([[maybe_unused]] Accumulator& accumulator) {
#if defined(__HIP_DEVICE_COMPILE__) && __clang_major__ >= 17
  if constexpr (compiling_for_any(targets::cdna2_up)) asm volatile("" : "+a"(accumulator));
#endif
}

// Where waves compete for a SIMD, the higher priority issues first.
template <int Priority>
CK_DEVICE void set_priority() {
#if defined(__HIP__)
  __builtin_amdgcn_s_setprio(Priority);
#endif
}

// The memory instructions in a stretch of code between two fences.
struct InstructionMix {
  int lds_reads = 0;
  int lds_writes = 0;
  int global_loads = 0;
};

// Ends such a stretch. Its memory instructions are spread evenly among the matrix instructions, but
// for the last quarter of those, which covers their latency.
template <int Products, InstructionMix Mix>
CK_DEVICE void interleave() {
#if defined(__HIP__) && __clang_major__ >= 17
  constexpr int matrix = 0x8, global_load = 0x20, lds_read = 0x100, lds_write = 0x200;
  constexpr int spread = Products - Products / 4;
  constexpr int slots = min_of(spread, max_of(Mix.lds_reads, Mix.global_loads));
  static_for<slots>([](auto slot) {
    constexpr auto share = [](int all) {
      return all * (decltype(slot)::value + 1) / slots - all * decltype(slot)::value / slots;
    };
    constexpr int reads = share(Mix.lds_reads), writes = share(Mix.lds_writes);
    constexpr int loads = share(Mix.global_loads), products = share(spread);
    if constexpr (reads > 0) __builtin_amdgcn_sched_group_barrier(lds_read, reads, 0);
    if constexpr (writes > 0) __builtin_amdgcn_sched_group_barrier(lds_write, writes, 0);
    if constexpr (loads > 0) __builtin_amdgcn_sched_group_barrier(global_load, loads, 0);
    __builtin_amdgcn_sched_group_barrier(matrix, products, 0);
  });
#endif
  schedule_fence();
}

}  // namespace ck::inline v1::detail::arch
