// The tiles, copies and fragments of a plan, and the loader that keeps LDS supplied with the K tiles
// of aligned operands.
#pragma once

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
// Tile 0 always goes through registers. Each later tile t takes a series of small moves, which a
// loop makes while t's stage is free, and may spread among its MMAs. They do one of two things:
//
//   through registers  They store tile t to LDS, and start to load tile t + prefetch. The tile can
//                      be read after the next barrier.
//   direct loads       They start to load tile t. It can be read after wait_for_direct_loads() and
//                      a barrier.
template <WavePlan P, concepts::Copy CopyA = typename OperandParts<P, Side::a>::Copy,
          concepts::Copy CopyB = typename OperandParts<P, Side::b>::Copy>
class TileLoader {
  using Product = ProductFor<P>;
  static constexpr int depth = P.tile.k;
  static constexpr int stages = P.stages;
  static constexpr int prefetch = P.prefetch;
  static constexpr int start_of_b = stages * CopyA::Tile::bytes;
  // An LDS read's immediate offset reaches 64 KiB. Where B lies further off, its start is hidden from
  // the compiler, which then adds it to a few address registers once, and not at each read.
  static constexpr bool hides_start_of_b = arch::needs_interleaving && stages * P.stage_bytes() > 1 << 16;
  static constexpr bool direct = P.direct;

  // A thread's share of one K tile, in registers.
  struct Registers {
    typename CopyA::Staged a;
    typename CopyB::Staged b;
  };

 public:
  static constexpr int moves = CopyA::moves + CopyB::moves;

  CK_DEVICE TileLoader(const Panel<typename CopyA::Source>& a,
                       const Panel<typename CopyB::Source>& b, std::byte* lds, int thread)
      : a_(a, thread), b_(b, thread), lds_(lds),
 start_of_b_(hides_start_of_b ? arch::opaque(start_of_b) : start_of_b) {}

  // Marks all later loads of one operand as non-temporal.
  template <Side S>
  CK_DEVICE void read_once() {
    S == Side::a ? a_.read_once() : b_.read_once();
  }

  // Writes tile 0 to LDS, starts to load the next ones, and returns the number of tiles. `k` must
  // be at least 1. If loads are direct, it starts those of the tiles before DirectEnd.
  template <int DirectEnd>
  CK_DEVICE int start(int k) {
    const int whole_tiles = (k - 1) / depth;
    const int last_depth = k - whole_tiles * depth;
    const int tiles = whole_tiles + 1;

    Registers residue;
    a_.load(residue.a, whole_tiles * depth, last_depth);
    b_.load(residue.b, whole_tiles * depth, last_depth);
    CK_UNROLL
    for (int tile = 1; tile <= prefetch && !direct; ++tile) {
      // Loads complete in order. The fence keeps them in the order of their tiles, so that the
      // wait for one tile need not wait for later ones.
      arch::schedule_fence();
      a_.load_next(registers_[tile % prefetch].a, tiles - tile);
      b_.load_next(registers_[tile % prefetch].b, tiles - tile);
    }
    CK_UNROLL
    for (int tile = 1; tile < DirectEnd && direct; ++tile) move<0, moves>(tile, tiles);
    arch::schedule_fence();
    a_.finish(residue.a, last_depth);
    a_.store(residue.a, a_of(0));
    b_.finish(residue.b, last_depth);
    b_.store(residue.b, b_of(0));
    return tiles;
  }

  // Makes a tile's moves from First up to, but without, Last. The tiles end before `end`. A loop may
  // count both from any multiple of P.unroll().
  template <int First, int Last>
  CK_DEVICE void move(int tile, int end) {
    const int left = end - tile - (direct ? 0 : prefetch);
    Registers& registers = registers_[tile % prefetch];
    constexpr int of_a = CopyA::moves;
    if constexpr (First < min_of(Last, of_a)) {
      a_.template move<First, min_of(Last, of_a)>(registers.a, a_of(tile), left);
    }
    if constexpr (max_of(First, of_a) < Last) {
      b_.template move<max_of(First - of_a, 0), Last - of_a>(registers.b, b_of(tile), left);
      if constexpr (direct && Last == moves) arch::end_direct_tile();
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
    product.template read<First, Last>(fragments, a_of(tile), b_of(tile, start_of_b_), step);
    // A direct load cannot conjugate, so the fragment's unpack() flips the signs instead.
    if constexpr (direct && is_complex_v<typename CopyA::Source>) {
      fragments.a[0].conjugate = a_.conjugate();
      fragments.b[0].conjugate = b_.conjugate();
    }
  }

 private:
  // All stages of A come before those of B.
  [[nodiscard]] CK_DEVICE std::byte* a_of(int tile) const {
    return lds_ + tile % stages * CopyA::Tile::bytes;
  }
  [[nodiscard]] CK_DEVICE std::byte* b_of(int tile, int start = start_of_b) const {
    return lds_ + start + tile % stages * CopyB::Tile::bytes;
  }

  // The direct loads that every wave issues in a tile's first moves, at least.
  CK_DEVICE static constexpr int direct_loads_in(int first_moves) {
    return CopyA::direct_loads_in(first_moves) + CopyB::direct_loads_in(first_moves - CopyA::moves);
  }

  CopyA a_;
  CopyB b_;
  std::byte* lds_;
  int start_of_b_;
  Registers registers_[prefetch];
};

}  // namespace ck::inline v1::detail
