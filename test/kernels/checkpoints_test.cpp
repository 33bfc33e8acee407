// The tensors of published checkpoint formats, packed here as their makers describe them, and given
// to the default call as docs/quantised.md shows.
#include "typed_operands.hpp"

namespace typed {
namespace {

using Checkpoint = DeviceTest;

// A row-major array.
template <class T>
DeviceArray<T> array_of(int rows, int cols, const std::function<T(int, int)>& at) {
  std::vector<T> values;
  values.reserve(rows * cols);
  for (int i = 0; i < rows * cols; ++i) values.push_back(at(i / cols, i % cols));
  return DeviceArray<T>(values);
}

// The same, of words whose bits from 4 i on hold nibble_at(row, col, i).
DeviceArray<Code> words_of(int rows, int cols,
                           const std::function<Code(int, int, int)>& nibble_at) {
  return array_of<Code>(rows, cols, [&](int row, int col) {
    Code word = 0;
    for (int i = 0; i < 8; ++i) word |= nibble_at(row, col, i) << 4 * i;
    return word;
  });
}

template <class T, class Stored>
const T* as(const DeviceArray<Stored>& array) {
  return reinterpret_cast<const T*>(array.data());
}

// A layer of int4 weights in groups, whatever their packing. The last group is partial.
struct Int4Layer {
  static constexpr int m = 3, n = 40, k = 168, group = 128, groups = 2;

  static Code weight(int row, int col) { return random_bits(1, row, col) % 16; }
  static Code zero(int block, int col) { return (5 * block + col) % 16; }
  static float scale(int block, int col) {
    return static_cast<float>(1 + (3 * block + col) % 7) / 4;
  }

  static DeviceArray<f16> scales_by_group() {
    return array_of<f16>(groups, n, [](int block, int col) { return f16(scale(block, col)); });
  }
  static DeviceArray<f16> scales_by_column() {
    return array_of<f16>(n, groups, [](int col, int block) { return f16(scale(block, col)); });
  }

  // Weights are copied first where there is memory for that and it pays, or else read as they are.
  template <ck::GemmConfig... Config, class View>
  static void expect_right(const View& weights,
                           const std::function<Code(int, int)>& zero_at = zero) {
    const Tensor<f16> x({m, k}, 2);
    const auto expected = product({m, n}, k, std::cref(x), [&](int row, int col, int) {
      return (1.0 * weight(row, col) - zero_at(row / group, col)) * scale(row / group, col);
    });
    const Tensor<float> y({m, n});
    ASSERT_TRUE(succeeds(ck::gemm<Config...>(x.view(), weights, y.view())));
    EXPECT_TRUE(y.holds(expected));
    if constexpr (sizeof...(Config) == 0) {
      const Tensor<float> without_memory({m, n});
      ASSERT_TRUE(
          succeeds(ck::gemm(x.view(), weights, without_memory.view(), {.may_allocate = false})));
      EXPECT_TRUE(without_memory.holds(expected));
      expect_right<small>(weights, zero_at);
    }
  }
};

TEST_F(Checkpoint, OfGptqInBothFormats) {
  using L = Int4Layer;
  const auto qweight =
      words_of(L::k / 8, L::n, [](int row, int col, int i) { return L::weight(8 * row + i, col); });
  const auto scales = L::scales_by_group();
  for (const Code less : {0, 1}) {
    const auto qzeros = words_of(L::groups, L::n / 8, [less](int block, int col, int i) {
      return (L::zero(block, 8 * col + i) - less) % 16;
    });
    L::expect_right(ck::scaled<L::group, 1>(
        ck::row_major(as<i4>(qweight), L::k, L::n).packed_as(ck::Packing::gptq),
        ck::row_major(scales.data(), L::groups, L::n),
        ck::row_major(as<i4>(qzeros), L::groups, L::n)
            .packed_as(less == 1 ? ck::Packing::minus_one : ck::Packing::plain)));
  }
}

constexpr int awq_order[] = {0, 2, 4, 6, 1, 3, 5, 7};

struct AwqLayer : Int4Layer {
  DeviceArray<Code> qweight = words_of(
      k, n / 8, [](int row, int col, int i) { return weight(row, 8 * col + awq_order[i]); });
  DeviceArray<Code> qzeros = words_of(
      groups, n / 8, [](int block, int col, int i) { return zero(block, 8 * col + awq_order[i]); });
  DeviceArray<f16> scales = scales_by_group();

  // Of its first columns.
  [[nodiscard]] auto view(int cols = n) const {
    return ck::scaled<group, 1>(
        ck::row_major(as<i4>(qweight), k, cols, n).packed_as(ck::Packing::awq),
        ck::row_major(scales.data(), groups, cols, n),
        ck::row_major(as<i4>(qzeros), groups, cols, n).packed_as(ck::Packing::awq));
  }
};

TEST_F(Checkpoint, OfAwq) { Int4Layer::expect_right(AwqLayer().view()); }

TEST_F(Checkpoint, OfAwqWithGateAndUpJoined) {
  using L = Int4Layer;
  constexpr int half = 16;
  const AwqLayer layer;
  const Tensor<f16> x({L::m, L::k}, 2);
  const Tensor<float> y({L::m, half});
  ASSERT_TRUE(succeeds(
      ck::gemm<small>(x.view(), ck::gated_joined(layer.view(2 * half)), y.view(), ck::relu())));
  const auto sums = product({L::m, L::n}, L::k, std::cref(x), [](int row, int col, int) {
    const int block = row / L::group;
    return (1.0 * L::weight(row, col) - L::zero(block, col)) * L::scale(block, col);
  });
  EXPECT_TRUE(
      y.holds([&](int row, int col,
                  int) { return std::max(sums(row, col, 0), 0.0) * sums(row, half + col, 0); },
              0x1p-16));
}

TEST_F(Checkpoint, OfCompressedTensors) {
  using L = Int4Layer;
  const auto packed = words_of(
      L::n, L::k / 8, [](int col, int word, int i) { return L::weight(8 * word + i, col); });
  const auto zero_points = words_of(
      L::n / 8, L::groups, [](int word, int block, int i) { return L::zero(block, 8 * word + i); });
  const auto scale = L::scales_by_column();
  const auto weights = ck::col_major(as<i4>(packed), L::k, L::n);
  const auto scales = ck::col_major(scale.data(), L::groups, L::n);
  L::expect_right<small>(ck::scaled<L::group, 1>(weights, scales), [](int, int) { return 8; });
  L::expect_right(ck::scaled<L::group, 1>(
      weights, scales,
      ck::col_major(as<i4>(zero_points), L::groups, L::n).packed_as(ck::Packing::gptq)));
}

// Neither N nor K is a whole number of blocks. DeepGEMM keeps A's scales with M contiguous.
TEST_F(Checkpoint, OfDeepSeek) {
  constexpr int m = 5, n = 130, k = 144;
  const auto weight_at = random_codes<e4m3>(1);
  const auto scale_at = [](int block_n, int block_k) {
    return 0.25F * static_cast<float>(1 + 2 * block_n + block_k);
  };
  const auto weight =
      array_of<std::uint8_t>(n, k, [&](int col, int row) { return weight_at(row, col, 0); });
  const auto weight_scale_inv = array_of<float>(2, 2, scale_at);
  const auto w = ck::scaled<128, 128>(ck::col_major(as<e4m3>(weight), k, n),
                                      ck::col_major(weight_scale_inv.data(), 2, 2));
  const auto expect_right = [&](const auto& x) {
    const Tensor<float> y({m, n});
    ASSERT_TRUE(succeeds(ck::gemm(x.view(), w, y.view())));
    EXPECT_TRUE(y.holds(product({m, n}, k, std::cref(x), [&](int row, int col, int) {
      return value_of<e4m3>(weight_at(row, col, 0)) * scale_at(col / 128, row / 128);
    })));
  };
  expect_right(Scaled<1, 128, e4m3, by_rows, float>({m, k}, 2));
  expect_right(Scaled<1, 128, e4m3, by_rows, float, by_cols>({m, k}, 2));
}

struct ClampedSwiglu {
  CK_HOST_DEVICE float operator()(float gate, float up, float gate_bias, float up_bias) const {
    const float g = fminf(gate + gate_bias, 7), u = fminf(fmaxf(up + up_bias, -7), 7);
    return g * ck::Sigmoid{}(1.702F * g) * (u + 1);
  }
};

// The first product of its experts, on gathered tokens. The last row belongs to no expert.
TEST_F(Checkpoint, OfGptOss) {
  constexpr int experts = 3, tokens = 6, rows = 12, hidden = 96, inner = 21, outputs = 2 * inner;
  // These take a row of all experts' outputs.
  const auto code_at = [](int line, int k) { return random_bits(1, line, k) % 16; };
  const auto exponent_at = [](int line, int block) {
    return 121 + random_bits(2, line, block) % 4;
  };
  const auto bias_at = [](int line) { return static_cast<float>(line % 9 - 4) / 2; };
  const auto blocks =
      array_of<std::uint8_t>(experts * outputs, hidden / 2, [&](int line, int byte) {
        return code_at(line, 2 * byte) | code_at(line, 2 * byte + 1) << 4;
      });
  const auto scales = array_of<std::uint8_t>(experts * outputs, hidden / 32, exponent_at);
  const auto bias =
      array_of<bf16>(experts * outputs, 1, [&](int line, int) { return bf16(bias_at(line)); });

  const auto w = ck::scaled<32, 1>(
      ck::col_major(as<e2m1>(blocks), hidden, outputs).batched(experts, outputs * hidden),
      ck::col_major(as<e8m0>(scales), hidden / 32, outputs)
          .batched(experts, outputs * hidden / 32));
  const auto bias_from = [&](int first) {
    return ck::col_major(bias.data() + first, 1, inner, 2).batched(experts, outputs);
  };
  const Tensor<bf16> x({tokens, hidden}, 3);
  const Gathering routes(rows, tokens);
  const DeviceArray<std::int32_t> counts({4, 0, 7});
  const Tensor<float> y({rows, inner});
  ASSERT_TRUE(succeeds(ck::gemm(
      ck::by_expert(ck::gathered(x.view(), routes.on_device.data(), rows), counts.data()),
      ck::gated_interleaved(w), y.view(), ck::fuse(ClampedSwiglu{}, bias_from(0), bias_from(1)))));

  const auto sums = product(
      {rows, experts * outputs}, hidden, routes.of(std::cref(x)), [&](int k, int line, int) {
        return value_of<e2m1>(code_at(line, k)) * value_of<e8m0>(exponent_at(line, k / 32));
      });
  EXPECT_TRUE(y.holds(
      [&](int row, int col, int) -> double {
        if (row == rows - 1) return NAN;
        const int line = (row < 4 ? 0 : 2 * outputs) + 2 * col;
        const double gate = std::min(sums(row, line, 0) + bias_at(line), 7.0);
        const double up = std::clamp(sums(row, line + 1, 0) + bias_at(line + 1), -7.0, 7.0);
        return gate / (1 + std::exp(-1.702 * gate)) * (up + 1);
      },
      0x1p-13));
}

}  // namespace
}  // namespace typed
