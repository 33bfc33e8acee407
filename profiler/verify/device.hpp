// The device: its memory, its streams, and how much of a problem it can afford to run. A call that
// fails throws std::runtime_error.
#pragma once

#include <functional>

#include "ck/arch/device.hpp"
#include "problem/problem.hpp"

namespace profiler {

using ck::detail::current_device, ck::detail::emulated;

void require(hipError_t error, const char* action);

// The current device. Throws if there is none, or the build is not for it.
const ck::detail::Device& usable_device();

// The same, after making the GPU of a launcher's local rank current, if there is such a rank.
const ck::detail::Device& select_device(std::optional<int> local_rank);

// Owned<hipEvent_t, hipEventDestroy>, for instance.
template <auto Destroy>
struct Destroyer {
  void operator()(auto* handle) const { static_cast<void>(Destroy(handle)); }
};
template <class Handle, auto Destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Destroy>>;

// The non-blocking stream that this thread's copies and kernels go to.
hipStream_t thread_stream();

// Each waits until it is done.
void set_bytes(std::byte* device, int value, std::size_t bytes);
void copy_bytes(std::byte* to, const std::byte* from, std::size_t bytes,
                hipMemcpyKind kind = hipMemcpyDeviceToDevice);

enum class Fit : std::uint8_t {
  exact,    // The allocation ends with the buffer, so a memory checker sees any overrun.
  guarded,  // Between guard bytes, in memory that is used again.
};

class DeviceBuffer {
 public:
  static constexpr std::int64_t guard_bytes = 4096;
  // In the emulator, only the touched pages of a buffer of this size take memory.
  static constexpr std::int64_t huge_bytes = std::int64_t{64} << 20;

  DeviceBuffer() = default;

  // `bytes` that start `shift` bytes past an aligned address.
  explicit DeviceBuffer(std::size_t bytes, int shift = 0, Fit fit = Fit::exact);

  [[nodiscard]] std::byte* data() const { return memory_.get() - first_; }
  [[nodiscard]] std::size_t size() const { return size_; }

  // Where the guards start and end. These and all offsets below count from data().
  [[nodiscard]] std::int64_t first() const { return first_; }
  [[nodiscard]] std::int64_t end() const { return end_; }

  // Lets `fill` write some bytes as host memory.
  void write(std::int64_t offset, std::size_t bytes, const std::function<void(std::byte*)>& fill);

  // Some bytes as host memory, which is valid until this thread's next read or write.
  [[nodiscard]] const std::byte* read(std::int64_t offset, std::size_t bytes) const;

  // Fills the buffer and its guards with the type's poison.
  void poison(DataType type);

  // "before the start" or "past the end", if the guard there is no longer poison; else null.
  [[nodiscard]] const char* broken_guard(DataType type) const;

 private:
  std::shared_ptr<std::byte> memory_;
  std::int64_t size_ = 0, first_ = 0, end_ = 0;
};

// The emulator is too slow for large problems, so it runs only some windows of their output: these
// disjoint regions of it as kernels see it, row-major. None means all of it.
using Sample = std::vector<Region>;

// All of it on a real device, and wherever the emulator can afford that.
Sample choose_sample(const Problem& problem, std::uint64_t seed = 0);

// The part of the output's elements that a sample holds.
double share_of_output(const Problem& problem, const Sample& sample);

// The part of a sample that lies in a group's output, in the group's own coordinates. For an empty
// sample, that is each of its matrices.
std::vector<Region> windows_in(const Group& group, const Sample& sample);

}  // namespace profiler
