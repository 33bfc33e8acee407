// Adds the slices of a split K on the chip. The blocks that compute one tile's slices form a
// cluster, and have no other job. Each warp writes its partial sums to its epilogue tile as usual,
// as do its "twins" in the other blocks. They then share out the tile's rows, read those from all
// twins, add them in the order of K, and store them.
//
// That gives the same bits as partials.hpp, in a fraction of the time and without a workspace. The
// warps wait for each other, which is safe because a cluster's blocks are always resident together.
#pragma once

#include "ck/arch/nvidia/tma.hpp"
#include "ck/arch/nvidia/wgmma.hpp"
#include "ck/kernel/common/epilogue.hpp"

namespace ck::inline v1::detail {

class ClusterSum {
 public:
  explicit ClusterSum(int slices) : slices_(slices) {}  // 1 if it is not used.

  [[nodiscard]] CK_DEVICE bool is_used() const { return slices_.value() > 1; }

  // A cluster's blocks are consecutive, but the scheduler numbers its jobs slice by slice.
  [[nodiscard]] CK_DEVICE int job_of(int block, int jobs) const {
    if (!is_used()) return block;
    const int slice = slices_.take_digit(block);
    slices_.take_digit(jobs);
    return slice * jobs + block;
  }

  // Leaves this warp's share of the sums at the top of its epilogue tile, and narrows `at` to that.
  // A lane has up to Loads chunks in flight.
  template <EpilogueTile Tile, class Acc, int Loads>
  CK_DEVICE void add(std::byte* tile, int lane, int slice, OutputCorner& at) const {
    arch::publish_shared_memory();
    slices_.value() < 4 ? add_share<Tile, Acc, Loads, 2, 3>(tile, lane, slice, at)
                        : add_share<Tile, Acc, Loads, 4, largest_cluster>(tile, lane, slice, at);
  }

 private:
  // The first Shares twins each take an equal part of the rows.
  template <EpilogueTile Tile, class Acc, int Loads, int Shares, int MostSlices>
  CK_DEVICE void add_share(std::byte* tile, int lane, int slice, OutputCorner& at) const {
    constexpr int size = chunk_bytes / sizeof(Acc), rows = Tile.rows / Shares;
    using Vector = Vec<Acc, size>;
    using Group = VectorGroup<rows, Tile.cols, size, 32, rows * Tile.cols>;
    const int first_row = slice * rows;
    at.end_row = min_of(at.end_row, at.row + min_of(first_row + rows, Tile.rows));
    at.row += first_row;
    const Group group(lane, 0, at);

    Vector sums[Group::count] = {};
    constexpr int at_once = Group::count * MostSlices <= Loads ? Group::count : 1;
    CK_UNROLL
    for (int first = 0; first < Group::count; first += at_once) {
      if (!group.is_stored(first)) break;
      Vector loaded[MostSlices][at_once];
      for_each_twin<MostSlices>([&](int twin) CK_INLINE {
        const std::byte* const from = arch::in_block(twin, tile);
        CK_UNROLL
        for (int i = 0; i < at_once; ++i) {
          const int own = offset_of_vector<Tile>(group, first + i);
          loaded[twin][i] =
              arch::lds_load<Vector>(from + advance_in_epilogue_tile<Tile>(own, first_row, 0));
        }
      });
      for_each_twin<MostSlices>([&](int twin) CK_INLINE {
        CK_UNROLL
        for (int i = 0; i < at_once * size; ++i) {
          Acc& sum = sums[first + i / size][i % size];
          sum = detail::add(sum, loaded[twin][i / size][i % size]);
        }
      });
    }
    // No warp may rewrite its tile, or exit, while a twin reads that. The barrier orders no loads,
    // so the sums must be complete before it.
    CK_UNROLL
    for (int i = 0; i < Group::count * size; ++i) arch::pin(sums[i / size][i % size]);
    arch::wave_barrier();
    arch::cluster_barrier();
    CK_UNROLL
    for (int i = 0; i < Group::count; ++i) {
      if (group.is_in_block(i))
        write_epilogue_tile<Tile>(tile, 0, offset_of_vector<Tile>(group, i), sums[i]);
    }
  }

  template <int Most, class F>
  CK_DEVICE void for_each_twin(const F& visit) const {
    CK_UNROLL
    for (int twin = 0; twin < Most; ++twin) {
      if (twin >= 2 && twin >= slices_.value()) return;
      visit(twin);
    }
  }

  Divisor slices_;
};

}  // namespace ck::inline v1::detail
