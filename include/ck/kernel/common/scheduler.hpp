// A scheduler decides which tile of which matrix, over which range of K, each worker computes.
#pragma once

#include <cstdint>

#include "ck/kernel/common/k_split.hpp"

namespace ck::inline v1::detail {

// One job: a whole output tile, or one slice of its K.
struct Work {
  BatchIndex batch;
  int row;
  int col;
  int end_row;  // Of the matrix, or of an expert's part of it.
  int first_k;
  int depth;         // How much of K the job covers.
  int slice;         // Which of its tile's slices it is, or -1 for a whole tile.
  int split_output;  // For a slice: its matrix, or with stream-K its tile, among those that are
                     // split.

  [[nodiscard]] CK_HOST_DEVICE bool is_slice() const { return slice >= 0; }
};

// The order in which output tiles are handed out.
struct Raster {
  int dies = 1;        // The XCDs that workgroups are spread over.
  int group_rows = 8;  // The rows of tiles in a raster group.
};

namespace concepts {

// A scheduler is made on the host, and numbers a launch's jobs from 0 to count() - 1.
template <class S>
concept Scheduler = requires {
  requires std::is_constructible_v<S, const GemmCall&, const KSplit&, Raster>;
  // If set, a Work's batch is an expert, and one with an end_row of 0 must be skipped.
  { S::by_expert } -> Value<bool>;
  { &S::count } -> Method<S, int() const>;
  { &S::work } -> Method<S, Work(int) const>;
  // next(job, workers) is the job that a persistent worker takes after this one, or else count().
  { &S::next } -> Method<S, int(int, int) const>;
  // For the emulator: the part of the output that a job computes.
  { &S::output_of } -> Method<S, Region(Work) const>;
};

}  // namespace concepts

// Walks the output in raster groups of a few rows of tiles, and down the columns of each group, so
// that workers that run at the same time share rows of A and columns of B in L2. The whole tiles
// come first, then the first slice of each split tile, then the second slices, and so on.
class TileScheduler {
 public:
  static constexpr bool by_expert = false;

  TileScheduler(const GemmCall& call, const KSplit& split, Raster raster)
      : TileScheduler(call.problem, split, raster) {}

  TileScheduler(const GemmProblem& p, const KSplit& split, Raster raster)
      : tile_(split.tile),
        m_(static_cast<int>(p.m)),
        k_(static_cast<int>(p.k)),
        whole_tiles_(static_cast<int>(split.whole_tiles)),
        slices_(split.slices),
        slice_depth_(split.slice_depth),
        count_(static_cast<int>(split.jobs())),
        is_stream_k_(split.is_stream_k),
        split_tiles_(max_of(static_cast<int>(split.split_tiles), 1)),
        dies_(raster.dies),
        inner_batch_(static_cast<int>(p.batch)) {
    const auto tiles_m = static_cast<int>(tiles_along_m(p, tile_.m));
    const auto tiles_n = static_cast<int>(ceil_div(p.n, tile_.n));
    const int group_rows = min_of(raster.group_rows, tiles_m);
    tiles_ = Divisor(tiles_m * tiles_n);
    group_tiles_ = Divisor(group_rows * tiles_n);
    group_rows_ = Divisor(group_rows);
    whole_groups_ = tiles_m / group_rows;
    last_group_rows_ = Divisor(max_of(tiles_m % group_rows, 1));
  }

  [[nodiscard]] CK_HOST_DEVICE int count() const { return count_; }

  // A short launch waits for this, so branches skip the divisions that most launches do not need.
  [[nodiscard]] CK_HOST_DEVICE Work work(int index) const {
    if (index < whole_tiles_) return work_of(xcd_swizzle(index, whole_tiles_));
    int slice = index - whole_tiles_;
    const int tile = xcd_swizzle(split_tiles_.take_digit(slice), split_tiles_.value());
    Work work = work_of(whole_tiles_ + tile);
    work.first_k = slice * slice_depth_;
    work.depth = min_of(slice_depth_, k_ - work.first_k);
    work.slice = slice;
    if (is_stream_k_) work.split_output = tile;
    return work;
  }

  // Persistent workers take jobs round-robin. With stream-K, a worker that has taken a full slice
  // stops, and the spare workers share the short slices. A kernel with a workgroup for each job
  // gets the same effect from the hardware, which starts each wherever a compute unit comes free.
  [[nodiscard]] CK_HOST_DEVICE int next(int index, int resident) const {
    int step = resident;
    if (is_stream_k_ && index >= whole_tiles_) {
      const int full_slices = (slices_ - 1) * split_tiles_.value();
      step = index - whole_tiles_ < full_slices ? count_ : resident - full_slices;
    }
    return index < count_ - step ? index + step : count_;
  }

  [[nodiscard]] Region output_of(Work work) const {
    const int matrix = work.batch.outer * inner_batch_.value() + work.batch.inner;
    return {matrix, work.row, work.col, max_of(min_of(work.end_row - work.row, tile_.m), 0),
            tile_.n};
  }

 private:
  // The XCD swizzle. The hardware gives consecutive workgroups to the dies round-robin, and each
  // die has its own L2. This renumbers `count` jobs so that each die gets a contiguous range.
  [[nodiscard]] CK_HOST_DEVICE int xcd_swizzle(int index, int count) const {
    if (dies_.value() == 1) return index;
    const int die = dies_.take_digit(index);
    const int longer_ranges = dies_.take_digit(count);
    return index + die * count + min_of(die, longer_ranges);
  }

  // The job of a whole tile.
  [[nodiscard]] CK_HOST_DEVICE Work work_of(int tile) const {
    // Each take_digit() returns a remainder, and leaves the quotient in its argument.
    int matrix = tile;
    int group = tiles_.take_digit(matrix);
    int row = 0, col = 0;
    if (tiles_.value() > 1) {
      col = group_tiles_.take_digit(group);
      row = group < whole_groups_ ? group_rows_.take_digit(col) : last_group_rows_.take_digit(col);
      row = (group * group_rows_.value() + row) * tile_.m;
      col *= tile_.n;
    }
    BatchIndex batch{0, matrix};
    batch.inner = inner_batch_.take_digit(batch.outer);
    return {batch, row, col, m_, 0, k_, -1, matrix};
  }

  GemmShape tile_;
  int m_;
  int k_;
  int whole_tiles_;
  int slices_;
  int slice_depth_;
  int count_;
  bool is_stream_k_;
  int whole_groups_;
  // GPUs have no integer divider, so the host prepares each division that work() needs.
  Divisor split_tiles_, dies_, inner_batch_, tiles_, group_tiles_, group_rows_, last_group_rows_;
};

}  // namespace ck::inline v1::detail
