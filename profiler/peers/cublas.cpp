// Plain cuBLAS.
#include "peers/cublas_names.hpp"

namespace profiler {
namespace {

using namespace vendor;

// Kept to the end: static destructors may run after the driver has shut down.
cublasHandle_t handle() {
  static const cublasHandle_t created = [] {
    cublasHandle_t handle = nullptr;
    need(status_of(cublasCreate(&handle)));
    return handle;
  }();
  return created;
}

ck::Status run(const Blas& blas, const Operands& given) {
  const GemmProblem& p = blas.p;
  const Operands x = blas.arrange(given);
  // In this order: setting the stream resets the workspace.
  if (ck::Status s = status_of(cublasSetStream(handle(), x.stream)); !s) return s;
  if (ck::Status s = status_of(cublasSetWorkspace(handle(), x.workspace, x.workspace_bytes)); !s) {
    return s;
  }
  const cudaDataType_t in = type_of(p.input), out = type_of(p.output);
  const cublasOperation_t op_a = operation(blas, p.a), op_b = operation(blas, p.b);
  const int m = int(p.m), n = int(p.n), k = int(p.k);
  const int lda = int(p.a.ld), ldb = int(p.b.ld), ldd = int(p.d.ld);
  if (p.batch == 1) {
    return status_of(cublasGemmEx(handle(), op_a, op_b, m, n, k, blas.alpha.data(), x.a, in, lda,
                                  x.b, in, ldb, blas.beta.data(), x.d, out, ldd,
                                  compute_type(p.input), CUBLAS_GEMM_DEFAULT));
  }
  return status_of(cublasGemmStridedBatchedEx(
      handle(), op_a, op_b, m, n, k, blas.alpha.data(), x.a, in, lda, p.a.batch_stride, x.b, in,
      ldb, p.b.batch_stride, blas.beta.data(), x.d, out, ldd, p.d.batch_stride, int(p.batch),
      compute_type(p.input), CUBLAS_GEMM_DEFAULT));
}

}  // namespace

Kernel blas_kernel(const Problem& problem) {
  const Blas blas(problem.gemm());
  const GemmProblem& p = blas.p;
  blas.need_plain("cuBLAS");
  if (p.reads_c() && !overwrites_c(problem)) throw Unsupported("cuBLAS has no C apart from D");
  handle();
  return {[=](const Operands& x) { return run(blas, x); }, offered_workspace, "cuBLAS"};
}

}  // namespace profiler
