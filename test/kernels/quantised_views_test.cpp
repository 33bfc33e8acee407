// ck::scaled, ck::gathered and ck::gated through the public API. Each signature compiles kernels of
// its own, so most calls name one small config.
#include "typed_operands.hpp"

namespace typed {
namespace {

using EveryCode = DeviceTest;
using ScaledViews = DeviceTest;
using GatedViews = DeviceTest;
using GatheredViews = DeviceTest;
using RefusedViews = DeviceTest;

using Int4Weights = Scaled<32, 1, i4, by_cols, f16>;
using Fp8Activations = Scaled<1, 128, e4m3, by_rows, float>;
using Fp8Weights = Scaled<128, 128, e4m3, by_cols, float>;

// Each of 256 lines holds one code among zeros, so that a NaN must reach one output and no other.
// A 4-bit code comes in 16 lines, and at each place of a word.
constexpr int code_lines = 256, code_depth = 35;
template <class T>
Code code_in_line(int line) {
  return line % (1 << bits_of<T>);
}
template <class T>
bool has_its_code_at(int line, int k) {
  return k == 3 + (line + (line >> bits_of<T>)) % 32;
}

template <class T>
ByElement<Code> all_are(float value) {
  return [code = code_of<T>(value)](int, int, int) { return code; };
}

// An int4 meets each zero point.
template <class Wide, class T, ck::GemmConfig Config = small>
void expect_every_weight() {
  constexpr bool has_zeros = std::is_same_v<T, i4>;
  const auto zero_at = [](int, int col, int) -> Code { return has_zeros ? col / 16 : 0; };
  const Tensor<Wide> x({1, code_depth}, all_are<Wide>(1));
  const Tensor<T, by_cols> w({code_depth, code_lines}, [&](int k, int col, int) {
    return has_its_code_at<T>(col, k) ? code_in_line<T>(col) : zero_at(0, col, 0);
  });
  const Tensor<f16, by_cols> scales({2, code_lines}, all_are<f16>(0.5));
  const Tensor<i4, by_cols> zeros({2, code_lines}, zero_at);
  const Tensor<float> y({1, code_lines});
  const auto weights = [&] {
    if constexpr (has_zeros)
      return ck::scaled<32, 1>(w.view(), scales.view(), zeros.view());
    else
      return ck::scaled<32, 1>(w.view(), scales.view());
  }();
  ASSERT_TRUE(succeeds(ck::gemm<Config>(x.view(), weights, y.view())));
  // gfx90a's instructions take a subnormal half for 0.
  const bool flushes = std::is_same_v<Wide, f16> && ck::detail::current_device().chip == "gfx90a";
  EXPECT_TRUE(y.holds(
      [&](int, int col, int) {
        const double value = value_of<T>(code_in_line<T>(col)) - (has_zeros ? zeros(0, col) : 0);
        return flushes && std::abs(value) < 0x1p-14 ? 0 : value / 2;
      },
      0))
      << ck::gemm_kernel_name<Config>(x.view(), weights, y.view());
}

template <class Wide>
void expect_every_weight_beside() {
  expect_every_weight<Wide, i4>();
  expect_every_weight<Wide, i4, small_unaligned>();
  expect_every_weight<Wide, e2m1>();
  expect_every_weight<Wide, std::int8_t>();
  expect_every_weight<Wide, e4m3>();
  expect_every_weight<Wide, e5m2>();
  expect_every_weight<Wide, ck::float8_e4m3_fnuz_t>();
  expect_every_weight<Wide, ck::float8_e5m2_fnuz_t>();
}

TEST_F(EveryCode, OfWeightsBesideHalves) { expect_every_weight_beside<f16>(); }
TEST_F(EveryCode, OfWeightsBesideBfloat16) { expect_every_weight_beside<bf16>(); }

// Both operands hold every code at one k, so that the output is the whole table of products. Zeros
// of either sign surround them.
template <class T, ck::Order OrderA, ck::Order OrderB, ck::GemmConfig... Config>
void expect_every_product(Place place = Place::aligned) {
  constexpr int its_k = 21, k = 23;
  const auto code_at = [](int line, int at) -> Code {
    return at == its_k ? line : (line + at) % 2 * 0x80;
  };
  const Tensor<T, OrderA> a(
      {256, k}, [&](int row, int at, int) { return code_at(row, at); }, place);
  const Tensor<T, OrderB> b(
      {k, 256}, [&](int at, int col, int) { return code_at(col, at); }, place);
  const Tensor<float> d({256, 256});
  ASSERT_TRUE(succeeds(ck::gemm<Config...>(a.view(), b.view(), d.view())));
  EXPECT_TRUE(
      d.holds([](int row, int col, int) { return value_of<T>(row) * value_of<T>(col); }, 0));
}

// gfx942 multiplies E4M3 on its FNUZ instructions, and widens E5M2, whose infinities FNUZ lacks.
TEST_F(EveryCode, OfOcpFp8TimesEveryOther) {
  expect_every_product<e4m3, by_rows, by_cols>();
  expect_every_product<e4m3, by_cols, by_rows, small>();
  expect_every_product<e4m3, by_cols, by_rows, small_unaligned>(Place::odd);
  expect_every_product<e4m3, by_rows, by_cols, small_unaligned>(Place::odd);
  expect_every_product<e5m2, by_rows, by_cols, small>();
}

TEST_F(ScaledViews, TakeOperandsScalesAndTheOutputInAnyOrder) {
  constexpr int m = 35, n = 131, k = 141;
  const Scaled<1, 128, e4m3, by_cols, float, by_rows> a({m, k}, 1);
  const Scaled<128, 128, e4m3, by_rows, float, by_cols> b({k, n}, 2);
  expect_product<by_rows, small>({m, n}, k, a, b);
  expect_product<by_cols, small>({m, n}, k, a,
                                 Scaled<128, 128, e4m3, by_cols, float, by_rows>({k, n}, 2));

  const Tensor<f16> x({m, k}, 1);
  expect_product<by_cols, small>({m, 9}, k, x, Int4Weights({k, 9}, 2));
  expect_product<by_rows, small>({m, 9}, k, x, Scaled<32, 1, i4, by_rows, f16>({k, 9}, 2));
}

// K is whole tiles, so no partial tile keeps the last line's last chunk inside A's memory.
TEST_F(ScaledViews, ReadNothingPastAColumnMajorPartner) {
  constexpr int m = 5, n = 9, k = 256;
  expect_product<by_rows, small>({m, n}, k, Tensor<f16, by_cols>({m, k}, 1),
                                 Int4Weights({k, n}, 2));
}

// The aligned kernel runs on copies.
TEST_F(ScaledViews, TakeOddPointersAndStrides) {
  constexpr int m = 7, n = 67, k = 77;
  const Tensor<f16> x({m, k, 2}, 1, Place::odd);
  const Int4Weights w({k, n, 2}, 2, Place::odd);
  expect_product<by_rows, small>({m, n, 2}, k, x, w);
  expect_product<by_rows, small_unaligned>({m, n, 2}, k, x, w);
}

TEST_F(ScaledViews, TakeBlocksOfAnyShape) {
  constexpr int m = 35, n = 70, k = 150;
  expect_product<by_rows, small>({m, n}, k,
                                 Scaled<ck::whole, ck::whole, e4m3, by_rows, float>({m, k}, 1),
                                 Scaled<64, 4, e4m3, by_cols, bf16>({k, n}, 2));
  expect_product<by_rows, small>({m, n}, k, Scaled<1, ck::whole, e4m3, by_rows, float>({m, k}, 1),
                                 Scaled<ck::whole, 1, e4m3, by_cols, f16>({k, n}, 2));
  expect_product<by_rows, small>({m, n}, k, Tensor<bf16>({m, k}, 1),
                                 Scaled<64, 32, i4, by_cols, e8m0>({k, n}, 2));
  expect_product<by_rows, small>({m, n}, k, Scaled<1, 32, e5m2, by_rows, e8m0>({m, k}, 1),
                                 Tensor<e2m1, by_cols>({k, n}, 2));
}

TEST_F(ScaledViews, CombineWithBatchesAndSplits) {
  constexpr int m = 5, n = 9, k = 330;
  const Tensor<f16> x({m, k, 3}, 1);
  const Int4Weights each({k, n, 3}, 2), shared({k, n}, 3);
  for (const int split_k : {1, 4, ck::stream_k}) {
    expect_product<by_rows, small>({m, n, 3}, k, x, each, {.split_k = split_k});
  }
  expect_product<by_rows, small>({m, n, 3}, k, x, shared);

  // The weights are shared, but their scales are not.
  const Tensor<float> y({m, n, 3});
  const auto w = ck::scaled<32, 1>(shared.elements.view(), each.scales.view(), shared.zeros.view());
  ASSERT_TRUE(succeeds(ck::gemm<small>(x.view(), w, y.view())));
  EXPECT_TRUE(y.holds(product({m, n, 3}, k, std::cref(x), [&](int row, int col, int matrix) {
    return (shared.elements(row, col) - shared.zeros(row / 32, col)) *
           each.scales(row / 32, col, matrix);
  })));
}

// With a workspace one kernel runs the list. Without any memory, its problems run one by one.
TEST_F(ScaledViews, KeepTheirScalesInAList) {
  const Tensor<f16> x0({3, 70}, 1), x1({33, 32}, 2);
  const Int4Weights w0({70, 9}, 3), w1({32, 65}, 4);
  for (const bool may_allocate : {true, false}) {
    const Tensor<float> y0({3, 9}), y1({33, 65});
    const std::array groups{ck::GemmGroup{x0.view(), w0.view(), y0.view()},
                            ck::GemmGroup{x1.view(), w1.view(), y1.view()}};
    ASSERT_TRUE(succeeds(ck::grouped_gemm<small>(groups, {.may_allocate = may_allocate})));
    EXPECT_TRUE(y0.holds(product({3, 9}, 70, std::cref(x0), std::cref(w0))));
    EXPECT_TRUE(y1.holds(product({33, 65}, 32, std::cref(x1), std::cref(w1))));
  }
}

// These scales fill their significands, so that a sum's bits depend on its order.
TEST_F(ScaledViews, KeepARowsBitsIfAsked) {
  constexpr int m = 40, n = 8, k = 1100, blocks = 9, row = 37;
  const auto inexact = [](int i, int j, int) {
    return 0x3f000000 + random_bits(1, i, j) % (1 << 24);
  };
  const Tensor<e4m3> a({m, k}, 1);
  const Tensor<float> scales({m, blocks}, inexact);
  const Fp8Weights b({k, n}, 2);
  const auto last_of = [&](int first) {
    const auto from = [first](auto view) {
      return ck::row_major(view.data + first * view.ld, row + 1 - first, view.cols, view.ld);
    };
    const DeviceArray<float> d(std::vector<float>((row + 1 - first) * n));
    EXPECT_TRUE(
        succeeds(ck::gemm(ck::scaled<1, 128>(from(a.view()), from(scales.view())), b.view(),
                          ck::row_major(d.data(), row + 1 - first, n), {.batch_invariant = true})));
    const std::vector<float> all = d.read();
    return std::vector(all.end() - n, all.end());
  };
  EXPECT_EQ(last_of(0), last_of(row));
}

// ReLU keeps the result exact.
ByElement<double> relu_gated(const ByElement<double>& gate, const ByElement<double>& up) {
  return [=](int row, int col, int matrix) {
    return static_cast<float>(std::max(gate(row, col, matrix), 0.0) * up(row, col, matrix));
  };
}

ByElement<double> columns_of(const ByElement<double>& all, int first, int step) {
  return [=](int row, int col, int matrix) { return all(row, first + step * col, matrix); };
}

template <class A, class B>
void expect_every_gating(int n, int k) {
  constexpr int m = 5, batch = 2;
  const A a({m, k, batch}, 1);
  const B gate({k, n, batch}, 2), up({k, n, batch}, 3), both({k, 2 * n, batch}, 4);
  const auto sums_of = [&](const B& b, int cols) {
    return product({m, cols, batch}, k, std::cref(a), std::cref(b));
  };
  const auto expect = [&](const auto& b, const ByElement<double>& expected, int split_k) {
    const Tensor<float> d({m, n, batch});
    ASSERT_TRUE(succeeds(ck::gemm<small>(a.view(), b, d.view(), ck::relu(), {.split_k = split_k})));
    EXPECT_TRUE(d.holds(expected));
  };
  const auto sums = sums_of(both, 2 * n);
  expect(ck::gated(gate.view(), up.view()), relu_gated(sums_of(gate, n), sums_of(up, n)), 2);
  expect(ck::gated_joined(both.view()), relu_gated(sums, columns_of(sums, n, 1)), 1);
  expect(ck::gated_interleaved(both.view()),
         relu_gated(columns_of(sums, 0, 2), columns_of(sums, 1, 2)), 2);
}

// With an odd N, the second half of a row-major matrix is not aligned, though the first is.
TEST_F(GatedViews, AreApartJoinedOrInterleaved) {
  expect_every_gating<Tensor<bf16>, Tensor<bf16>>(35, 140);
  expect_every_gating<Tensor<f16>, Int4Weights>(36, 140);
  expect_every_gating<Fp8Activations, Fp8Weights>(128, 130);
}

TEST_F(GatedViews, ApplyAnEpilogueToTheGateAlone) {
  constexpr int m = 5, n = 12, k = 40;
  const Tensor<f16> x({m, k}, 1), bias({1, n}, 2), y({m, n});
  const Tensor<f16, by_cols> gate({k, n}, 3), up({k, n}, 4);
  const auto of_gate = product({m, n}, k, std::cref(x), std::cref(gate));
  const auto of_up = product({m, n}, k, std::cref(x), std::cref(up));
  for (const double alpha : {0.25, 0.0}) {
    ASSERT_TRUE(succeeds(ck::gemm<small>(x.view(), ck::gated(gate.view(), up.view()), y.view(),
                                         ck::plus(bias.view()) | ck::silu(), {.alpha = alpha})));
    EXPECT_TRUE(y.holds(
        [&](int row, int col, int) {
          const double sum = alpha * of_gate(row, col, 0) + bias(0, col);
          return sum / (1 + std::exp(-sum)) * alpha * of_up(row, col, 0);
        },
        0x1p-10));
  }
}

template <ck::GemmConfig Config, class A, class B>
void expect_gathered_rows(Place place) {
  constexpr int source_rows = 9, m = 41, n = 10, k = 139;
  const A a({source_rows, k, 2}, 1, place);
  const B b({k, n}, 2);
  const Gathering rows(m, source_rows);
  const Tensor<float> d({m, n, 2});
  ASSERT_TRUE(succeeds(
      ck::gemm<Config>(ck::gathered(a.view(), rows.on_device.data(), m), b.view(), d.view())));
  EXPECT_TRUE(d.holds(product({m, n, 2}, k, rows.of(std::cref(a)), std::cref(b))));
}

TEST_F(GatheredViews, GiveZerosForIndicesOutOfRange) {
  constexpr ck::GemmConfig for_floats{.tile = {32, 32, 16}, .stages = 1, .aligned = false};
  expect_gathered_rows<for_floats, Tensor<float>, Tensor<float>>(Place::odd);
  for (const Place place : {Place::aligned, Place::odd}) {
    expect_gathered_rows<small, Fp8Activations, Fp8Weights>(place);
    expect_gathered_rows<small_unaligned, Fp8Activations, Fp8Weights>(place);
    expect_gathered_rows<small_unaligned, Scaled<ck::whole, ck::whole, e4m3, by_rows, float>,
                         Fp8Weights>(place);
    expect_gathered_rows<small, Scaled<1, 32, e2m1, by_rows, e8m0>, Tensor<bf16>>(place);
    expect_gathered_rows<small_unaligned, Scaled<1, 32, e2m1, by_rows, e8m0>, Tensor<bf16>>(place);
  }
}

// An expert's rows begin within a tile, and so must their scales.
TEST_F(ScaledViews, CombineWithExperts) {
  constexpr int m = 45, n = 10, k = 139;
  const Fp8Activations a({m, k}, 1);
  const Fp8Weights b({k, n, 3}, 2);
  const DeviceArray<std::int32_t> counts({7, 0, 38});
  const Tensor<float> d({m, n});
  ASSERT_TRUE(
      succeeds(ck::gemm<small>(ck::by_expert(a.view(), counts.data()), b.view(), d.view())));
  const auto sums = product({m, n, 3}, k, std::cref(a), std::cref(b));
  EXPECT_TRUE(d.holds([&](int row, int col, int) { return sums(row, col, row < 7 ? 0 : 2); }));
}

// These calls have the signatures of calls above, and so compile no further kernel.
struct Refused {
  static constexpr int m = 4, n = 16, k = 70;
  Tensor<f16> x{{m, k}, 1};
  Int4Weights w{{k, n}, 2};
  Tensor<float> y{{m, n}};
  ck::Matrix<i4, by_cols> codes = w.elements.view(), zeros = w.zeros.view();
  ck::Matrix<f16, by_cols> scales = w.scales.view();
  ck::Matrix<float, by_rows> output = y.view();

  [[nodiscard]] auto weights() const { return ck::scaled<32, 1>(codes, scales, zeros); }

  // The message, if the output is left as it was.
  [[nodiscard]] std::string refusal(const ck::Status& status) const {
    return y.holds([](int, int, int) { return NAN; }) ? status.message() : "the output was written";
  }
  [[nodiscard]] std::string refusal() const {
    return refusal(ck::gemm<small>(x.view(), weights(), output));
  }
  template <class B>
  [[nodiscard]] std::string refusal_of_gated(const B& b, int cols) const {
    return refusal(ck::gemm<small>(x.view(), b, ck::row_major(output.data, m, cols), ck::relu()));
  }
};

std::string refusal_after(const std::function<void(Refused&)>& change) {
  Refused call;
  change(call);
  return call.refusal();
}

TEST_F(RefusedViews, NameTheShapeThatTheirScalesShouldHave) {
  EXPECT_EQ(refusal_after([](Refused& call) { call.scales.rows = 2; }),
            "B's scales are 2 x 16, but its 70 x 16 elements in blocks of 32 x 1 need 3 x 16");
  EXPECT_EQ(refusal_after([](Refused& call) { std::swap(call.zeros.rows, call.zeros.cols); }),
            "B's zero points are 16 x 3, but its 70 x 16 elements in blocks of 32 x 1 need 3 x 16");
  EXPECT_EQ(refusal_after([](Refused& call) { call.scales = call.scales.batched(2, 0); }),
            "B's scales are 2 of 3 x 16, but its 70 x 16 elements in blocks of 32 x 1 need 3 x 16");

  const Refused call;
  const Fp8Activations a({Refused::m, 129}, 1);
  const Fp8Weights b({129, Refused::n}, 2);
  const auto too_few =
      ck::scaled<1, 128>(a.elements.view(), ck::row_major(a.scales.view().data, 4, 1));
  EXPECT_EQ(call.refusal(ck::gemm(too_few, b.view(), call.output)),
            "A's scales are 4 x 1, but its 4 x 129 elements in blocks of 1 x 128 need 4 x 2");
  EXPECT_EQ(ck::gemm_kernel_name(too_few, b.view(), call.output), "");
}

TEST_F(RefusedViews, NameBadPointersStridesAndPackings) {
  using enum ck::Packing;
  EXPECT_EQ(refusal_after([](Refused& call) { call.scales.data = nullptr; }),
            "B's matrix of scales is a null pointer");
  EXPECT_EQ(refusal_after([](Refused& call) { call.zeros.ld = -3; }),
            "B's matrix of zero points has a negative stride");
  EXPECT_EQ(refusal_after([](Refused& call) { call.scales.ld = 1 << 27; }),
            "B's matrix of scales must span less than 2 GiB");
  EXPECT_EQ(refusal_after([](Refused& call) { call.zeros.ld = 1 << 28; }),
            "B's matrix of zero points must span less than 1 GiB");
  EXPECT_EQ(refusal_after([](Refused& call) { call.scales.packing = awq; }),
            "B's matrix of scales has a packing, but no 4-bit elements");
  EXPECT_EQ(refusal_after([](Refused& call) { call.codes.packing = minus_one; }),
            "B has a packing that is only for zero points");
  EXPECT_EQ(refusal_after([](Refused& call) {
              call.codes.packing = awq;
              call.codes.ld = 70;
            }),
            "B is packed in words, so its strides must be multiples of 8");

  const Refused call;
  const auto along_k = ck::row_major(call.zeros.data, 3, Refused::n).packed_as(gptq);
  EXPECT_EQ(call.refusal(ck::gemm<small>(
                call.x.view(), ck::scaled<32, 1>(call.codes, call.scales, along_k), call.output)),
            "zero points with Packing::gptq must be row-major for A, and column-major for B");
}

TEST_F(RefusedViews, NameWhatTheOutputOverlaps) {
  EXPECT_EQ(refusal_after(
                [](Refused& call) { call.scales.data = reinterpret_cast<f16*>(call.output.data); }),
            "the output overlaps B's matrix of scales");
  EXPECT_EQ(refusal_after(
                [](Refused& call) { call.zeros.data = reinterpret_cast<i4*>(call.output.data); }),
            "the output overlaps B's matrix of zero points");

  const Refused call;
  auto up = call.weights();
  up.matrix.data = reinterpret_cast<i4*>(call.output.data);
  EXPECT_EQ(call.refusal_of_gated(ck::gated(call.weights(), up), Refused::n),
            "the output overlaps B");

  const Fp8Activations a({Refused::m, 16}, 1);
  const Fp8Weights b({16, Refused::n}, 2);
  const auto with_indices = [&](const void* indices) {
    const auto rows = ck::gathered(a.view(), static_cast<const std::int32_t*>(indices), Refused::m);
    return call.refusal(ck::gemm<small>(rows, b.view(), call.output));
  };
  EXPECT_EQ(with_indices(call.output.data), "the output overlaps the indices of A's rows");
  EXPECT_EQ(with_indices(nullptr), "the list of A's rows is a null pointer");

  auto huge = a.view();
  huge.matrix.ld = 1 << 29;
  EXPECT_EQ(call.refusal(ck::gemm<small>(ck::gathered(huge, nullptr, Refused::m), b.view(),
                                         call.output, {.batch_invariant = true})),
            "with batch_invariant, the source of gathered rows must span less than 2 GiB");
}

TEST_F(RefusedViews, NameWhatIsWrongWithAGatedLayer) {
  Refused call;
  const auto whole = call.weights();
  EXPECT_EQ(call.refusal_of_gated(ck::gated_joined(whole), 16),
            "A is 4 x 70, each half of B is 70 x 8 and the output is 4 x 16, but they must be "
            "M x K, K x N and M x N");
  call.scales.ld = 3;
  EXPECT_EQ(call.refusal_of_gated(ck::gated(whole, call.weights()), 16),
            "give both matrices of ck::gated the same sizes and strides, and their scales too");
  call.codes.cols = call.scales.cols = call.zeros.cols = 15;
  EXPECT_EQ(call.refusal_of_gated(ck::gated_interleaved(call.weights()), 7),
            "B has 15 columns, but a gated layer needs an even number");
  call.codes.cols = call.scales.cols = call.zeros.cols = 14;
  call.zeros.ld = 3;
  EXPECT_EQ(call.refusal_of_gated(ck::gated_joined(call.weights()), 7),
            "the second half of a joined B must begin with a block of scales, a byte and any "
            "packed word: give the halves apart");
}

}  // namespace
}  // namespace typed
