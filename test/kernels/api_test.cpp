// ck::gemm and ck::permute as users call them: right when used well, and refusing misuse by name
// before anything is written. One signature serves all, since each would compile its own kernels.
#include <array>
#include <limits>

#include "ck/gemm.hpp"
#include "ck/permute.hpp"
#include "support.hpp"

namespace profiler::selftest {
namespace {

using ck::col_major;
using ck::row_major;

using Api = DeviceTest;

constexpr ck::GemmConfig config{.tile = {64, 32, 16}, .waves = {2, 1}};

TEST_F(Api, MultipliesConjugatesAndScales) {
  using Complex = ck::complex<double>;
  const Array<Complex> a({1, 2, 3, -1}), b({0, 1, 2, 2}), c({1, 1}), d({0, 0});
  const auto row = row_major<const Complex>(a.get(), 1, 2);
  const auto column = col_major(b.get(), 2, 1);
  const auto in = row_major(c.get(), 1, 1), out = row_major(d.get(), 1, 1);
  const hipStream_t stream = thread_stream();

  ASSERT_TRUE(succeeds(ck::gemm(row, column, out, {.stream = stream})));
  EXPECT_EQ(d.read(), (Values{6, 5}));
  ASSERT_TRUE(succeeds(ck::gemm(ck::conj(row), column, out, {.stream = stream})));
  EXPECT_EQ(d.read(), (Values{6, 9}));
  ASSERT_TRUE(succeeds(
      ck::gemm(row, ck::conj(column), in, out, {.alpha = {0, 1}, .beta = 2, .stream = stream})));
  EXPECT_EQ(d.read(), (Values{11, 8}));
  EXPECT_EQ(c.read(), (Values{1, 1}));
}

// 2 x 3 x 128, of ones.
class Misuse : public DeviceTest {
 protected:
  using Rows = ck::Matrix<float, Order::row_major>;
  using Columns = ck::Matrix<float, Order::col_major>;

  struct Memory {
    Array<float> ones{Values(1024, 1)}, output{Values(12, 7)}, workspace{Values(128, 7)};
  };

  void SetUp() override {
    DeviceTest::SetUp();
    if (IsSkipped()) return;
    memory = std::make_unique<Memory>();
    a = row_major(memory->ones.get(), 2, 128);
    b = col_major(memory->ones.get(), 128, 3);
    c = row_major(memory->output.get(), 2, 3);
  }

  static ck::Status gemm(Rows a, Columns b, Rows c, ck::GemmOptions options = {}) {
    options.stream = thread_stream();
    return ck::gemm<config>(a, b, c, options);
  }

  ck::Status permute(const ck::Extents& lengths, const ck::Extents& from, const ck::Extents& to,
                     Scalar scale = 1) const {
    return ck::permute(a.data, c.data, lengths, from, to, {scale, thread_stream()});
  }

  void expect_refusal(const ck::Status& status, const char* cause) const {
    EXPECT_FALSE(status) << cause;
    EXPECT_TRUE(contains(status.message(), cause));
    ASSERT_EQ(hipDeviceSynchronize(), hipSuccess);
    EXPECT_EQ(memory->output.difference(Values(12, 7)), "") << cause;
    EXPECT_EQ(memory->workspace.difference(Values(128, 7)), "") << cause;
  }

  std::unique_ptr<Memory> memory;
  Rows a{}, c{};
  Columns b{};
};

constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();

TEST_F(Misuse, NoneInAnUnbatchedInputOrTheQueriedWorkspace) {
  ck::GemmOptions options{.split_k = 2, .workspace = memory->workspace.get()};
  options.workspace_bytes = ck::gemm_workspace_bytes<config>(a, b, c, options);
  ASSERT_EQ(options.workspace_bytes, 512);
  ASSERT_TRUE(succeeds(gemm(a, b, c, options)));
  EXPECT_EQ(memory->output.read()[5], 128);
  EXPECT_EQ(memory->workspace.read()[0], 64);
  ASSERT_TRUE(succeeds(gemm(a.batched(2, 256), b, c.batched(2, 6), {.alpha = 2})));
  EXPECT_EQ(memory->output.difference(Values(12, 256)), "");
}

TEST_F(Misuse, NoneInNullPointersThatAreNotRead) {
  a.data = b.data = nullptr;
  ASSERT_TRUE(succeeds(gemm(a, b, c, {.alpha = 0, .beta = 2})));
  EXPECT_EQ(memory->output.read()[5], 14);
  a.rows = 0;
  EXPECT_TRUE(succeeds(gemm(a, b, row_major<float>(nullptr, 0, 3))));
}

TEST_F(Misuse, ShapesThatDisagree) {
  expect_refusal(gemm(row_major(a.data, 3, 128), b, c), "A is 3 x 128");
  expect_refusal(gemm(a, col_major(b.data, 64, 3), c), "B is 64 x 3");
  expect_refusal(gemm(a, col_major(b.data, 128, 4), c), "B is 128 x 4");
  expect_refusal(gemm(a, b, row_major(c.data, 3, 2)), "the output is 3 x 2");
  expect_refusal(gemm(a.batched(3, 256), b, c.batched(2, 6)), "A is 3 of 2 x 128");
  expect_refusal(ck::gemm<config>(a, b, row_major(a.data, 3, 2), c, {}), "C is 3 x 2");
}

TEST_F(Misuse, BadPointers) {
  float* null = nullptr;
  auto* odd = reinterpret_cast<float*>(memory->output.data() + 2);
  expect_refusal(gemm(row_major(null, 2, 128), b, c), "A is a null pointer");
  expect_refusal(gemm(a, col_major(null, 128, 3), c), "B is a null pointer");
  expect_refusal(gemm(a, b, row_major(null, 2, 3)), "the output is a null pointer");
  expect_refusal(ck::gemm<config>(a, b, row_major(null, 2, 3), c, {.beta = 1}), "C is a null");
  expect_refusal(gemm(a, b, row_major(odd, 2, 3)), "the output is not aligned");
}

TEST_F(Misuse, BadStrides) {
  expect_refusal(gemm(a, b, row_major(c.data, 2, 3, 2)), "overlap");
  expect_refusal(gemm(a, b, c.batched(2, 0)), "overlap");
  expect_refusal(gemm(a, b, c.batched(2, 5)), "overlap");
  expect_refusal(gemm(row_major(a.data, 2, 128, -128), b, c), "A has a negative stride");
  expect_refusal(gemm(row_major(a.data, 2, 128, 129), b, c, {.may_allocate = false}),
                 "multiples of 16 bytes");
}

TEST_F(Misuse, NoneInOddStridesIfTheyCanBeCopiedToScratch) {
  ASSERT_TRUE(succeeds(gemm(row_major(a.data, 2, 128, 129), b, c)));
  EXPECT_EQ(memory->output.read()[5], 128);
}

TEST_F(Misuse, AnOutputOnTopOfAnInput) {
  const auto square = row_major(c.data, 2, 2, 4);
  const auto columns = col_major(b.data, 2, 2, 4);
  expect_refusal(gemm(square, columns, square), "the output overlaps A");
  expect_refusal(gemm(row_major(a.data, 2, 2, 4), col_major(c.data + 4, 2, 2, 4), square),
                 "the output overlaps B");
  expect_refusal(ck::gemm<config>(a, b, row_major(c.data + 3, 2, 3), c, {.beta = 1}),
                 "the output overlaps C without being C");
  expect_refusal(ck::gemm<config>(a, b, c, c.batched(2, 6), {.beta = 1}), "overlaps C");
}

TEST_F(Misuse, AWorkspaceOnTopOfATensor) {
  const auto with = [this](float* workspace, Rows in, Rows out) {
    return ck::gemm<config>(
        a, b, in, out, {.beta = 1, .split_k = 2, .workspace = workspace, .workspace_bytes = 512});
  };
  const Rows on_workspace = row_major(memory->workspace.get() + 10, 2, 3);
  expect_refusal(with(a.data + 252, c, c), "the workspace overlaps A");
  expect_refusal(with(b.data + 380, c, c), "the workspace overlaps B");
  expect_refusal(with(memory->workspace.get(), on_workspace, c), "the workspace overlaps C");
  expect_refusal(with(memory->workspace.get(), c, on_workspace), "workspace overlaps the output");
  EXPECT_TRUE(succeeds(with(b.data + 384, c, c)));
}

// Two sequences of three heads with one query each, and two keys that a sequence's heads share.
TEST_F(Api, NestsTwoLevelsOfBatches) {
  Values queries(24);
  for (int head = 0; head < 6; ++head) queries[4 * head] = head + 1;
  const Array<float> q(queries), keys({1, 0, 0, 0, 2, 0, 0, 0, 10, 0, 0, 0, 20, 0, 0, 0}),
      scores(Values(12));
  const auto a = row_major(q.get(), 1, 4).batched(3, 4), c = row_major(scores.get(), 1, 2);
  const auto b = col_major(keys.get(), 4, 2);
  const auto product = [&](auto its_a, auto its_b, auto its_c) {
    EXPECT_TRUE(succeeds(ck::gemm<config>(its_a, its_b, its_c, {.stream = thread_stream()})));
    return scores.read();
  };
  const Values by_sequence{1, 2, 2, 4, 3, 6, 40, 80, 50, 100, 60, 120};
  for (const int count : {3, 1}) {
    EXPECT_EQ(
        product(a.batched(2, 12), b.batched(count, 0).batched(2, 8), c.batched(3, 2).batched(2, 6)),
        by_sequence);
  }
  // A single level is the inner one. This output has its heads outermost in memory.
  EXPECT_EQ(product(a, b.batched(3, 0).batched(2, 8), c.batched(3, 4).batched(2, 2)),
            (Values{1, 2, 10, 20, 2, 4, 20, 40, 3, 6, 30, 60}));
}

TEST_F(Misuse, OfTwoLevels) {
  const Rows row = row_major(a.data, 1, 128), out = row_major(c.data, 1, 3);
  const Rows nested = out.batched(2, 3).batched(2, 6);
  expect_refusal(gemm(row.batched(2, 0).batched(3, 0), b, nested),
                 "A is 3 batches of 2 of 1 x 128");
  expect_refusal(gemm(row.batched(2, 0).batched(2, 0), b, out.batched(4, 3)), "the output is 4 of");
  expect_refusal(gemm(row.batched(1, 0).batched(1, 0).batched(2, 0), b, nested), "3 levels");
  const Rows by_hand{row.data, 1, 128, 128, 2, 0, false, 2, 0};
  expect_refusal(gemm(by_hand.batched(2, 0), b, nested), "3 levels");
  expect_refusal(gemm(row, b, out.batched(2, 3).batched(2, 0)), "overlap");
  expect_refusal(gemm(row, b, out.batched(2, 3).batched(2, 5)), "overlap");
  expect_refusal(gemm(row.batched(2, 0).batched(2, -4), b, nested), "A has a negative stride");
  expect_refusal(gemm(row, b, out.batched(-2, 3).batched(-2, 6)), "batch count is -2");
  expect_refusal(gemm(row, b, out.batched(1 << 16, 3).batched(1 << 16, 3 << 16)),
                 "4294967296 matrices");
}

// As in a factorisation.
TEST_F(Misuse, NoneInBlocksOfOneMatrix) {
  const Array<float> matrix({1, 2, 3, 4, 5, 6, 7, 8});
  ASSERT_TRUE(succeeds(gemm(row_major(matrix.get(), 2, 2, 4), col_major(b.data, 2, 2, 4),
                            row_major(matrix.get() + 2, 2, 2, 4), {.alpha = -1, .beta = 1})));
  EXPECT_EQ(matrix.read(), (Values{1, 2, 0, 1, 5, 6, -4, -3}));
}

TEST_F(Misuse, SizesThatOverflow) {
  const auto with_sizes = [this](std::int64_t m, std::int64_t n, std::int64_t k) {
    // Inputs that are read would overlap so large an output.
    return gemm(row_major(a.data, m, k, 4), col_major(b.data, k, n, 4), row_major(c.data, m, n),
                {.alpha = 0});
  };
  expect_refusal(with_sizes(-1, 3, 4), "M is -1");
  expect_refusal(with_sizes(2, most, 4), "N is 9223372036854775807");
  expect_refusal(with_sizes(2, 3, std::int64_t{1} << 32), "K is 4294967296");
  expect_refusal(with_sizes(1 << 30, 1 << 30, 4), "overflow");
  expect_refusal(with_sizes(1 << 24, 1 << 24, 4), "more tiles than one launch");
  expect_refusal(gemm(a, col_major(b.data, 128, 3, most), c), "B's strides overflow");
  expect_refusal(gemm(a, b, c.batched(2, most)), "overflow");
}

TEST_F(Misuse, BadWorkspace) {
  const auto with = [this](int split_k, void* workspace, std::size_t bytes) {
    return gemm(a, b, c, {.split_k = split_k, .workspace = workspace, .workspace_bytes = bytes});
  };
  float* workspace = memory->workspace.get();
  expect_refusal(with(2, workspace, 511), "the workspace has 511 bytes, but split_k 2 needs 512");
  expect_refusal(with(2, nullptr, 512), "the workspace is a null pointer");
  expect_refusal(with(2, workspace + 1, 512), "the workspace is not aligned");
  expect_refusal(with(-2, workspace, 512), "split_k is negative");
}

TEST_F(Misuse, BadFactors) {
  expect_refusal(gemm(a, b, c, {.alpha = {1, 1}}), "alpha is complex");
  expect_refusal(gemm(a, b, c, {.beta = {0, 1}}), "beta is complex");
  expect_refusal(gemm(a, b, ck::conj(c)), "only A and B can be conjugated");
}

TEST_F(Api, PermutesWithExtentsFromAnyContainer) {
  const Array<float> in({1, 2, 3, 4, 5, 6}), out(Values(6));
  ASSERT_TRUE(succeeds(ck::permute(in.get(), out.get(), std::array{2, 3}, std::vector{3, 1}, {1, 2},
                                   {.scale = 2, .stream = thread_stream()})));
  EXPECT_EQ(out.read(), (Values{2, 8, 4, 10, 6, 12}));
}

TEST_F(Api, PermutesFloat8) {
  const Array<ck::float8_e4m3_t> in({1, 2, 3, 448}), out(Values(4));
  ASSERT_TRUE(succeeds(ck::permute(in.get(), out.get(), {2, 2}, {2, 1}, {1, 2},
                                   {.scale = -2, .stream = thread_stream()})));
  EXPECT_EQ(out.read(), (Values{-2, -6, -4, -448}));
}

// As complex numbers, the words are (inf, 0), (1, a signalling NaN) and (-0, -1).
TEST_F(Api, APermuteWithAScaleOf1KeepsEveryBit) {
  const Values words{0x7f800000, 0, 0x3f800000, 0x7f817c01, -0x1p31, -0x40800000};
  const auto copied_as = [&]<class T>(T /*type*/) {
    const Array<std::int32_t> in(words), out(Values(6));
    EXPECT_TRUE(
        succeeds(ck::permute(reinterpret_cast<T*>(in.get()), reinterpret_cast<T*>(out.get()),
                             {24 / int{sizeof(T)}}, {1}, {1}, {1, thread_stream()})));
    return out.read();
  };
  EXPECT_EQ(copied_as(ck::complex<float>{}), words);
  EXPECT_EQ(copied_as(float{}), words);
  EXPECT_EQ(copied_as(ck::half_t{}), words);
}

TEST_F(Api, APermuteOfInt8Saturates) {
  const Array<std::int8_t> in({1, 100, -100, 0}), out(Values(4));
  const auto scaled_by = [&](double scale) {
    EXPECT_TRUE(
        succeeds(ck::permute(in.get(), out.get(), {4}, {1}, {1}, {scale, thread_stream()})));
    return out.read();
  };
  EXPECT_EQ(scaled_by(2), (Values{2, 127, -128, 0}));
  EXPECT_EQ(scaled_by(0x1p30), (Values{127, 127, -128, 0}));
}

// The second problem is valid, but not for this config or for one launch.
TEST_F(Misuse, InTheLastProblemOfAListWithoutAWorkspace) {
  for (const bool may_allocate : {false, true}) {
    const auto after_a_good_one = [&](Rows its_a, Columns its_b, Rows its_c, Scalar alpha) {
      const std::vector groups{ck::GemmGroup{a, b, c}, ck::GemmGroup{its_a, its_b, its_c}};
      return ck::grouped_gemm<config>(
          groups, {.alpha = alpha, .stream = thread_stream(), .may_allocate = may_allocate});
    };
    // With scratch the list is one launch, which is refused as a whole.
    Rows second = row_major(c.data + 6, 2, 3);
    expect_refusal(after_a_good_one(row_major(a.data, 2, 128, 129), b, second, 1),
                   may_allocate ? "multiples of 16 bytes" : "problem 1: ");
    // So large an output may also reach the scratch, which is then the first fault found.
    second = row_major(c.data + 6, 1 << 24, 1 << 24);
    expect_refusal(
        after_a_good_one(row_major(a.data, 1 << 24, 4), col_major(b.data, 4, 1 << 24), second, 0),
        may_allocate ? "the output" : "problem 1: the output has more tiles");
  }
}

TEST_F(Misuse, OfPermute) {
  const std::vector<int> none, nine(9, 1);
  expect_refusal(permute({2, 3}, {3, 1}, {1}), "one stride for each length");
  expect_refusal(permute(none, none, none), "the rank is 0");
  expect_refusal(permute(nine, nine, nine), "the rank is 9");
  expect_refusal(permute({2, -3}, {3, 1}, {1, 2}), "dimension 1 has a negative");
  expect_refusal(permute({2, 3}, {3, 1}, {1, 1}), "overlap");
  expect_refusal(permute({2, 3}, {3, 1}, {0, 2}), "overlap");
  expect_refusal(permute({2, 3}, {most, 1}, {1, 2}), "overflow");
  expect_refusal(ck::permute(c.data, c.data + 1, {1 << 27, 1 << 27}, {0, 0}, {1, 1 << 27}),
                 "more tiles than one launch");
  expect_refusal(permute({2, 3}, {3, 1}, {1, 2}, {0, 1}), "the scale is complex");
  expect_refusal(ck::permute<float>(nullptr, c.data, {6}, {1}, {1}), "the input is a null pointer");
  expect_refusal(ck::permute<float>(a.data, nullptr, {6}, {1}, {1}), "the output is a null");
  expect_refusal(ck::permute(c.data, c.data, {2, 3}, {3, 1}, {1, 2}), "overlaps the input");
  expect_refusal(ck::permute(c.data, c.data + 1, {6}, {1}, {1}), "overlaps the input");
}

}  // namespace
}  // namespace profiler::selftest
