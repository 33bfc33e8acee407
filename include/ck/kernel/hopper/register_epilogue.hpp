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
//   start(at)                 begins to load what the strip at `at` needs of the epilogue's tensors
//   before_main_loop(at), during_last_wgmma(at)
//                             the two moments at which it may start() a tile's first strip
//   with_fragment_epilogue(use)
//                             calls use(apply_and_pack), where apply_and_pack(fragment's index, its
//                             8 accumulators, read_staged) runs the epilogue and returns the lane's
//                             four pairs; read_staged() gives those of the StagedTensor
#pragma once

#include "ck/arch/nvidia/tma.hpp"
#include "ck/arch/nvidia/wgmma.hpp"
#include "ck/kernel/common/fused_epilogue.hpp"
#include "ck/kernel/hopper/plan.hpp"

namespace ck::inline v1::detail {

// Whether an epilogue, which must then be a LinearEpilogue or a FusedEpilogue, is run in registers
// wherever its is_aligned() allows. Any other goes through an epilogue tile, as in the wave kernel.
// A gated layer's two sums must come from B's two Halves, since a lane then has pairs of outputs.
template <class E, int Halves>
inline constexpr bool runs_in_registers =
    std::is_same_v<typename E::Accumulator, float> && sizeof(typename E::Output) == 2 &&
    (requires { requires E::sums == 2; } ? 2 : 1) == Halves;

// A LinearEpilogue. It has nothing to load, since any C is the StagedTensor.
template <class Epilogue>
class LinearInRegisters {
 public:
  CK_DEVICE LinearInRegisters(const Epilogue& epilogue, int /*lane*/, int /*staged*/)
      : epilogue_(epilogue) {}

  CK_DEVICE static void start(OutputCorner /*at*/) {}
  CK_DEVICE static void before_main_loop(OutputCorner /*at*/) {}
  CK_DEVICE static void during_last_wgmma(OutputCorner /*at*/) {}

  template <class F>
  CK_DEVICE void with_fragment_epilogue(const F& use) const {
    using Out = typename Epilogue::Output;
    const auto with = [](float alpha, float beta, bool reads_c) {
      return [=](auto /*fragment*/, const float* accumulators, auto read_staged) {
        Vec<float, 8> x;
        CK_UNROLL
        for (int i = 0; i < 8; ++i) x[i] = alpha * accumulators[i];
        if (reads_c) {
          const auto c = converted<float>(bit_cast<Vec<Out, 8>>(read_staged()));
          CK_UNROLL
          for (int i = 0; i < 8; ++i) x[i] = multiply_add(beta, c[i], x[i]);
        }
        Chunk pairs;
        CK_UNROLL
        for (int i = 0; i < 4; ++i) pairs[i] = arch::pack_pair<Out>(x[2 * i], x[2 * i + 1]);
        return pairs;
      };
    };
    const auto [alpha, beta] = epilogue_.factors();
    if (epilogue_.reads_tensors()) return use(with(alpha, beta, true));
    alpha == 1 ? use(with(1, 0, false)) : use(with(alpha, 0, false));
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
  static constexpr int side = warp_rows, per_lane = side * side / 32, sums = Epilogue::sums,
                       fragments = Cols / sums / side;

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
  // The tensor with the index `staged` comes through the ring.
  CK_DEVICE FusedInRegisters(const Epilogue& epilogue, int lane, int staged)
      : epilogue_(epilogue), lane_(lane), staged_(staged) {}

  // Rows past the output's edge repeat its last, and nothing is loaded for columns past it.
  CK_DEVICE void start(OutputCorner at) {
    const int cols = epilogue_.is_aligned() ? (at.end_col - at.col) / sums : 0;
    for_each_extra([&]<int I, class T>(Rows<T>& rows) {
      const ExtraTensor& extra = epilogue_.extra(I);
      CK_UNROLL
      for (int i = 0; i < 2; ++i) {
        const int row = min_of(at.row + 8 * i + lane_ / 4, at.end_row - 1);
        rows[i] = extra.at<T>(at.batch, row, at.col / sums + lane_ % 4 * 2);
      }
      cols_to_load_[I] = extra.in_chunks() && !is_staged<I, T>() ? cols : 0;
      // A tensor with one value for each row is loaded once, and stays in all the registers.
      const bool is_by_row = !extra.in_chunks() && cols > 0;
      const T top = is_by_row ? arch::global_load(rows[0]) : T{};
      const T bottom = is_by_row ? arch::global_load(rows[1]) : T{};
      const Vec<T, per_lane> repeated{top, top, bottom, bottom, top, top, bottom, bottom};
      CK_UNROLL
      for (int fragment = 0; fragment < ahead; ++fragment) {
        slot<I>(inputs_[fragment]) = bit_cast<Vec<Pair<T>, 4>>(repeated);
        fetch<I>(rows, fragment);
      }
    });
  }

  // If the loads cannot start yet, a prefetch at least brings a bias or a scale into the cache.
  CK_DEVICE void before_main_loop(OutputCorner at) {
    if (early) return start(at);
    const int row = min_of(at.row + lane_ % side, at.end_row - 1);
    const int col = min_of(at.col + lane_ * Cols / 32, at.end_col - 1) / sums;
    for_each_extra([&]<int I, class T>(Rows<T>& /*rows*/) {
      if (!is_staged<I, T>())
        arch::prefetch_line(epilogue_.extra(I).template at<T>(at.batch, row, col));
    });
  }
  CK_DEVICE void during_last_wgmma(OutputCorner at) {
    if (!early) start(at);
  }

  template <class F>
  CK_DEVICE void with_fragment_epilogue(const F& use) {
    use([this](auto fragment, const float* accumulators, [[maybe_unused]] auto read_staged) {
      Vec<float, sums * per_lane> own;
      CK_UNROLL
      for (int i = 0; i < sums * per_lane; ++i)
        own[i] = accumulators[i / sums + i % sums * Cols / 4];
      Slots<Vec<Extras, per_lane>...> given;
      for_each_extra([&]<int I, class T>(Rows<T>& /*rows*/) {
        slot<I>(given) = bit_cast<Vec<T, per_lane>>(slot<I>(inputs_[fragment.value % ahead]));
        if constexpr (sizeof(T) == 2) {
          if (is_staged<I, T>()) slot<I>(given) = bit_cast<Vec<T, per_lane>>(read_staged());
        }
      });
      const auto pairs = bit_cast<Chunk>(arch::rounded<Out>(epilogue_.apply_to(own, given)));
      for_each_extra([&]<int I, class T>(Rows<T>& rows) {
        constexpr int next = decltype(fragment)::value + ahead;
        if (next < fragments) fetch<I>(rows, next);
      });
      return pairs;
    });
  }

 private:
  template <int I, class T>
  [[nodiscard]] CK_DEVICE bool is_staged() const {
    return sizeof(T) == 2 && I == staged_;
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
      const int col = fragment * side + i / 2 * 8;
      if (col + 8 > cols_to_load_[I]) continue;
      slot<I>(inputs_[fragment % ahead])[i] =
          arch::global_load(reinterpret_cast<const Pair<T>*>(rows[i % 2] + col));
    }
  }

  const Epilogue& epilogue_;
  int lane_;
  int staged_;
  int cols_to_load_[sizeof...(Extras) + 1] = {};  // From the strip's first.
  Slots<Rows<Extras>...> rows_{};
  Inputs inputs_[ahead]{};
};

}  // namespace ck::inline v1::detail
