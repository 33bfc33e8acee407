// What int8 inputs give for each output and each kind of factor, on every kernel.
#include <cmath>

#include "support.hpp"

namespace profiler::selftest {
namespace {

using enum DataType;
using Int8 = DeviceTest;

// Each row of A times a B of one 100.
Case hundredfold(DataType output, std::int64_t rows, Scalar alpha = 1, Scalar beta = 0) {
  Case problem = packed(i8, rows, 1, 1);
  problem.gemm().output = output;
  problem.gemm().alpha = alpha;
  problem.gemm().beta = beta;
  return problem;
}

// The sum is 16,790,289, which has more bits than a float.
Case long_sum(DataType output, Scalar alpha, Scalar beta = 0) {
  Case problem = hundredfold(output, 1, alpha, beta);
  problem.gemm().k = problem.gemm().a.ld = 1041;
  return problem;
}
const Values all_127(1041, 127);

TEST_F(Int8, AnInt8OutputSaturates) {
  const GemmValues values{{1, 2, -1, -2}, {100}, {27, -100, -28, 127}};
  expect_everywhere(hundredfold(i8, 4), {values.a, values.b}, {100, 127, -100, -128});
  expect_everywhere(hundredfold(i8, 4, 1, 1), values, {127, 100, -128, -73});
  expect_everywhere(split(long_sum(i8, -1), 3), {all_127, all_127}, {-128});
}

// The package's fused int8 table, with scales of 1.
void expect_with_relu(const Case& problem, const Values& a, const Values& expected) {
  expect_everywhere(fused_as(problem, "int8-int8-int8-RC-fused-times_f32-times_f32-relu"),
                    {.a = a, .b = {100}, .extras = {Values(a.size(), 1), Values{1}}}, expected);
}

// In 32 bits, 100 times 2^25 would be negative, and 100 times 2^30 would be 0.
TEST_F(Int8, AProductThatOverflows32BitsSaturatesToo) {
  for (const double alpha : {0x1p25, 0x1p30}) {
    expect_everywhere(hundredfold(i8, 3, alpha), {{1, 0, -1}, {100}}, {127, 0, -128});
    expect_with_relu(hundredfold(i8, 3, alpha), {1, 0, -1}, {127, 0, 0});
  }
}

TEST_F(Int8, AReluSaturates) { expect_with_relu(hundredfold(i8, 3), {2, 1, -2}, {127, 100, 0}); }

TEST_F(Int8, WrapsAsInComposableKernelOnlyIfAsked) {
  Case problem = hundredfold(i8, 2, 2, 1);
  problem.gemm().wraps = true;
  expect_everywhere(problem, {{1, -1}, {100}, {0, 3}}, {-56, 59});
  problem.gemm().alpha = 0.5;
  EXPECT_TRUE(contains(fault_in(problem), "alpha must be a 32-bit integer"));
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

TEST_F(Int8, ARealAlphaSaturatesEvenOverNoK) {
  Case problem = hundredfold(i32, 2, -1.5, 2);
  problem.gemm().k = 0;
  expect_everywhere(problem, {{}, {}, {INT32_MAX, INT32_MIN}}, {INT32_MAX, INT32_MIN});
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
