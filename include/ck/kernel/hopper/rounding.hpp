// Epilogues for 16-bit outputs, run on wgmma's sums in their registers. Each gives a function that
// takes a lane's sums of a square, by the square's number, to their rounded pairs.
#pragma once

#include "ck/arch/nvidia/tma.hpp"
#include "ck/arch/nvidia/wgmma.hpp"
#include "ck/kernel/common/drain.hpp"
#include "ck/kernel/common/fused_epilogue.hpp"

namespace ck::inline v1::detail {

// A warp holds strips of 16 of wgmma's 64 rows. Of each square of a strip, a lane holds four pairs:
// top left, bottom left, top right and bottom right.
inline constexpr int strip_rows = 16;

// A LinearEpilogue's work where it reads C, as a functor with one tensor. Others have no such form.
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
    return {p, call};
  }
};

template <class Epilogue>
class ScaledRounding {
 public:
  CK_DEVICE ScaledRounding(const Epilogue& epilogue, int /*lane*/) : epilogue_(epilogue) {}

  CK_DEVICE static bool accepts(SlabPlace /*at*/) { return true; }
  CK_DEVICE static void start(SlabPlace /*at*/) {}
  CK_DEVICE static void before_products(SlabPlace /*at*/) {}
  CK_DEVICE static void during_last_products(SlabPlace /*at*/) {}

  template <class F>
  CK_DEVICE void give_to(const F& use) const {
    const auto times = [](float alpha) {
      return [alpha](auto /*square*/, const float* sums) {
        Chunk pairs;
        CK_UNROLL
        for (int i = 0; i < 4; ++i) {
          pairs[i] = arch::pack_pair<typename Epilogue::Output>(alpha * sums[2 * i],
                                                                alpha * sums[2 * i + 1]);
        }
        return pairs;
      };
    };
    epilogue_.alpha() == 1 ? use(times(1)) : use(times(epilogue_.alpha()));
  }

 private:
  const Epilogue& epilogue_;
};

// For one strip at a time. The first inputs are fetched into the SpareRegisters: before the
// products if those are free so Early, and otherwise during the last.
template <class Epilogue, int Cols, int SpareRegisters, bool Early>
class FusedRounding;

template <int Cols, int SpareRegisters, bool Early, class Functor, class Out, class... Extras>
class FusedRounding<FusedEpilogue<float, Functor, Out, Extras...>, Cols, SpareRegisters, Early> {
  using Epilogue = FusedEpilogue<float, Functor, Out, Extras...>;
  static constexpr int side = strip_rows, per_lane = side * side / 32, squares = Cols / side;

  template <class T>
  using Rows = Vec<const T*, 2>;  // Where a lane's top and bottom pairs begin.

  // A square's inputs, as they were loaded: to unpack a load is to wait for it.
  template <class T>
  using Pair =
      std::conditional_t<sizeof(T) == 1, std::uint16_t, Vec<std::uint32_t, (sizeof(T) + 1) / 2>>;
  using Inputs = Slots<Vec<Pair<Extras>, 4>...>;
  static constexpr int input_registers = (max_of(int{sizeof(Pair<Extras>)}, 4) + ... + 0);
  static constexpr int ahead =
      max_of(min_of(SpareRegisters / max_of(2 * input_registers, 1), squares), 1);
  static constexpr bool early = Early && SpareRegisters >= 2 * input_registers;

 public:
  CK_DEVICE FusedRounding(const Epilogue& epilogue, int lane) : epilogue_(epilogue), lane_(lane) {}

  // Takes only whole squares, whose inputs all exist.
  [[nodiscard]] CK_DEVICE bool accepts(SlabPlace at) const {
    return epilogue_.suits_boxes() && at.row + side <= at.end_row && end_col(at) % side == 0;
  }

  CK_DEVICE void start(SlabPlace at) {
    live_ = accepts(at) ? (end_col(at) - at.col) / side : 0;
    for_each_extra([&]<int I, class T>(Rows<T>& rows) {
      const ExtraTensor& extra = epilogue_.extra(I);
      rows[0] = extra.at<T>(at.batch, at.row + lane_ / 4, at.col + lane_ % 4 * 2);
      rows[1] = rows[0] + 8 * extra.row_stride();
      if (live_ > 0 && extra.in_chunks()) {
        CK_UNROLL
        for (int square = 0; square < ahead; ++square) fetch<I>(rows, square);
      } else {  // One value serves a whole row.
        const T top = live_ > 0 ? arch::global_load(rows[0]) : T{};
        const T bottom = live_ > 0 ? arch::global_load(rows[1]) : T{};
        const Vec<T, per_lane> repeated{top, top, bottom, bottom, top, top, bottom, bottom};
        CK_UNROLL
        for (Inputs& inputs : inputs_) slot<I>(inputs) = bit_cast<Vec<Pair<T>, 4>>(repeated);
      }
    });
  }

  CK_DEVICE void before_products(SlabPlace at) {
    if (early) start(at);
  }
  CK_DEVICE void during_last_products(SlabPlace at) {
    if (!early) start(at);
  }

  template <class F>
  CK_DEVICE void give_to(const F& use) {
    use([this](auto square, const float* sums) {
      if (square.value >= live_) return Chunk{};
      Vec<float, per_lane> own;
      CK_UNROLL
      for (int i = 0; i < per_lane; ++i) own[i] = sums[i];
      Slots<Vec<Extras, per_lane>...> given;
      for_each_extra([&]<int I, class T>(Rows<T>& /*rows*/) {
        slot<I>(given) = bit_cast<Vec<T, per_lane>>(slot<I>(inputs_[square.value % ahead]));
      });
      const auto pairs = bit_cast<Chunk>(converted<Out>(epilogue_.apply_to(own, given)));
      for_each_extra([&]<int I, class T>(Rows<T>& rows) {
        constexpr int next = decltype(square)::value + ahead;
        if (next < squares && epilogue_.extra(I).in_chunks()) fetch<I>(rows, next);
      });
      return pairs;
    });
  }

 private:
  [[nodiscard]] CK_DEVICE int end_col(SlabPlace at) const {
    return min_of(at.col + Cols, epilogue_.cols());
  }

  template <class F>
  CK_DEVICE void for_each_extra(const F& visit) {
    static_for<sizeof...(Extras)>(
        [&](auto i) { visit.template operator()<i.value>(slot<i.value>(rows_)); });
  }

  template <int I, class T>
  CK_DEVICE void fetch(const Rows<T>& rows, int square) {
    CK_UNROLL
    for (int i = 0; i < 4; ++i) {
      const T* pair = rows[i % 2] + min_of(square, live_ - 1) * side + i / 2 * 8;
      slot<I>(inputs_[square % ahead])[i] =
          arch::global_load(reinterpret_cast<const Pair<T>*>(pair));
    }
  }

  const Epilogue& epilogue_;
  int lane_;
  int live_ = 0;  // Squares within the matrix.
  Slots<Rows<Extras>...> rows_{};
  Inputs inputs_[ahead]{};
};

}  // namespace ck::inline v1::detail
