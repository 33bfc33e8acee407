// The Hopper kernel, which is warp-specialised and persistent. A producer fills a ring of stages in
// shared memory, and consumer warpgroups multiply them with wgmma. Each block takes tile after
// tile, so that the next tile's loads overlap this tile's epilogue. With ping_pong (CUTLASS's
// "pingpong" schedule, as against "cooperative"), the next tile's wgmmas overlap it too.
//
// plan.hpp says how the threads, registers and shared memory are divided, producer.hpp has the
// loads, wgmma_product.hpp the multiplications, and store.hpp the epilogue.
#pragma once

#include "ck/kernel/hopper/producer.hpp"
#include "ck/kernel/hopper/store.hpp"
#include "ck/kernel/hopper/wgmma_product.hpp"

namespace ck::inline v1::detail {

// In ping-pong, two warpgroups take alternate tiles, and share the one ring. Each may enter its
// main loop only when the other has issued its last wgmmas. That keeps one's epilogue under the
// other's wgmmas, and it keeps a warpgroup from getting a whole trip round the ring ahead, which
// the stages' barriers could not tell from their parity. For the same reason, a warpgroup waits for
// its StagedTensor before it signals, since loads can complete out of order.
//
// Warpgroup w waits at the named barrier 1 + w. Without PingPong, this class does nothing.
template <bool PingPong>
class PingPongOrder {
 public:
  CK_DEVICE explicit PingPongOrder(int warpgroup)
      : own_(warpgroup), mine_(!PingPong || warpgroup == 0) {
    if (!mine_) signal_other();
  }

  CK_DEVICE bool takes_next_tile() {
    const bool takes = mine_;
    if (PingPong) mine_ = !mine_;
    return !PingPong || takes;
  }
  CK_DEVICE void wait_for_other() const {
    if (PingPong) arch::wait_at<threads>(1 + own_);
  }
  CK_DEVICE void signal_other() const {
    if (PingPong) arch::arrive_at<threads>(2 - own_);
  }
  // The warpgroup whose tile would come next takes the last signal, so that no barrier is left with
  // arrivals pending when the block exits.
  CK_DEVICE void finish() const {
    if (mine_) wait_for_other();
  }

 private:
  static constexpr int threads = 2 * warpgroup_threads;
  int own_;
  bool mine_;  // Whether the next tile is this warpgroup's.
};

template <HopperPlan P, concepts::Epilogue Epilogue, concepts::Scheduler Scheduler>
class HopperKernel {
  using R = Ring<P>;
  using Producer = ProducerFor<P>;
  using Cursor = typename R::Cursor;
  static constexpr int cluster_size = R::cluster_size;
  static constexpr int stages = P.ring_stages;
  static constexpr int ring_bytes = P.ring_bytes(), store_bytes = P.store_bytes();
  static constexpr int consumers = P.consumers(), consumers_per_tile = P.consumers_per_tile();
  static constexpr int consumer_warps = warpgroup_warps * consumers;
  static constexpr int consumers_n = P.warpgroups.n;
  static constexpr int rows = P.consumer_rows(), cols = P.consumer_cols();
  static constexpr bool transposes = P.transposes();
  static constexpr int strips = P.strips(), per_strip = P.wgmma_cols() / 2;  // Accumulators.
  static constexpr bool scales_sums = P.scale_bytes() != 0,
                        is_copied_into = P.copied_operands() > 0;
  static constexpr bool promotes_each_stage = P.promotes_each_stage();
  static constexpr bool ping_pong = P.ping_pong, adds_slices_on_chip = P.adds_slices_on_chip();
  static constexpr bool reallocates_registers = P.reallocates_registers();
  static constexpr int consumer_registers = P.consumer_registers();
  static constexpr int producer_registers = P.producer_registers();

  // Each lane reads its own scales from a stage, and so must release the stage itself. Lanes also
  // do so where the producers copy an operand: one lane arriving for its warp would be no faster,
  // and compute-sanitizer's racecheck reports that as a race.
  static constexpr bool each_lane_releases = scales_sums || (is_copied_into && cluster_size == 1);
  // A warp's arrivals at a stage's "empty" barriers: at its own block's, and across the cluster.
  static constexpr int own_releases = each_lane_releases ? 32 : cluster_size == 1 ? 1 : 0;
  static constexpr int cluster_releases = cluster_size == 1 ? 0 : cluster_size;
  static constexpr bool may_lack_rows = !ping_pong && (P.warpgroups.m > 1 || P.cluster.m > 1);

  using Store = WarpStore<P, Epilogue, Scheduler::by_expert>;
  using Product = WgmmaProduct<P>;
  using Accumulators = typename Store::Accumulators;

 public:
  static constexpr TargetSet targets = P.targets;
  // The consumers come first. Only a whole warpgroup of producers can give up its registers.
  static constexpr int threads =
      32 * (consumer_warps + max_of(reallocates_registers ? warpgroup_warps : 1, Producer::warps));
  static constexpr int lds_bytes = P.lds_bytes();
  static constexpr int occupancy = P.occupancy;

  explicit HopperKernel(const GemmLaunch<Epilogue, Scheduler>& launch)
      : producer_(launch.call),
        output_{{},
                {},
                launch.epilogue,
                launch.partials,
                ClusterSum(launch.slices_meet_on_chip ? launch.split.slices : 1)},
        scheduler_(launch.scheduler),
        clusters_(clusters_for(launch)),
        starts_early_(!Scheduler::by_expert && arch::gains_by_early_start(launch.call.stream) &&
                      4 * clusters_ <= 3 * launch.compute_units * occupancy) {}

  Status prepare(const GemmCall& call) {
    if (Status status = producer_.prepare(call); !status) return status;
    return output_.prepare(call);
  }
  [[nodiscard]] int workgroups() const { return clusters_ * cluster_size; }
  static LaunchOptions options(const GemmLaunch<Epilogue, Scheduler>& launch) {
    return {.cluster = launch.slices_meet_on_chip ? launch.split.slices : cluster_size};
  }
  static constexpr LaunchOptions list_options{.cluster = cluster_size};

  // A KernelList calls this first, because another kernel wrote its tensor maps to global memory.
  CK_DEVICE void acquire_arguments() const {
    for_each_map([](const arch::TensorMap& map) { arch::acquire(map); });
  }

  CK_DEVICE void run(int block = arch::block_index()) const {
    std::byte* lds = arch::shared_memory<lds_bytes>();
    // uniform() pins the ring's address in a register. ptxas would otherwise recompute it in each
    // iteration of the main loops.
    const Cursor start{static_cast<std::uint32_t>(arch::uniform(arch::shared_address(lds)))};
    const int warp = arch::uniform(arch::thread_index() / 32);
    // A short launch spends much of its time here, so three warps share the work.
    if (warp == 0 && arch::elected()) {
      for_each_map([](const arch::TensorMap& map) { arch::prefetch(map); });
    }
    if (warp == 1 && arch::elected()) {
      for (Cursor at = start; at.phase == 0; at.advance()) {
        at.full().init(Producer::threads);
        at.empty().init(warpgroup_warps * consumers_per_tile * (own_releases + cluster_releases));
      }
    }
    Work first{};
    if (warp >= consumer_warps) first = first_work(block);
    arch::publish_barriers<cluster_size>();

    if (warp >= consumer_warps) {
      if constexpr (reallocates_registers) arch::shrink_registers<producer_registers>();
      if (Producer::takes_part(warp - consumer_warps)) produce(block, first, lds, start);
    } else {
      if constexpr (reallocates_registers) arch::grow_registers<consumer_registers>();
      consume(block, lds, start, warp);
    }
  }

 private:
  // The grid is normally as many clusters as fit on the device at once. But experts' partial tiles
  // end early, so persistent blocks would drift apart along K and stop sharing B in L2. Over a long
  // K, that costs more than launching a block for each tile.
  static int clusters_for(const GemmLaunch<Epilogue, Scheduler>& launch) {
    const int count = launch.scheduler.count();
    if (Scheduler::by_expert && consumers_per_tile > 1 && launch.call.problem.k > 32 * R::tile_k)
      return count;
    return min_of(count, launch.resident_workers);
  }

  template <class F>
  CK_DEVICE void for_each_map(const F& visit) const {
    producer_.for_each_map(visit);
    if (output_.by_tma) visit(output_.map);
    if (output_.staged.index() >= 0) visit(output_.staged.map());
  }

  [[nodiscard]] CK_DEVICE Work first_work(int block) const {
    if constexpr (adds_slices_on_chip) block = output_.cluster_sum.job_of(block, clusters_);
    return scheduler_.work(static_cast<unsigned>(block) / cluster_size);
  }

  // Calls visit(work, is_in_last_wave) for each of this block's jobs. The scheduler hands out the
  // tiles of whole clusters, and each block takes its own part. With programmatic dependent launch,
  // the first job is worked out while the previous kernel still runs.
  template <class F>
  CK_DEVICE void for_each_work(int block, Work work, const F& visit) const {
    int index = static_cast<unsigned>(block) / cluster_size;
    arch::await_previous_kernel();
    while (true) {
      work.row += R::rank_m() * R::tile_m;
      work.col += R::rank_n() * R::tile_n;
      const bool is_in_last_wave = index >= scheduler_.count() - clusters_;
      if (!Scheduler::by_expert || work.end_row != 0) visit(work, is_in_last_wave);
      index = scheduler_.next(index, clusters_);
      if (index == scheduler_.count()) return;
      work = scheduler_.work(index);
    }
  }

  CK_DEVICE void produce(int block, const Work& first, std::byte* lds, Cursor at) const {
    if (cluster_size == 1 && starts_early_ && Producer::fills(at) && Producer::leads())
      producer_.warm_cache(first);
    for_each_work(block, first, [&](const Work& work, bool last) {
      producer_.produce(work, last, lds, at);
      output_.staged.template load<Producer>(work, at);
    });
    // The cluster's other blocks signal this block's barriers, so it must not exit before they
    // have.
    if constexpr (cluster_size > 1) {
      CK_NO_UNROLL
      for (int i = 0; i < stages; ++i, at.advance()) {
        if (Producer::fills(at)) at.empty().wait(at.phase ^ 1);
      }
    }
  }

  CK_DEVICE void consume(int block, std::byte* lds, Cursor at, int warp) const {
    const int lane = arch::thread_index() % 32;
    // This warpgroup's share of each tile starts here.
    const int first_row = warp / 4 % consumers_per_tile / consumers_n * rows;
    const int first_col = warp / 4 % consumers_n * cols;
    const Product product(arch::shared_address(lds), first_row, first_col);
    Store store(output_, lds + ring_bytes + warp * store_bytes, lane);
    // Each warp tells the producer of every block in the cluster that it has finished with a stage.
    const auto release = [lane](arch::Mbarrier empty) {
      if (each_lane_releases || (own_releases > 0 && lane < own_releases)) empty.arrive();
      if (cluster_releases > 0 && lane < cluster_releases) empty.arrive_in(lane);
    };

    PingPongOrder<ping_pong> order(warp / 4);
    for_each_work(block, first_work(block), [&](const Work& work, bool /*last*/) {
      const int staged_stages = output_.staged.stages();
      if (!order.takes_next_tile()) return at.skip(ceil_div(work.depth, R::tile_k) + staged_stages);
      // If a tile has no rows for this warpgroup, it only releases the stages, which saves power.
      if (may_lack_rows && work.row + first_row >= work.end_row) {
        CK_NO_UNROLL
        for (int k = -staged_stages * R::tile_k; k < work.depth; k += R::tile_k, at.advance()) {
          at.full().wait(at.phase);
          release(at.empty());
        }
        return;
      }
      const int own_row = first_row + (transposes ? 0 : warp % 4 * warp_rows);
      const int own_col = first_col + (transposes ? warp % 4 * warp_rows : 0);
      const OutputCorner corner{work.batch, work.row + own_row, work.col + own_col, work.end_row,
                                output_.epilogue.cols()};
      store.before_main_loop(work, corner);
      Accumulators accumulators;
      // Sums that are scaled are cleared too, or ptxas would keep the old ones beside the products.
      if constexpr (promotes_each_stage || scales_sums) {
        for_each_sum<0, strips>([&](int strip, int i) { accumulators[strip][i] = 0; });
      }
      WgmmaScales<P> scales(own_row, own_col, lane);
      order.wait_for_other();
      if constexpr (!promotes_each_stage) {
        // wgmma is asynchronous. A stage is released once the next one's wgmmas are under way and
        // its own are done. At k = 0, the wgmmas overwrite the accumulators.
        arch::Mbarrier in_use{};
        const std::byte* its_scales = nullptr;
        CK_NO_UNROLL
        for (int k = 0; k < work.depth; k += R::tile_k, at.advance()) {
          await_stage(at);
          product.template multiply<0, strips>(accumulators, at, k);
          arch::wgmma_wait<1>();
          if (k > 0) release(in_use);
          in_use = at.empty();
          its_scales = R::scales_of(lds, at);
          store.store_one_deferred();
        }
        if (ping_pong) output_.staged.wait(at);
        order.signal_other();
        store.during_last_wgmma(corner);
        scales.read(its_scales);
        Product::template wait<strips>(accumulators);
        release(in_use);
        if constexpr (scales_sums) {
          for_each_sum<0, strips>(
              [&](int strip, int i) { accumulators[strip][i] *= scales.of(strip, i); });
        }
      } else {
        CK_NO_UNROLL
        for (int k = 0; k < work.depth; k += R::tile_k, at.advance()) {
          await_stage(at);
          static_for<strips>([&](auto index) CK_INLINE {
            constexpr int own = decltype(index)::value;
            typename Product::Strip sums;
            product.template multiply<own, 1>(&sums, at, 0);
            if (own == 0) {
              scales.read(R::scales_of(lds, at));
              store.store_one_deferred();
            }
            Product::template wait<1>(&sums);
            if (own == strips - 1) release(at.empty());
            for_each_sum<own, 1>([&](int strip, int i) {
              accumulators[strip][i] =
                  multiply_add(sums[i], scales.of(strip, i), accumulators[strip][i]);
            });
          });
        }
        if (ping_pong) output_.staged.wait(at);
        order.signal_other();
        store.during_last_wgmma(corner);
      }
      if (!ping_pong) output_.staged.wait(at);
      store.store_tile(accumulators, work, corner,
                       {output_.staged, at, own_row, arch::opaque(lane)});
      CK_NO_UNROLL
      for (int i = 0; i < staged_stages; ++i, at.advance()) {
        arch::wave_barrier();
        release(at.empty());
      }
    });
    order.finish();
    store.store_all_deferred();
    arch::wait_for_stores<0>();
  }

  // wgmma sees what producers have stored only after a fence. The consumers have time for it, while
  // their earlier wgmmas run.
  CK_DEVICE static void await_stage(Cursor at) {
    at.full().wait(at.phase);
    if constexpr (is_copied_into) arch::fence_for_copies();
  }

  // Calls visit(strip, index) for each accumulator of Count strips from First on.
  template <int First, int Count, class F>
  CK_DEVICE static void for_each_sum(const F& visit) {
    CK_UNROLL
    for (int i = 0; i < Count * per_strip; ++i) visit(First + i / per_strip, i % per_strip);
  }

  Producer producer_;
  typename Store::Output output_;
  Scheduler scheduler_;
  int clusters_;
  // Whether the grid leaves enough multiprocessors idle that its blocks are likely to start while
  // the previous kernel still runs. Only then is it worth prefetching into L2.
  bool starts_early_;
};

}  // namespace ck::inline v1::detail
