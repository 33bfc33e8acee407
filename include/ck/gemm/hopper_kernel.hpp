// Hopper's kernel. One thread feeds a ring of K tiles through the copy engine, and warpgroups
// multiply them with wgmma. Blocks stay resident and take tile after tile, so that one tile's
// loads overlap the stores of the one before.
#pragma once

#include "ck/gemm/hopper_store.hpp"
#include "ck/gemm/scheduler.hpp"
#include "ck/tile/tma_tile.hpp"

namespace ck::inline v1::detail {

// A place in the ring. Each stage has a barrier for "full" and one for "empty".
template <int Stages>
struct RingCursor {
  std::uint32_t barriers;
  int stage = 0;
  int lap = 0;  // Its parity alone.

  [[nodiscard]] CK_DEVICE arch::Mbarrier full() const { return {barriers + 8 * stage}; }
  [[nodiscard]] CK_DEVICE arch::Mbarrier empty() const { return {barriers + 8 * (Stages + stage)}; }

  CK_DEVICE void advance() {
    if (++stage == Stages) {
      stage = 0;
      lap ^= 1;
    }
  }
};

template <Plan P, class Epilogue>
class HopperKernel {
  using T = TypeOf<P.signature.input>;
  static constexpr HopperLayout layout{P};
  static constexpr int tile_m = P.config.tile.m, tile_n = P.config.tile.n, tile_k = P.config.tile.k;
  static constexpr int cluster_m = P.config.cluster.m, cluster_n = P.config.cluster.n;
  static constexpr int cluster_size = cluster_m * cluster_n;
  static constexpr int stages = P.config.stages, stage_bytes = P.stage_bytes();
  static constexpr int ring_bytes = layout.ring_bytes(), barriers_offset = layout.barriers_offset();
  static constexpr int consumers = layout.consumers(), consumers_n = P.config.waves.n;
  static constexpr int rows = layout.consumer_rows(), cols = layout.consumer_cols();
  static constexpr int band_rows = 2048;  // Makes the resident tiles about a square.
  static constexpr int mma_rows = 64, mma_k = 16;
  static constexpr bool a_along_k = P.signature.a_along_k(), b_along_k = P.signature.b_along_k();

  // Large accumulators need the producer's registers, and only a whole warpgroup can give them up.
  static constexpr int registers_in_all = 512 / (consumers + 1) / 8 * 8 * (consumers + 1);
  static constexpr int consumer_registers = (registers_in_all - 32) / consumers / 8 * 8;
  static constexpr bool trades_registers = consumers > 1 && rows* cols / 128 > 64;
  // Small tiles hold nothing back: their K loop has no time to spare for stores.
  static constexpr int spare_registers =
      trades_registers ? consumer_registers - rows * cols / 128 - 48 : 0;

  using TileA = TmaTile<tile_m, mma_rows, a_along_k, cluster_n>;
  using TileB = TmaTile<tile_n, cols, b_along_k, cluster_m>;
  using Store = WarpStore<T, rows / mma_rows, cols, spare_registers, Epilogue>;
  using Cursor = RingCursor<stages>;

 public:
  static constexpr TargetSet targets = P.targets;
  static constexpr int threads =
      consumers * HopperLayout::warpgroup + (trades_registers ? 128 : 32);
  static constexpr int lds_bytes = layout.bytes();
  static constexpr int occupancy = P.config.occupancy;

  static Status launch(const GemmCall& call, KSlices slices, const Epilogue& epilogue,
                       const Device& device) {
    const GemmProblem& p = call.problem;
    HopperKernel kernel(p, slices, epilogue, device);
    if (Status s = kernel.a_.describe(call.a, p.a, p.m, p.k, p.batch); !s) return s;
    if (Status s = kernel.b_.describe(call.b, p.b, p.n, p.k, p.batch); !s) return s;
    if (Status s = kernel.output_.describe(call); !s) return s;
    return arch::launch(kernel, kernel.clusters_ * cluster_size, call.stream, cluster_size);
  }

  CK_DEVICE void run() const {
    std::byte* lds = arch::shared_memory<lds_bytes>();
    const Cursor start{arch::shared_address(lds) + barriers_offset};
    const int warp = arch::uniform(arch::thread_index() / 32);
    if (warp == 4 * consumers && arch::elected()) {
      a_.prefetch_map();
      b_.prefetch_map();
      if (output_.by_tma) arch::prefetch(output_.map);
      for (Cursor at = start; at.lap == 0; at.advance()) {
        at.full().init(1);
        at.empty().init(4 * consumers * cluster_size);
      }
    }
    arch::publish_barriers<cluster_size>();

    if (warp >= 4 * consumers) {
      if constexpr (trades_registers) {
        arch::shrink_registers<registers_in_all - consumers * consumer_registers>();
      }
      if (warp == 4 * consumers && arch::elected()) produce(arch::shared_address(lds), start);
    } else {
      if constexpr (trades_registers) arch::grow_registers<consumer_registers>();
      consume(lds, start, warp);
    }
  }

 private:
  HopperKernel(const GemmProblem& p, KSlices slices, const Epilogue& epilogue, const Device& device)
      : output_{{}, epilogue},
        scheduler_(p, {tile_m * cluster_m, tile_n * cluster_n, tile_k}, slices, 1,
                   band_rows / (tile_m * cluster_m)),
        clusters_(min_of(scheduler_.count(), device.compute_units * occupancy / cluster_size)),
        starts_early_(4 * clusters_ <= 3 * device.compute_units),
        turns_{static_cast<int>(min_of<std::int64_t>(ceil_div(p.m, tile_m), 8)),
               static_cast<int>(min_of<std::int64_t>(ceil_div(p.n, tile_n), 8))} {}

  CK_DEVICE static int rank_m() { return static_cast<unsigned>(arch::block_index()) % cluster_m; }
  CK_DEVICE static int rank_n() {
    return static_cast<unsigned>(arch::block_index()) / cluster_m % cluster_n;
  }

  // The scheduler hands out the tiles of whole clusters. The first is worked out while the kernel
  // before this one still runs.
  template <class F>
  CK_DEVICE void for_each_tile(const F& visit) const {
    int index = static_cast<unsigned>(arch::block_index()) / cluster_size;
    Work work = scheduler_.work(index);
    arch::begin_kernel();
    while (true) {
      work.row += rank_m() * tile_m;
      work.col += rank_n() * tile_n;
      visit(work);
      if (index >= scheduler_.count() - clusters_) return;
      index += clusters_;
      work = scheduler_.work(index);
    }
  }

  // Unlike loads, requests for L2 are safe while the kernel before this one still runs. The blocks
  // that need the same rows take turns, as repeated requests would cost more than they save.
  CK_DEVICE void warm_cache(const Work& work) const {
    constexpr int k_tiles = 16;
    const int depth = min_of(work.depth, k_tiles * tile_k);
    CK_NO_UNROLL
    for (int k = work.col / tile_n % turns_.n * tile_k; k < depth; k += turns_.n * tile_k) {
      a_.prefetch(work.batch, work.row, work.first_k + k);
    }
    CK_NO_UNROLL
    for (int k = work.row / tile_m % turns_.m * tile_k; k < depth; k += turns_.m * tile_k) {
      b_.prefetch(work.batch, work.col, work.first_k + k);
    }
  }

  CK_DEVICE void produce(std::uint32_t ring, Cursor at) const {
    if (cluster_size == 1 && starts_early_) warm_cache(scheduler_.work(arch::block_index()));
    constexpr int every_row = (1 << cluster_m) - 1;
    constexpr int every_col = ((1 << cluster_size) - 1) / every_row;
    for_each_tile([&](const Work& work) {
      CK_NO_UNROLL
      for (int k = work.first_k; k < work.first_k + work.depth; k += tile_k, at.advance()) {
        const std::uint32_t stage = ring + at.stage * stage_bytes;
        at.empty().wait(at.lap ^ 1);
        at.full().arrive_expecting(stage_bytes);
        a_.load(stage, work.batch, work.row, k, at.full(), rank_n(), every_col << rank_m());
        b_.load(stage + TileA::bytes, work.batch, work.col, k, at.full(), rank_m(),
                every_row << rank_n() * cluster_m);
      }
    });
    // The rest of the cluster signals this block's barriers, so it must outlive their last signal.
    if constexpr (cluster_size > 1) {
      CK_NO_UNROLL
      for (int i = 0; i < stages; ++i, at.advance()) at.empty().wait(at.lap ^ 1);
    }
  }

  CK_DEVICE void consume(std::byte* lds, Cursor at, int warp) const {
    const int lane = arch::thread_index() % 32;
    const int first_row = warp / 4 / consumers_n * rows;
    const int first_col = warp / 4 % consumers_n * cols;
    const std::uint32_t ring = arch::shared_address(lds);
    const std::uint64_t a = TileA::descriptor(ring + TileA::offset(first_row, 0));
    const std::uint64_t b = TileB::descriptor(ring + TileA::bytes + TileB::offset(first_col, 0));
    Store store(output_, lds + ring_bytes + warp * 2 * HopperLayout::store_buffer_bytes, lane);
    const auto release = [lane](arch::Mbarrier empty) {
      if (lane < cluster_size) cluster_size == 1 ? empty.arrive() : empty.arrive_in(lane);
    };

    typename Store::Sums sums;
    for_each_tile([&](const Work& work) {
      // A stage is released once the next one's products are under way.
      arch::Mbarrier in_use{};
      CK_NO_UNROLL
      for (int k = 0; k < work.depth; k += tile_k, at.advance()) {
        at.full().wait(at.lap);
        multiply(sums, arch::advance_descriptor(a, at.stage * stage_bytes),
                 arch::advance_descriptor(b, at.stage * stage_bytes), k);
        arch::wgmma_wait<1>();
        if (k > 0) release(in_use);
        in_use = at.empty();
        store.send_one();
      }
      store.send_all();
      arch::wgmma_wait<0>();
      release(in_use);
      CK_UNROLL
      for (auto& strip : sums) arch::pin(strip);
      store.take(sums, work.output, work.row + first_row + warp % 4 * strip_rows,
                 work.col + first_col);
    });
    store.send_all();
    arch::wait_for_stores<0>();
  }

  // Starts one stage's products. With `k` 0 they replace the sums.
  CK_DEVICE static void multiply(typename Store::Sums& sums, std::uint64_t a, std::uint64_t b,
                                 int k) {
    arch::wgmma_begin();
    CK_UNROLL
    for (int step = 0; step < tile_k; step += mma_k) {
      CK_UNROLL
      for (int i = 0; i < rows / mma_rows; ++i) {
        arch::wgmma<T, !a_along_k, !b_along_k>(
            sums[i], arch::advance_descriptor(a, TileA::offset(i * mma_rows, step)),
            arch::advance_descriptor(b, TileB::offset(0, step)), step == 0 ? k : 1);
      }
    }
    arch::wgmma_commit();
  }

  TileA a_;
  TileB b_;
  typename Store::Output output_;
  TileScheduler scheduler_;
  int clusters_;
  bool starts_early_;  // Idle multiprocessors let blocks start before the kernel before ends.
  GemmShape turns_;    // Of warm_cache().
};

}  // namespace ck::inline v1::detail
