// Which kernel a call runs, in a program with two tables: format_1.hpp, in a source of its own, and
// one here. In the emulator, host memory serves as the device's.
#include <gtest/gtest.h>

#include <array>
#include <vector>

#include "ck/gemm.hpp"
#include "ck/tuning.hpp"

namespace {

constexpr ck::GemmConfig config{.tile = {16, 32, 16}, .waves = {1, 2}, .stages = 1};
constexpr ck::GemmConfig other{.tile = {16, 16, 8}, .stages = 1};
constexpr ck::TunedGemm rows[] = {
    {"gfx90a", "f64", "RCR", 17, 18, 64, 1, config, 1},
    {"gfx942", "f64", "RCR", 17, 18, 64, 1, config, 1},
    {"gfx942", "f64", "RCR", 5, 6, 64, 1, {.tile = {16, 16, 16}, .family = ck::Family::wmma}, 1},
    {"gfx942", "f64", "RCR", 5, 7, 64, 1, config, -2},
};
const ck::TuningTable<rows> table;

const std::string tuned = "xdl_f64_16x32x16_w1x2_s1";

class Tables : public testing::Test {
 protected:
  static constexpr int k = 64;

  void SetUp() override {
    if (ck::detail::current_device().chip != "gfx942") GTEST_SKIP() << "the rows are gfx942's";
  }

  // Runs a product of ones, and returns the name of its kernel.
  template <ck::GemmConfig... Config>
  std::string run(int m, int n, ck::GemmOptions options = {}, int offset = 0) {
    std::vector<double> output(m * n);
    const auto a = ck::row_major(ones_.data() + offset, m, k);
    const auto b = ck::col_major(ones_.data(), k, n);
    const auto c = ck::row_major(output.data(), m, n);
    EXPECT_EQ(ck::gemm<Config...>(a, b, c, options).message(), "");
    EXPECT_EQ(output, std::vector<double>(m * n, k));
    workspace_bytes_ = ck::gemm_workspace_bytes<Config...>(a, b, c);
    return ck::gemm_kernel_name<Config...>(a, b, c, options);
  }

  static bool is_untuned(const std::string& name) {
    return !name.empty() && !name.starts_with(tuned) && !name.contains('(');
  }

  static bool passes_over(const std::string& name, const char* cause) {
    const std::size_t note = name.find(" (tuning row not used: ");
    return note != name.npos && is_untuned(name.substr(0, note)) && name.contains(cause);
  }

  std::vector<double> ones_ = std::vector<double>(64 * k, 1);
  std::size_t workspace_bytes_ = 0;
};

TEST_F(Tables, EachTableServesItsOwnSizes) {
  EXPECT_EQ(run(17, 18), tuned);
  EXPECT_EQ(run(40, 24), tuned);  // The row is for its transpose.
  EXPECT_PRED1(is_untuned, run(24, 40));
}

TEST_F(Tables, ASplitKernelRunsOnlyWithItsWorkspaceOrScratch) {
  EXPECT_EQ(run(48, 32), tuned + " split_k=2");
  EXPECT_PRED2(passes_over, run(48, 32, {.batch_invariant = true}), "batch_invariant");
  EXPECT_PRED2(passes_over, run(48, 32, {.may_allocate = false}), "less workspace");
  const std::size_t bytes = workspace_bytes_;
  ASSERT_GE(bytes, 2 * 48 * 32 * sizeof(double));
  std::vector<double> space(bytes / sizeof(double));
  EXPECT_EQ(run(48, 32, {.workspace = space.data(), .workspace_bytes = bytes}),
            tuned + " split_k=2");
  EXPECT_EQ(space[0], k / 2);  // One slice's sum.
  ck::GemmOptions too_little{
      .workspace = space.data(), .workspace_bytes = bytes - 1, .may_allocate = false};
  EXPECT_PRED2(passes_over, run(48, 32, too_little), "less workspace");
  too_little.may_allocate = true;
  EXPECT_EQ(run(48, 32, too_little), tuned + " split_k=2");
  EXPECT_PRED2(passes_over,
               run(48, 32, {.split_k = 1, .workspace = space.data(), .workspace_bytes = bytes}),
               "another split_k");
}

TEST_F(Tables, TheModelTakesWhatARowCannotAndTheNameSaysWhy) {
  EXPECT_PRED2(passes_over, run(17, 18, {}, 1), "multiples of 16 bytes");
  EXPECT_PRED2(passes_over, run(8, 8), "give each wave whole instructions");
  EXPECT_TRUE(run(8, 8).starts_with(run(8, 7)));
  EXPECT_PRED2(passes_over, run(16, 16), "it is for the chip gfx803");
  EXPECT_PRED2(passes_over, run(5, 6), "the chip lacks its config's family");
  EXPECT_PRED2(passes_over, run(5, 7), "its split_k is negative");
}

constexpr auto many_rows = [] {
  std::array<ck::TunedGemm, 300> all{};
  all.fill({"gfx942", "f64", "RCR", 21, 22, 64, 1, other, 1});
  all[0].config = config;
  return all;
}();
const ck::TuningTable<many_rows> long_table;

TEST_F(Tables, TheFirstOfManyRowsServes) { EXPECT_EQ(run(21, 22), tuned); }

constexpr ck::TunedGemm late_rows[] = {{"gfx942", "f64", "RCR", 19, 20, 64, 1, config, 1}};

TEST_F(Tables, OneThatIsDefinedInAFunctionOutlivesIt) {
  for (int i = 0; i < 2; ++i) const ck::TuningTable<late_rows> late;
  EXPECT_EQ(run(19, 20), tuned);
  EXPECT_PRED1(is_untuned, run(20, 19));
}

TEST_F(Tables, AConfigOfTheCallersGoesFirst) {
  EXPECT_EQ(run<other>(17, 18, {.may_allocate = false}), "xdl_f64_16x16x8_w1x1_s1");
}

}  // namespace
