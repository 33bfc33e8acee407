// Brings a tile of C, or of a residual, through the ring. It follows the tile's last K tile as one
// or two further stages, so that it arrives while the last K tiles are multiplied.
#pragma once

#include "ck/kernel/common/scheduler.hpp"
#include "ck/kernel/hopper/ring.hpp"
#include "ck/kernel/hopper/rules.hpp"

namespace ck::inline v1::detail {

// The tile lies in boxes of its full height, which are swizzled as those of the stores are.
template <HopperPlan P>
class StagedTensor {
  using Cursor = typename Ring<P>::Cursor;
  static constexpr int rows = P.tile.m, box_cols = P.box_cols();
  static constexpr int box_bytes = rows * box_cols * 2, boxes = ceil_div(P.tile.n, box_cols);
  static constexpr int boxes_per_stage = P.stage_bytes() / box_bytes;
  static constexpr int stage_count = ceil_div(boxes, boxes_per_stage);
  // A consumer holds all of the stages at once, and knows at compile time which holds a column.
  static constexpr bool is_possible =
      P.warpgroups.n == 1 && !P.transposes() && !P.b.halves && stage_count < P.ring_stages;

 public:
  // For an epilogue whose tensors are aligned. It takes C, or else the first tensor that has 16
  // bits and a row for each of the output's.
  Status prepare(const GemmCall& call) {
    const GemmProblem& p = call.problem;
    for (int i = 0; is_possible && i < (p.reads_c() ? 1 : p.extra_count); ++i) {
      const Extra tensor = p.reads_c() ? extra_of(p.output, p.c) : p.extras[i];
      if (info(tensor.type).bytes != 2 || tensor.col_stride != 1 ||
          (tensor.row_stride == 0 && p.fused) ||
          (tensor.row_stride | tensor.batch_stride | tensor.outer_stride) >=
              tensor_map_stride_limit) {
        continue;
      }
      index_ = i;
      batched_ = tensor.batch_stride != 0;
      outer_batched_ = tensor.outer_stride != 0;
      is_one_row_ = tensor.row_stride == 0;
      return arch::encode(map_,
                          {p.reads_c() ? call.c : call.extras[i], p.n, is_one_row_ ? 1 : p.m,
                           batched_ ? p.batch_of_b() : 1, outer_batched_ ? p.outer_batch : 1,
                           is_one_row_ ? round_up(p.n, 8) : tensor.row_stride, tensor.batch_stride,
                           tensor.outer_stride, box_cols, is_one_row_ ? 1 : rows});
    }
    return {};
  }

  // Which of the epilogue's tensors it is, or -1 for none.
  [[nodiscard]] CK_HOST_DEVICE int index() const { return is_possible ? index_ : -1; }
  [[nodiscard]] CK_DEVICE int stages() const { return index() < 0 ? 0 : stage_count; }
  [[nodiscard]] CK_DEVICE const arch::TensorMap& map() const { return map_; }

  // For each thread of the producer.
  template <class Producer>
  CK_DEVICE void load(const Work& work, Cursor& at) const {
    const BatchIndex batch{batched_ ? work.batch.inner : 0, outer_batched_ ? work.batch.outer : 0};
    CK_NO_UNROLL
    for (int stage = 0; stage < stages(); ++stage, at.advance()) {
      const int first = stage * boxes_per_stage, count = min_of(boxes - first, boxes_per_stage);
      if (!Producer::fills(at)) continue;
      at.empty().wait(at.phase ^ 1);
      if (!Producer::leads()) {
        at.full().arrive();
        continue;
      }
      at.full().arrive_expecting(count * (is_one_row_ ? box_bytes / rows : box_bytes));
      CK_NO_UNROLL
      for (int i = 0; i < count; ++i) {
        arch::load_box(at.ring + at.offset() + i * box_bytes, map_,
                       {work.col + (first + i) * box_cols, is_one_row_ ? 0 : work.row, batch},
                       at.full());
      }
    }
  }

  // For a consumer: waits for the stages from `at` on.
  CK_DEVICE void wait(Cursor at) const {
    CK_NO_UNROLL
    for (int stage = 0; stage < stages(); ++stage, at.advance()) at.full().wait(at.phase);
  }

  // One lane's view of the stages, which hold the tile until its warp releases them.
  class Reader {
   public:
    // The stages are those from `at` on. The warp's first strip begins at `row` of the tile.
    CK_DEVICE Reader(const StagedTensor& tensor, Cursor at, int row, int lane)
        : own_(swizzled_offset<store_box_layout<rows, box_cols>>(
              tensor.is_one_row_ ? 0 : row + lane % 16, lane / 16 * 8)),
          strip_bytes_(tensor.is_one_row_ ? 0 : wgmma_rows * box_cols * 2) {
      CK_UNROLL
      for (int stage = 0; stage < stage_count; ++stage, at.advance()) {
        addresses_[stage] = at.ring + at.offset();
      }
    }

    // The lane's four pairs of a 16 x 16 fragment, as it holds their accumulators.
    [[nodiscard]] CK_DEVICE Chunk read(int strip, int fragment) const {
      const int box = fragment / (box_cols / 16), in_box = fragment % (box_cols / 16);
      return arch::load_matrices(addresses_[box / boxes_per_stage] +
                                 box % boxes_per_stage * box_bytes + strip * strip_bytes_ +
                                 (own_ ^ in_box * 2 * chunk_bytes));
    }

   private:
    int own_, strip_bytes_;
    std::uint32_t addresses_[stage_count];
  };

 private:
  arch::TensorMap map_{};
  int index_ = -1;
  // Where a stride is 0, the map has one row or one matrix.
  bool is_one_row_ = false, batched_ = false, outer_batched_ = false;
};

}  // namespace ck::inline v1::detail
