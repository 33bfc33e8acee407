// hipblaslt.h includes a header of this name, which Debian's libhipblaslt-dev does not bring with
// it. These are the values of hipBLAS's interface that we use. The real header goes first.
#pragma once

enum hipblasStatus_t : int { HIPBLAS_STATUS_SUCCESS = 0 };
enum hipblasOperation_t : int { HIPBLAS_OP_N = 111, HIPBLAS_OP_T = 112, HIPBLAS_OP_C = 113 };
enum hipblasComputeType_t : int {
  HIPBLAS_COMPUTE_32F = 2,
  HIPBLAS_COMPUTE_64F = 7,
  HIPBLAS_COMPUTE_32I = 9,
};
