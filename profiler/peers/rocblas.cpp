// rocBLAS, with the kernel that it picks. It has no stable way to list others.
#include <fmt/format.h>
#include <rocblas/rocblas.h>

#include "peers/blas.hpp"

namespace profiler {
namespace {

ck::Status status_of(rocblas_status status) {
  if (status == rocblas_status_success) return {};
  return ck::Status::error(fmt::format("rocBLAS: {}", rocblas_status_to_string(status)));
}

rocblas_datatype rocblas_type(DataType type) {
  constexpr rocblas_datatype types[] = {rocblas_datatype_f16_r, rocblas_datatype_bf16_r,
                                        rocblas_datatype_f32_r, rocblas_datatype_f64_r,
                                        rocblas_datatype_i8_r,  rocblas_datatype_i32_r,
                                        rocblas_datatype_f32_c, rocblas_datatype_f64_c};
  return types[static_cast<int>(type)];
}

ck::Status run(rocblas_handle handle, const Blas& blas, const Operands& given) {
  const GemmProblem& p = blas.p;
  const Operands x = blas.arrange(given);
  if (ck::Status s = status_of(rocblas_set_stream(handle, x.stream)); !s) return s;
  // Without a workspace it may allocate, which a graph capture forbids.
  const rocblas_status lent = rocblas_set_workspace(handle, x.workspace, x.workspace_bytes);
  if (ck::Status s = status_of(lent); !s) return s;

  const auto operation = [&](const Storage& input) {
    return blas.operation(input, rocblas_operation_none, rocblas_operation_transpose,
                          rocblas_operation_conjugate_transpose);
  };
  const rocblas_datatype in = rocblas_type(p.input), out = rocblas_type(p.output);
  return status_of(rocblas_gemm_strided_batched_ex(
      handle, operation(p.a), operation(p.b), int(p.m), int(p.n), int(p.k), blas.alpha.data(), x.a,
      in, int(p.a.ld), p.a.batch_stride, x.b, in, int(p.b.ld), p.b.batch_stride, blas.beta.data(),
      x.c, out, int(p.c.ld), p.c.batch_stride, x.d, out, int(p.d.ld), p.d.batch_stride,
      int(p.batch), rocblas_type(info(p.input).accumulator), rocblas_gemm_algo_standard,
      /*solution_index=*/0, rocblas_gemm_flags_none));
}

}  // namespace

Kernel blas_kernel(const Problem& problem) {
  const Blas blas(problem.gemm());
  blas.need_plain("rocBLAS");

  // A handle for each problem: it queries its last stream, and ours do not outlive a problem. The
  // calls for a problem's experts share one.
  static std::weak_ptr<std::remove_pointer_t<rocblas_handle>> in_use;
  auto handle = in_use.lock();
  if (!handle) {
    rocblas_handle created = nullptr;
    need(status_of(rocblas_create_handle(&created)));
    handle.reset(created, rocblas_destroy_handle);
    in_use = handle;
  }
  return {[=](const Operands& x) { return run(handle.get(), blas, x); }, offered_workspace,
          "rocBLAS"};
}

}  // namespace profiler
