// ckgemm_gemm and its queries. Each field of a product must reach the kernels. The tests keep to
// the tables of runtime/package.hpp where they can, since any other takes seconds to compile.
#include <algorithm>
#include <cmath>
#include <string>

#include "support.hpp"

namespace c_test {
namespace {

using Product = DeviceTest;

constexpr ckgemm_order by_rows = CKGEMM_ROW_MAJOR, by_cols = CKGEMM_COL_MAJOR;

double silu(Number x) { return x.real() / (1 + std::exp(-x.real())); }

std::string kernel_of(const ckgemm_product& product) {
  const char* name = "";
  EXPECT_TRUE(succeeds(ckgemm_kernel_name(&product, &name)));
  return name;
}

// Weights with a scale for each so many of K, and perhaps zero points.
struct Weights {
  ckgemm_type type, scale_type;
  Shape shape;
  int block, seed;
  bool has_zeros = false;
  Shape blocks{shape.rows / block, shape.cols, by_rows, shape.count};
  Tensor elements{type, shape, seed}, scales{scale_type, blocks, powers_of_two(seed)};
  Tensor zeros{CKGEMM_INT4, blocks, seed + 100};

  [[nodiscard]] ckgemm_operand operand() const {
    return {elements.matrix(), scales.matrix(), has_zeros ? zeros.matrix() : ckgemm_matrix{}, block,
            1};
  }

  [[nodiscard]] Numbers given() const {
    return [this](int k, int col, int matrix) {
      const Number zero = has_zeros ? zeros.given()(k / block, col, matrix) : 0;
      return (elements.given()(k, col, matrix) - zero) * scales.given()(k / block, col, matrix);
    };
  }
};

TEST_F(Product, NeedsNothingButItsThreeMatrices) {
  const std::pair<ckgemm_type, ckgemm_type> inputs_and_outputs[] = {{CKGEMM_F16, CKGEMM_F32},
                                                                    {CKGEMM_BF16, CKGEMM_BF16},
                                                                    {CKGEMM_F64, CKGEMM_F64},
                                                                    {CKGEMM_INT8, CKGEMM_INT32},
                                                                    {CKGEMM_INT8, CKGEMM_F16}};
  for (const auto& [input, output] : inputs_and_outputs) {
    const Tensor a(input, {9, 20}, 1), b(input, {20, 7, by_cols}, 2), d(output, {9, 7});
    const ckgemm_product p = plain_product(a, b, d);
    ASSERT_TRUE(succeeds(ckgemm_gemm(&p)));
    EXPECT_TRUE(d.holds(product(a.given(), b.given(), 20))) << input << " to " << output;
  }
}

TEST_F(Product, ConjugatesScalesAndAddsC) {
  const Tensor a(CKGEMM_C64, {5, 6, by_cols, 1, 1}, 1), b(CKGEMM_C64, {6, 4, by_rows, 1, 2}, 2);
  const Tensor c(CKGEMM_C64, {5, 4, by_cols}, 3), d(CKGEMM_C64, {5, 4, by_cols, 1, 3});
  const Numbers sum =
      product(a.given(), [&](int k, int col, int) { return conj(b.given()(k, col, 0)); }, 6);
  const auto result = [&](Number alpha, Number beta) -> Numbers {
    return [&, alpha, beta](int row, int col, int) {
      return alpha * sum(row, col, 0) + beta * c.given()(row, col, 0);
    };
  };
  ckgemm_product p = plain_product(a, b, d);
  p.b.matrix.conjugate = 1;
  p.c = c.matrix();
  ASSERT_TRUE(succeeds(ckgemm_gemm(&p)));
  EXPECT_TRUE(d.holds(result(1, 1)));

  const ckgemm_complex alpha{2, -1}, beta{0, 3};
  p.alpha = &alpha;
  p.beta = &beta;
  p.d.matrix = p.c;
  ASSERT_TRUE(succeeds(ckgemm_gemm(&p)));
  EXPECT_TRUE(c.holds(result({2, -1}, {0, 3})));
}

TEST_F(Product, NestsTwoLevelsOfBatches) {
  const Tensor a(CKGEMM_F32, {5, 8, by_rows, 6}, 1), b(CKGEMM_F32, {8, 4, by_cols, 2}, 2);
  const Tensor d(CKGEMM_F32, {5, 4, by_rows, 6});
  ckgemm_product p = plain_product(a, b, d);
  const auto nest = [](ckgemm_matrix& matrix, int inner_stride, int outer_stride) {
    matrix.batch_levels = 2;
    matrix.batches[0] = {3, inner_stride};
    matrix.batches[1] = {2, outer_stride};
  };
  nest(p.a.matrix, a.stride(), 3 * a.stride());
  nest(p.b.matrix, 0, b.stride());
  nest(p.d.matrix, d.stride(), 3 * d.stride());
  ASSERT_TRUE(succeeds(ckgemm_gemm(&p)));
  const auto b_at = [&](int k, int col, int matrix) { return b.given()(k, col, matrix / 3); };
  EXPECT_TRUE(d.holds(product(a.given(), b_at, 8)));
}

TEST_F(Product, AddsABiasAndActivates) {
  const Tensor a(CKGEMM_F16, {9, 8}, 1), b(CKGEMM_F16, {8, 16, by_cols}, 2);
  const Tensor bias(CKGEMM_F16, {1, 16}, 3), d(CKGEMM_F16, {9, 16});
  const ckgemm_complex alpha{0.25, 0};
  ckgemm_product p = plain_product(a, b, d);
  p.alpha = &alpha;
  p.epilogue[0] = {CKGEMM_PLUS, bias.matrix()};
  p.epilogue[1].operation = CKGEMM_FAST_GELU;
  ASSERT_TRUE(succeeds(ckgemm_gemm(&p)));
  const Numbers sum = product(a.given(), b.given(), 8);
  const auto expected = [&](int row, int col, int) {
    const double x = (0.25 * sum(row, col, 0) + bias.given()(0, col, 0)).real();
    return x / 2 * (1 + std::tanh(std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
  };
  EXPECT_TRUE(d.holds(expected, 0x1p-10));
}

TEST_F(Product, WritesAnEpilogueByColumns) {
  const Tensor a(CKGEMM_F32, {9, 8, by_cols}, 1), b(CKGEMM_F32, {8, 5}, 2);
  const Tensor d(CKGEMM_F32, {9, 5, by_cols, 1, 2}, 3);
  ckgemm_product p = plain_product(a, b, d);
  p.epilogue[0] = {CKGEMM_PLUS, d.matrix()};
  p.epilogue[1].operation = CKGEMM_SIGMOID;
  ASSERT_TRUE(succeeds(ckgemm_gemm(&p)));
  const Numbers sum = product(a.given(), b.given(), 8);
  const auto expected = [&](int row, int col, int) {
    return 1.0 / (1.0 + std::exp(-sum(row, col, 0) - d.given()(row, col, 0)));
  };
  EXPECT_TRUE(d.holds(expected, 1e-5));
}

TEST_F(Product, TakesTensorsOfAnyTypeAndShape) {
  const Tensor a(CKGEMM_INT8, {9, 16}, 1), b(CKGEMM_INT8, {16, 5, by_cols}, 2);
  const Tensor of_row(CKGEMM_F32, {9, 1}, 3), each(CKGEMM_F32, {9, 5, by_cols, 1, 1}, 4);
  const Tensor d(CKGEMM_INT8, {9, 5});
  ckgemm_product p = plain_product(a, b, d);
  p.epilogue[0] = {CKGEMM_TIMES, of_row.matrix()};
  p.epilogue[1] = {CKGEMM_TIMES, each.matrix()};
  p.epilogue[2].operation = CKGEMM_RELU;
  ASSERT_TRUE(succeeds(ckgemm_gemm(&p)));
  const Numbers sum = product(a.given(), b.given(), 16);
  EXPECT_TRUE(d.holds([&](int row, int col, int) {
    const Number x = sum(row, col, 0) * of_row.given()(row, 0, 0) * each.given()(row, col, 0);
    return std::clamp(x.real(), 0.0, 127.0);
  }));
}

// One compiled table serves for both.
TEST_F(Product, TakesAStepAfterTheActivationAndQuantises) {
  const Tensor a(CKGEMM_F32, {5, 8}, 1), b(CKGEMM_F32, {8, 64, by_cols}, 2);
  const Tensor scale(CKGEMM_F32, {1, 64}, 3), residual(CKGEMM_F32, {5, 64}, 4);
  const Tensor d(CKGEMM_E4M3, {5, 64}), scales(CKGEMM_F32, {5, 2});
  ckgemm_product p = plain_product(a, b, d);
  p.epilogue[0] = {CKGEMM_TIMES, scale.matrix()};
  p.epilogue[1].operation = CKGEMM_RELU;
  p.epilogue[2] = {CKGEMM_PLUS, residual.matrix()};
  p.d = {d.matrix(), scales.matrix(), {}, 1, 32};
  const Numbers sum = product(a.given(), b.given(), 8);
  const auto exact = [&](int row, int col) {
    const Number scaled = sum(row, col, 0) * scale.given()(0, col, 0);
    return std::max(scaled.real(), 0.0) + residual.given()(row, col, 0).real();
  };
  for (const int rounds_up : {0, 1}) {
    p.options.round_scales_up = rounds_up;
    ASSERT_TRUE(succeeds(ckgemm_gemm(&p)));
    const auto scale_at = [&](int row, int block, int) {
      double largest = 0;
      for (int i = 0; i < 32; ++i)
        largest = std::max(largest, std::abs(exact(row, 32 * block + i)));
      return rounds_up != 0 ? std::exp2(std::ceil(std::log2(largest / 448))) : largest / 448;
    };
    EXPECT_TRUE(scales.holds(scale_at, 1e-7));
    EXPECT_TRUE(
        d.holds([&](int row, int col, int) { return exact(row, col) / scale_at(row, col / 32, 0); },
                0x1p-4));
  }
}

TEST_F(Product, ScalesBlocksOfBothOperands) {
  const Tensor a(CKGEMM_E4M3, {3, 256}, 1), a_scales(CKGEMM_F32, {3, 2}, powers_of_two(1));
  const Tensor b(CKGEMM_E4M3, {256, 8, by_cols}, 2), b_scales(CKGEMM_F32, {2, 1}, powers_of_two(2));
  const Tensor d(CKGEMM_BF16, {3, 8});
  ckgemm_product p = plain_product(a, b, d);
  p.a = {a.matrix(), a_scales.matrix(), {}, 1, 128};
  p.b = {b.matrix(), b_scales.matrix(), {}, 128, 128};
  ASSERT_TRUE(succeeds(ckgemm_gemm(&p)));
  const auto a_at = [&](int row, int k, int) {
    return a.given()(row, k, 0) * a_scales.given()(row, k / 128, 0) *
           b_scales.given()(k / 128, 0, 0);
  };
  EXPECT_TRUE(d.holds(product(a_at, b.given(), 256), 0x1p-8));
}

TEST_F(Product, GatesInt4WeightsWithZeroPoints) {
  const Tensor a(CKGEMM_BF16, {5, 64}, 1);
  const ckgemm_complex alpha{0.125, 0};
  const auto expect_gated = [&](ckgemm_product p, const Numbers& g, const Numbers& u) {
    const Tensor d(CKGEMM_BF16, {5, 8});
    p.a.matrix = a.matrix();
    p.d.matrix = d.matrix();
    p.alpha = &alpha;
    p.epilogue[0].operation = CKGEMM_SILU;
    ASSERT_TRUE(succeeds(ckgemm_gemm(&p)));
    const Numbers gate = product(a.given(), g, 64), up = product(a.given(), u, 64);
    const auto expected = [&](int row, int col, int) {
      return silu(gate(row, col, 0) / 8.0) * up(row, col, 0) / 8.0;
    };
    EXPECT_TRUE(d.holds(expected, 0x1p-7));
  };
  const Weights gate{CKGEMM_INT4, CKGEMM_BF16, {64, 8, by_cols}, 32, 2, true};
  const Weights up{CKGEMM_INT4, CKGEMM_BF16, {64, 8, by_cols}, 32, 3, true};
  ckgemm_product apart{};
  apart.gating = CKGEMM_GATED_APART;
  apart.b = gate.operand();
  apart.up = up.operand();
  expect_gated(apart, gate.given(), up.given());

  const Weights both{CKGEMM_INT4, CKGEMM_BF16, {64, 16, by_cols}, 32, 4, true};
  ckgemm_product joined{};
  joined.gating = CKGEMM_GATED_JOINED;
  joined.b = both.operand();
  expect_gated(joined, both.given(),
               [&](int k, int col, int) { return both.given()(k, 8 + col, 0); });
}

TEST_F(Product, GathersRowsForGatedExperts) {
  const std::vector<std::int32_t> tokens{3, 0, 3, 1, 2}, expert_of{0, 0, 2, 2, 2};
  const Memory indices(tokens), counts(std::vector<std::int32_t>{2, 0, 3});
  const Tensor a(CKGEMM_BF16, {4, 64}, 1), bias(CKGEMM_BF16, {1, 8, by_rows, 3}, 2);
  const Weights w{CKGEMM_E2M1, CKGEMM_E8M0, {64, 16, by_cols, 3}, 32, 3};
  const Tensor d(CKGEMM_BF16, {5, 8});
  ckgemm_product p = plain_product(a, w.elements, d);
  p.b = w.operand();
  p.gating = CKGEMM_GATED_INTERLEAVED;
  p.row_indices = reinterpret_cast<const std::int32_t*>(indices.data());
  p.expert_rows = reinterpret_cast<const std::int32_t*>(counts.data());
  p.epilogue[0] = {CKGEMM_PLUS, bias.matrix()};
  p.epilogue[1].operation = CKGEMM_SILU;
  ASSERT_TRUE(succeeds(ckgemm_gemm(&p)));
  const Numbers sum = product(a.given(), w.given(), 64);
  const auto expected = [&](int row, int col, int) {
    const int token = tokens[row], expert = expert_of[row];
    return silu(sum(token, 2 * col, expert) + bias.given()(0, col, expert)) *
           sum(token, 2 * col + 1, expert);
  };
  EXPECT_TRUE(d.holds(expected, 0x1p-7));
}

// Its K is long enough for any kernel to split.
struct DeepProduct {
  Tensor a{CKGEMM_F32, {4, 2048}, 1}, b{CKGEMM_F32, {2048, 4, by_cols}, 2}, d{CKGEMM_F32, {4, 4}};
  ckgemm_product p = plain_product(a, b, d);
};

TEST_F(Product, SplitsKInTheWorkspaceThatItAsksFor) {
  DeepProduct deep;
  ckgemm_options& options = deep.p.options;
  options.split_k = 3;
  ASSERT_TRUE(succeeds(ckgemm_workspace_bytes(&deep.p, &options.workspace_bytes)));
  ASSERT_GT(options.workspace_bytes, 0);
  const Memory workspace(Bytes(options.workspace_bytes, 0xff));
  options.workspace = workspace.data();
  EXPECT_TRUE(kernel_of(deep.p).ends_with(" split_k=3")) << kernel_of(deep.p);

  --options.workspace_bytes;
  EXPECT_TRUE(fails(ckgemm_gemm(&deep.p), "but split_k 3 needs"));
  EXPECT_TRUE(deep.d.is_unchanged());
  ++options.workspace_bytes;
  ASSERT_TRUE(succeeds(ckgemm_gemm(&deep.p)));
  EXPECT_TRUE(deep.d.holds(product(deep.a.given(), deep.b.given(), 2048)));
  // Hopper may add the slices on the chip.
  EXPECT_TRUE(!CK_EMULATED || workspace.read() != Bytes(options.workspace_bytes, 0xff));
}

TEST_F(Product, NamesTheKernelThatItsOptionsAllow) {
  DeepProduct deep;
  const auto splits = [&] { return kernel_of(deep.p).contains("split_k"); };
  deep.p.a.matrix.data = deep.p.b.matrix.data = deep.p.d.matrix.data = nullptr;
  deep.p.a.matrix.cols = deep.p.b.matrix.rows = 1 << 20;
  EXPECT_TRUE(splits()) << kernel_of(deep.p);
  deep.p.options.batch_invariant = 1;
  EXPECT_FALSE(splits());
  deep.p.options = {};
  deep.p.options.no_scratch = 1;
  deep.p.options.split_k = 64;
  EXPECT_FALSE(splits());
  EXPECT_NE(kernel_of(deep.p).find("_f32_"), std::string::npos) << kernel_of(deep.p);
}

TEST_F(Product, WithNoRowsHasNoKernelAndNoWorkspace) {
  DeepProduct deep;
  deep.p.a.matrix.rows = deep.p.d.matrix.rows = 0;
  std::size_t bytes = 1;
  EXPECT_TRUE(succeeds(ckgemm_workspace_bytes(&deep.p, &bytes)));
  EXPECT_EQ(bytes, 0);
  EXPECT_EQ(kernel_of(deep.p), "");
  EXPECT_TRUE(succeeds(ckgemm_gemm(&deep.p)));
  EXPECT_TRUE(deep.d.is_unchanged());
}

}  // namespace
}  // namespace c_test
