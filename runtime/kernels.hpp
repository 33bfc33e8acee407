// The compiled kernels of one key, wherever they were compiled.
#pragma once

#include <optional>
#include <span>

#include "ck/host/quantized_output.hpp"
#include "ck/host/routes.hpp"
#include "ck/host/tuned.hpp"
#include "ck/kernel/permute/call.hpp"
#include "runtime/key.hpp"

namespace ck::inline v1::runtime {

using detail::AnyMatrix;
using detail::Argument;
using detail::QuantizedOutput;

// A GEMM's key has instances, and any other the functions of its kind. The module of a tuning table
// has no key, but rows.
struct Kernels {
  std::span<const GemmInstance> instances{};
  Status (*permute)(const detail::PermuteCall&) = nullptr;
  Status (*quantize)(const Argument&, const QuantizedOutput&, bool, hipStream_t) = nullptr;
  Status (*repack)(const Argument&, const Argument&, hipStream_t) = nullptr;
  Status (*route_int32)(const AnyMatrix&, const Routes&, hipStream_t) = nullptr;
  Status (*route_int64)(const AnyMatrix&, const Routes&, hipStream_t) = nullptr;
  Status (*combine)(const Argument&, const Argument&, const Routes&, const Argument&,
                    hipStream_t) = nullptr;
  const detail::TunedRows* tuned_rows = nullptr;
};

// A program links one of three definitions: ck_no_kernels, ck_few_kernels or ck_package_kernels.
std::optional<Kernels> built_in(const Key& key, detail::Target target);

}  // namespace ck::inline v1::runtime
