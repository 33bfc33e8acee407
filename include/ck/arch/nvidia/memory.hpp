// Buffer loads, as predicated plain loads.
#pragma once

#include "ck/arch/gpu_memory.hpp"

namespace ck::inline v1::detail::arch {

CK_DEVICE Chunk load_chunk(Buffer buffer, std::uint32_t offset) {
  return load_chunk_if_in_range(buffer, offset);
}

// Reads nothing past the first `bytes`, which may be the last of an allocation.
CK_DEVICE Chunk load_partial_chunk(Buffer buffer, std::uint32_t offset, int bytes) {
  if (bytes == chunk_bytes || offset >= buffer.size) return load_chunk(buffer, offset);
  Vec<std::uint64_t, 2> halves{};
  CK_NO_UNROLL
  for (int i = bytes - 1; i >= 0; --i) {
    halves[1] = halves[1] << 8 | halves[0] >> 56;
    halves[0] = halves[0] << 8 | static_cast<std::uint8_t>(buffer.base[offset + i]);
  }
  return bit_cast<Chunk>(halves);
}

// Thread t's chunk lands at to + 16 t.
CK_DEVICE void load_chunk_to_lds(Buffer buffer, std::uint32_t offset, std::byte* to, int thread) {
  const auto address =
      static_cast<std::uint32_t>(__cvta_generic_to_shared(to)) + thread * chunk_bytes;
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address),
               "l"(buffer.base + offset), "r"(offset < buffer.size ? chunk_bytes : 0)
               : "memory");
}

CK_DEVICE void wait_for_direct_loads() { asm volatile("cp.async.wait_all;" ::: "memory"); }

// Byte i of the result is the byte of high:low that hex digit i of Selector names.
template <std::uint32_t Selector>
CK_DEVICE std::uint32_t permute_bytes(std::uint32_t low, std::uint32_t high) {
  return __byte_perm(low, high, Selector);
}

}  // namespace ck::inline v1::detail::arch
