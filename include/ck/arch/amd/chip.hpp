// The chip that this pass of the compiler builds for.
#pragma once

#include "ck/arch/target.hpp"

namespace ck::inline v1::detail::arch {

#if defined(__HIP_DEVICE_COMPILE__)
inline constexpr TargetSet compiling_for = target_named(__amdgcn_processor__);
#else
inline constexpr TargetSet compiling_for{};
#endif

constexpr bool compiling_for_any(TargetSet targets) { return !(compiling_for & targets).empty(); }

}  // namespace ck::inline v1::detail::arch
