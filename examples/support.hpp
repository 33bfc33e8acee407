// What the examples have in common and a real program would do its own way: reading arguments,
// making inputs, checking the result and timing the call.
#pragma once

#include <hip/hip_runtime.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "ck/core/status.hpp"
#include "ck/kernel/common/config.hpp"
#include "harness/distribution.hpp"
#include "problem.hpp"

namespace example {

// Each prints the cause of a failure, and ends the program.
void check(hipError_t error);
void check(const ck::Status& status);

using DeviceCopy = std::unique_ptr<void, void (*)(void*)>;
DeviceCopy copy_to_device(const std::vector<std::byte>& host);

// The same config, for any pointers and strides.
constexpr ck::GemmConfig unaligned(ck::GemmConfig config) {
  config.aligned = false;
  return config;
}

// C = A B on the host, with a row-major C. The arguments are [verify init time [M N K sA sB sC]].
class HostGemm {
 public:
  // Ends the program if the arguments are bad, or if there is no device.
  template <class T>
  static HostGemm from_arguments(int argc, char** argv, ck::Order a_order, ck::Order b_order) {
    return {argc, argv, {ck::detail::data_type<T>, a_order, b_order}};
  }

  // Times gemm(a, b, c, stream), which runs `config`, and checks `c`. Returns the exit status.
  template <class T, class F>
  [[nodiscard]] int report(const ck::GemmConfig& config, const F& gemm) const {
    return report(config, [&](const void* in_a, const void* in_b, void* out, hipStream_t stream) {
      return gemm(static_cast<const T*>(in_a), static_cast<const T*>(in_b), static_cast<T*>(out),
                  stream);
    });
  }

  std::int64_t m = 0, n = 0, k = 0;
  std::int64_t lda = 0, ldb = 0, ldc = 0;
  std::vector<std::byte> a, b, c;

 private:
  using Launch = std::function<ck::Status(const void*, const void*, void*, hipStream_t)>;

  HostGemm(int argc, char** argv, ck::detail::Signature signature);
  void parse(int argc, char** argv, ck::detail::Signature signature);
  [[nodiscard]] int report(const ck::GemmConfig& config, const Launch& launch) const;
  [[nodiscard]] double time(const Launch& launch) const;

  profiler::Problem problem_;
  profiler::Inputs inputs_;
  std::vector<profiler::Region> sample_;  // What the emulator runs, if not all of it.
  bool verify_ = true;
  int runs_ = 0;  // 0 for no timing, and 1 for as many as the timer likes.
};

}  // namespace example
