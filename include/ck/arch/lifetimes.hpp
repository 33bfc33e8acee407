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
  if (get_attribute != nullptr) {
    get_attribute(&id, CU_POINTER_ATTRIBUTE_BUFFER_ID, reinterpret_cast<CUdeviceptr>(data));
  }
#else
  if (hipPointerGetAttribute(&id, HIP_POINTER_ATTRIBUTE_BUFFER_ID, data) != hipSuccess) {
    static_cast<void>(hipGetLastError());
  }
#endif
  return id;
}

// Whether a handle means another stream in each thread.
inline bool is_per_thread(hipStream_t stream) {
#if defined(HIP_API_PER_THREAD_DEFAULT_STREAM) || defined(CUDA_API_PER_THREAD_DEFAULT_STREAM)
  if (stream == nullptr) return true;
#endif
  return stream == hipStreamPerThread;
}

// hipEventQuery looks at the stream that the event was recorded on. It ends that stream's capture
// if one has begun since, and reads freed memory if the stream has been destroyed.
#if defined(CK_BACKEND_CUDA)
inline constexpr bool event_queries_are_harmless = true;
#else
inline constexpr bool event_queries_are_harmless = false;
#endif

// Whether an event that was recorded on a stream has completed; false if it is unsafe to ask.
inline bool has_completed(hipEvent_t event, hipStream_t stream) {
  hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
  // HIP checks a handle against its list of streams, and fails for one that is gone.
  const bool may_ask =
      event_queries_are_harmless ||
      (!is_per_thread(stream) && hipStreamGetCaptureInfo(stream, &status, nullptr) == hipSuccess &&
       status == hipStreamCaptureStatusNone);
  if (may_ask && hipEventQuery(event) == hipSuccess) return true;
  static_cast<void>(hipGetLastError());
  return false;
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
