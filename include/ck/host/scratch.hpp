// Device memory that a call borrows in stream order, if it needs more workspace than it was given.
//
// HIP's own stream-ordered allocator does not serve. From ROCm 6.2 on, hipFreeAsync waits on the
// host for the block's previous use, graphs with its nodes wait at each replay and instantiate only
// once, and from 7.0 a pool cannot be made during a capture. So blocks come from hipMalloc, and are
// kept, because hipFree waits for the whole device.
#pragma once

#include <atomic>
#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "ck/arch/device.hpp"
#include "ck/arch/lifetimes.hpp"

namespace ck::inline v1::detail {

inline constexpr std::size_t scratch_per_call = std::size_t{256} << 20;
inline constexpr std::size_t scratch_per_device = std::size_t{1} << 30;

// The blocks of one device. Outside a capture, a block is free for the stream that used it last,
// and for others once that use has ended. A graph may run at any time, so each stream of a capture
// takes blocks for itself alone. The last part of the cap is the "reserve": one block of the
// largest size, which no graph takes, so that a full pool still serves any plain call.
class ScratchPool {
 public:
  struct Block {
    void* data = nullptr;
    std::size_t bytes = 0;
    unsigned long long id = 0;
    hipEvent_t last_use = nullptr;
    hipStream_t stream = nullptr;
    unsigned long long capture = 0;
    unsigned long long thread = 0;  // 0 if `stream` means the same in every thread.
    std::shared_ptr<std::atomic<bool>> in_graph = std::make_shared<std::atomic<bool>>(false);
    bool is_lent = false;
    bool is_reserve = false;
  };

  // It is never destroyed, as the runtime may shut down first.
  static ScratchPool& of_current_device() {
    static auto& pools = *new std::vector<ScratchPool>([] {
      int count = 0;
      return hipGetDeviceCount(&count) == hipSuccess ? count : 1;
    }());
    int index = 0;
    if (pools.size() > 1) static_cast<void>(hipGetDevice(&index));
    return pools[index];
  }

  // Null if memory is short.
  Block* lend(std::size_t bytes, hipStream_t stream) {
    hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
    unsigned long long capture = 0;
    // The null stream may refuse this question, and is then not capturing.
    if (!succeeds(hipStreamGetCaptureInfo(stream, &status, &capture)) && stream != nullptr)
      return nullptr;
    const bool captures = status != hipStreamCaptureStatusNone;
    const unsigned long long thread = arch::is_per_thread(stream) ? this_thread() : 0;

    const std::scoped_lock lock(mutex_);
    forget_blocks_after_reset();
    Block* block = find(bytes, [&](const Block& one) {
      return one.stream == stream && one.thread == thread && *one.in_graph == captures &&
             (!captures || one.capture == capture);
    });
    if (block == nullptr) {
      block = find_idle_or_allocate(bytes, captures);
      if (block == nullptr) return nullptr;
      block->stream = stream;
      block->capture = capture;
      block->thread = thread;
      *block->in_graph = captures;
      if (captures) arch::clear_when_graph_ends(stream, block->in_graph);
    } else if (!captures) {
      // An equal handle may be a new stream, and the old one's work may still be running.
      if (!succeeds(hipStreamWaitEvent(stream, block->last_use, 0))) return nullptr;
    }
    block->is_lent = true;
    return block;
  }

  // After the launches that use the block. If their end cannot be marked, it stays lent for good.
  void take_back(Block& block) {
    if (!*block.in_graph && !succeeds(hipEventRecord(block.last_use, block.stream))) return;
    const std::scoped_lock lock(mutex_);
    block.is_lent = false;
  }

  // Waits for the device, and frees every block that no call is using at the moment.
  Status release() {
    std::list<Block> unused;
    {  // Other threads' calls must not wait with this one.
      const std::scoped_lock lock(mutex_);
      forget_blocks_after_reset();
      for (auto next = blocks_.begin(); next != blocks_.end();) {
        if (const auto block = next++; !block->is_lent) unused.splice(unused.end(), blocks_, block);
      }
    }
    if (Status status = check(hipDeviceSynchronize(), "waiting for the device"); !status) {
      const std::scoped_lock lock(mutex_);
      blocks_.splice(blocks_.end(), unused);
      return status;
    }
    for (const Block& block : unused) {
      succeeds(hipFree(block.data));
      succeeds(hipEventDestroy(block.last_use));
    }
    return {};
  }

 private:
  // A failure here is none of the program's, so its hipGetLastError() must not see it.
  static bool succeeds(hipError_t error) {
    if (error != hipSuccess) static_cast<void>(hipGetLastError());
    return error == hipSuccess;
  }

  // hipDeviceReset frees all blocks, and tells nobody.
  void forget_blocks_after_reset() {
    if (!blocks_.empty() && arch::allocation_id(blocks_.front().data) != blocks_.front().id) {
      blocks_.clear();
    }
  }

  // The smallest block that is large enough, is not lent, and suits.
  template <class F>
  Block* find(std::size_t bytes, const F& suits) {
    Block* best = nullptr;
    for (Block& block : blocks_) {
      const bool is_better = block.bytes >= bytes && (best == nullptr || block.bytes < best->bytes);
      if (is_better && !block.is_lent && suits(block)) best = &block;
    }
    return best;
  }

  // Unlike a std::thread::id, no later thread has the same.
  static unsigned long long this_thread() {
    static std::atomic<unsigned long long> count;
    thread_local const unsigned long long own = ++count;
    return own;
  }

  Block* find_idle_or_allocate(std::size_t bytes, bool for_graph) {
    // A failure below would replace an error that the program has yet to read.
    if (hipPeekAtLastError() != hipSuccess) return nullptr;
    // While any thread captures, what follows is legal only in the relaxed mode.
    hipStreamCaptureMode mode = hipStreamCaptureModeRelaxed;
    if (!succeeds(hipThreadExchangeStreamCaptureMode(&mode))) return nullptr;

    std::size_t size = std::size_t{1} << 20;
    while (size < bytes) size *= 2;
    // A graph holds its block for long, so it takes none that is larger than it needs.
    const auto find_idle = [&] {
      return find(size, [&](const Block& one) {
        if (*one.in_graph || (for_graph && (one.is_reserve || one.bytes > size))) return false;
        return arch::has_completed(one.last_use, one.stream);
      });
    };
    Block* block = arch::event_queries_are_harmless ? find_idle() : nullptr;
    if (block == nullptr) block = allocate_within_cap(size, for_graph);
    if (block == nullptr && !arch::event_queries_are_harmless && !for_graph) block = find_idle();
    succeeds(hipThreadExchangeStreamCaptureMode(&mode));
    return block;
  }

  Block* allocate_within_cap(std::size_t size, bool for_graph) {
    std::size_t total = size;
    bool has_reserve = false;
    for (const Block& block : blocks_) {
      has_reserve |= block.is_reserve;
      total += block.is_reserve ? 0 : block.bytes;
    }
    if (total <= scratch_per_device - scratch_per_call) return allocate(size);
    Block* const reserve = for_graph || has_reserve ? nullptr : allocate(scratch_per_call);
    if (reserve != nullptr) reserve->is_reserve = true;
    return reserve;
  }

  Block* allocate(std::size_t bytes) {
    Block block{.bytes = bytes};
    if (!succeeds(hipEventCreateWithFlags(&block.last_use, hipEventDisableTiming))) return nullptr;
    if (!succeeds(hipMalloc(&block.data, bytes))) {
      succeeds(hipEventDestroy(block.last_use));
      return nullptr;
    }
    block.id = arch::allocation_id(block.data);
    return &blocks_.emplace_back(block);
  }

  std::mutex mutex_;
  std::list<Block> blocks_;
};

// A block for the launches that one call makes on a stream while this lives.
class Scratch {
 public:
  Scratch(std::size_t bytes, hipStream_t stream)
      : pool_(ScratchPool::of_current_device()),
        block_(bytes <= scratch_per_call ? pool_.lend(bytes, stream) : nullptr) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    if (block_ != nullptr) pool_.take_back(*block_);
  }

  // Null if memory is short.
  [[nodiscard]] void* data() const { return block_ != nullptr ? block_->data : nullptr; }

 private:
  ScratchPool& pool_;
  ScratchPool::Block* block_;
};

}  // namespace ck::inline v1::detail
