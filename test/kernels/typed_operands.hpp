// Operands for tests that make typed calls of ck::gemm, with the numbers that they stand for. Codes
// of 8 and 4 bits are decoded by their formats' definitions, and not by the library.
#pragma once

#include <gtest/gtest.h>

#include <bit>
#include <ck/gemm.hpp>
#include <cmath>
#include <cstring>
#include <functional>

#include "../programs/support.hpp"
#include "ck/arch/emu/settings.hpp"

namespace typed {

using program::DeviceArray;
using f16 = ck::half_t;
using bf16 = ck::bfloat16_t;
using e4m3 = ck::float8_e4m3_t;
using e5m2 = ck::float8_e5m2_t;
using e2m1 = ck::float4_e2m1x2_t;
using e8m0 = ck::float8_e8m0_t;
using i4 = ck::int4x2_t;
inline constexpr ck::Order by_rows = ck::Order::row_major, by_cols = ck::Order::col_major;

// One wave, which widens narrow elements in its fragments. It is legal on every chip.
inline constexpr ck::GemmConfig small{.tile = {32, 64, 128}, .stages = 1};
inline constexpr ck::GemmConfig small_unaligned{
    .tile = {32, 64, 128}, .stages = 1, .aligned = false};

// Skips where there is no GPU. The emulator runs in checked mode.
class DeviceTest : public testing::Test {
 protected:
  void SetUp() override {
    int count = 0;
    if (hipGetDeviceCount(&count) != hipSuccess || count == 0) GTEST_SKIP() << "there is no GPU";
    ck::detail::emu::settings.checked = true;
  }
};

// Every chip of the emulator, or else the first GPU.
inline void for_each_device(const std::function<void()>& body) {
  int count = 1;
  if (ck::detail::emulated) program::expect_success(hipGetDeviceCount(&count));
  for (int index = 0; index < count; ++index) {
    program::expect_success(hipSetDevice(index));
    SCOPED_TRACE(ck::detail::current_device().chip);
    body();
  }
}

inline testing::AssertionResult succeeds(const ck::Status& status) {
  return status ? testing::AssertionSuccess() : testing::AssertionFailure() << status.message();
}

using Code = std::uint32_t;

template <class T>
inline constexpr int bits_of = std::is_same_v<T, i4> || std::is_same_v<T, e2m1> ? 4 : 8 * sizeof(T);

// Of a sign, an exponent and a fraction.
inline double small_float(Code code, int exponent_bits, int fraction_bits, int bias) {
  const int exponent = static_cast<int>(code >> fraction_bits) % (1 << exponent_bits);
  const double fraction = std::ldexp(code % (1U << fraction_bits), -fraction_bits);
  const double magnitude =
      exponent == 0 ? std::ldexp(fraction, 1 - bias) : std::ldexp(1 + fraction, exponent - bias);
  return code >> (exponent_bits + fraction_bits) == 0 ? magnitude : -magnitude;
}

// An int4 has its usual zero point.
template <class T>
double value_of(Code code) {
  const Code magnitude = code & 0x7f;
  if (std::is_same_v<T, i4>) return static_cast<int>(code) - 8;
  if (std::is_same_v<T, e2m1>) return small_float(code, 2, 1, 1);
  if (std::is_same_v<T, std::int8_t>) return static_cast<int>(code) - (code < 128 ? 0 : 256);
  if (std::is_same_v<T, e8m0>)
    return code == 255 ? NAN : std::ldexp(1, static_cast<int>(code) - 127);
  if (std::is_same_v<T, e4m3>) return magnitude == 0x7f ? NAN : small_float(code, 4, 3, 7);
  if (std::is_same_v<T, e5m2>) {
    return magnitude > 0x7c ? NAN
                            : small_float(code, 5, 2, 15) * (magnitude == 0x7c ? INFINITY : 1);
  }
  if (std::is_same_v<T, ck::float8_e4m3_fnuz_t>)
    return code == 0x80 ? NAN : small_float(code, 4, 3, 8);
  if (std::is_same_v<T, ck::float8_e5m2_fnuz_t>)
    return code == 0x80 ? NAN : small_float(code, 5, 2, 16);
  if (std::is_same_v<T, f16>) return (code & 0x7c00) == 0x7c00 ? NAN : small_float(code, 5, 10, 15);
  return std::bit_cast<float>(std::is_same_v<T, bf16> ? code << 16 : code);
}

// Of a number that the type holds.
template <class T>
Code code_of(float value) {
  if constexpr (bits_of<T> == 32) {
    return std::bit_cast<Code>(value);
  } else if constexpr (bits_of<T> == 16) {
    return std::bit_cast<std::uint16_t>(T(value));
  } else {
    Code code = 0;
    while (value_of<T>(code) != value && code < 256) ++code;
    return code;
  }
}

// Something for each element of a batch of matrices.
template <class T>
using ByElement = std::function<T(int row, int col, int matrix)>;

inline Code random_bits(int seed, int row, int col, int matrix = 0) {
  std::uint64_t bits = 0;
  for (const int part : {seed, row, col, matrix, 0}) {
    bits = (bits + part + 1) * 0x9e3779b97f4a7c15;
    bits ^= bits >> 32;
  }
  return static_cast<Code>(bits);
}

// Any 4-bit code, or else numbers of few bits, whose sums of products fp32 holds exactly.
template <class T>
ByElement<Code> random_codes(int seed) {
  std::vector<Code> codes;
  codes.reserve(16);
  for (int i = 0; i < 16; ++i) {
    codes.push_back(bits_of<T> == 4           ? i
                    : std::is_same_v<T, e8m0> ? 126 + i % 3
                                              : code_of<T>(static_cast<float>(i % 7 - 3)));
  }
  return
      [=](int row, int col, int matrix) { return codes[random_bits(seed, row, col, matrix) % 16]; };
}

struct Shape {
  int rows, cols, batch = 1;
};

// Either a pointer and strides that every kernel takes, or odd ones.
enum class Place : std::uint8_t { aligned, odd };

// Matrices in device memory that ends with their last element. All bits between them are set, which
// in most types is a NaN.
template <class T, ck::Order Order = by_rows>
class Tensor {
 public:
  Tensor(Shape shape, const ByElement<Code>& code_at, Place place = Place::aligned)
      : shape_(shape),
        shift_(place == Place::odd ? sizeof(T) : 0),
        ld_(place == Place::odd ? length() | 1 : (length() + 31) / 32 * 32),
        codes_(code_at),
        memory_(image()) {}
  Tensor(Shape shape, int seed, Place place = Place::aligned)
      : Tensor(shape, random_codes<T>(seed), place) {}
  // An output that nothing has written.
  explicit Tensor(Shape shape) : Tensor(shape, [](int, int, int) { return ~Code{}; }) {}

  [[nodiscard]] ck::Matrix<T, Order> view() const {
    const ck::Matrix<T, Order> first{reinterpret_cast<T*>(memory_.data() + shift_), shape_.rows,
                                     shape_.cols, ld_};
    return shape_.batch == 1 ? first : first.batched(shape_.batch, offset(0, 0, 1));
  }

  // What it was given. One matrix serves a whole batch.
  double operator()(int row, int col, int matrix = 0) const {
    return value_of<T>(codes_(row, col, matrix % shape_.batch));
  }

  // Whether it now holds these numbers, to within a share of the larger of each and 1.
  testing::AssertionResult holds(const ByElement<double>& expected, double tolerance) const {
    const std::vector<std::uint8_t> bytes = memory_.read();
    for (int i = 0; i < shape_.batch * shape_.rows * shape_.cols; ++i) {
      const auto [row, col, matrix] = element(i);
      Code code = 0;
      std::memcpy(&code, &bytes[shift_ + offset(row, col, matrix) * sizeof(T)], sizeof(T));
      const double found = value_of<T>(code), wanted = expected(row, col, matrix);
      if (found == wanted || (std::isnan(found) && std::isnan(wanted))) continue;
      if (std::abs(found - wanted) < tolerance * std::max(std::abs(wanted), 1.0)) continue;
      return testing::AssertionFailure() << "row " << row << ", column " << col << " of matrix "
                                         << matrix << " is " << found << ", not " << wanted;
    }
    return testing::AssertionSuccess();
  }

  // Exactly, but for a real Radeon's instructions: see docs/numerics.md.
  testing::AssertionResult holds(const ByElement<double>& expected) const {
    const bool is_radeon = ck::detail::current_device().chip.starts_with("gfx1");
    return holds(expected, is_radeon && !ck::detail::emulated ? 0x1p-7 : 0);
  }

 private:
  [[nodiscard]] int length() const { return Order == by_rows ? shape_.cols : shape_.rows; }

  [[nodiscard]] std::array<int, 3> element(int index) const {
    return {index / shape_.cols % shape_.rows, index % shape_.cols,
            index / shape_.cols / shape_.rows};
  }

  [[nodiscard]] int offset(int row, int col, int matrix) const {
    return Order == by_rows ? (matrix * shape_.rows + row) * ld_ + col
                            : (matrix * shape_.cols + col) * ld_ + row;
  }

  [[nodiscard]] std::vector<std::uint8_t> image() const {
    const int elements = offset(shape_.rows - 1, shape_.cols - 1, shape_.batch - 1) + 1;
    std::vector<std::uint8_t> bytes(shift_ + (elements * bits_of<T> + 7) / 8, 0xff);
    for (int i = 0; i < shape_.batch * shape_.rows * shape_.cols; ++i) {
      const auto [row, col, matrix] = element(i);
      const Code code = codes_(row, col, matrix);
      const int bit = offset(row, col, matrix) * bits_of<T>;
      if (bits_of<T> == 4) {
        bytes[shift_ + bit / 8] ^= (code ^ 0xf) << bit % 8;
      } else {
        std::memcpy(&bytes[shift_ + bit / 8], &code, sizeof(T));
      }
    }
    return bytes;
  }

  Shape shape_;
  int shift_, ld_;
  ByElement<Code> codes_;
  DeviceArray<std::uint8_t> memory_;
};

// Random elements with random scales, and with zero points if they are int4.
template <int BlockRows, int BlockCols, class T, ck::Order Order, class Scale,
          ck::Order ScaleOrder = Order>
struct Scaled {
  Tensor<T, Order> elements;
  Tensor<Scale, ScaleOrder> scales;
  Tensor<i4, ScaleOrder> zeros;

  Scaled(Shape shape, int seed, Place place = Place::aligned)
      : elements(shape, seed, place),
        scales(blocks_of(shape), seed + 100, place),
        zeros(blocks_of(shape), seed + 200, place) {}

  [[nodiscard]] auto view() const {
    if constexpr (std::is_same_v<T, i4>) {
      return ck::scaled<BlockRows, BlockCols>(elements.view(), scales.view(), zeros.view());
    } else {
      return ck::scaled<BlockRows, BlockCols>(elements.view(), scales.view());
    }
  }

  double operator()(int row, int col, int matrix = 0) const {
    const double zero = std::is_same_v<T, i4> ? zeros(row / BlockRows, col / BlockCols, matrix) : 0;
    return (elements(row, col, matrix) - zero) * scales(row / BlockRows, col / BlockCols, matrix);
  }

  static Shape blocks_of(Shape shape) {
    return {(shape.rows - 1) / BlockRows + 1, (shape.cols - 1) / BlockCols + 1, shape.batch};
  }
};

// The numbers of an operand, worked out once.
class Numbers {
 public:
  Numbers(Shape shape, const ByElement<double>& number_at) : shape_(shape) {
    for (int line = 0; line < shape.batch * shape.rows; ++line) {
      for (int col = 0; col < shape.cols; ++col) {
        numbers_.push_back(number_at(line % shape.rows, col, line / shape.rows));
      }
    }
  }

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] const double* row(int index, int matrix) const {
    return &numbers_[(matrix % shape_.batch * shape_.rows + index) * shape_.cols];
  }

 private:
  Shape shape_;
  std::vector<double> numbers_;
};

// The products of a batch of M x K matrices and one of K x N matrices.
inline ByElement<double> product(Shape output, int k, const ByElement<double>& a_at,
                                 const ByElement<double>& b_at) {
  const Numbers a({output.rows, k, output.batch}, a_at), b({k, output.cols, output.batch}, b_at);
  return [=](int row, int col, int matrix) {
    const double *const of_a = a.row(row, matrix), *const of_b = b.row(0, matrix) + col;
    double sum = 0;
    for (int i = 0; i < k; ++i) sum += of_a[i] * of_b[i * output.cols];
    return sum;
  };
}

// Multiplies two such operands, with a config or by the default call.
template <ck::Order Order, ck::GemmConfig... Config, class A, class B>
void expect_product(Shape output, int k, const A& a, const B& b,
                    const ck::GemmOptions& options = {}) {
  const Tensor<float, Order> d(output);
  ASSERT_TRUE(succeeds(ck::gemm<Config...>(a.view(), b.view(), d.view(), options)));
  EXPECT_TRUE(d.holds(product(output, k, std::cref(a), std::cref(b))));
}

// Indices into so many rows, of which some are out of range.
struct Gathering {
  int source_rows;
  std::vector<std::int32_t> indices;
  DeviceArray<std::int32_t> on_device{indices};

  Gathering(int rows, int source) : source_rows(source), indices(indices_for(rows, source)) {}

  [[nodiscard]] ByElement<double> of(const ByElement<double>& source) const {
    return [this, source](int row, int col, int matrix) {
      return indices[row] < 0 || indices[row] >= source_rows ? 0
                                                             : source(indices[row], col, matrix);
    };
  }

  static std::vector<std::int32_t> indices_for(int rows, int source) {
    std::vector<std::int32_t> all{-1, source - 1, source, 0, INT32_MIN, INT32_MAX, 1 << 26};
    for (int i = 7; i < rows; ++i) all.push_back(static_cast<int>(random_bits(0, i, 0) % source));
    return all;
  }
};

}  // namespace typed
