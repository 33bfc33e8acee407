#include "verify/device.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <map>
#include <stdexcept>

#include "verify/numbers.hpp"

namespace profiler {
namespace {

using Memory = std::shared_ptr<std::byte>;

// Pinned memory copies several times as fast, but is slow to get; so it is kept.
std::byte* staging(std::size_t bytes) {
  constexpr std::size_t largest_step = std::size_t{256} << 20;
  thread_local Owned<std::byte*, hipHostFree> memory;
  thread_local std::size_t size = 0;
  if (bytes > size) {
    memory.reset();
    size = 0;
    const auto rounded =
        std::min<std::size_t>(std::bit_ceil(bytes), ck::detail::round_up(bytes, largest_step));
    void* pointer = nullptr;
    require(hipHostMalloc(&pointer, rounded), "allocating pinned memory");
    memory.reset(static_cast<std::byte*>(pointer));
    size = rounded;
  }
  return memory.get();
}

Memory allocate(std::size_t bytes) {
#if defined(CK_BACKEND_EMU)
  if (bytes >= DeviceBuffer::huge_bytes) {
    void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED) throw std::runtime_error("mapping sparse memory failed");
    require(hipHostRegister(pages, bytes, 0), "registering memory");
    return {static_cast<std::byte*>(pages), [bytes](std::byte* start) {
              static_cast<void>(hipHostUnregister(start));
              munmap(start, bytes);
            }};
  }
#endif
  void* memory = nullptr;
  require(hipMalloc(&memory, bytes), "allocating device memory");
  return {static_cast<std::byte*>(memory), Destroyer<hipFree>{}};
}

// Freeing waits for the whole GPU, which would take longer than a small problem does.
Memory borrow(std::size_t bytes) {
  thread_stream();  // HIP's own thread-locals must come first, to outlive the pool's hipFree.
  thread_local std::map<std::size_t, std::vector<Memory>> pool;
  const std::size_t size = std::bit_ceil(bytes);
  for (const Memory& memory : pool[size]) {
    if (memory.use_count() == 1) return memory;
  }
  return pool[size].emplace_back(allocate(size));
}

}  // namespace

void require(hipError_t error, const char* action) {
  if (error == hipSuccess) return;
  static_cast<void>(hipGetLastError());  // Or the next launch would take the blame.
  throw std::runtime_error(ck::detail::check(error, action).message());
}

const ck::detail::Device& usable_device() {
  const ck::detail::Device& device = current_device();
  if (!device.status) throw std::runtime_error(device.status.message());
  return device;
}

const ck::detail::Device& select_device(std::optional<int> local_rank) {
  // The emulator's devices are different chips, and all shards must run on the same one.
  int gpus = 0;
  if (local_rank && !emulated && hipGetDeviceCount(&gpus) == hipSuccess && gpus != 0) {
    // A launcher that binds GPUs shows each rank only its own.
    const int gpu = *local_rank % gpus;
    require(hipSetDevice(gpu), "choosing this rank's GPU");
    fmt::print(stderr, "Local rank {} takes GPU {} of the {} it sees\n", *local_rank, gpu, gpus);
  }
  return usable_device();
}

hipStream_t thread_stream() {
  thread_local const auto stream = [] {
    hipStream_t created = nullptr;
    require(hipStreamCreateWithFlags(&created, hipStreamNonBlocking), "creating a stream");
    return Owned<hipStream_t, hipStreamDestroy>(created);
  }();
  return stream.get();
}

void set_bytes(std::byte* device, int value, std::size_t bytes) {
  if (bytes == 0) return;
  require(hipMemsetAsync(device, value, bytes, thread_stream()), "filling device memory");
  require(hipStreamSynchronize(thread_stream()), "filling device memory");
}

void copy_bytes(std::byte* to, const std::byte* from, std::size_t bytes, hipMemcpyKind kind) {
  if (bytes == 0) return;
  require(hipMemcpyAsync(to, from, bytes, kind, thread_stream()), "copying memory");
  require(hipStreamSynchronize(thread_stream()), "running a kernel, or copying memory");
}

DeviceBuffer::DeviceBuffer(std::size_t bytes, int shift, Fit fit) {
  if (bytes == 0 && fit == Fit::exact) return;
  const std::int64_t guard = fit == Fit::guarded ? guard_bytes : 0;
  size_ = static_cast<std::int64_t>(bytes);
  first_ = -guard - shift;
  end_ = size_ + guard;
  const std::int64_t whole = end_ - first_;
  memory_ = fit == Fit::guarded && whole < huge_bytes ? borrow(whole) : allocate(whole);
}

void DeviceBuffer::write(std::int64_t offset, std::size_t bytes,
                         const std::function<void(std::byte*)>& fill) {
  if (bytes == 0) return;
  if (emulated) return fill(data() + offset);
  std::byte* host = staging(bytes);
  fill(host);
  copy_bytes(data() + offset, host, bytes, hipMemcpyHostToDevice);
}

const std::byte* DeviceBuffer::read(std::int64_t offset, std::size_t bytes) const {
  if (emulated) return data() + offset;
  std::byte* host = staging(bytes);
  copy_bytes(host, data() + offset, bytes, hipMemcpyDeviceToHost);
  return host;
}

void DeviceBuffer::poison(DataType type) {
  set_bytes(memory_.get(), poison_of(type), end_ - first_);
}

const char* DeviceBuffer::broken_guard(DataType type) const {
  const auto is_written = [&](std::int64_t offset, std::int64_t bytes) {
    const std::byte* guard = read(offset, bytes);
    return std::count(guard, guard + bytes, std::byte{poison_of(type)}) != bytes;
  };
  if (is_written(first_, -first_)) return "before the start";
  return is_written(size_, end_ - size_) ? "past the end" : nullptr;
}

}  // namespace profiler
