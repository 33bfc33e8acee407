// Scales and rounds wgmma's sums. If all blocks stored whole tiles at once, they would queue for
// memory while the matrix units idle. So boxes wait in the SpareRegisters.
#pragma once

#include "ck/gemm/hopper_boxes.hpp"

namespace ck::inline v1::detail {

template <int Strips, int Cols, int SpareRegisters, class Epilogue, bool ByExpert>
class PlainQueue {
  using T = typename Epilogue::Output;
  static constexpr bool serves = sizeof(T) == 2 && requires(Epilogue e) { e.alpha(); };
  using Sums = float[Strips][Cols / 2];
  static constexpr int box_cols = box_cols_for(Cols);
  static constexpr int squares = box_cols / 16;
  static constexpr int boxes_per_strip = Cols / box_cols;
  static constexpr int boxes = Strips * boxes_per_strip;
  static constexpr int held_boxes =
      serves ? max_of(min_of(SpareRegisters / (4 * squares), boxes - 1), 0) : 0;
  static constexpr int first_held = boxes - held_boxes;
  using Output = HopperOutput<Epilogue, box_cols>;

  struct Box {
    Chunk pairs[squares];
  };

 public:
  CK_DEVICE PlainQueue(const Output& output, std::byte* buffers, int lane)
      : output_(output), boxes_(buffers, lane) {}

  [[nodiscard]] CK_DEVICE bool accepts(SlabPlace at) const {
    // The engine would not stop at the next expert's rows.
    const bool crosses = ByExpert && at.row + 64 * (Strips - 1) + strip_rows > at.end_row;
    return serves && at.col + Cols <= output_.tma_cols && !crosses;
  }

  CK_DEVICE static void before_products(SlabPlace /*at*/) {}
  CK_DEVICE static void during_last_products(SlabPlace /*at*/) {}

  CK_DEVICE void take(const Sums& sums, SlabPlace at) {
    if constexpr (serves) {
      origin_ = {at.col, at.row, ByExpert ? 0 : at.batch};
      output_.epilogue.alpha() == 1 ? take_boxes<false>(sums) : take_boxes<true>(sums);
      next_ = first_held;
    }
  }

  CK_DEVICE void take_nothing() {
    origin_ = {};
    CK_UNROLL
    for (Box& box : held_) box = {};
  }

  [[nodiscard]] CK_DEVICE bool empty() const { return held_boxes == 0 || next_ == boxes; }

  CK_DEVICE void send_one() {
    static_for<held_boxes>([&](auto i) {
      if (next_ == first_held + i.value) stage(held_[i.value]);
    });
    send(next_++);
  }

 private:
  template <bool Scale>
  CK_DEVICE void take_boxes(const Sums& sums) {
    const float alpha = Scale ? output_.epilogue.alpha() : 1;
    CK_UNROLL
    for (int index = 0; index < boxes; ++index) {
      const float* from = sums[index / boxes_per_strip] + index % boxes_per_strip * box_cols / 2;
      Box box;
      CK_UNROLL
      for (int i = 0; i < 4 * squares; ++i) {
        box.pairs[i / 4][i % 4] = arch::pack_pair<T>(alpha * from[2 * i], alpha * from[2 * i + 1]);
      }
      if (index >= first_held) {
        held_[index - first_held] = box;
      } else {
        stage(box);
        send(index);
      }
    }
  }

  CK_DEVICE void stage(const Box& box) const {
    boxes_.open();
    CK_UNROLL
    for (int i = 0; i < squares; ++i) boxes_.put(i, box.pairs[i]);
  }

  CK_DEVICE void send(int index) {
    boxes_.send(output_.map, {origin_.position + index % boxes_per_strip * box_cols,
                              origin_.line + index / boxes_per_strip * 64, origin_.batch});
  }

  const Output& output_;
  BoxWriter<box_cols> boxes_;
  int next_ = boxes;
  arch::BoxOrigin origin_{};
  Box held_[max_of(held_boxes, 1)];
};

}  // namespace ck::inline v1::detail
