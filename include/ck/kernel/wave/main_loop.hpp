// The wave kernel's main loops, which walk along K. For aligned operands, one of three loops orders
// a TileLoader's work among the MMAs. A fourth and plainer loop serves the unaligned kernels, and
// streaming_loop.hpp has the one for thin tiles of narrow weights.
//
// arch::barrier() also waits for the wave's LDS accesses, but global loads stay in flight.
#pragma once

#include <numeric>

#include "ck/kernel/wave/k_tile_schedule.hpp"
#include "ck/kernel/wave/streaming_loop.hpp"
#include "ck/kernel/wave/tile_loader.hpp"

namespace ck::inline v1::detail {

// With an odd number of steps, two sets of fragments trade roles from tile to tile.
template <WavePlan P>
inline constexpr int unroll_with_two_sets = std::lcm(P.unroll(), ProductFor<P>::steps % 2 + 1);

// Every wave tucks its memory instructions between its own MMAs, as k_tile_schedule.hpp lays out.
// Each step's fragments are read a step ahead, into the other of two sets.
template <WavePlan P>
class InterleavedLoop {
 public:
  using Loader = TileLoader<P>;

  CK_DEVICE static void run(Loader& loader, ProductFor<P>& product, int k) {
    const int tiles = loader.template start<tiles_ahead>(k);
    arch::barrier();
    Fragments fragments[2];
    loader.read(product, fragments[0], 0, 0);

    // Where a loop's exits meet, the compiler would copy accumulators that are held in place.
    constexpr bool pads = unroll <= 2 || Product::fills_matrix_registers;
    for_each_k_tile<unroll, pads>(tiles, [&](int tile, int end) CK_INLINE {
      const auto issue_all = [&](int first_set) CK_INLINE {
        static_for<stretches>([&](auto index) CK_INLINE {
          issue<decltype(index)::value>(loader, product, fragments, first_set, tile, end);
        });
      };
      // An index that is constant only after unrolling can leave the fragments in scratch memory.
      if constexpr (steps % 2 == 1) {
        if (tile % 2 == 1) return issue_all(1);
      }
      issue_all(0);
    });
    loader.wait_for_direct_loads();
  }

 private:
  using Product = ProductFor<P>;
  using Fragments = typename Product::Fragments;
  static constexpr int steps = Product::steps, mmas = Product::mmas_per_step;
  static constexpr int reads = Product::reads_per_step;
  static constexpr int unroll = unroll_with_two_sets<P>;
  static constexpr bool has_scales = P.scales_in_loop();

  // While tile t is multiplied, the loader moves tile t + tiles_ahead. A direct load needs a whole
  // tile's time to arrive, so it runs at least two tiles ahead. With only two stages, it therefore
  // refills the stage of tile t itself.
  static constexpr int tiles_ahead = P.direct ? max_of(P.stages - 1, 2) : 1;
  using Schedule = KTileSchedule<KTileWork{.steps = steps,
                                           .mmas = mmas,
                                           .reads = reads,
                                           .moves = Loader::moves,
                                           .refills_own_stage = tiles_ahead == P.stages,
                                           .loads_directly = P.direct && !has_scales}>;
  static constexpr Schedule schedule{arch::needs_interleaving};
  static constexpr int stretches = schedule.count;
  // The compiler does not count direct loads, so where it waits for the scales, it waits for all of
  // those too. The scales therefore move before new direct loads start, and those all start early.
  // Without direct loads, the scales move once a few MMAs are under way.
  static constexpr int moves_scales_at = [] {
    int index = 0;
    const auto is_due = [&](const Stretch& stretch) {
      return tiles_ahead == P.stages ? stretch.frees_stage
                                     : P.direct || stretch.fills_stage || index == 2;
    };
    while (!is_due(schedule.stretches[index])) ++index;
    return index;
  }();

  // The stretch is a default argument because nvcc lets no device function read `schedule`.
  template <int Index, Stretch S = schedule.stretches[Index]>
  CK_DEVICE static void issue(Loader& loader, Product& product, Fragments (&fragments)[2],
                              int first_set, int tile, int end) {
    constexpr int step = S.from.mmas / mmas, first = S.from.mmas % mmas;
    const int now = (first_set + step) % 2;
    // Left to itself, the compiler would spend an instruction on the wait for each piece.
    if constexpr (first == 0 && Schedule::read_cover >= 4) product.await(fragments[now]);

    if constexpr (S.frees_stage) arch::barrier();
    if constexpr (has_scales && Index == moves_scales_at) {
      loader.wait_for_direct_loads();
      loader.scales.move(tile + 1);
    }
    if constexpr (S.from.moves < S.to.moves) {
      loader.template move<S.from.moves, S.to.moves>(tile + tiles_ahead, end);
    }
    if constexpr (S.fills_stage) {
      // With scales the next tile is here already, and this would wait for the new scales.
      if constexpr (!has_scales)
        loader.template wait_for_direct_loads<(tiles_ahead - 2) * Loader::moves + S.to.moves>();
      arch::barrier();
    }
    if constexpr (S.from.reads < S.to.reads) {
      loader.template read<S.from.reads - step * reads, S.to.reads - step * reads>(
          product, fragments[now ^ 1], tile + (step + 1) / steps, (step + 1) % steps);
    }
    arch::schedule_fence();
    constexpr int last = S.to.mmas - step * mmas;
    if constexpr (arch::needs_interleaving) {
      product.template multiply_in_order<first, last>(fragments[now]);
    } else {
      constexpr int per_repeat = mmas / Product::m_repeats;
      product.template multiply<first / per_repeat, last / per_repeat>(fragments[now]);
    }
    arch::schedule_fence();
  }
};

// The same, but each step's reads come in one burst, and so do a tile's loads. That starts them
// sooner, and suits a family whose MMAs leave no gaps, or whose other waves fill them. The MMAs of
// a tile's last step hide the change of tile: their first half covers the next tile's LDS stores,
// and their second half its first reads.
template <WavePlan P>
class BurstLoop {
  using Product = ProductFor<P>;
  static constexpr int steps = Product::steps, repeats = Product::m_repeats, half = repeats / 2;
  static constexpr int stages = P.stages, unroll = unroll_with_two_sets<P>;
  static constexpr bool direct = P.direct;

 public:
  using Loader = TileLoader<P>;

  CK_DEVICE static void run(Loader& loader, Product& product, int k) {
    const int tiles = loader.template start<stages>(k);
    arch::barrier();
    typename Product::Fragments fragments[2];
    loader.read(product, fragments[0], 0, 0);

    for_each_k_tile<unroll>(tiles, [&](int tile, int end) CK_INLINE {
      int now = tile * steps % 2;
      CK_UNROLL
      for (int step = 1; step < steps; ++step, now ^= 1) {
        loader.read(product, fragments[now ^ 1], tile, step);
        multiply<0, repeats>(product, fragments[now]);
      }
      // With one stage, all waves must have read it before it is rewritten.
      if (stages == 1) arch::barrier();
      if (!direct) loader.move_all(tile + 1, end);
      multiply<0, half>(product, fragments[now]);
      loader.template wait_for_direct_loads<max_of(stages - 2, 0) * Loader::moves>();
      loader.scales.move(tile + 1);
      arch::barrier();
      if (direct) loader.move_all(tile + stages, end);
      loader.read(product, fragments[now ^ 1], tile + 1, 0);
      multiply<half, repeats>(product, fragments[now]);
    });
    loader.wait_for_direct_loads();
  }

 private:
  template <int First, int Last>
  CK_DEVICE static void multiply(Product& product, const typename Product::Fragments& fragments) {
    arch::schedule_fence();
    product.template multiply<First, Last>(fragments);
    arch::schedule_fence();
  }
};

// This loop is meant for eight waves on four SIMDs, though it is correct for other counts. The two
// waves of a SIMD alternate: one multiplies while the other moves data. Barriers separate those
// phases, and one more barrier at the start puts the upper half of the waves a phase behind. A wave
// needs only one set of fragments, and the compiler has nothing to interleave.
template <WavePlan P>
class PingPongLoop {
  using Product = ProductFor<P>;
  static constexpr int unroll = P.unroll();
  static constexpr bool direct = P.direct;
  static constexpr int half_of_the_threads = P.threads() / 2;
  static constexpr int moving_priority = 0, multiplying_priority = 1;

 public:
  using Loader = TileLoader<P>;

  CK_DEVICE static void run(Loader& loader, Product& product, int k) {
    const bool behind = arch::uniform(arch::thread_index()) >= half_of_the_threads;
    const int tiles = loader.template start<1>(k);
    arch::barrier();
    if (behind) arch::barrier();

    for_each_k_tile<unroll>(tiles, [&](int tile, int end) CK_INLINE {
      CK_UNROLL
      for (int step = 0; step < Product::steps; ++step) {
        typename Product::Fragments fragments;
        if (step == 0 && direct) loader.move_all(tile + 1, end);
        loader.read(product, fragments, tile, step);
        if (step == Product::steps - 1) {
          if (!direct) loader.move_all(tile + 1, end);
          loader.wait_for_direct_loads();
          loader.scales.move(tile + 1);
        }
        switch_phase<multiplying_priority>();
        product.template multiply<0, Product::m_repeats>(fragments);
        switch_phase<moving_priority>();
      }
    });
    if (!behind) arch::barrier();
  }

 private:
  template <int Priority>
  CK_DEVICE static void switch_phase() {
    arch::schedule_fence();
    arch::barrier();
    arch::set_priority<Priority>();
    arch::schedule_fence();
  }
};

// The loop of the unaligned kernels, which also take the thin and the tiny problems. Those depend
// on how little a wave executes and how many waves fit, so its code appears once, and it holds one
// K tile and one set of fragments in registers. It takes the tiles in the same order as the others.
template <WavePlan P>
class PlainLoop {
  using Product = ProductFor<P>;
  using CopyA = typename OperandParts<P, Side::a>::Copy;
  using CopyB = typename OperandParts<P, Side::b>::Copy;
  static constexpr int depth = P.tile.k, stages = P.stages,
                       stage_bytes = P.stage_bytes() - P.scale_bytes();
  static constexpr bool is_one_of_several = P.tiles_per_workgroup() > 1;

 public:
  struct Loader {
    CopyA a;
    CopyB b;
    ScaleLoader<P> scales;
    std::byte* lds;

    template <class Operands>
    CK_DEVICE Loader(const Operands& operands, const Work& work, std::byte* stages_lds, int thread)
        : a(operands.a.panel(work.batch, work.row, work.first_k), thread),
          b(operands.b.panel(work.batch, work.col, work.first_k), thread),
          scales(operands, work, stages_lds, thread),
          lds(stages_lds) {}
  };

  // Each iteration loads a tile, multiplies the one before, and stores the new one to LDS.
  CK_DEVICE static void run(const Loader& loader, Product& product, int k) {
    const int whole_tiles = (k - 1) / depth;
    typename CopyA::Staged a{};
    typename CopyB::Staged b{};
    typename ScaleLoader<P>::Staged scales{};
    CK_NO_UNROLL
    for (int tile = 0;; ++tile) {
      const int first_k = (tile == 0 ? whole_tiles : tile - 1) * depth;
      const int own_depth = min_of(k - first_k, depth);
      if (tile <= whole_tiles) {
        loader.a.load(a, first_k, own_depth);
        loader.b.load(b, first_k, own_depth);
        loader.scales.load(scales, first_k);
      }
      if (tile > 0) {
        multiply(loader, product, tile - 1, tile == 1 ? k - whole_tiles * depth : depth);
      }
      if (tile > whole_tiles) return;

      // With one stage, all waves must have read it before it is rewritten.
      if (stages == 1) team_barrier<is_one_of_several>();
      std::byte* const stage = loader.lds + tile % stages * stage_bytes;
      loader.a.finish(a, own_depth);
      loader.a.store(a, stage);
      loader.b.finish(b, own_depth);
      loader.b.store(b, stage + CopyA::Tile::bytes);
      loader.scales.store(scales, tile);
      team_barrier<is_one_of_several>();
    }
  }

 private:
  // It leaves out each quarter of the tile that lies wholly past `own_depth`, and so holds zeros.
  // A quarter has at least two steps, since a fragment may interleave the k of two.
  CK_DEVICE static void multiply(const Loader& loader, Product& product, int tile, int own_depth) {
    const std::byte* const stage = loader.lds + tile % stages * stage_bytes;
    constexpr int steps = Product::steps, quarter = max_of(steps / 4, 2);
    CK_UNROLL
    for (int step = 0; step < steps; ++step) {
      if (step > 0 && step % quarter == 0 && step * (depth / steps) >= own_depth) return;
      typename Product::Fragments fragments;
      loader.scales.template read<0, Product::reads_per_step>(product, fragments, tile, step);
      product.read(fragments, stage, stage + CopyA::Tile::bytes, step);
      product.template multiply<0, Product::m_repeats>(fragments);
    }
  }
};

template <WavePlan P>
using OverlappingLoop =
    std::conditional_t<P.ping_pong, PingPongLoop<P>,
                       std::conditional_t<is_interleaved(P) && !arch::is_unoptimised,
                                          InterleavedLoop<P>, BurstLoop<P>>>;

// A loop's Loader is made from the operands, the job, the LDS and the thread. run(loader, product,
// k) adds the products over `k` to the accumulators. Other waves may still be reading LDS when it
// returns.
template <WavePlan P>
using MainLoop =
    std::conditional_t<!P.aligned, PlainLoop<P>,
                       std::conditional_t<P.streams(), StreamingLoop<P>, OverlappingLoop<P>>>;

}  // namespace ck::inline v1::detail
