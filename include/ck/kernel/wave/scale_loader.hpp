// Supplies the main loop with the scales of its K tiles, which it takes in TileLoader's order. They
// always go through registers, and those of tile t lie in the stage of scales t % stages.
#pragma once

#include "ck/kernel/common/scheduler.hpp"
#include "ck/kernel/wave/operand_parts.hpp"

namespace ck::inline v1::detail {

template <WavePlan P, bool HasScales = P.scales_in_loop()>
class ScaleLoader {
  using A = ScaleParts<P, Side::a>;
  using B = ScaleParts<P, Side::b>;
  static constexpr int stages = P.stages, stage_bytes = P.scale_bytes(), depth = P.tile.k;
  static constexpr int threads = P.threads(), prefetch = P.aligned ? P.prefetch : 1;

 public:
  struct Staged {
    typename A::Copy::Staged a;
    typename B::Copy::Staged b;
  };

  // The stages of scales follow all others.
  template <class Operands>
  CK_DEVICE ScaleLoader(const Operands& operands, const Work& work, std::byte* lds, int thread)
      : a_(operands.a.scales(work.batch, work.row, work.first_k), thread),
        b_(operands.b.scales(work.batch, work.col, work.first_k), thread),
        lds_(lds + (is_far ? arch::opaque_on_amd(first_byte) : first_byte)) {}

  // For the K tile that begins at `k`.
  CK_DEVICE void load(Staged& staged, int k) const {
    a_.load(staged.a, k);
    b_.load(staged.b, k);
  }

  CK_DEVICE void store(const Staged& staged, int tile) const {
    constexpr int spare = stage_bytes - 4 * threads;
    a_.template store<A::scales_offset, spare>(staged.a, stage_of(tile));
    b_.template store<B::scales_offset, spare>(staged.b, stage_of(tile));
  }

  // Starts to load the scales of the first tiles after tile 0.
  CK_DEVICE void start() {
    CK_UNROLL
    for (int tile = 1; tile <= prefetch; ++tile) load_next(tile);
  }

  // Stores a tile's scales, which can be read after the next barrier, and loads those of a later
  // one.
  CK_DEVICE void move(int tile) {
    store(registers_[tile % prefetch], tile);
    load_next(tile);
  }

  template <int First, int Last, class Product>
  CK_DEVICE void read(const Product& product, typename Product::Fragments& fragments, int tile,
                      int step) const {
    product.template read_scales<First, Last>(fragments, stage_of(tile), step);
  }

 private:
  static constexpr int first_byte = stages * (P.stage_bytes() - stage_bytes);
  // Beyond the reach of an immediate offset, their start is hidden as TileLoader hides that of B.
  static constexpr bool is_far = stages * P.stage_bytes() > 1 << 16;

  [[nodiscard]] CK_DEVICE std::byte* stage_of(int tile) const {
    return lds_ + tile % stages * stage_bytes;
  }

  CK_DEVICE void load_next(int tile) {
    load(registers_[tile % prefetch], next_k_);
    next_k_ += depth;
  }

  typename A::Copy a_;
  typename B::Copy b_;
  std::byte* lds_;
  int next_k_ = 0;
  Staged registers_[prefetch];
};

template <WavePlan P>
class ScaleLoader<P, false> {
 public:
  struct Staged {};

  template <class... Ignored>
  CK_DEVICE explicit ScaleLoader(const Ignored&... /*all*/) {}
  CK_DEVICE static void load(Staged& /*staged*/, int /*k*/) {}
  CK_DEVICE static void store(const Staged& /*staged*/, int /*tile*/) {}
  template <int First, int Last, class... Ignored>
  CK_DEVICE static void read(const Ignored&... /*all*/) {}
  CK_DEVICE static void start() {}
  CK_DEVICE static void move(int /*tile*/) {}
};

}  // namespace ck::inline v1::detail
