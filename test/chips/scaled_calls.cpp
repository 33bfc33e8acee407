// The quantised products whose machine code every CI run checks.
#include <ck/gemm.hpp>

using Bf16 = ck::bfloat16_t;

template <int ColsOfB, int Depth, class T, class Scale>
ck::Status with_scales(const T* input, const Scale* scales, Bf16* output, int size) {
  const int blocks = size / Depth;
  return ck::gemm(
      ck::scaled<1, Depth>(ck::row_major(input, size, size), ck::row_major(scales, size, blocks)),
      ck::scaled<Depth, ColsOfB>(ck::col_major(input, size, size),
                                 ck::col_major(scales, blocks, size / ColsOfB)),
      ck::row_major(output, size, size));
}

ck::Status block_fp8(const ck::float8_e4m3_t* input, const float* scales, Bf16* output, int size) {
  return with_scales<128, 128>(input, scales, output, size);
}

ck::Status mxfp4(const ck::float4_e2m1x2_t* input, const ck::float8_e8m0_t* scales, Bf16* output,
                 int size) {
  return with_scales<1, 32>(input, scales, output, size);
}

ck::Status int4_weights(const Bf16* a, const ck::int4x2_t* weights, const Bf16* scales,
                        Bf16* output, int size) {
  return ck::gemm(ck::row_major(a, size, size),
                  ck::scaled<128, 1>(ck::col_major(weights, size, size),
                                     ck::col_major(scales, size / 128, size)),
                  ck::row_major(output, size, size));
}
