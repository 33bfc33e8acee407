// The calls about the library and the device, and how failures are reported.
#include <unistd.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>
#include <thread>

#include "support.hpp"

namespace c_test {
namespace {

using Library = DeviceTest;

TEST_F(Library, TellsItsVersionAndTheChip) {
  EXPECT_STREQ(ckgemm_version(), CK_VERSION);
  const char* name = nullptr;
  ASSERT_TRUE(succeeds(ckgemm_chip(&name)));
  const std::string_view chip = name;
  EXPECT_TRUE(chip.starts_with("gfx") || chip.starts_with("sm_")) << chip;
  EXPECT_TRUE(fails(ckgemm_chip(nullptr), "null pointer"));
}

TEST_F(Library, CopiesToFromAndWithinTheDevice) {
  const Memory first(Bytes{1, 2, 3, 4}), second(Bytes{5, 6, 7, 8});
  ASSERT_TRUE(succeeds(ckgemm_copy(second.data() + 1, first.data(), 2)));
  EXPECT_EQ(second.read(), (Bytes{5, 1, 2, 8}));
  EXPECT_TRUE(succeeds(ckgemm_copy(nullptr, nullptr, 0)));
  EXPECT_TRUE(fails(ckgemm_copy(nullptr, first.data(), 1), "`to` is a null pointer"));
  EXPECT_TRUE(fails(ckgemm_copy(first.data(), nullptr, 1), "`from` is a null pointer"));
  EXPECT_TRUE(succeeds(ckgemm_free(nullptr)));
}

// Checks a small fp64 product, and gives the name of its kernel.
std::string kernel_of_checked_product(int m, int split_k = 0) {
  const Tensor a(CKGEMM_F64, {m, 64}, m), b(CKGEMM_F64, {64, 8, CKGEMM_COL_MAJOR}, 1);
  const Tensor d(CKGEMM_F64, {m, 8});
  ckgemm_product p = plain_product(a, b, d);
  p.options.split_k = split_k;
  EXPECT_TRUE(succeeds(ckgemm_gemm(&p)));
  EXPECT_TRUE(d.holds(product(a.given(), b.given(), 64)));
  const char* name = "";
  EXPECT_TRUE(succeeds(ckgemm_kernel_name(&p, &name)));
  return name;
}

TEST_F(Library, GoesOnAfterMemoryRunsOutOrScratchIsReleased) {
  char stale = 0;
  void* memory = &stale;
  EXPECT_TRUE(fails(ckgemm_malloc(&memory, SIZE_MAX / 4), "memory", CKGEMM_FAILED));
  EXPECT_EQ(memory, nullptr);
  EXPECT_TRUE(fails(ckgemm_malloc(nullptr, 1), "null pointer"));
  kernel_of_checked_product(4, 2);
  EXPECT_TRUE(succeeds(ckgemm_release_scratch()));
  kernel_of_checked_product(4, 2);
}

TEST_F(Library, KeepsEachThreadsLastError) {
  ASSERT_TRUE(fails(ckgemm_gemm(nullptr), "the product"));
  const char* const mine = ckgemm_last_error();
  std::thread([] {
    EXPECT_STREQ(ckgemm_last_error(), "");
    EXPECT_TRUE(fails(ckgemm_chip(nullptr), "`name`"));
  }).join();
  kernel_of_checked_product(4);
  EXPECT_STREQ(mine, "the product is a null pointer");
  EXPECT_STREQ(ckgemm_last_error(), mine);
}

TEST_F(Library, MultipliesOnManyThreadsAtOnce) {
  std::vector<std::jthread> threads;
  for (int m = 1; m <= 4; ++m) threads.emplace_back([m] { kernel_of_checked_product(m, 2); });
}

TEST_F(Library, GoesByATuningTable) {
  const std::string path = testing::TempDir() + "ckgemm_table_" + std::to_string(getpid()) + ".hpp";
  EXPECT_TRUE(fails(ckgemm_use_tuning_table(nullptr), "null pointer"));
  EXPECT_TRUE(fails(ckgemm_use_tuning_table(path.c_str()), path));

  const char* chip = "";
  ASSERT_TRUE(succeeds(ckgemm_chip(&chip)));
  std::ofstream(path)
      << R"(// ckgemm tuning table, format 2
#pragma once
#include <ck/tuning.hpp>

#if CK_TUNING_FORMAT >= 2 && !defined(CK_TUNING_TABLE_0c)
#define CK_TUNING_TABLE_0c
namespace ck_tuning_table_0c {
// chip, type, layout, m, n, k, batch, config, split_k
constexpr ck::TunedGemm rows[] = {
    {")"
      << chip
      << R"(", "f64", "RCR", 13, 8, 64, 1, {.tile = {48, 16, 16}, .family = ck::Family::dl}, 2},
};
const ck::TuningTable<rows> table;
}
#endif
)";
  const std::string untuned = kernel_of_checked_product(14);
  EXPECT_TRUE(succeeds(ckgemm_use_tuning_table(path.c_str())));
  std::remove(path.c_str());
  const std::string tuned = kernel_of_checked_product(13);
  EXPECT_TRUE(tuned.starts_with("dl_f64_48x16x16") && tuned.ends_with("split_k=2")) << tuned;
  EXPECT_EQ(kernel_of_checked_product(14), untuned);
}

// Runs the body in a new process that has no compiler, and expects this on its standard error.
void expect_without_a_compiler(void (*body)(), const char* pattern) {
  const auto run = [body] {
    setenv("CK_COMPILER", "/absent/compiler", 1);  // NOLINT(concurrency-mt-unsafe): it is alone.
    body();
    std::_Exit(testing::Test::HasFailure() ? 1 : 0);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // A mere fork may have read the variable.
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), pattern);
}

// No other test compiles the tables of these two.
TEST_F(Library, SaysHowToGetKernelsThatItCannotCompile) {
  const auto multiply = [] {
    const Tensor a(CKGEMM_C64, {2, 2}, 1), d(CKGEMM_C64, {2, 2});
    ckgemm_product p = plain_product(a, a, d);
    p.epilogue[0] = {CKGEMM_TIMES, a.matrix()};
    EXPECT_EQ(ckgemm_gemm(&p), CKGEMM_MISSING_KERNELS);
    std::fprintf(stderr, "%s\n", ckgemm_last_error());
    EXPECT_TRUE(d.is_unchanged());
    kernel_of_checked_product(4);
  };
  expect_without_a_compiler(multiply,
                            "/absent/compiler.*ckProfiler compile.*c64-RR-fused-times_c64");
}

TEST_F(Library, InterpretsAnEpilogueThatItCannotCompile) {
  const auto multiply = [] {
    const Tensor a(CKGEMM_F32, {8, 2}, 1), b(CKGEMM_F32, {2, 8}, 2), d(CKGEMM_F32, {8, 8});
    ckgemm_product p = plain_product(a, b, d);
    p.epilogue[0].operation = CKGEMM_GELU;
    EXPECT_TRUE(succeeds(ckgemm_gemm(&p)));
    const auto gelu = [&](int row, int col, int) {
      const double x = product(a.given(), b.given(), 2)(row, col, 0).real();
      return x / 2 * std::erfc(-x / std::sqrt(2));
    };
    EXPECT_TRUE(d.holds(gelu, 1e-5));  // The fast GELU is further off.
  };
  expect_without_a_compiler(multiply, "interpreted kernel stands in");
}

}  // namespace
}  // namespace c_test
