// What int8 inputs give for each output and each kind of factor, on every kernel.
#include <cmath>

#include "support.hpp"

namespace profiler::selftest {
namespace {

using enum DataType;
using Int8 = DeviceTest;

// Each row of A times a B of one 100.
GemmCase hundredfold(DataType output, std::int64_t rows, Scalar alpha = 1, Scalar beta = 0) {
  GemmCase gemm = packed(i8, rows, 1, 1);
  gemm.problem.output = output;
  gemm.problem.alpha = alpha;
  gemm.problem.beta = beta;
  return gemm;
}

// The sum is 16,790,289, which has more bits than a float.
GemmCase long_sum(DataType output, Scalar alpha, Scalar beta = 0) {
  GemmCase gemm = hundredfold(output, 1, alpha, beta);
  gemm.problem.k = gemm.problem.a.ld = 1041;
  return gemm;
}
const Values all_127(1041, 127);

TEST_F(Int8, AnInt8OutputSaturates) {
  const GemmValues values{{1, 2, -1, -2}, {100}, {27, -100, -28, 127}};
  expect_everywhere(hundredfold(i8, 4), {values.a, values.b}, {100, 127, -100, -128});
  expect_everywhere(hundredfold(i8, 4, 1, 1), values, {127, 100, -128, -73});
  expect_everywhere(split(long_sum(i8, -1), 3), {all_127, all_127}, {-128});
}

// In 32 bits, 100 times 2^25 would be negative, and 100 times 2^30 would be 0.
TEST_F(Int8, AProductThatOverflows32BitsSaturatesToo) {
  for (const double alpha : {0x1p25, 0x1p30}) {
    for (const bool fused : {false, true}) {
      GemmCase gemm = hundredfold(i8, 3, alpha);
      gemm.problem.fused = fused;
      expect_everywhere(gemm, {{1, 0, -1}, {100}}, {127, 0, -128});
    }
  }
}

TEST_F(Int8, AReluSaturates) {
  GemmCase gemm = hundredfold(i8, 3);
  gemm.problem.fused = true;
  gemm.recipe.activation = ck::detail::Activation::relu;
  expect_everywhere(gemm, {{2, 1, -2}, {100}}, {127, 100, 0});
}

TEST_F(Int8, WrapsAsInComposableKernelOnlyIfAsked) {
  GemmCase gemm = hundredfold(i8, 2, 2, 1);
  gemm.problem.wraps = true;
  expect_everywhere(gemm, {{1, -1}, {100}, {0, 3}}, {-56, 59});
  gemm.problem.alpha = 0.5;
  EXPECT_TRUE(contains(fault_in(gemm), "alpha must be a 32-bit integer"));
}

TEST_F(Int8, RealFactorsRoundToEven) {
  for (const DataType output : {i8, i32}) {
    expect_everywhere(hundredfold(output, 4, 0.125), {{1, 3, -1, 5}, {100}}, {12, 38, -12, 62});
    expect_everywhere(hundredfold(output, 2, 1, -0.5), {{1, 1}, {100}, {1, 3}}, {100, 98});
  }
  expect_everywhere(hundredfold(i32, 2, 0x1p40), {{1, -1}, {100}}, {INT32_MAX, INT32_MIN});
  expect_everywhere(hundredfold(f16, 2, 0x1p-12, 2), {{1, 127}, {100}, {0, 0.25}},
                    {100.0 / 4096, 3.6015625});
}

TEST_F(Int8, NoSumLosesBitsThatItsOutputCouldHold) {
  expect_everywhere(long_sum(i32, 1.5), {all_127, all_127}, {25185434});
  expect_everywhere(long_sum(i8, 1, 132207), {all_127, all_127, {-127}}, {0});
  expect_everywhere(long_sum(f16, 3, -3 * 1024), {all_127, all_127, {16400}}, {-9936});
}

TEST_F(Int8, RefusesAFactorThatIsNotFinite) {
  for (const double alpha : {std::nan(""), HUGE_VAL}) {
    EXPECT_TRUE(contains(fault_in(hundredfold(i8, 1, alpha)), "alpha must be a finite"));
  }
}

}  // namespace
}  // namespace profiler::selftest
