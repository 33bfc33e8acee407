// What lt.cpp needs to know of hipBLASLt.
#pragma once

#include <fmt/format.h>
#include <hipblaslt/hipblaslt.h>

#include "peers/blas.hpp"

#define CK_LT(name) hipblasLt##name
#define CK_LT_CONSTANT(name) HIPBLASLT_##name
#if defined(HIPBLASLT_VERSION_MAJOR) && HIPBLASLT_VERSION_MAJOR >= 1
#define CK_LT_HAS_SCALE_VECTORS
#endif

namespace profiler::vendor {

inline constexpr std::string_view lt_name = "hipBLASLt";

// The function that names a status is in another library, hipBLAS.
inline ck::Status status_of(hipblasStatus_t status) {
  if (status == HIPBLAS_STATUS_SUCCESS) return {};
  return ck::Status::error(fmt::format("hipBLASLt fails with status {}", static_cast<int>(status)));
}

inline hipDataType type_of(DataType type) {
  using enum DataType;
  constexpr std::pair<DataType, hipDataType> types[] = {{f16, HIP_R_16F},
                                                        {bf16, HIP_R_16BF},
                                                        {f32, HIP_R_32F},
                                                        {f64, HIP_R_64F},
                                                        {i8, HIP_R_8I},
                                                        {i32, HIP_R_32I},
                                                        {e4m3_fnuz, HIP_R_8F_E4M3_FNUZ},
                                                        {e5m2_fnuz, HIP_R_8F_E5M2_FNUZ}};
  for (const auto& [ours, theirs] : types) {
    if (ours == type) return theirs;
  }
#if HIP_VERSION >= 60300000
  if (is_float8(type)) return type == e4m3 ? HIP_R_8F_E4M3 : HIP_R_8F_E5M2;
#endif
#if HIP_VERSION >= 70200000
  if (type == e2m1) return HIP_R_4F_E2M1;
#endif
  throw Unsupported(fmt::format("hipBLASLt has no {}", info(type).name));
}

// Never one of the _FAST_ types, which would round f32 inputs to xf32.
inline hipblasComputeType_t compute_type(DataType input) {
  if (input == DataType::i8) return HIPBLAS_COMPUTE_32I;
  return input == DataType::f64 ? HIPBLAS_COMPUTE_64F : HIPBLAS_COMPUTE_32F;
}

inline hipblasOperation_t operation(const Blas& blas, const Storage& input) {
  return blas.operation(input, HIPBLAS_OP_N, HIPBLAS_OP_T, HIPBLAS_OP_C);
}

#if defined(CK_LT_HAS_SCALE_VECTORS)
inline std::int32_t scale_mode_of(const BlockScales& scales) {
  if (scales.format.is_mx() && scales.is_k_major && scales.has_strides(scales.along_k, 1)) {
    return HIPBLASLT_MATMUL_MATRIX_SCALE_VEC32_UE8M0;
  }
  throw Unsupported(
      "of block scales, hipBLASLt is given only mx32's, with K contiguous in A and B");
}
#endif

inline bool takes_bias_type(const GemmProblem& p, DataType bias) {
  return bias == p.output || bias == info(p.input).accumulator;
}

}  // namespace profiler::vendor
