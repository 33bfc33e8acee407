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
  // Whether this thread helps to fill a stage.
  CK_DEVICE static bool fills(typename R::Cursor /*at*/) { return true; }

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

// This producer uses the wave kernel's copies for the scales, and for an operand that is gathered
// or converted. Its threads form teams, which fill the stages in turn, so that each team has
// several stages' time for its loads. A deeper prefetch would not give that: ptxas tracks all of a
// loop's loads with one counter, and so a wait for the oldest also waits for the newest.
template <HopperPlan P>
class CopyingProducer : public TmaLoads<P> {
  using R = Ring<P>;
  using A = ProducerParts<P, Side::a>;
  using B = ProducerParts<P, Side::b>;
  static constexpr int teams = P.teams(), depth = R::tile_k;
  static constexpr bool uses_tma = P.copied_operands() < 2, looks_ahead = P.looks_ahead();
  static constexpr int scales_of_b = A::scale_tile.bytes(),
                       spare_words = scales_of_b + B::scale_tile.bytes();

 public:
  static constexpr int threads = P.team_threads(), warps = P.producers() * warpgroup_warps;

  explicit CopyingProducer(const GemmCall& call) : TmaLoads<P>(call), operands_(call) {}

  CK_DEVICE static bool takes_part(int /*warp*/) { return true; }
  CK_DEVICE static bool leads() {
    return static_cast<unsigned>(arch::thread_index()) % threads == 0;
  }
  CK_DEVICE static bool fills(typename R::Cursor at) { return stages_until_turn(at) == 0; }

  CK_DEVICE void produce(const Work& work, bool last, std::byte* lds,
                         typename R::Cursor& next) const {
    const int thread = static_cast<unsigned>(arch::thread_index()) % threads;
    const auto a = A::copy(operands_.a, work.batch, work.row, work.first_k, thread);
    const auto b = B::copy(operands_.b, work.batch, work.col, work.first_k, thread);
    const typename A::Scales a_scales(operands_.a.scales(work.batch, work.row, work.first_k),
                                      thread);
    const typename B::Scales b_scales(operands_.b.scales(work.batch, work.col, work.first_k),
                                      thread);
    const auto shares = this->shares_of(work);

    struct Staged {
      typename decltype(a)::Staged a;
      typename decltype(b)::Staged b;
      typename A::Scales::Staged a_scales;
      typename B::Scales::Staged b_scales;
    };
    const auto load = [&](Staged& staged, int k, int own_depth) CK_INLINE {
      a_scales.load(staged.a_scales, k);
      b_scales.load(staged.b_scales, k);
      a.load(staged.a, k, own_depth);
      b.load(staged.b, k, own_depth);
      a.finish(staged.a, own_depth);
      b.finish(staged.b, own_depth);
    };
    typename R::Cursor at = next;
    const auto fill = [&](const Staged& staged, int k) CK_INLINE {
      if (last && work.depth - k <= k_tiles_beside_next_kernel * depth) arch::start_next_kernel();
      at.empty().wait(at.phase ^ 1);
      if (uses_tma && leads()) {
        at.full().expect(shares.bytes());
        this->load(shares, work.first_k + k, at);
      }
      a.store(staged.a, lds + at.offset());
      b.store(staged.b, lds + at.offset() + R::A::bytes);
      a_scales.template store<0, spare_words>(staged.a_scales, R::scales_of(lds, at));
      b_scales.template store<scales_of_b, spare_words>(staged.b_scales, R::scales_of(lds, at));
      at.full().arrive();
    };

    const int first = stages_until_turn(at), last_whole = work.depth - depth;
    at.skip(first);
    next.skip(ceil_div(work.depth, depth));
    int k = first * depth;
    Staged ahead{};
    if (looks_ahead && k <= last_whole) load(ahead, k, depth);
    CK_NO_UNROLL
    for (; k <= last_whole; k += teams * depth, at.template advance<teams>()) {
      Staged now = ahead;
      if (!looks_ahead) load(now, k, depth);
      if (looks_ahead && k + teams * depth <= last_whole) load(ahead, k + teams * depth, depth);
      fill(now, k);
    }
    if (k < work.depth) {
      load(ahead, k, work.depth - k);
      fill(ahead, k);
    }
  }

 private:
  // How many stages lie between a cursor and the next that this thread's team fills. Each team has
  // the same stages on every trip round the ring. Whole warps must call this.
  CK_DEVICE static int stages_until_turn(typename R::Cursor at) {
    const unsigned team = arch::uniform(static_cast<unsigned>(arch::thread_index()) / threads);
    return static_cast<int>((team - at.stage) % teams);
  }

  OperandArguments<A::operand, B::operand> operands_;
};

template <HopperPlan P>
using ProducerFor = std::conditional_t<P.needs_only_tma(), TmaProducer<P>, CopyingProducer<P>>;

}  // namespace ck::inline v1::detail
