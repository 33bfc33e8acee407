// The K loop of the uniform kernel: global memory -> registers -> LDS -> registers -> product.
#pragma once

#include <numeric>

#include "ck/gemm/config.hpp"
#include "ck/tile/block_product.hpp"
#include "ck/tile/copy.hpp"
#include "ck/tile/lds_tile.hpp"

namespace ck::inline v1::detail {

// While one K tile is multiplied, the next waits in registers or the other LDS stage, and later
// ones are in flight. The last tile, the only one that can be ragged, goes first: the loop then has
// no edge cases and no branches, and loads past the end cost nothing.
template <Plan P>
class StagedPipeline {
  static constexpr GemmConfig config = P.config;
  static constexpr int tile_k = config.tile.k;
  static constexpr int stages = config.stages;
  static constexpr int prefetch = config.prefetch;
  static constexpr int threads = P.waves() * P.wave;
  static constexpr int stage_bytes = P.stage_bytes();

  using T = TypeOf<P.signature.input>;
  using TileA = LdsTile<T, config.tile.m, tile_k, P.lds_banks, !P.signature.a_along_k()>;
  using TileB = LdsTile<T, config.tile.n, tile_k, P.lds_banks, !P.signature.b_along_k()>;
  using CopyA = TileCopy<TileA, threads, config.aligned>;
  using CopyB = TileCopy<TileB, threads, config.aligned>;

  struct Staged {
    typename CopyA::Staged a;
    typename CopyB::Staged b;
  };

 public:
  using Product = BlockProduct<TileA, TileB, P.mma, config.waves.m, config.waves.n, config.waves.k>;

  CK_DEVICE StagedPipeline(const Panel<T>& a, const Panel<T>& b, std::byte* lds, int thread)
      : a_(a, thread), b_(b, thread), lds_(lds) {}

  // Adds a * b over `depth` elements of K. Other waves may still read LDS after it.
  CK_DEVICE void run(Product& product, int depth) {
    const int whole_tiles = (depth - 1) / tile_k;
    const int last_depth = depth - whole_tiles * tile_k;
    unloaded_tiles_ = whole_tiles;

    Staged last, staged[prefetch];
    a_.load_last(last.a, whole_tiles * tile_k, last_depth);
    b_.load_last(last.b, whole_tiles * tile_k, last_depth);
    CK_UNROLL
    for (Staged& next : staged) {
      arch::schedule_fence();
      load(next);
    }
    arch::schedule_fence();
    a_.clear_past(last.a, last_depth);
    b_.clear_past(last.b, last_depth);
    store(last, 0);
    arch::barrier();

    Fragments fragments[2];
    read(product, fragments[0], 0, 0);
    int tiles_left = whole_tiles + 1;
    CK_NO_UNROLL
    do {
      CK_UNROLL
      for (int tile = 0; tile < period; ++tile) {
        multiply_tile(product, fragments, staged[tile % prefetch], tile);
      }
      tiles_left -= period;
    } while (tiles_left > 0);
  }

 private:
  using Fragments = typename Product::Fragments;
  static constexpr int steps = Product::steps;
  static constexpr int bands = Product::bands;

  // Tiles after which all buffers are back in their first roles. The loop is unrolled that far, so
  // that it neither copies registers nor computes LDS addresses; tiles past the end are zeros.
  static constexpr int period = std::lcm(prefetch, stages == 2 || steps % 2 == 1 ? 2 : 1);

  // Finds the tile's first fragments read, and leaves the next tile's. Each step's fragments are
  // read a step ahead, and the last step's products hide the change of tile.
  CK_DEVICE void multiply_tile(Product& product, Fragments (&fragments)[2], Staged& next,
                               int tile) {
    constexpr int per_band = config.family == Family::dl ? 0 : Product::instructions_per_band;
    constexpr int reads = Product::reads_per_step;
    constexpr int half = bands / 2;
    int now = tile * steps % 2;
    CK_UNROLL
    for (int step = 1; step < steps; ++step, now ^= 1) {
      read(product, fragments[now ^ 1], tile, step);
      arch::start_products();
      product.template multiply<0, bands>(fragments[now]);
      arch::interleave<arch::InstructionMix{bands * per_band, reads}>();
    }
    if constexpr (stages == 1) arch::barrier();
    store(next, tile + 1);
    load(next);
    arch::start_products();
    product.template multiply<0, half>(fragments[now]);
    arch::interleave<arch::InstructionMix{half * per_band, 0, CopyA::stores + CopyB::stores,
                                          CopyA::loads + CopyB::loads}>();
    arch::barrier();
    read(product, fragments[now ^ 1], tile + 1, 0);
    arch::start_products();
    product.template multiply<half, bands>(fragments[now]);
    arch::interleave<arch::InstructionMix{(bands - half) * per_band, reads}>();
  }

  CK_DEVICE void load(Staged& staged) {
    const bool exists = unloaded_tiles_-- > 0;
    a_.load_next(staged.a, exists);
    b_.load_next(staged.b, exists);
  }

  [[nodiscard]] CK_DEVICE std::byte* stage_of(int tile) const {
    return lds_ + tile % stages * stage_bytes;
  }

  CK_DEVICE void store(const Staged& staged, int tile) const {
    a_.store(staged.a, stage_of(tile));
    b_.store(staged.b, stage_of(tile) + TileA::bytes);
  }

  CK_DEVICE void read(const Product& product, Fragments& fragments, int tile, int step) const {
    product.read(fragments, stage_of(tile), stage_of(tile) + TileA::bytes, step);
  }

  CopyA a_;
  CopyB b_;
  std::byte* lds_;
  int unloaded_tiles_ = 0;
};

}  // namespace ck::inline v1::detail
