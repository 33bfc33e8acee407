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

// As in registers.hpp. The assembly has each change made in place, and where the source
// makes it. The compiler would otherwise gather them, with some copies, where no MMA hides them.
struct SlidingBuffer {
  Bytes16 descriptor;
  bool non_temporal = false;

  CK_DEVICE explicit SlidingBuffer(const std::byte* start) : descriptor(descriptor_of({start, 0})) {}

  CK_DEVICE void enable_if_positive(int count) {
    constexpr std::uint32_t size = out_of_range >> (compiling_for_any(Target::gfx125) ? 7 : 0);
    std::uint32_t word = count > 0 ? size : 0;
    if constexpr (!compiling_for_any(Target::unknown)) {
      asm volatile("s_cmp_gt_i32 %1, 0\n\ts_cselect_b32 %0, %2, 0"
                   : "=s"(word)
                   : "s"(scalar(static_cast<unsigned>(count))), "n"(size)
                   : "scc");
    }
    descriptor[2] = word;
  }

  CK_DEVICE void advance(std::int64_t bytes) {
    const std::uint64_t next = address() + bytes;
    descriptor[0] = scalar(next);
    descriptor[1] = scalar(next >> 32);
    asm volatile("" : "+s"(descriptor));
  }

  // See aim_direct_loads().
  CK_DEVICE void settle() { asm volatile("s_nop 2" : "+s"(descriptor)); }

  [[nodiscard]] CK_DEVICE std::uint64_t address() const {
    return std::uint64_t{descriptor[1]} << 32 | descriptor[0];
  }
};

CK_DEVICE Chunk load_chunk(const SlidingBuffer& buffer, std::uint32_t offset) {
  if constexpr (compiling_for_any(Target::unknown)) {
    return load_chunk({bit_cast<const std::byte*>(buffer.address()), buffer.descriptor[2]}, offset);
  } else {
    return load_chunk(buffer.descriptor, offset, buffer.non_temporal);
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
// after a vector instruction has written its descriptor, of which settle() supplies three.
CK_DEVICE void aim_direct_loads(DirectTarget to) {
  asm volatile("s_mov_b32 m0, %0\n\ts_nop 0" ::"s"(lds_address(to)));
}

template <int Index>
CK_DEVICE void load_chunk_to_lds(const SlidingBuffer& buffer, std::uint32_t offset,
                                 [[maybe_unused]] DirectTarget to) {
  constexpr int immediate = Index * DirectTarget::block_bytes;
  offset += DirectTarget::margin - immediate;
#define CK_LOAD_TO_LDS(before, policy, address)                                                    \
  asm volatile(before "buffer_load_dwordx4 %0, %1, 0 offen offset:%2" policy " lds" ::"v"(offset), \
               "s"(buffer.descriptor), "n"(immediate), address                                     \
               : "memory")
#if defined(__OPTIMIZE__)
  if (buffer.non_temporal) {
    CK_LOAD_TO_LDS("", " nt", "n"(0));
  } else {
    CK_LOAD_TO_LDS("", "", "n"(0));
  }
#else
  // Unoptimised code may do anything between two statements.
  CK_LOAD_TO_LDS("s_mov_b32 m0, %3\n\ts_nop 3\n\t", "", "s"(lds_address(to)));
#endif
#undef CK_LOAD_TO_LDS
}

CK_DEVICE void end_direct_tile() {}

// Loads complete in order, and the counter has 6 bits.
template <int Tiles = 0, int Loads = 0>
CK_DEVICE void wait_for_direct_loads() {
  asm volatile("s_waitcnt vmcnt(%0)" ::"n"(min_of(Loads, 63)) : "memory");
}

using LdsPointer = const __attribute__((address_space(3))) std::byte*;

// This too has no builtin in older compilers.
__device__ Registers<short, 4> ds_read_tr16(LdsPointer from) __asm(
    "llvm.amdgcn.ds.read.tr16.b64.v4i16");

CK_DEVICE Vec<std::uint32_t, 2> lds_load_transposed(const std::byte* from) {
  return bit_cast<Vec<std::uint32_t, 2>>(ds_read_tr16((LdsPointer)from));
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
