// The K loops of the uniform kernel. Each adds a feed's tiles to a product; other waves may still
// be reading LDS when it returns.
#pragma once

#include <numeric>

#include "ck/kernel/wave/feed.hpp"

namespace ck::inline v1::detail {

// Calls multiply(tile % Period) for each tile, rounded up to whole periods. After one period all
// buffers are back in their first roles, so the loop copies no registers and computes no addresses.
template <int Period, class F>
CK_DEVICE void for_each_k_tile(int tiles, const F& multiply) {
  CK_NO_UNROLL
  do {
    CK_UNROLL
    for (int tile = 0; tile < Period; ++tile) multiply(tile);
    tiles -= Period;
  } while (tiles > 0);
}

// Every wave tucks its memory instructions between its own products. Each step's fragments are read
// a step ahead, and the last step's products hide the change of tile.
template <Plan P>
class InterleavedPipeline {
  using Product = typename Feed<P>::Product;
  using Mix = arch::InstructionMix;
  static constexpr int steps = Product::steps, bands = Product::bands, half = bands / 2;
  static constexpr int reads = Product::reads_per_step;
  static constexpr int per_band =
      P.config.family == Family::dl ? 0 : Product::instructions_per_band;
  static constexpr bool one_stage = P.config.stages == 1;
  static constexpr int period = std::lcm(P.loop_period(), steps % 2 == 0 ? 1 : 2);

 public:
  CK_DEVICE static void run(Feed<P>& feed, Product& product, int k) {
    const int tiles = feed.start(k);
    feed.request(1);
    arch::barrier();
    typename Product::Fragments fragments[2];
    feed.read(product, fragments[0], 0, 0);

    for_each_k_tile<period>(tiles, [&](int tile) CK_INLINE {
      int now = tile * steps % 2;
      CK_UNROLL
      for (int step = 1; step < steps; ++step, now ^= 1) {
        feed.read(product, fragments[now ^ 1], tile, step);
        multiply<0, bands, Mix{.lds_reads = reads}>(product, fragments[now]);
      }
      if (one_stage) arch::barrier();
      feed.deliver(tile + 1);
      multiply<0, half, Mix{.lds_writes = Feed<P>::stores, .global_loads = Feed<P>::loads}>(
          product, fragments[now]);
      feed.await();
      arch::barrier();
      feed.request(tile + 2);
      feed.read(product, fragments[now ^ 1], tile + 1, 0);
      multiply<half, bands, Mix{.lds_reads = reads}>(product, fragments[now]);
    });
    feed.await();
  }

 private:
  // Multiplies some bands, among the memory instructions that came just before.
  template <int First, int Last, Mix Memory>
  CK_DEVICE static void multiply(Product& product, const typename Product::Fragments& fragments) {
    arch::start_products();
    product.template multiply<First, Last>(fragments);
    arch::interleave<(Last - First) * per_band, Memory>();
  }
};

// Two waves share each SIMD and take turns: one multiplies while the other moves data. One more
// barrier at the start puts half of the waves a turn behind. A wave needs only one set of
// fragments, and the compiler has nothing to interleave.
template <Plan P>
class PingPongPipeline {
  using Product = typename Feed<P>::Product;
  static constexpr int period = P.loop_period();
  static constexpr int half_of_the_threads = P.waves() * P.wave / 2;

 public:
  CK_DEVICE static void run(Feed<P>& feed, Product& product, int k) {
    const bool behind = arch::uniform(arch::thread_index()) >= half_of_the_threads;
    const int tiles = feed.start(k);
    arch::barrier();
    if (behind) arch::barrier();

    for_each_k_tile<period>(tiles, [&](int tile) CK_INLINE {
      CK_UNROLL
      for (int step = 0; step < Product::steps; ++step) {
        typename Product::Fragments fragments;
        if (step == 0) feed.request(tile + 1);
        feed.read(product, fragments, tile, step);
        if (step == Product::steps - 1) {
          feed.deliver(tile + 1);
          feed.await();
        }
        take_turn<1>();
        product.template multiply<0, Product::bands>(fragments);
        take_turn<0>();
      }
    });
    if (!behind) arch::barrier();
  }

 private:
  template <int Priority>
  CK_DEVICE static void take_turn() {
    arch::schedule_fence();
    arch::barrier();
    arch::set_priority<Priority>();
    arch::schedule_fence();
  }
};

template <Plan P>
using Pipeline =
    std::conditional_t<P.config.ping_pong, PingPongPipeline<P>, InterleavedPipeline<P>>;

}  // namespace ck::inline v1::detail
