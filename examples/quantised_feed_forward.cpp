// A gated feed-forward layer in DeepSeek-V3's block fp8, y = (silu(x W1) * x W3) W2, in three
// kernels. The hidden activations are quantised as they are stored.
#include <ck/gemm.hpp>
#include <ck/quantize.hpp>

#include "block_fp8.hpp"

using example::check;
using Halves = example::Array<ck::half_t>;

// Without a config, ck::gemm would compile several kernels for each product, and choose. A gated
// tile takes 256 columns of B to give one block of 128 outputs.
constexpr ck::GemmConfig wide{.tile = {32, 256, 64}, .waves = {1, 4}, .stages = 1, .xdl_size = 32};
constexpr ck::GemmConfig narrow{.tile = {64, 64, 64}, .waves = {2, 2}, .stages = 1, .xdl_size = 32};

int main() {
  constexpr int tokens = 24, width = 320, inner = 384;
  // A checkpoint would hold the weights in fp8 already. They have a row for each output, and w13
  // has the rows of W1 and then those of W3.
  const Halves fp16_w13(2 * inner, width, 0.2F), fp16_w2(width, inner, 0.1F);
  example::BlockFp8<128> w13(2 * inner, width), w2(width, inner);
  check(ck::quantize(fp16_w13.view(), w13.view()));
  check(ck::quantize(fp16_w2.view(), w2.view()));

  const Halves fp16_x(tokens, width);
  example::BlockFp8<1> x(tokens, width), hidden(tokens, inner);
  Halves y(tokens, width);
  check(ck::quantize(fp16_x.view(), x.view()));
  check(ck::gemm<wide>(x.view(), ck::gated_joined(w13.transposed()), hidden.view(), ck::silu()));
  check(ck::gemm<narrow>(hidden.view(), w2.transposed(), y.view()));

  w13.verify("w13", fp16_w13);
  w2.verify("w2", fp16_w2);
  x.verify("x", fp16_x);
  hidden.verify("hidden", [&](int row, int col) {
    const double gate = x.dot(row, w13, col);
    return gate / (1 + std::exp(-gate)) * x.dot(row, w13, inner + col);
  });
  y.verify("y", [&](int row, int col) { return hidden.dot(row, w2, col); });
}
