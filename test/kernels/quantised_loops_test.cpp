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

}  // namespace
}  // namespace typed
