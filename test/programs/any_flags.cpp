// Results and statuses, on each path from a call to a launch. It is built with -ffast-math and -O0.
#include <bit>
#include <ck/gemm.hpp>
#include <cstdint>

#include "support.hpp"

namespace {

using namespace program;

void chosen_kernels() {
  for (const int size : {64, 33}) {
    const Product<float> p(size, size, size);
    expect_success(ck::gemm(p.a(), p.b(), p.c(), {.alpha = 2, .beta = -1}));
    p.expect_result("a plain call", 2, -1);
    expect(!ck::gemm_kernel_name(p.a(), p.b(), p.c()).empty(), "the kernel has a name");
  }
  for (const int split_k : {0, 3}) {
    const Product<float> p(17, 9, 1025);
    ck::GemmOptions options{.split_k = split_k};
    options.workspace_bytes = ck::gemm_workspace_bytes(p.a(), p.b(), p.c(), options);
    expect(options.workspace_bytes != 0, "a deep product wants a workspace");
    const DeviceArray<char> workspace{std::vector<char>(options.workspace_bytes)};
    options.workspace = workspace.data();
    expect_success(ck::gemm(p.a(), p.b(), p.c(), options));
    p.expect_result("a call with a workspace");
  }
}

constexpr ck::GemmConfig aligned{.tile = {64, 64, 64}, .waves = {2, 2}};

void named_kernel() {
  const Product<ck::half_t> even(40, 24, 72), odd(40, 24, 71);
  expect_success(ck::gemm<aligned>(even.a(), even.b(), even.c()));
  even.expect_result("a named config");
  const ck::Status refusal = ck::gemm<aligned>(odd.a(), odd.b(), odd.c(), {.may_allocate = false});
  expect(!refusal && refusal.message().find("16 bytes") != std::string::npos, "odd strides");
  odd.expect_result("a refused call", 0, 1);
  expect_success(ck::gemm<aligned>(odd.a(), odd.b(), odd.c()));
  odd.expect_result("a call on aligned copies in scratch");
}

ck::Status run_list(const Product<ck::half_t>& p, const Product<ck::half_t>& q) {
  const std::vector groups{ck::GemmGroup{p.a(), p.b(), p.c()}, ck::GemmGroup{q.a(), q.b(), q.c()}};
  ck::GemmOptions options;
  options.workspace_bytes = ck::grouped_gemm_workspace_bytes<aligned>(groups);
  const DeviceArray<char> workspace{std::vector<char>(options.workspace_bytes)};
  options.workspace = workspace.data();
  ck::Status status = ck::grouped_gemm<aligned>(groups, options);
  expect_success(hipDeviceSynchronize());
  return status;
}

void lists() {
  const Product<ck::half_t> first(8, 24, 16), second(70, 8, 72), odd(8, 8, 7);
  expect(!run_list(first, odd), "a list with odd strides is refused");
  first.expect_result("a refused list", 0, 1);
  expect_success(run_list(first, second));
  first.expect_result("a list's first problem");
  second.expect_result("a list's second problem");
}

// Inside SiLU, the exponential of such sums overflows.
void activation_of_large_sums() {
  const Product<ck::half_t, float> p(8, 8, 8);
  const DeviceArray<float> bias(std::vector<float>(8, -1000));
  expect_success(ck::gemm<aligned>(p.a(), p.b(), p.c(),
                                   ck::plus(ck::row_major(bias.data(), 1, 8)) | ck::silu()));
  for (const float x : p.out.read()) expect(std::bit_cast<std::uint32_t>(x) << 1 == 0, "SiLU");
}

void factors_that_are_not_finite() {
  const Product<std::int8_t, std::int32_t> p(16, 16, 16);
  for (const volatile std::uint64_t bits : {0x7ff8ULL << 48, 0x7ffULL << 52}) {
    const double alpha = std::bit_cast<double>(std::uint64_t{bits});  // NaN and infinity.
    expect(!ck::gemm<aligned>(p.a(), p.b(), p.c(), {.alpha = alpha}), "alpha must be finite");
  }
  expect_success(ck::gemm<aligned>(p.a(), p.b(), p.c(), {.alpha = -3}));
  p.expect_result("int8", -3);
}

}  // namespace

int main() {
  chosen_kernels();
  named_kernel();
  lists();
  activation_of_large_sums();
  factors_that_are_not_finite();
}
