// Which kernels each chip gets. CMakeLists.txt gives this file a list of chips of its own.
#include <gtest/gtest.h>

#include <ck/gemm.hpp>
#include <ck/tuning.hpp>
#include <map>
#include <string>

#include "../programs/support.hpp"

namespace ck::detail {
namespace {

const Device& use_chip(std::string_view chip) {
  for (int index = 0; hipSetDevice(index) == hipSuccess; ++index) {
    if (current_device().chip == chip) return current_device();
  }
  throw std::runtime_error("there is no device of " + std::string(chip));
}

// The kernel's name, once its result has been checked.
template <GemmConfig... Config>
std::string run_on(const std::string& chip, int size = 72) {
  use_chip(chip);
  emu::settings.checked = true;
  const program::Product<half_t> p(size, size, size);
  program::expect_success(gemm<Config...>(p.a(), p.b(), p.c()));
  p.expect_result(chip);
  return gemm_kernel_name<Config...>(p.a(), p.b(), p.c());
}

TEST(Chips, RunTheKernelsOfTheirFamily) {
  const std::map<std::string, std::string> kernels{
      {"gfx90c", "dl_"},    {"gfx908", "xdl_"},  {"gfx90a", "xdl_"},   {"gfx942", "xdl_"},
      {"gfx1012", "dl_"},   {"gfx1031", "dl_"},  {"gfx1101", "wmma_"}, {"gfx1151", "wmma_"},
      {"gfx1200", "wmma_"}, {"gfx1250", "wmma_"}};
  for (const auto& [chip, start] : kernels) {
    const std::string name = run_on(chip);
    EXPECT_TRUE(name.starts_with(start)) << chip << " runs " << name;
    EXPECT_EQ(name.find("unknown"), std::string::npos) << name;
  }
}

TEST(Chips, WithoutCodeOfTheirOwnRunTheirGenericTargets) {
  const std::map<std::string, std::string> kernels{{"gfx900", "dl_"},    {"gfx950", "xdl_"},
                                                   {"gfx1010", "dl_"},   {"gfx1030", "dl_"},
                                                   {"gfx1100", "wmma_"}, {"gfx1201", "wmma_"}};
  for (const auto& [chip, start] : kernels) {
    EXPECT_TRUE(built_chip_for(chip).ends_with("-generic")) << chip;
    EXPECT_TRUE(run_on(chip).starts_with(start)) << chip;
  }
  // That code lacks CDNA 4's instructions, and goes after a chip's own wherever it is listed.
  EXPECT_EQ(use_chip("gfx950").target, Target::cdna_generic);
  EXPECT_EQ(use_chip("gfx942").target, Target::cdna3);
  EXPECT_EQ(built_chip_for("gfx1251"), "");
}

TEST(Chips, ThatWeDoNotKnowAreRightAndSaySo) {
  const std::string name = run_on("gfx1399");
  EXPECT_TRUE(name.starts_with("dl_")) << name;
  EXPECT_TRUE(name.ends_with("gfx1399 is an unknown chip)")) << name;
}

TEST(Chips, OfRdnaHaveTwiceTheUnitsThatHipReports) {
  const Device& device = use_chip("gfx1100");
  hipDeviceProp_t properties{};
  ASSERT_EQ(hipGetDeviceProperties(&properties, emu::device_index), hipSuccess);
  EXPECT_EQ(properties.multiProcessorCount, 48);
  EXPECT_EQ(device.compute_units, 96);
  EXPECT_EQ(use_chip("gfx942").compute_units, 304);
}

TEST(Chips, HaveAsManyDiesAsTheirUnitsFill) {
  const std::map<int, int> dies_of_gfx942{{304, 8}, {228, 6}, {152, 4}, {80, 4}, {38, 1}, {20, 1}};
  for (const auto& [units, dies] : dies_of_gfx942) {
    EXPECT_EQ(dies_holding(units, chip_named("gfx942")), dies) << units;
  }
  EXPECT_EQ(dies_holding(32, chip_named("gfx950")), 1);
  EXPECT_EQ(dies_holding(110, chip_named("gfx90a")), 1);
  EXPECT_EQ(use_chip("gfx950").dies, 8);
}

constexpr TunedGemm rows[] = {
    {"gfx950", "f16", "RCR", 24, 24, 24, 1, {.tile = {32, 16, 32}}, 1},
    {"gfx1151", "f16", "RCR", 24, 24, 24, 1, {.tile = {16, 32, 32}}, 1},
};
const TuningTable<rows> table;

TEST(Chips, TakeTheirOwnTuningRowsAlsoOnGenericCode) {
  EXPECT_TRUE(run_on("gfx950", 24).starts_with("xdl_f16_32x16x32"));
  EXPECT_TRUE(run_on("gfx1151", 24).starts_with("wmma_f16_16x32x32"));
  EXPECT_FALSE(run_on("gfx1101", 24).starts_with("wmma_f16_16x32x32"));
}

// With several families in the build, such a config has several instances.
TEST(Chips, RunAConfigInSplitPrecisionOverAShortK) {
  constexpr GemmConfig split{.tile = {32, 32, 32}, .stages = 1, .precision = Precision::split};
  use_chip("gfx942");
  const program::Product<float> p(8, 8, 8);
  program::expect_success(gemm<split>(p.a(), p.b(), p.c()));
  p.expect_result("split precision");
  EXPECT_TRUE(gemm_kernel_name<split>(p.a(), p.b(), p.c()).ends_with("_split"));
}

}  // namespace
}  // namespace ck::detail
