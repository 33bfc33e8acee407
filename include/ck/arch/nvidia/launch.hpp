// Kernel entry, thread ids and barriers on Hopper.
#pragma once

#include <hip/hip_runtime.h>

#include <cstddef>

#include "ck/arch/device.hpp"

namespace ck::inline v1::detail::arch {

CK_DEVICE int thread_index() { return static_cast<int>(threadIdx.x); }
CK_DEVICE int block_index() { return static_cast<int>(blockIdx.x); }
CK_DEVICE int block_index_x() { return block_index(); }
CK_DEVICE int uniform(int value) { return __shfl_sync(~0U, value, 0); }
// Unlike __syncthreads(), this lets waves meet at different places in the code, as in ping-pong.
CK_DEVICE void barrier() { __barrier_sync(0); }
CK_DEVICE void wave_barrier() { __syncwarp(); }

template <int Lanes>
CK_DEVICE int wave_index() {
  return uniform(static_cast<int>(threadIdx.x / Lanes));
}

// Kernels are launched to overlap their set-up with the end of the kernel before. That set-up can
// start once each block of that kernel has allowed it.
CK_DEVICE void await_previous_kernel() { asm volatile("griddepcontrol.wait;" ::: "memory"); }
CK_DEVICE void start_next_kernel() { asm volatile("griddepcontrol.launch_dependents;"); }

CK_DEVICE void begin_kernel() {
  await_previous_kernel();
  start_next_kernel();
}

inline constexpr TargetSet possible_targets = Target::sm_90;
CK_DEVICE bool runs_on(Target /*possible*/) { return true; }

template <class T>
CK_DEVICE const T* read_only(const T* pointer) {
  return pointer;
}

template <int Bytes>
CK_DEVICE std::byte* shared_memory() {
  extern __shared__ __align__(1024) std::byte memory[];
  return memory;
}

template <class Kernel>
__global__ __launch_bounds__(Kernel::threads,
                             Kernel::occupancy) void entry(const __grid_constant__ Kernel kernel) {
  kernel.run();
}

// The newest node that a stream has captured, if there is just one.
struct CapturedNode {
  unsigned long long capture = 0;  // 0 if the stream is not capturing.
  cudaGraphNode_t node = nullptr;

  static CapturedNode newest_of(hipStream_t stream) {
    cudaStreamCaptureStatus status{};
    unsigned long long id = 0;
    const cudaGraphNode_t* nodes = nullptr;
    const cudaGraphEdgeData* edges = nullptr;
    std::size_t count = 0;
#if CUDART_VERSION < 13000
    const auto get_capture_info = cudaStreamGetCaptureInfo_v3;
#else
    const auto get_capture_info = cudaStreamGetCaptureInfo;
#endif
    if (get_capture_info(stream, &status, &id, nullptr, &nodes, &edges, &count) != cudaSuccess ||
        status != cudaStreamCaptureStatusActive) {
      return {};
    }
    return {id, count == 1 ? nodes[0] : nullptr};
  }
  friend bool operator==(const CapturedNode&, const CapturedNode&) = default;
};

inline thread_local CapturedNode own_newest_node;

// An early start saves a microsecond after a kernel that allows it, as ours do. After any other, it
// costs a fifth of one in a graph. Only a capture can tell which kernel came before.
inline bool gains_by_early_start(hipStream_t stream) {
  const CapturedNode newest = CapturedNode::newest_of(stream);
  return newest.capture == 0 || newest == own_newest_node;
}

template <class Kernel>
Status launch(const Kernel& kernel, int workgroups, hipStream_t stream,
              LaunchOptions options = {}) {
  if constexpr (Kernel::lds_bytes > 48 * 1024) {
    const cudaError_t error = cudaFuncSetAttribute(
        entry<Kernel>, cudaFuncAttributeMaxDynamicSharedMemorySize, Kernel::lds_bytes);
    if (error != cudaSuccess) return check(error, "reserving shared memory");
  }
  cudaLaunchAttribute attributes[2]{};
  attributes[0].id = cudaLaunchAttributeProgrammaticStreamSerialization;
  attributes[0].val.programmaticStreamSerializationAllowed =
      options.starts_early && gains_by_early_start(stream) ? 1 : 0;
  attributes[1].id = cudaLaunchAttributeClusterDimension;
  attributes[1].val.clusterDim = {static_cast<unsigned>(options.cluster), 1, 1};
  const cudaLaunchConfig_t config{.gridDim = dim3(workgroups),
                                  .blockDim = dim3(Kernel::threads),
                                  .dynamicSmemBytes = Kernel::lds_bytes,
                                  .stream = stream,
                                  .attrs = attributes,
                                  .numAttrs = options.cluster > 1 ? 2U : 1U};
  Status status = check(cudaLaunchKernelEx(&config, entry<Kernel>, kernel), "launching a kernel");
  own_newest_node = CapturedNode::newest_of(stream);
  return status;
}

}  // namespace ck::inline v1::detail::arch
