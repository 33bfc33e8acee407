// An estimate of a kernel's time, in cycles. The chips' rates are their makers', and each kernel
// brings its own constants. Those here were fitted on an NVIDIA GPU, and stand in for AMD's.
#pragma once

#include <cmath>
#include <cstddef>

#include "ck/host/kernels.hpp"
#include "ck/kernel/common/k_split.hpp"

namespace ck::inline v1::detail {

namespace cost {
// In cycles.
inline constexpr double launch = 2400;
inline constexpr double short_workgroup = 5400;  // The limit for GemmLaunch::short_workgroups.
inline constexpr double reduction = 1960;        // To launch ReduceKernel,
inline constexpr double slice = 60;              // and for it to add one more slice.
inline constexpr double copy = 6500;             // To launch the copy that realigns an operand.

// What one compute unit moves in a cycle.
inline constexpr double workspace_bytes = 13;
inline constexpr double gathered_elements = 5.25;  // In an unaligned kernel.

// Factors on the time of loads or stores.
inline constexpr double straddling_loads = 1.5;  // If an operand's lines straddle cache lines.
inline constexpr double reading_c = 1.85;
inline constexpr double unaligned_stores = 4.9;

// Rounds up a ratio of integers, despite the error in computing it.
inline constexpr double slack = 1e-9;
inline double ceiling(double x) {
  return static_cast<double>(static_cast<std::int64_t>(min_of(x, 0x1p62) + (1 - slack)));
}

// The time of two activities that overlap, but never perfectly.
inline double loosely_overlapped(double a, double b) { return std::sqrt(a * a + b * b); }
inline double overlapped(double a, double b) { return std::sqrt(loosely_overlapped(a * a, b * b)); }
}  // namespace cost

// What the model needs of a plan. Instances hold it ready, so that a choice takes few divisions.
struct PlanCosts {
  KernelCosts kernel;
  // These five are for one K tile.
  double products = 0;          // As multiply-adds at the kernel's peak rate.
  double staging = 0;           // The cycles that its waves spend on moving the inputs.
  double per_row = 0;           // The bytes loaded for each row of the output tile,
  double per_col = 0;           // and for each column.
  double least_wait = 0;        // In cycles, on a compute unit that is full of workgroups.
  double iterations_per_k = 0;  // Of the unrolled main loop.

  explicit constexpr PlanCosts(const Plan& plan) : kernel(kernel_costs(plan)) {
    const GemmConfig& config = plan.config;
    const GemmShape tile = config.tile;
    Overheads& overheads = kernel.overheads;
    overheads.tile_wait += overheads.accumulator_wait * tile.m * tile.n;
    products = kernel.product.slowness * tile.m * tile.n * tile.k;
    least_wait = overheads.k_tile_wait / kernel.workgroups_per_unit;
    iterations_per_k = 1.0 / (kernel.unroll * tile.k);
    if (config.aligned) {
      staging = overheads.staging_per_byte * stage_bytes(plan);
      per_row = tile.k * info(plan.signature.type_a).bytes * 1.0 / config.cluster.n;
      per_col =
          tile.k * info(plan.signature.type_b).bytes * kernel.b_load_factor / config.cluster.m;
    } else {
      staging = (tile.m + tile.n) * tile.k / cost::gathered_elements;
    }
  }

  [[nodiscard]] double product_cycles(Target target) const {
    return products / info(target).peak.*kernel.product.peak;
  }
  [[nodiscard]] double k_tiles_for(std::int64_t depth) const {
    return kernel.unroll * cost::ceiling(static_cast<double>(depth) * iterations_per_k);
  }
};

// Estimates the main loops and epilogues of the busiest compute unit, overlapped with the time that
// memory needs for the whole problem. With split-K, the reduction follows. A "round" is one job on
// each compute unit.
class CostModel {
 public:
  // For a canonical problem that is not empty.
  CostModel(const GemmProblem& p, const Device& device)
      : p_(p),
        device_(device),
        m_(static_cast<double>(p.m)),
        n_(static_cast<double>(p.n)),
        groups_(static_cast<double>(max_of(min_of(p.experts, p.m), 1))),
        per_unit_(1.0 / device.compute_units) {
    const int a_bytes = info(p.type_a()).bytes, b_bytes = info(p.type_b()).bytes;
    const int output_bytes = info(p.output).bytes;
    const double traffic = (m_ * a_bytes + groups_ * n_ * b_bytes) * static_cast<double>(p.k) +
                           m_ * n_ * output_bytes * (p.reads_c() ? 2 : 1);
    memory_ = traffic * static_cast<double>(p.matrices()) * per_unit_ /
              info(device.target).peak.memory_bytes;
    const bool straddles = (p.a.ld * a_bytes | p.b.ld * b_bytes) % 128 != 0;
    load_factor_ = (straddles ? cost::straddling_loads : 1) / info(device.target).peak.l2_bytes;
    const bool aligned = p.d.ld * output_bytes % chunk_bytes == 0;
    reads_c_ = p.reads_c();
    plain_stores_ = aligned && !reads_c_ && !p.fused && output_bytes == 2;
    store_factor_ =
        output_bytes * (reads_c_ ? cost::reading_c : 1) * (aligned ? 1 : cost::unaligned_stores);
  }

  // One plan's share of the problem.
  struct Load {
    const Plan& plan;
    const PlanCosts& costs;
    double tiles_per_unit, k_tiles;  // Without a split of K.
    double products, loads;          // Cycles of one K tile.
    double outputs;                  // Of one tile.
  };

  [[nodiscard]] Load load_of(const Plan& plan, const PlanCosts& costs) const {
    const GemmShape tile = plan.worker_tile();
    const double rows = min_of(m_, plan.config.tile.m), cols = min_of(n_, plan.config.tile.n);
    // On average an expert's last tile is half full.
    const double tiles = max_of(cost::ceiling(m_ / tile.m + (groups_ - 1) / 2), groups_) *
                         cost::ceiling(n_ / tile.n) * static_cast<double>(p_.matrices()) *
                         plan.cluster_size();
    return {plan,
            costs,
            tiles * per_unit_,
            costs.k_tiles_for(p_.k),
            costs.product_cycles(device_.target),
            (rows * costs.per_row + cols * costs.per_col) * load_factor_,
            rows * cols};
  }

  // A quick test that spares most estimates: could the plan take less than `cycles`, either
  // without a split of K, or with a perfectly even one?
  [[nodiscard]] bool might_beat(const Load& load, bool is_split, double cycles) const {
    const double rounds = is_split ? load.tiles_per_unit : cost::ceiling(load.tiles_per_unit);
    const PlanCosts& costs = load.costs;
    const double per_k_tile =
        max_of(rounds * (load.products + costs.staging), load.tiles_per_unit * load.loads);
    const double busiest = load.k_tiles * (per_k_tile + rounds * costs.least_wait);
    const double left = cycles - cost::launch - (is_split ? cost::reduction + 2 * cost::slice : 0);
    return left > 0 && busiest * busiest + memory_ * memory_ < left * left;
  }

  [[nodiscard]] double cycles(const Load& load, int split_k) const {
    const Plan& plan = load.plan;
    const KernelCosts& kernel = load.costs.kernel;
    const Overheads& overheads = kernel.overheads;
    // `whole` and `slices` count the jobs of each kind for one compute unit.
    double whole = load.tiles_per_unit, slices = 0, slice_k_tiles = 0, besides = cost::launch;
    if (split_k != 1) {
      const KSplit split = k_split_for(plan, p_, split_k, device_.compute_units);
      whole = static_cast<double>(split.whole_tiles) * plan.cluster_size() * per_unit_;
      slices =
          static_cast<double>(split.split_tiles) * split.slices * plan.cluster_size() * per_unit_;
      slice_k_tiles = load.costs.k_tiles_for(split.slice_depth);
      if (split.slices != 0) {
        besides += cost::reduction + split.slices * cost::slice +
                   slices * load.outputs * plan.accumulator_bytes() / cost::workspace_bytes;
      }
      // Stream-K's short slices run on workers that would otherwise idle, and so add no round.
      if (split.is_stream_k) slices = min_of(slices, plan.config.occupancy);
    }
    const double whole_rounds = cost::ceiling(whole), slice_rounds = cost::ceiling(slices);
    const double rounds = max_of(whole_rounds + slice_rounds, 1);
    const double together = min_of(rounds, kernel.workgroups_per_unit);
    const double k_tiles = whole_rounds * load.k_tiles + slice_rounds * slice_k_tiles;
    // With fewer than two waves for each of a unit's four SIMDs, a wave has one to itself.
    const bool lone = together * plan.waves() < 8;

    const double per_k_tile = cost::overlapped(
        load.products * (lone ? overheads.lone_wave_factor : 1) + load.costs.staging,
        load.loads * min_of(whole + slices, 1));
    const double waits =
        (k_tiles * overheads.k_tile_wait + rounds * overheads.tile_wait) / together;
    const double stores =
        whole_rounds * store_factor_ /
            (plain_stores_ ? overheads.plain_store_bytes : overheads.store_bytes) +
        slice_rounds * plan.accumulator_bytes() / overheads.plain_store_bytes;
    const double loops = k_tiles * per_k_tile + waits;
    const double epilogues = stores * load.outputs + (reads_c_ ? whole_rounds * kernel.c_wait : 0);
    // If epilogues overlap, each runs on half of the workgroup while the other half multiplies.
    const double busy = kernel.overlaps_epilogue
                            ? max_of(loops + 2 * epilogues / rounds, loops / 2 + epilogues)
                            : loops + epilogues;
    return besides + cost::loosely_overlapped(busy, memory_);
  }

  // The split that gives each unit so many workgroups, or stops where more slices cost more than
  // they save.
  [[nodiscard]] static int split_to_fill(const Load& load, int per_unit) {
    if (2 * load.tiles_per_unit > per_unit + cost::slack) return 1;
    const double per_k_tile =
        load.products + load.costs.staging + load.costs.kernel.overheads.k_tile_wait;
    return static_cast<int>(min_of(per_unit / load.tiles_per_unit + cost::slack,
                                   std::sqrt(load.k_tiles * per_k_tile / cost::slice)));
  }

 private:
  const GemmProblem& p_;
  const Device& device_;
  double m_, n_;
  double groups_;  // Experts that have rows, at most.
  double per_unit_;
  double memory_;        // The cycles that memory needs for the whole problem.
  double load_factor_;   // Cycles for each byte that a unit loads.
  double store_factor_;  // The bytes of one output, weighted by how slowly it is stored.
  bool plain_stores_;
  bool reads_c_;
};

inline double estimated_cycles(const Plan& plan, const GemmProblem& p, int split_k,
                               const Device& device) {
  if (p.empty()) return 0;
  const CostModel model(p, device);
  return model.cycles(model.load_of(plan, PlanCosts(plan)), split_k);
}

}  // namespace ck::inline v1::detail
