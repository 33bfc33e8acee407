// Split-K and stream-K: how K is sliced among workers, when whole tiles would leave compute units
// idle. partials.hpp adds the slices, unless they meet on the chip.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "ck/kernel/common/call.hpp"

namespace ck::inline v1::detail {

// The slices that are added at a time, on each level of the tree that sums a tile.
inline constexpr int slice_tree_radix_bits = 3, slice_tree_radix = 1 << slice_tree_radix_bits;

// The rows of tiles that cover the output. With experts it is an upper bound, since each expert's
// rows may end in a partial tile.
constexpr std::int64_t tiles_along_m(const GemmProblem& p, int tile_m) {
  return p.experts == 0 ? ceil_div(p.m, tile_m)
                        : min_of((p.m + p.experts * (tile_m - 1)) / tile_m, p.m);
}

// Whether the slices of each tile can be a cluster, with all of the clusters running at once. Some
// kernels then add the slices on the chip, which is quicker, and takes no workspace.
constexpr bool slices_fit_in_clusters(std::int64_t tiles, int slices, int compute_units) {
  return slices > 1 && slices <= largest_cluster &&
         tiles <= resident_clusters(slices, compute_units);
}

// An output tile is either whole, and one worker takes all of its K, or split. All split tiles have
// the same slices. Each is a whole number of K tiles deep, and the last takes what is left.
//
// Split-K splits every tile. Stream-K splits only the "last wave" of tiles, which has nothing to do
// with wavefronts: those are the tiles left over when the others have filled the device a whole
// number of times. Their full slices leave some workers spare, and the spare workers get through
// all the short last slices in the same time. Classic stream-K gives each worker a range of K that
// continues from tile to tile. Slices keep the workers at the same k instead, where they share
// loads in L2.
struct KSplit {
  GemmShape tile;
  std::int64_t whole_tiles = 0;
  std::int64_t split_tiles = 0;
  int slices = 0;
  int slice_depth = 0;
  bool is_stream_k = false;
  SliceLayout layout;

  // For a canonical problem that is not empty. `resident` workers run at once.
  KSplit(const GemmProblem& p, GemmShape tile_shape, int split_k, int resident) : tile(tile_shape) {
    if (__builtin_mul_overflow(tiles_along_m(p, tile.m) * ceil_div(p.n, tile.n), p.matrices(),
                               &whole_tiles) ||
        whole_tiles > max_size) {
      whole_tiles = max_size + 1;  // check_workgroups() then refuses the call.
    } else if (split_k == stream_k) {
      // With experts, only the device knows which tiles make up the last wave.
      if (p.experts == 0) split_last_wave(p, resident);
    } else if (split_k > 1 &&
               try_split(p, whole_tiles, ceil_div(p.k, min_of(split_k, max_slices)))) {
      layout = {p, p.m, p.n};
    }
  }

  // The whole tiles and slices, each of which is a job for one worker.
  [[nodiscard]] std::int64_t jobs() const { return whole_tiles + split_tiles * slices; }

  // What stream-K needs of the workspace: a tile for each slice.
  [[nodiscard]] std::size_t stream_k_bytes() const {
    return is_stream_k ? layout.bytes_for(split_tiles, slices) : 0;
  }

 private:
  // Splits so many tiles, unless one slice would hold all of K.
  bool try_split(const GemmProblem& p, std::int64_t tiles, std::int64_t least_depth) {
    if (round_up(least_depth, tile.k) >= p.k) return false;
    slice_depth = static_cast<int>(round_up(least_depth, tile.k));
    slices = static_cast<int>(ceil_div(p.k, slice_depth));
    whole_tiles -= split_tiles = tiles;
    return true;
  }

  void split_last_wave(const GemmProblem& p, int resident) {
    constexpr int most_slices = 32;
    const std::int64_t last_wave = whole_tiles % resident;
    if (last_wave == 0) return;
    const std::int64_t full = min_of(resident / last_wave, most_slices);
    const std::int64_t spare = resident - full * last_wave;
    // Each tile has `full` full slices and a short one. Each spare worker takes `shorts` short
    // ones, and the depth is chosen so that those take as long as one full slice.
    constexpr int slice_overhead = 4;  // What a slice costs besides its K tiles, in K tiles.
    const std::int64_t shorts = ceil_div(last_wave, max_of(spare, 1));
    const std::int64_t k_tiles = ceil_div(p.k, tile.k);
    std::int64_t least = ceil_div(k_tiles, full);
    if (spare > 0) {
      least = min_of(least,
                     ceil_div(shorts * k_tiles + (shorts - 1) * slice_overhead, full * shorts + 1));
    }
    is_stream_k = try_split(p, last_wave, least * tile.k);
    layout = {p, min_of<std::int64_t>(p.m, tile.m), min_of<std::int64_t>(p.n, tile.n)};
  }
};

inline std::string split_text(int split_k) {
  return split_k == stream_k ? "stream_k" : "split_k=" + std::to_string(split_k);
}

inline KSplit k_split_for(const Plan& plan, const GemmProblem& p, int split_k, int compute_units) {
  return {p, plan.worker_tile(), split_k, plan.resident_workers(compute_units)};
}

// For a canonical problem that is not empty.
inline std::size_t stream_k_bytes(const Plan& plan, const GemmProblem& p, int compute_units) {
  return k_split_for(plan, p, stream_k, compute_units).stream_k_bytes();
}

// The workspace that a plan needs for a split_k, which may be stream_k.
inline std::size_t workspace_bytes(const Plan& plan, const GemmProblem& problem, int split_k,
                                   int compute_units) {
  if (split_k != stream_k || problem.empty()) return workspace_bytes(problem, split_k);
  return stream_k_bytes(plan, canonical({.problem = problem}).problem, compute_units);
}

}  // namespace ck::inline v1::detail
