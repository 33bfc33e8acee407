// What a fused epilogue is given, and how accurate the activations are on the device.
#include <cfloat>
#include <cmath>

#include "support.hpp"

namespace profiler::selftest {
namespace {

using Fusion = DeviceTest;

Values activated(Activation activation, const Values& arguments) {
  const std::int64_t n = std::ssize(arguments);
  Case problem = fused_as(packed(DataType::f32, 1, n, 0), "f32-f32-f32-RC-fused-plus_f32");
  problem.formula.activation = activation;
  const Trial trial(interpreted(problem), {.extras = {arguments}});
  EXPECT_TRUE(succeeds(trial.launch()));
  return trial.output();
}

constexpr Activation activations[] = {Activation::relu, Activation::gelu, Activation::fast_gelu,
                                      Activation::silu, Activation::sigmoid};

TEST_F(Fusion, ActivationsAreWithinTheirBoundsAndRounding) {
  Values arguments;
  for (int i = -4096; i <= 4096; ++i) arguments.push_back(i / 256.0);
  for (int exponent = -126; exponent <= 127; ++exponent) {
    for (const double x : {1.0, 1.375, -1.0, -1.375}) arguments.push_back(std::ldexp(x, exponent));
  }
  arguments.insert(arguments.end(), {FLT_MAX, -FLT_MAX});
  for (const Activation activation : activations) {
    const Values results = activated(activation, arguments);
    const bool by_tanh = activation == Activation::fast_gelu &&
                         current_device().target == ck::detail::Target::sm_90 && !emulated;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const double right = plain_activation(activation, arguments[i]);
      ASSERT_NEAR(results[i], right, (by_tanh ? 2e-5 : 1e-6) + 0x1p-22 * std::abs(right))
          << "activation " << static_cast<int>(activation) << " of " << arguments[i];
    }
  }
}

TEST_F(Fusion, ActivationsKeepNanAndTakeTheirLimitsAtInfinity) {
  for (const Activation activation : activations) {
    SCOPED_TRACE(static_cast<int>(activation));
    const Values results =
        activated(activation, {std::nan(""), -std::nan(""), HUGE_VAL, -HUGE_VAL});
    EXPECT_TRUE(std::isnan(results[0]) && std::isnan(results[1]));
    EXPECT_EQ(results[2], activation == Activation::sigmoid ? 1 : HUGE_VAL);
    EXPECT_NEAR(results[3], 0, 1e-6);
  }
}

// The halves of K sum to 2307 and -256. Neither 2307 nor 2051 is an f16, and the bias leaves 11
// only if it is added once, before the activation. So far from 0, GELU is ReLU.
TEST_F(Fusion, TheFunctorSeesTheWholeUnroundedSumOnce) {
  Values a(512, -1);
  std::fill_n(a.begin(), 256, 9);
  a[0] = 12;
  const Case problem =
      fused_as(packed(DataType::f16, 1, 2, 512), "f16-f16-f16-RC-fused-plus_f16-fast_gelu");
  for (const int slices : {1, 2}) {
    expect_everywhere(split(problem, slices),
                      {.a = a, .b = Values(1024, 1), .extras = {Values{-2040, -2064}}}, {11, 0});
  }
}

}  // namespace
}  // namespace profiler::selftest
