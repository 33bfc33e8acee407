// Scales, narrow fragments, halves and gathered rows in each kind of main loop. This program is
// built with CK_EMU_INTERLEAVES, so that the emulator runs them in the order that AMD's compiler is
// given: one MMA at a time, with the scaling of earlier sums in between.
#include "typed_operands.hpp"

namespace typed {
namespace {

using QuantisedLoops = DeviceTest;
using ck::GemmConfig;

template <class T>
using MxRows = Scaled<1, 32, T, by_rows, e8m0>;
template <class T>
using MxColumns = Scaled<32, 1, T, by_cols, e8m0>;

// Over one tile, with a K that goes round the pipeline and ends within a byte.
template <GemmConfig Config, class A, class B>
void expect_right_loop() {
  constexpr int m = Config.tile.m - 1, n = Config.tile.n - 1;
  constexpr int k = (Config.stages + Config.prefetch) * Config.tile.k + 41;
  const A a({m, k}, 1);
  const B b({k, n}, 2);
  for_each_device([&] { expect_product<by_rows, Config>({m, n}, k, a, b, {.split_k = 1}); });
}

TEST_F(QuantisedLoops, OfBlockScaledFp8) {
  using A = Scaled<1, 128, e4m3, by_rows, float>;
  using B = Scaled<128, 128, e4m3, by_cols, float>;
  expect_right_loop<GemmConfig{.tile = {64, 64, 128}, .waves = {1, 2}, .stages = 1, .xdl_size = 32},
                    A, B>();
  expect_right_loop<GemmConfig{.tile = {32, 32, 256}, .direct = true}, A, B>();
}

TEST_F(QuantisedLoops, OfMxFormats) {
  expect_right_loop<GemmConfig{.tile = {32, 32, 128}, .direct = true}, MxRows<e5m2>,
                    MxColumns<e2m1>>();
  expect_right_loop<GemmConfig{
                        .tile = {32, 32, 256}, .waves = {1, 1, 2}, .stages = 1, .prefetch = 2},
                    MxRows<e2m1>, MxColumns<e4m3>>();
}

// gfx950 multiplies MXFP4's scales into the weights, but must not lose the other operand's by that.
TEST_F(QuantisedLoops, OfMxfp4Weights) {
  constexpr GemmConfig thin{.tile = {16, 32, 128}, .prefetch = 2};
  expect_right_loop<thin, Tensor<bf16>, MxColumns<e2m1>>();
  expect_right_loop<thin, Scaled<1, 64, e4m3, by_rows, float>, MxColumns<e2m1>>();
  expect_right_loop<GemmConfig{.tile = {48, 48, 128}}, Tensor<bf16>, MxColumns<e2m1>>();
}

TEST_F(QuantisedLoops, OfInt4Weights) {
  using B = Scaled<64, 1, i4, by_cols, f16>;
  expect_right_loop<GemmConfig{.tile = {48, 48, 64}, .stages = 1, .prefetch = 2}, Tensor<f16>, B>();
  expect_right_loop<GemmConfig{.tile = {32, 32, 128}, .stages = 3, .direct = true}, Tensor<bf16>,
                    B>();
  expect_right_loop<GemmConfig{.tile = {32, 64, 32}, .waves = {1, 2}, .ping_pong = true},
                    Tensor<f16>, B>();
}

template <GemmConfig Config, class A, class B>
void expect_right_layer() {
  constexpr int source_rows = 9, m = Config.tile.m - 1, n = Config.tile.n / 2 - 1;
  constexpr int k = (Config.stages + 1) * Config.tile.k + 41;
  const A a({source_rows, k}, 1);
  const B gate({k, n}, 2), up({k, n}, 3);
  const Gathering rows(m, source_rows);
  const auto of_gate = product({m, n}, k, rows.of(std::cref(a)), std::cref(gate));
  const auto of_up = product({m, n}, k, rows.of(std::cref(a)), std::cref(up));
  for_each_device([&] {
    const Tensor<float> d({m, n});
    ASSERT_TRUE(succeeds(ck::gemm<Config>(ck::gathered(a.view(), rows.on_device.data(), m),
                                          ck::gated(gate.view(), up.view()), d.view(), ck::relu(),
                                          {.split_k = 1})));
    EXPECT_TRUE(d.holds([&](int row, int col, int) {
      return static_cast<float>(std::max(of_gate(row, col, 0), 0.0) * of_up(row, col, 0));
    }));
  });
}

TEST_F(QuantisedLoops, OfGatheredRowsAndHalves) {
  constexpr GemmConfig direct{.tile = {32, 64, 64}, .stages = 3, .direct = true};
  constexpr GemmConfig bypassing{.tile = {128, 128, 32}, .waves = {1, 2}};
  expect_right_layer<direct, Tensor<f16>, Tensor<f16, by_rows>>();
  expect_right_layer<bypassing, Tensor<f16>, Tensor<f16, by_cols>>();
  expect_right_layer<GemmConfig{.tile = {32, 64, 128}, .direct = true}, MxRows<e4m3>,
                     MxColumns<e2m1>>();
}

// One scaled MFMA of an E4M3 A and an E2M1 B, from registers that are filled as AMD's guide and the
// tables in Composable Kernel's test/mx_mfma_op say, and not by our lane maps.
struct OneScaledMfma {
  static constexpr ck::detail::TargetSet targets = ck::detail::targets::mx_products;
  static constexpr int threads = 64, lds_bytes = 0;

  float* d;

  // These are by a row of A or a column of B. They avoid E4M3's NaNs.
  static Code of_a(int row, int k) { return random_bits(1, row, k) & 0xbb; }
  static Code of_b(int col, int k) { return random_bits(2, col, k) % 16; }
  static int scale_of_a(int row, int block) { return row == 3 ? 254 : 126 + (row + block) % 3; }
  static int scale_of_b(int col, int block) {
    return col == 5 ? 0 : col == 7 && block == 2 ? 255 : 100 + (col + 2 * block) % 3;
  }

  [[nodiscard]] static ck::detail::Region output_of(int /*workgroup*/) { return {}; }

  void run() const {
    const int lane = ck::detail::arch::thread_index(), line = lane % 16, group = lane / 16;
    ck::detail::Words<8> a{};
    ck::detail::Words<4> b{};
    for (int j = 0; j < 32; ++j) {
      a[j / 4] |= of_a(line, 64 * (j / 16) + 16 * group + j % 16) << 8 * (j % 4);
      b[j / 8] |= of_b(line, 32 * group + j) << 4 * (j % 8);
    }
    ck::detail::Vec<float, 4> sums{};
    ck::detail::arch::multiply_mx<e4m3, e2m1>(sums, a, b, scale_of_a(line, group),
                                              scale_of_b(line, group));
    for (int i = 0; i < 4; ++i) d[(4 * group + i) * 16 + line] = sums[i];
  }
};

TEST_F(QuantisedLoops, RunOnAScaledMfmaThatFollowsAmdsTables) {
  using Mfma = OneScaledMfma;
  int chips = 0;
  for_each_device([&] {
    if (!Mfma::targets.has(ck::detail::current_device().target)) return;
    const DeviceArray<float> d(std::vector<float>(16 * 16));
    ASSERT_TRUE(succeeds(ck::detail::arch::launch(Mfma{d.data()}, 1, nullptr)));
    const auto expected = product(
        {16, 16}, 128,
        [](int row, int k, int) {
          return value_of<e4m3>(Mfma::of_a(row, k)) * value_of<e8m0>(Mfma::scale_of_a(row, k / 32));
        },
        [](int k, int col, int) {
          return value_of<e2m1>(Mfma::of_b(col, k)) * value_of<e8m0>(Mfma::scale_of_b(col, k / 32));
        });
    const std::vector<float> found = d.read();
    for (int i = 0; i < 16 * 16; ++i) {
      const auto wanted = static_cast<float>(expected(i / 16, i % 16, 0));
      EXPECT_TRUE(std::isnan(wanted) ? std::isnan(found[i]) : found[i] == wanted) << i;
    }
    ++chips;
  });
  EXPECT_EQ(chips, 1);
}

}  // namespace
}  // namespace typed
