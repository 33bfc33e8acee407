// Kernels that users can ask for, but that no table holds.
#include "ck/gemm.hpp"
#include "ck/permute.hpp"
#include "support.hpp"

namespace profiler::selftest {
namespace {

using enum DataType;
using ck::Family;
using ck::GemmConfig;
using ck::detail::config_plans;
using ck::detail::instances_of;

class OwnKernel : public DeviceTest {
 protected:
  // Unless it must be legal on Every chip, the chips on which it is illegal are left out.
  template <DataType Type, int Layout, GemmConfig Config, bool Every = true>
  void check_config() {
    constexpr ck::detail::Signature signature{Type, a_order(Layout), b_order(Layout)};
    static_assert(!Every || config_plans<Config, signature>.broken == ck::detail::Rule::none);
    const auto instances = ck::detail::legal_instances_of<config_plans<Config, signature>>();
    bool built = false;
    for_each_device([&] {
      for (const GemmInstance& instance : instances) {
        if (!instance.plan.targets.has(current_device().target)) continue;
        expect_right_on_random_cases({&instance}, emulated ? 5 : 100, 0);
        const auto [m, n, k] = Config.tile;
        for (int tiles = 1; tiles <= 2 * Config.stages + 1 && Config.stages > 2; ++tiles) {
          EXPECT_TRUE(is_right(fitted_to(instance, m - 1, n, tiles * k - tiles % 2)));
        }
        built = true;
      }
    });
    if (!built) GTEST_SKIP() << "no device has this family of instructions";
  }

  template <class T>
  void check_permute() {
    for (int index = 0; index < 150; ++index) {
      Draws draws(0, index);
      Case permute = draw_permute(ck::detail::data_type<T>, draws);
      permute.run_permute = ck::detail::run_permute_of<T>;
      ASSERT_TRUE(is_right(permute));
    }
  }
};

TEST_F(OwnKernel, WithThe32x32XdlInstructions) {
  constexpr GemmConfig config{
      .tile = {32, 64, 64}, .waves = {1, 2}, .family = Family::xdl, .xdl_size = 32};
  check_config<f16, 0, config>();
  check_config<bf16, 1, config>();
  check_config<i8, 2, config>();
  check_config<f32, 3, config>();
}

// At a ragged edge, a block's part of a shared tile may be whole, short or missing.
TEST_F(OwnKernel, WithWgmmaInASquareCluster) {
  constexpr GemmConfig config{
      .tile = {128, 64, 64}, .stages = 3, .family = Family::wgmma, .cluster = {2, 2}};
  check_config<f16, 1, config>();
}

// fp8 sums its stages apart in layout 1, and is converted in layout 2.
TEST_F(OwnKernel, WithWgmmaInPingPong) {
  constexpr Family wgmma = Family::wgmma;
  check_config<e4m3, 1, GemmConfig{.tile = {64, 16, 128}, .ping_pong = true, .family = wgmma}>();
  check_config<e4m3, 2, GemmConfig{.tile = {64, 16, 64}, .ping_pong = true, .family = wgmma}>();
}

// Rows that do not come in 64s. The last box of the first is partial.
TEST_F(OwnKernel, WithWgmmaTransposed) {
  constexpr Family wgmma = Family::wgmma;
  check_config<f16, 1, GemmConfig{.tile = {160, 128, 64}, .waves = {2, 1}, .family = wgmma}>();
  check_config<e4m3, 1, GemmConfig{.tile = {16, 64, 128}, .ping_pong = true, .family = wgmma}>();
}

// Too wide for a second converting warpgroup.
TEST_F(OwnKernel, WithWgmmaOnAWideTileOfConvertedInputs) {
  constexpr GemmConfig config{.tile = {128, 256, 64}, .waves = {2, 1}, .family = Family::wgmma};
  check_config<e4m3, 2, config>();
}

// In layout 2 neither operand is K-major, and these lines are too odd to swizzle.
TEST_F(OwnKernel, WithOddLinesOnTheFp64OfMmaSync) {
  constexpr Family mma_sync = Family::mma_sync;
  check_config<f32, 2, GemmConfig{.tile = {24, 48, 16}, .family = mma_sync}>();
  check_config<f64, 2, GemmConfig{.tile = {24, 48, 8}, .family = mma_sync}>();
}

TEST_F(OwnKernel, WithDlLoadingDirectly) {
  constexpr GemmConfig config{
      .tile = {64, 32, 8}, .waves = {2, 1}, .direct = true, .family = Family::dl};
  static_assert(
      make_plan(config, {f32, a_order(2), b_order(2)}, ck::detail::Target::cdna4).config.direct);
  check_config<f32, 2, config>();
  check_config<f64, 2, config>();
}

TEST_F(OwnKernel, WithThreeAndFourDirectStages) {
  check_config<f16, 1,
               GemmConfig{.tile = {32, 64, 64}, .waves = {2, 2}, .stages = 3, .direct = true},
               false>();
  check_config<f64, 1,
               GemmConfig{.tile = {32, 32, 16}, .waves = {2, 1}, .stages = 4, .direct = true},
               false>();
}

// The tables have no side of 48, whose lines in LDS are the shortest, and no ping-pong.
TEST_F(OwnKernel, WithTransposingReads) {
  check_config<f16, 2, GemmConfig{.tile = {48, 64, 32}, .waves = {1, 2}, .direct = true}, false>();
  check_config<bf16, 0,
               GemmConfig{.tile = {32, 96, 64}, .waves = {2, 2}, .direct = true, .ping_pong = true},
               false>();
}

TEST_F(OwnKernel, WithBBypassingLds) {
  check_config<f32, 3,
               GemmConfig{.tile = {128, 128, 16},
                          .waves = {1, 2},
                          .prefetch = 3,
                          .family = Family::xdl,
                          .xdl_size = 32},
               false>();
}

TEST_F(OwnKernel, WithComplexFloatsOnTheFp64OfMmaSync) {
  check_config<c32, 2,
               GemmConfig{.tile = {32, 32, 8}, .waves = {2, 2}, .family = Family::mma_sync}>();
}

// The tables have the narrow forms only for some chips, and only unaligned.
TEST_F(OwnKernel, WithNarrowDl) {
  check_config<f16, 1,
               GemmConfig{.tile = {8, 32, 128}, .waves = {1, 1, 2}, .family = Family::dl}>();
  check_config<f32, 2,
               GemmConfig{
                   .tile = {8, 8, 32}, .stages = 1, .family = Family::dl, .aligned = false}>();
}

TEST_F(OwnKernel, WithDlOnAnyChip) {
  check_config<i8, 3, GemmConfig{.tile = {64, 32, 32}, .waves = {2, 1}, .family = Family::dl}>();
}

TEST_F(OwnKernel, WithDlLosesSubnormalsOnlyOnGfx90a) {
  constexpr GemmConfig config{.tile = {32, 32, 8}, .family = Family::dl};
  constexpr ck::detail::Signature signature{f16, a_order(1), b_order(1)};
  const auto instances = instances_of<config_plans<config, signature>>();
  for_each_device([&] {
    Case problem = packed(f16, 16, 16, 16);
    for (const GemmInstance& instance : instances) {
      if (instance.plan.targets.has(current_device().target)) problem.instance = &instance;
    }
    const double sum = current_device().chip == "gfx90a" ? 0 : 0x1p-6;
    expect_result(problem, {Values(256, 0x1p-20), Values(256, 1024)}, Values(256, sum));
  });
}

TEST_F(OwnKernel, WithAnOddTileAndWavesAlongK) {
  constexpr GemmConfig config{.tile = {96, 32, 32}, .waves = {1, 1, 2}, .stages = 1, .prefetch = 3};
  check_config<f32, 2, config>();
}

TEST_F(OwnKernel, PermutesBytes) { check_permute<std::int8_t>(); }
TEST_F(OwnKernel, PermutesComplexFloats) { check_permute<ck::complex<float>>(); }
TEST_F(OwnKernel, PermutesComplexDoubles) { check_permute<ck::complex<double>>(); }

}  // namespace
}  // namespace profiler::selftest
