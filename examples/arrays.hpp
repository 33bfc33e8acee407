// Matrices for the examples that check themselves: on the device, with a copy on the host.
#pragma once

#include <hip/hip_runtime.h>

#include <ck/gemm.hpp>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <random>
#include <vector>

#include "check.hpp"

namespace example {

// Ends the program unless is_right(row, col) holds everywhere.
template <class F>
void verify_elements(const char* name, std::int64_t rows, std::int64_t cols, const F& is_right) {
  int wrong = 0;
  for (int row = 0; row < rows; ++row) {
    for (int col = 0; col < cols; ++col) wrong += is_right(row, col) ? 0 : 1;
  }
  print("%s: %d of %d values are wrong\n", name, wrong, static_cast<int>(rows * cols));
  if (wrong != 0) std::exit(exit_failed);  // NOLINT(concurrency-mt-unsafe)
}

// Row-major.
template <class T>
class Array {
 public:
  Array(int rows, int cols, std::vector<T> values)
      : host_(std::move(values)), view_(ck::row_major<T>(nullptr, rows, cols)) {
    check(hipMalloc(&view_.data, bytes()));
    check(hipMemcpy(view_.data, host_.data(), bytes(), hipMemcpyHostToDevice));
  }

  // Of random numbers up to `reach`, either way.
  Array(int rows, int cols, float reach = 1) : Array(rows, cols, random(rows * cols, reach)) {}

  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  ~Array() { check(hipFree(view_.data)); }

  [[nodiscard]] ck::Matrix<T, ck::Order::row_major> view() const { return view_; }
  [[nodiscard]] ck::Matrix<T, ck::Order::col_major> transposed() const {
    return ck::col_major(view_.data, view_.cols, view_.rows);
  }

  [[nodiscard]] double operator()(int row, int col) const {
    return static_cast<float>(host_[row * view_.cols + col]);
  }

  // Of one of its rows with one of another's.
  template <class U>
  [[nodiscard]] double dot(int row, const Array<U>& other, int other_row) const {
    double sum = 0;
    for (int k = 0; k < view_.cols; ++k) sum += (*this)(row, k) * other(other_row, k);
    return sum;
  }

  // Brings the host's copy up to date.
  void fetch() {
    check(hipDeviceSynchronize());
    check(hipMemcpy(host_.data(), view_.data, bytes(), hipMemcpyDeviceToHost));
  }

  // Fetches it, and ends the program unless each element is close to expected(row, col).
  template <class F>
  void verify(const char* name, const F& expected) {
    fetch();
    verify_elements(name, view_.rows, view_.cols, [&](int row, int col) {
      const double right = expected(row, col);
      return std::abs((*this)(row, col) - right) <= 5e-3 * (1 + std::abs(right));
    });
  }

 private:
  static std::vector<T> random(int count, float reach) {
    static std::mt19937 engine;  // NOLINT(*-msc32-c,*-msc51-cpp,*-seed): the same on every run.
    std::uniform_real_distribution<float> draw(-reach, reach);
    std::vector<T> values(count);
    for (T& value : values) value = static_cast<T>(draw(engine));
    return values;
  }

  [[nodiscard]] std::size_t bytes() const { return host_.size() * sizeof(T); }

  std::vector<T> host_;
  ck::Matrix<T, ck::Order::row_major> view_;
};

}  // namespace example
