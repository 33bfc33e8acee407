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

using BlockGemm = DeviceTest;

TEST_F(BlockGemm, BlockIndexIsXOnAGridOfTwoDimensions) {
  const Array<std::int32_t> out(Values(6, 7));
  hipLaunchKernelGGL(note_block_index, dim3(2, 3), dim3(64), 0, thread_stream(), out.get());
  EXPECT_EQ(out.read(), (Values{0, 1, 0, 1, 0, 1}));
}

TEST_F(BlockGemm, MultipliesIntegers) { expect_right_product<std::int8_t>(); }
TEST_F(BlockGemm, MultipliesFp8) { expect_right_product<ck::float8_e4m3_t>(); }

}  // namespace
}  // namespace profiler::selftest
