// Every value of the four fp8 types. The profiler's decode() works from the formats' definitions,
// and shares no code with the library's conversions.
#include <cfloat>
#include <cmath>

#include "support.hpp"
#include "verify/numbers.hpp"

namespace profiler::selftest {
namespace {

double value_of(DataType type, int bits) {
  const auto byte = static_cast<std::byte>(bits);
  return decode(type, &byte, 0);
}

bool same(double x, double y) { return x == y || (std::isnan(x) && std::isnan(y)); }

// The limits and the count of NaNs are the specifications'.
template <class T>
void expect_every_value(double smallest, double largest, int nans) {
  double least = HUGE_VAL, most = 0;
  for (int bits = 0; bits < 256; ++bits) {
    T number;
    number.bits = bits;
    const double value = static_cast<float>(number);
    EXPECT_PRED2(same, value, value_of(ck::detail::data_type<T>, bits)) << bits;
    if (std::isnan(value)) {
      --nans;
      continue;
    }
    EXPECT_EQ(std::signbit(value), bits >= 0x80) << bits;
    EXPECT_EQ(T(static_cast<float>(value)).bits, bits);
    if (value > 0) least = std::min(least, value);
    if (std::isfinite(value)) most = std::max(most, value);
  }
  EXPECT_EQ(least, smallest);
  EXPECT_EQ(most, largest);
  EXPECT_EQ(nans, 0);
}

TEST(Float8, EveryValueConvertsToFloatAndBack) {
  expect_every_value<ck::float8_e4m3_t>(0x1p-9, 448, 2);
  expect_every_value<ck::float8_e5m2_t>(0x1p-16, 57344, 6);
  expect_every_value<ck::float8_e4m3_fnuz_t>(0x1p-10, 240, 1);
  expect_every_value<ck::float8_e5m2_fnuz_t>(0x1p-17, 57344, 1);
}

template <class T>
void expect_rounding() {
  constexpr DataType type = ck::detail::data_type<T>;
  SCOPED_TRACE(info(type).name);
  const auto expect_code = [](float x, int code) {
    EXPECT_EQ(T(x).bits, code) << x;
    EXPECT_EQ(T(-x).bits, code == 0 && is_fnuz(type) ? 0 : code | 0x80) << -x;
  };
  int code = 0;
  for (; code < 0x7f && std::isfinite(value_of(type, code + 1)); ++code) {
    const auto tie = static_cast<float>((value_of(type, code) + value_of(type, code + 1)) / 2);
    expect_code(std::nextafter(tie, 0.0F), code);
    expect_code(tie, code + code % 2);
    expect_code(std::nextafter(tie, FLT_MAX), code + 1);
  }
  expect_code(FLT_TRUE_MIN, 0);
  for (const double factor : {1.01, 1.0625, 1.125, 1.25, 2.0, 1e30}) {
    expect_code(static_cast<float>(factor * value_of(type, code)), code);
  }
  expect_code(FLT_MAX, code);
  for (const float x : {INFINITY, -INFINITY, NAN, -NAN}) {
    EXPECT_PRED2(same, value_of(type, T(x).bits), type == DataType::e5m2 ? x : NAN);
  }
}

TEST(Float8, RoundsToNearestEvenAndSaturates) {
  expect_rounding<ck::float8_e4m3_t>();
  expect_rounding<ck::float8_e5m2_t>();
  expect_rounding<ck::float8_e4m3_fnuz_t>();
  expect_rounding<ck::float8_e5m2_fnuz_t>();
}

// One operand holds all 256 bytes, and the other is 1.
void expect_every_byte(const Subject& subject, bool in_a) {
  Case problem = fitted_to(*subject.instance, in_a ? 256 : 1, in_a ? 1 : 256, 1);
  problem.interpreted = subject.key.kind == Key::Kind::interpreted;
  GemmProblem& p = problem.gemm();
  const DataType type = in_a ? p.type_a() : p.type_b();
  if (!is_float8(type)) return;
  p.output = DataType::f32;
  Values all(256);
  for (int bits = 0; bits < 256; ++bits) all[bits] = low_bits(DataType::i8, bits);
  DeviceTensor bytes(DataType::i8, offsets_of(in_a ? p.a : p.b, 1, in_a ? 256 : 1, p.n));
  bytes.write(all);
  Trial trial(problem, {{1}, {1}});
  (in_a ? trial.call().a : trial.call().b) = bytes.data();
  ASSERT_TRUE(succeeds(trial.launch()));
  const Values output = trial.output();
  for (int bits = 0; bits < 256; ++bits) {
    ASSERT_PRED2(same, output[bits], value_of(type, bits)) << bits << ", " << describe(problem);
  }
}

using Float8Gemm = DeviceTest;

// The first two layouts have B both along K and across it.
TEST_F(Float8Gemm, MultipliesEveryByteAsItsTypeSays) {
  for_each_device([] {
    for (const Subject& subject : subjects_here()) {
      if (subject.key.kind == Key::Kind::fused || subject.key.grouping != Grouping::none) continue;
      if (!subject.key.signature.is_plain()) continue;  // See quantised_test.cpp.
      if (layout_code(subject.instance->plan.signature) > 1) continue;
      for (const bool in_a : {true, false}) expect_every_byte(subject, in_a);
    }
  });
}

}  // namespace
}  // namespace profiler::selftest
