#include "verify/device.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <map>
#include <random>
#include <stdexcept>

#include "verify/numbers.hpp"

namespace profiler {
namespace {

using ck::detail::ceil_div;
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

// Flop times the bytes of an input element, as wider types are slower to emulate: 4 GFLOP of f16.
constexpr double gemm_budget = 8e9;
constexpr std::int64_t permute_budget = 1 << 26;  // Elements.

void add_once(Sample& sample, const Region& window) {
  const auto overlaps = [&](const Region& other) { return other.overlaps(window); };
  if (std::none_of(sample.begin(), sample.end(), overlaps)) sample.push_back(window);
}

// Of the output. However short K is, a tile has to be loaded and stored.
double element_cost(const GemmProblem& p) {
  return (is_complex(p.input) ? 8.0
          : p.gated           ? 4.0
                              : 2.0) *
         std::max(info(p.input).bytes, 2) * static_cast<double>(std::max<std::int64_t>(p.k, 64));
}

Sample sample_of(const GemmProblem& given, std::mt19937_64& random) {
  const GemmProblem p = Group{given}.as_kernels_see_it();
  const double affordable = gemm_budget / element_cost(p);
  if (extents_of({.what = p}).d.elements() <= affordable) return {};

  // Windows lie on a grid that tiles line up with, so that few workgroups run for each.
  const std::int64_t side = affordable >= 6 * 256 * 256 ? 256 : 128;
  const std::int64_t bottom = ceil_div(p.m, side) - 1;
  const std::int64_t right = ceil_div(p.cols_of_d(), side) - 1;
  const std::int64_t last = p.batch - 1;
  const auto any = [&](std::int64_t most) { return std::int64_t(random() % (most + 1)); };
  const auto window = [&](std::int64_t batch, std::int64_t i, std::int64_t j) {
    return Region{batch, i * side, j * side, std::min(side, p.m - i * side),
                  std::min(side, p.cols_of_d() - j * side)};
  };

  // The corners hold each kind of partial tile, and are taken whatever they cost.
  Sample sample;
  for (const Region& needed :
       {window(0, 0, 0), window(last, bottom, right), window(any(last), 0, right),
        window(any(last), bottom, 0), window(any(last), any(bottom), any(right))}) {
    add_once(sample, needed);
  }
  for (const Region& wanted :
       {window(any(last), bottom, any(right)), window(any(last), any(bottom), right),
        window(any(last), 0, any(right)), window(any(last), any(bottom), 0),
        window(any(last), any(bottom), any(right))}) {
    const auto elements = static_cast<double>((std::ssize(sample) + 1) * side * side);
    if (elements <= affordable) add_once(sample, wanted);
  }
  return sample;
}

// The first and the last corner of the first group, the last, and as many others as are affordable.
Sample sample_of(std::vector<Group> groups, std::mt19937_64& random) {
  std::erase_if(groups, [](const Group& group) { return group.gemm.empty(); });
  double cost = 0;
  for (const Group& group : groups) cost += group.extents().d.elements() * element_cost(group.gemm);
  if (cost <= gemm_budget) return {};
  if (groups.size() > 2) {
    std::swap(groups[1], groups.back());
    std::shuffle(groups.begin() + 2, groups.end(), random);
  }

  constexpr std::int64_t side = 128;
  Sample sample;
  cost = 0;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    const Group& group = groups[i];
    const GemmProblem& p = group.gemm;
    cost += 2 * side * side * element_cost(p);
    if (i >= 2 && cost > gemm_budget) break;
    const auto window = [&](std::int64_t row, std::int64_t col) {
      return Region{group.first_matrix, group.first_row + row, col, std::min(side, p.m - row),
                    std::min(side, p.n - col)};
    };
    add_once(sample, window(0, 0));
    add_once(sample, window((p.m - 1) / side * side, (p.n - 1) / side * side));
  }
  return sample;
}

Sample sample_of(const PermuteProblem& p, std::mt19937_64& random) {
  constexpr std::int64_t length = 1 << 13;
  const std::int64_t span = extents_of({.what = p}).d.span();
  if (span <= permute_budget) return {};
  const std::int64_t count = ceil_div(span, length);
  const auto window = [&](std::int64_t i) {
    return Region{0, 0, i * length, 1, std::min(length, span - i * length)};
  };
  Sample sample = {window(0), window(count - 1)};
  for (int i = 0; i < 6; ++i) add_once(sample, window(std::int64_t(random() % count)));
  return sample;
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

Sample choose_sample(const Problem& problem, std::uint64_t seed) {
  if (!emulated) return {};
  std::mt19937_64 random(seed);
  if (const auto* p = problem.permute()) return sample_of(*p, random);
  return problem.is_grouped() ? sample_of(groups_of(problem), random)
                              : sample_of(problem.gemm(), random);
}

double share_of_output(const Problem& problem, const Sample& sample) {
  if (sample.empty()) return 1;
  double sampled = 0, all = 0;
  for (const Region& window : sample) sampled += static_cast<double>(window.rows * window.cols);
  for (const Group& group : groups_of(problem)) all += group.extents().d.elements();
  return sampled / (problem.is_permute() ? extents_of(problem).d.elements() : all);
}

std::vector<Region> windows_in(const Group& group, const Sample& sample) {
  const GemmProblem p = group.as_kernels_see_it();
  std::vector<Region> windows;
  if (p.empty()) return windows;
  for (std::int64_t batch = 0; sample.empty() && batch < p.batch; ++batch) {
    windows.push_back({batch, 0, 0, p.m, p.cols_of_d()});
  }
  for (Region window : sample) {
    window.batch -= group.first_matrix;
    window.row -= group.first_row;
    if (window.batch >= 0 && window.batch < p.batch && window.row >= 0 && window.row < p.m) {
      windows.push_back(window);
    }
  }
  return windows;
}

}  // namespace profiler
