// Keeps LDS supplied with the K tiles of A and B.
#pragma once

#include "ck/kernel/common/config.hpp"
#include "ck/tile/block_product.hpp"
#include "ck/tile/chunk_copy.hpp"
#include "ck/tile/element_copy.hpp"
#include "ck/tile/lds_tile.hpp"

namespace ck::inline v1::detail {

template <Plan P, int Rows, bool AlongK, class Element = TypeOf<P.staged>>
using OperandTile = std::conditional_t<
    P.config.family == Family::dl, DotTile<Element, Rows, P.config.tile.k, !P.config.direct>,
    std::conditional_t<reads_by_element(mma_info(P.mma)),
                       OrderedTile<Element, Rows, P.config.tile.k, AlongK>,
                       LdsTile<Element, Rows, P.config.tile.k, P.lds_banks, !AlongK, P.planes()>>>;

// Tiles are numbered as they are multiplied. The last one in memory, which alone can be ragged,
// goes first, and zeros follow the end at no cost: so the K loop has no edge cases and no branches.
//
// For each tile after the first, a pipeline calls request() once the tile's stage is free, then
// deliver(), and await() before the barrier that publishes it. Direct loads use the first and the
// third; loads through registers use the second.
template <Plan P>
class Feed {
  static constexpr int depth = P.config.tile.k;
  static constexpr int stages = P.config.stages;
  static constexpr int prefetch = P.config.prefetch;
  static constexpr int threads = P.waves() * P.wave;
  static constexpr int stage_bytes = P.stage_bytes();
  static constexpr bool direct = P.config.direct;

  template <class T, int Rows, bool AlongK>
  struct Side {
    using Tile = OperandTile<P, Rows, AlongK>;
    using Copy = std::conditional_t<P.config.aligned, ChunkCopy<Tile, threads, AlongK, direct, T>,
                                    ElementCopy<Tile, threads, T>>;
  };
  using A = Side<TypeA<P>, P.config.tile.m, P.signature.a_along_k()>;
  using B = Side<TypeB<P>, P.config.tile.n, P.signature.b_along_k()>;

  struct Staged {
    typename A::Copy::Staged a;
    typename B::Copy::Staged b;
  };

 public:
  using Product = BlockProduct<typename A::Tile, typename B::Tile, P.mma, P.config.waves.m,
                               P.config.waves.n, P.config.waves.k>;

  // The instructions of one deliver().
  static constexpr int stores = direct ? 0 : A::Copy::stores + B::Copy::stores;
  static constexpr int loads = direct ? 0 : A::Copy::loads + B::Copy::loads;

  CK_DEVICE Feed(const Panel<TypeA<P>>& a, const Panel<TypeB<P>>& b, std::byte* lds, int thread)
      : a_(a, thread), b_(b, thread), lds_(lds) {}

  // Writes tile 0 of a K of at least 1, and returns the number of tiles.
  CK_DEVICE int start(int k) {
    const int whole_tiles = (k - 1) / depth;
    const int last_depth = k - whole_tiles * depth;
    unloaded_tiles_ = whole_tiles;

    Staged last;
    a_.load_last(last.a, whole_tiles * depth, last_depth);
    b_.load_last(last.b, whole_tiles * depth, last_depth);
    CK_UNROLL
    for (int tile = 1; tile <= prefetch && !direct; ++tile) {
      arch::schedule_fence();  // Loads complete in order, and the loop's waits count on this one.
      load(staged_[tile % prefetch]);
    }
    arch::schedule_fence();
    a_.clear_past(last.a, last_depth);
    a_.store(last.a, a_of(0));
    b_.clear_past(last.b, last_depth);
    b_.store(last.b, b_of(0));
    return whole_tiles + 1;
  }

  CK_DEVICE void request(int tile) {
    if constexpr (direct) {
      const bool exists = unloaded_tiles_-- > 0;
      a_.load_next_directly(a_of(tile), exists);
      b_.load_next_directly(b_of(tile), exists);
    }
  }

  CK_DEVICE void deliver(int tile) {
    if constexpr (!direct) {
      Staged& staged = staged_[tile % prefetch];
      a_.store(staged.a, a_of(tile));
      b_.store(staged.b, b_of(tile));
      load(staged);
    }
  }

  CK_DEVICE void await() const {
    if constexpr (direct) arch::wait_for_direct_loads();
  }

  CK_DEVICE void read(const Product& product, typename Product::Fragments& fragments, int tile,
                      int step) const {
    product.read(fragments, a_of(tile), b_of(tile), step);
    if constexpr (direct && is_complex_v<TypeA<P>>) {
      fragments.a[0].conjugate = a_.conjugate();
      fragments.b[0].conjugate = b_.conjugate();
    }
  }

 private:
  [[nodiscard]] CK_DEVICE std::byte* a_of(int tile) const {
    return lds_ + tile % stages * stage_bytes;
  }
  [[nodiscard]] CK_DEVICE std::byte* b_of(int tile) const { return a_of(tile) + A::Tile::bytes; }

  CK_DEVICE void load(Staged& staged) {
    const bool exists = unloaded_tiles_-- > 0;
    a_.load_next(staged.a, exists);
    b_.load_next(staged.b, exists);
  }

  typename A::Copy a_;
  typename B::Copy b_;
  std::byte* lds_;
  int unloaded_tiles_ = 0;
  Staged staged_[prefetch];
};

}  // namespace ck::inline v1::detail
