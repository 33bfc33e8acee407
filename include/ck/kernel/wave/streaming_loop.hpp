// The main loop for thin tiles of narrow weights. Widening those takes about as long as memory
// needs to deliver them, so every instruction and every register counts, and other waves are left
// to hide a wave's waits. Operands go from memory straight to the fragments wherever they can.
//
// P.prefetch K tiles are on their way while one is multiplied. On NVIDIA only one is of use: ptxas
// tracks all of a loop's loads with one counter, so a wait for the oldest also waits for the
// newest. If the last K tile in memory is partial, it goes first, as in TileLoader.
#pragma once

#include "ck/kernel/wave/tile_loader.hpp"

namespace ck::inline v1::detail {

template <WavePlan P>
class StreamingLoop {
  using Product = ProductFor<P>;
  using A = OperandLoader<P, Side::a>;
  using B = OperandLoader<P, Side::b>;
  static constexpr int depth = P.tile.k, prefetch = P.prefetch, stages = P.stages,
                       unroll = P.unroll();
  static constexpr bool uses_lds = P.stage_bytes() != 0;
  // If not, even a whole last tile may end within a chunk, and so is loaded as a residue.
  static constexpr bool is_k_major = P.a.order == Major::k && P.b.order == Major::k;

 public:
  struct Loader {
    A a;
    B b;
    ScaleLoader<P> scales;

    template <class Operands>
    CK_DEVICE Loader(const Operands& operands, const Work& work, std::byte* lds, int thread)
        : a(operands.a.panel(work.batch, work.row, work.first_k), lds, thread),
          b(operands.b.panel(work.batch, work.col, work.first_k), lds + A::lds_bytes, thread),
          scales(operands, work, lds, thread) {}

    template <Side S>
    CK_DEVICE void read_once() {
      S == Side::a ? a.copy.read_once() : b.copy.read_once();
    }
  };

  CK_DEVICE static void run(Loader& loader, Product& product, int k) {
    const int tiles = (k - 1) / depth + 1;
    const int residue = is_k_major ? static_cast<unsigned>(k) % depth : k - (tiles - 1) * depth;
    typename ScaleLoader<P>::Staged scales[prefetch];
    int next_k = 0;
    // Loads may complete in order, and the weights are needed last.
    const auto load = [&](int tile, int end) CK_INLINE {
      arch::schedule_fence();
      loader.scales.load(scales[tile % prefetch], next_k);
      loader.a.prefetch_tile(tile, end);
      loader.b.prefetch_tile(tile, end);
      next_k += depth;
      arch::schedule_fence();
    };
    if (__builtin_expect(residue == 0, 1)) {
      load(0, tiles);
    } else {
      loader.scales.load(scales[0], k - residue);
      loader.a.copy.load(loader.a.registers_of(0), k - residue, residue);
      loader.b.copy.load(loader.b.registers_of(0), k - residue, residue);
      loader.a.copy.finish(loader.a.registers_of(0), residue);
      loader.b.copy.finish(loader.b.registers_of(0), residue);
    }
    CK_UNROLL
    for (int tile = 1; tile < prefetch; ++tile) load(tile, tiles);

    for_each_k_tile<unroll, false>(tiles, [&](int tile, int end) CK_INLINE {
      // With one stage, all waves must have read it before it is rewritten.
      if (uses_lds && stages == 1) arch::barrier();
      loader.scales.store(scales[tile % prefetch], tile);
      loader.a.store(tile);
      loader.b.store(tile);
      if (uses_lds) arch::barrier();
      load(tile + prefetch, end);
      multiply(loader, product, tile);
    });
  }

 private:
  CK_DEVICE static void multiply(const Loader& loader, Product& product, int tile) {
    CK_UNROLL
    for (int step = 0; step < Product::steps; ++step) {
      typename Product::Fragments fragments;
      loader.scales.template read<0, Product::reads_per_step>(product, fragments, tile, step);
      product.read(fragments, loader.a.lds_of(tile), loader.b.lds_of(tile), step);
      loader.a.complete(fragments.a[0], tile, step);
      loader.b.complete(fragments.b[0], tile, step);
      product.template multiply<0, Product::m_repeats>(fragments);
    }
  }
};

}  // namespace ck::inline v1::detail
