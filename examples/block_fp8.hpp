// A quantised matrix for the examples: E4M3, with a float scale for each BlockRows x 128 elements.
#pragma once

#include <cmath>

#include "arrays.hpp"

namespace example {

// Row-major.
template <int BlockRows>
class BlockFp8 {
 public:
  static constexpr int block_cols = 128;

  BlockFp8(int rows, int cols)
      : codes_(rows, cols), scales_((rows - 1) / BlockRows + 1, (cols - 1) / block_cols + 1) {}

  [[nodiscard]] auto view() const {
    return ck::scaled<BlockRows, block_cols>(codes_.view(), scales_.view());
  }
  [[nodiscard]] auto transposed() const {
    return ck::scaled<block_cols, BlockRows>(codes_.transposed(), scales_.transposed());
  }
  [[nodiscard]] const Array<ck::float8_e4m3_t>& codes() const { return codes_; }
  [[nodiscard]] const Array<float>& scales() const { return scales_; }

  [[nodiscard]] double operator()(int row, int col) const {
    return codes_(row, col) * scales_(row / BlockRows, col / block_cols);
  }

  // Of one of its rows with one of another's.
  template <int Rows>
  [[nodiscard]] double dot(int row, const BlockFp8<Rows>& other, int other_row) const {
    double sum = 0;
    for (int k = 0; k < codes_.view().cols; ++k) sum += (*this)(row, k) * other(other_row, k);
    return sum;
  }

  // Fetches it, and ends the program unless each element is as close to expected(row, col) as E4M3
  // allows: within a sixteenth, and a little more for the rounding of the sums before it.
  template <class F>
  void verify(const char* name, const F& expected) {
    codes_.fetch();
    scales_.fetch();
    verify_elements(name, codes_.view().rows, codes_.view().cols, [&](int row, int col) {
      const double right = expected(row, col);
      return std::abs((*this)(row, col) - right) <= std::abs(right) / 16 + 5e-3;
    });
  }

 private:
  Array<ck::float8_e4m3_t> codes_;
  Array<float> scales_;
};

}  // namespace example
