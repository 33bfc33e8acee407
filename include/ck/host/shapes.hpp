// Checks that the matrices of a call fit each other, and says what was expected where they do not.
#pragma once

#include <cstdint>
#include <string>

#include "ck/core/operand_view.hpp"
#include "ck/core/status.hpp"

namespace ck::inline v1::detail {

struct BatchShape {
  std::int64_t outer_count, count, rows, cols;

  // An input that is not batched at a level serves all of that level.
  [[nodiscard]] bool serves(BatchShape needed) const {
    return rows == needed.rows && cols == needed.cols && (count == 1 || count == needed.count) &&
           (outer_count == 1 || outer_count == needed.outer_count);
  }

  [[nodiscard]] bool is_batched() const { return count != 1 || outer_count != 1; }

  // Such as "2 batches of 8 of 64 x 32".
  [[nodiscard]] std::string text() const {
    return joined({outer_count == 1 ? "" : joined({outer_count, " batches of "}),
                   is_batched() ? joined({count, " of "}) : "", rows, " x ", cols});
  }
};

inline BatchShape shape_of(const AnyMatrix& matrix) {
  return {matrix.outer_batch, matrix.batch, matrix.rows, matrix.cols};
}

[[gnu::noinline]] inline Status expect_shape(const char* name, BatchShape given,
                                             BatchShape needed) {
  if (given.serves(needed)) return {};
  return failure({name, " is ", given.text(), ", but the other matrices need ", needed.text()});
}

// Any of the three may be the one at fault.
[[gnu::noinline, gnu::cold]] inline Status no_product(BatchShape a, BatchShape b, BatchShape d,
                                                      bool gated) {
  const bool batched = a.is_batched() || b.is_batched();
  return failure({"A is ", a.text(), gated ? ", each half of B is " : ", B is ", b.text(),
                  " and the output is ", d.text(), ", but they must be M x K, K x N and M x N",
                  batched ? ", and a batched input must have the output's counts" : ""});
}

// Whether a matrix has the scales and zero points that its blocks need.
[[gnu::noinline]] inline Status check_scales(const char* name, ViewForm form, BatchShape matrix,
                                             const AnyMatrix& scales, const AnyMatrix& zeros) {
  if (form.block_rows == 0) return {};
  const BatchShape needed{matrix.outer_count, matrix.count, blocks_in(matrix.rows, form.block_rows),
                          blocks_in(matrix.cols, form.block_cols)};
  const auto side = [](int block) { return block == whole ? "all" : joined({block}); };
  const auto expect = [&](const char* what, const AnyMatrix& given) {
    if (shape_of(given).serves(needed)) return Status{};
    return failure({name, "'s ", what, " are ", shape_of(given).text(), ", but its ", matrix.rows,
                    " x ", matrix.cols, " elements in blocks of ", side(form.block_rows), " x ",
                    side(form.block_cols), " need ", needed.text()});
  };
  const Status status = expect("scales", scales);
  return status && form.has_zeros ? expect("zero points", zeros) : status;
}

}  // namespace ck::inline v1::detail
