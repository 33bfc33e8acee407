// The producers of the Hopper kernel, which keep the ring of stages full. If TMA can load all of a
// stage, one thread is enough. Otherwise whole warpgroups move the rest through their registers.
#pragma once

#include "ck/kernel/common/arguments.hpp"
#include "ck/kernel/hopper/producer_parts.hpp"
#include "ck/kernel/hopper/tma_loads.hpp"

namespace ck::inline v1::detail {

// With programmatic dependent launch, the next kernel may start so many K tiles before this one's
// loads end, and sets itself up while those are multiplied.
inline constexpr int k_tiles_beside_next_kernel = 8;

template <HopperPlan P>
class TmaProducer : public TmaLoads<P> {
  using R = Ring<P>;

 public:
  static constexpr int warps = 1;
  static constexpr int threads = 1;  // How many threads arrive at a stage's "full" barrier.

  using TmaLoads<P>::TmaLoads;

  CK_DEVICE static bool takes_part(int warp) { return warp == 0 && arch::elected(); }
  CK_DEVICE static bool leads() { return true; }  // Whether this thread issues the TMA loads.

  // Loads all K tiles of a job. `last` says that the launch is about to end.
  CK_DEVICE void produce(const Work& work, bool last, std::byte* /*lds*/,
                         typename R::Cursor& at) const {
    constexpr int lead = k_tiles_beside_next_kernel * R::tile_k;
    const int signal_k =
        last ? work.first_k + max_of(work.depth - lead, 0) / R::tile_k * R::tile_k : -1;
    const auto shares = this->shares_of(work);
    // With small tiles this loop limits the kernel's speed, so every instruction in it counts.
    CK_NO_UNROLL
    for (int k = work.first_k; k < work.first_k + work.depth; k += R::tile_k, at.advance()) {
      if (k == signal_k) arch::start_next_kernel();
      at.empty().wait(at.phase ^ 1);
      at.full().arrive_expecting(shares.bytes());
      this->load(shares, k, at);
    }
  }
};

// It takes the wave kernel's copies for the scales, and for an operand that is gathered or
// converted. P.prefetch K tiles of those are on their way at any time.
template <HopperPlan P>
class CopyingProducer : public TmaLoads<P> {
  using R = Ring<P>;
  using A = ProducerParts<P, Side::a>;
  using B = ProducerParts<P, Side::b>;
  static constexpr int prefetch = P.prefetch, depth = R::tile_k, copied = P.copied_operands();
  static constexpr int scales_of_b = A::scale_tile.bytes(),
                       spare_words = scales_of_b + B::scale_tile.bytes();

 public:
  static constexpr int threads = P.producers() * warpgroup_threads, warps = threads / 32;

  explicit CopyingProducer(const GemmCall& call) : TmaLoads<P>(call), operands_(call) {}

  CK_DEVICE static bool takes_part(int /*warp*/) { return true; }
  CK_DEVICE static bool leads() { return arch::thread_index() % threads == 0; }

  // The last K tile in memory, which alone can be partial, goes first, so that the loop has no edge
  // case.
  CK_DEVICE void produce(const Work& work, bool last, std::byte* lds,
                         typename R::Cursor& at) const {
    const int thread = static_cast<unsigned>(arch::thread_index()) % threads;
    auto a = A::copy(operands_.a, work.batch, work.row, work.first_k, thread);
    auto b = B::copy(operands_.b, work.batch, work.col, work.first_k, thread);
    const typename A::Scales a_scales(operands_.a.scales(work.batch, work.row, work.first_k),
                                      thread);
    const typename B::Scales b_scales(operands_.b.scales(work.batch, work.col, work.first_k),
                                      thread);
    const auto shares = this->shares_of(work);
    struct {
      typename decltype(a)::Staged a;
      typename decltype(b)::Staged b;
      typename A::Scales::Staged a_scales;
      typename B::Scales::Staged b_scales;
    } staged[prefetch];

    const int whole_tiles = (work.depth - 1) / depth, last_k = whole_tiles * depth;
    // These count the whole tiles, which follow that last one.
    const auto load_whole_tile = [&](auto& into, int tile) CK_INLINE {
      a.load_next(into.a, whole_tiles - tile);
      b.load_next(into.b, whole_tiles - tile);
      a_scales.load(into.a_scales, tile * depth);
      b_scales.load(into.b_scales, tile * depth);
    };
    a.load(staged[0].a, last_k, work.depth - last_k);
    b.load(staged[0].b, last_k, work.depth - last_k);
    a_scales.load(staged[0].a_scales, last_k);
    b_scales.load(staged[0].b_scales, last_k);
    CK_UNROLL
    for (int i = 1; i < prefetch; ++i) load_whole_tile(staged[i], i - 1);
    a.finish(staged[0].a, work.depth - last_k);
    b.finish(staged[0].b, work.depth - last_k);

    const int signal_tile = last ? max_of(whole_tiles - k_tiles_beside_next_kernel, 0) - 1 : -2;
    CK_NO_UNROLL
    for (int first = -1; first < whole_tiles; first += prefetch) {
      CK_UNROLL
      for (int i = 0; i < prefetch; ++i, at.advance()) {
        const int tile = first + i;
        if (i > 0 && tile == whole_tiles) return;
        auto& now = staged[i];
        if (tile == signal_tile) arch::start_next_kernel();
        at.empty().wait(at.phase ^ 1);
        if (copied < 2 && leads()) {
          at.full().expect(shares.bytes());
          this->load(shares, work.first_k + (tile < 0 ? last_k : tile * depth), at);
        }
        a.store(now.a, lds + at.offset());
        b.store(now.b, lds + at.offset() + R::A::bytes);
        a_scales.template store<0, spare_words>(now.a_scales, R::scales_of(lds, at));
        b_scales.template store<scales_of_b, spare_words>(now.b_scales, R::scales_of(lds, at));
        at.full().arrive();
        load_whole_tile(now, tile + prefetch);
      }
    }
  }

 private:
  OperandArguments<A::operand, B::operand> operands_;
};

template <HopperPlan P>
using ProducerFor = std::conditional_t<P.needs_only_tma(), TmaProducer<P>, CopyingProducer<P>>;

}  // namespace ck::inline v1::detail
