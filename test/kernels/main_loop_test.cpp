// The parts of the wave kernel's main loop that are decided without running it.
#include <gtest/gtest.h>

#include <span>

#include "ck/host/kernels.hpp"
#include "ck/kernel/wave/cache_policy.hpp"
#include "ck/kernel/wave/k_tile_schedule.hpp"

namespace ck::detail {
namespace {

// The loop's correctness rests on these.
template <KTileWork W>
void expect_a_valid_schedule(bool interleaves) {
  SCOPED_TRACE(testing::Message() << W.steps << " steps of " << W.mmas << " MMAs and " << W.reads
                                  << " reads, " << W.moves << " moves");
  const KTileSchedule<W> schedule(interleaves);
  KTileProgress done;
  bool is_free = !W.refills_own_stage, is_full = false;
  for (const Stretch& stretch : std::span(schedule.stretches, schedule.count)) {
    const auto [from, to] = std::pair(stretch.from, stretch.to);
    const int step = from.mmas / W.mmas;
    ASSERT_TRUE(from.mmas == done.mmas && from.reads == done.reads && from.moves == done.moves);
    ASSERT_TRUE(from.mmas < to.mmas && to.mmas <= (step + 1) * W.mmas);
    ASSERT_TRUE(from.reads >= step * W.reads && to.reads <= (step + 1) * W.reads);
    if (stretch.frees_stage) {
      ASSERT_FALSE(std::exchange(is_free, true));
      ASSERT_EQ(from.reads, (W.steps - 1) * W.reads);
    }
    ASSERT_TRUE(is_free || to.moves == 0);
    if (stretch.fills_stage) {
      ASSERT_FALSE(std::exchange(is_full, true));
      ASSERT_TRUE(W.loads_directly || to.moves == W.moves);
    }
    ASSERT_TRUE(is_full || to.reads <= (W.steps - 1) * W.reads);
    done = to;
  }
  EXPECT_TRUE(is_free && is_full);
  EXPECT_TRUE(done.mmas == W.steps * W.mmas && done.reads == W.steps * W.reads &&
              done.moves == W.moves);
}

TEST(KTileSchedule, KeepsEveryAccessOnItsSideOfTheBarriers) {
  static_for<3 * 4 * 2 * 2 * 4>([](auto choice) {
    constexpr int c = choice.value, mmas[] = {1, 2, 15, 64};
    constexpr KTileWork work{.steps = 1 + c % 3,
                             .mmas = mmas[c / 3 % 4],
                             .reads = c / 12 % 2 == 0 ? 2 : 32,
                             .moves = c / 24 % 2 == 0 ? 6 : 70,
                             .refills_own_stage = c / 48 % 2 == 0,
                             .loads_directly = c / 96 == 0};
    expect_a_valid_schedule<work>(false);
    expect_a_valid_schedule<work>(true);
  });
}

TEST(KTileSchedule, GivesEachAccessOfALargeTileAGapOfItsOwn) {
  const KTileSchedule<KTileWork{.steps = 2,
                                .mmas = 64,
                                .reads = 16,
                                .moves = 26,
                                .refills_own_stage = true,
                                .loads_directly = true}>
      schedule(true);
  for (const Stretch& stretch : std::span(schedule.stretches, schedule.count)) {
    EXPECT_LE(stretch.to.reads - stretch.from.reads + stretch.to.moves - stretch.from.moves, 1);
  }
}

WavePlan bf16_plan(GemmConfig config, Target target, Order a = Order::row_major,
                   Order b = Order::col_major) {
  return wave_plan(make_plan(config, {DataType::bf16, a, b}, target));
}

TEST(WavePlan, LoadsDirectlyInEveryLayoutOnCdna4) {
  GemmConfig config{.tile = {64, 64, 64}, .waves = {2, 2}, .direct = true};
  for (const Order a : {Order::row_major, Order::col_major}) {
    for (const Order b : {Order::row_major, Order::col_major}) {
      EXPECT_TRUE(bf16_plan(config, Target::cdna4, a, b).direct);
      EXPECT_FALSE(bf16_plan(config, Target::cdna3, a, b).direct);
    }
  }
  config.stages = 1;
  EXPECT_FALSE(bf16_plan(config, Target::cdna4, Order::col_major).direct);
}

TEST(WavePlan, GivesNoLdsToABThatBypassesIt) {
  const GemmConfig config{.tile = {256, 256, 64}, .waves = {1, 4}};
  EXPECT_EQ(bf16_plan(config, Target::cdna3).lds_bytes(), 64 << 10);
  EXPECT_EQ(bf16_plan(config, Target::cdna3, Order::row_major, Order::row_major).lds_bytes(),
            128 << 10);
}

TEST(CachePolicy, IsNonTemporalForLargeWeightsThatOneWorkgroupReads) {
  const auto reads_once = [](GemmShape tile, const GemmProblem& p) {
    return reads_weights_once(bf16_plan({.tile = tile}, Target::cdna4), p);
  };
  const GemmShape thin{16, 64, 128};
  EXPECT_TRUE(reads_once(thin, GemmProblem{.m = 16, .n = 8192, .k = 4096}));
  EXPECT_FALSE(reads_once(thin, GemmProblem{.m = 17, .n = 8192, .k = 4096}));
  EXPECT_FALSE(reads_once(thin, GemmProblem{.m = 16, .n = 2048, .k = 4096}));
  EXPECT_FALSE(reads_once({64, 64, 64}, GemmProblem{.m = 16, .n = 8192, .k = 4096}));
  EXPECT_TRUE(reads_once({96, 16, 128}, GemmProblem{.m = 8192, .n = 1, .k = 4096}));
  EXPECT_FALSE(reads_once({96, 16, 128}, GemmProblem{.m = 1, .n = 8192, .k = 4096}));
  EXPECT_TRUE(reads_once(thin, GemmProblem{.m = 64, .n = 1024, .k = 4096, .experts = 8}));

  GemmProblem batch{.m = 1, .n = 1024, .k = 4096, .batch = 8};
  EXPECT_FALSE(reads_once(thin, batch));
  batch.b.batch_stride = 1024 * 4096;
  EXPECT_TRUE(reads_once(thin, batch));
}

}  // namespace
}  // namespace ck::detail
