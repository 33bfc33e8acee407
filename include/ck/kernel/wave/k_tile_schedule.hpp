// Where a wave's memory instructions go among its MMAs, in one pass of the interleaved main loop.
// For a K tile t of two steps, with one LDS stage:
//
//     MMAs    |------------- step 0 -------------|------------- step 1 -------------|
//     reads   | tile t, step 1 |                                  | tile t+1, step 0 |
//     moves                    | store tile t+1, and load t+2     |
//                              ^ barrier: the stage is free       ^ barrier: it is full
//
// A read brings a piece of a fragment from LDS, a step ahead of its use. A move is one action of
// the TileLoader. A matrix instruction runs for long enough to hide one of either, but seldom two,
// so each gets a gap between two MMAs to itself if there are enough. The moves are spread as widely
// as they can be, since LDS and the caches would stall the wave on a burst of them.
#pragma once

#include "ck/core/math.hpp"

namespace ck::inline v1::detail {

struct KTileWork {
  int steps;
  int mmas;   // Of one step.
  int reads;  // Of one step.
  int moves;  // Of the whole K tile.
  // Whether the moves write to the stage of this very tile, and so need a barrier before them.
  bool refills_own_stage;
  // Whether they are direct loads of a later tile than the next, and so may pass the last barrier.
  bool loads_directly;
};

// How much of a K tile's work comes before some point.
struct KTileProgress {
  int mmas = 0, reads = 0, moves = 0;
};

// Instructions that are issued together, in this order: the barrier that frees the stage, the
// moves, the barrier after which it is full, the reads, and the MMAs.
struct Stretch {
  bool frees_stage = false, fills_stage = false;
  KTileProgress from, to;
};

template <KTileWork W>
struct KTileSchedule {
  static constexpr int mmas = W.steps * W.mmas;

  // The MMAs among which a step's reads lie. LDS needs about two MMAs' time for a read by each
  // SIMD, and the last few MMAs cover its latency. If MMAs are scarce, the reads of the last two
  // steps share those steps fairly with the moves.
  static constexpr int full_cover = 6, last_steps = min_of(W.steps, 2);
  static constexpr int fair_span = last_steps * W.mmas * W.reads / (last_steps * W.reads + W.moves);
  static constexpr int read_span = max_of(min_of(2 * W.reads + full_cover, fair_span), 1);
  static constexpr int read_cover = min_of(read_span / 4, full_cover);
  static constexpr int stage_free_at = W.steps == 1 ? 0 : mmas - 2 * W.mmas + read_span;
  static constexpr int stage_full_at = mmas - read_span;

  Stretch stretches[mmas]{};
  int count = 0;

  // Unless it `interleaves`, a stretch ends only with a step or at a barrier. That keeps every
  // instruction on its side of the barriers, and is quicker to emulate.
  explicit constexpr KTileSchedule(bool interleaves) {
    const int first_move = W.refills_own_stage ? stage_free_at : 0;
    const int last_move = W.loads_directly ? mmas - 1 : stage_full_at;
    int free_gaps = 0;
    for (int gap = first_move; gap <= last_move; ++gap) free_gaps += is_free(gap) ? 1 : 0;
    const bool shares_gaps = free_gaps < W.moves;
    const int gaps = shares_gaps ? last_move + 1 - first_move : free_gaps;

    KTileProgress done;
    for (int gap = 0, used_gaps = 0; gap < mmas; ++gap) {
      if (gap >= first_move && gap <= last_move && (shares_gaps || is_free(gap))) ++used_gaps;
      const KTileProgress next{gap + 1, done.reads + reads_in(gap),
                               ceil_div(W.moves * used_gaps, gaps)};
      const bool frees = W.refills_own_stage && gap == stage_free_at, fills = gap == stage_full_at;
      const bool accesses = next.reads != done.reads || next.moves != done.moves;
      if (gap % W.mmas == 0 || frees || fills || (interleaves && accesses)) {
        stretches[count++] = {.frees_stage = frees, .fills_stage = fills, .from = done, .to = next};
      }
      stretches[count - 1].to = done = next;
    }
  }

 private:
  // A gap is named by the MMA that follows it.
  static constexpr int reads_in(int gap) {
    // Only a barrier hurries the reads. Otherwise they take the whole step, which saves registers.
    const int step = gap / W.mmas;
    const bool is_last = step == W.steps - 1;
    const bool hurries = is_last || (step == W.steps - 2 && W.refills_own_stage);
    const int place = is_last ? gap - stage_full_at : gap % W.mmas;
    const int gaps =
        hurries ? read_span - read_cover : max_of(W.mmas - 2 * read_cover, read_span - read_cover);
    if (place < 0 || place >= gaps) return 0;
    return ceil_div(W.reads * (place + 1), gaps) - ceil_div(W.reads * place, gaps);
  }

  static constexpr bool is_free(int gap) {
    const bool has_barrier = W.refills_own_stage && gap == stage_free_at;
    return reads_in(gap) == 0 && gap != 0 && !has_barrier;
  }
};

}  // namespace ck::inline v1::detail
