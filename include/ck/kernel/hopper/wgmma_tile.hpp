// An operand's tile as wgmma reads it.
#pragma once

#include "ck/arch/nvidia/wgmma.hpp"
#include "ck/tile/lds_tile.hpp"

namespace ck::inline v1::detail {

// Rows x Depth elements, in the order that they have in global memory: a line for each row
// if K is contiguous, else blocks of a few rows with a line for each k. One instruction reads
// Extent rows.
template <class T, int Rows, int Depth, int Extent, bool AlongK, int Planes = 1>
struct WgmmaTile {
  using Element = T;
  static constexpr int rows = Rows, depth = Depth, planes = Planes;
  static constexpr bool along_k = AlongK;
  static constexpr int cell_depth = 1;
  static constexpr int element_bytes = sizeof(T);
  static constexpr int line_length = AlongK ? Depth : min_of(power_of_two_in(Extent), 64);
  static constexpr int line_bytes = element_bytes * line_length;
  static constexpr int blocks = AlongK ? 1 : Rows / line_length;
  static constexpr int plane_bytes = Rows * Depth * element_bytes;
  static constexpr int block_bytes = plane_bytes / blocks;
  static constexpr int bytes = Planes * plane_bytes;

  CK_DEVICE static std::uint64_t descriptor(std::uint32_t address) {
    return arch::wgmma_descriptor(address, line_bytes, AlongK ? 0 : block_bytes);
  }

  // Before the swizzle, which descriptors leave to the hardware.
  CK_DEVICE static constexpr unsigned plain_offset(unsigned row, unsigned k) {
    if (AlongK) return row * line_bytes + element_bytes * k;
    return row / line_length * block_bytes + k * line_bytes + row % line_length * element_bytes;
  }

  CK_DEVICE static constexpr int offset(int row, int k) {
    const unsigned plain = plain_offset(row, k);
    return static_cast<int>(plain ^ plain / 128 * chunk_bytes % line_bytes);
  }

  CK_DEVICE static constexpr int advance(int from, int row, int k) {
    return add_swizzled(from, offset(row, k));
  }
};

}  // namespace ck::inline v1::detail
