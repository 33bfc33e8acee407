// Every kernel of the instance tables, compiled once for ckProfiler and the tests.
#pragma once

#include <span>

#include "ck/device/select.hpp"
#include "ck/permute/call.hpp"

namespace ck::inline v1::detail {

inline constexpr DataType gemm_inputs[] = {DataType::f16, DataType::bf16, DataType::f32,
                                           DataType::f64, DataType::i8,   DataType::c32,
                                           DataType::c64};

// The instances that ck::gemm chooses among, for all targets of the build.
std::span<const GemmInstance> built_instances(Signature signature);

// ck::permute, for f16 and f32 alone.
Status run_permute(const PermuteCall& call);

}  // namespace ck::inline v1::detail
