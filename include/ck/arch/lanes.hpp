// What threads can combine without a barrier between them: a maximum over neighbouring lanes, and a
// sum in LDS. Neither depends on whether a wave has 32 lanes or 64.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ck/arch/arch.hpp"

namespace ck::inline v1::detail::arch {

// The most lanes that max_over_lanes() takes.
inline constexpr int most_lanes_together = 32;

#if defined(CK_BACKEND_EMU)

template <int Lanes>
std::uint32_t max_over_lanes(std::uint32_t value, emu::Site site = emu::Site::current()) {
  static_assert(is_power_of_two(Lanes) && Lanes <= most_lanes_together);
  std::uint32_t* const own = &value;
  const auto combine = [](std::span<const emu::Lane> wave) {
    const auto of = [&](int lane) -> std::uint32_t& {
      return **static_cast<std::uint32_t* const*>(wave[lane].operands);
    };
    const auto lanes = static_cast<int>(wave.size());
    for (int lane = 0; lane < lanes; ++lane)
      of(lane & -Lanes) = max_of(of(lane & -Lanes), of(lane));
    for (int lane = 0; lane < lanes; ++lane) of(lane) = of(lane & -Lanes);
  };
  emu::Workgroup::running->join_wave(combine, static_cast<const void*>(&own), site);
  return value;
}

// The checker sees all additions as the writes of one further thread. So they race with any plain
// access, but not with each other.
inline void lds_add(std::byte* to, std::uint32_t value, emu::Site site = emu::Site::current()) {
  emu::Workgroup& workgroup = *emu::Workgroup::running;
  const emu::LdsAccess access{workgroup.launch->threads, to - workgroup.lds, sizeof value, true,
                              site};
  if (emu::checked() && !workgroup.checker.allows(access))
    workgroup.fail("an addition in LDS " + workgroup.checker.fault(), site);
  std::uint32_t sum = 0;
  std::memcpy(&sum, to, sizeof sum);
  sum += value;
  std::memcpy(to, &sum, sizeof sum);
}

#else

// Each aligned group of so many lanes gets its largest value. The whole wave must call this.
template <int Lanes>
CK_DEVICE std::uint32_t max_over_lanes(std::uint32_t value) {
  static_assert(is_power_of_two(Lanes) && Lanes <= most_lanes_together);
  if constexpr (Lanes == 1) {
    return value;
  } else {
#if defined(CK_BACKEND_CUDA)
    const std::uint32_t other = __shfl_xor_sync(~0U, value, Lanes / 2);
#else
    // The pattern keeps all five bits of a lane's number, and then flips one.
    const std::uint32_t other =
        __builtin_amdgcn_ds_swizzle(static_cast<int>(value), Lanes / 2 << 10 | 0x1f);
#endif
    return max_over_lanes<Lanes / 2>(max_of(value, other));
  }
}

// It is atomic within the workgroup.
CK_DEVICE void lds_add(std::byte* to, std::uint32_t value) {
#if defined(CK_BACKEND_CUDA)
  atomicAdd(reinterpret_cast<unsigned*>(to), value);
#else
  __hip_atomic_fetch_add(reinterpret_cast<std::uint32_t*>(to), value, __ATOMIC_RELAXED,
                         __HIP_MEMORY_SCOPE_WORKGROUP);
#endif
}

#endif

CK_DEVICE int count_ones(std::uint32_t word) {
#if defined(__CUDA_ARCH__)
  return __popc(word);
#else
  return __builtin_popcount(word);
#endif
}

}  // namespace ck::inline v1::detail::arch
