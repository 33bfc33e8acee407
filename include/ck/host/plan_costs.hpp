// What the cost model needs of a plan. Instances hold it ready, so that a choice takes few
// divisions.
#pragma once

#include <cstdint>

#include "ck/host/kernels.hpp"

namespace ck::inline v1::detail {

namespace cost {
// Rounds up a ratio of integers, despite the error in computing it.
inline constexpr double slack = 1e-9;
inline double ceiling(double x) {
  return static_cast<double>(static_cast<std::int64_t>(min_of(x, 0x1p62) + (1 - slack)));
}
}  // namespace cost

struct PlanCosts {
  KernelCosts kernel;
  // These four are for one K tile.
  double products = 0;    // As multiply-adds at the kernel's peak rate.
  double per_row = 0;     // The bytes loaded for each row of the output tile,
  double per_col = 0;     // and for each column.
  double least_wait = 0;  // In cycles, on a compute unit that is full of workgroups.
  double stored_sum_bytes = 0, loaded_sum_bytes = 0;  // What each partial sum of a split counts as.
  double units_per_worker = 1;  // A cluster's size, plus its share of units that none can use.
  double tiles_per_m = 0, tiles_per_n = 0, tiles_per_k = 0;

  explicit constexpr PlanCosts(const Plan& plan) : PlanCosts(plan, kernel_costs(plan)) {}
  constexpr PlanCosts(const Plan& plan, const KernelCosts& its_kernel) : kernel(its_kernel) {
    const GemmShape tile = plan.config.tile, cluster = plan.config.cluster;
    products = kernel.product.slowness * tile.m * tile.n * tile.k;
    per_row = tile.k * info(plan.signature.type_a).bits() / 8.0 * kernel.a_load_factor / cluster.n;
    per_col = tile.k * info(plan.signature.type_b).bits() / 8.0 * kernel.b_load_factor / cluster.m;
    least_wait = kernel.k_tile_wait / kernel.workgroups_per_unit;
    stored_sum_bytes = plan.accumulator_bytes() * kernel.team_factor;
    loaded_sum_bytes = stored_sum_bytes * kernel.slice_load_factor;
    constexpr int usual_units = 132;  // Of most cards that have clusters.
    units_per_worker = 1.0 * usual_units / resident_clusters(plan.cluster_size(), usual_units);
    tiles_per_m = 1.0 / plan.worker_tile().m;
    tiles_per_n = 1.0 / plan.worker_tile().n;
    tiles_per_k = 1.0 / tile.k;
  }

  [[nodiscard]] double product_cycles(Target target) const {
    return products / info(target).peak.*kernel.product.peak;
  }
  [[nodiscard]] double k_tiles_in(double depth) const { return cost::ceiling(depth * tiles_per_k); }
  // The main loop may add a K tile of zeros.
  [[nodiscard]] double with_padding(unsigned k_tiles) const {
    return (k_tiles + kernel.k_tile_multiple - 1) & -kernel.k_tile_multiple;
  }
  [[nodiscard]] double k_tiles_for(double depth) const {
    return with_padding(static_cast<unsigned>(k_tiles_in(depth)));
  }
};

}  // namespace ck::inline v1::detail
