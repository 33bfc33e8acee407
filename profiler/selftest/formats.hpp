// Quantised operands by their formats' definitions: where their elements lie, and what those mean.
// None of this shares code with the kernels or with the reference of a sweep.
#pragma once

#include "verify/numbers.hpp"

namespace profiler::selftest {

// Offsets and Values list elements with the last index fastest, whatever their order in memory. A
// complex element is two values. The value of a 4-bit or E8M0 element is its code.
using Offsets = std::vector<std::int64_t>;

Offsets offsets_of(const Storage& storage, std::int64_t batch, std::int64_t rows, std::int64_t cols,
                   std::int64_t outer_batch = 1);
Offsets offsets_of(int rank, const ck::detail::Dimensions& lengths,
                   const ck::detail::Dimensions& strides);

struct ScaleValues {
  Values scales{}, zeros{};
};

// A, or B, or either half of a B that has two, as memory holds it.
struct StoredOperand {
  DataType type;
  Storage storage;
  ck::detail::Scales scales;
  std::int64_t outer_batch, batch, rows, cols;
  std::int64_t block_rows, block_cols;  // Of the elements that share a scale, or 0.

  // The sizes of its matrices of scales and of zero points, which may be empty.
  [[nodiscard]] std::int64_t scale_rows() const { return blocks_over(rows, block_rows); }
  [[nodiscard]] std::int64_t scale_cols() const { return blocks_over(cols, block_cols); }

  [[nodiscard]] Offsets element_offsets() const;
  [[nodiscard]] Offsets scale_offsets() const;
  [[nodiscard]] Offsets zero_offsets() const;

  // The numbers that its elements stand for.
  [[nodiscard]] Values dequantised(Values elements, const ScaleValues& given) const;

 private:
  static std::int64_t blocks_over(std::int64_t size, std::int64_t block) {
    if (block == 0) return 0;
    return block == ck::whole ? 1 : (size + block - 1) / block;
  }
};

StoredOperand stored_a(const GemmProblem& p);
StoredOperand stored_b(const GemmProblem& p);

}  // namespace profiler::selftest
