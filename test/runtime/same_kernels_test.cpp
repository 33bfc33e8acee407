// The runtime gives the kernel, and the bits, that a program's own call gets.
#include <gtest/gtest.h>

#include <ck/gemm.hpp>
#include <random>
#include <vector>

#include "runtime/runtime.hpp"

namespace {

using namespace ck::runtime;

class SameKernels : public testing::Test {
 protected:
  void SetUp() override {
    const ck::Status& status = ck::detail::current_device().status;
    if (!status) GTEST_SKIP() << status.message();
  }
  ~SameKernels() override {
    for (void* memory : allocations_) EXPECT_EQ(hipFree(memory), hipSuccess);
  }

  // Its parts are drawn from -limit to limit.
  template <class T>
  T* random_array(int count, float limit) {
    using Part = ck::detail::RealOf<T>;
    std::vector<Part> host(count * sizeof(T) / sizeof(Part));
    std::uniform_real_distribution<float> values(-limit, limit);
    for (Part& part : host) part = static_cast<Part>(values(random_));
    void*& memory = allocations_.emplace_back();
    EXPECT_EQ(hipMalloc(&memory, count * sizeof(T)), hipSuccess);
    EXPECT_EQ(hipMemcpy(memory, host.data(), count * sizeof(T), hipMemcpyHostToDevice), hipSuccess);
    return static_cast<T*>(memory);
  }

  static std::vector<char> bytes_at(const void* memory, std::size_t size) {
    std::vector<char> host(size);
    EXPECT_EQ(hipMemcpy(host.data(), memory, size, hipMemcpyDeviceToHost), hipSuccess);
    return host;
  }

  template <class T, class Epilogue>
  void compare(float limit, const Epilogue& epilogue, const Formula& formula) {
    const auto a = ck::row_major(random_array<T>(m * k, limit), m, k);
    const auto b = ck::col_major(random_array<T>(k * n, limit), k, n);
    const auto own = ck::row_major(random_array<T>(m * n, limit), m, n);
    const auto other = ck::row_major(random_array<T>(m * n, limit), m, n);
    ASSERT_TRUE(ck::gemm(a, b, own, epilogue, {.alpha = 0.5}));

    const auto views = ck::detail::views(a, b, other, other, epilogue);
    ck::detail::GemmCall call = views.call({.alpha = 0.5});
    call.functor = &formula;
    const auto table = instances(key_of(call.problem, formula));
    ASSERT_TRUE(run_best(table, call));
    EXPECT_EQ(choose(table, call, ck::detail::current_device()).name(),
              ck::gemm_kernel_name(a, b, own, epilogue, {.alpha = 0.5}));
    EXPECT_EQ(bytes_at(own.data, m * n * sizeof(T)), bytes_at(other.data, m * n * sizeof(T)));
  }

  static constexpr int m = 70, n = 48, k = 80;

 private:
  std::mt19937 random_{1};  // NOLINT(bugprone-random-generator-seed): tests must repeat.
  std::vector<void*> allocations_;
};

TEST_F(SameKernels, ComplexWithABias) {
  using T = ck::complex<float>;
  compare<T>(1, ck::plus(ck::row_major(random_array<T>(n, 1), 1, n)), Formula());
}

TEST_F(SameKernels, Int8WithTwoScalesAndRelu) {
  const auto by_row = ck::row_major(random_array<float>(m, 0.1F), m, 1);
  const auto by_col = ck::row_major(random_array<float>(n, 0.1F), 1, n);
  compare<std::int8_t>(100, ck::times(by_row) | ck::times(by_col) | ck::relu(),
                       {{{.multiplies = true}, {.multiplies = true}}, Activation::relu});
}

}  // namespace
