// C = A B in fp16 on the matrix units, from allocation to result: the example to start from.
#include <hip/hip_runtime.h>

#include <ck/gemm.hpp>

#include "support.hpp"

using ck::half_t;
using example::check;

// Each workgroup computes 256 x 128 of C with 4 x 2 waves, and holds two 32-deep K tiles in LDS.
constexpr ck::GemmConfig config{.tile = {256, 128, 32}, .waves = {4, 2}, .stages = 2};

int main(int argc, char** argv) {
  auto host = example::HostGemm::from_arguments<half_t>(argc, argv, ck::Order::row_major,
                                                        ck::Order::col_major);

  const auto gemm = [&](const half_t* pa, const half_t* pb, half_t* pc, hipStream_t stream) {
    const auto a = ck::row_major(pa, host.m, host.k, host.lda);
    const auto b = ck::col_major(pb, host.k, host.n, host.ldb);
    const auto c = ck::row_major(pc, host.m, host.n, host.ldc);
    // The config loads 16 bytes at a time. Inputs that do not allow that are copied first, and
    // refused if there is no memory for the copies.
    if (ck::Status status = ck::gemm<config>(a, b, c, {.stream = stream})) return status;
    return ck::gemm<example::unaligned(config)>(a, b, c, {.stream = stream});
  };

  half_t* a = nullptr;
  half_t* b = nullptr;
  half_t* c = nullptr;
  hipStream_t stream = nullptr;
  check(hipMalloc(&a, host.a.size()));
  check(hipMalloc(&b, host.b.size()));
  check(hipMalloc(&c, host.c.size()));
  check(hipStreamCreate(&stream));
  check(hipMemcpy(a, host.a.data(), host.a.size(), hipMemcpyHostToDevice));
  check(hipMemcpy(b, host.b.data(), host.b.size(), hipMemcpyHostToDevice));
  check(hipMemcpy(c, host.c.data(), host.c.size(), hipMemcpyHostToDevice));

  check(gemm(a, b, c, stream));
  check(hipStreamSynchronize(stream));
  check(hipMemcpy(host.c.data(), c, host.c.size(), hipMemcpyDeviceToHost));

  check(hipStreamDestroy(stream));
  for (half_t* matrix : {a, b, c}) check(hipFree(matrix));
  return host.report<half_t>(config, gemm);
}
