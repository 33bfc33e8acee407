// The HIP calls that ckgemm and its examples make, on the CPU. Each built chip is one device, and
// CK_EMU_TARGET names the one that threads start on. Work is done at once, unless it is captured.
#pragma once

#include "ck/core/hide_macros.hpp"
#include "ck/core/require_cpp20.hpp"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "ck/arch/chips.hpp"
#include "ck/arch/emu/allocations.hpp"
#include "ck/arch/emu/settings.hpp"

// NOLINTBEGIN(*-reserved-identifier): HIP's names, for users' functors.
#define __device__
#define __host__
// NOLINTEND(*-reserved-identifier)

enum hipError_t {
  hipSuccess,
  hipErrorInvalidValue,
  hipErrorOutOfMemory,
  hipErrorInvalidDevice,
  hipErrorNoDevice,
  hipErrorLaunchFailure,
};
enum hipMemcpyKind {
  hipMemcpyHostToDevice,
  hipMemcpyDeviceToHost,
  hipMemcpyDeviceToDevice,
  hipMemcpyDefault,
};
enum hipStreamCaptureMode { hipStreamCaptureModeGlobal, hipStreamCaptureModeRelaxed };
enum hipStreamCaptureStatus { hipStreamCaptureStatusNone, hipStreamCaptureStatusActive };
enum hipPointer_attribute { HIP_POINTER_ATTRIBUTE_BUFFER_ID };
inline constexpr unsigned hipStreamNonBlocking = 1, hipEventDisableTiming = 2;

struct hipDeviceProp_t {
  char name[256];
  char gcnArchName[256];
  int multiProcessorCount;
  int l2CacheSize;
};

namespace ck::inline v1::detail::emu {

using Graph = std::vector<std::function<hipError_t()>>;

struct Stream {
  Graph* capture = nullptr;
  unsigned long long capture_id = 0;
  bool is_invalidated = false;  // Whether its capture will fail.
};
inline thread_local Stream per_thread_stream;

// HIP tells a destroyed stream from a live one in some calls, and so must this.
class LiveStreams {
 public:
  void set(Stream* stream, bool is_live) {
    const std::scoped_lock lock(mutex_);
    if (is_live) streams_.insert(stream);
    if (!is_live) streams_.erase(stream);
  }
  bool contains(Stream* stream) {
    const std::scoped_lock lock(mutex_);
    return stream == nullptr || stream == &per_thread_stream || streams_.contains(stream);
  }

 private:
  std::mutex mutex_;
  std::set<Stream*> streams_;
};
// It is never destroyed, as static objects may own streams.
inline LiveStreams& live_streams() {
  static auto& streams = *new LiveStreams;
  return streams;
}

struct Event {
  std::chrono::steady_clock::time_point time;
  Stream* stream = nullptr;
};

inline hipError_t enqueue(Stream* stream, std::function<hipError_t()> work) {
  if (stream == nullptr || stream->capture == nullptr) return work();
  stream->capture->push_back(std::move(work));
  return hipSuccess;
}

// The chip whose device runs the code of one of built_chips. For a generic target that is the chip
// that CK_EMU_TARGET names, or else the first that it serves; empty if it serves none.
inline std::string_view chip_running(std::string_view built) {
  if (!built.ends_with("generic")) return built;
  const std::string_view wanted = environment("CK_EMU_TARGET");
  std::string_view found;
  for (const Chip& chip : chip_rows::table) {
    if (chip.generic != built || built_chip_for(chip.name) != built) continue;
    if (found.empty() || chip.name == wanted) found = chip.name;
  }
  return found;
}

// One for each device.
inline const std::vector<std::string_view>& chips() {
  static const auto all = [] {
    std::vector<std::string_view> names;
    for_each_built_chip([&](std::string_view built) {
      if (const std::string_view chip = chip_running(built); !chip.empty()) names.push_back(chip);
    });
    return names;
  }();
  return all;
}

// -1 if CK_EMU_TARGET names a chip that was not built.
inline int first_device() {
  const std::string_view wanted = environment("CK_EMU_TARGET");
  int index = 0;
  for (const std::string_view chip : chips()) {
    if (wanted.empty() || wanted == chip || wanted == built_chip_for(chip)) return index;
    ++index;
  }
  return -1;
}

inline thread_local int device_index = first_device();
inline thread_local std::string last_fault;  // What the latest failed launch ran into.

template <class T>
hipError_t create(T** handle, T value = {}) {
  *handle = new T(std::move(value));
  return hipSuccess;
}

template <class T>
hipError_t destroy(T* handle) {
  delete handle;
  return hipSuccess;
}

}  // namespace ck::inline v1::detail::emu

using hipStream_t = ck::detail::emu::Stream*;
using hipEvent_t = ck::detail::emu::Event*;
using hipGraph_t = ck::detail::emu::Graph*;
using hipGraphExec_t = ck::detail::emu::Graph*;
#define hipStreamPerThread (&ck::detail::emu::per_thread_stream)

inline const char* hipGetErrorString(hipError_t error) {
  static const std::string no_device =
      "CK_EMU_TARGET is " + std::string(ck::detail::emu::environment("CK_EMU_TARGET")) +
      ", but the build is for " + std::string(ck::detail::built_chips) + ": add it to GPU_TARGETS";
  switch (error) {
    case hipSuccess:
      return "no error";
    case hipErrorInvalidValue:
      return "invalid argument";
    case hipErrorOutOfMemory:
      return "out of memory";
    case hipErrorInvalidDevice:
      return "invalid device";
    case hipErrorNoDevice:
      return no_device.c_str();
    case hipErrorLaunchFailure:
      break;
  }
  return ck::detail::emu::last_fault.c_str();
}

// Nothing is asynchronous, so every error has been returned already.
inline hipError_t hipGetLastError() { return hipSuccess; }
inline hipError_t hipPeekAtLastError() { return hipSuccess; }
inline hipError_t hipDeviceSynchronize() { return hipSuccess; }
inline hipError_t hipStreamSynchronize(hipStream_t /*stream*/) { return hipSuccess; }
inline hipError_t hipEventSynchronize(hipEvent_t /*event*/) { return hipSuccess; }
// As in HIP, it ends a capture that the event's stream has begun since.
inline hipError_t hipEventQuery(hipEvent_t event) {
  if (event->stream == nullptr || event->stream->capture == nullptr) return hipSuccess;
  event->stream->is_invalidated = true;
  return hipErrorInvalidValue;
}
inline hipError_t hipStreamWaitEvent(hipStream_t /*stream*/, hipEvent_t /*event*/,
                                     unsigned /*flags*/) {
  return hipSuccess;
}

inline hipError_t hipGetDeviceCount(int* count) {
  if (ck::detail::emu::first_device() < 0) return hipErrorNoDevice;
  *count = static_cast<int>(ck::detail::emu::chips().size());
  return hipSuccess;
}

inline hipError_t hipGetDevice(int* index) {
  *index = ck::detail::emu::device_index;
  return *index < 0 ? hipErrorNoDevice : hipSuccess;
}

inline hipError_t hipSetDevice(int index) {
  if (index < 0 || std::cmp_greater_equal(index, ck::detail::emu::chips().size())) {
    return hipErrorInvalidDevice;
  }
  ck::detail::emu::device_index = index;
  return hipSuccess;
}

inline hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int index) {
  const auto& chips = ck::detail::emu::chips();
  if (index < 0 || std::cmp_greater_equal(index, chips.size())) return hipErrorInvalidDevice;
  *properties = {};
  const std::string chip(chips[index]);
  (chip + " emulated on the CPU").copy(properties->name, sizeof(properties->name) - 1);
  chip.copy(properties->gcnArchName, sizeof(properties->gcnArchName) - 1);
  const ck::detail::Chip& row = ck::detail::chip_named(chip);
  properties->multiProcessorCount = row.compute_units / row.units_per_multiprocessor();
  return hipSuccess;
}

// Lets checked kernels touch memory that hipMalloc did not supply.
inline hipError_t hipHostRegister(void* start, std::size_t bytes, unsigned /*flags*/) {
  ck::detail::emu::allocations->add(start, bytes);
  return hipSuccess;
}

inline hipError_t hipHostUnregister(void* start) {
  return ck::detail::emu::allocations->remove(start) ? hipSuccess : hipErrorInvalidValue;
}

template <class T>
hipError_t hipMalloc(T** pointer, std::size_t bytes) {
  void* memory = nullptr;
  if (bytes != 0 && posix_memalign(&memory, 256, bytes) != 0) return hipErrorOutOfMemory;
  *pointer = static_cast<T*>(memory);
  return bytes == 0 ? hipSuccess : hipHostRegister(memory, bytes, 0);
}

inline hipError_t hipFree(void* pointer) {
  if (pointer != nullptr && hipHostUnregister(pointer) != hipSuccess) return hipErrorInvalidValue;
  std::free(pointer);
  return hipSuccess;
}

// An allocation's address stands for its id, which only hipDeviceReset could tell apart.
inline hipError_t hipPointerGetAttribute(void* id, hipPointer_attribute /*attribute*/, void* data) {
  *static_cast<unsigned long long*>(id) = reinterpret_cast<std::uintptr_t>(data);
  return hipSuccess;
}

template <class T>
hipError_t hipHostMalloc(T** pointer, std::size_t bytes) {
  return hipMalloc(pointer, bytes);
}

inline hipError_t hipHostFree(void* pointer) { return hipFree(pointer); }

// Free memory leaves out the page cache, which the system would give up; so all of it is offered.
inline hipError_t hipMemGetInfo(std::size_t* free, std::size_t* total) {
  *free = *total = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  return hipSuccess;
}

inline hipError_t hipMemcpyAsync(void* to, const void* from, std::size_t bytes,
                                 hipMemcpyKind /*kind*/, hipStream_t stream = nullptr) {
  if (bytes == 0) return hipSuccess;
  if (to == nullptr || from == nullptr) return hipErrorInvalidValue;
  return ck::detail::emu::enqueue(stream, [=] {
    std::memcpy(to, from, bytes);
    return hipSuccess;
  });
}

inline hipError_t hipMemcpy(void* to, const void* from, std::size_t bytes, hipMemcpyKind kind) {
  return hipMemcpyAsync(to, from, bytes, kind);
}

inline hipError_t hipMemsetAsync(void* to, int byte, std::size_t bytes,
                                 hipStream_t stream = nullptr) {
  return ck::detail::emu::enqueue(stream, [=] {
    if (bytes != 0) std::memset(to, byte, bytes);
    return hipSuccess;
  });
}

inline hipError_t hipMemset(void* to, int byte, std::size_t bytes) {
  return hipMemsetAsync(to, byte, bytes);
}

inline hipError_t hipStreamCreate(hipStream_t* stream) {
  const hipError_t error = ck::detail::emu::create(stream);
  ck::detail::emu::live_streams().set(*stream, true);
  return error;
}
inline hipError_t hipStreamDestroy(hipStream_t stream) {
  ck::detail::emu::live_streams().set(stream, false);
  return ck::detail::emu::destroy(stream);
}
inline hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned /*flags*/) {
  return hipStreamCreate(stream);
}

inline hipError_t hipEventCreate(hipEvent_t* event) { return ck::detail::emu::create(event); }
inline hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned /*flags*/) {
  return hipEventCreate(event);
}
inline hipError_t hipEventDestroy(hipEvent_t event) { return ck::detail::emu::destroy(event); }

inline hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream = nullptr) {
  return ck::detail::emu::enqueue(stream, [=] {
    *event = {std::chrono::steady_clock::now(), stream};
    return hipSuccess;
  });
}

inline hipError_t hipEventElapsedTime(float* ms, hipEvent_t start, hipEvent_t stop) {
  *ms = std::chrono::duration<float, std::milli>(stop->time - start->time).count();
  return hipSuccess;
}

inline hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode /*mode*/) {
  if (stream == nullptr || stream->capture != nullptr) return hipErrorInvalidValue;
  static std::atomic<unsigned long long> captures = 0;
  stream->capture_id = ++captures;
  return ck::detail::emu::create(&stream->capture);
}

inline hipError_t hipStreamGetCaptureInfo(hipStream_t stream, hipStreamCaptureStatus* status,
                                          unsigned long long* id) {
  if (!ck::detail::emu::live_streams().contains(stream)) return hipErrorInvalidValue;
  const bool captures = stream != nullptr && stream->capture != nullptr;
  *status = captures ? hipStreamCaptureStatusActive : hipStreamCaptureStatusNone;
  if (captures && id != nullptr) *id = stream->capture_id;
  return hipSuccess;
}

// Every call is legal during a capture.
inline hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode* /*mode*/) {
  return hipSuccess;
}

inline hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t* graph) {
  if (stream == nullptr || stream->capture == nullptr) return hipErrorInvalidValue;
  *graph = std::exchange(stream->capture, nullptr);
  if (!std::exchange(stream->is_invalidated, false)) return hipSuccess;
  static_cast<void>(ck::detail::emu::destroy(std::exchange(*graph, nullptr)));
  return hipErrorInvalidValue;
}

inline hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t* executable, hipGraph_t graph,
                                               unsigned long long /*flags*/) {
  return ck::detail::emu::create(executable, *graph);
}

inline hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t stream) {
  for (const auto& work : *executable) {
    const hipError_t error = ck::detail::emu::enqueue(stream, work);
    if (error != hipSuccess) return error;
  }
  return hipSuccess;
}

inline hipError_t hipGraphDestroy(hipGraph_t graph) { return ck::detail::emu::destroy(graph); }
inline hipError_t hipGraphExecDestroy(hipGraphExec_t graph) { return hipGraphDestroy(graph); }

#include "ck/core/restore_macros.hpp"
