// A kernel of your own: y = relu(x W1) W2, where the hidden values never leave LDS.
#include <ck/block.hpp>

#include "arrays.hpp"

using ck::half_t;
using Rows = ck::Matrix<half_t, ck::Order::row_major>;
using Columns = ck::Matrix<half_t, ck::Order::col_major>;

constexpr int tile = 64, threads = 256;
using Product = ck::BlockGemm<half_t, ck::GemmShape{tile, tile, tile}, threads>;

// Each workgroup takes some rows. y has one tile's columns, and W1 whole tiles of them.
__global__ __launch_bounds__(threads) void two_layers(Rows x, Columns w1, Rows w2, Rows y) {
  __shared__ Product::TileA a;
  __shared__ Product::TileB b;
  const int first_row = ck::block_index() * tile;

  Product output;
  for (int first_hidden = 0; first_hidden < w1.cols; first_hidden += tile) {
    Product hidden;
    for (int k = 0; k < x.cols; k += tile) {
      a.load(x, first_row, k);
      b.load(w1, k, first_hidden);
      ck::block_barrier();
      hidden.add(a, b);
      ck::block_barrier();
    }
    hidden.for_each([&](int row, int col, float acc) { a.set(row, col, ck::Relu{}(acc)); });
    b.load(w2, first_hidden, 0);
    ck::block_barrier();
    output.add(a, b);
    ck::block_barrier();
  }
  output.for_each([&](int row, int col, float acc) {
    if (first_row + row < y.rows) y.data[(first_row + row) * y.ld + col] = static_cast<half_t>(acc);
  });
}

int main() {
  constexpr int m = 150, k = 100, inner = 2 * tile;
  const example::Array<half_t> x(m, k), w1(inner, k, 0.3F), w2(inner, tile, 0.3F);
  example::Array<half_t> y(m, tile);

  hipLaunchKernelGGL(two_layers, dim3((m + tile - 1) / tile), dim3(threads), 0, nullptr, x.view(),
                     w1.transposed(), w2.view(), y.view());
  example::check(hipGetLastError());

  y.verify("y", [&](int row, int col) {
    double sum = 0;
    for (int i = 0; i < inner; ++i) sum += std::fmax(x.dot(row, w1, i), 0) * w2(i, col);
    return sum;
  });
}
