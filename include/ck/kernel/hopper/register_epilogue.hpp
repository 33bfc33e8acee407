// Epilogues that work on wgmma's accumulators where they are, in registers, and round them to a
// 16-bit output for TMA to store. That spares the pass through an epilogue tile.
//
// A warp holds 16 of the 64 rows of each wgmma, which is a "strip". A strip is a row of 16 x 16
// fragments, which here are blocks of accumulators, and not the A or B fragments of
// tile/fragment.hpp. Of each fragment a lane holds 8 accumulators, as one pair of neighbouring
// columns in each 8 x 8 quarter: top left, bottom left, top right and bottom right.
//
// Both classes here have these members, which WarpStore calls:
//
//   accepts(at)               whether it can take the strip whose corner is `at`
//   start(at)                 begins to load what that strip needs of the epilogue's tensors
//   before_main_loop(at), during_last_wgmma(at)
//                             the two moments at which it may start() a tile's first strip
//   with_fragment_epilogue(use)
//                             calls use(apply_and_pack), where apply_and_pack(fragment's index, its
//                             8 accumulators) runs the epilogue and returns the lane's four pairs
#pragma once

#include "ck/arch/nvidia/tma.hpp"
#include "ck/arch/nvidia/wgmma.hpp"
#include "ck/kernel/common/fused_epilogue.hpp"
#include "ck/kernel/hopper/plan.hpp"

namespace ck::inline v1::detail {

namespace concepts {

// What the Hopper kernel needs beyond an Epilogue. If Output has 16 bits, the epilogue must be a
// LinearEpilogue or a FusedEpilogue, and is run in registers wherever is_aligned() allows. Any
// other goes through an epilogue tile, as in the wave kernel.
template <class E>
concept HopperEpilogue = Epilogue<E> && std::is_same_v<typename E::Accumulator, float> && requires {
  typename E::Output;
  requires sizeof(typename E::Output) != 2 || Method<decltype(&E::is_aligned), E, bool() const>;
};

}  // namespace concepts

// A LinearEpilogue that reads C is run in registers as a FusedEpilogue with C as its one tensor.
// AddingC holds that equivalent, and is empty for any other epilogue.
template <class Epilogue>
struct AddingC {
  explicit AddingC(const GemmCall& /*call*/) {}
};

struct PlusScaled {
  float beta;

  CK_HOST_DEVICE float operator()(float x, float c) const { return multiply_add(beta, c, x); }
};

template <class Out>
  requires(sizeof(Out) == 2)
struct AddingC<LinearEpilogue<Out>> {
  using Fused = FusedEpilogue<float, PlusScaled, Out, Out>;
  Fused fused;

  explicit AddingC(const GemmCall& call) : fused(from(call)) {}

 private:
  static Fused from(GemmCall call) {
    GemmProblem& p = call.problem;
    const PlusScaled functor{from_scalar<float>(p.beta)};
    p.extras[0] = extra_of(p.output, p.c);
    p.extra_count = 1;
    call.extras[0] = call.c;
    call.functor = &functor;
    return Fused(call);
  }
};

// A LinearEpilogue without C, which only scales by alpha, and so has nothing to load.
template <class Epilogue>
class LinearInRegisters {
 public:
  CK_DEVICE LinearInRegisters(const Epilogue& epilogue, int /*lane*/) : epilogue_(epilogue) {}

  CK_DEVICE static bool accepts(OutputCorner /*at*/) { return true; }
  CK_DEVICE static void start(OutputCorner /*at*/) {}
  CK_DEVICE static void before_main_loop(OutputCorner /*at*/) {}
  CK_DEVICE static void during_last_wgmma(OutputCorner /*at*/) {}

  template <class F>
  CK_DEVICE void with_fragment_epilogue(const F& use) const {
    const auto times = [](float alpha) {
      return [alpha](auto /*fragment*/, const float* accumulators) {
        Chunk pairs;
        CK_UNROLL
        for (int i = 0; i < 4; ++i) {
          pairs[i] = arch::pack_pair<typename Epilogue::Output>(alpha * accumulators[2 * i],
                                                                alpha * accumulators[2 * i + 1]);
        }
        return pairs;
      };
    };
    epilogue_.alpha() == 1 ? use(times(1)) : use(times(epilogue_.alpha()));
  }

 private:
  const Epilogue& epilogue_;
};

// A FusedEpilogue, one strip at a time. It loads the tensors' elements a few fragments ahead of
// their use, into as many of the consumer's SpareRegisters as it can. If those are free during the
// main loop (Early), the first loads start before it, and otherwise during its last wgmmas.
template <class Epilogue, int Cols, int SpareRegisters, bool Early>
class FusedInRegisters;

template <int Cols, int SpareRegisters, bool Early, class Functor, class Out, class... Extras>
class FusedInRegisters<FusedEpilogue<float, Functor, Out, Extras...>, Cols, SpareRegisters, Early> {
  using Epilogue = FusedEpilogue<float, Functor, Out, Extras...>;
  static constexpr int side = warp_rows, per_lane = side * side / 32, fragments = Cols / side;

  template <class T>
  using Rows = Vec<const T*, 2>;  // Where a lane's top and bottom pairs begin.

  // A fragment's inputs stay packed as they were loaded, because unpacking them would wait for the
  // load.
  template <class T>
  using Pair =
      std::conditional_t<sizeof(T) == 1, std::uint16_t, Vec<std::uint32_t, (sizeof(T) + 1) / 2>>;
  using Inputs = Slots<Vec<Pair<Extras>, 4>...>;
  static constexpr int input_registers = (max_of(int{sizeof(Pair<Extras>)}, 4) + ... + 0);
  // How many fragments' inputs are in flight.
  static constexpr int ahead =
      max_of(min_of(SpareRegisters / max_of(2 * input_registers, 1), fragments), 1);
  static constexpr bool early = Early && SpareRegisters >= 2 * input_registers;

 public:
  CK_DEVICE FusedInRegisters(const Epilogue& epilogue, int lane)
      : epilogue_(epilogue), lane_(lane) {}

  // The loads have no range checks, so each fragment must lie wholly inside or outside the matrix.
  [[nodiscard]] CK_DEVICE bool accepts(OutputCorner at) const {
    return epilogue_.is_aligned() && at.row + side <= at.end_row && end_col(at) % side == 0;
  }

  CK_DEVICE void start(OutputCorner at) {
    valid_fragments_ = accepts(at) ? (end_col(at) - at.col) / side : 0;
    for_each_extra([&]<int I, class T>(Rows<T>& rows) {
      const ExtraTensor& extra = epilogue_.extra(I);
      rows[0] = extra.at<T>(at.batch, at.row + lane_ / 4, at.col + lane_ % 4 * 2);
      rows[1] = rows[0] + 8 * extra.row_stride();
      if (valid_fragments_ > 0 && extra.in_chunks()) {
        CK_UNROLL
        for (int fragment = 0; fragment < ahead; ++fragment) fetch<I>(rows, fragment);
      } else {  // The tensor has one value for each row.
        const T top = valid_fragments_ > 0 ? arch::global_load(rows[0]) : T{};
        const T bottom = valid_fragments_ > 0 ? arch::global_load(rows[1]) : T{};
        const Vec<T, per_lane> repeated{top, top, bottom, bottom, top, top, bottom, bottom};
        CK_UNROLL
        for (Inputs& inputs : inputs_) slot<I>(inputs) = bit_cast<Vec<Pair<T>, 4>>(repeated);
      }
    });
  }

  CK_DEVICE void before_main_loop(OutputCorner at) {
    if (early) start(at);
  }
  CK_DEVICE void during_last_wgmma(OutputCorner at) {
    if (!early) start(at);
  }

  template <class F>
  CK_DEVICE void with_fragment_epilogue(const F& use) {
    use([this](auto fragment, const float* accumulators) {
      if (fragment.value >= valid_fragments_) return Chunk{};
      Vec<float, per_lane> own;
      CK_UNROLL
      for (int i = 0; i < per_lane; ++i) own[i] = accumulators[i];
      Slots<Vec<Extras, per_lane>...> given;
      for_each_extra([&]<int I, class T>(Rows<T>& /*rows*/) {
        slot<I>(given) = bit_cast<Vec<T, per_lane>>(slot<I>(inputs_[fragment.value % ahead]));
      });
      const auto pairs = bit_cast<Chunk>(converted<Out>(epilogue_.apply_to(own, given)));
      for_each_extra([&]<int I, class T>(Rows<T>& rows) {
        constexpr int next = decltype(fragment)::value + ahead;
        if (next < fragments && epilogue_.extra(I).in_chunks()) fetch<I>(rows, next);
      });
      return pairs;
    });
  }

 private:
  [[nodiscard]] CK_DEVICE int end_col(OutputCorner at) const {
    return min_of(at.col + Cols, epilogue_.cols());
  }

  template <class F>
  CK_DEVICE void for_each_extra(const F& visit) {
    static_for<sizeof...(Extras)>(
        [&](auto i) { visit.template operator()<i.value>(slot<i.value>(rows_)); });
  }

  template <int I, class T>
  CK_DEVICE void fetch(const Rows<T>& rows, int fragment) {
    CK_UNROLL
    for (int i = 0; i < 4; ++i) {
      const T* pair = rows[i % 2] + min_of(fragment, valid_fragments_ - 1) * side + i / 2 * 8;
      slot<I>(inputs_[fragment % ahead])[i] =
          arch::global_load(reinterpret_cast<const Pair<T>*>(pair));
    }
  }

  const Epilogue& epilogue_;
  int lane_;
  int valid_fragments_ = 0;  // How many of the strip's fragments lie within the matrix.
  Slots<Rows<Extras>...> rows_{};
  Inputs inputs_[ahead]{};
};

}  // namespace ck::inline v1::detail
