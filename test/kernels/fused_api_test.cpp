// Epilogues, groups and fp8 as users call them. Each distinct call compiles a kernel for every
// chip, so there are few, and each shows several things.
#include <numeric>
#include <vector>

#include "ck/gemm.hpp"
#include "support.hpp"

namespace profiler::selftest {
namespace {

using ck::col_major;
using ck::row_major;
using std::int32_t;
using std::int8_t;

using FusedApi = DeviceTest;

constexpr ck::GemmConfig for_bytes{
    .tile = {64, 32, 64}, .waves = {2, 1}, .stages = 1, .aligned = false};

// Chips share DL kernels, which serve where the instruction is not the point.
constexpr ck::GemmConfig dl{
    .tile = {32, 32, 16}, .stages = 1, .family = ck::Family::dl, .aligned = false};

testing::AssertionResult refuses(const ck::Status& status, const char* cause) {
  return status ? testing::AssertionFailure() << "no refusal" : contains(status.message(), cause);
}

struct Requantize {
  float zero_point;

  CK_HOST_DEVICE float operator()(int32_t sum, int32_t bias, float by_row, float by_column) const {
    return static_cast<float>(sum + bias) * by_row * by_column + zero_point;
  }
};

// The sums are 5, 11, 17 and -50, -110, -170. The results round to even, and saturate.
TEST_F(FusedApi, RequantizesIntoAColumnMajorOutput) {
  for_each_device([] {
    const Array<int8_t> a({1, 2, -10, -20}), b({1, 2, 3, 4, 5, 6}), e(Values(6));
    const Array<int32_t> bias({0, 0, 100});
    const Array<float> by_row({0.5, 2});
    const Array<ck::half_t> by_column({1, 1, 4});
    const auto epilogue =
        ck::fuse(Requantize{1}, row_major(bias.get(), 1, 3), row_major(by_row.get(), 2, 1),
                 col_major<const ck::half_t>(by_column.get(), 1, 3));
    ASSERT_TRUE(succeeds(ck::gemm<for_bytes>(row_major(a.get(), 2, 2), col_major(b.get(), 2, 3),
                                             col_major(e.get(), 2, 3), epilogue,
                                             {.stream = thread_stream()})));
    EXPECT_EQ(e.read(), (Values{4, -99, 6, -128, 127, -128}));
    // This functor would cut off the fraction.
    EXPECT_TRUE(refuses(ck::gemm<for_bytes>(row_major(a.get(), 2, 2), col_major(b.get(), 2, 3),
                                            col_major(e.get(), 2, 3), epilogue, {.alpha = 0.5}),
                        "alpha must be a 32-bit integer, unless"));
  });
}

struct Shifted {
  template <class T>
  CK_HOST_DEVICE T operator()(T sum) const {
    static_assert(std::is_same_v<T, int32_t>);
    return sum >> 1;
  }
};

struct Capped {
  CK_HOST_DEVICE float operator()(float sum) const { return sum < 1000 ? sum : 1000; }
};

// The sums are 200, -200, and one with more bits than a float.
TEST_F(FusedApi, ScalesInt8SumsByWholeAndRealFactors) {
  constexpr int k = 1041;
  Values rows(3 * k, 127), column(k, 127);
  std::fill_n(rows.begin(), 2 * k, 0);
  rows[0] = 2;
  rows[k] = -2;
  column[0] = 100;
  rows[2 * k] = 126;
  rows[2 * k + 1] = 126;
  const Array<int8_t> a(rows), b(column), e(Values(3));
  const auto result = [&](double alpha, const Values& biases) {
    const Array<int32_t> bias(biases);
    EXPECT_TRUE(succeeds(
        ck::gemm<dl>(row_major(a.get(), 3, k), col_major(b.get(), k, 1), row_major(e.get(), 3, 1),
                     ck::plus(row_major(bias.get(), 3, 1)) | ck::relu() | ck::fuse(Capped{}),
                     {.alpha = alpha, .stream = thread_stream()})));
    return e.read();
  };
  constexpr double long_sum = 126 * (100 + 127) + 127 * 127 * (k - 2);
  static_assert(static_cast<float>(long_sum) != long_sum);
  EXPECT_EQ(result(1, {0, 0, 5 - long_sum}), (Values{127, 0, 5}));
  EXPECT_EQ(result(3, {-500, 601, 7 - 3 * long_sum}), (Values{100, 1, 7}));
  EXPECT_EQ(result(1 << 24, {0, 0, 0}), (Values{127, 0, 127}));
  EXPECT_EQ(result(0x1p-4, {0, 16, 0}), (Values{12, 4, 127}));
}

// The sums are 16,129 and its negative, and the factor makes each overflow 32 bits.
TEST_F(FusedApi, NoIntegerStepWraps) {
  constexpr int factor = 200000;
  const Array<int8_t> a({127, -127}), b({127});
  const Array<int32_t> factors({factor}), biases({INT32_MAX, INT32_MIN}), whole(Values(2));
  const Array<float> real(Values(2));
  const auto result = [&](const auto& output, const auto& epilogue, double alpha) {
    EXPECT_TRUE(succeeds(ck::gemm<dl>(row_major(a.get(), 2, 1), col_major(b.get(), 1, 1),
                                      row_major(output.get(), 2, 1), epilogue,
                                      {.alpha = alpha, .stream = thread_stream()})));
    return output.read();
  };
  constexpr float product = 16129.0 * factor;
  EXPECT_EQ(result(real, ck::times(row_major(factors.get(), 1, 1)), 1),
            (Values{product, -product}));
  const auto biased = ck::plus(row_major(biases.get(), 2, 1)) | ck::relu();
  EXPECT_EQ(result(whole, biased, 1), (Values{INT32_MAX, 0}));
  EXPECT_EQ(result(whole, biased, factor), (Values{INT32_MAX, 0}));
  EXPECT_EQ(result(whole, ck::fuse(Shifted{}), factor),
            (Values{INT32_MAX / 2.0 - 0.5, INT32_MIN / 2.0}));
}

TEST_F(FusedApi, TakesInt8InputsToAFloatOutput) {
  const Array<int8_t> hundreds(Values(16, 100));
  const Array<float> c({0.25});
  ASSERT_TRUE(succeeds(ck::gemm<dl>(row_major(hundreds.get(), 1, 16),
                                    col_major(hundreds.get(), 16, 1), row_major(c.get(), 1, 1),
                                    {.alpha = 0x1p-12, .beta = 0.5, .stream = thread_stream()})));
  EXPECT_EQ(c.read(), (Values{39.1875}));
}

struct Norm {
  CK_HOST_DEVICE float operator()(ck::complex<float> sum) const {
    return sum.real * sum.real + sum.imag * sum.imag;
  }
};

// A chunk of this output is wider than the narrowest tile of the tables.
TEST_F(FusedApi, StoresNarrowRealsFromANarrowComplexTile) {
  static constexpr ck::GemmConfig narrow{.tile = {32, 4, 64},
                                         .waves = {1, 1, 4},
                                         .stages = 1,
                                         .family = ck::Family::dl,
                                         .aligned = false};
  const Array<ck::complex<float>> a({3, 4}), b({1, 0, 0, 1, 2, 0, 0, 2, 1, 1, 3, 0, 0, 0, 2, 1});
  const Array<ck::half_t> e(Values(8));
  ASSERT_TRUE(succeeds(ck::gemm<narrow>(row_major(a.get(), 1, 1), row_major(b.get(), 1, 8),
                                        row_major(e.get(), 1, 8), ck::fuse(Norm{}),
                                        {.stream = thread_stream()})));
  EXPECT_EQ(e.read(), (Values{25, 25, 100, 100, 50, 225, 0, 125}));
}

// The sum has more bits than a float.
TEST_F(FusedApi, MixesRealSumsWithComplexTensors) {
  constexpr double fine = 1 + 0x1p-40;
  const Array<double> a({fine}), b({1, 2});
  const Array<ck::complex<float>> factor({0, 1});
  const Array<float> bias({3, 4});
  const Array<ck::complex<double>> e(Values(4));
  const auto epilogue =
      ck::times(row_major(factor.get(), 1, 1)) | ck::plus(row_major(bias.get(), 1, 2));
  ASSERT_TRUE(
      succeeds(ck::gemm<dl>(row_major(a.get(), 1, 1), col_major(b.get(), 1, 2),
                            row_major(e.get(), 1, 2), epilogue, {.stream = thread_stream()})));
  EXPECT_EQ(e.read(), (Values{3, fine, 4, 2 * fine}));
}

struct SquareLess {
  CK_HOST_DEVICE double operator()(double x, double less) const { return x * x - less; }
};

// Of ones, 2 x 2 x 64: (64 alpha * scale)^2 - less, then ReLU, then plus a bias.
class Chain : public DeviceTest {
 protected:
  static constexpr ck::GemmConfig config{.tile = {32, 32, 16}, .waves = {2, 2}, .stages = 1};
  using Rows = ck::Matrix<double, Order::row_major>;

  struct Operands {
    Array<double> ones{Values(128, 1)}, scale{{0x1p-6 + 0x1p-26}}, less{{0, 4, 5, -1}};
    Array<float> bias{{8, 16}};
    Array<double> output{Values(4, 7)}, workspace{Values(96)};
    Rows a = row_major(ones.get(), 2, 64), b = row_major(ones.get(), 64, 2);
    Rows e = row_major(output.get(), 2, 2);

    [[nodiscard]] auto epilogue(Rows subtrahend) const {
      return ck::times(row_major(scale.get(), 1, 1)) | ck::fuse(SquareLess{}, subtrahend) |
             ck::relu() | ck::plus(row_major(bias.get(), 1, 2));
    }
  };
};

// The square needs 41 bits.
TEST_F(Chain, RunsInOrderInDoublePrecisionWithAndWithoutSplitK) {
  for_each_device([] {
    for (const int split_k : {1, 2}) {
      const Operands x;
      const auto epilogue = x.epilogue(row_major(x.less.get(), 2, 2));
      ck::GemmOptions options{.alpha = 2,
                              .stream = thread_stream(),
                              .split_k = split_k,
                              .workspace = x.workspace.get()};
      options.workspace_bytes = ck::gemm_workspace_bytes<config>(x.a, x.b, x.e, epilogue, options);
      ASSERT_EQ(options.workspace_bytes, split_k == 1 ? 0 : 768);
      EXPECT_TRUE(contains(ck::gemm_kernel_name<config>(x.a, x.b, x.e, epilogue, options),
                           split_k == 1 ? "_f64_32x32x16_" : "_s1 split_k=2"));
      ASSERT_TRUE(succeeds(ck::gemm<config>(x.a, x.b, x.e, epilogue, options)));
      constexpr double tail = 0x1p-17 + 0x1p-38;
      EXPECT_EQ(x.output.read(), (Values{12 + tail, 16 + tail, 8, 21 + tail}));
    }
  });
}

TEST_F(Chain, RefusesMisuseBeforeAnythingIsWritten) {
  const Operands x;
  const auto with = [&](Rows less, Scalar beta = 0) {
    const ck::GemmOptions options{.beta = beta, .stream = thread_stream()};
    EXPECT_EQ(ck::gemm_kernel_name<config>(x.a, x.b, x.e, x.epilogue(less), options), "");
    return ck::gemm<config>(x.a, x.b, x.e, x.epilogue(less), options);
  };
  const Rows less = row_major(x.less.get(), 2, 2);
  EXPECT_TRUE(refuses(with(less, 1), "takes no beta"));
  EXPECT_TRUE(refuses(with(row_major(less.data, 1, 3)), "an epilogue's tensor is 1 x 3"));
  EXPECT_TRUE(refuses(with(less.batched(2, 0)), "an epilogue's tensor is 2 of 2 x 2"));
  EXPECT_TRUE(refuses(with(row_major(less.data, 2, 2, -2)), "negative stride"));
  EXPECT_TRUE(refuses(with(row_major<double>(nullptr, 2, 2)), "tensor is a null pointer"));
  EXPECT_TRUE(refuses(with(row_major(x.e.data, 1, 2)), "overlaps an epilogue's tensor"));
  EXPECT_TRUE(refuses(with(ck::conj(less)), "only A and B can be conjugated"));
  EXPECT_EQ(x.output.difference(Values(4, 7)), "");
}

// Hopper runs a functor with a 16-bit output in the sums' registers, partly during the next tile.
// So this has more tiles than run at once, whole and ragged, for two experts.
TEST_F(FusedApi, ReadsEachKindOfTensorOverManyTiles) {
  constexpr bool hopper = !emulated && ck::detail::built_chips == "sm_90";
  constexpr ck::GemmConfig wgmma{
      .tile = {128, 192, 64}, .waves = {2, 1}, .stages = 4, .family = ck::Family::wgmma};
  constexpr int m = hopper ? 20000 : 70, n = 272, k = 136, first_rows = m / 2 + 3;
  const auto pattern = [](int count, int period) {
    Values values(count);
    const int middle = period / 2;
    for (int i = 0; i < count; ++i) values[i] = i % period - middle;
    return values;
  };
  const Values a = pattern(m * k, 3), b = pattern(2 * n * k, 5), bias = pattern(2 * n, 7),
               by_row = pattern(m, 3), residual = pattern(m * n, 11), by_column = pattern(n, 5);
  Values expected(m * n);
  for (int i = 0; i < m * n; ++i) {
    const int row = i / n, col = i % n, line = row < first_rows ? col : n + col;
    const double sum = std::inner_product(&a[row * k], &a[row * k] + k, &b[line * k], 0.0);
    expected[i] = (sum * by_row[row] + bias[line] + residual[i]) * by_column[col];
  }

  const Array<ck::half_t> on_a(a), on_b(b), e(Values(m * n, 7));
  const Array<float> on_bias(bias), on_by_row(by_row);
  const Array<ck::bfloat16_t> on_residual(residual);
  const Array<int8_t> on_by_column(by_column);
  const Array<int32_t> rows({first_rows, m - first_rows});
  ASSERT_TRUE(succeeds(ck::gemm<hopper ? wgmma : dl>(
      ck::by_expert(row_major(on_a.get(), m, k), rows.get()),
      col_major(on_b.get(), k, n).batched(2, n * k), row_major(e.get(), m, n),
      ck::times(row_major(on_by_row.get(), m, 1)) |
          ck::plus(row_major(on_bias.get(), 1, n).batched(2, n)) |
          ck::plus(row_major(on_residual.get(), m, n)) |
          ck::times(row_major(on_by_column.get(), 1, n)),
      {.stream = thread_stream()})));
  EXPECT_EQ(e.difference(expected), "");

  // The same as a list, whose table has its largest entries with four tensors.
  const Array<ck::half_t> listed(Values(m * n, 7));
  const auto group = [&](int index, int first, int count) {
    return ck::GemmGroup{row_major(on_a.get() + first * k, count, k),
                         col_major(on_b.get() + index * n * k, k, n),
                         row_major(listed.get() + first * n, count, n),
                         ck::times(row_major(on_by_row.get() + first, count, 1)) |
                             ck::plus(row_major(on_bias.get() + index * n, 1, n)) |
                             ck::plus(row_major(on_residual.get() + first * n, count, n)) |
                             ck::times(row_major(on_by_column.get(), 1, n))};
  };
  const std::vector groups{group(0, 0, first_rows), group(1, first_rows, m - first_rows)};
  const DeviceBuffer table(ck::grouped_gemm_workspace_bytes(groups));
  ASSERT_TRUE(succeeds(ck::grouped_gemm<hopper ? wgmma : dl>(
      groups,
      {.stream = thread_stream(), .workspace = table.data(), .workspace_bytes = table.size()})));
  EXPECT_EQ(listed.difference(expected), "");
}

// The first results are 17, 19 and 898 before rounding. 8 columns make a wide store.
TEST_F(FusedApi, RoundsAndSaturatesAnFp8Output) {
  using Float8 = Array<ck::float8_e4m3_t>;
  const Float8 a({1, 2}), b({1, 9, 3, 9, 4, 448, 0, 0, 0, 1, 0, 2, 0, 3, -448, -448}),
      c(Values(8, 1));
  ASSERT_TRUE(
      succeeds(ck::gemm<dl>(row_major(a.get(), 1, 2), col_major(b.get(), 2, 8),
                            row_major(c.get(), 1, 8), {.beta = -2, .stream = thread_stream()})));
  EXPECT_EQ(c.read(), (Values{16, 20, 448, -2, 0, 2, 4, -448}));
}

// 1 x 2 x 2, an empty problem and 2 x 1 x 1, each with a bias. A is OCP, and B is FNUZ.
struct Float8List {
  Array<ck::float8_e4m3_t> a{{1.125, 448}};
  Array<ck::float8_e5m2_fnuz_t> b{{2, 0.5, -1, 3}};
  Array<float> biases{{10, 20}}, output{Values(4, 7)};

  [[nodiscard]] auto group(int m, int n, int k, int first) const {
    return ck::GemmGroup{row_major(a.get(), m, k), col_major(b.get(), k, n),
                         row_major(output.get() + first, m, n),
                         ck::plus(row_major(biases.get(), 1, n))};
  }
  [[nodiscard]] auto groups() const {
    return std::vector{group(1, 2, 2, 0), group(0, 2, 2, 0), group(2, 1, 1, 2)};
  }
};

TEST_F(FusedApi, RunsAListOfTwoFp8TypesWithAndWithoutAWorkspace) {
  for_each_device([] {
    for (const auto [has_workspace, may_allocate] :
         {std::array{true, false}, {false, true}, {false, false}}) {
      const Float8List list;
      const std::size_t bytes = has_workspace ? ck::grouped_gemm_workspace_bytes(list.groups()) : 0;
      const Array<int8_t> workspace{Values(bytes)};
      ASSERT_TRUE(succeeds(ck::grouped_gemm<dl>(list.groups(), {.stream = thread_stream(),
                                                                .workspace = workspace.get(),
                                                                .workspace_bytes = bytes,
                                                                .may_allocate = may_allocate})));
      EXPECT_EQ(list.output.read(), (Values{236.25, 1362.875, 12.25, 906}));
    }
  });
}

TEST_F(FusedApi, RefusesAWholeListForOneBadProblem) {
  const Float8List list;
  const std::size_t needed = ck::grouped_gemm_workspace_bytes(list.groups());
  const Array<int8_t> workspace{Values(needed)};
  const auto run = [&](const auto& groups, std::size_t bytes) {
    return ck::grouped_gemm<dl>(
        groups,
        {.stream = thread_stream(), .workspace = workspace.get(), .workspace_bytes = bytes});
  };
  for (const std::size_t bytes : {needed, std::size_t{0}}) {
    auto groups = list.groups();
    groups[2].a.data = nullptr;
    EXPECT_TRUE(refuses(run(groups, bytes), "problem 2: A is a null pointer"));
    groups = list.groups();
    groups[2].c.data -= 1;
    EXPECT_TRUE(
        refuses(run(groups, bytes), "output of problem 2 overlaps the output of problem 0"));
    groups = list.groups();
    std::get<0>(groups[0].epilogue.tensors).data = groups[2].c.data;
    EXPECT_TRUE(
        refuses(run(groups, bytes), "of problem 2 overlaps an epilogue's tensor of problem 0"));
    groups[1].b.rows = 3;
    EXPECT_TRUE(refuses(run(groups, bytes), "problem 1: A is 0 x 2, B is 3 x 2"));
    groups.clear();
    EXPECT_TRUE(succeeds(run(groups, bytes)));
  }
  EXPECT_TRUE(refuses(run(list.groups(), needed - 1), "but the list needs"));
  auto groups = list.groups();
  groups[2].c.data = reinterpret_cast<float*>(workspace.get() + needed) - 2;
  EXPECT_TRUE(refuses(run(groups, needed), "problem 2: the workspace overlaps the output"));
  EXPECT_EQ(list.output.difference(Values(4, 7)), "");
}

// 4 x 1 x 2, of which three experts have 1, 0 and 2 rows.
TEST_F(FusedApi, RunsExpertsAndRefusesTheirMisuse) {
  for_each_device([] {
    const Array<float> x({1, 2, 3, 4, 5, 6, 7, 8}), weights({1, 1, 9, 9, 10, -1}), y(Values(4, 7));
    const Array<int32_t> rows({1, 0, 2});
    const auto a = row_major(x.get(), 4, 2), c = row_major(y.get(), 4, 1);
    const auto b = col_major(weights.get(), 2, 1).batched(3, 2);
    const auto run = [](auto its_a, const int32_t* its_rows, auto its_b, auto its_c) {
      return ck::gemm<dl>(ck::by_expert(its_a, its_rows), its_b, its_c,
                          {.beta = 1, .stream = thread_stream()});
    };
    EXPECT_TRUE(refuses(run(a, nullptr, b, c), "row counts is a null pointer"));
    EXPECT_TRUE(refuses(run(a.batched(3, 0), rows.get(), b, c), "A is 3 of 4 x 2"));
    EXPECT_TRUE(refuses(run(a, rows.get(), b, c.batched(3, 4)), "not batched"));
    const auto one = col_major(b.data, 2, 1);
    EXPECT_TRUE(refuses(run(a, rows.get(), one.batched(65537, 0), c), "65537 experts"));
    EXPECT_TRUE(refuses(run(a, rows.get(), b.batched(2, 0), c), "B is 2 batches of 3"));
    EXPECT_TRUE(
        refuses(run(a, reinterpret_cast<int32_t*>(c.data + 1), b, c), "overlaps the row counts"));
    EXPECT_TRUE(refuses(run(a, rows.get(), one, c), "a matrix for each"));
    EXPECT_TRUE(succeeds(run(a, rows.get(), one.batched(0, 2), c)));
    ASSERT_TRUE(succeeds(run(a, rows.get(), b, c)));
    EXPECT_EQ(y.read(), (Values{10, 33, 51, 7}));
  });
}

TEST_F(FusedApi, AddsExpertsToAResidualInPlace) {
  const Array<float> x({1, 2}), weights({10, 100}), y({3, 4});
  const Array<int32_t> rows({1, 1});
  const auto c = row_major(y.get(), 2, 1);
  ASSERT_TRUE(succeeds(ck::gemm<dl>(ck::by_expert(row_major(x.get(), 2, 1), rows.get()),
                                    col_major(weights.get(), 1, 1).batched(2, 1), c, ck::plus(c),
                                    {.stream = thread_stream()})));
  EXPECT_EQ(y.read(), (Values{13, 204}));
}

// The second expert's rows start 12 bytes into each column, where no wide load can begin.
TEST_F(FusedApi, KeepsExpertsOfAColumnMajorInputFromAlignedKernels) {
  constexpr ck::GemmConfig aligned{.tile = {32, 32, 16}, .stages = 1, .family = ck::Family::dl};
  const Array<float> x({1, 2, 3, 4}), weights({2, 0, 0, 0, 10, 0, 0, 0}), y(Values(4, 7));
  const Array<int32_t> rows({3, 1});
  const auto a = ck::by_expert(col_major(x.get(), 4, 1), rows.get());
  const auto b = col_major(weights.get(), 1, 1, 4).batched(2, 4);
  const auto c = row_major(y.get(), 4, 1);
  const ck::GemmOptions options{.stream = thread_stream()};
  EXPECT_TRUE(refuses(ck::gemm<aligned>(a, b, c, options), "A must be row-major"));
  ASSERT_TRUE(succeeds(ck::gemm<dl>(a, b, c, options)));
  EXPECT_EQ(y.read(), (Values{2, 4, 6, 40}));
}

}  // namespace
}  // namespace profiler::selftest
