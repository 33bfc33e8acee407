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

// Byte i of the result is the byte of high:low that hex digit i of Selector names.
template <std::uint32_t Selector>
CK_DEVICE std::uint32_t permute_bytes(std::uint32_t low, std::uint32_t high) {
  return __byte_perm(low, high, Selector);
}

}  // namespace ck::inline v1::detail::arch
