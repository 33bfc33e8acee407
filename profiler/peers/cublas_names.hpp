// What lt.cpp and cublas.cpp need to know of NVIDIA's libraries.
#pragma once

#include <cublasLt.h>
#include <cublas_v2.h>
#include <fmt/format.h>

#include "peers/blas.hpp"

#define CK_LT(name) cublasLt##name
#define CK_LT_CONSTANT(name) CUBLASLT_##name
#if CUBLAS_VERSION >= 120900
#define CK_LT_HAS_SCALE_VECTORS
#endif

namespace profiler::vendor {

inline constexpr std::string_view lt_name = "cuBLASLt";

inline ck::Status status_of(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return {};
  return ck::Status::error(fmt::format("cuBLAS: {}", cublasGetStatusString(status)));
}

inline cudaDataType_t type_of(DataType type) {
  if (is_fnuz(type)) throw Unsupported("cuBLAS has no FNUZ types");
  if (!is_number(type)) throw Unsupported(fmt::format("cuBLAS has no {} here", info(type).name));
  if (is_float8(type)) return type == DataType::e4m3 ? CUDA_R_8F_E4M3 : CUDA_R_8F_E5M2;
  constexpr cudaDataType_t types[] = {CUDA_R_16F, CUDA_R_16BF, CUDA_R_32F, CUDA_R_64F,
                                      CUDA_R_8I,  CUDA_R_32I,  CUDA_C_32F, CUDA_C_64F};
  return types[static_cast<int>(type)];
}

// Never one of the _FAST_ types, which would round f32 inputs to TF32.
inline cublasComputeType_t compute_type(DataType input) {
  if (input == DataType::i8) return CUBLAS_COMPUTE_32I;
  return info(input).real == DataType::f64 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
}

inline cublasOperation_t operation(const Blas& blas, const Storage& input) {
  return blas.operation(input, CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C);
}

#if defined(CK_LT_HAS_SCALE_VECTORS)
inline std::int32_t scale_mode_of(const BlockScales& scales) {
  if (scales.format == ScaleFormat{1, 128, DataType::f32} && scales.has_strides(1, scales.rows)) {
    return CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F;
  }
  if (scales.format == ScaleFormat{128, 128, DataType::f32} &&
      scales.has_strides(ck::detail::round_up(scales.along_k, 4), 1)) {
    return CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F;
  }
  throw Unsupported("of block scales, cuBLASLt takes only block128's, laid out as a CSV row's are");
}
#endif

inline bool takes_bias_type(const GemmProblem& p, DataType bias) {
  return bias == (is_float8(p.input) && p.output == DataType::f32 ? DataType::bf16 : p.output);
}

}  // namespace profiler::vendor
