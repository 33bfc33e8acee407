#include "selftest/formats.hpp"

#include <cmath>

namespace profiler::selftest {
namespace {

// A sign, two bits of exponent with a bias of 1, and one bit of fraction.
double e2m1_value(int code) {
  const int exponent = code >> 1 & 3;
  const double fraction = (code & 1) / 2.0;
  const double magnitude = exponent == 0 ? fraction : std::ldexp(1 + fraction, exponent - 1);
  return code < 8 ? magnitude : -magnitude;
}

double e8m0_value(int code) { return code == 255 ? NAN : std::ldexp(1.0, code - 127); }

// From the start of one matrix.
std::int64_t offset_in_matrix(const Storage& storage, std::int64_t row, std::int64_t col) {
  const bool by_rows = storage.order == Order::row_major;
  const std::int64_t line = by_rows ? row : col, position = by_rows ? col : row;
  if (storage.packing == ck::Packing::gptq) {
    const std::int64_t word = line / 8 * storage.ld + position;
    return 8 * word + line % 8;
  }
  if (storage.packing != ck::Packing::awq) return line * storage.ld + position;
  // A word holds its four even elements, and then its four odd ones.
  return line * storage.ld + position / 8 * 8 + position % 2 * 4 + position % 8 / 2;
}

}  // namespace

Offsets offsets_of(int rank, const ck::detail::Dimensions& lengths,
                   const ck::detail::Dimensions& strides) {
  Offsets offsets{0};
  for (int i = 0; i < rank; ++i) {
    Offsets longer;
    longer.reserve(offsets.size() * lengths[i]);
    for (const std::int64_t offset : offsets) {
      for (std::int64_t j = 0; j < lengths[i]; ++j) longer.push_back(offset + j * strides[i]);
    }
    offsets = std::move(longer);
  }
  return offsets;
}

Offsets offsets_of(const Storage& storage, std::int64_t batch, std::int64_t rows, std::int64_t cols,
                   std::int64_t outer_batch) {
  Offsets offsets;
  offsets.reserve(outer_batch * batch * rows * cols);
  for (const std::int64_t start :
       offsets_of(2, {outer_batch, batch}, {storage.outer_stride, storage.batch_stride})) {
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int64_t col = 0; col < cols; ++col) {
        offsets.push_back(start + offset_in_matrix(storage, row, col));
      }
    }
  }
  return offsets;
}

Offsets StoredOperand::element_offsets() const {
  return offsets_of(storage, batch, rows, cols, outer_batch);
}

Offsets StoredOperand::scale_offsets() const {
  return offsets_of(scales.storage, batch, scale_rows(), scale_cols(), outer_batch);
}

Offsets StoredOperand::zero_offsets() const {
  if (!scales.format.has_zeros) return {};
  return offsets_of(scales.zeros, batch, scale_rows(), scale_cols(), outer_batch);
}

Values StoredOperand::dequantised(Values elements, const ScaleValues& given) const {
  if (block_rows == 0 && !is_4_bit(type)) return elements;
  const int missing = scales.zeros.packing == ck::Packing::minus_one ? 1 : 0;
  for (std::int64_t i = 0; i < std::ssize(elements); ++i) {
    double scale = 1;
    int zero = 8;
    if (block_rows != 0) {
      const std::int64_t matrix = i / cols / rows, row = i / cols % rows, col = i % cols;
      const std::int64_t block =
          (matrix * scale_rows() + row / block_rows) * scale_cols() + col / block_cols;
      scale = given.scales.at(block);
      if (scales.format.type == DataType::e8m0) scale = e8m0_value(static_cast<int>(scale));
      if (scales.format.has_zeros) zero = (static_cast<int>(given.zeros.at(block)) + missing) % 16;
    }
    double& element = elements[i];
    if (type == DataType::e2m1) element = e2m1_value(static_cast<int>(element));
    if (type == DataType::i4) element -= zero;
    element *= scale;
  }
  return elements;
}

StoredOperand stored_a(const GemmProblem& p) {
  const ck::detail::ScaleFormat block = p.a_scales.format;
  return {p.type_a(),    p.a, p.a_scales, p.outer_batch, p.batch,
          p.rows_of_a(), p.k, block.rows, block.k};
}

StoredOperand stored_b(const GemmProblem& p) {
  const ck::detail::ScaleFormat block = p.b_scales.format;
  return {p.type_b(), p.b,           p.b_scales, p.outer_batch, p.batch_of_b(),
          p.k,        p.cols_of_b(), block.k,    block.rows};
}

}  // namespace profiler::selftest
