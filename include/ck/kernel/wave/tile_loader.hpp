// Supplies the main loop with the K tiles of aligned operands.
//
// The K residue goes first: tile 0 is the last K tile in memory, which alone can be partial, and
// tiles 1, 2, ... are the whole ones from k = 0 on. Loads past those are masked off and give zeros,
// so the main loop needs no tail and no branches. Tile t lies in the LDS stage t % stages. Rows
// past the edge of M or N reach only outputs that are never stored.
//
// Tile 0 always goes through registers. Each later tile t takes a series of small moves, which a
// loop makes while t's stage is free, and may spread among its MMAs. They take one of three ways:
//
//   through registers  They store tile t to LDS, and start to load tile t + prefetch. The tile can
//                      be read after the next barrier.
//   direct loads       They start to load tile t into LDS. It can be read after
//                      wait_for_direct_loads() and a barrier.
//   bypassing LDS      They start to load tile t into one of two sets of registers.
#pragma once

#include "ck/kernel/wave/scale_loader.hpp"

namespace ck::inline v1::detail {

// Calls multiply(tile, end) for each K tile, where `tile` runs from 0 to Unroll - 1 in each pass,
// and `end` counts the tiles left at the start of that pass. After Unroll tiles all buffers are
// back in their first roles, so the loop copies no registers and computes no addresses. With Pads,
// the last pass is filled up with tiles of zeros, which saves branches.
template <int Unroll, bool Pads = (Unroll <= 2), class F>
CK_DEVICE void for_each_k_tile(int tiles, const F& multiply) {
  CK_NO_UNROLL
  do {
    CK_UNROLL
    for (int tile = 0; tile < Unroll; ++tile) {
      if (!Pads && tile > 0 && tile == tiles) return;
      multiply(tile, tiles);
    }
    tiles -= Unroll;
  } while (tiles > 0);
}

// One operand's copy, with the registers that hold its K tiles in flight.
template <WavePlan P, Side S, concepts::Copy Copy = typename OperandParts<P, S>::Copy>
class OperandLoader {
 public:
  static constexpr bool bypasses = P.bypasses_lds(S == Side::a);
  static constexpr int stages = P.stages;
  static constexpr int prefetch = !P.streams() && (bypasses || P.direct) ? 0 : P.prefetch;
  // A tile that bypasses LDS keeps its registers until it has been multiplied.
  static constexpr int sets = max_of(prefetch, 1) + (bypasses ? 1 : 0);
  using Staged = typename Copy::Staged;
  static constexpr int moves = Copy::moves;
  static constexpr int lds_bytes = bypasses ? 0 : stages * Copy::Tile::bytes;  // Of all stages.

  Copy copy;

  CK_DEVICE OperandLoader(const typename Copy::Panel& panel, std::byte* lds, int thread)
      : copy(panel, thread), lds_(lds) {}

  [[nodiscard]] CK_DEVICE static int stage_of(int tile) {
    return tile % stages * Copy::Tile::bytes;
  }

  [[nodiscard]] CK_DEVICE std::byte* lds_of(int tile) const { return lds_ + stage_of(tile); }
  CK_DEVICE Staged& registers_of(int tile) { return registers_[tile % sets]; }

  CK_DEVICE void prefetch_tile(int tile, int end) {
    if constexpr (prefetch > 0) copy.load_next(registers_[tile % sets], end - tile);
  }

  CK_DEVICE void store([[maybe_unused]] int tile) const {
    if constexpr (!bypasses) copy.store(registers_[tile % sets], lds_of(tile));
  }

  CK_DEVICE void place_first_tile(Staged& residue, int depth) {
    copy.finish(residue, depth);
    if constexpr (bypasses) {
      registers_[0] = residue;
    } else {
      copy.store(residue, lds_);
    }
  }

  // Makes those of a tile's moves that lie from First up to Last, if any do.
  template <int First, int Last>
  CK_DEVICE void move(int tile, int end) {
    if constexpr (max_of(First, 0) < min_of(Last, moves)) {
      copy.template move<max_of(First, 0), min_of(Last, moves)>(
          registers_[tile % sets], lds_of(tile), end - tile - prefetch);
    }
  }

  // Gives a fragment what its LDS reads do not.
  template <concepts::Fragment Fragment>
  CK_DEVICE void complete([[maybe_unused]] Fragment& fragment, [[maybe_unused]] int tile,
                          [[maybe_unused]] int step) const {
    if constexpr (bypasses) {
      fragment.template take<Copy>(registers_[tile % sets], step);
    } else if constexpr (P.direct && is_complex_v<typename Copy::Source>) {
      // A direct load cannot conjugate, so the fragment's input() flips the signs instead.
      fragment.conjugate = copy.conjugate();
    }
  }

 private:
  std::byte* lds_;
  Staged registers_[sets];
};

template <WavePlan P>
class TileLoader {
  using Product = ProductFor<P>;
  using A = OperandLoader<P, Side::a>;
  using B = OperandLoader<P, Side::b>;
  using CopyA = typename OperandParts<P, Side::a>::Copy;
  using CopyB = typename OperandParts<P, Side::b>::Copy;
  static constexpr int depth = P.tile.k;
  static constexpr int prefetch = A::prefetch;
  static constexpr bool direct = P.direct;
  static constexpr bool b_goes_first = B::bypasses;
  static constexpr int before_a = b_goes_first ? B::moves : 0;
  // All stages of A come before those of B. An LDS read's immediate offset reaches 64 KiB. Where B
  // lies further off, its start is hidden from the compiler, which then adds it to a few address
  // registers once, and not at each read.
  static constexpr bool hides_start_of_b = A::lds_bytes + B::lds_bytes > 1 << 16;

 public:
  static constexpr int moves = A::moves + B::moves;

  // A loop moves each tile's scales while the tile before is multiplied, however far ahead the
  // operands' own moves are.
  ScaleLoader<P> scales;

  template <class Operands>
  CK_DEVICE TileLoader(const Operands& operands, const Work& work, std::byte* lds, int thread)
      : scales(operands, work, lds, thread),
        a_(operands.a.panel(work.batch, work.row, work.first_k), lds, thread),
        b_(operands.b.panel(work.batch, work.col, work.first_k), lds + A::lds_bytes, thread),
        lds_(lds),
        start_of_b_(hides_start_of_b ? arch::opaque_on_amd(A::lds_bytes) : A::lds_bytes) {}

  // Marks all later loads of one operand as non-temporal.
  template <Side S>
  CK_DEVICE void read_once() {
    S == Side::a ? a_.copy.read_once() : b_.copy.read_once();
  }

  // Writes tile 0 to LDS, starts to load the next ones, and returns the number of tiles. `k` must
  // be at least 1. If loads are direct, it starts those of the tiles before DirectEnd.
  template <int DirectEnd>
  CK_DEVICE int start(int k) {
    const int whole_tiles = (k - 1) / depth, tiles = whole_tiles + 1;
    const int last_depth = k - whole_tiles * depth;

    typename A::Staged residue_of_a;
    typename B::Staged residue_of_b;
    a_.copy.load(residue_of_a, whole_tiles * depth, last_depth);
    b_.copy.load(residue_of_b, whole_tiles * depth, last_depth);
    typename ScaleLoader<P>::Staged first_scales;
    scales.load(first_scales, whole_tiles * depth);
    scales.start();
    CK_UNROLL
    for (int tile = 1; tile <= prefetch; ++tile) {
      // Loads complete in order. The fence keeps them in the order of their tiles, so that the
      // wait for one tile need not wait for later ones.
      arch::schedule_fence();
      prefetch_tile(tile, tiles);
    }
    CK_UNROLL
    for (int tile = 1; tile < DirectEnd && direct; ++tile) move<0, moves>(tile, tiles);
    arch::schedule_fence();
    a_.place_first_tile(residue_of_a, last_depth);
    b_.place_first_tile(residue_of_b, last_depth);
    scales.store(first_scales, 0);
    return tiles;
  }

  // Makes a tile's moves from First up to, but without, Last. The tiles end before `end`. A loop
  // may count both from any multiple of P.unroll().
  template <int First, int Last>
  CK_DEVICE void move(int tile, int end) {
    // A goes first, unless B bypasses LDS: its loads are then needed soonest.
    if constexpr (b_goes_first) b_.template move<First, Last>(tile, end);
    a_.template move<First - before_a, Last - before_a>(tile, end);
    if constexpr (!b_goes_first) b_.template move<First - A::moves, Last - A::moves>(tile, end);
    if constexpr (direct && Last == moves) arch::end_direct_tile();
  }

  // All of a tile's moves at once. Through registers, the stores all go first: NVIDIA's waves have
  // few counters, so that a wait for an old load may also wait for a newer one.
  CK_DEVICE void move_all(int tile, int end) {
    if constexpr (direct || b_goes_first) {
      move<0, moves>(tile, end);
    } else {
      a_.store(tile);
      b_.store(tile);
      prefetch_tile(tile + prefetch, end);
    }
  }

  // Waits for all direct loads but those of the newest Moves, which may be of several tiles.
  template <int Moves = 0>
  CK_DEVICE void wait_for_direct_loads() const {
    if constexpr (direct) {
      constexpr int loads = Moves / moves * direct_loads_in(moves) + direct_loads_in(Moves % moves);
      arch::wait_for_direct_loads<Moves / moves, loads>();
    }
  }

  // Reads the pieces from First up to Last of one step's fragments, from a tile's stage.
  template <int First = 0, int Last = Product::reads_per_step>
  CK_DEVICE void read(const Product& product, typename Product::Fragments& fragments, int tile,
                      int step) const {
    scales.template read<First, Last>(product, fragments, tile, step);
    product.template read<First, Last>(fragments, lds_ + A::stage_of(tile),
                                       lds_ + start_of_b_ + B::stage_of(tile), step);
    if constexpr (Last == Product::reads_per_step) {
      a_.complete(fragments.a[0], tile, step);
      b_.complete(fragments.b[0], tile, step);
    }
  }

 private:
  CK_DEVICE void prefetch_tile(int tile, int end) {
    a_.prefetch_tile(tile, end);
    b_.prefetch_tile(tile, end);
  }

  // The direct loads that every wave issues in a tile's first moves, at least.
  CK_DEVICE static constexpr int direct_loads_in(int first_moves) {
    return CopyA::direct_loads_in(first_moves) + CopyB::direct_loads_in(first_moves - A::moves);
  }

  A a_;
  B b_;
  std::byte* lds_;
  int start_of_b_;
};

}  // namespace ck::inline v1::detail
