// Kernel entry, thread ids and barriers on AMD GPUs.
#pragma once

#include <hip/hip_runtime.h>

#include "ck/arch/chips.hpp"
#include "ck/arch/device.hpp"
#include "ck/core/math.hpp"

namespace ck::inline v1::detail::arch {

// The ballot of 32 lanes exists only where waves have 32. Clang 22 has no macro for their size.
#if __clang_major__ >= 18
inline constexpr bool waves_of_32 = __has_builtin(__builtin_amdgcn_ballot_w32);
#else
inline constexpr bool waves_of_32 = __AMDGCN_WAVEFRONT_SIZE == 32;
#endif
static_assert(waves_of_32 || !compiling_for_any(targets::with_wmma),
              "compile without -mwavefrontsize64, as ckgemm's WMMA kernels need waves of 32 lanes");

CK_DEVICE int thread_index() { return static_cast<int>(__builtin_amdgcn_workitem_id_x()); }

CK_DEVICE int block_index_x() { return static_cast<int>(__builtin_amdgcn_workgroup_id_x()); }

// The dispatch counts threads in 32 bits along x, so launch() folds longer grids into y.
inline constexpr int grid_width = 1 << 21;

CK_DEVICE int block_index() {
  return static_cast<int>(__builtin_amdgcn_workgroup_id_y()) * grid_width + block_index_x();
}

CK_DEVICE int uniform(int value) { return __builtin_amdgcn_readfirstlane(value); }

CK_DEVICE void await_previous_kernel() {}
CK_DEVICE void begin_kernel() {}

inline constexpr TargetSet possible_targets = compiling_for;
CK_DEVICE bool runs_on(Target /*possible*/) { return true; }

// The intrinsic by its own name, as it has no builtin.
__device__ void s_wait_dscnt(short count) __asm("llvm.amdgcn.s.wait.dscnt");

// Waits for LDS alone, so that global loads stay in flight. The barrier itself is in assembly: on
// many chips, compilers before clang 22 wait for those loads at any barrier or fence that they see.
// The wait is not, so that the compiler knows of it and adds none of its own for LDS.
CK_DEVICE void barrier() {
  if constexpr (compiling_for_any(Target::unknown)) {
    // Only the compiler knows this chip's instructions.
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
  } else if constexpr (compiling_for_any(Target::rdna4 | Target::gfx125)) {
    asm volatile("" ::: "memory");
    s_wait_dscnt(0);
    asm volatile("s_barrier_signal -1\n\ts_barrier_wait -1" ::: "memory");
  } else {
    constexpr int lgkmcnt_0 = compiling_for_any(Target::rdna3) ? 0xfc07 : 0xc07f;
    asm volatile("" ::: "memory");
    __builtin_amdgcn_s_waitcnt(lgkmcnt_0);
    asm volatile("s_barrier" ::: "memory");
  }
}

// LDS serves one wave's accesses in order, so this only restrains the compiler.
CK_DEVICE void wave_barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

// With -mwavefrontsize64, one hardware wave holds two waves of a kernel that was planned for 32.
template <int Lanes>
CK_DEVICE int wave_index() {
  const int index = static_cast<int>(static_cast<unsigned>(thread_index()) / Lanes);
  return Lanes == (waves_of_32 ? 32 : 64) ? uniform(index) : index;
}

template <int Bytes>
CK_DEVICE std::byte* shared_memory() {
  __attribute__((shared, aligned(256))) static std::byte memory[Bytes];
  return memory;
}

template <class Kernel>
__global__ __attribute__((amdgpu_flat_work_group_size(1, Kernel::threads))) void entry(
    const Kernel kernel, const int workgroups) {
  if constexpr (compiling_for_any(Kernel::targets)) {
    if (thread_index() >= Kernel::threads) __builtin_unreachable();
    if (block_index() < workgroups) kernel.run();
  } else {
    __builtin_trap();
  }
}

template <class Kernel>
Status launch(Kernel kernel, int workgroups, hipStream_t stream, LaunchOptions /*options*/ = {}) {
  const dim3 grid(min_of(workgroups, grid_width), ceil_div(workgroups, grid_width));
  void* arguments[] = {&kernel, &workgroups};
  return check(hipLaunchKernel(reinterpret_cast<const void*>(&entry<Kernel>), grid,
                               dim3(Kernel::threads), arguments, 0, stream),
               "launching a kernel");
}

}  // namespace ck::inline v1::detail::arch
