// The wave kernel's main loops, which walk along K. For aligned operands, TileLoader keeps LDS
// supplied with the K tiles of A and B, and one of two loops orders its work among the MMAs. A
// third and plainer loop serves the unaligned kernels.
//
// arch::barrier() also waits for the wave's LDS accesses, but global loads stay in flight.
#pragma once

#include <numeric>

#include "ck/kernel/wave/families.hpp"
#include "ck/tile/block_product.hpp"
#include "ck/tile/chunk_copy.hpp"
#include "ck/tile/unaligned_copy.hpp"

namespace ck::inline v1::detail {

// wave_plan() gives the operands of an unaligned config Major::run_time. All others are aligned to
// 16 bytes.
template <class Tile, Operand Op, int Threads, bool Direct,
          bool InChunks = Op.order != Major::run_time>
struct CopyFor : std::type_identity<ChunkCopy<Tile, Op, Threads, Direct>> {};

template <class Tile, Operand Op, int Threads, bool Direct>
struct CopyFor<Tile, Op, Threads, Direct, false>
    : std::type_identity<UnalignedCopy<Tile, Op, Threads>> {};

// The LDS tile, the copy and the fragment that a plan gives one operand.
template <WavePlan P, Side S>
struct OperandParts {
  static constexpr Operand operand = S == Side::a ? P.a : P.b;
  static constexpr int rows = S == Side::a ? P.tile.m : P.tile.n;
  static constexpr int waves = S == Side::a ? P.waves.m : P.waves.n;

  using Tile = typename FamilyOf<P.family>::template Tile<P, operand, rows>;
  static_assert(Tile::planes == P.planes, "this family's tile does not support Precision::split");
  using Copy = typename CopyFor<Tile, operand, P.threads(), P.direct>::type;
  using Fragment = typename FamilyOf<P.family>::template Fragment<Tile, P.mma, S, waves>;
};

template <WavePlan P>
using ProductFor =
    BlockProduct<arch::Instruction<P.mma>, typename OperandParts<P, Side::a>::Fragment,
                 typename OperandParts<P, Side::b>::Fragment, P.waves.k>;

// The K residue goes first: tile 0 is the last K tile in memory, which alone can be partial, and
// tiles 1, 2, ... are the whole ones from k = 0 on. Loads past those are masked off and give zeros,
// so the main loop needs no tail and no branches. Tile t lies in the LDS stage t % stages. Rows
// past the edge of M or N reach only outputs that are never stored.
//
// Tile 0 always goes through registers. The others take one of two ways, and a loop calls the
// functions of both, since those of the other way do nothing:
//
//   direct loads       start_direct_loads(t) once tile t's stage is free, and
//                      wait_for_direct_loads() before the barrier after which it is read
//   through registers  store_and_prefetch(t) while tile t's stage is free, before that barrier
template <WavePlan P, concepts::Copy CopyA = typename OperandParts<P, Side::a>::Copy,
          concepts::Copy CopyB = typename OperandParts<P, Side::b>::Copy>
class TileLoader {
  using Product = ProductFor<P>;
  static constexpr int depth = P.tile.k;
  static constexpr int stages = P.stages;
  static constexpr int prefetch = P.prefetch;
  static constexpr int stage_bytes = P.stage_bytes();
  static constexpr bool direct = P.direct;

  // A thread's share of one K tile, in registers.
  struct Registers {
    typename CopyA::Staged a;
    typename CopyB::Staged b;
  };

 public:
  // The LDS stores and global loads of one store_and_prefetch().
  static constexpr int stores = direct ? 0 : CopyA::stores + CopyB::stores;
  static constexpr int loads = direct ? 0 : CopyA::loads + CopyB::loads;

  CK_DEVICE TileLoader(const Panel<typename CopyA::Source>& a,
                       const Panel<typename CopyB::Source>& b, std::byte* lds, int thread)
      : a_(a, thread), b_(b, thread), lds_(lds) {}

  // Writes tile 0 to LDS, starts to load the next ones, and returns the number of tiles. `k` must
  // be at least 1. If loads are direct, it starts those of the tiles before DirectEnd.
  template <int DirectEnd>
  CK_DEVICE int start(int k) {
    const int whole_tiles = (k - 1) / depth;
    const int last_depth = k - whole_tiles * depth;
    unloaded_tiles_ = whole_tiles;

    Registers residue;
    a_.load(residue.a, whole_tiles * depth, last_depth);
    b_.load(residue.b, whole_tiles * depth, last_depth);
    CK_UNROLL
    for (int tile = 1; tile <= prefetch && !direct; ++tile) {
      // Loads complete in order. The fence keeps them in the order of their tiles, so that the
      // wait for one tile need not wait for later ones.
      arch::schedule_fence();
      load(registers_[tile % prefetch]);
    }
    CK_UNROLL
    for (int tile = 1; tile < DirectEnd; ++tile) start_direct_loads(tile);
    arch::schedule_fence();
    a_.finish(residue.a, last_depth);
    a_.store(residue.a, a_of(0));
    b_.finish(residue.b, last_depth);
    b_.store(residue.b, b_of(0));
    return whole_tiles + 1;
  }

  CK_DEVICE void start_direct_loads(int tile) {
    if constexpr (direct) {
      const bool exists = unloaded_tiles_-- > 0;
      a_.load_next_to_lds(a_of(tile), exists);
      b_.load_next_to_lds(b_of(tile), exists);
      arch::end_direct_tile();
    }
  }

  // For all but the newest Tiles.
  template <int Tiles = 0>
  CK_DEVICE void wait_for_direct_loads() const {
    if constexpr (direct) {
      arch::wait_for_direct_loads<Tiles, CopyA::least_direct_loads + CopyB::least_direct_loads>();
    }
  }

  // Writes a tile from its registers to LDS, and starts to load tile + prefetch into them.
  CK_DEVICE void store_and_prefetch(int tile) {
    if constexpr (!direct) {
      Registers& registers = registers_[tile % prefetch];
      a_.store(registers.a, a_of(tile));
      b_.store(registers.b, b_of(tile));
      load(registers);
    }
  }

  // Reads the fragments of one step of a tile from its stage.
  CK_DEVICE void read(const Product& product, typename Product::Fragments& fragments, int tile,
                      int step) const {
    product.read(fragments, a_of(tile), b_of(tile), step);
    // A direct load cannot conjugate, so the fragment's unpack() flips the signs instead.
    if constexpr (direct && is_complex_v<typename CopyA::Source>) {
      fragments.a[0].conjugate = a_.conjugate();
      fragments.b[0].conjugate = b_.conjugate();
    }
  }

 private:
  [[nodiscard]] CK_DEVICE std::byte* a_of(int tile) const {
    return lds_ + tile % stages * stage_bytes;
  }
  [[nodiscard]] CK_DEVICE std::byte* b_of(int tile) const {
    return a_of(tile) + CopyA::Tile::bytes;
  }

  CK_DEVICE void load(Registers& registers) {
    const bool exists = unloaded_tiles_-- > 0;
    a_.load_next(registers.a, exists);
    b_.load_next(registers.b, exists);
  }

  CopyA a_;
  CopyB b_;
  std::byte* lds_;
  int unloaded_tiles_ = 0;
  Registers registers_[prefetch];
};

// Calls multiply(tile % Unroll) for each tile. After Unroll tiles all buffers are back in their
// first roles, so the loop copies no registers and computes no addresses. If that is two tiles,
// their count is rounded up with a tile of zeros, which saves a branch.
template <int Unroll, class F>
CK_DEVICE void for_each_k_tile(int tiles, const F& multiply) {
  CK_NO_UNROLL
  do {
    CK_UNROLL
    for (int tile = 0; tile < Unroll; ++tile) {
      if (Unroll > 2 && tile > 0 && tile == tiles) return;
      multiply(tile);
    }
    tiles -= Unroll;
  } while (tiles > 0);
}

// Every wave tucks its memory instructions between its own MMAs. Each step's fragments are read a
// step ahead, into the other of two sets. The MMAs of a tile's last step hide the change of tile:
// their first half covers the next tile's LDS stores, and their second half its first reads.
template <WavePlan P>
class InterleavedLoop {
  using Product = ProductFor<P>;
  using Mix = arch::InstructionMix;
  static constexpr int steps = Product::steps, repeats = Product::m_repeats, half = repeats / 2;
  static constexpr int reads = Product::reads_per_step;
  static constexpr int matrix_instructions_per_repeat =
      FamilyOf<P.family>::has_matrix_unit ? Product::instructions_per_m_repeat : 0;
  static constexpr int stages = P.stages;
  // With an odd number of steps, the two sets of fragments trade roles from tile to tile.
  static constexpr int unroll = std::lcm(P.unroll(), steps % 2 == 0 ? 1 : 2);

 public:
  using Loader = TileLoader<P>;

  CK_DEVICE static void run(Loader& loader, Product& product, int k) {
    const int tiles = loader.template start<stages>(k);
    arch::barrier();
    typename Product::Fragments fragments[2];
    loader.read(product, fragments[0], 0, 0);

    for_each_k_tile<unroll>(tiles, [&](int tile) CK_INLINE {
      int now = tile * steps % 2;
      CK_UNROLL
      for (int step = 1; step < steps; ++step, now ^= 1) {
        loader.read(product, fragments[now ^ 1], tile, step);
        multiply<0, repeats, Mix{.lds_reads = reads}>(product, fragments[now]);
      }
      if (stages == 1)
        arch::barrier();  // All waves must have read the stage that is now rewritten.
      loader.store_and_prefetch(tile + 1);
      multiply<0, half, Mix{.lds_writes = Loader::stores, .global_loads = Loader::loads}>(
          product, fragments[now]);
      loader.template wait_for_direct_loads<max_of(stages - 2, 0)>();
      arch::barrier();
      loader.start_direct_loads(tile + stages);
      loader.read(product, fragments[now ^ 1], tile + 1, 0);
      multiply<half, repeats, Mix{.lds_reads = reads}>(product, fragments[now]);
    });
    loader.wait_for_direct_loads();
  }

 private:
  // Issues the MMAs of the M repeats from First up to, but without, Last. Memory counts the memory
  // instructions that come just before them in program order. On AMD, sched_group_barrier hints
  // have the compiler spread those among the MMAs.
  template <int First, int Last, Mix Memory>
  CK_DEVICE static void multiply(Product& product, const typename Product::Fragments& fragments) {
    arch::start_products();
    product.template multiply<First, Last>(fragments);
    arch::interleave<(Last - First) * matrix_instructions_per_repeat, Memory>();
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
  static constexpr int half_of_the_threads = P.threads() / 2;
  static constexpr int moving_priority = 0, multiplying_priority = 1;

 public:
  using Loader = TileLoader<P>;

  CK_DEVICE static void run(Loader& loader, Product& product, int k) {
    const bool behind = arch::uniform(arch::thread_index()) >= half_of_the_threads;
    const int tiles = loader.template start<1>(k);
    arch::barrier();
    if (behind) arch::barrier();

    for_each_k_tile<unroll>(tiles, [&](int tile) CK_INLINE {
      CK_UNROLL
      for (int step = 0; step < Product::steps; ++step) {
        typename Product::Fragments fragments;
        if (step == 0) loader.start_direct_loads(tile + 1);
        loader.read(product, fragments, tile, step);
        if (step == Product::steps - 1) {
          loader.store_and_prefetch(tile + 1);
          loader.wait_for_direct_loads();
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
  static constexpr int depth = P.tile.k, stages = P.stages, stage_bytes = P.stage_bytes();
  static constexpr bool is_one_of_several = P.tiles_per_workgroup() > 1;

 public:
  struct Loader {
    CopyA a;
    CopyB b;
    std::byte* lds;

    CK_DEVICE Loader(const Panel<typename CopyA::Source>& of_a,
                     const Panel<typename CopyB::Source>& of_b, std::byte* stages_lds, int thread)
        : a(of_a, thread), b(of_b, thread), lds(stages_lds) {}
  };

  // Each iteration loads a tile, multiplies the one before, and stores the new one to LDS.
  CK_DEVICE static void run(const Loader& loader, Product& product, int k) {
    const int whole_tiles = (k - 1) / depth;
    typename CopyA::Staged a{};
    typename CopyB::Staged b{};
    CK_NO_UNROLL
    for (int tile = 0;; ++tile) {
      const int first_k = (tile == 0 ? whole_tiles : tile - 1) * depth;
      const int own_depth = min_of(k - first_k, depth);
      if (tile <= whole_tiles) {
        loader.a.load(a, first_k, own_depth);
        loader.b.load(b, first_k, own_depth);
      }
      if (tile > 0) {
        multiply(product, loader.lds + (tile - 1) % stages * stage_bytes,
                 tile == 1 ? k - whole_tiles * depth : depth);
      }
      if (tile > whole_tiles) return;

      // With one stage, all waves must have read it before it is rewritten.
      if (stages == 1) team_barrier<is_one_of_several>();
      std::byte* const stage = loader.lds + tile % stages * stage_bytes;
      loader.a.finish(a, own_depth);
      loader.a.store(a, stage);
      loader.b.finish(b, own_depth);
      loader.b.store(b, stage + CopyA::Tile::bytes);
      team_barrier<is_one_of_several>();
    }
  }

 private:
  // It leaves out each quarter of the tile that lies wholly past `own_depth`, and so holds zeros.
  // A quarter has at least two steps, since a fragment may interleave the k of two.
  CK_DEVICE static void multiply(Product& product, const std::byte* stage, int own_depth) {
    constexpr int steps = Product::steps, quarter = max_of(steps / 4, 2);
    CK_UNROLL
    for (int step = 0; step < steps; ++step) {
      if (step > 0 && step % quarter == 0 && step * (depth / steps) >= own_depth) return;
      typename Product::Fragments fragments;
      product.read(fragments, stage, stage + CopyA::Tile::bytes, step);
      product.template multiply<0, Product::m_repeats>(fragments);
    }
  }
};

// A loop's Loader is made from the two panels, the LDS and the thread. run(loader, product, k) adds
// the products over `k` to the accumulators. Other waves may still be reading LDS when it returns.
template <WavePlan P>
using MainLoop =
    std::conditional_t<!P.aligned, PlainLoop<P>,
                       std::conditional_t<P.ping_pong, PingPongLoop<P>, InterleavedLoop<P>>>;

}  // namespace ck::inline v1::detail
