// A copy of an operand with odd strides to memory where its lines are aligned, and packed.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ck/arch/registers.hpp"
#include "ck/core/packed_matrix.hpp"

namespace ck::inline v1::detail {

// All sizes and strides are in bytes. The copy's lines follow each other, through all batches.
struct OperandCopy {
  arch::Extent from{};
  std::byte* to = nullptr;
  int chunks = 0;  // Of the whole copy, with its padding. 0 if the operand is not copied.
  int line_bytes = 0;
  std::int64_t ld = 0;
  BatchStrides batch_strides{};
  Divisor chunks_per_line{}, lines{}, batch{};
};

// The same for 4-bit elements, which the copy packs plainly along K, whatever their order and their
// packing were.
struct Repacking {
  PackedMatrix from{};
  BatchStrides batch_strides{};  // In elements.
  std::byte* to = nullptr;
  std::int64_t to_ld = 0;  // These are in bytes.
  BatchStrides to_batch_strides{};
  int rows = 0, k = 0, batch = 1, outer_batch = 1;  // Without rows, the operand is not copied.
};

}  // namespace ck::inline v1::detail
