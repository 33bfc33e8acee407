// ck::BlockGemm inside a kernel of the user's, on ragged matrices.
#include "ck/block.hpp"

#include "support.hpp"

namespace profiler::selftest {
namespace {

using ck::detail::AccumulatorOf;

constexpr int threads = 128;
constexpr ck::GemmShape shape{32, 64, 128};

// One workgroup.
template <class T, class Sum = AccumulatorOf<T>>
__global__ __launch_bounds__(threads) void one_tile(ck::Matrix<const T, Order::col_major> a,
                                                    ck::Matrix<const T, Order::row_major> b,
                                                    ck::Matrix<Sum, Order::row_major> d) {
  using Product = ck::BlockGemm<T, shape, threads>;
  __shared__ typename Product::TileA tile_a;
  __shared__ typename Product::TileB tile_b;
  Product product;
  for (int k = 0; k < a.cols; k += shape.k) {
    tile_a.load(a, 0, k);
    tile_b.load(b, k, 0);
    ck::block_barrier();
    product.add(tile_a, tile_b);
    ck::block_barrier();
  }
  product.for_each([&](int row, int col, Sum sum) {
    if (row < d.rows && col < d.cols) d.data[row * d.ld + col] = sum;
  });
}

template <class T>
void expect_right_product() {
  using Sum = AccumulatorOf<T>;
  for_each_device([] {
    Case odd = packed(ck::detail::data_type<T>, 29, 61, 135, 2);
    odd.gemm().output = ck::detail::data_type<Sum>;
    for (const Case& problem : {odd, with_aligned_inputs(odd)}) {
      const GemmProblem& p = problem.gemm();
      const GemmValues values = values_of(problem);
      const Trial trial(problem, values);
      hipLaunchKernelGGL(one_tile<T>, dim3(1), dim3(threads), 0, thread_stream(),
                         ck::col_major(static_cast<const T*>(trial.call().a), p.m, p.k, p.a.ld),
                         ck::row_major(static_cast<const T*>(trial.call().b), p.k, p.n, p.b.ld),
                         ck::row_major(static_cast<Sum*>(trial.call().d), p.m, p.n));
      ASSERT_EQ(hipGetLastError(), hipSuccess);
      EXPECT_EQ(trial.difference(plain_gemm(p, values)), "") << "A's ld is " << p.a.ld;
    }
  });
}

__global__ void note_block_index(std::int32_t* out) {
  if (threadIdx.x == 0) out[blockIdx.y * 2 + blockIdx.x] = ck::block_index();
}

// The first row of A holds one number, and the first column of B a 1.
__global__ __launch_bounds__(threads) void set_and_multiply(float number, float* product) {
  using Product = ck::BlockGemm<ck::float8_e4m3_t, shape, threads>;
  __shared__ Product::TileA tile_a;
  __shared__ Product::TileB tile_b;
  const int k = static_cast<int>(threadIdx.x);
  for (int row = 0; row < shape.m; ++row) tile_a.set(row, k, row + k == 0 ? number : -0.0F);
  for (int col = 0; col < shape.n; ++col) tile_b.set(k, col, col + k == 0 ? 1.0F : 0.0F);
  ck::block_barrier();
  Product sums;
  sums.add(tile_a, tile_b);
  sums.for_each([&](int row, int col, float sum) {
    if (row + col == 0) *product = sum;
  });
}

using BlockGemm = DeviceTest;

// gfx942's own fp8 has neither the largest of OCP's numbers nor its negative zero.
TEST_F(BlockGemm, SetsOcpFp8AtBothEndsOfItsRange) {
  for_each_device([] {
    for (const float number : {448.0F, -0x1p-9F}) {
      const Array<float> out(Values{7});
      hipLaunchKernelGGL(set_and_multiply, dim3(1), dim3(threads), 0, thread_stream(), number,
                         out.get());
      EXPECT_EQ(out.read(), Values{number});
    }
  });
}

TEST_F(BlockGemm, BlockIndexIsXOnAGridOfTwoDimensions) {
  const Array<std::int32_t> out(Values(6, 7));
  hipLaunchKernelGGL(note_block_index, dim3(2, 3), dim3(64), 0, thread_stream(), out.get());
  EXPECT_EQ(out.read(), (Values{0, 1, 0, 1, 0, 1}));
}

TEST_F(BlockGemm, MultipliesIntegers) { expect_right_product<std::int8_t>(); }
TEST_F(BlockGemm, MultipliesFp8) { expect_right_product<ck::float8_e4m3_t>(); }

}  // namespace
}  // namespace profiler::selftest
