// What the runtimes tell about how long device memory lives, and how long a graph needs it.
#pragma once

#include <hip/hip_runtime.h>

#include <atomic>
#include <memory>

#include "ck/core/macros.hpp"

#if defined(CK_BACKEND_CUDA)
#include <cuda.h>
#endif

namespace ck::inline v1::detail::arch {

// A number that no other allocation of the process ever has; 0 if the memory has been freed.
inline unsigned long long allocation_id(void* data) {
  unsigned long long id = 0;
#if defined(CK_BACKEND_CUDA)
  // Found through the runtime, so that programs need not link the driver.
  static const auto get_attribute = [] {
    void* function = nullptr;
    cudaGetDriverEntryPointByVersion("cuPointerGetAttribute", &function, 12000, cudaEnableDefault);
    return reinterpret_cast<decltype(&cuPointerGetAttribute)>(function);
  }();
  get_attribute(&id, CU_POINTER_ATTRIBUTE_BUFFER_ID, reinterpret_cast<CUdeviceptr>(data));
#else
  if (hipPointerGetAttribute(&id, HIP_POINTER_ATTRIBUTE_BUFFER_ID, data) != hipSuccess) {
    static_cast<void>(hipGetLastError());
  }
#endif
  return id;
}

// Has the flag cleared once the graph that a stream is capturing can never run again. HIP cannot
// tell that: hipGraphExecUpdate lets a graph's kernels outlive its user objects. There the flag
// stays set.
inline void clear_when_graph_ends([[maybe_unused]] hipStream_t stream,
                                  [[maybe_unused]] const std::shared_ptr<std::atomic<bool>>& flag) {
#if defined(CK_BACKEND_CUDA)
  using Flag = std::shared_ptr<std::atomic<bool>>;
  const auto clear = [](void* held) {
    *std::unique_ptr<Flag>(static_cast<Flag*>(held))->get() = false;
  };
  cudaStreamCaptureStatus status{};
  cudaGraph_t graph = nullptr;
  cudaUserObject_t object = nullptr;
  if (cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph) == cudaSuccess &&
      cudaUserObjectCreate(&object, new Flag(flag), clear, 1, cudaUserObjectNoDestructorSync) ==
          cudaSuccess) {
    cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove);
  }
#endif
}

}  // namespace ck::inline v1::detail::arch
