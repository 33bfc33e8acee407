// A or B as the numbers that it stands for: each element less its zero point, times its scale.
// It shares no decoding and no indexing of blocks with the library.
#pragma once

#include "verify/operands.hpp"

namespace profiler {

struct ScaledInput {
  const RandomValues& elements;
  Storage storage;
  std::int64_t origin = 0;  // Of its first element among the values.
  // These are null if it has none.
  const RandomValues *scales = nullptr, *zeros = nullptr;
  Storage scale_storage{}, zero_storage{};
  std::int64_t block_rows = 1, block_cols = 1;

  // What an element at this place stands for. An int4 element's value and a zero point's are both
  // their codes less 8, so their difference is that of the codes.
  [[nodiscard]] double scaled(double element, std::int64_t batch, std::int64_t row,
                              std::int64_t col) const {
    const std::int64_t i = row / block_rows, j = col / block_cols;
    if (zeros != nullptr) element -= zeros->part(zero_storage.offset(batch, i, j));
    return element * scales->part(scale_storage.offset(batch, i, j));
  }

  // Each number is a whole multiple of this. It is 0 if they are arbitrary reals.
  [[nodiscard]] double unit() const {
    return elements.unit() * (scales != nullptr ? scales->unit() : 1);
  }
  // No number has a larger magnitude.
  [[nodiscard]] double largest() const {
    return (elements.largest() + (zeros != nullptr ? zeros->largest() : 0)) *
           (scales != nullptr ? scales->largest() : 1);
  }
};

}  // namespace profiler
