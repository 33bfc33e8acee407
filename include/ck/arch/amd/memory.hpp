// Buffer loads, fences and atomics on AMD GPUs.
#pragma once

#include "ck/arch/chips.hpp"
#include "ck/arch/gpu_memory.hpp"

namespace ck::inline v1::detail::arch {

using Bytes16 = Registers<std::uint32_t, 4>;

// The intrinsic by its own name: older compilers have no builtin for it.
__device__ Bytes16 raw_buffer_load(Bytes16 descriptor, std::uint32_t lane_offset,
                                   std::uint32_t wave_offset,
                                   int cache_policy) __asm("llvm.amdgcn.raw.buffer.load.v4i32");

// The descriptor's last word sets raw, range-checked access.
inline constexpr std::uint32_t buffer_format =
    compiling_for_any(Target::vega | targets::cdna)    ? 0x00020000
    : compiling_for_any(Target::rdna1 | Target::rdna2) ? 0x31014000
    : compiling_for_any(Target::rdna3 | Target::rdna4) ? 0x31004000
                                                       : 0;

// Unless told that all lanes agree, the compiler may issue a load once for each.
CK_DEVICE std::uint32_t scalar(std::uint64_t word) {
  return __builtin_amdgcn_readfirstlane(static_cast<int>(word));
}

// Loads from the constant address space are scalar, and cost no vector registers.
template <class T>
CK_DEVICE const T* read_only(const T* pointer) {
  using Constant = const __attribute__((address_space(4))) T*;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the compiler must forget the old address space.
  return (const T*)reinterpret_cast<Constant>(reinterpret_cast<std::uintptr_t>(pointer));
}

CK_DEVICE Bytes16 descriptor_of(Buffer buffer) {
  const auto address = reinterpret_cast<std::uint64_t>(buffer.base);
  if constexpr (compiling_for_any(Target::gfx125)) {
    // Addresses have 57 bits, and the size follows them at once.
    return Bytes16{scalar(address), scalar(address >> 32 | buffer.size << 25),
                   scalar(buffer.size >> 7), buffer_format};
  } else {
    return Bytes16{scalar(address), scalar(address >> 32), scalar(buffer.size), buffer_format};
  }
}

CK_DEVICE Chunk load_chunk(Buffer buffer, std::uint32_t offset) {
  if constexpr (compiling_for_any(Target::unknown)) {
    return load_chunk_if_in_range(buffer, offset);
  } else {
    return bit_cast<Chunk>(raw_buffer_load(descriptor_of(buffer), offset, 0, 0));
  }
}

// Thread t's chunk lands at to + 16 t. In assembly, because the compiler would make every later
// read of LDS wait for it; the s_nop covers the hazards on m0 and the descriptor.
CK_DEVICE void load_chunk_to_lds(Buffer buffer, std::uint32_t offset, std::byte* to, int thread) {
  using LdsPointer = __attribute__((address_space(3))) std::byte*;
  const auto wave_start =
      static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>((LdsPointer)to)) +
      scalar(thread & -64) * chunk_bytes;
  asm volatile(
      "s_mov_b32 m0, %0\n\ts_nop 3\n\tbuffer_load_dwordx4 %1, %2, 0 offen lds" ::"s"(wave_start),
      "v"(offset), "s"(descriptor_of(buffer))
      : "memory");
}

CK_DEVICE void end_direct_tile() {}

// Loads complete in order, and the counter has 6 bits.
template <int Tiles = 0, int Loads = 0>
CK_DEVICE void wait_for_direct_loads() {
  asm volatile("s_waitcnt vmcnt(%0)" ::"n"(min_of(Tiles * Loads, 63)) : "memory");
}

// What follows an operand in its last chunk cannot fault, so there is no need to leave it out.
inline constexpr bool loads_partial_chunks = false;

CK_DEVICE Chunk load_partial_chunk(Buffer buffer, std::uint32_t offset, int /*bytes*/) {
  return load_chunk(buffer, offset);
}

template <class F>
CK_DEVICE void with_chunk_load(Extent /*extent*/, const std::byte* /*end*/, const F& use) {
  use([](const std::byte* from)
          CK_INLINE { return global_load(reinterpret_cast<const Chunk*>(from)); });
}

// On CDNA, the compiler's fence leaves stores in flight. They are waited for here, so that they are
// in L2 when another wave writes that back for the other dies.
CK_DEVICE void fence_workgroup() {
  if constexpr (compiling_for_any(targets::cdna)) asm volatile("s_waitcnt vmcnt(0)" ::: "memory");
  __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "workgroup");
}

// The scope "agent" is the whole device. Where each die has an L2 of its own, the compiler writes
// that L2 back for a release, and invalidates it for an acquire.
CK_DEVICE Counter load_counter(Counter* counter) {
  return __hip_atomic_load(counter, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

CK_DEVICE void store_counter(Counter* counter, Counter value) {
  __hip_atomic_store(counter, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

CK_DEVICE void replace_counter(Counter* counter, Counter old, Counter value) {
  __hip_atomic_compare_exchange_strong(counter, &old, value, __ATOMIC_RELAXED, __ATOMIC_RELAXED,
                                       __HIP_MEMORY_SCOPE_AGENT);
}

CK_DEVICE Counter increment_counter(Counter* counter) {
  return __hip_atomic_fetch_add(counter, Counter{1}, __ATOMIC_ACQ_REL, __HIP_MEMORY_SCOPE_AGENT);
}

// Byte i of the result is the byte of high:low that hex digit i of Selector names.
template <std::uint32_t Selector>
CK_DEVICE std::uint32_t permute_bytes(std::uint32_t low, std::uint32_t high) {
  constexpr std::uint32_t one_per_byte = (Selector & 0xf) | (Selector & 0xf0) << 4 |
                                         (Selector & 0xf00) << 8 | (Selector & 0xf000) << 12;
  return __builtin_amdgcn_perm(high, low, one_per_byte);
}

}  // namespace ck::inline v1::detail::arch
