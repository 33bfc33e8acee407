// The part of each stage that TMA fills: whichever of A and B need not pass through registers. One
// thread makes all of these calls.
#pragma once

#include "ck/kernel/common/operand_arguments.hpp"
#include "ck/kernel/hopper/ring.hpp"
#include "ck/kernel/hopper/tma_copy.hpp"

namespace ck::inline v1::detail {

template <HopperPlan P>
class TmaLoads {
  using R = Ring<P>;
  template <Side S>
  using Copy = TmaCopy<typename R::template MatrixTile<S>,
                       S == Side::a ? R::cluster_n : R::cluster_m, (R::cluster_size > 1)>;
  static constexpr bool has_a = P.by_tma(P.a);
  static constexpr int halves = P.matrices_of_b(), matrices_of_b = P.by_tma(P.b) ? halves : 0;

 public:
  // What this thread block loads of each K tile of one job.
  struct Shares {
    typename Copy<Side::a>::Share a;
    typename Copy<Side::b>::Share b[halves];

    // What a stage's "full" barrier must expect.
    [[nodiscard]] CK_DEVICE int bytes() const {
      return (has_a ? a.bytes : 0) + matrices_of_b * b[0].bytes;
    }
  };

  explicit TmaLoads(const GemmCall& call)
      : prefetchers_{
            static_cast<int>(min_of<std::int64_t>(ceil_div(call.problem.m, R::tile_m), 8)),
            static_cast<int>(min_of<std::int64_t>(ceil_div(call.problem.n, R::tile_n), 8))} {}

  Status prepare(const GemmCall& call) {
    const GemmProblem& p = call.problem;
    Status status;
    if (has_a) status = a_.prepare(call.a, p.a, p.m, p.k, p.batch, p.outer_batch, p.experts == 0);
    for (int i = 0; i < matrices_of_b && status; ++i) {
      status = b_[i].prepare(i == 0 ? call.b : call.up, p.b, p.cols_of_b(), p.k, p.batch_of_b(),
                             p.outer_batch);
    }
    return status;
  }

  template <class F>
  CK_DEVICE void for_each_map(const F& visit) const {
    if (has_a) a_.for_each_map(visit);
    for_each_b([&](int i) { b_[i].for_each_map(visit); });
  }

  [[nodiscard]] CK_DEVICE Shares shares_of(const Work& work) const {
    Shares shares{.a = a_.share(work.batch, work.row, R::rank_n()), .b = {}};
    for_each_b(
        [&](int i) { shares.b[i] = b_[i].share(work.batch, work.col / halves, R::rank_m()); });
    return shares;
  }

  // Starts to load the K tile at `k` into a stage.
  CK_DEVICE void load(const Shares& shares, int k, typename R::Cursor at) const {
    // These are multicast masks: the blocks of the cluster's first column, and of its first row.
    constexpr int every_row = (1 << R::cluster_m) - 1;
    constexpr int every_col = ((1 << R::cluster_size) - 1) / every_row;
    const std::uint32_t stage = at.ring + at.offset();
    if (has_a) a_.load(stage, shares.a, k, at.full(), every_col << R::rank_m());
    for_each_b([&](int i) {
      b_[i].load(stage + R::A::bytes + i * R::B::bytes / halves, shares.b[i], k, at.full(),
                 every_row << R::rank_n() * R::cluster_m);
    });
  }

  // Prefetches a job's first K tiles into L2, for a block that is in no cluster. Unlike loads,
  // prefetches are safe while the previous kernel still runs. The blocks that need the same rows
  // share out the K tiles round-robin, because repeated prefetches would cost more than they save.
  CK_DEVICE void warm_cache(const Work& work) const {
    constexpr int k_tiles = 16, step = R::tile_k;
    const int depth = min_of(work.depth, k_tiles * step);
    const Shares shares = shares_of(work);
    CK_NO_UNROLL
    for (int k = work.col / R::tile_n % prefetchers_.n * step; has_a && k < depth;
         k += prefetchers_.n * step) {
      a_.prefetch(shares.a, work.first_k + k);
    }
    CK_NO_UNROLL
    for (int k = work.row / R::tile_m % prefetchers_.m * step; k < depth;
         k += prefetchers_.m * step) {
      for_each_b([&](int i) { b_[i].prefetch(shares.b[i], work.first_k + k); });
    }
  }

 private:
  template <class F>
  CK_DEVICE static void for_each_b(const F& visit) {
    static_for<matrices_of_b>([&](auto i) { visit(i.value); });
  }

  Copy<Side::a> a_;
  Copy<Side::b> b_[halves];
  GemmShape prefetchers_;  // How many blocks along M and N share out the prefetches.
};

}  // namespace ck::inline v1::detail
