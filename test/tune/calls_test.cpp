// Fused, fp8, mixed, grouped and tf32 calls under tuning tables: one that is written here, and one
// that `ckProfiler tune` writes. In the emulator, host memory serves as the device's.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <optional>
#include <vector>

#include "ck/gemm.hpp"
#include "ck/tuning.hpp"

namespace {

using Fp8 = ck::float8_e4m3_fnuz_t;
using ck::bfloat16_t, ck::half_t, ck::Precision;

// No built-in table has this tile.
constexpr ck::GemmConfig odd{.tile = {48, 16, 64}, .stages = 1};
constexpr ck::GemmConfig odd_tf32{.tile = {48, 16, 64}, .stages = 1, .precision = Precision::tf32};
constexpr ck::GemmConfig wide{.tile = {16, 48, 64}, .stages = 1};
constexpr const char* two_scales = "times(f32) | times(f32)";

// clang-format off
constexpr ck::TunedGemm rows[] = {
    {"gfx942", "e4m3fnuz>bf16", "RCR", 20, 8, 128, 1, odd, 2, {.m = {9, 20}, .epilogue = two_scales}},
    {"gfx942", "e4m3fnuz>bf16", "RCR", 21, 8, 128, 1, odd, 1, {.epilogue = "times(f32) | plus(f32) | relu()"}},
    {"gfx942", "f16xe4m3fnuz>f16", "RCR", 20, 8, 128, 1, odd, 1},
    {"gfx942", "f16xe4m3fnuz>f16", "RCR", 21, 8, 128, 1, odd, 1, {.b = "scaled<whole, 1>(f16)"}},
    {"gfx942", "f16xe4m3fnuz>f16", "RCR", 22, 8, 128, 1, odd, 1, {.b = "scaled<128, 1>(f16)"}},
    {"gfx942", "bf16", "RCR", 20, 8, 128, 1, odd, 2, {.m = {9, 20}, .experts = 3}},
    {"gfx942", "f16", "RCR", 20, 8, 128, 1, odd, 2, {.m = {9, 20}, .list = 2}},
    {"gfx942", "f16", "RCR", 20, 8, 128, 1, odd, 1, {.list = 1}},
    {"gfx942", "f32", "RCR", 20, 8, 128, 1, odd_tf32, 1, {.m = {9, 20}}},
    {"gfx942", "f32", "RCR", 21, 8, 128, 1, odd, 1, {.precision = Precision::tf32}},
    // No row can give its config to calls that allow less.
    {"gfx942", "f32", "RCR", 22, 8, 128, 1, odd_tf32, 1, {.precision = Precision::split}},

    {"gfx942", "f32", "RCR", 40, 16, 128, 1, odd, 1, {.m = {10, 40}}},
    {"gfx942", "f32", "RCR", 25, 16, 128, 1, wide, 1, {.m = {20, 25}}},
    {"gfx942", "f32", "RCR", 40, 16, 128, 1, wide, 1, {.m = {38, 40}}},
    {"gfx942", "f32", "RCR", 22, 16, 128, 1, odd, 1},
    {"gfx942", "f32", "RCC", 24, 6, 128, 1, odd, 1, {.n = {2, 6}}},
    {"gfx942", "f32", "RCC", 30, 7, 128, 1, wide, 1, {.m = {27, 30}}},
};
constexpr ck::TunedGemm more_rows[] = {
    {"gfx942", "f32", "RCR", 50, 16, 128, 1, wide, 1, {.m = {36, 50}}},
    {"gfx942", "f32", "RCR", 12, 16, 128, 1, wide, 1, {.m = {5, 12}}},
};
// clang-format on
const ck::TuningTable<rows> table;
const ck::TuningTable<more_rows> other_table;

// Small integers, which every type holds exactly, as it does their sums here.
template <class T>
struct Numbers {
  explicit Numbers(int count, int period = 1) : values(count) {
    for (int i = 0; i < count; ++i)
      values[i] = static_cast<T>(static_cast<float>(i % period % 3 - 1));
  }
  [[nodiscard]] float operator[](int i) const { return static_cast<float>(values[i]); }

  std::vector<T> values;
};

// A is row-major and B is column-major, with a matrix for each of some groups.
template <class A, class B, class C>
struct Product {
  Product(int rows, int cols, int depth, int groups = 1)
      : m(rows), n(cols), k(depth), as(m * k, 7), bs(groups * k * n, 11), cs(m * n) {}

  auto a() { return ck::row_major(as.values.data(), m, k); }
  auto b() { return ck::col_major(bs.values.data(), k, n); }
  auto c() { return ck::row_major(cs.values.data(), m, n); }

  // `finish` gets a sum and its place. Each group has so many rows.
  template <class F = float (*)(float, int, int)>
  void expect_result(
      const std::vector<int>& groups,
      const F& finish = [](float sum, int, int) { return sum; }) const {
    std::vector<float> expected, found;
    for (int group = 0, i = 0; group < std::ssize(groups); ++group) {
      for (const int end = i + groups[group]; i < end; ++i) {
        for (int j = 0; j < n; ++j) {
          float sum = 0;
          for (int l = 0; l < k; ++l) sum += as[i * k + l] * bs[(group * n + j) * k + l];
          expected.push_back(static_cast<float>(static_cast<C>(finish(sum, i, j))));
          found.push_back(cs[i * n + j]);
        }
      }
    }
    EXPECT_EQ(found, expected);
  }

  int m, n, k;
  Numbers<A> as;
  Numbers<B> bs;
  Numbers<C> cs;
};

// Each of these runs a call, checks its result, and returns the name of its kernel.

template <class A, class B>
std::string plain(int m, int n, int k, const ck::GemmOptions& options = {}) {
  Product<A, B, A> p(m, n, k);
  EXPECT_EQ(ck::gemm(p.a(), p.b(), p.c(), options).message(), "");
  p.expect_result({m});
  return ck::gemm_kernel_name(p.a(), p.b(), p.c(), options);
}

std::string scaled(int m, int n, int k, const ck::GemmOptions& options = {}) {
  Product<Fp8, Fp8, bfloat16_t> p(m, n, k);
  Numbers<float> of_rows(m, 5), of_cols(n, 4);
  const auto epilogue = ck::times(ck::row_major(of_rows.values.data(), m, 1)) |
                        ck::times(ck::row_major(of_cols.values.data(), 1, n));
  EXPECT_EQ(ck::gemm(p.a(), p.b(), p.c(), epilogue, options).message(), "");
  p.expect_result({m}, [&](float sum, int i, int j) { return sum * of_rows[i] * of_cols[j]; });
  return ck::gemm_kernel_name(p.a(), p.b(), p.c(), epilogue, options);
}

// Its brackets are not those of a table's own functor.
std::string rectified(int m, int n, int k) {
  Product<Fp8, Fp8, bfloat16_t> p(m, n, k);
  Numbers<float> scale(m, 5), bias(n, 4);
  const auto epilogue = ck::times(ck::row_major(scale.values.data(), m, 1)) |
                        (ck::plus(ck::row_major(bias.values.data(), 1, n)) | ck::relu());
  EXPECT_EQ(ck::gemm(p.a(), p.b(), p.c(), epilogue).message(), "");
  p.expect_result({m},
                  [&](float x, int i, int j) { return std::max(x * scale[i] + bias[j], 0.F); });
  return ck::gemm_kernel_name(p.a(), p.b(), p.c(), epilogue);
}

std::string experts(const std::vector<int>& counts, int n, int k,
                    const ck::GemmOptions& options = {}) {
  const int count = static_cast<int>(counts.size());
  Product<bfloat16_t, bfloat16_t, bfloat16_t> p(std::reduce(counts.begin(), counts.end()), n, k,
                                                count);
  const auto a = ck::by_expert(p.a(), counts.data());
  const auto b = p.b().batched(count, std::int64_t{k} * n);
  EXPECT_EQ(ck::gemm(a, b, p.c(), options).message(), "");
  p.expect_result(counts);
  return ck::gemm_kernel_name(a, b, p.c(), options);
}

std::string by_column(int m, int n, int k) {
  Product<half_t, Fp8, half_t> p(m, n, k);
  Numbers<half_t> scales(n, 4);
  const auto b = ck::scaled<ck::whole, 1>(p.b(), ck::row_major(scales.values.data(), 1, n));
  EXPECT_EQ(ck::gemm(p.a(), b, p.c()).message(), "");
  p.expect_result({m}, [&](float sum, int /*i*/, int j) { return sum * scales[j]; });
  return ck::gemm_kernel_name(p.a(), b, p.c());
}

// Every weight is 3 less 1, times a half. A is 1 in its first 32 columns, so each sum is 32, which
// SiLU leaves as it is.
std::string gated_int4(int m, int n, int k, const ck::GemmOptions& options) {
  std::vector<bfloat16_t> a(m * k, bfloat16_t(0)), scales(k / 32 * n, bfloat16_t(0.5F)),
      c(m * n / 2);
  for (int i = 0; i < m * 32; ++i) a[i / 32 * k + i % 32] = bfloat16_t(1);
  const std::vector<ck::int4x2_t> codes(k * n / 2, {0x33}), zeros(k / 32 * n / 2, {0x11});
  const auto b = ck::gated_joined(ck::scaled<32, 1>(ck::col_major(codes.data(), k, n),
                                                    ck::col_major(scales.data(), k / 32, n),
                                                    ck::col_major(zeros.data(), k / 32, n)));
  const auto in = ck::row_major(a.data(), m, k), out = ck::row_major(c.data(), m, n / 2);
  EXPECT_EQ(ck::gemm(in, b, out, ck::silu(), options).message(), "");
  for (const bfloat16_t x : c) EXPECT_EQ(static_cast<float>(x), 32 * 32);
  return ck::gemm_kernel_name(in, b, out, ck::silu(), options);
}

// With `spare_bytes`, the list gets the workspace that it asks for, and so many more.
std::string list(const std::vector<int>& ms, int n, int k, ck::GemmOptions options = {},
                 std::optional<int> spare_bytes = {}) {
  using Half = Product<half_t, half_t, half_t>;
  std::vector<Half> products;
  std::vector<decltype(ck::GemmGroup{products[0].a(), products[0].b(), products[0].c()})> groups;
  products.reserve(ms.size());
  for (const int m : ms) {
    Half& p = products.emplace_back(m, n, k);
    groups.push_back({p.a(), p.b(), p.c()});
  }
  std::vector<std::byte> workspace;
  if (spare_bytes) {
    workspace.resize(ck::grouped_gemm_workspace_bytes(groups, options) + *spare_bytes);
    options.workspace = workspace.data();
    options.workspace_bytes = workspace.size();
  }
  EXPECT_EQ(ck::grouped_gemm(groups, options).message(), "");
  for (const Half& p : products) p.expect_result({p.m});
  return ck::grouped_gemm_kernel_name(groups, options);
}

bool has_no_row(const std::string& name) {
  return !name.empty() && !name.contains("48x16x64") && !name.contains("16x48x64") &&
         !name.contains('(');
}

bool passes_over(const std::string& name, const char* cause) {
  const std::size_t note = name.find(" (tuning row not used: ");
  return note != name.npos && has_no_row(name.substr(0, note)) && name.contains(cause);
}

TEST(TunedCalls, AFusedRowServesItsOwnEpilogue) {
  EXPECT_EQ(scaled(20, 8, 128), "xdl_e4m3fnuz_48x16x64_w1x1_s1 split_k=2");
  EXPECT_EQ(scaled(9, 8, 128), "xdl_e4m3fnuz_48x16x64_w1x1_s1 split_k=2");
  EXPECT_EQ(rectified(21, 8, 128), "xdl_e4m3fnuz_48x16x64_w1x1_s1");
  EXPECT_PRED2(passes_over, rectified(20, 8, 128), "another epilogue");
  EXPECT_PRED2(passes_over, scaled(21, 8, 128), "another epilogue");
  EXPECT_PRED2(passes_over, scaled(12, 8, 128, {.batch_invariant = true}), "batch_invariant");
}

struct Own {
  CK_HOST_DEVICE float operator()(float sum, float x) const { return sum + x; }
};

TEST(TunedCalls, OnlyTheLibrarysFunctorsInTheirOrderMakeAChain) {
  using ck::detail::chain_for, ck::detail::chain_named;
  const auto half = ck::row_major<const half_t>(nullptr, 1, 1);
  const auto real = ck::col_major<float>(nullptr, 1, 1);
  const auto chain = []<class Fusion>(const Fusion&) { return chain_for<Fusion>; };
  EXPECT_EQ(chain(ck::plus(half) | ck::times(real) | ck::times(half) | ck::plus(real) | ck::silu()),
            chain_named("plus(f16)|times(f32) | times(f16) | plus(f32) | silu()"));
  EXPECT_EQ(chain(ck::fast_gelu()), chain_named("fast_gelu()"));
  EXPECT_NE(chain(ck::gelu()), chain_named("fast_gelu()"));
  EXPECT_NE(chain(ck::plus(half)), chain_named("plus(f32)"));
  EXPECT_TRUE(chain(ck::fuse(Own{}, real)).is_other);
  EXPECT_TRUE(chain(ck::relu() | ck::plus(half)).is_other);
  EXPECT_TRUE(chain(ck::relu() | ck::silu()).is_other);
}

TEST(TunedCalls, AMixedRowServesItsOwnTypes) {
  EXPECT_EQ((plain<half_t, Fp8>(20, 8, 128)), "xdl_f16xe4m3fnuz_48x16x64_w1x1_s1");
  EXPECT_PRED1(has_no_row, (plain<half_t, half_t>(20, 8, 128)));
}

TEST(TunedCalls, ARowServesOnlyCallsWithItsOwnScales) {
  EXPECT_EQ(by_column(21, 8, 128), "xdl_f16xe4m3fnuz_48x16x64_w1x1_s1");
  EXPECT_PRED1(has_no_row, by_column(20, 8, 128));
  EXPECT_PRED1(has_no_row, by_column(22, 8, 128));
  EXPECT_PRED1(has_no_row, (plain<half_t, Fp8>(21, 8, 128)));
}

TEST(TunedCalls, ExpertsGoByTheirCountAndAllTheirRows) {
  EXPECT_EQ(experts({3, 0, 17}, 8, 128), "xdl_bf16_48x16x64_w1x1_s1 split_k=2");
  EXPECT_EQ(experts({5, 4, 1}, 8, 128), "xdl_bf16_48x16x64_w1x1_s1 split_k=2");
  EXPECT_PRED1(has_no_row, experts({3, 17}, 8, 128));
  EXPECT_PRED2(passes_over, experts({5, 4, 1}, 8, 128, {.batch_invariant = true}), "invariant");
}

TEST(TunedCalls, AListGoesByItsLengthAndAllItsRows) {
  const std::string tuned = "xdl_f16_48x16x64_w1x1_s1";
  EXPECT_EQ(list({3, 17}, 8, 128), tuned + " split_k=2");
  EXPECT_EQ(list({9, 0}, 8, 128, {.may_allocate = false}, 0), tuned + " split_k=2");
  EXPECT_EQ(list({20}, 8, 128), tuned);
  EXPECT_PRED1(has_no_row, list({3, 18}, 8, 128));
  EXPECT_PRED1(has_no_row, list({3, 7, 10}, 8, 128));
  EXPECT_PRED2(passes_over, list({3, 17}, 8, 128, {}, -1), "less workspace");
  EXPECT_PRED2(passes_over, list({3, 17}, 8, 128, {.may_allocate = false}), "less workspace");
  EXPECT_PRED2(passes_over, list({3, 17}, 8, 128, {.split_k = 1}), "another split_k");
  EXPECT_PRED2(passes_over, list({3, 17}, 8, 128, {.batch_invariant = true}, 0), "invariant");
}

TEST(TunedCalls, ARowServesNoCallThatAllowsLessThanItsConfig) {
  const auto run = [](int m, Precision precision) {
    return plain<float, float>(m, 8, 128, {.precision = precision});
  };
  EXPECT_EQ(run(10, Precision::tf32), "xdl_f32_48x16x64_w1x1_s1_tf32");
  EXPECT_EQ(run(21, Precision::tf32), "xdl_f32_48x16x64_w1x1_s1");
  for (const int m : {10, 21, 22}) {
    EXPECT_PRED2(passes_over, run(m, Precision::split), "precision");
    EXPECT_PRED2(passes_over, run(m, Precision::full), "precision");
  }
}

TEST(TunedCalls, OfRangesThatOverlapTheOneThatEndsFirstServes) {
  const std::string tall = "xdl_f32_48x16x64_w1x1_s1", flat = "xdl_f32_16x48x64_w1x1_s1";
  const std::pair<int, std::string> sizes[] = {{5, flat},  {12, flat}, {13, tall}, {20, flat},
                                               {22, tall}, {25, flat}, {26, tall}, {37, tall},
                                               {38, flat}, {41, flat}, {50, flat}};
  for (const auto& [m, name] : sizes) EXPECT_EQ((plain<float, float>(m, 16, 128)), name) << m;
  for (const int m : {4, 51}) EXPECT_PRED1(has_no_row, (plain<float, float>(m, 16, 128)));

  // These rows are for the transposed products.
  EXPECT_EQ((plain<float, float>(2, 24, 128)), tall);
  EXPECT_EQ((plain<float, float>(7, 27, 128)), flat);
  EXPECT_PRED1(has_no_row, (plain<float, float>(2, 23, 128)));
  EXPECT_PRED1(has_no_row, (plain<float, float>(6, 27, 128)));
}

// The table is compiled apart, as ck_use_tuning_table() has it, and joins this program as it runs.
TEST(TunedCalls, AProgramRunsTheWinnersOfTune) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe, bugprone-command-processor): the test's own commands.
  const auto succeeds = [](const std::string& line) { return std::system(line.c_str()) == 0; };
  if (CK_CROSS_COMPILED || !succeeds("'" CK_PROFILER "' instances | grep -q gfx942"))
    GTEST_SKIP() << "it needs a native emulator of gfx942";
  const std::filesystem::path folder = testing::TempDir() + "calls" + std::to_string(getpid());
  std::filesystem::create_directories(folder);
  std::ofstream(folder / "a.csv") << "M,N,K,a_type,b_type,out_type,scaleAB\n"
                                     "4,16,256,fp8,fp8,bf16,v\n"
                                     "32,16,256,fp8,fp8,bf16,v\n"
                                     "32,16,256,f16,fp8,f16,0\n"
                                     "32,16,256,tf32,tf32,f32,0\n"
                                     "M,N,K,a_type,b_type,scaling,zero_points,gated\n"
                                     "32,16,256,bf16,int4,group32,yes,yes\n";
  std::ofstream(folder / "b.txt")
      << "grouped_gemm 1 1 1 1 0 1 8,24 16,16 256,256 -1,-1 -1,-1 -1,-1\n"
         "expert_gemm 2 1 1 1 0 1 8,24 16 256\n";
  const std::string commands =
      "cd '" + folder.string() +
      "' && CK_EMU_TARGET=gfx942 '" CK_PROFILER
      "' tune a.csv b.txt --candidates 1 --cache cache --output table.hpp && '" CK_COMPILER
      "' -std=c++20 -shared -fPIC -DCK_BACKEND_EMU=1 -DCK_GPU_TARGETS='\"gfx942\"' "
      "-I'" CK_SOURCE_DIR "/include' -I'" CK_SOURCE_DIR
      "/include/ck/arch/emu/shim' -o table.so -x c++ - <<END\n#include \"table.hpp\"\nEND";
  ASSERT_TRUE(succeeds(commands));
  ASSERT_NE(dlopen((folder / "table.so").c_str(), RTLD_NOW), nullptr);

  // A built-in kernel may have won, so only the note on another call shows that the row is found.
  const auto expect_winner = [&](const char* row, const auto& run) {
    std::ifstream text(folder / "table.hpp");
    std::string line;
    while (std::getline(text, line) && !line.contains(row)) continue;
    ASSERT_NE(line.find("// estimated: " + run(false) + ","), line.npos) << row << ": " << line;
    EXPECT_TRUE(run(true).ends_with("the call is batch_invariant)")) << row;
  };
  const auto with = [](bool invariant) { return ck::GemmOptions{.batch_invariant = invariant}; };
  expect_winner(".m = {1, 4}", [&](bool x) { return scaled(3, 16, 256, with(x)); });
  expect_winner(".m = {5, 32}", [&](bool x) { return scaled(17, 16, 256, with(x)); });
  expect_winner("f16xe4m3fnuz", [&](bool x) { return plain<half_t, Fp8>(32, 16, 256, with(x)); });
  expect_winner("scaled<32, 1>(bf16, int4) | gated()",
                [&](bool x) { return gated_int4(32, 16, 256, with(x)); });
  expect_winner(".list = 2", [&](bool x) { return list({8, 24}, 16, 256, with(x)); });
  expect_winner(".experts = 2", [&](bool x) { return experts({8, 24}, 16, 256, with(x)); });
  expect_winner("Precision::tf32", [&](bool x) {
    return plain<float, float>(32, 16, 256, {.precision = Precision::tf32, .batch_invariant = x});
  });
  std::filesystem::remove_all(folder);
}

}  // namespace
