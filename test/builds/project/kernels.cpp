// A product, and a kernel of the user's own that needs ROCm's device library.
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

#include <ck/gemm.hpp>
#include <cstdio>

#if !defined(CK_BACKEND_HIP)
#error "a HIP project got another back end"
#endif

__global__ void squash(float* x) { x[threadIdx.x] = tanhf(x[threadIdx.x]); }

int run() {
  constexpr ck::GemmConfig config{.tile = {32, 32, 32}};
  constexpr int size = 32;
  __half* in = nullptr;
  float* out = nullptr;
  static_cast<void>(hipMalloc(&in, sizeof *in * size * size));
  static_cast<void>(hipMalloc(&out, sizeof *out * size * size));
  if (in == nullptr || out == nullptr) {
    std::puts("no GPU was found");
    return 1;
  }
  const ck::Status status = ck::gemm<config>(
      ck::row_major(in, size, size), ck::col_major(in, size, size), ck::row_major(out, size, size));
  if (status) squash<<<1, size>>>(out);
  std::puts(status ? "launched" : status.message().c_str());
  return status && hipDeviceSynchronize() == hipSuccess ? 0 : 1;
}
