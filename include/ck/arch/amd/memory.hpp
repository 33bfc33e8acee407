// Buffer loads, fences and atomics on AMD GPUs.
#pragma once

#include "ck/arch/chips.hpp"
#include "ck/arch/gpu_memory.hpp"
#include "ck/arch/schedule.hpp"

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

CK_DEVICE Chunk load_chunk(Bytes16 descriptor, std::uint32_t offset, bool non_temporal) {
  constexpr int nt = 2;
  return bit_cast<Chunk>(non_temporal ? raw_buffer_load(descriptor, offset, 0, nt)
                                      : raw_buffer_load(descriptor, offset, 0, 0));
}

CK_DEVICE Chunk load_chunk(Buffer buffer, std::uint32_t offset) {
  if constexpr (compiling_for_any(Target::unknown)) {
    return load_chunk_if_in_range(buffer, offset);
  } else {
    return load_chunk(descriptor_of(buffer), offset, buffer.non_temporal);
  }
}

// An unknown chip's instructions are known only to the compiler.
inline constexpr bool uses_scalar_assembly = !is_unoptimised && !compiling_for_any(Target::unknown);

// As in registers.hpp. The assembly statements keep each update of the descriptor at its place
// among the MMAs. The compiler would otherwise move all updates to the loop's end, and add copies.
struct SlidingBuffer {
  Bytes16 descriptor;
  bool non_temporal = false;

  CK_DEVICE explicit SlidingBuffer(const std::byte* start)
      : descriptor(descriptor_of({start, 0})) {}

  CK_DEVICE void enable_if_positive(int count) {
    constexpr std::uint32_t size = out_of_range >> (compiling_for_any(Target::gfx125) ? 7 : 0);
    std::uint32_t word = count > 0 ? size : 0;
    if constexpr (uses_scalar_assembly) {
      asm volatile("s_cmp_gt_i32 %1, 0\n\ts_cselect_b32 %0, %2, 0"
                   : "=s"(word)
                   : "s"(scalar(static_cast<unsigned>(count))), "n"(size)
                   : "scc");
    }
    descriptor[2] = word;
  }

  CK_DEVICE void advance(std::int64_t bytes) {
    const std::uint64_t next = address() + bytes;
    descriptor[0] = static_cast<std::uint32_t>(next);
    descriptor[1] = static_cast<std::uint32_t>(next >> 32);
    descriptor = in_scalars();
    if constexpr (uses_scalar_assembly) asm volatile("" : "+s"(descriptor));
  }

  // See aim_direct_loads().
  CK_DEVICE void settle() {
    descriptor = in_scalars();
    if constexpr (uses_scalar_assembly) asm volatile("s_nop 2" : "+s"(descriptor));
  }

  // This costs nothing where the compiler knows that all lanes agree.
  [[nodiscard]] CK_DEVICE Bytes16 in_scalars() const {
    return Bytes16{scalar(descriptor[0]), scalar(descriptor[1]), scalar(descriptor[2]),
                   scalar(descriptor[3])};
  }

  [[nodiscard]] CK_DEVICE std::uint64_t address() const {
    return std::uint64_t{descriptor[1]} << 32 | descriptor[0];
  }
};

CK_DEVICE Chunk load_chunk(const SlidingBuffer& buffer, std::uint32_t offset) {
  if constexpr (compiling_for_any(Target::unknown)) {
    return load_chunk({bit_cast<const std::byte*>(buffer.address()), buffer.descriptor[2]}, offset);
  } else {
    return load_chunk(buffer.in_scalars(), offset, buffer.non_temporal);
  }
}

// Lanes land in order, so the first one's place does for the wave.
CK_DEVICE int direct_place(int chunk) { return static_cast<int>(scalar(chunk)) * chunk_bytes; }

// An address in LDS is the lower half of the generic one.
CK_DEVICE std::uint32_t lds_address(DirectTarget to) {
  return scalar(reinterpret_cast<std::uintptr_t>(to.base)) + to.place;
}

// Direct loads are in assembly, because the compiler would make every later read of LDS wait for
// them. It then misses their hazards too. A load needs one wait state after a write to M0, and five
// after a vector instruction has written its descriptor, as the reload of a spilled one would.
//
// Normally each load therefore writes M0 and waits by itself. Only those among a loop's MMAs rely
// on settle() and on this function, whose five wait states the MMAs hide.
CK_DEVICE void aim_direct_loads(DirectTarget to) {
  if constexpr (uses_scalar_assembly) {
    if (to.is_among_mmas) asm volatile("s_mov_b32 m0, %0\n\ts_nop 0" ::"s"(lds_address(to)));
  }
}

using LdsPointer = const __attribute__((address_space(3))) std::byte*;

// For unoptimised code.
__device__ void raw_buffer_load_lds(Bytes16 descriptor, LdsPointer to, int bytes,
                                    std::uint32_t lane_offset, std::uint32_t wave_offset,
                                    int immediate,
                                    int cache_policy) __asm("llvm.amdgcn.raw.buffer.load.lds");

template <int Index>
CK_DEVICE void load_chunk_to_lds(const SlidingBuffer& buffer, std::uint32_t offset,
                                 DirectTarget to) {
  constexpr int immediate = Index * DirectTarget::block_bytes;
  offset += DirectTarget::margin - immediate;
#define CK_LOAD_TO_LDS(policy)                                                                \
  if (to.is_among_mmas) {                                                                     \
    asm volatile("buffer_load_dwordx4 %0, %1, 0 offen offset:%2" policy " lds" ::"v"(offset), \
                 "s"(buffer.in_scalars()), "n"(immediate)                                     \
                 : "memory");                                                                 \
  } else {                                                                                    \
    asm volatile(                                                                             \
        "s_mov_b32 m0, %3\n\ts_nop 3\n\t"                                                     \
        "buffer_load_dwordx4 %0, %1, 0 offen offset:%2" policy " lds" ::"v"(offset),          \
        "s"(buffer.in_scalars()), "n"(immediate), "s"(scalar(lds_address(to)))                \
        : "memory");                                                                          \
  }
  if constexpr (!uses_scalar_assembly) {
    raw_buffer_load_lds(buffer.descriptor, (LdsPointer)(to.base + to.place), chunk_bytes, offset, 0,
                        immediate, 0);
  } else if (buffer.non_temporal) {  // NOLINT(bugprone-branch-clone): their assembly differs.
    CK_LOAD_TO_LDS(" nt")
  } else {
    CK_LOAD_TO_LDS("")
  }
#undef CK_LOAD_TO_LDS
}

CK_DEVICE void end_direct_tile() {}

// Loads complete in order, and the counter has 6 bits.
template <int Tiles = 0, int Loads = 0>
CK_DEVICE void wait_for_direct_loads() {
  asm volatile("s_waitcnt vmcnt(%0)" ::"n"(min_of(Loads, 63)) : "memory");
}

// This too has no builtin in older compilers.
__device__ Registers<short, 4> ds_read_tr16(LdsPointer from) __asm(
    "llvm.amdgcn.ds.read.tr16.b64.v4i16");

template <class T>
CK_DEVICE T lds_load_transposed(const std::byte* from) {
  return bit_cast<T>(ds_read_tr16((LdsPointer)from));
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
