// fp32's opt-in modes, against sums in double precision and against plain fp32 on the same device.
#include <cmath>
#include <random>

#include "support.hpp"

namespace profiler::selftest {
namespace {

using ck::Precision;
constexpr int side = 48;

class Fp32Mode : public DeviceTest {
 protected:
  // Calls body(instance) for those of this precision, on every device.
  static void for_each_instance(Precision precision,
                                const std::function<void(const GemmInstance&)>& body) {
    bool any = false;
    for_each_device([&] {
      for (const GemmInstance* instance : instances_here(DataType::f32)) {
        if (instance->plan.config.precision != precision) continue;
        SCOPED_TRACE(instance->name());
        body(*instance);
        any = true;
      }
    });
    if (!any) GTEST_SKIP() << "no device has a kernel of this precision";
  }

  static Values result_of(const Case& problem, const GemmValues& values) {
    const Trial trial(problem, values);
    EXPECT_TRUE(succeeds(trial.launch()));
    return trial.output();
  }

  // Normal values, times powers of two from -spread to spread.
  static GemmValues random_inputs(int k, int spread) {
    std::mt19937 random(k + spread);
    std::normal_distribution<float> normal;
    std::uniform_int_distribution<int> exponent(-spread, spread);
    GemmValues values{Values(side * k), Values(side * k)};
    for (Values* operand : {&values.a, &values.b}) {
      for (double& value : *operand) value = std::ldexp(normal(random), exponent(random));
    }
    return values;
  }

  // The root mean square of the errors, each relative to the size of its terms.
  static double error_of(const Case& problem, const GemmValues& values) {
    const auto squared = [](Values all) {
      for (double& value : all) value *= value;
      return all;
    };
    GemmProblem in_double = problem.gemm();
    in_double.input = in_double.output = DataType::f64;
    const Values exact = plain_gemm(in_double, values);
    const Values sizes = plain_gemm(in_double, {squared(values.a), squared(values.b)});
    const Values result = result_of(problem, values);
    double sum = 0;
    for (std::size_t i = 0; i < exact.size(); ++i)
      sum += std::pow(result[i] - exact[i], 2) / sizes[i];
    return std::sqrt(sum / static_cast<double>(exact.size()));
  }

  // With sums in fp32. Most of Hopper's plain kernels have theirs in fp64, so there it takes DL.
  static Case in_full_precision(Case problem) {
    problem.instance = nullptr;
    problem.gemm().precision = Precision::full;
    if (current_device().target == ck::detail::Target::sm_90) {
      problem.instance =
          &*std::ranges::find(table_for(problem), ck::Family::dl,
                              [](const auto& one) { return one.plan.config.family; });
    }
    return problem;
  }
};

TEST_F(Fp32Mode, SplitHasAtMostTwiceTheErrorOfPlain) {
  for_each_instance(Precision::split, [](const GemmInstance& instance) {
    for (const int k : {ck::detail::shortest_split_precision_k, emulated ? 256 : 8192}) {
      for (const int spread : {0, 40}) {
        const Case problem = fitted_to(instance, side, side, k);
        const GemmValues values = random_inputs(k, spread);
        EXPECT_LE(error_of(problem, values), 2 * error_of(in_full_precision(problem), values))
            << "K " << k << ", spread " << spread;
      }
    }
  });
}

// The bound of docs/numerics.md, as a share of |A| |B|.
double bound_for(Precision precision, int k) {
  const double additions = precision == Precision::split ? 6 * k : k;
  constexpr double in_products[] = {0, 0x1p-21, 0x1p-10 + 0x1p-22};
  return (additions + 4) * 0x1p-23 + in_products[static_cast<int>(precision)];
}

TEST_F(Fp32Mode, EachPrecisionKeepsItsBound) {
  // The largest error of any element, as a share of the bound.
  const auto share_of_bound = [](const Case& problem, GemmValues values) {
    GemmProblem in_double = problem.gemm();
    in_double.input = in_double.output = DataType::f64;
    const Values result = result_of(problem, values), exact = plain_gemm(in_double, values);
    for (Values* operand : {&values.a, &values.b}) {
      for (double& value : *operand) value = std::abs(value);
    }
    const Values sizes = plain_gemm(in_double, values);
    double worst = 0;
    for (std::size_t i = 0; i < exact.size(); ++i) {
      if (!std::isfinite(result[i])) return HUGE_VAL;
      worst = std::max(worst, std::abs(result[i] - exact[i]) / sizes[i]);
    }
    return worst / bound_for(problem.gemm().precision, static_cast<int>(problem.gemm().k));
  };
  for (const Precision precision : {Precision::full, Precision::split, Precision::tf32}) {
    for_each_instance(precision, [&](const GemmInstance& instance) {
      double nearest = 0;
      for (const int k : {1, 7, 64, emulated ? 200 : 8192}) {
        const Case problem = fitted_to(instance, side, side, k);
        const auto all = [k](double x) {
          return GemmValues{Values(side * k, x), Values(side * k, x)};
        };
        // The last two are as far as can be from a tf32, and from two bf16 parts. Their errors all
        // have one sign.
        for (const GemmValues& values : {random_inputs(k, 0), random_inputs(k, 40),
                                         all(1 + 0x1p-11), all(1 + 0x1p-7 - 0x1p-16 - 0x1p-23)}) {
          const double share = share_of_bound(problem, values);
          EXPECT_LE(share, 1) << "K " << k;
          nearest = std::max(nearest, share);
        }
      }
      EXPECT_GT(nearest, precision == Precision::tf32 ? 0.99 : 0.05) << "the bound is too loose";
    });
  }
}

TEST_F(Fp32Mode, SplitKeepsEveryBitOfAFloat) {
  for_each_instance(Precision::split, [](const GemmInstance& instance) {
    const Values floats = {0x1.fffffep127, -0x1.555556p0, 0x1.00fffep-90, 0x1.008002p40};
    expect_result(fitted_to(instance, 4, 1, 1), {floats, {1}}, floats);
    expect_result(fitted_to(instance, 1, 4, 1), {{1}, floats}, floats);
  });
}

TEST_F(Fp32Mode, InfinitiesAndNansStayNonFinite) {
  for (const Precision precision : {Precision::split, Precision::tf32}) {
    for_each_instance(precision, [](const GemmInstance& instance) {
      const Values result =
          result_of(fitted_to(instance, 4, 1, 1), {{HUGE_VAL, -HUGE_VAL, std::nan(""), 2}, {3}});
      EXPECT_FALSE(std::isfinite(result[0]) || std::isfinite(result[1]) ||
                   std::isfinite(result[2]));
      EXPECT_EQ(result[3], 6);
    });
  }
}

TEST_F(Fp32Mode, Tf32RoundsToElevenBits) {
  for_each_instance(Precision::tf32, [](const GemmInstance& instance) {
    expect_result(fitted_to(instance, 3, 1, 1), {{2047, 2049.5, -2048.5}, {1}},
                  {2047, 2050, -2048});
  });
}

TEST_F(Fp32Mode, IsNeverTheDefault) {
  for_each_device([] {
    const auto precision_for = [](Precision allowed, std::int64_t k) {
      ck::detail::GemmCall call{packed(DataType::f32, 8192, 8192, k).gemm()};
      call.problem.precision = allowed;
      const auto instances = runtime::instances({call.problem.signature()});
      const GemmInstance* chosen = choose(instances, call, current_device()).instance;
      if (chosen == nullptr) throw std::logic_error("no instance was chosen");
      return chosen->plan.config.precision;
    };
    EXPECT_EQ(precision_for(Precision::full, 8192), Precision::full);
    EXPECT_NE(precision_for(Precision::split, 8192), Precision::tf32);
    EXPECT_EQ(precision_for(Precision::split, 32), Precision::full);
  });
}

}  // namespace
}  // namespace profiler::selftest
