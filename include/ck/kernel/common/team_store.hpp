// How a team of threads (see partials.hpp) stores its accumulators through an epilogue tile in LDS.
#pragma once

#include "ck/kernel/common/partials.hpp"

namespace ck::inline v1::detail {

// In each pass, the team writes some of its accumulators to the epilogue tile, and then reads those
// back as vectors, adds the layers, and stores them.
//
// A slice of K stores to the workspace. If it is the last of its group, it goes round again with
// the group's sums in place of its accumulators. The loops stay rolled, so that the epilogue's code
// appears once. Each thread has up to Loads chunks of those sums in flight.
//
// A block of a quantised output may be wider than the epilogue tile. Consecutive passes must then
// take its parts, and the team makes them twice: to find the block's amax, and then to store it.
template <EpilogueTile Tile, int Threads, bool IsOneWave, int Loads, concepts::Epilogue Epilogue>
class TeamStore {
  using Accumulator = typename Epilogue::Accumulator;
  using Tree = SliceTree<Accumulator>;
  static constexpr int parts_per_block = max_of(block_cols_of<Epilogue> / Tile.cols, 1);
  static constexpr int sweeps = parts_per_block > 1 ? 2 : 1;

 public:
  // Where a pass's part of the team's block begins, counted from the block's corner.
  struct Part {
    int row, col;
  };

  CK_DEVICE TeamStore(const Epilogue& epilogue, OutputCorner corner, std::byte* lds, int thread)
      : epilogue_(epilogue), corner_(corner), lds_(lds), thread_(thread) {}

  // Starts the epilogue's loads for the first vectors of the first pass.
  CK_DEVICE void prefetch() {
    if constexpr (sweeps == 1)
      start_prefetch<Tile, Threads>(epilogue_, prefetch_, thread_, corner_);
  }

  // part_of(pass) returns a Part. write(pass, at) writes its accumulators to the epilogue tile, and
  // may change where in the output those belong.
  template <class PartOf, class Write>
  CK_DEVICE void run(const Partials<Accumulator>& partials, const Work& work, int passes,
                     const PartOf& part_of, const Write& write) {
    // The tree counts rows and columns from the team's corner.
    const int rows = corner_.end_row - corner_.row, cols = corner_.end_col - corner_.col;
    if (rows <= 0 || cols <= 0) return;
    Tree tree;
    if (work.is_slice()) tree = partials.tree(work, corner_.row, corner_.col);

    CK_NO_UNROLL
    for (bool has_arrived = false;; has_arrived = true) {
      CK_NO_UNROLL
      for (int step = 0; step < sweeps * passes; ++step) {
        const int pass =
            step / (sweeps * parts_per_block) * parts_per_block + step % parts_per_block;
        const bool measures = sweeps == 2 && step / parts_per_block % 2 == 0;
        if (measures && !tree.is_complete()) continue;
        const Part part = part_of(pass);
        const OutputCorner in_block{{}, part.row, part.col, rows, cols};
        if (part.row >= rows || part.col >= cols) continue;
        OutputCorner in_output = corner_;
        in_output.row += part.row;
        in_output.col += part.col;
        barrier();
        has_arrived ? write_group_sums(tree, in_block) : write(pass, in_output);
        barrier();
        tree.is_complete() ? store_outputs(in_output, measures)
                           : store_partial_sums(tree, in_block);
      }
      if (tree.is_complete() || !arrive(tree)) return;
    }
  }

 private:
  CK_DEVICE static void barrier() { team_barrier<IsOneWave>(); }

  // This keeps addresses from being computed early and held in registers.
  [[nodiscard]] CK_DEVICE int thread() const { return arch::opaque(thread_); }

  CK_DEVICE void store_outputs(OutputCorner at, [[maybe_unused]] bool measures) {
    if constexpr (sweeps == 1) {
      run_epilogue<Tile, Threads>(epilogue_, lds_, thread(), at, prefetch_);
      prefetch_ = {};
    } else {
      epilogue_.template run_on_part<Tile, Threads>(lds_, thread(), at, measures, maxima_);
    }
  }

  CK_DEVICE void store_partial_sums(const Tree& tree, OutputCorner at) const {
    NothingFetched nothing[Tree::at_once];
    store_epilogue_tile<Tile, Threads>(tree, lds_, thread(), at, nothing, never);
  }

  // The sums go to the epilogue tile's first layer, and zeros to the others.
  CK_DEVICE void write_group_sums(const Tree& tree, OutputCorner at) const {
    using Group = VectorGroup<Tile.rows, Tile.cols, Tree::size, Threads, min_of(Loads / 2, 4)>;
    const int own = thread();
    CK_NO_UNROLL
    for (int index = 0; index < Group::groups_within(at); ++index) {
      const Group group(own, index, at);
      typename Tree::Vector sums[Group::count] = {};
      tree.template add_members<min_of(Loads / Group::count, 8)>(sums, group, at);
      CK_UNROLL
      for (int i = 0; i < Group::count; ++i) {
        if (!group.is_in_block(i)) continue;
        const int offset = offset_of_vector<Tile>(group, i);
        write_epilogue_tile<Tile>(lds_, 0, offset, sums[i]);
        CK_NO_UNROLL
        for (int layer = 1; layer < Tile.layers; ++layer) {
          write_epilogue_tile<Tile>(lds_, layer, offset, typename Tree::Vector{});
        }
      }
    }
  }

  // Returns whether the team is the last of its group, and so can see all of the group's stores.
  // The first thread counts for the team, and tells the others through LDS.
  CK_DEVICE bool arrive(Tree& tree) const {
    arch::Counter* const counter = tree.join_next_group();
    const arch::Counter seen = thread_ == 0 ? arch::load_counter(counter) : 0;
    global_barrier();
    if (thread_ == 0) {
      arch::lds_store<std::int32_t>(lds_, arrives_last(counter, seen, tree.members()) ? 1 : 0);
    }
    global_barrier();
    return arch::lds_load<std::int32_t>(lds_) != 0;
  }

  CK_DEVICE static void global_barrier() {
    arch::fence_workgroup();
    barrier();
    arch::fence_workgroup();
  }

  const Epilogue& epilogue_;
  OutputCorner corner_;
  std::byte* lds_;
  int thread_;
  Prefetch<Epilogue> prefetch_{};
  std::conditional_t<sweeps == 1, NothingFetched, PartMaxima> maxima_{};
};

}  // namespace ck::inline v1::detail
