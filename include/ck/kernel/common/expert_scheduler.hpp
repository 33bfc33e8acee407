// The scheduler for a mixture of experts, whose row counts only the device knows.
#pragma once

#include <cstdint>

#include "ck/arch/arch.hpp"
#include "ck/kernel/common/scheduler.hpp"

namespace ck::inline v1::detail {

// The host launches as many rows of tiles as the experts could need, in TileScheduler's order, and
// each job then finds the expert that its row of tiles belongs to. Jobs that are left over get an
// end_row of 0. They all come last, so the XCD swizzle is off: it would give them all to one die.
class ExpertScheduler {
 public:
  static constexpr bool by_expert = true;

  ExpertScheduler(const GemmCall& call, const KSplit& split, Raster raster)
      : tiles_(call.problem, split, {.dies = 1, .group_rows = raster.group_rows}),
        counts_(call.expert_rows),
        m_(static_cast<int>(call.problem.m)),
        experts_(static_cast<int>(call.problem.experts)),
        tile_m_(split.tile.m) {}

  [[nodiscard]] CK_HOST_DEVICE int count() const { return tiles_.count(); }
  [[nodiscard]] CK_DEVICE int next(int index, int resident) const {
    return tiles_.next(index, resident);
  }

  [[nodiscard]] CK_DEVICE Work work(int index) const { return assign_expert(tiles_.work(index)); }

  // All experts' rows belong to one output.
  [[nodiscard]] Region output_of(Work work) const {
    work.batch = {};
    return tiles_.output_of(work);
  }

 private:
  // Finds a job's expert and rows by a scan over the counts. It reads a few counts at a time, so
  // that their loads overlap. Counts that are negative, or add up to more rows than exist, are
  // clamped.
  [[nodiscard]] CK_DEVICE Work assign_expert(Work work) const {
    constexpr int group = 8;
    arch::await_previous_kernel();
    int tiles_before = tile_m_.quotient(work.row);
    int first_row = 0;
    work.batch = {};
    work.end_row = 0;
    CK_NO_UNROLL
    for (int first = 0; first < experts_ && tiles_before >= 0; first += group) {
      CK_UNROLL
      for (int expert = first; expert < first + group; ++expert) {
        const int count = *arch::read_only(counts_ + min_of(expert, experts_ - 1));
        const int rows = expert < experts_ ? min_of(max_of(count, 0), m_ - first_row) : 0;
        const int tiles = tile_m_.quotient(rows + tile_m_.value() - 1);
        if (tiles_before >= 0 && tiles_before < tiles) {
          work.batch.inner = expert;
          work.row = first_row + tiles_before * tile_m_.value();
          work.end_row = first_row + rows;
        }
        tiles_before -= tiles;
        first_row += rows;
      }
    }
    return work;
  }

  TileScheduler tiles_;
  const std::int32_t* counts_;
  int m_;
  int experts_;
  Divisor tile_m_;
};

}  // namespace ck::inline v1::detail
