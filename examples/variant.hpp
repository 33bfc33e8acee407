// The steps of gemm_xdl.cpp for any type, config and layout, so that a variant states only those.
#pragma once

#include <ck/gemm.hpp>

#include "support.hpp"

namespace example {

template <class T, ck::GemmConfig Config, ck::Order OrderA, ck::Order OrderB>
int run_variant(int argc, char** argv) {
  auto host = HostGemm::from_arguments<T>(argc, argv, OrderA, OrderB);
  const auto gemm = [&](const T* pa, const T* pb, T* pc, hipStream_t stream) {
    const ck::Matrix<const T, OrderA> a{pa, host.m, host.k, host.lda};
    const ck::Matrix<const T, OrderB> b{pb, host.k, host.n, host.ldb};
    const auto c = ck::row_major(pc, host.m, host.n, host.ldc);
    if (ck::Status status = ck::gemm<Config>(a, b, c, {.stream = stream})) return status;
    return ck::gemm<unaligned(Config)>(a, b, c, {.stream = stream});
  };

  const DeviceCopy a = copy_to_device(host.a);
  const DeviceCopy b = copy_to_device(host.b);
  const DeviceCopy c = copy_to_device(host.c);
  check(gemm(static_cast<const T*>(a.get()), static_cast<const T*>(b.get()),
             static_cast<T*>(c.get()), nullptr));
  check(hipMemcpy(host.c.data(), c.get(), host.c.size(), hipMemcpyDeviceToHost));
  return host.template report<T>(Config, gemm);
}

}  // namespace example
