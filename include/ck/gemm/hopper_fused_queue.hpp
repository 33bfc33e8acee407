// Runs a functor on wgmma's sums in their registers. An activation can take a third as long as a
// tile's products, so as many sums as fit in the SpareRegisters wait for the next tile's. The code
// is unrolled: a chip at its power limit pays for each instruction, even one that it can overlap.
#pragma once

#include "ck/gemm/fused_epilogue.hpp"
#include "ck/gemm/hopper_boxes.hpp"

namespace ck::inline v1::detail {

template <int Cols, int SpareRegisters, class Epilogue, bool ByExpert>
class FusedQueue;

template <int Cols, int SpareRegisters, bool ByExpert, class Functor, class Out, class... Extras>
class FusedQueue<Cols, SpareRegisters, FusedEpilogue<float, Functor, Out, Extras...>, ByExpert> {
  static constexpr int side = strip_rows, per_lane = side * side / 32, squares = Cols / side;
  static constexpr int box_cols = box_cols_for(Cols), per_box = box_cols / side;
  using Output = HopperOutput<FusedEpilogue<float, Functor, Out, Extras...>, box_cols>;
  using Square = Vec<float, per_lane>;

  // A square's inputs, as they were loaded: to unpack a load is to wait for it.
  template <class T>
  using Pair =
      std::conditional_t<sizeof(T) == 1, std::uint16_t, Vec<std::uint32_t, (sizeof(T) + 1) / 2>>;
  using Inputs = Slots<Vec<Pair<Extras>, 4>...>;
  static constexpr int input_registers = (max_of(int{sizeof(Pair<Extras>)}, 4) + ... + 0);

  // A narrow tile's K loop has no time to spare, and more than two boxes would spill.
  static constexpr int room = Cols < 128 ? 0 : SpareRegisters + per_lane - 2 * input_registers;
  static constexpr int held = max_of(min_of(room / per_lane, 8), 0);
  static constexpr int first_held = squares - held;
  // The squares whose inputs are fetched before the products end.
  static constexpr int ahead =
      max_of(min_of(SpareRegisters / (2 * input_registers + 1), first_held), 1);

 public:
  CK_DEVICE FusedQueue(const Output& output, std::byte* buffers, int lane)
      : output_(output), boxes_(buffers, lane), lane_(lane) {}

  // The functor must see no sum from beyond the matrix's edge.
  [[nodiscard]] CK_DEVICE bool accepts(SlabPlace at) const {
    return output_.by_tma && at.row + side <= at.end_row && end_col(at) % side == 0;
  }

  CK_DEVICE void before_products(SlabPlace at) {
    for_each_extra([&]<int I, class T>(const T*& /*from*/) {
      const ExtraTensor& extra = output_.epilogue.extra(I);
      if (!extra.in_chunks() || extra.row_stride() == 0) return;  // Small, and so in the cache.
      const T* row = extra.at<T>(at.batch, min_of(at.row + lane_ % side, at.end_row - 1), 0);
      constexpr int step = 64 / sizeof(T);
      CK_NO_UNROLL
      for (int col = at.col + lane_ / side * step; col < end_col(at); col += 2 * step) {
        arch::prefetch(row + col);
      }
    });
    if (held == 0) start(at);
  }

  CK_DEVICE void during_last_products(SlabPlace at) {
    if (held != 0) start(at);
  }

  CK_DEVICE void take(const float (&sums)[1][Cols / 2], SlabPlace /*at*/) {
    static_for<squares>([&](auto i) {
      Square square;
      CK_UNROLL
      for (int j = 0; j < per_lane; ++j) square[j] = sums[0][i.value * per_lane + j];
      if constexpr (i.value < first_held) {
        finish<i.value>(square);
      } else {
        held_[i.value - first_held] = square;
      }
    });
    next_ = first_held;
  }

  CK_DEVICE void take_nothing() {
    CK_UNROLL
    for (Square& square : held_) square = {};
    next_ = squares;
  }

  [[nodiscard]] CK_DEVICE bool empty() const { return held == 0 || next_ >= live_; }

  CK_DEVICE void send_one() {
    static_for<held>([&](auto i) {
      if (next_ == first_held + i.value) finish<first_held + i.value>(held_[i.value]);
    });
    ++next_;
  }

 private:
  [[nodiscard]] CK_DEVICE int end_col(SlabPlace at) const {
    return min_of(at.col + Cols, output_.epilogue.cols());
  }

  template <class F>
  CK_DEVICE void for_each_extra(const F& visit) {
    static_for<sizeof...(Extras)>(
        [&](auto i) { visit.template operator()<i.value>(slot<i.value>(from_)); });
  }

  // Inputs take their places in turn; those of the held squares share the first.
  CK_DEVICE static constexpr int place_of(int square) {
    return square < first_held ? square % ahead : 0;
  }

  CK_DEVICE void start(SlabPlace at) {
    origin_ = {at.col, at.row, ByExpert ? 0 : at.batch};
    live_ = accepts(at) ? (end_col(at) - at.col) / side : 0;
    CK_UNROLL
    for (Inputs& inputs : inputs_) inputs = {};
    for_each_extra([&]<int I, class T>(const T*& from) {
      const ExtraTensor& extra = output_.epilogue.extra(I);
      from = extra.at<T>(at.batch, at.row + lane_ / 4, at.col + lane_ % 4 * 2);
      if (extra.in_chunks() || live_ <= 0) return;
      // One value serves a whole row.
      const T top = arch::global_load(from);
      const T bottom = arch::global_load(from + 8 * extra.row_stride());
      const Vec<T, per_lane> repeated{top, top, bottom, bottom, top, top, bottom, bottom};
      CK_UNROLL
      for (Inputs& inputs : inputs_) slot<I>(inputs) = bit_cast<Vec<Pair<T>, 4>>(repeated);
    });
    static_for<ahead>([&](auto place) { fetch<0, place.value>(); });
  }

  // Fills a place for the next square that takes it, from Index on.
  template <int Index, int Place>
  CK_DEVICE void fetch() {
    if constexpr (Index < squares && place_of(Index) != Place) {
      fetch<Index + 1, Place>();
    } else if constexpr (Index < squares) {
      for_each_extra([&]<int I, class T>(const T*& from) {
        const ExtraTensor& extra = output_.epilogue.extra(I);
        if (Index >= live_ || !extra.in_chunks()) return;
        CK_UNROLL
        for (int i = 0; i < 4; ++i) {
          const T* pair = from + i % 2 * 8 * extra.row_stride() + Index * side + i / 2 * 8;
          slot<I>(inputs_[Place])[i] = arch::global_load(reinterpret_cast<const Pair<T>*>(pair));
        }
      });
    }
  }

  template <int Index>
  CK_DEVICE void finish(const Square& sums) {
    if (Index >= live_) return;
    constexpr int place = place_of(Index), in_box = Index % per_box;
    Slots<Vec<Extras, per_lane>...> given;
    for_each_extra([&]<int I, class T>(const T*& /*from*/) {
      slot<I>(given) = bit_cast<Vec<T, per_lane>>(slot<I>(inputs_[place]));
    });
    if (in_box == 0) boxes_.open();
    boxes_.put(in_box, bit_cast<Chunk>(converted<Out>(output_.epilogue.apply_to(sums, given))));
    if (in_box == per_box - 1 || Index == live_ - 1) {
      boxes_.send(output_.map,
                  {origin_.position + (Index - in_box) * side, origin_.line, origin_.batch});
    }
    fetch<Index + 1, place>();  // Only now, as sending waits for all loads.
  }

  const Output& output_;
  BoxWriter<box_cols> boxes_;
  int lane_;
  int next_ = 0;
  int live_ = 0;  // Squares within the matrix.
  arch::BoxOrigin origin_{};
  Slots<const Extras*...> from_{};
  Inputs inputs_[ahead]{};
  Square held_[max_of(held, 1)];
};

}  // namespace ck::inline v1::detail
