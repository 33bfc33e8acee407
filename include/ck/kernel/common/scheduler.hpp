// Which tile of which matrix, over which range of K, each workgroup computes.
#pragma once

#include <cstdint>

#include "ck/kernel/common/k_cuts.hpp"

namespace ck::inline v1::detail {

struct Work {
  BatchIndex batch;
  int row;
  int col;
  int end_row;  // Of the matrix, or of an expert's part of it.
  int first_k;
  int depth;
  bool cut;              // Others take the rest of this tile's K, so the sums are partial.
  std::int64_t partial;  // Where partial sums go in the workspace, less row * ld + col.
};

// Walks the output in bands of a few tile rows, down each band's columns, so that workgroups that
// run at the same time share rows of A and columns of B in L2. First come the whole tiles, and
// then the cut ones, slice by slice.
class TileScheduler {
 public:
  static constexpr bool by_expert = false;

  TileScheduler(const GemmCall& call, const KCuts& cuts, int dies, int band)
      : TileScheduler(call.problem, cuts, dies, band) {}

  TileScheduler(const GemmProblem& p, const KCuts& cuts, int dies, int band = 8)
      : tile_(cuts.tile),
        m_(static_cast<int>(p.m)),
        k_(static_cast<int>(p.k)),
        whole_tiles_(static_cast<int>(cuts.whole_tiles)),
        slices_(cuts.slices),
        slice_depth_(cuts.depth),
        count_(static_cast<int>(cuts.workers())),
        streams_(cuts.streams),
        partial_ld_(cuts.partial_ld),
        partial_stride_(cuts.partial_stride),
        cut_tiles_(max_of(static_cast<int>(cuts.cut_tiles), 1)),
        dies_(dies),
        inner_batch_(static_cast<int>(p.batch)) {
    const auto tiles_m = static_cast<int>(tile_rows(p, tile_.m));
    const auto tiles_n = static_cast<int>(ceil_div(p.n, tile_.n));
    band = min_of(band, tiles_m);
    tiles_ = Divisor(tiles_m * tiles_n);
    band_tiles_ = Divisor(band * tiles_n);
    band_height_ = Divisor(band);
    whole_bands_ = tiles_m / band;
    last_band_height_ = Divisor(max_of(tiles_m % band, 1));
  }

  [[nodiscard]] CK_HOST_DEVICE int count() const { return count_; }
  [[nodiscard]] CK_HOST_DEVICE int slices() const { return slices_; }

  [[nodiscard]] CK_HOST_DEVICE Work work(int index) const {
    const bool cut = index >= whole_tiles_;
    int slice = cut ? index - whole_tiles_ : 0;
    const int turn = cut_tiles_.take_digit(slice);
    const int tile = deal(cut ? turn : index, cut ? cut_tiles_.value() : whole_tiles_);
    return part_of(cut, tile, slice);
  }

  // The other slices' partial sums follow this one's, at KCuts::partial_stride.
  [[nodiscard]] CK_HOST_DEVICE Work first_slice_of(int cut_tile) const {
    return part_of(true, cut_tile, 0);
  }

  // What a worker that stays resident takes after `index`; count() if nothing. The hardware deals
  // out workgroups that do not stay in the same way, to whichever unit comes free.
  [[nodiscard]] CK_HOST_DEVICE int next(int index, int resident) const {
    int step = resident;
    if (streams_ && index >= whole_tiles_) {
      const int full_slices = (slices_ - 1) * cut_tiles_.value();
      step = index - whole_tiles_ < full_slices ? count_ : resident - full_slices;
    }
    return index < count_ - step ? index + step : count_;
  }

  [[nodiscard]] Region output_of(const Work& work) const {
    const int matrix = work.batch.outer * inner_batch_.value() + work.batch.inner;
    return {matrix, work.row, work.col, max_of(min_of(work.end_row - work.row, tile_.m), 0),
            tile_.n};
  }

 private:
  // Workgroups are dealt to dies in turn: give each die one piece of the walk.
  [[nodiscard]] CK_HOST_DEVICE int deal(int index, int count) const {
    const int die = dies_.take_digit(index);
    const int longer_pieces = dies_.take_digit(count);
    return index + die * count + min_of(die, longer_pieces);
  }

  [[nodiscard]] CK_HOST_DEVICE Work part_of(bool cut, int tile, int slice) const {
    int matrix = cut ? whole_tiles_ + tile : tile;
    int band = tiles_.take_digit(matrix);
    int col = band_tiles_.take_digit(band);
    int row =
        band < whole_bands_ ? band_height_.take_digit(col) : last_band_height_.take_digit(col);
    row = (band * band_height_.value() + row) * tile_.m;
    col *= tile_.n;

    const int first_k = slice * slice_depth_;
    const int depth = cut ? min_of(slice_depth_, k_ - first_k) : k_;
    // Split-K keeps a matrix for each slice, and stream-K only a tile.
    const std::int64_t start = ((streams_ ? tile : matrix) * slices_ + slice) * partial_stride_;
    const std::int64_t corner = streams_ ? std::int64_t{row} * partial_ld_ + col : 0;
    BatchIndex batch{0, matrix};
    batch.inner = inner_batch_.take_digit(batch.outer);
    return {batch, row, col, m_, first_k, depth, cut, start - corner};
  }

  GemmShape tile_;
  int m_;
  int k_;
  int whole_tiles_;
  int slices_;
  int slice_depth_;
  int count_;
  bool streams_;
  int partial_ld_;
  std::int64_t partial_stride_;
  int whole_bands_;
  Divisor cut_tiles_, dies_, inner_batch_, tiles_, band_tiles_, band_height_, last_band_height_;
};

}  // namespace ck::inline v1::detail
