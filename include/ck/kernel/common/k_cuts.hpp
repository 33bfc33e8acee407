// How K is shared out among workgroups, when whole tiles would leave compute units idle.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "ck/kernel/common/call.hpp"

namespace ck::inline v1::detail {

// With experts, at most: each may end in a ragged tile.
constexpr std::int64_t tile_rows(const GemmProblem& p, int tile_m) {
  return p.experts == 0 ? ceil_div(p.m, tile_m)
                        : min_of((p.m + p.experts * (tile_m - 1)) / tile_m, p.m);
}

// Each cut tile has the same slices: whole K tiles deep, but for the last, which takes what is
// left. Split-K cuts every tile. Stream-K cuts only those of the last wave, so that the full slices
// leave some workers spare, and those get through all the short ones in the same time. Unlike
// ranges that run on from tile to tile, this keeps the workers at the same k, where they share
// loads in L2.
struct KCuts {
  GemmShape tile;
  std::int64_t whole_tiles = 0;
  std::int64_t cut_tiles = 0;
  int slices = 0;
  int depth = 0;
  bool streams = false;
  int partial_ld = 0;
  std::int64_t partial_stride = 0;

  // For a canonical problem that is not empty. `resident` workers run at once.
  KCuts(const GemmProblem& p, GemmShape tile_shape, int split_k, int resident) : tile(tile_shape) {
    if (__builtin_mul_overflow(tile_rows(p, tile.m) * ceil_div(p.n, tile.n), p.matrices(),
                               &whole_tiles) ||
        whole_tiles > max_size) {
      whole_tiles = max_size + 1;
    } else if (p.k == 0) {
      std::swap(whole_tiles, cut_tiles);  // Into no parts: only the reduction runs.
    } else if (split_k == stream_k) {
      if (p.experts == 0) stream(p, resident);  // Else only the device knows the last wave.
    } else if (split_k > 1 && cut(p, whole_tiles, ceil_div(p.k, split_k))) {
      partial_ld = static_cast<int>(detail::partial_ld(p.n));
      partial_stride = p.m * partial_ld;
    }
  }

  [[nodiscard]] std::int64_t workers() const { return whole_tiles + cut_tiles * slices; }

  // The partial sums that stream-K leaves in the workspace: a tile of them for each slice.
  [[nodiscard]] std::int64_t streamed_sums() const {
    return streams ? cut_tiles * slices * partial_stride : 0;
  }

 private:
  bool cut(const GemmProblem& p, std::int64_t tiles, std::int64_t least_depth) {
    if (round_up(least_depth, tile.k) >= p.k) return false;
    depth = static_cast<int>(round_up(least_depth, tile.k));
    slices = static_cast<int>(ceil_div(p.k, depth));
    whole_tiles -= cut_tiles = tiles;
    return true;
  }

  void stream(const GemmProblem& p, int resident) {
    constexpr int most_slices = 32;  // The reduction adds them one by one.
    const std::int64_t last_wave = whole_tiles % resident;
    if (last_wave == 0) return;
    const std::int64_t full = min_of(resident / last_wave, most_slices);
    const std::int64_t spare = resident - full * last_wave;
    // K is `full` slices and a short one, of which each spare worker takes `turns`.
    constexpr int start_and_end = 4;  // What a slice costs besides its K tiles, in K tiles.
    const std::int64_t turns = ceil_div(last_wave, max_of(spare, 1));
    const std::int64_t k_tiles = ceil_div(p.k, tile.k);
    std::int64_t least = ceil_div(k_tiles, full);
    if (spare > 0) {
      least =
          min_of(least, ceil_div(turns * k_tiles + (turns - 1) * start_and_end, full * turns + 1));
    }
    streams = cut(p, last_wave, least * tile.k);
    partial_ld = static_cast<int>(detail::partial_ld(min_of<std::int64_t>(p.n, tile.n)));
    partial_stride = min_of<std::int64_t>(p.m, tile.m) * partial_ld;
  }
};

inline std::string cut_text(int split_k) {
  return split_k == stream_k ? "stream_k" : "split_k=" + std::to_string(split_k);
}

inline KCuts cuts_for(const Plan& plan, const GemmProblem& p, int split_k, int compute_units) {
  return {p, plan.worker_tile(), split_k, plan.resident_workers(compute_units)};
}

// For a canonical problem that is not empty.
inline std::size_t streamed_bytes(const Plan& plan, const GemmProblem& p, int compute_units) {
  return cuts_for(plan, p, stream_k, compute_units).streamed_sums() * plan.accumulator_bytes();
}

// The workspace that a plan needs for a split_k, which may be stream_k.
inline std::size_t workspace_bytes(const Plan& plan, const GemmProblem& problem, int split_k,
                                   int compute_units) {
  if (split_k != stream_k || problem.empty()) return workspace_bytes(problem, split_k);
  return streamed_bytes(plan, canonical({.problem = problem}).problem, compute_units);
}

}  // namespace ck::inline v1::detail
