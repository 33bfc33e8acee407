// Which tile of which matrix, over which range of K, each workgroup computes.
#pragma once

#include <cstdint>

#include "ck/gemm/call.hpp"

namespace ck::inline v1::detail {

struct Work {
  int batch;
  int output;  // The matrix to write: the batch's own, or with split-K one for each slice.
  int row;
  int col;
  int first_k;
  int depth;
};

// Slices are whole K tiles, but for the last, and none is empty.
struct KSlices {
  int count;
  int depth;
};

constexpr KSlices slice_k(std::int64_t k, int tile_k, int split_k) {
  const std::int64_t depth = max_of<std::int64_t>(round_up(ceil_div(k, split_k), tile_k), tile_k);
  return {static_cast<int>(ceil_div(k, depth)), static_cast<int>(depth)};
}

// Walks the output in bands of a few tile rows, down each band's columns, so that workgroups that
// run at the same time share rows of A and columns of B in L2.
class TileScheduler {
 public:
  static constexpr std::int64_t count_for(const GemmProblem& p, GemmShape tile, int slices) {
    std::int64_t count = 0;
    const bool overflows = __builtin_mul_overflow(ceil_div(p.m, tile.m) * ceil_div(p.n, tile.n),
                                                  p.batch * slices, &count);
    return overflows ? max_size + 1 : count;
  }

  TileScheduler(const GemmProblem& p, GemmShape tile, KSlices slices, int dies, int band = 8)
      : tile_(tile),
        k_(static_cast<int>(p.k)),
        slice_depth_(slices.depth),
        count_(static_cast<int>(count_for(p, tile, slices.count))),
        dies_(dies),
        slices_(slices.count) {
    const auto tiles_m = static_cast<int>(ceil_div(p.m, tile.m));
    const auto tiles_n = static_cast<int>(ceil_div(p.n, tile.n));
    band = min_of(band, tiles_m);
    tiles_ = Divisor(tiles_m * tiles_n);
    band_tiles_ = Divisor(band * tiles_n);
    band_height_ = Divisor(band);
    whole_bands_ = tiles_m / band;
    last_band_height_ = Divisor(max_of(tiles_m % band, 1));
  }

  [[nodiscard]] CK_HOST_DEVICE int count() const { return count_; }

  [[nodiscard]] CK_HOST_DEVICE Work work(int index) const {
    // Workgroups are dealt to dies in turn: give each die one stretch of the walk.
    const int die = dies_.take_digit(index);
    int per_die = count_;
    const int longer_stretches = dies_.take_digit(per_die);
    index += die * per_die + min_of(die, longer_stretches);

    int band = tiles_.take_digit(index);
    const int output = index;
    const int first_k = slices_.take_digit(index) * slice_depth_;
    int col = band_tiles_.take_digit(band);
    const int row =
        band < whole_bands_ ? band_height_.take_digit(col) : last_band_height_.take_digit(col);
    return {index,         output,  (band * band_height_.value() + row) * tile_.m,
            col * tile_.n, first_k, min_of(slice_depth_, k_ - first_k)};
  }

  [[nodiscard]] Region output_of(int index) const {
    const Work tile = work(index);
    return {tile.batch, tile.row, tile.col, tile_.m, tile_.n};
  }

 private:
  GemmShape tile_;
  int k_;
  int slice_depth_;
  int count_;
  int whole_bands_;
  Divisor dies_, slices_, tiles_, band_tiles_, band_height_, last_band_height_;
};

}  // namespace ck::inline v1::detail
