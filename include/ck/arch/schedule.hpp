// Hints on instruction order. AMD's compiler needs them to overlap memory and matrix work; they
// change no result, and do nothing on other back ends.
#pragma once

#include <cstdint>

#include "ck/arch/chips.hpp"
#include "ck/core/math.hpp"

namespace ck::inline v1::detail::arch {

// No instruction moves across this.
CK_DEVICE void schedule_fence() {
#if defined(__HIP__)
  __builtin_amdgcn_sched_barrier(0);
#endif
}

// Unoptimised code for AMD gives each inlined variable its own place on a stack of 128 KiB, so it
// must be kept small. Nor can its assembly take those variables as scalars.
#if defined(__HIP__) && !defined(__OPTIMIZE__)
inline constexpr bool is_unoptimised = true;
#else
inline constexpr bool is_unoptimised = false;
#endif

// Whether the source must place memory instructions among the MMAs one by one. A wave on AMD issues
// in order, and its compiler would leave them in bursts. The emulator is much slower that way, so
// only one test asks for it.
#if defined(__HIP_DEVICE_COMPILE__) || defined(CK_EMU_INTERLEAVES)
inline constexpr bool needs_interleaving = true;
#else
inline constexpr bool needs_interleaving = false;
#endif

// Has a word ready in a register here. If it is being loaded, that waits for all earlier loads of
// its kind too.
CK_DEVICE void have_ready([[maybe_unused]] std::uint32_t word) {
#if defined(__HIP_DEVICE_COMPILE__)
  asm volatile("" ::"v"(word));
#endif
}

// Keeps AMD's compiler from merging the instruction that gave a value with any other.
template <class T>
CK_DEVICE T as_it_is(T value) {
#if defined(__HIP_DEVICE_COMPILE__)
  asm("" : "+v"(value));
#endif
  return value;
}

// Asks for an accumulator in CDNA's second register file. Without a request, recent compilers
// put all in the first, and then copy and spill those that do not fit.
template <class Accumulator>
CK_DEVICE void keep_in_matrix_registers([[maybe_unused]] Accumulator& accumulator) {
#if defined(__HIP_DEVICE_COMPILE__) && __clang_major__ >= 17
  if constexpr (compiling_for_any(targets::cdna2_up)) asm volatile("" : "+a"(accumulator));
#endif
}

// Asks for the Index-th place in that file, after an instruction has written an accumulator of four
// registers. Such an MFMA may put its result elsewhere than its input. In a nearly full file the
// compiler often does so, and must then copy hundreds of registers back in each pass of the loop.
template <int Index, class Accumulator>
CK_DEVICE void keep_in_matrix_registers_at([[maybe_unused]] Accumulator& accumulator) {
#if defined(__HIP_DEVICE_COMPILE__) && __clang_major__ >= 17
  // Clang 19 and 20 copy an accumulator that the statement claims to change.
#if __clang_major__ >= 22
#define CK_HOLD(registers) asm volatile("" : "+" registers(accumulator))
#else
#define CK_HOLD(registers) asm volatile("" ::registers(accumulator))
#endif
  // A constraint must be a literal, so these spell out the registers' numbers, twenty at a time.
#define CK_AT(tens, ones, last) \
  if constexpr (4 * Index == 10 * (tens) + (ones)) CK_HOLD("{a[" #tens #ones ":" last "]}");
#define CK_TWENTY(even, odd) \
  CK_AT(even, 0, #even "3")  \
  CK_AT(even, 4, #even "7") CK_AT(even, 8, #odd "1") CK_AT(odd, 2, #odd "5") CK_AT(odd, 6, #odd "9")
  if constexpr (compiling_for_any(targets::cdna2_up) && sizeof(Accumulator) == 16 && Index < 64) {
    // clang-format off
    CK_TWENTY(0, 1)   CK_TWENTY(2, 3)   CK_TWENTY(4, 5)   CK_TWENTY(6, 7)   CK_TWENTY(8, 9)
    CK_TWENTY(10, 11) CK_TWENTY(12, 13) CK_TWENTY(14, 15) CK_TWENTY(16, 17) CK_TWENTY(18, 19)
    CK_TWENTY(20, 21) CK_TWENTY(22, 23) CK_TWENTY(24, 25)
    // clang-format on
  }
#undef CK_TWENTY
#undef CK_AT
#undef CK_HOLD
#endif
}

// Where waves compete for a SIMD, the higher priority issues first.
template <int Priority>
CK_DEVICE void set_priority() {
#if defined(__HIP__)
  __builtin_amdgcn_s_setprio(Priority);
#endif
}

}  // namespace ck::inline v1::detail::arch
