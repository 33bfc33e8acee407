// HIP's and the standard's number types, as an application holds them, without casts.
#include <hip/hip_bfloat16.h>
#include <hip/hip_complex.h>
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>
#if __has_include(<hip/hip_fp8.h>) && (!defined(__HIP__) || HIP_VERSION >= 60300000)
#define HAS_NEWER_TYPES 1
#include <hip/hip_bf16.h>
#include <hip/hip_fp8.h>
#endif

#include <ck/block.hpp>
#include <ck/gemm.hpp>
#include <ck/permute.hpp>
#include <complex>
#include <cstring>

#include "support.hpp"

namespace {

using namespace program;

// As small as every chip allows: CDNA 4's fp8 instruction is the deepest.
template <class T>
constexpr ck::GemmConfig config{.tile = {32, 64, sizeof(T) == 1 ? 128 : 32}, .stages = 1};

constexpr ck::GemmConfig small{.tile = {32, 32, 32}, .stages = 1, .aligned = false};

// The same kernel must run as for our own type.
template <class T, class Ours, class Out = T, class OurOut = Ours>
void real_product(const char* name) {
  const Product<T, Out> theirs(5, 7, 16);
  const Product<Ours, OurOut> ours(5, 7, 16);
  expect_success(ck::gemm<config<T>>(theirs.a(), theirs.b(), theirs.c(), {.beta = 1}));
  theirs.expect_result(name, 1, 1);
  expect(ck::gemm_kernel_name<config<T>>(theirs.a(), theirs.b(), theirs.c()) ==
             ck::gemm_kernel_name<config<T>>(ours.a(), ours.b(), ours.c()),
         name);
}

// i conj(1 + 2i) (3 + 4i) = 2 + 11i.
template <class T, class Real>
void complex_product(const char* name) {
  const DeviceArray<T> a({T{1, 2}}), b({T{3, 4}}), c({T{0, 0}});
  expect_success(ck::gemm<small>(ck::conj(ck::col_major(a.data(), 1, 1)),
                                 ck::col_major(b.data(), 1, 1), ck::col_major(c.data(), 1, 1),
                                 {.alpha = T{0, 1}}));
  Real parts[2];
  std::memcpy(parts, c.read().data(), sizeof parts);
  expect(parts[0] == 2 && parts[1] == 11, name);
}

void in_an_epilogue() {
  const Product<ck::half_t, hip_bfloat16> p(5, 7, 16);
  const DeviceArray<__half> residual(small_numbers<__half>(5 * 7, 3));
  expect_success(ck::gemm<config<__half>>(p.a(), p.b(), p.c(),
                                          ck::plus(ck::row_major(residual.data(), 5, 7))));
  p.expect_result("an epilogue", 1, 1);
}

struct ToHalf {
  CK_HOST_DEVICE __half operator()(float sum) const { return __float2half(sum); }
};

// Our functors take what a user's returns, and a factor may be a narrow number.
void between_functors() {
  const DeviceArray<__half> a({1.0F, -1.0F}), b({3.0F}), bias({0.5F}), out({0.0F, 0.0F});
  const auto narrowed = ck::fuse(ToHalf{});
  expect_success(ck::gemm<small>(
      ck::row_major(a.data(), 2, 1), ck::col_major(b.data(), 1, 1), ck::row_major(out.data(), 2, 1),
      narrowed | ck::relu() | narrowed | ck::plus(ck::row_major(bias.data(), 1, 1)),
      {.alpha = __float2half(2)}));
  expect(__half2float(out.read()[0]) == 6.5F && __half2float(out.read()[1]) == 0.5F, "functors");
  expect(ck::Scalar(hip_bfloat16(1.5F)) == 1.5, "a factor");
}

void in_a_permute() {
  const DeviceArray<__half> in({1.0F, 2.0F, 3.0F, 4.0F}), out(std::vector<__half>(4, 0.0F));
  expect_success(ck::permute(in.data(), out.data(), {2, 2}, {2, 1}, {1, 2}, {.scale = 2}));
  expect(__half2float(out.read()[1]) == 6, "a permute");
}

__global__ __launch_bounds__(64) void one_tile(ck::Matrix<const __half, ck::Order::row_major> a,
                                               ck::Matrix<const __half, ck::Order::col_major> b,
                                               float* out) {
  using Block = ck::BlockGemm<__half, ck::GemmShape{32, 32, 32}, 64>;
  __shared__ Block::TileA tile_a;
  __shared__ Block::TileB tile_b;
  Block block;
  tile_a.load(a, 0, 0);
  tile_b.load(b, 0, 0);
  ck::block_barrier();
  block.add(tile_a, tile_b);
  block.for_each([&](int row, int col, float sum) { out[row * 32 + col] = sum; });
}

void in_a_kernel() {
  const Product<__half, float> p(32, 32, 32);
  hipLaunchKernelGGL(one_tile, dim3(1), dim3(64), 0, nullptr, p.a(), p.b(), p.out.data());
  p.expect_result("BlockGemm");
}

}  // namespace

int main() {
  real_product<__half, ck::half_t>("__half");
  real_product<hip_bfloat16, ck::bfloat16_t>("hip_bfloat16");
#if defined(HAS_NEWER_TYPES)
  real_product<__hip_bfloat16, ck::bfloat16_t>("__hip_bfloat16");
  real_product<__hip_fp8_e4m3, ck::float8_e4m3_t, float, float>("e4m3");
  real_product<__hip_fp8_e5m2, ck::float8_e5m2_t, float, float>("e5m2");
  real_product<__hip_fp8_e4m3_fnuz, ck::float8_e4m3_fnuz_t, float, float>("e4m3 FNUZ");
  real_product<__hip_fp8_e5m2_fnuz, ck::float8_e5m2_fnuz_t, float, float>("e5m2 FNUZ");
#endif
  complex_product<hipFloatComplex, float>("hipFloatComplex");
  complex_product<hipDoubleComplex, double>("hipDoubleComplex");
  complex_product<std::complex<float>, float>("std::complex<float>");
  complex_product<std::complex<double>, double>("std::complex<double>");
  in_an_epilogue();
  between_functors();
  in_a_permute();
  in_a_kernel();
}
