// Lists and experts: inside graphs, and with row counts that make no sense.
#include <cstdint>

#include "support.hpp"

namespace profiler::selftest {
namespace {

using Groups = DeviceTest;

// The host's description of the list is gone before the first replay.
TEST_F(Groups, AListReplaysWithNewInputs) {
  for_each_device([] {
    Case list = list_of({5, 0, 70, 1});
    list.gemms()[3] = packed(DataType::f16, 3, 9, 256).gemm();
    list.split_k = 2;
    Trial trial(list);
    const Captured captured([&] { return trial.launch(); });
    for (int round = 1; round <= 3; ++round) {
      list.data_seed = 10 * round;
      for (int i = 0; i < 4; ++i) trial.write(values_of(list, i), i);
      captured.replay();
      EXPECT_EQ(trial.difference(), "");
    }
  });
}

// Random blocks of one 8 x 8 matrix serve as all tensors of a few problems.
TEST_F(Groups, AListIsRefusedExactlyIfAnOutputMeetsAnotherProblem) {
  using Cells = std::uint64_t;
  float matrix[64];
  int refused = 0;
  constexpr int lists = 3000;
  for (int index = 0; index < lists; ++index) {
    Draws draws(0, index);
    const auto block = [&](std::int64_t rows, std::int64_t cols, Cells& cells) {
      const int first = 8 * draws.below(9 - rows) + draws.below(9 - cols);
      for (int i = 0; i < rows * cols; ++i) cells |= Cells{1} << (first + i / cols * 8 + i % cols);
      return matrix + first;
    };
    std::vector<ck::detail::GemmCall> calls(2 + draws.below(3));
    Cells written = 0, touched = 0;
    bool meet = false;
    for (ck::detail::GemmCall& call : calls) {
      GemmProblem& p = call.problem;
      p = packed(DataType::f32, 1 + draws.below(3), 1 + draws.below(2), 1, 0).gemm();
      p.a.ld = p.b.ld = p.d.ld = 8;
      Cells inputs = 0, output = 0;
      call.a = block(p.m, p.k, inputs);
      call.b = block(p.k, p.n, inputs);
      call.d = block(p.m, p.n, output);
      meet = meet || (output & touched) != 0 || (inputs & written) != 0;
      written |= output;
      touched |= output | inputs;
    }
    ASSERT_EQ(!check_overlaps(calls), meet) << index;
    refused += meet ? 1 : 0;
  }
  EXPECT_TRUE(refused > lists / 5 && refused < lists * 4 / 5) << refused;
}

TEST_F(Groups, ExpertsReplayWithNewInputsAndCounts) {
  for (const int slices : {1, 2}) {
    for_each_device([slices] {
      Case problem = split(by_experts(packed(DataType::bf16, 70, 16, 256), {0, 0, 0}), slices);
      Trial trial(problem, values_of(problem));
      const Captured captured([&] { return trial.launch(); });
      for (const Rows& rows : {Rows{1, 2, 67}, {70, 0, 0}, {0, 9, 3}}) {
        problem.expert_rows = rows;
        ++problem.data_seed;
        const GemmValues values = values_of(problem);
        trial.write(values);
        captured.replay();
        EXPECT_EQ(trial.difference(plain_gemm(problem.gemm(), values)), "");
      }
    });
  }
}

// A is all ones and expert i's B is i + 1, so a row shows who wrote it.
TEST_F(Groups, CountsThatAreNegativeOrTooLargeAreCutBack) {
  constexpr int k = 8;
  Values b(k, 1);
  b.resize(2 * k, 2);
  b.resize(3 * k, 3);
  const auto expect_owners = [&](const Rows& rows, Values owners) {
    for (double& owner : owners) owner *= k;
    expect_everywhere(by_experts(packed(DataType::bf16, 3, 1, k), rows),
                      {.a = Values(3 * k, 1), .b = b, .expert_rows = rows}, owners);
  };
  expect_owners({INT32_MIN, 1, INT32_MAX}, {2, 3, 3});
  expect_owners({INT32_MAX, INT32_MAX, 2}, {1, 1, 1});
  expect_owners({2, -1, 2}, {1, 1, 3});
}

}  // namespace
}  // namespace profiler::selftest
