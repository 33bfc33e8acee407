// Loads 16 bytes from any address. GPUs load that many at once only from a multiple of 16, so a
// lane loads the two aligned chunks that its bytes lie in, and shifts them in its registers.
#pragma once

#include <cstdint>

#include "ck/arch/arch.hpp"

namespace ck::inline v1::detail {

// How far an address lies into its aligned chunk.
CK_DEVICE int misalignment(const std::byte* address) {
  return static_cast<int>(reinterpret_cast<std::uintptr_t>(address) % chunk_bytes);
}

// From the chunk that holds the first of some bytes to the one that holds the last.
CK_DEVICE int to_last_chunk(int shift, int bytes) {
  return shift + bytes > chunk_bytes ? chunk_bytes : 0;
}

// The 16 bytes from byte `shift` of two chunks on. Registers cannot be indexed, so each of the
// shift's upper bits selects between two of them.
CK_DEVICE Chunk shifted(const Chunk& low, const Chunk& high, int shift) {
  std::uint32_t words[] = {low[0], low[1], low[2], low[3], high[0], high[1], high[2], high[3]};
  CK_UNROLL
  for (int step = 2; step >= 1; --step) {
    const bool moves = (shift & 4 * step) != 0;
    CK_UNROLL
    for (int i = 0; i < 4 + step; ++i) {
      const std::uint32_t kept = words[i], moved = words[i + step];
      words[i] = moves ? moved : kept;
    }
  }
  Chunk chunk;
  CK_UNROLL
  for (int i = 0; i < 4; ++i) {
    const std::uint64_t pair = std::uint64_t{words[i + 1]} << 32 | words[i];
    chunk[i] = static_cast<std::uint32_t>(pair >> 8 * (shift & 3));
  }
  return chunk;
}

}  // namespace ck::inline v1::detail
