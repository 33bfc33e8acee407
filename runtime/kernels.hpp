// The compiled kernels of one key, wherever they were compiled.
#pragma once

#include <optional>
#include <span>

#include "ck/kernel/permute/call.hpp"
#include "runtime/key.hpp"

namespace ck::inline v1::runtime {

// A GEMM's key has instances, and a permute's has the function.
struct Kernels {
  std::span<const GemmInstance> instances{};
  Status (*permute)(const detail::PermuteCall&) = nullptr;
};

// A program links one of two definitions: ck_few_kernels, or ck_package_kernels.
std::optional<Kernels> built_in(const Key& key, detail::Target target);

}  // namespace ck::inline v1::runtime
