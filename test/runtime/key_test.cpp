#include "runtime/key.hpp"

#include <gmock/gmock.h>

#include <map>
#include <random>

#include "runtime/package.hpp"
#include "runtime/runtime.hpp"

namespace {

using namespace ck::runtime;
using enum DataType;
using testing::HasSubstr;

Key random_key(std::mt19937& random) {
  const auto type = [&] { return DataType(random() % (int(e5m2_fnuz) + 1)); };
  const auto order = [&] { return ck::detail::Storage{ck::Order(random() % 2)}; };
  GemmProblem p{.input = type(), .output = type(), .a = order(), .b = order(), .d = order()};
  if (random() % 2 == 0) p.stored_a = type();
  if (random() % 2 == 0) p.stored_b = type();
  p.experts = random() % 4 == 0 ? 3 : 0;
  p.fused = random() % 2 == 0;
  Formula formula{.activation = Activation(random() % std::size(activation_names))};
  for (p.extra_count = 0; p.fused && p.extra_count < 4 && random() % 2 == 0; ++p.extra_count) {
    p.extras[p.extra_count].type = type();
    formula.steps[p.extra_count] = {random() % 2 == 0, random() % 2 == 0 ? 1.0 : 2.0};
  }
  return key_of(p, formula, random() % 4 == 0);
}

TEST(KernelKey, EachValidOneHasItsOwnNameAndKernelsForEveryProblem) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): tests must repeat.
  int valid = 0;
  for (int i = 0; i < 5000; ++i) {
    const Key key = random_key(random);
    if (!validate(key)) continue;
    ++valid;
    EXPECT_EQ(key_named(name_of(key)), key) << name_of(key);
    ck::detail::for_each_built_target([&](ck::detail::Target target) {
      EXPECT_THAT(describe(key, target), testing::Contains(testing::Truly([](const auto& one) {
                    return !one.plan.config.aligned;
                  })))
          << name_of(key) << " on " << info(target).name;
    });
  }
  EXPECT_GT(valid, 200);
}

TEST(KernelKey, ThePackageHoldsValidOnesOnceForEachTarget) {
  std::map<std::string, TargetSet> seen;
  for (const Packaged& row : package) {
    const std::string name = name_of(row.key);
    EXPECT_EQ(key_named(name), row.key) << name;
    EXPECT_TRUE((seen[name] & row.targets).empty()) << name;
    seen[name] = seen[name] | row.targets;
  }
}

TEST(KernelKey, APlainOneIsAlsoNamedByItsAccumulator) {
  EXPECT_EQ(key_named("f16-f16-f32-RC").value(), key_named("f16-f16-f16-RC").value());
}

TEST(KernelKey, AWrongNameIsNoKey) {
  for (const char* name :
       {"", "-", "f16", "permute-", "permute-tf32", "x-f16", "f16-f16-f16", "f16-f16-f16-NT",
        "f16-f32-f16-RC", "f16-f16-f64-RC", "f16-f16-f16-RC-", "f16-f16-f16-RC-relu",
        "f16-f16-f16-RC-fused-relu-plus_f16", "f16-f16-f16-RC-fused-plus_fp16", "f16-f16-f16-RC/..",
        "f16-f16-f16-RC-fused-plus_f16-plus_f16-plus_f16-plus_f16-plus_f16"}) {
    EXPECT_FALSE(key_named(name)) << name;
  }
}

TEST(KernelKey, WhatWouldNotCompileIsRefusedWithItsCause) {
  const auto cause = [](DataType input, DataType output, DataType bias, Activation activation) {
    GemmProblem p{.input = input, .output = output, .fused = true, .extra_count = 1};
    p.extras[0].type = bias;
    return validate(key_of(p, Formula{.activation = activation})).message();
  };
  EXPECT_EQ(cause(f64, f64, f64, Activation::relu), "");
  EXPECT_THAT(cause(f64, f64, f64, Activation::gelu), HasSubstr("do not take f64"));
  EXPECT_THAT(cause(f16, f16, f64, Activation::silu), HasSubstr("do not take f64"));
  EXPECT_THAT(cause(c32, c32, f32, Activation::relu), HasSubstr("real numbers"));
  EXPECT_THAT(cause(f32, f32, c32, Activation::none), HasSubstr("complex output"));
  EXPECT_THAT(cause(i32, i32, i32, Activation::none), HasSubstr("no GEMM from int32"));
}

}  // namespace
