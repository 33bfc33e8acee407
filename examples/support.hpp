// Gives host_problem.hpp the types of a program's own matrices.
#pragma once

#include <ck/gemm.hpp>
#include <string>

#include "host_problem.hpp"

namespace example {

// The same config, for any pointers and strides.
constexpr ck::GemmConfig unaligned(ck::GemmConfig config) {
  config.aligned = false;
  return config;
}

class HostGemm : public HostProblem {
 public:
  using HostProblem::HostProblem;

  template <class T>
  static HostGemm from_arguments(int argc, char** argv, ck::Order a_order, ck::Order b_order) {
    return {argc, argv, Element::of<T>(), a_order == ck::Order::row_major,
            b_order == ck::Order::row_major};
  }

  // Times gemm(a, b, c, stream), which runs `config` or else its unaligned twin, and checks `c`.
  // Returns the exit status.
  template <class T, class F>
  [[nodiscard]] int report(const ck::GemmConfig& config, const F& gemm) const {
    std::string name = kernel_name<T>(config);
    if (name.empty()) name = kernel_name<T>(unaligned(config));
    if (name.empty()) name = "no kernel";  // C is empty.
    return time_and_check(name, [&](const void* pa, const void* pb, void* pc, hipStream_t stream) {
      return gemm(static_cast<const T*>(pa), static_cast<const T*>(pb), static_cast<T*>(pc),
                  stream);
    });
  }

 private:
  // The query reads no memory, so the host's copies can stand in for the device's.
  template <class T>
  [[nodiscard, gnu::cold]] std::string kernel_name(const ck::GemmConfig& config) const {
    const auto* pa = reinterpret_cast<const T*>(a.data());
    const auto* pb = reinterpret_cast<const T*>(b.data());
    auto* pc = reinterpret_cast<T*>(const_cast<std::byte*>(c.data()));
    const auto with = [&](const auto& view_a) {
      const auto view_c = ck::row_major(pc, m, n, ldc);
      return b_is_row_major
                 ? ck::gemm_kernel_name(config, view_a, ck::row_major(pb, k, n, ldb), view_c)
                 : ck::gemm_kernel_name(config, view_a, ck::col_major(pb, k, n, ldb), view_c);
    };
    return a_is_row_major ? with(ck::row_major(pa, m, k, lda)) : with(ck::col_major(pa, m, k, lda));
  }
};

}  // namespace example
