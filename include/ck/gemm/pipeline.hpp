// The K loop of the uniform kernel: global memory -> registers -> LDS -> registers -> product.
#pragma once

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

  // Adds a * b over `depth` elements of K, at least one. Other waves may still read LDS after it.
  CK_DEVICE void run(Product& product, int depth) {
    const int whole_tiles = (depth - 1) / tile_k;
    const int last_depth = depth - whole_tiles * tile_k;
    unloaded_tiles_ = whole_tiles;

    Staged last, staged[prefetch];
    a_.load_last(last.a, whole_tiles * tile_k, last_depth);
    b_.load_last(last.b, whole_tiles * tile_k, last_depth);
    CK_UNROLL
    for (Staged& next : staged) load(next);
    a_.clear_past(last.a, last_depth);
    b_.clear_past(last.b, last_depth);
    store(last);
    arch::barrier();

    typename Product::Fragments fragments;
    read(product, fragments, 0);
    int tiles_left = whole_tiles + 1;
    CK_NO_UNROLL
    do {
      CK_UNROLL
      for (Staged& next : staged) multiply_tile(product, fragments, next);
      tiles_left -= prefetch;
    } while (tiles_left > 0);
  }

 private:
  // Takes the first fragments of one tile, and leaves those of the next. Each step's fragments are
  // read a step ahead, and the last step's products hide the change of tile.
  CK_DEVICE void multiply_tile(Product& product, typename Product::Fragments& fragments,
                               Staged& next) {
    constexpr int bands = Product::bands;
    typename Product::Fragments ahead;
    CK_UNROLL
    for (int step = 1; step < Product::steps; ++step) {
      read(product, ahead, step);
      product.template multiply<0, bands>(fragments);
      fragments = ahead;
    }
    if constexpr (stages == 1) {
      arch::barrier();
    } else {
      stage_offset_ = stage_bytes - stage_offset_;
    }
    store(next);
    load(next);
    product.template multiply<0, bands / 2>(fragments);
    arch::barrier();
    read(product, ahead, 0);
    product.template multiply<bands / 2, bands>(fragments);
    fragments = ahead;
  }

  CK_DEVICE void load(Staged& staged) {
    const bool exists = unloaded_tiles_-- > 0;
    a_.load_next(staged.a, exists);
    b_.load_next(staged.b, exists);
  }

  CK_DEVICE void store(const Staged& staged) const {
    a_.store(staged.a, lds_ + stage_offset_);
    b_.store(staged.b, lds_ + stage_offset_ + TileA::bytes);
  }

  CK_DEVICE void read(const Product& product, typename Product::Fragments& fragments,
                      int step) const {
    product.read(fragments, lds_ + stage_offset_, lds_ + stage_offset_ + TileA::bytes, step);
  }

  CopyA a_;
  CopyB b_;
  std::byte* lds_;
  int stage_offset_ = 0;
  int unloaded_tiles_ = 0;
};

}  // namespace ck::inline v1::detail
