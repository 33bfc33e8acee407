// The producers of Hopper's kernel, which keep a ring of K tiles full.
#pragma once

#include "ck/kernel/common/arguments.hpp"
#include "ck/kernel/hopper/layout.hpp"
#include "ck/kernel/hopper/tma_copy.hpp"
#include "ck/kernel/hopper/wgmma_tile.hpp"
#include "ck/tile/chunk_copy.hpp"

namespace ck::inline v1::detail {

// A place in the ring. Each stage has a barrier for "full" and one for "empty".
template <int Stages, int StageBytes, int BarriersOffset>
struct RingCursor {
  std::uint32_t ring;
  int stage = 0;
  int lap = 0;  // Its parity alone.

  [[nodiscard]] CK_DEVICE int offset() const { return stage * StageBytes; }
  [[nodiscard]] CK_DEVICE arch::Mbarrier full() const {
    return {ring + BarriersOffset + 8 * stage};
  }
  [[nodiscard]] CK_DEVICE arch::Mbarrier empty() const { return {full().address + 8 * Stages}; }

  CK_DEVICE void advance() {
    if (++stage == Stages) {
      stage = 0;
      lap ^= 1;
    }
  }

  CK_DEVICE void skip(unsigned count) {
    lap ^= (stage + count) / Stages % 2;
    stage = (stage + count) % Stages;
  }
};

// What a stage holds, and where a block sits in its cluster.
template <Plan P>
struct Ring {
  using Element = TypeOf<P.staged>;
  using Cursor = RingCursor<P.config.stages, P.stage_bytes(), HopperLayout{P}.barriers_offset()>;
  static constexpr int tile_m = P.config.tile.m, tile_n = P.config.tile.n, tile_k = P.config.tile.k;
  static constexpr int cluster_m = P.config.cluster.m, cluster_n = P.config.cluster.n;
  static constexpr int cluster_size = P.cluster_size();
  using A = WgmmaTile<Element, tile_m, tile_k, 64, P.signature.a_along_k(), P.planes()>;
  using B = WgmmaTile<Element, tile_n, tile_k, HopperLayout{P}.consumer_cols(),
                      P.signature.b_along_k(), P.planes()>;

  CK_DEVICE static int rank_m() { return static_cast<unsigned>(arch::block_index()) % cluster_m; }
  CK_DEVICE static int rank_n() {
    return static_cast<unsigned>(arch::block_index()) / cluster_m % cluster_n;
  }
};

// One thread drives the copy engine.
template <Plan P>
class TmaFeed {
  using R = Ring<P>;

 public:
  static constexpr int warps = 1;

  explicit TmaFeed(const GemmCall& call)
      : turns_{static_cast<int>(min_of<std::int64_t>(ceil_div(call.problem.m, R::tile_m), 8)),
               static_cast<int>(min_of<std::int64_t>(ceil_div(call.problem.n, R::tile_n), 8))} {}

  Status describe(const GemmCall& call) {
    const GemmProblem& p = call.problem;
    if (Status s = a_.describe(call.a, p.a, p.m, p.k, p.batch, p.outer_batch, p.experts == 0); !s)
      return s;
    return b_.describe(call.b, p.b, p.n, p.k, p.batch_of_b(), p.outer_batch);
  }

  CK_DEVICE static bool takes_part(int warp) { return warp == 0 && arch::elected(); }

  template <class F>
  CK_DEVICE void for_each_map(const F& visit) const {
    a_.for_each_map(visit);
    b_.for_each_map(visit);
  }

  // Unlike loads, requests for L2 are safe while the kernel before this one still runs. The blocks
  // that need the same rows take turns, as repeated requests would cost more than they save.
  CK_DEVICE void warm_cache(const Work& work) const {
    constexpr int k_tiles = 16, step = R::tile_k;
    const int depth = min_of(work.depth, k_tiles * step);
    const auto a = a_.share(work.batch, work.row, 0);
    const auto b = b_.share(work.batch, work.col, 0);
    CK_NO_UNROLL
    for (int k = work.col / R::tile_n % turns_.n * step; k < depth; k += turns_.n * step) {
      a_.prefetch(a, work.first_k + k);
    }
    CK_NO_UNROLL
    for (int k = work.row / R::tile_m % turns_.m * step; k < depth; k += turns_.m * step) {
      b_.prefetch(b, work.first_k + k);
    }
  }

  CK_DEVICE void produce(const Work& work, bool last, std::byte* /*ring*/,
                         typename R::Cursor& at) const {
    constexpr int every_row = (1 << R::cluster_m) - 1;
    constexpr int every_col = ((1 << R::cluster_size) - 1) / every_row;
    // The next kernel sets up and warms the cache while this one's last K tiles drain.
    constexpr int lead = 8 * R::tile_k;
    const int signal_k =
        last ? work.first_k + max_of(work.depth - lead, 0) / R::tile_k * R::tile_k : -1;
    const auto a = a_.share(work.batch, work.row, R::rank_n());
    const auto b = b_.share(work.batch, work.col, R::rank_m());
    // For small tiles this loop sets the pace, and each instruction in it shows.
    CK_NO_UNROLL
    for (int k = work.first_k; k < work.first_k + work.depth; k += R::tile_k, at.advance()) {
      if (k == signal_k) arch::start_next_kernel();
      const std::uint32_t stage = at.ring + at.offset();
      at.empty().wait(at.lap ^ 1);
      at.full().arrive_expecting(a.bytes + b.bytes);
      a_.load(stage, a, k, at.full(), every_col << R::rank_m());
      b_.load(stage + R::A::bytes, b, k, at.full(), every_row << R::rank_n() * R::cluster_m);
    }
  }

 private:
  TmaCopy<typename R::A, R::cluster_n, (R::cluster_size > 1)> a_;
  TmaCopy<typename R::B, R::cluster_m, (R::cluster_size > 1)> b_;
  GemmShape turns_;  // Of warm_cache().
};

// For inputs that wgmma cannot take as they are: warpgroups convert them in their registers.
template <Plan P>
class ConvertingFeed {
  using R = Ring<P>;
  static constexpr int threads = HopperLayout{P}.producers() * HopperLayout::warpgroup;
  using CopyA = ChunkCopy<typename R::A, threads, R::A::along_k, false, TypeA<P>>;
  using CopyB = ChunkCopy<typename R::B, threads, R::B::along_k, false, TypeB<P>>;

 public:
  static constexpr int warps = threads / 32;

  explicit ConvertingFeed(const GemmCall& call) : operands_(call) {}

  static Status describe(const GemmCall& /*call*/) { return {}; }
  CK_DEVICE static bool takes_part(int /*warp*/) { return true; }
  template <class F>
  CK_DEVICE static void for_each_map(const F& /*visit*/) {}
  CK_DEVICE static void warm_cache(const Work& /*work*/) {}

  // As in Feed, the last tile in memory goes first.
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
    a.load_last(from_a, whole_tiles * R::tile_k, last_depth);
    b.load_last(from_b, whole_tiles * R::tile_k, last_depth);
    a.clear_past(from_a, last_depth);
    b.clear_past(from_b, last_depth);
    CK_NO_UNROLL
    for (int left = whole_tiles; left >= 0; --left, at.advance()) {
      std::byte* stage = ring + at.offset();
      at.empty().wait(at.lap ^ 1);
      a.store(from_a, stage);
      a.load_next(from_a, left > 0);
      b.store(from_b, stage + R::A::bytes);
      b.load_next(from_b, left > 0);
      arch::fence_for_copies();
      arch::sync_warp();
      if (thread % 32 == 0) at.full().arrive();
    }
  }

 private:
  GemmOperands<P> operands_;
};

template <Plan P>
using HopperFeed = std::conditional_t<P.converts(), ConvertingFeed<P>, TmaFeed<P>>;

}  // namespace ck::inline v1::detail
