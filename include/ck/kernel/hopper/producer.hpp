// The producers of the Hopper kernel, which keep the ring of stages in shared memory full. There
// are two kinds: one uses TMA, and one converts the operands in its registers.
#pragma once

#include "ck/kernel/common/arguments.hpp"
#include "ck/kernel/hopper/plan.hpp"
#include "ck/kernel/hopper/tma_copy.hpp"
#include "ck/kernel/hopper/wgmma_tile.hpp"
#include "ck/tile/chunk_copy.hpp"

namespace ck::inline v1::detail {

// A position in the ring. Each stage holds a K tile of A and of B, and has two mbarriers: producers
// signal "full", and consumers signal "empty". A wait names the parity of the barrier's phase,
// which flips with each trip round the ring. Producers wait on the opposite parity, so that all
// stages count as empty on the first trip.
template <int Stages, int StageBytes, int BarriersOffset>
struct RingCursor {
  std::uint32_t ring;  // Its address in shared memory.
  int stage = 0;
  int phase = 0;

  [[nodiscard]] CK_DEVICE int offset() const { return stage * StageBytes; }
  [[nodiscard]] CK_DEVICE arch::Mbarrier full() const {
    return {ring + BarriersOffset + 8 * stage};
  }
  [[nodiscard]] CK_DEVICE arch::Mbarrier empty() const { return {full().address + 8 * Stages}; }

  CK_DEVICE void advance() {
    if (++stage == Stages) {
      stage = 0;
      phase ^= 1;
    }
  }

  CK_DEVICE void skip(unsigned count) {
    phase ^= (stage + count) / Stages % 2;
    stage = (stage + count) % Stages;
  }
};

// The tiles that a stage holds, and where this thread block sits in its cluster.
template <HopperPlan P>
struct Ring {
  using Element = TypeOf<P.lds_type>;
  using Cursor = RingCursor<P.ring_stages, P.stage_bytes(), P.barriers_offset()>;
  static constexpr int tile_m = P.tile.m, tile_n = P.tile.n, tile_k = P.tile.k;
  static constexpr int cluster_m = P.cluster.m, cluster_n = P.cluster.n;
  static constexpr int cluster_size = P.cluster_size();
  using A = WgmmaTile<Element, tile_m, tile_k, wgmma_rows, P.a.order == Major::k, P.planes>;
  using B = WgmmaTile<Element, tile_n, tile_k, P.consumer_cols(), P.b.order == Major::k, P.planes>;

  CK_DEVICE static int rank_m() { return static_cast<unsigned>(arch::block_index()) % cluster_m; }
  CK_DEVICE static int rank_n() {
    return static_cast<unsigned>(arch::block_index()) / cluster_m % cluster_n;
  }
};

// One thread issues all of the TMA loads.
template <HopperPlan P>
  requires(P.a.is_plain() && P.b.is_plain())
class TmaProducer {
  using R = Ring<P>;

 public:
  static constexpr int warps = 1;
  static constexpr int threads = 1;  // How many threads arrive at a stage's "full" barrier.

  explicit TmaProducer(const GemmCall& call)
      : prefetchers_{
            static_cast<int>(min_of<std::int64_t>(ceil_div(call.problem.m, R::tile_m), 8)),
            static_cast<int>(min_of<std::int64_t>(ceil_div(call.problem.n, R::tile_n), 8))} {}

  Status prepare(const GemmCall& call) {
    const GemmProblem& p = call.problem;
    if (Status s = a_.prepare(call.a, p.a, p.m, p.k, p.batch, p.outer_batch, p.experts == 0); !s)
      return s;
    return b_.prepare(call.b, p.b, p.n, p.k, p.batch_of_b(), p.outer_batch);
  }

  CK_DEVICE static bool takes_part(int warp) { return warp == 0 && arch::elected(); }
  CK_DEVICE static bool leads() { return true; }  // Whether this is the producer's first thread.

  template <class F>
  CK_DEVICE void for_each_map(const F& visit) const {
    a_.for_each_map(visit);
    b_.for_each_map(visit);
  }

  // Prefetches a job's first K tiles into L2. Unlike loads, prefetches are safe while the previous
  // kernel still runs. The blocks that need the same rows share out the K tiles round-robin,
  // because repeated prefetches would cost more than they save.
  CK_DEVICE void warm_cache(const Work& work) const {
    constexpr int k_tiles = 16, step = R::tile_k;
    const int depth = min_of(work.depth, k_tiles * step);
    const auto a = a_.share(work.batch, work.row, 0);
    const auto b = b_.share(work.batch, work.col, 0);
    CK_NO_UNROLL
    for (int k = work.col / R::tile_n % prefetchers_.n * step; k < depth;
         k += prefetchers_.n * step) {
      a_.prefetch(a, work.first_k + k);
    }
    CK_NO_UNROLL
    for (int k = work.row / R::tile_m % prefetchers_.m * step; k < depth;
         k += prefetchers_.m * step) {
      b_.prefetch(b, work.first_k + k);
    }
  }

  // Loads all K tiles of a job. `last` says that the launch is about to end.
  CK_DEVICE void produce(const Work& work, bool last, std::byte* /*ring*/,
                         typename R::Cursor& at) const {
    // These are multicast masks: the blocks of the cluster's first column, and of its first row.
    constexpr int every_row = (1 << R::cluster_m) - 1;
    constexpr int every_col = ((1 << R::cluster_size) - 1) / every_row;
    // With programmatic dependent launch, the next kernel may start this far before the end, and
    // sets itself up while the last K tiles are multiplied.
    constexpr int lead = 8 * R::tile_k;
    const int signal_k =
        last ? work.first_k + max_of(work.depth - lead, 0) / R::tile_k * R::tile_k : -1;
    const auto a = a_.share(work.batch, work.row, R::rank_n());
    const auto b = b_.share(work.batch, work.col, R::rank_m());
    // With small tiles this loop limits the kernel's speed, so every instruction in it counts.
    CK_NO_UNROLL
    for (int k = work.first_k; k < work.first_k + work.depth; k += R::tile_k, at.advance()) {
      if (k == signal_k) arch::start_next_kernel();
      const std::uint32_t stage = at.ring + at.offset();
      at.empty().wait(at.phase ^ 1);
      at.full().arrive_expecting(a.bytes + b.bytes);
      a_.load(stage, a, k, at.full(), every_col << R::rank_m());
      b_.load(stage + R::A::bytes, b, k, at.full(), every_row << R::rank_n() * R::cluster_m);
    }
  }

 private:
  TmaCopy<typename R::A, R::cluster_n, (R::cluster_size > 1)> a_;
  TmaCopy<typename R::B, R::cluster_m, (R::cluster_size > 1)> b_;
  GemmShape
      prefetchers_;  // How many blocks along M and N share out the prefetches of warm_cache().
};

// For inputs that wgmma cannot take as they are. Whole warpgroups load them with the wave kernel's
// copies, which convert them in registers.
template <HopperPlan P>
class ConvertingProducer {
  using R = Ring<P>;

 public:
  static constexpr int threads = P.producers() * warpgroup_threads, warps = threads / 32;

  explicit ConvertingProducer(const GemmCall& call) : operands_(call) {}

  static Status prepare(const GemmCall& /*call*/) { return {}; }
  CK_DEVICE static bool takes_part(int /*warp*/) { return true; }
  CK_DEVICE static bool leads() { return arch::thread_index() % threads == 0; }
  template <class F>
  CK_DEVICE static void for_each_map(const F& /*visit*/) {}
  CK_DEVICE static void warm_cache(const Work& /*work*/) {}

  // The last K tile in memory, which alone can be partial, goes first, so that the loop has no edge
  // case.
  CK_DEVICE void produce(const Work& work, bool last, std::byte* ring,
                         typename R::Cursor& at) const {
    if (last) arch::start_next_kernel();
    const int thread = static_cast<unsigned>(arch::thread_index()) % threads;
    CopyA a(operands_.a.panel(work.batch, work.row, work.first_k), thread);
    CopyB b(operands_.b.panel(work.batch, work.col, work.first_k), thread);
    typename CopyA::Staged from_a;
    typename CopyB::Staged from_b;
    const int whole_tiles = (work.depth - 1) / R::tile_k;
    const int last_depth = work.depth - whole_tiles * R::tile_k;
    a.load(from_a, whole_tiles * R::tile_k, last_depth);
    b.load(from_b, whole_tiles * R::tile_k, last_depth);
    a.finish(from_a, last_depth);
    b.finish(from_b, last_depth);
    CK_NO_UNROLL
    for (int left = whole_tiles; left >= 0; --left, at.advance()) {
      std::byte* stage = ring + at.offset();
      at.empty().wait(at.phase ^ 1);
      a.store(from_a, stage);
      a.load_next(from_a, left);
      b.store(from_b, stage + R::A::bytes);
      b.load_next(from_b, left);
      arch::fence_for_copies();
      at.full().arrive();
    }
  }

 private:
  using CopyA = ChunkCopy<typename R::A, P.a, threads>;
  using CopyB = ChunkCopy<typename R::B, P.b, threads>;

  OperandArguments<P.a, P.b> operands_;
};

template <HopperPlan P>
using ProducerFor = std::conditional_t<P.converts(), ConvertingProducer<P>, TmaProducer<P>>;

}  // namespace ck::inline v1::detail
