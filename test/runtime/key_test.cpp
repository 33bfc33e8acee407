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
  if (formula.activation != Activation::none)
    formula.steps_after = static_cast<int>(random() % (p.extra_count + 1));
  p.by_pointer = p.experts == 0 && random() % 8 == 0;
  return key_of(p, formula, random() % 4 == 0);
}

Key random_quantised_key(std::mt19937& random) {
  const auto one_of = [&]<class T>(std::initializer_list<T> all) {
    return all.begin()[random() % all.size()];
  };
  const auto scales = [&]() -> ck::detail::Scales {
    if (random() % 2 == 0) return {};
    return {{one_of({1, 1, 16, 128, ck::whole}), one_of({32, 64, 128, ck::whole}),
             one_of({f32, f16, bf16, e8m0}), random() % 4 == 0}};
  };
  const auto order = [&] { return ck::detail::Storage{ck::Order(random() % 2)}; };
  const auto operand = [&] { return one_of({f16, bf16, i8, e4m3, e5m2, e4m3_fnuz, i4, e2m1}); };
  const DataType a = operand(), b = operand();
  GemmProblem p{.input = ck::detail::common_input(a, b),
                .output = one_of({f16, bf16, f32}),
                .a = order(),
                .b = order(),
                .d = order(),
                .stored_a = a,
                .stored_b = b,
                .fused = random() % 2 == 0,
                .experts = one_of({0, 0, 3}),
                .a_scales = scales(),
                .b_scales = scales()};
  if (random() % 4 == 0) p.source_rows = 5;
  p.gated = p.fused && random() % 2 == 0;
  p.b_in_halves = p.gated && random() % 2 == 0;
  if (p.fused && p.d.order == ck::Order::row_major && random() % 4 == 0) {
    p.output = one_of({e4m3, e2m1});
    p.d_scales.format = {1, one_of({32, 64, 128}), one_of({f32, e8m0})};
  }
  return key_of(p, Formula{.activation = Activation::silu}, random() % 4 == 0);
}

TEST(KernelKey, EachValidOneHasItsOwnNameAndKernelsForEveryProblem) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): tests must repeat.
  int valid = 0, quantised = 0;
  for (int i = 0; i < 7000; ++i) {
    const Key key = i < 5000 ? random_key(random) : random_quantised_key(random);
    if (!validate(key)) continue;
    ++(key.signature.is_plain() ? valid : quantised);
    EXPECT_EQ(key_of(problem_of(key)).signature, key.signature) << name_of(key);
    EXPECT_EQ(key_named(name_of(key)), key) << name_of(key);
    ck::detail::for_each_built_target([&](ck::detail::Target target) {
      EXPECT_THAT(describe(key, target), testing::Contains(testing::Truly([](const auto& one) {
                    return !one.plan.config.aligned;
                  })))
          << name_of(key) << " on " << info(target).name;
    });
  }
  EXPECT_GT(valid, 200);
  EXPECT_GT(quantised, 100);
}

TEST(KernelKey, ANameGivesBlocksOfScalesAsTheViewsDo) {
  const Key key =
      key_named("e4m3-int4-bf16-RC-as_bf16-a_1x128_f32-b_wholex16_f16_zeros-gathered-gated-fused")
          .value();
  EXPECT_EQ(key.signature.form_a, (OperandForm{{.rows = 1, .k = 128, .type = f32}, true, false}));
  EXPECT_EQ(key.signature.form_b, (OperandForm{{16, ck::whole, f16, true}, false, true}));
  EXPECT_TRUE(key.gated);
}

TEST(KernelKey, AWrongNameOfAQuantisedTableIsNoKey) {
  for (const char* name :
       {"permute-int4", "f16-int4-f16-RR", "int4-int4-f16-RC", "f16-e8m0-f16-RC",
        "f16-f16-f16-RC-b_32x1_f16", "f16-int4-f16-RC-b_16x1_f16", "f16-int4-f16-RC-b_96x1_f16",
        "f16-int4-f16-RC-b_32x0_f16", "f16-int4-f16-RC-b_32x1_f64", "f16-int4-f16-RC-b_32_f16",
        "f16-int4-f16-RC-b_", "f16-int8-f16-RC-b_32x1_f16_zeros", "f16-f16-f16-CC-gathered",
        "f16-f16-f16-RC-gated", "f32-f32-f32-RC-gated-fused-relu", "f16-int4-f16-RC-interpreted",
        "f16-int8-f16-RC-b_32x1_f16-interpreted", "f16-f16-f16-RC-fused-plus_int4",
        "e4m3-e4m3-bf16-RC-a_128x128_f32-experts"}) {
    EXPECT_FALSE(key_named(name)) << name;
  }
}

TEST(KernelKey, TheOtherKindsHaveNamesToo) {
  EXPECT_EQ(key_named("quantize-bf16-e4m3-1x128_f32"), quantize_key(bf16, e4m3, {1, 128, f32}));
  EXPECT_EQ(key_named("combine-bf16-f32-f16"), combine_key(bf16, f32, f16));
  EXPECT_EQ(key_named("repack"), repack_key);
  EXPECT_EQ(key_named("route"), route_key);
  for (const char* name : {"quantize-f64-e4m3-1x128_f32", "quantize-f16-int4-1x128_f32",
                           "quantize-f16-e4m3-1x96_f32", "quantize-f16-e4m3", "combine-f64-f32-f32",
                           "route-int32", "f16-f16-e4m3-RC-d_1x256_f32-fused",
                           "f16-f16-f16-RC-d_1x32_f32-fused", "f16-f16-f16-RC-pointers-fused"}) {
    EXPECT_FALSE(key_named(name)) << name;
  }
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
        "f16-f16-f16-RC-fused-relu-silu", "f16-f16-f16-RC-fused-plus_fp16", "f16-f16-f16-RC/..",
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
