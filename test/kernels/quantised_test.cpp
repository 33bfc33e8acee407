// Scaled, 4-bit, gathered and gated operands on every instance of the package, on every device.
// quantised_views_test.cpp has the forms that the package lacks.
#include <cfloat>
#include <cmath>

#include "support.hpp"

namespace profiler::selftest {
namespace {

using enum DataType;
using Quantised = DeviceTest;

// Calls test(subject) for each instance whose output is the product itself.
void for_each_scaled_product(const std::function<void(const Subject&)>& test) {
  int tested = 0;
  for_each_device([&] {
    for (const Subject& subject : subjects_here()) {
      if (!subject.key.signature.has_scales() || subject.key.kind != Key::Kind::plain) continue;
      SCOPED_TRACE(name_of(subject.key) + ", " + subject.instance->name());
      test(subject);
      ++tested;
    }
  });
  EXPECT_GT(tested, 0);
}

// With an fp32 output, if the subject's kernels write that too.
Case product_for(const Subject& subject, std::int64_t m, std::int64_t n, std::int64_t k) {
  Case gemm = case_for(subject, m, n, k);
  GemmProblem& p = gemm.gemm();
  if (p.output == usual_output(p.input)) p.output = f32;
  return gemm;
}

// The entries of Values that stand for 1 and for 0.
double one_as(DataType type) { return type == e8m0 ? 127 : type == e2m1 ? 2 : type == i4 ? 9 : 1; }
double zero_as(DataType type) { return type == i4 ? 8 : 0; }

// Every element and every scale is worth 1.
GemmValues ones_for(const Case& gemm) {
  const GemmProblem& p = gemm.gemm();
  GemmValues values = values_of(gemm);
  std::ranges::fill(values.a, one_as(p.type_a()));
  std::ranges::fill(values.b, one_as(p.type_b()));
  std::ranges::fill(values.a_scales.scales, one_as(p.a_scales.format.type));
  std::ranges::fill(values.b_scales.scales, one_as(p.b_scales.format.type));
  return values;
}

// Each of 256 rows of A, or columns of B, holds one code among zeros, at a k of its own. So a NaN
// must reach one output, and no other.
void expect_every_code(const Subject& subject, bool in_a) {
  constexpr int lines = 256, k = 35;
  const Case gemm = product_for(subject, in_a ? lines : 1, in_a ? 1 : lines, k);
  const StoredOperand operand = in_a ? stored_a(gemm.gemm()) : stored_b(gemm.gemm());
  if (info(operand.type).bytes != 1) return;

  GemmValues values = ones_for(gemm);
  Values& elements = in_a ? values.a : values.b;
  std::ranges::fill(elements, zero_as(operand.type));
  Values bytes = elements;
  const int codes = 1 << info(operand.type).bits();
  for (int line = 0; line < lines; ++line) {
    const int code = line % codes, its_k = 3 + (line + line / codes) % 32;
    const int index = in_a ? line * k + its_k : its_k * lines + line;
    const auto byte = static_cast<std::byte>(code);
    elements[index] = is_4_bit(operand.type) ? code : decode(operand.type, &byte, 0);
    bytes[index] = low_bits(i8, code);
  }
  Trial trial(gemm, values);
  // Numbers would give only one of a type's NaNs.
  DeviceTensor as_bytes(i8, operand.element_offsets());
  as_bytes.write(bytes);
  if (!is_4_bit(operand.type)) (in_a ? trial.call().a : trial.call().b) = as_bytes.data();
  ASSERT_TRUE(succeeds(trial.launch()));

  const Values output = trial.output(), expected = plain_gemm(gemm.gemm(), values);
  for (int line = 0; line < lines; ++line) {
    ASSERT_TRUE(std::isnan(expected[line]) ? std::isnan(output[line])
                                           : output[line] == expected[line])
        << "code " << line % codes << " of " << (in_a ? "A" : "B") << " gives " << output[line];
  }
}

TEST_F(Quantised, MultipliesEveryCodeAsItsTypeSays) {
  for_each_scaled_product([](const Subject& subject) {
    for (const bool in_a : {true, false}) expect_every_code(subject, in_a);
  });
}

Values extreme_scales(const ck::detail::ScaleFormat& format) {
  if (format.empty()) return {};
  if (format.type == e8m0) return {0, 1, 127, 255, 253, 254};
  if (format.type == f16) return {0x1p-24, 0, -1, NAN, 65504, INFINITY};
  return {format.type == bf16 ? 0x1p-133 : 0x1p-149, 0, -1, NAN, 0x1p127, INFINITY};
}

// Each of A's extreme scales meets each of B's, on a sum of 1. Such a result is rounded once,
// but for the last bits of a subnormal one. One that is out of range may be NaN.
TEST_F(Quantised, AppliesExtremeScales) {
  for_each_scaled_product([](const Subject& subject) {
    const ck::detail::ScaleFormat of_a = subject.key.signature.form_a.scales,
                                  of_b = subject.key.signature.form_b.scales;
    const auto size_for = [](const ck::detail::ScaleFormat& format) {
      return format.empty() ? 1 : (std::ssize(extreme_scales(format)) - 1) * format.rows + 1;
    };
    const Case gemm = product_for(subject, size_for(of_a), size_for(of_b), 1);
    GemmValues values = ones_for(gemm);
    values.a_scales.scales = extreme_scales(of_a);
    values.b_scales.scales = extreme_scales(of_b);
    const Values output = output_of(gemm, values);
    const Values expected = rounded_to(gemm.gemm().output, plain_gemm(gemm.gemm(), values));
    for (std::size_t i = 0; i < expected.size(); ++i) {
      const bool is_as_expected = std::isnan(expected[i]) ? std::isnan(output[i])
                                  : std::isinf(expected[i])
                                      ? !std::isfinite(output[i])
                                      : std::abs(output[i] - expected[i]) <= 2 * FLT_TRUE_MIN;
      ASSERT_TRUE(is_as_expected) << "output " << i << " is " << output[i] << ", not "
                                  << expected[i];
    }
  });
}

// K goes round the whole pipeline and ends within a block, a chunk and a byte.
TEST_F(Quantised, KeepsScalesInStepWithALongK) {
  for_each_scaled_product([](const Subject& subject) {
    const ck::GemmConfig& config = subject.instance->plan.config;
    const int k = std::max((config.stages + config.prefetch + 1) * config.tile.k, 256) + 37;
    EXPECT_TRUE(is_right(product_for(subject, 3, 5, k)));
  });
}

TEST_F(Quantised, KernelsThatClaimOneOrderGiveTheSameBits) {
  for_each_scaled_product([](const Subject& subject) {
    const auto table = runtime::instances(subject.key);
    const GemmInstance& like = *std::ranges::find_if(table, [&](const GemmInstance& other) {
      return adds_in_same_order(other.plan, subject.instance->plan);
    });
    if (&like == subject.instance) return;
    const int k = 2 * like.plan.config.tile.k + 5;
    const Case gemm = product_for(subject, 13, 19, k);
    const GemmProblem& p = gemm.gemm();
    GemmValues values = values_of(gemm);
    for (const auto& [type, numbers] : {std::pair{p.type_a(), &values.a},
                                        {p.type_b(), &values.b},
                                        {p.a_scales.format.type, &values.a_scales.scales},
                                        {p.b_scales.format.type, &values.b_scales.scales}}) {
      if (is_number(type)) *numbers = inexact_values(type, std::ssize(*numbers), k);
    }
    EXPECT_TRUE(output_of(gemm, values) ==
                output_of(product_for({&like, subject.key}, 13, 19, k), values))
        << like.name();
  });
}

TEST_F(Quantised, IsRightOnRandomCasesOfEveryFormat) {
  std::uint64_t seed = 0;
  for_each_device([&] {
    for (const Key& table : tables_here()) {
      if (table.signature.is_plain()) continue;
      ++seed;
      for (int index = 0; index < (emulated ? 4 : 100); ++index) {
        Draws draws(seed, index);
        ASSERT_TRUE(is_right(draw_gemm(table, draws)));
      }
    }
  });
}

TEST(QuantisedProblems, AreRefusedIfTheirRowsCannotMoveAlone) {
  GemmProblem p = packed(f16, 4, 4, 64).gemm();
  p.source_rows = 9;
  ASSERT_TRUE(succeeds(validate(p)));
  p.stored_a = i4;
  EXPECT_TRUE(contains(validate(p).message(), "int4 rows cannot be gathered"));
  p.stored_a = e4m3;
  p.a_scales.format = {128, 128, f32};
  EXPECT_TRUE(contains(validate(p).message(), "needs scales for each row, or for all"));
  p.source_rows.reset();
  ASSERT_TRUE(succeeds(validate(p)));
  p.experts = 2;
  p.a.batch_stride = 0;
  EXPECT_TRUE(contains(validate(p).message(), "needs scales for each row, or for all"));
}

// Every valid combination of the forms that a view can have, for some types.
std::vector<ck::detail::Signature> signatures_of(DataType a, DataType b) {
  using ck::detail::ScaleFormat;
  const DataType input = ck::detail::common_input(a, b);
  const auto formats_for = [input](DataType type) {
    std::vector<ScaleFormat> formats{{}};
    for (const ScaleFormat format : {ScaleFormat{1, 32, e8m0},
                                     {1, 64, f16, type == i4},
                                     {128, 128, f32},
                                     {1, ck::whole, f32}}) {
      if (can_scale(format, type, input)) formats.push_back(format);
    }
    return formats;
  };
  std::vector<ck::detail::Signature> all;
  for (const ScaleFormat of_a : formats_for(a)) {
    for (const ScaleFormat of_b : formats_for(b)) {
      for (int form = 0; form < 8; ++form) {
        const bool gathered = form % 2 == 1, halves = form / 2 % 2 == 1;
        if (halves && !can_gate(input)) continue;
        all.push_back({input,
                       Order::row_major,
                       b_order(form / 4),
                       a,
                       b,
                       usual_output(input),
                       {of_a, gathered},
                       {of_b, false, halves}});
      }
    }
  }
  return all;
}

// A table leaves out the rows that are illegal for a signature, and would then refuse some calls.
TEST(QuantisedTables, KeepAKernelForAnyStridesOnEveryFamily) {
  for (const auto& [a, b] : {std::pair{f16, f16},
                             {bf16, bf16},
                             {f32, f32},
                             {f64, f64},
                             {c64, c64},
                             {i8, i8},
                             {bf16, i4},
                             {i4, f16},
                             {f16, e2m1},
                             {e2m1, bf16},
                             {e2m1, e2m1},
                             {e4m3, e2m1},
                             {e4m3, e4m3},
                             {e5m2, e5m2},
                             {e4m3, e5m2},
                             {e4m3_fnuz, e4m3_fnuz},
                             {bf16, i8},
                             {f16, e4m3},
                             {e4m3, bf16}}) {
    for (const ck::detail::Signature& signature : signatures_of(a, b)) {
      for (int i = 0; i < ck::detail::target_count; ++i) {
        const auto target = static_cast<ck::detail::Target>(i);
        bool takes_any_strides = false;
        for_each_table_config(signature, target, Grouping::none, true,
                              [&](const ck::GemmConfig& config) {
                                const auto plan = make_plan(config, signature, target);
                                takes_any_strides = takes_any_strides || !plan.config.aligned;
                              });
        ASSERT_TRUE(takes_any_strides) << name_of(Key{signature}) << " on " << info(target).name;
      }
    }
  }
}

// A scale that is folded into its elements may overflow, where the other operand's would cancel it.
TEST(QuantisedTables, FoldScalesOnlyBesideUnscaledActivations) {
  using ck::detail::Rule;
  const auto broken = [](DataType type_a, ck::detail::ScaleFormat of_a) {
    constexpr ck::GemmConfig config{
        .tile = {128, 64, 64}, .waves = {2, 1}, .family = ck::Family::wgmma};
    const ck::detail::Signature signature{
        bf16, ck::Order::row_major, ck::Order::col_major,     type_a, e2m1,
        bf16, {.scales = of_a},     {.scales = {1, 32, e8m0}}};
    constexpr auto target = ck::detail::Target::sm_90;
    return first_broken_rule(make_plan(config, signature, target), target);
  };
  EXPECT_EQ(broken(bf16, {}), Rule::none);
  EXPECT_EQ(broken(e2m1, {1, 32, e8m0}), Rule::wgmma_operands);
}

TEST(QuantisedTables, MultiplyOcpE4m3OnTheFp8InstructionsOfCdna3) {
  using ck::detail::Target;
  for (int layout = 0; layout < 5; ++layout) {
    ck::detail::Signature signature{e4m3, a_order(layout % 4), b_order(layout % 4)};
    if (layout == 4) {
      signature.form_a.scales = {1, 128, f32};
      signature.form_b.scales = {128, 128, f32};
    }
    int aligned = 0;
    for_each_table_config(signature, Target::cdna3, Grouping::none, false,
                          [&](const ck::GemmConfig& config) {
                            const auto plan = make_plan(config, signature, Target::cdna3);
                            EXPECT_EQ(ck::detail::mma_info(plan.mma).input, e4m3_fnuz) << layout;
                            aligned += config.aligned ? 1 : 0;
                          });
    EXPECT_GT(aligned, 0) << layout;
  }
}

}  // namespace
}  // namespace profiler::selftest
