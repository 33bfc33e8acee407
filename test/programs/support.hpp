// For tests that are whole programs, built as a user's are. They include ckgemm's headers first.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

namespace program {

inline void expect(bool holds, const std::string& what) {
  if (holds) return;
  std::fprintf(stderr, "failed: %s\n", what.c_str());
  std::_Exit(1);
}

inline void expect_success(const ck::Status& status) { expect(bool(status), status.message()); }

inline void expect_success(hipError_t error) {
  int devices = 0;
  expect(hipGetDeviceCount(&devices) == hipSuccess && devices > 0, "no GPU was found");
  expect(error == hipSuccess, hipGetErrorString(error));
}

template <class T>
class DeviceArray {
 public:
  explicit DeviceArray(const std::vector<T>& values) : size_(values.size()) {
    expect_success(hipMalloc(&data_, size_ * sizeof(T)));
    expect_success(hipMemcpy(data_, values.data(), size_ * sizeof(T), hipMemcpyHostToDevice));
  }
  DeviceArray(const DeviceArray&) = delete;
  DeviceArray& operator=(const DeviceArray&) = delete;
  ~DeviceArray() { static_cast<void>(hipFree(data_)); }

  [[nodiscard]] T* data() const { return data_; }

  [[nodiscard]] std::vector<T> read() const {
    std::vector<T> values(size_);
    expect_success(hipMemcpy(values.data(), data_, size_ * sizeof(T), hipMemcpyDeviceToHost));
    return values;
  }

 private:
  T* data_ = nullptr;
  std::size_t size_;
};

// Of whole numbers from -2 to 2, whose products every type holds exactly.
template <class T>
std::vector<T> small_numbers(int count, int seed) {
  std::vector<T> values(count);
  for (int i = 0; i < count; ++i)
    values[i] = T(static_cast<float>((i * 7 + i / 11 + seed) % 5 - 2));
  return values;
}

// A row-major A, a column-major B and a row-major output, which starts as numbers of its own.
template <class In, class Out = In>
struct Product {
  Product(int rows, int cols, int depth) : m(rows), n(cols), k(depth) {}

  [[nodiscard]] auto a() const { return ck::row_major<const In>(in_a.data(), m, k); }
  [[nodiscard]] auto b() const { return ck::col_major<const In>(in_b.data(), k, n); }
  [[nodiscard]] auto c() const { return ck::row_major(out.data(), m, n); }

  // The output must be alpha * A * B + beta * what it was.
  void expect_result(const std::string& what, float alpha = 1, float beta = 0) const {
    const auto x = small_numbers<float>(m * k, 1), y = small_numbers<float>(k * n, 2);
    const auto before = small_numbers<float>(m * n, 3);
    const std::vector<Out> result = out.read();
    for (int i = 0; i < m * n; ++i) {
      float sum = 0;
      for (int j = 0; j < k; ++j) sum += x[i / n * k + j] * y[i % n * k + j];
      expect(static_cast<float>(result[i]) == alpha * sum + beta * before[i],
             what + ", element " + std::to_string(i));
    }
  }

  int m, n, k;
  DeviceArray<In> in_a{small_numbers<In>(m * k, 1)}, in_b{small_numbers<In>(k * n, 2)};
  DeviceArray<Out> out{small_numbers<Out>(m * n, 3)};
};

}  // namespace program
