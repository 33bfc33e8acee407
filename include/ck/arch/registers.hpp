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

// A row of the instruction table as a type, with the registers that one lane gives it.
template <MmaId Id>
struct Instruction {
  static constexpr MmaId id = Id;
  using Input = TypeOf<mma_info(Id).input>;
  using Accumulator = AccumulatorOf<Input>;
  static constexpr Family family = mma_info(Id).family;
  static constexpr int a_words = mma_info(Id).a.values.size() * int{sizeof(Input)} / 4;
  static constexpr int b_words = mma_info(Id).b.values.size() * int{sizeof(Input)} / 4;
  static constexpr int d_values = mma_info(Id).d.values.size();

  using A = Vec<std::uint32_t, a_words>;
  using B = Vec<std::uint32_t, b_words>;
  using D = std::conditional_t<family == Family::dl, Vec<Accumulator, d_values>,
                               Registers<Accumulator, d_values>>;
};

// Adds the dot product of two registers' worth of K, where the chip has no instruction for that.
template <class Input>
struct PlainDot {
  template <class Pack, class Accumulator>
  CK_DEVICE Accumulator operator()(Pack a, Pack b, Accumulator sum) const {
    constexpr int k = sizeof(Pack) / sizeof(Input);
    const auto x = bit_cast<Vec<Input, k>>(a), y = bit_cast<Vec<Input, k>>(b);
    CK_UNROLL
    for (int i = 0; i < k; ++i)
      sum = multiply_add<Accumulator>(Accumulator(x[i]), Accumulator(y[i]), sum);
    return sum;
  }
};

// One lane's part of a grid of DL products. The order snakes, so that each instruction shares an
// operand with the one before and reads one register less.
template <MmaId Id, class D, int I, int J, class Dot>
CK_DEVICE void for_each_dot(D (*d)[J], const Chunk (&a)[1][J], const Chunk (&b)[1][I],
                            const Dot& dot) {
  constexpr int words = max_of(int{sizeof(typename Instruction<Id>::Input)} / 4, 1),
                rows = 4 / words;
  using Packs = Vec<Vec<std::uint32_t, words>, rows>;
  CK_UNROLL
  for (int i = 0; i < I * rows; ++i) {
    CK_UNROLL
    for (int step = 0; step < J * rows; ++step) {
      const int j = i % 2 == 0 ? step : J * rows - 1 - step;
      auto& sum = d[i / rows][j / rows][i % rows * rows + j % rows];
      sum = dot(bit_cast<Packs>(a[0][j / rows])[j % rows],
                bit_cast<Packs>(b[0][i / rows])[i % rows], sum);
    }
  }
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

// As converted<To>(), but with the chip's own instruction for bf16, which keeps no NaN's payload.
template <class To, class From, int N>
CK_DEVICE Vec<To, N> rounded(const Vec<From, N>& from) {
  Vec<To, N> to = converted<To>(from);
  if constexpr (std::is_same_v<To, bfloat16_t> && std::is_same_v<From, float>) {
#if defined(__CUDA_ARCH__)
    Vec<std::uint32_t, (N + 1) / 2> pairs;
    CK_UNROLL
    for (int i = 0; i < N; i += 2) {
      asm("cvt.rn.bf16x2.f32 %0, %1, %2;"
          : "=r"(pairs[i / 2])
          : "f"(from[min_of(i + 1, N - 1)]), "f"(from[i]));
    }
    if constexpr (N == 1) to = bit_cast<Vec<To, N>>(static_cast<std::uint16_t>(pairs[0]));
    if constexpr (N > 1) to = bit_cast<Vec<To, N>>(pairs);
#elif defined(__gfx950__)
    CK_UNROLL
    for (int i = 0; i < N; ++i) to[i] = bit_cast<To>(static_cast<__bf16>(from[i]));
#endif
  }
  return to;
}

// Keeps the compiler from working out what depends on `value` early, and holding it in registers.
CK_DEVICE int opaque(int value) {
#if defined(__HIP_DEVICE_COMPILE__)
  asm volatile("" : "+v"(value));
  __builtin_assume(value >= 0);
#elif defined(__CUDA_ARCH__)
  asm volatile("" : "+r"(value));
  __builtin_assume(value >= 0);
#endif
  return value;
}

// As opaque(), for a fault of AMD's compiler alone. Other back ends get the value as it is.
CK_DEVICE int opaque_on_amd(int value) {
#if defined(__HIP_DEVICE_COMPILE__)
  return opaque(value);
#else
  return value;
#endif
}

// For an address in global memory, which nvcc would otherwise work out anew wherever it is used.
CK_DEVICE void* opaque_address(void* address) {
#if defined(__CUDA_ARCH__)
  asm volatile("" : "+l"(address));
  __builtin_assume(__isGlobal(address));
#endif
  return address;
}

// Ends a branch that the compiler must not merge with similar ones. Merged branches would choose
// between registers by address, which moves all of those registers to scratch memory.
CK_DEVICE void keep_branch_apart() { asm volatile(""); }

// A window on global memory, as AMD's buffer descriptors give: loads past its size yield zeros.
struct Buffer {
  const std::byte* base;
  std::uint32_t size;
  bool non_temporal = false;  // A hint that caches need not keep what is loaded.
};

// The largest Buffer, and so the offset that switches a lane's load off.
inline constexpr std::uint32_t out_of_range = 1U << 31;

#if !defined(CK_BACKEND_HIP)
// A Buffer that slides along an operand from K tile to K tile. AMD's keeps a hardware descriptor.
struct SlidingBuffer : Buffer {
  CK_DEVICE explicit SlidingBuffer(const std::byte* start) : Buffer{start, 0} {}
  // A disabled buffer has size 0, so that all loads through it give zeros.
  CK_DEVICE void enable_if_positive(int count) { size = count > 0 ? out_of_range : 0; }
  CK_DEVICE void advance(std::int64_t bytes) { base += bytes; }
  CK_DEVICE void settle() const {}  // Comes between those two and a direct load.
};
#endif

// The place in LDS for a group of direct loads. Each load of the group lands one block further on,
// and within a block, the chunks of 64 consecutive threads follow each other. On AMD, one write to
// M0 thus serves the whole group, whose loads differ in their immediate offsets.
//
// That offset moves the address in global memory too, which the lane's own offset must make up for.
// So that this cannot turn negative, the Buffer of a direct load starts `margin` bytes early.
struct DirectTarget {
  static constexpr int most_loads = 4;
  static constexpr int threads_per_block = 64, block_bytes = threads_per_block * chunk_bytes;
#if defined(CK_BACKEND_CUDA)
  static constexpr int margin = 0;
#else
  static constexpr int margin = (most_loads - 1) * block_bytes;
#endif

  std::byte* base = nullptr;   // The same for all threads.
  bool is_among_mmas = false;  // Whether the loads are spread through a main loop.
  int place = 0;               // From direct_place().
};

// The bytes from an operand's first element to the end of its last.
struct Extent {
  const std::byte* begin;
  const std::byte* end;
};

// A word in global memory by which workgroups count each other.
using Counter = unsigned long long;

}  // namespace ck::inline v1::detail::arch
