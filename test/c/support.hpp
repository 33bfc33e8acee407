// What the tests of the C API share. Like a user's program, they see nothing of ckgemm but
// <ckgemm.h>, so they encode and decode numbers by their formats' definitions.
#pragma once

#include <ckgemm.h>
#include <gtest/gtest.h>

#include <complex>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

namespace c_test {

// Skips where there is no GPU.
class DeviceTest : public testing::Test {
 protected:
  void SetUp() override;
};

testing::AssertionResult succeeds(ckgemm_status status);

// Whether a call failed with this code, and with a message that holds the cause.
testing::AssertionResult fails(ckgemm_status status, std::string_view cause,
                               ckgemm_status code = CKGEMM_INVALID_ARGUMENT);

using Bytes = std::vector<std::uint8_t>;

// Device memory. It throws if it cannot be had.
class Memory {
 public:
  template <class T>
  explicit Memory(const std::vector<T>& values)
      : Memory(static_cast<const void*>(values.data()), values.size() * sizeof(T)) {}

  [[nodiscard]] std::uint8_t* data() const { return static_cast<std::uint8_t*>(data_.get()); }
  [[nodiscard]] Bytes read() const;

 private:
  Memory(const void* values, std::size_t size);

  std::unique_ptr<void, decltype(&ckgemm_free)> data_{nullptr, ckgemm_free};
  std::size_t size_;
};

using Number = std::complex<double>;
using Numbers = std::function<Number(int row, int col, int matrix)>;

// Whole numbers from -2 to 2, which every type holds. Only a complex type gets imaginary parts.
Numbers small_numbers(ckgemm_type type, int seed);

// Scales of 0.5, 1 and 2.
Numbers powers_of_two(int seed);

// The products of two batches, with so long a K.
Numbers product(const Numbers& a, const Numbers& b, int k);

struct Shape {
  int rows, cols;
  ckgemm_order order = CKGEMM_ROW_MAJOR;
  int count = 1;
  int gap = 0;  // Elements after each line, and before the first.
};

// A batch of matrices in device memory. All bits in its gaps are set, which in most types is a NaN.
// An int4 stands for its code less 8.
class Tensor {
 public:
  Tensor(ckgemm_type type, Shape shape, Numbers numbers);
  Tensor(ckgemm_type type, Shape shape, int seed)
      : Tensor(type, shape, small_numbers(type, seed)) {}
  // An output, in which all bits are set.
  Tensor(ckgemm_type type, Shape shape) : Tensor(type, shape, Numbers()) {}

  [[nodiscard]] void* data(int matrix = 0) const;
  [[nodiscard]] int ld() const;
  [[nodiscard]] int stride() const;
  [[nodiscard]] ckgemm_matrix matrix() const;

  // What it was given, and what it holds now. One matrix serves a whole batch.
  [[nodiscard]] Numbers given() const;
  [[nodiscard]] Numbers read() const;

  // Whether it holds these numbers, to within a share of the larger of each and 1, and its gaps are
  // as they were.
  [[nodiscard]] testing::AssertionResult holds(const Numbers& expected, double tolerance) const;
  // Exactly, but for the matrix instructions of a Radeon: see docs/numerics.md.
  [[nodiscard]] testing::AssertionResult holds(const Numbers& expected) const;
  [[nodiscard]] bool is_unchanged() const { return memory_.read() == image(numbers_); }

 private:
  [[nodiscard]] int offset(int row, int col, int matrix) const;
  [[nodiscard]] Bytes image(const Numbers& numbers) const;

  ckgemm_type type_;
  Shape shape_;
  Numbers numbers_;
  Memory memory_;
};

// D = A * B, with all else left at its default.
ckgemm_product plain_product(const Tensor& a, const Tensor& b, const Tensor& d);

}  // namespace c_test
