// Grouped GEMM over a list: one launch runs a table of ordinary kernel objects of one type, each on
// its own range of the workgroups.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "ck/arch/arch.hpp"
#include "ck/kernel/common/checks.hpp"

namespace ck::inline v1::detail {

// Writes that table to device memory. The bytes travel as this kernel's own arguments, because a
// copy from the host would either have to wait, or leave a captured graph with a dangling pointer.
struct UploadKernel {
  static constexpr TargetSet targets = detail::targets::all;
  static constexpr int threads = 256;
  static constexpr int lds_bytes = 0;
  static constexpr int occupancy = 1;
  static constexpr int capacity = 232;  // Arguments may take 4 KiB, with the runtime's own.

  Chunk* to;
  int count;
  Chunk chunks[capacity];

  CK_DEVICE void run() const {
    const int thread = arch::thread_index();
    arch::begin_kernel();
    if (thread < count) arch::global_store(to + thread, chunks[thread]);
  }

  static Region output_of(int /*workgroup*/) { return {}; }
};

// This is a template so that only programs that upload hold the kernel.
template <class Kernel = UploadKernel>
Status upload(void* to, std::span<const std::byte> bytes, hipStream_t stream) {
  for (std::size_t done = 0; done < bytes.size(); done += sizeof(Kernel::chunks)) {
    const std::size_t size = min_of(bytes.size() - done, sizeof(Kernel::chunks));
    Kernel kernel{static_cast<Chunk*>(to) + done / chunk_bytes,
                  static_cast<int>(ceil_div(size, chunk_bytes)),
                  {}};
    std::memcpy(kernel.chunks, &bytes[done], size);
    if (Status status = arch::launch(kernel, 1, stream); !status) return status;
  }
  return {};
}

// One row of the table in device memory.
template <class Kernel>
struct ListEntry {
  Kernel kernel;
  int first_workgroup;
  std::int64_t first_matrix;  // The emulator numbers the output matrices through the whole list.
};

template <class Kernel>
struct KernelList {
  static constexpr TargetSet targets = Kernel::targets;
  static constexpr int threads = Kernel::threads;
  static constexpr int lds_bytes = Kernel::lds_bytes;
  static constexpr int occupancy = Kernel::occupancy;
  static constexpr int independent_waves = independent_waves_of<Kernel>;

  const ListEntry<Kernel>* entries;
  int count;

  CK_DEVICE void run() const {
    arch::await_previous_kernel();
    const ListEntry<Kernel>& entry = entry_of(arch::block_index());
    // A kernel may need a fence to use arguments that come from global memory.
    if constexpr (requires { entry.kernel.acquire_arguments(); }) entry.kernel.acquire_arguments();
    entry.kernel.run(arch::block_index() - entry.first_workgroup);
  }

  [[nodiscard]] Region output_of(int index) const {
    const ListEntry<Kernel>& entry = entry_of(index / independent_waves);
    Region region = entry.kernel.output_of(index - entry.first_workgroup * independent_waves);
    region.batch += entry.first_matrix;
    return region;
  }

 private:
  // A binary search for the kernel that owns a workgroup.
  [[nodiscard]] CK_DEVICE const ListEntry<Kernel>& entry_of(int workgroup) const {
    int first = 0;
    for (int left = count; left > 1; left -= left / 2) {
      if (arch::read_only(entries + first + left / 2)->first_workgroup <= workgroup)
        first += left / 2;
    }
    return *arch::read_only(entries + first);
  }
};

// Collects kernels on the host.
template <class Kernel>
class KernelListBuilder {
 public:
  Status add(const Kernel& kernel, std::int64_t first_matrix) {
    if (kernel.workgroups() == 0) return {};
    entries_.push_back({kernel, static_cast<int>(workgroups_), first_matrix});
    return check_workgroups(workgroups_ += kernel.workgroups());
  }

  // Uploads the kernels to the front of `table`, which shrinks by that much, and launches them.
  Status launch(std::span<std::byte>& table, hipStream_t stream, LaunchOptions options = {}) const {
    if (entries_.empty()) return {};
    const std::span<const std::byte> bytes(reinterpret_cast<const std::byte*>(entries_.data()),
                                           entries_.size() * sizeof(ListEntry<Kernel>));
    const auto address = reinterpret_cast<std::uintptr_t>(table.data());
    // The upload writes whole chunks.
    constexpr std::size_t alignment = max_of(alignof(ListEntry<Kernel>), alignof(Chunk));
    const std::size_t padding = round_up(address, alignment) - address;
    const std::size_t size = padding + round_up(bytes.size(), chunk_bytes);
    if (size > table.size()) return failure({"the workspace cannot hold the list"});
    void* start = table.data() + padding;
    table = table.subspan(size);
    if (Status status = upload(start, bytes, stream); !status) return status;
    const KernelList<Kernel> list{static_cast<const ListEntry<Kernel>*>(start),
                                  static_cast<int>(entries_.size())};
    return arch::launch(list, static_cast<int>(workgroups_), stream, options);
  }

 private:
  std::vector<ListEntry<Kernel>> entries_;
  std::int64_t workgroups_ = 0;
};

}  // namespace ck::inline v1::detail
