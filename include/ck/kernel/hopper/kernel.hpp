// Hopper's kernel. A producer feeds a ring of K tiles, and warpgroups multiply them with wgmma.
// Blocks stay resident and take tile after tile, so that one tile's loads overlap the stores of the
// one before. With ping-pong, so do its products.
#pragma once

#include "ck/kernel/hopper/feed.hpp"
#include "ck/kernel/hopper/store.hpp"

namespace ck::inline v1::detail {

// With PingPong, two warpgroups take tiles in turn. One starts on the ring when the other has
// started its last products, as barriers tell laps apart only by their parity.
template <bool PingPong>
class Turns {
 public:
  CK_DEVICE explicit Turns(int warpgroup) : own_(warpgroup), mine_(!PingPong || warpgroup == 0) {
    if (!mine_) pass_on();
  }

  CK_DEVICE bool takes_next() {
    const bool takes = mine_;
    if (PingPong) mine_ = !mine_;
    return !PingPong || takes;
  }
  CK_DEVICE void await() const {
    if (PingPong) arch::wait_at<threads>(1 + own_);
  }
  CK_DEVICE void pass_on() const {
    if (PingPong) arch::arrive_at<threads>(2 - own_);
  }
  // Leaves no barrier half passed.
  CK_DEVICE void finish() const {
    if (mine_) await();
  }

 private:
  static constexpr int threads = 2 * HopperLayout::warpgroup;
  int own_;
  bool mine_;  // The next tile.
};

template <Plan P, class Epilogue, class Scheduler>
class HopperKernel {
  using R = Ring<P>;
  using Feed = HopperFeed<P>;
  using Cursor = typename R::Cursor;
  static constexpr HopperLayout layout{P};
  static constexpr int cluster_size = R::cluster_size;
  static constexpr int stages = P.config.stages;
  static constexpr int ring_bytes = layout.ring_bytes(), store_bytes = layout.store_bytes();
  static constexpr int box_cols = layout.box_cols();
  static constexpr int consumers = layout.consumers(), team = P.waves();
  static constexpr int consumers_n = P.config.waves.n;
  static constexpr int rows = layout.consumer_rows(), cols = layout.consumer_cols();
  static constexpr int mma_rows = 64, mma_k = 32 / sizeof(typename R::Element);
  static constexpr bool stages_apart = layout.sums_stages_apart();
  static constexpr bool ping_pong = P.config.ping_pong;
  static constexpr bool trades_registers = layout.trades_registers();
  static constexpr int consumer_registers = layout.consumer_registers();
  static constexpr int producer_registers = layout.producer_registers();
  static constexpr int spare_registers =
      consumer_registers - layout.sum_registers() - (Scheduler::by_expert ? 64 : 48);

  // Small tiles hold nothing back: their K loop has no time to spare for stores.
  using Store = WarpStore<rows / mma_rows, cols, box_cols, spare_registers,
                          trades_registers && !ping_pong, Epilogue, Scheduler::by_expert>;
  using Sums = typename Store::Sums;

 public:
  static constexpr TargetSet targets = P.targets;
  static constexpr int threads =
      consumers * HopperLayout::warpgroup + 32 * max_of(trades_registers ? 4 : 1, Feed::warps);
  static constexpr int lds_bytes = layout.bytes();
  static constexpr int occupancy = P.config.occupancy;

  explicit HopperKernel(const GemmLaunch<Epilogue, Scheduler>& launch)
      : feed_(launch.call),
        output_{{}, launch.epilogue, launch.partials, AddingC<Epilogue>(launch.call)},
        scheduler_(launch.scheduler),
        clusters_(clusters_for(launch)),
        starts_early_(!Scheduler::by_expert &&
                      4 * clusters_ <= 3 * launch.compute_units * occupancy) {}

  Status describe(const GemmCall& call) {
    if (Status status = feed_.describe(call); !status) return status;
    return output_.describe(call);
  }
  [[nodiscard]] int workgroups() const { return clusters_ * cluster_size; }
  static LaunchOptions options(bool /*brief*/) { return {.cluster = cluster_size}; }

  // For a KernelList.
  CK_DEVICE void arrive_in_memory() const {
    for_each_map([](const arch::TensorMap& map) { arch::acquire(map); });
  }

  CK_DEVICE void run(int block = arch::block_index()) const {
    std::byte* lds = arch::shared_memory<lds_bytes>();
    // Through a register, or ptxas would work the address out anew in each turn of the K loops.
    const Cursor start{static_cast<std::uint32_t>(arch::uniform(arch::shared_address(lds)))};
    const int warp = arch::uniform(arch::thread_index() / 32);
    if (warp == 4 * consumers && arch::elected()) {
      for_each_map([](const arch::TensorMap& map) { arch::prefetch(map); });
      for (Cursor at = start; at.lap == 0; at.advance()) {
        at.full().init(Feed::warps);
        at.empty().init(4 * team * cluster_size);
      }
    }
    arch::publish_barriers<cluster_size>();

    if (warp >= 4 * consumers) {
      if constexpr (trades_registers) arch::shrink_registers<producer_registers>();
      if (Feed::takes_part(warp - 4 * consumers)) produce(block, lds, start);
    } else {
      if constexpr (trades_registers) arch::grow_registers<consumer_registers>();
      consume(block, lds, start, warp);
    }
  }

 private:
  // Experts' ragged tiles end early. Resident blocks would then drift apart, and each fetch B from
  // memory by itself, which over a long K costs more than starting a block for each tile.
  static int clusters_for(const GemmLaunch<Epilogue, Scheduler>& launch) {
    const int count = launch.scheduler.count();
    if (Scheduler::by_expert && team > 1 && launch.call.problem.k > 32 * R::tile_k) return count;
    return min_of(count, P.resident_workers(launch.compute_units));
  }

  template <class F>
  CK_DEVICE void for_each_map(const F& visit) const {
    feed_.for_each_map(visit);
    if (output_.by_tma) visit(output_.map);
  }

  // The scheduler hands out the work of whole clusters. The first is worked out while the kernel
  // before this one still runs.
  template <class F>
  CK_DEVICE void for_each_work(int block, const F& visit) const {
    int index = static_cast<unsigned>(block) / cluster_size;
    Work work = scheduler_.work(index);
    arch::await_previous_kernel();
    while (true) {
      work.row += R::rank_m() * R::tile_m;
      work.col += R::rank_n() * R::tile_n;
      index = scheduler_.next(index, clusters_);
      if (!Scheduler::by_expert || work.end_row != 0) visit(work, index == scheduler_.count());
      if (index == scheduler_.count()) return;
      work = scheduler_.work(index);
    }
  }

  CK_DEVICE void produce(int block, std::byte* ring, Cursor at) const {
    if (cluster_size == 1 && starts_early_) feed_.warm_cache(scheduler_.work(block));
    for_each_work(block, [&](const Work& work, bool last) { feed_.produce(work, last, ring, at); });
    // The rest of the cluster signals this block's barriers, so it must outlive their last signal.
    if constexpr (cluster_size > 1) {
      CK_NO_UNROLL
      for (int i = 0; i < stages; ++i, at.advance()) at.empty().wait(at.lap ^ 1);
    }
  }

  CK_DEVICE void consume(int block, std::byte* lds, Cursor at, int warp) const {
    const int lane = arch::thread_index() % 32;
    const int first_row = warp / 4 % team / consumers_n * rows;
    const int first_col = warp / 4 % consumers_n * cols;
    const std::uint32_t ring = arch::shared_address(lds);
    const std::uint64_t a = R::A::descriptor(ring + R::A::plain_offset(first_row, 0));
    const std::uint64_t b = R::B::descriptor(ring + R::A::bytes + R::B::plain_offset(first_col, 0));
    Store store(output_, lds + ring_bytes + warp * store_bytes, lane);
    const auto multiply_next = [&](Sums& into, int keep) {
      at.full().wait(at.lap);
      multiply(into, arch::advance_descriptor(a, at.offset()),
               arch::advance_descriptor(b, at.offset()), keep);
    };
    const auto release = [lane](arch::Mbarrier empty) {
      if (lane < cluster_size) cluster_size == 1 ? empty.arrive() : empty.arrive_in(lane);
    };

    Turns<ping_pong> turns(warp / 4);
    for_each_work(block, [&](const Work& work, bool /*last*/) {
      if (!turns.takes_next()) return at.skip(ceil_div(work.depth, R::tile_k));
      // Each expert ends in a ragged tile. A warpgroup without rows only passes the stages on.
      if (Scheduler::by_expert && !ping_pong && work.row + first_row >= work.end_row) {
        CK_NO_UNROLL
        for (int k = 0; k < work.depth; k += R::tile_k, at.advance()) {
          at.full().wait(at.lap);
          release(at.empty());
        }
        return;
      }
      const SlabPlace place{work.batch, work.row + first_row + warp % 4 * strip_rows,
                            work.col + first_col, work.end_row};
      store.before_products(place);
      Sums sums;
      turns.await();
      if constexpr (!stages_apart) {
        // A stage is released once the next one's products are under way.
        arch::Mbarrier in_use{};
        CK_NO_UNROLL
        for (int k = 0; k < work.depth; k += R::tile_k, at.advance()) {
          multiply_next(sums, k);
          arch::wgmma_wait<1>();
          if (k > 0) release(in_use);
          in_use = at.empty();
          store.send_one();
        }
        turns.pass_on();
        store.during_last_products(place);
        finish(sums);
        release(in_use);
      } else {
        for_each_sum(sums, sums, [](float& sum, float) { sum = 0; });
        CK_NO_UNROLL
        for (int k = 0; k < work.depth; k += R::tile_k, at.advance()) {
          Sums parts;
          multiply_next(parts, 0);
          store.send_one();
          finish(parts);
          release(at.empty());
          for_each_sum(sums, parts, [](float& sum, float part) { sum += part; });
        }
        turns.pass_on();
        store.during_last_products(place);
      }
      store.take(sums, work, place);
    });
    turns.finish();
    store.send_all();
    arch::wait_for_stores<0>();
  }

  // Starts one stage's products. With `keep` 0 they replace the sums.
  CK_DEVICE static void multiply(Sums& sums, std::uint64_t a, std::uint64_t b, int keep) {
    using A = typename R::A;
    using B = typename R::B;
    arch::wgmma_begin();
    CK_UNROLL
    for (int product = 0; product < (A::planes == 1 ? 1 : split_products); ++product) {
      const PlanePair planes = A::planes == 1 ? PlanePair{} : split_product(product);
      CK_UNROLL
      for (int k = 0; k < R::tile_k; k += mma_k) {
        CK_UNROLL
        for (int i = 0; i < rows / mma_rows; ++i) {
          const int in_a = planes.a * A::plane_bytes + A::plain_offset(i * mma_rows, k);
          const int in_b = planes.b * B::plane_bytes + B::plain_offset(0, k);
          arch::wgmma<typename R::Element, !A::along_k, !B::along_k>(
              sums[i], arch::advance_descriptor(a, in_a), arch::advance_descriptor(b, in_b),
              product + k == 0 ? keep : 1);
        }
      }
    }
    arch::wgmma_commit();
  }

  CK_DEVICE static void finish(Sums& sums) {
    arch::wgmma_wait<0>();
    CK_UNROLL
    for (auto& strip : sums) arch::pin(strip);
  }

  template <class F>
  CK_DEVICE static void for_each_sum(Sums& sums, const Sums& others, const F& visit) {
    CK_UNROLL
    for (int i = 0; i < rows / mma_rows * cols / 2; ++i) {
      visit(sums[i / (cols / 2)][i % (cols / 2)], others[i / (cols / 2)][i % (cols / 2)]);
    }
  }

  Feed feed_;
  typename Store::Output output_;
  Scheduler scheduler_;
  int clusters_;
  bool starts_early_;  // Idle multiprocessors let blocks start before the kernel before ends.
};

}  // namespace ck::inline v1::detail
