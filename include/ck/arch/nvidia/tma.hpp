// Hopper's tensor copy engine, and the barriers that its copies complete on.
#pragma once

#include <cuda.h>
#include <hip/hip_runtime.h>

#include <cstdint>
#include <string>

#include "ck/core/matrix.hpp"
#include "ck/core/status.hpp"

namespace ck::inline v1::detail::arch {

using TensorMap = CUtensorMap;

// Batches of matrices of 8- or 16-bit elements, each `lines` lines of `length`, and the box that
// one copy moves. In shared memory the box's lines are swizzled over their own width.
struct TensorShape {
  const void* data;
  std::int64_t length, lines, batch, outer_batch;
  std::int64_t ld, batch_stride, outer_stride;
  int box_length, box_lines;
  int element_bytes = 2;
};

inline Status encode(TensorMap& map, const TensorShape& shape) {
  // Found through the runtime, so that programs need not link the driver.
  static const auto encode_tiled = [] {
    void* function = nullptr;
    cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, 12000, cudaEnableDefault);
    return reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(function);
  }();
  if (encode_tiled == nullptr) return failure({"the CUDA driver has no tensor maps"});

  using Size = cuuint64_t;
  const int bytes = shape.element_bytes, line_bytes = bytes * shape.box_length;
  const Size sizes[] = {Size(shape.length), Size(shape.lines), Size(shape.batch),
                        Size(shape.outer_batch)};
  const Size strides[] = {Size(bytes * shape.ld),
                          Size(bytes * (shape.batch > 1 ? shape.batch_stride : shape.ld)),
                          Size(bytes * (shape.outer_batch > 1 ? shape.outer_stride : shape.ld))};
  const cuuint32_t box[] = {cuuint32_t(shape.box_length), cuuint32_t(shape.box_lines), 1, 1};
  const cuuint32_t steps[] = {1, 1, 1, 1};
  const CUtensorMapSwizzle swizzle = line_bytes == 128  ? CU_TENSOR_MAP_SWIZZLE_128B
                                     : line_bytes == 64 ? CU_TENSOR_MAP_SWIZZLE_64B
                                                        : CU_TENSOR_MAP_SWIZZLE_32B;
  const auto try_encoding = [&] {
    return encode_tiled(
        &map, bytes == 1 ? CU_TENSOR_MAP_DATA_TYPE_UINT8 : CU_TENSOR_MAP_DATA_TYPE_UINT16, 4,
        const_cast<void*>(shape.data), sizes, strides, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
        swizzle, CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  };
  CUresult result = try_encoding();
  // The driver needs a current context, which a new thread lacks until the runtime gives it one.
  int device = 0;
  if (result == CUDA_ERROR_INVALID_CONTEXT && cudaGetDevice(&device) == cudaSuccess &&
      cudaSetDevice(device) == cudaSuccess) {
    result = try_encoding();
  }
  if (result == CUDA_SUCCESS) return {};
  return failure({"encoding a tensor map failed with code ", static_cast<int>(result)});
}

CK_DEVICE std::uint32_t shared_address(const void* pointer) {
  return static_cast<std::uint32_t>(__cvta_generic_to_shared(pointer));
}

CK_DEVICE void prefetch(const TensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map));
}

// For a map that an earlier kernel wrote to global memory, before the copy engine reads it. ptxas
// does not wait for the fence to drop the cached map; waiting for an empty group of copies does.
CK_DEVICE void acquire(const TensorMap& map) {
  asm volatile(
      "fence.proxy.tensormap::generic.acquire.gpu [%0], 128;"
      "cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" ::"l"(&map)
      : "memory");
}

CK_DEVICE void prefetch_line(const void* address) {
  asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
}

// True in one lane of the warp, the same one each time.
CK_DEVICE bool elected() {
  int chosen = 0;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.b32 %0, 1, 0, p; }"
               : "=r"(chosen));
  return chosen != 0;
}

// For all warps of the cluster that have not exited.
CK_DEVICE void cluster_barrier() {
  asm volatile("barrier.cluster.arrive.relaxed.aligned; barrier.cluster.wait.aligned;" ::
                   : "memory");
}

// Makes freshly initialised barriers usable by the whole cluster.
template <int ClusterSize>
CK_DEVICE void publish_barriers() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  if constexpr (ClusterSize == 1) {
    __syncthreads();
  } else {
    cluster_barrier();
  }
}

// A cluster_barrier() that lets the other blocks see what this one wrote to its shared memory. The
// barrier's own release would also wait for global memory.
CK_DEVICE void publish_shared_memory() {
#if CUDART_VERSION >= 12080
  asm volatile("fence.release.sync_restrict::shared::cta.cluster;" ::: "memory");
#else
  asm volatile("fence.acq_rel.cluster;" ::: "memory");
#endif
  cluster_barrier();
}

// The same place in another block of the cluster.
CK_DEVICE const std::byte* in_block(int block, const std::byte* shared) {
  asm volatile("mapa.u64 %0, %0, %1;" : "+l"(shared) : "r"(block));
  return shared;
}

// Numbered barriers for some of a block's Threads. Number 0 is the whole block's. They are not
// `.aligned`, which would promise that all of the block takes this very instruction.
template <int Threads>
CK_DEVICE void wait_at(int barrier) {
  asm volatile("barrier.sync %0, %1;" ::"r"(barrier), "n"(Threads) : "memory");
}

template <int Threads>
CK_DEVICE void arrive_at(int barrier) {
  asm volatile("barrier.arrive %0, %1;" ::"r"(barrier), "n"(Threads) : "memory");
}

// A phase ends when all its arrivals, and all the bytes that they announced, have come.
struct Mbarrier {
  std::uint32_t address;

  CK_DEVICE void init(int arrivals) const {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address), "r"(arrivals)
                 : "memory");
  }

  CK_DEVICE void arrive() const {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address) : "memory");
  }

  // On this barrier's twin in another block of the cluster.
  CK_DEVICE void arrive_in(int block) const {
    asm volatile(
        "{ .reg .b32 remote; mapa.shared::cluster.u32 remote, %0, %1;"
        "  mbarrier.arrive.shared::cluster.b64 _, [remote]; }" ::"r"(address),
        "r"(block)
        : "memory");
  }

  CK_DEVICE void expect(int bytes) const {
    asm volatile("mbarrier.expect_tx.shared::cta.b64 [%0], %1;" ::"r"(address), "r"(bytes)
                 : "memory");
  }

  CK_DEVICE void arrive_expecting(int bytes) const {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address), "r"(bytes)
                 : "memory");
  }

  CK_DEVICE void wait(int parity) const {
    asm volatile(
        "{ .reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;"
        "  @!done bra again; }" ::"r"(address),
        "r"(parity)
        : "memory");
  }
};

struct BoxOrigin {
  int position, line;
  BatchIndex batch;
};

// Elements outside the tensor arrive as zeros.
CK_DEVICE void load_box(std::uint32_t to, const TensorMap& map, BoxOrigin at, Mbarrier full) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%2, %3, %4, %5}], [%6];" ::"r"(to),
      "l"(&map), "r"(at.position), "r"(at.line), "r"(at.batch.inner), "r"(at.batch.outer),
      "r"(full.address)
      : "memory");
}

// Only as far as L2.
CK_DEVICE void prefetch_box(const TensorMap& map, BoxOrigin at) {
  asm volatile("cp.async.bulk.prefetch.tensor.4d.L2.global [%0, {%1, %2, %3, %4}];" ::"l"(&map),
               "r"(at.position), "r"(at.line), "r"(at.batch.inner), "r"(at.batch.outer));
}

// To the same place, and barrier, in each block of the cluster that has a bit in `blocks`.
CK_DEVICE void multicast_box(std::uint32_t to, const TensorMap& map, BoxOrigin at, Mbarrier full,
                             std::uint16_t blocks) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
      ".multicast::cluster [%0], [%1, {%2, %3, %4, %5}], [%6], %7;" ::"r"(to),
      "l"(&map), "r"(at.position), "r"(at.line), "r"(at.batch.inner), "r"(at.batch.outer),
      "r"(full.address), "h"(blocks)
      : "memory");
}

// Lets the copy engine see what this thread wrote to shared memory.
CK_DEVICE void fence_for_copies() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// Elements outside the tensor are dropped.
CK_DEVICE void store_box(const TensorMap& map, BoxOrigin at, std::uint32_t from) {
  asm volatile(
      "cp.async.bulk.tensor.4d.global.shared::cta.bulk_group [%0, {%1, %2, %3, %4}], [%5];"
      "cp.async.bulk.commit_group;" ::"l"(&map),
      "r"(at.position), "r"(at.line), "r"(at.batch.inner), "r"(at.batch.outer), "r"(from)
      : "memory");
}

// Until at most Pending of this thread's stores still read shared memory.
template <int Pending>
CK_DEVICE void wait_for_stores() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Pending) : "memory");
}

}  // namespace ck::inline v1::detail::arch
