// Device memory that a call borrows in stream order, if it needs a workspace and was given none.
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
// takes blocks for itself alone.
class ScratchPool {
 public:
  struct Block {
    void* data = nullptr;
    std::size_t bytes = 0;
    unsigned long long id = 0;
    hipEvent_t last_use = nullptr;
    hipStream_t stream = nullptr;
    unsigned long long capture = 0;
    std::shared_ptr<std::atomic<bool>> in_graph = std::make_shared<std::atomic<bool>>(false);
    bool is_lent = false;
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

    const std::scoped_lock lock(mutex_);
    forget_blocks_after_reset();
    Block* block = find(bytes, [&](const Block& one) {
      return one.stream == stream && *one.in_graph == captures &&
             (!captures || one.capture == capture);
    });
    if (block == nullptr) {
      block = find_idle_or_allocate(bytes, captures);
      if (block == nullptr) return nullptr;
      block->stream = stream;
      block->capture = capture;
      *block->in_graph = captures;
      if (captures) arch::clear_when_graph_ends(stream, block->in_graph);
    } else if (!captures) {
      // An equal handle may be another stream: a new one, or another thread's hipStreamPerThread.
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
    const std::scoped_lock lock(mutex_);
    forget_blocks_after_reset();
    if (Status s = check(hipDeviceSynchronize(), "waiting for the device"); !s) return s;
    blocks_.remove_if([](const Block& block) {
      return !block.is_lent && succeeds(hipFree(block.data)) &&
             (succeeds(hipEventDestroy(block.last_use)), true);
    });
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

  Block* find_idle_or_allocate(std::size_t bytes, bool for_graph) {
    std::size_t total = 0, in_graphs = 0;
    for (const Block& block : blocks_) {
      total += block.bytes;
      in_graphs += *block.in_graph ? block.bytes : 0;
    }
    std::size_t size = std::size_t{1} << 20;
    while (size < bytes) size *= 2;
    // Graphs leave room for one call outside them. A failure below would replace a pending error.
    if (for_graph && in_graphs + size > scratch_per_device - scratch_per_call) return nullptr;
    if (hipPeekAtLastError() != hipSuccess) return nullptr;

    // While any thread captures, these calls are legal only in the relaxed mode.
    hipStreamCaptureMode mode = hipStreamCaptureModeRelaxed;
    if (!succeeds(hipThreadExchangeStreamCaptureMode(&mode))) return nullptr;
    Block* block = find(bytes, [&](const Block& one) {
      return !*one.in_graph && succeeds(hipEventQuery(one.last_use));
    });
    // A graph holds its block for long, so it takes a larger one only if it has to.
    const bool is_wasted = block != nullptr && for_graph && block->bytes > size;
    if ((block == nullptr || is_wasted) && total + size <= scratch_per_device) {
      if (Block* const fresh = allocate(size)) block = fresh;
    }
    succeeds(hipThreadExchangeStreamCaptureMode(&mode));
    return block;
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
