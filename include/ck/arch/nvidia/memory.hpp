// Buffer loads, as predicated plain loads, and atomics.
#pragma once

#include "ck/arch/gpu_memory.hpp"

namespace ck::inline v1::detail::arch {

// A non-temporal load passes L1 by, and has L2 fetch all of its line, which another load will need.
CK_DEVICE Chunk load_chunk(Buffer buffer, std::uint32_t offset) {
  if (!buffer.non_temporal) return load_chunk_if_in_range(buffer, offset);
  Chunk chunk{};
  if (offset < buffer.size) {
    asm volatile("ld.global.L1::no_allocate.L2::128B.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(chunk[0]), "=r"(chunk[1]), "=r"(chunk[2]), "=r"(chunk[3])
                 : "l"(buffer.base + offset));
  }
  return chunk;
}

// The first `bytes` of a chunk, one by one.
CK_DEVICE Chunk load_bytes(const std::byte* from, int bytes) {
  Vec<std::uint64_t, 2> halves{};
  CK_NO_UNROLL
  for (int i = bytes - 1; i >= 0; --i) {
    halves[1] = halves[1] << 8 | halves[0] >> 56;
    halves[0] = halves[0] << 8 | static_cast<std::uint8_t>(from[i]);
  }
  return bit_cast<Chunk>(halves);
}

// What follows reads nothing past the operand, which may end an allocation, so that
// compute-sanitizer stays quiet. An allocation always begins on a whole chunk.
inline constexpr bool loads_partial_chunks = true;

CK_DEVICE Chunk load_partial_chunk(Buffer buffer, std::uint32_t offset, int bytes) {
  const bool is_partial = bytes > 0 && bytes < chunk_bytes;
  Chunk chunk = load_chunk(buffer, is_partial ? out_of_range : offset);
  if (__builtin_expect(is_partial, 0)) chunk = load_bytes(buffer.base + offset, bytes);
  return chunk;
}

template <class F>
CK_DEVICE void with_chunk_load(Extent extent, const std::byte* end, const F& use) {
  const auto whole = [](const std::byte* from) {
    return global_load(reinterpret_cast<const Chunk*>(from));
  };
  const auto partial_bytes =
      static_cast<int>(reinterpret_cast<std::uintptr_t>(extent.end) % chunk_bytes);
  const std::byte* const partial = extent.end - partial_bytes;
  if (__builtin_expect(end <= partial, 1)) return use(whole);
  const Chunk last = load_bytes(partial, partial_bytes);
  use([&](const std::byte* from) { return from == partial ? last : whole(from); });
}

// No plan for NVIDIA has it.
template <class T>
CK_DEVICE T lds_load_transposed(const std::byte* from) = delete;

CK_DEVICE int direct_place(int chunk) { return chunk * chunk_bytes; }
CK_DEVICE void aim_direct_loads(DirectTarget /*to*/) {}

template <int Index>
CK_DEVICE void load_chunk_to_lds(const SlidingBuffer& buffer, std::uint32_t offset,
                                 DirectTarget to) {
  const auto address = static_cast<std::uint32_t>(__cvta_generic_to_shared(to.base)) + to.place +
                       Index * DirectTarget::block_bytes;
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address),
               "l"(buffer.base + offset), "r"(offset < buffer.size ? chunk_bytes : 0)
               : "memory");
}

CK_DEVICE void end_direct_tile() { asm volatile("cp.async.commit_group;" ::: "memory"); }

template <int Tiles = 0, int Loads = 0>
CK_DEVICE void wait_for_direct_loads() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Tiles) : "memory");
}

// NVIDIA's barriers order global accesses already.
CK_DEVICE void fence_workgroup() {}

CK_DEVICE Counter load_counter(Counter* counter) {
  Counter value = 0;
  asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(value) : "l"(counter) : "memory");
  return value;
}

CK_DEVICE void store_counter(Counter* counter, Counter value) {
  asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(counter), "l"(value) : "memory");
}

CK_DEVICE void replace_counter(Counter* counter, Counter old, Counter value) {
  atomicCAS(counter, old, value);
}

CK_DEVICE Counter increment_counter(Counter* counter) {
  Counter old = 0;
  asm volatile("atom.acq_rel.gpu.global.add.u64 %0, [%1], 1;"
               : "=l"(old)
               : "l"(counter)
               : "memory");
  return old;
}

// Byte i of the result is the byte of high:low that hex digit i of Selector names.
template <std::uint32_t Selector>
CK_DEVICE std::uint32_t permute_bytes(std::uint32_t low, std::uint32_t high) {
  return __byte_perm(low, high, Selector);
}

}  // namespace ck::inline v1::detail::arch
