// Every instance of every table, on every device that it was built for.
#include <set>
#include <tuple>

#include "ck/kernel/hopper/plan.hpp"
#include "support.hpp"

namespace profiler::selftest {
namespace {

// Known without a device, as the names of the tests must be.
std::vector<std::string> device_names() {
  if (!emulated) return {"gpu"};
  std::vector<std::string> names;
  ck::detail::for_each_built_chip([&](std::string_view chip) { names.emplace_back(chip); });
  return names;
}

class Instances : public DeviceTest, public testing::WithParamInterface<std::tuple<int, DataType>> {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (!IsSkipped()) use_device(std::get<0>(GetParam()));
  }
};

TEST_P(Instances, AreRightAtTheEdgesOfTheirTiles) {
  const auto [device, type] = GetParam();
  std::set<std::pair<int, std::string>> names;
  std::set<int> layouts_for_any_strides;
  for (const GemmInstance* instance : instances_here(type)) {
    const ck::GemmConfig& config = instance->plan.config;
    const int layout = layout_code(instance->plan.signature);
    EXPECT_TRUE(names.emplace(layout, instance->name()).second) << instance->name() << " twice";
    if (!config.aligned) layouts_for_any_strides.insert(layout);

    const auto [m, n, k] = config.tile;
    const int round_the_pipeline = (config.stages + config.prefetch) * k + 1;
    EXPECT_TRUE(is_right(fitted_to(*instance, 1, 1, 1)));
    EXPECT_TRUE(is_right(fitted_to(*instance, m, n, k)));
    EXPECT_TRUE(is_right(fitted_to(*instance, m - 1, n - 1, round_the_pipeline)));
    EXPECT_TRUE(is_right(fitted_to(*instance, m + 1, n + 1, k - 1)));
    expect_right_on_random_cases({instance}, emulated ? 2 : 40, 1000 * device + names.size());
  }
  EXPECT_EQ(layouts_for_any_strides.size(), 4);
}

std::string test_name(const testing::TestParamInfo<Instances::ParamType>& test) {
  const auto [device, type] = test.param;
  return device_names()[device] + "_" + std::string(info(type).name);
}

INSTANTIATE_TEST_SUITE_P(All, Instances,
                         testing::Combine(testing::Range<int>(0, std::ssize(device_names())),
                                          testing::ValuesIn(plain_types)),
                         test_name);

// fp8, mixed inputs, fused epilogues, lists and experts, as `ckProfiler selftest --each` runs them.
class OtherTables : public DeviceTest, public testing::WithParamInterface<int> {};

TEST_P(OtherTables, AreRightInEveryInstance) {
  use_device(GetParam());
  std::uint64_t seed = 1000 * GetParam();
  for (const Key& table : tables_here()) {
    if (is_plain(table)) continue;
    bool takes_any_strides = false;
    for (const Subject& subject : subjects_of(table)) {
      takes_any_strides = takes_any_strides || !subject.instance->plan.config.aligned;
      for (const Case& any : brief_cases_for(subject)) EXPECT_TRUE(is_right(any));
      expect_right_on_random_cases(subject, emulated ? 0 : 20, ++seed);
    }
    EXPECT_TRUE(takes_any_strides) << name_of(table);
  }
}

INSTANTIATE_TEST_SUITE_P(All, OtherTables, testing::Range<int>(0, std::ssize(device_names())),
                         [](const auto& test) { return device_names()[test.param]; });

using ConvertingKernels = DeviceTest;

// K goes more than once round the ring, and one block takes a second tile. So C lands on converted
// operands, and those on C. Few random cases do that, so run this under racecheck too.
TEST_F(ConvertingKernels, ShareTheirStagesWithC) {
  if (ck::detail::built_chips != "sm_90") GTEST_SKIP() << "only Hopper's C goes through the ring";
  int tested = 0;
  for (const auto& [instance, key] : subjects_here()) {
    const ck::GemmConfig& config = instance->plan.config;
    if (config.family != ck::Family::wgmma || key.kind != Key::Kind::plain ||
        key.grouping != Grouping::none || info(key.signature.output).bytes != 2 ||
        !ck::detail::hopper_plan(instance->plan).converts()) {
      continue;
    }
    const std::int64_t tiles = current_device().compute_units + 1, k_tiles = config.stages + 1;
    Case gemm = fitted_to(*instance, tiles * config.tile.m, 8, k_tiles * config.tile.k);
    gemm.gemm().beta = 2;
    EXPECT_TRUE(is_right(gemm));
    ++tested;
  }
  EXPECT_GT(tested, 0);
}

using ScaledKernels = DeviceTest;

// K goes more than once round the ring, so new scales overwrite those that the lanes have read.
// A stage that is released too early may still give right results, so run this under racecheck.
TEST_F(ScaledKernels, ReuseTheirStages) {
  if (ck::detail::built_chips != "sm_90") GTEST_SKIP() << "only Hopper has a ring of stages";
  int tested = 0;
  for (const Key& table : tables_here()) {
    if (table.signature.form_a.scales.empty() && table.signature.form_b.scales.empty()) continue;
    for (const Subject& subject : subjects_of(table)) {
      const ck::GemmConfig& config = subject.instance->plan.config;
      if (config.family != ck::Family::wgmma) continue;
      const auto [m, n, k] = config.tile;
      const std::int64_t tiles = current_device().compute_units * config.occupancy + 1;
      EXPECT_TRUE(is_right(case_for(subject, tiles * m, 8, (config.stages + 1) * k)));
      ++tested;
    }
  }
  EXPECT_GT(tested, 0);
}

}  // namespace
}  // namespace profiler::selftest
