// The slices of K meet inside one launch, whatever the workspace held, and always in one order.
#include <cstring>
#include <future>

#include "support.hpp"

namespace profiler::selftest {
namespace {

using enum DataType;
using Split = DeviceTest;

ck::detail::KSplit split_of(const Case& gemm) {
  return k_split_for(gemm.instance->plan, gemm.gemm(), gemm.split_k,
                     current_device().compute_units);
}

// Each slice is one K tile, and the last is ragged.
Case in_slices(const GemmInstance& instance, int m, int n, int slices) {
  Case gemm = split(fitted_to(instance, m, n, slices * instance.plan.config.tile.k - 1), slices);
  gemm.gemm().beta = 2;
  gemm.garbage = static_cast<Garbage>(slices % 3);
  EXPECT_EQ(split_of(gemm).slices, slices);
  return gemm;
}

// Slices meet in groups of 8. With 9, 65, 73 and 513, a last group has only one member.
TEST_F(Split, AddsEveryLevelOfTheTree) {
  for_each_device([] {
    for (const int slices : {2, 8, 9, 64, 65, 73, 107}) {
      EXPECT_TRUE(is_right(in_slices(smallest_instance(f16, true), 7, 13, slices)));
      EXPECT_TRUE(is_right(in_slices(smallest_instance(c64, false), 3, 9, slices)));
    }
  });
  EXPECT_TRUE(is_right(in_slices(smallest_instance(f32, false), 2, 3, 513)));
}

TEST_F(Split, AddsTheRaggedTilesOfEveryInstance) {
  for_each_device([] {
    for (const DataType type : plain_types) {
      for (const GemmInstance& instance : runtime::instances({{type, a_order(1), b_order(1)}})) {
        const auto [m, n, k] = instance.plan.worker_tile();
        if (emulated && m * n > 64 * 64) continue;
        EXPECT_TRUE(is_right(in_slices(instance, m + 1, n - 1, 9)));
        if (emulated) continue;
        EXPECT_TRUE(is_right(in_slices(instance, 9, n + 1, 65)));
      }
    }
  });
}

// The instances that can add a tile's slices within a cluster.
std::vector<const GemmInstance*> adding_on_chip() {
  std::vector<const GemmInstance*> found;
  for (const auto& [type, layout] : {std::pair{bf16, 1}, {f16, 2}, {i8, 1}, {f32, 1}}) {
    for (const GemmInstance& one : runtime::instances({{type, a_order(layout), b_order(layout)}})) {
      if (one.costs.kernel.adds_slices_on_chip()) found.push_back(&one);
    }
  }
  return found;
}

// The rows end within each share of a warp's 16, and some warps have none.
TEST_F(Split, AddsEveryNumberOfSlicesOnTheChip) {
  if (adding_on_chip().empty()) GTEST_SKIP() << "this device has no clusters";
  for (const GemmInstance* instance : adding_on_chip()) {
    const auto [m, n, k] = instance->plan.worker_tile();
    for (int slices = 2; slices <= ck::detail::largest_cluster; ++slices) {
      EXPECT_TRUE(is_right(in_slices(*instance, m + 3 * slices - 5, n + 8 * slices - 17, slices)));
    }
  }
}

// The first matrix is the same, alone and in a batch that is too long for clusters.
TEST_F(Split, GivesTheSameBitsOnTheChipAsInAWorkspace) {
  if (adding_on_chip().empty()) GTEST_SKIP() << "this device has no clusters";
  for (const GemmInstance* instance : adding_on_chip()) {
    if (instance->plan.signature.input == i8) continue;
    Case alone = split(fitted_to(*instance, 19, 24, 5 * instance->plan.config.tile.k), 5);
    alone.gemm().output = f32;
    Case batch = alone;
    batch.gemm().batch = current_device().compute_units;
    GemmValues values = inexact_values(batch);
    Values expected = output_of(batch, values);
    const GemmProblem& p = alone.gemm();
    expected.resize(p.m * p.n);
    values.a.resize(p.m * p.k);
    values.b.resize(p.k * p.n);
    values.c.resize(std::min(values.c.size(), expected.size()));
    EXPECT_EQ(output_of(alone, values), expected) << instance->name();
    EXPECT_NE(output_of(split(alone, 1), values), expected) << instance->name();
  }
}

TEST_F(Split, NeedsNoMemoryOnTheChip) {
  if (adding_on_chip().empty()) GTEST_SKIP() << "this device has no clusters";
  Case gemm = packed(bf16, 100, 256, 4096);
  gemm.split_k = 0;
  gemm.may_allocate = false;
  const Trial trial(gemm);
  const ck::detail::Choice choice = choose(table_for(gemm), trial.call(), current_device());
  EXPECT_GT(choice.split_k, 1);
  EXPECT_EQ(choice.workspace_bytes, 0);
  EXPECT_TRUE(is_right(gemm));
}

// The batch fills the device once, and leaves three tiles over.
TEST_F(Split, StreamKSplitsOnlyTheLastTiles) {
  for_each_device([] {
    const GemmInstance& instance = smallest_instance(f32, false);
    Case gemm = fitted_to(instance, 3, 5, 10 * instance.plan.config.tile.k - 1);
    gemm.split_k = ck::stream_k;
    gemm.workspace_slices = as_queried;
    for (const int whole : {0, instance.plan.resident_workers(current_device().compute_units)}) {
      gemm.gemm().batch = whole + 3;
      gemm.garbage = whole == 0 ? Garbage::zeros : Garbage::random;
      ASSERT_TRUE(split_of(gemm).is_stream_k);
      EXPECT_EQ(split_of(gemm).whole_tiles, whole);
      EXPECT_TRUE(is_right(gemm));
    }
  });
}

// Several experts' rows lie within the eight that one counter would serve.
TEST_F(Split, KeepsExpertsAndTheProblemsOfAListApart) {
  for_each_device([] {
    for (const Garbage garbage : {Garbage::poison, Garbage::zeros, Garbage::random}) {
      Case experts = split(by_experts(packed(bf16, 21, 19, 9 * 256), {1, 2, 0, 3, 14}), 9);
      Case list = as_list(packed(f16, 3, 9, 9 * 256), 4);
      list.gemms()[1].k = 0;
      list.gemms()[2] = packed(f16, 17, 5, 9 * 64 - 1).gemm();
      list.split_k = 9;
      experts.garbage = list.garbage = garbage;
      EXPECT_TRUE(is_right(experts));
      EXPECT_TRUE(is_right(list));
    }
  });
}

// A replay meets whatever the one before it left in the workspace.
TEST_F(Split, IsOneLaunchThatAlwaysGivesTheSameBits) {
  for_each_device([] {
    const GemmInstance& instance = smallest_instance(f32, true);
    for (const int split_k : {emulated ? 17 : 73, ck::stream_k}) {
      Case gemm = fitted_to(instance, 9, 15, (emulated ? 17 : 73) * instance.plan.config.tile.k);
      gemm.split_k = split_k;
      gemm.workspace_slices = as_queried;
      ASSERT_GT(split_of(gemm).slices, 8);
      const GemmValues values = inexact_values(gemm);
      const Values first = output_of(gemm, values);
      EXPECT_NE(output_of(split(gemm, 1), values), first);
      for (const Garbage garbage : {Garbage::zeros, Garbage::random}) {
        gemm.garbage = garbage;
        EXPECT_EQ(output_of(gemm, values), first);
      }

      const Trial trial(gemm, values);
      const Captured captured([&] { return trial.launch(); });
      EXPECT_EQ(captured.launches(), 1);
      for (int round = 0; round < (emulated ? 3 : 100); ++round) {
        set_bytes(static_cast<std::byte*>(trial.call().d), 0, first.size() * sizeof(float));
        if (round % 3 == 2) {
          ASSERT_TRUE(succeeds(trial.launch()));
        } else {
          captured.replay();
        }
        ASSERT_EQ(trial.output(), first) << round;
      }
    }
  });
}

// Each call has an output of its own, so that nothing waits between the calls.
int calls_that_differ(int seed, int calls) {
  use_device(0);
  Case gemm = packed(f32, 5, 7, emulated ? 1 << 13 : 1 << 16);
  gemm.split_k = 0;
  gemm.data_seed = seed;
  Trial trial(gemm, inexact_values(gemm));
  EXPECT_NE(choose(table_for(gemm), trial.call(), current_device()).split_k, 1);
  constexpr std::size_t bytes = 5 * 7 * sizeof(float), stride = 256;
  DeviceBuffer outputs(calls * stride);
  outputs.poison(f32);
  for (int i = 0; i < calls; ++i) {
    trial.call().d = outputs.data() + i * stride;
    if (!trial.launch()) return calls;
  }
  const std::byte* all = outputs.read(0, outputs.size());
  const Values exact = plain_gemm(gemm.gemm(), inexact_values(gemm));
  for (int i = 0; i < 5 * 7; ++i) EXPECT_NEAR(load<float>(all, i), exact[i], 0.05);
  int differing = 0;
  for (int i = 1; i < calls; ++i)
    differing += std::memcmp(all, all + i * stride, bytes) != 0 ? 1 : 0;
  return differing;
}

TEST_F(Split, GivesTheSameBitsOnTwoStreamsWithoutAWorkspace) {
  constexpr int calls = emulated ? 4 : 5000;
  auto one = std::async(std::launch::async, calls_that_differ, 1, calls);
  auto other = std::async(std::launch::async, calls_that_differ, 2, calls);
  EXPECT_EQ(one.get(), 0);
  EXPECT_EQ(other.get(), 0);
}

}  // namespace
}  // namespace profiler::selftest
