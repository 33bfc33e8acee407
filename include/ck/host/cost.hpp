// An estimate of a kernel's time, in cycles. The chips' rates are their makers'; the constants here
// were fitted on Hopper, and stand in for AMD's.
#pragma once

#include <cmath>
#include <cstddef>

#include "ck/arch/device.hpp"
#include "ck/kernel/common/k_cuts.hpp"
#include "ck/kernel/hopper/layout.hpp"

namespace ck::inline v1::detail {

namespace cost {
inline constexpr double launch = 2400;
inline constexpr double brief = 5400;  // A workgroup that may start early: see GemmLaunch.
inline constexpr double reduction = 1960;
inline constexpr double slice = 60;  // To add one more to a sum.
inline constexpr double copy = 6500;
inline constexpr double box = 40;        // For Hopper's kernel to send one out,
inline constexpr double box_of_c = 700;  // and to wait for its C.

// What one compute unit moves in a cycle.
inline constexpr double workspace_bytes = 13;
inline constexpr double gathered_elements = 5.25;

// Factors.
inline constexpr double straddling_loads = 1.5;  // Lines that straddle those of the cache.
inline constexpr double reading_c = 1.85;
inline constexpr double unaligned_stores = 4.9;

// What a kernel body spends besides its products. Workgroups on one unit hide each other's waits.
struct Body {
  double pass_wait;
  double byte_wait;  // For each byte of a K tile.
  double tile_wait;
  double sum_wait;           // For each of a tile's sums, even those past the edge.
  double plain_store_bytes;  // In a cycle, where the epilogue only scales.
  double store_bytes;
  double lone_wave;  // A factor, for a wave with no other on its SIMD to fill its gaps.
};
inline constexpr Body uniform{187, 0.0042, 820, 0.24, 57, 57, 1.34};
inline constexpr Body hopper{20, 0, 310, 0, 44, 14, 1};
// Not measured. XDL and WMMA loops have their memory instructions tucked between their products.
inline constexpr Body scheduled{100, 0, 820, 0.24, 57, 57, 1};

// Rounds up a ratio of integers, despite the error in computing it.
inline constexpr double slack = 1e-9;
inline double ceiling(double x) {
  return static_cast<double>(static_cast<std::int64_t>(min_of(x, 0x1p62) + (1 - slack)));
}

// Two things that go on side by side, but never perfectly.
inline double loosely_overlapped(double a, double b) { return std::sqrt(a * a + b * b); }
inline double overlapped(double a, double b) { return std::sqrt(loosely_overlapped(a * a, b * b)); }
}  // namespace cost

// What the model needs of a plan. Instances hold it ready, so that a choice takes few divisions.
struct PlanCosts {
  int PeakRates::* unit = &PeakRates::half;
  double products = 0;  // Of one pass through the K loop, as multiply-adds at that unit's peak.
  double staging = 0;   // Cycles of one pass, for its waves to move the inputs.
  double per_row = 0;   // Bytes of one pass, for one row of A.
  double per_col = 0;
  double least_wait = 0;  // Of one pass.
  double c_wait = 0;      // Cycles of one tile, if it reads C.
  double per_depth = 0;   // Turns of the K loop, for each k.
  int period = 1;         // Passes in one turn.
  int together = 1;       // Workgroups on one compute unit.
  cost::Body body = cost::hopper;

  explicit constexpr PlanCosts(const Plan& plan) {
    const GemmConfig& config = plan.config;
    const GemmShape tile = config.tile;
    const DataType type = info(plan.staged).real;
    double slowness = info(type).bytes / (config.family == Family::mma_sync ? 0.9 : 2);
    if (type == DataType::f64) {
      unit = &PeakRates::twice;
      slowness = 1.05;
    } else if (type == DataType::f32 || config.family == Family::dl) {
      unit = &PeakRates::single;
      slowness = info(type).bytes / 3.47;
    }
    if (is_complex(plan.signature.input)) slowness *= 4;
    if (plan.planes() > 1) slowness *= split_products;

    together = config.occupancy;
    if (config.family != Family::wgmma) {
      const bool scheduled = config.family == Family::xdl || config.family == Family::wmma;
      body = scheduled ? cost::scheduled : cost::uniform;
      period = plan.loop_period();
      const int by_sums = (128 << 10) / (tile.m * tile.n * plan.accumulator_bytes());
      const int by_lds = 2048 * plan.lds_banks / (config.stages * plan.stage_bytes());
      together = max_of(min_of(min_of(by_sums, by_lds), 4), together);
    } else {
      // Each wgmma reads its 64 rows of A anew, which holds narrow ones up.
      slowness *= max_of(0.94, 0.57 + 42.5 * config.waves.n / tile.n);
      const HopperLayout layout{plan};
      const int boxes = layout.consumer_rows() / 64 * layout.consumer_cols() / layout.box_cols();
      body.tile_wait += cost::box * boxes;
      c_wait = cost::box_of_c * boxes * plan.waves() / layout.consumers();
      if (layout.consumers() == 1) body.store_bytes /= 2;
    }
    products = slowness * tile.m * tile.n * tile.k;
    body.tile_wait += body.sum_wait * tile.m * tile.n;
    least_wait = body.pass_wait / together;
    per_depth = 1.0 / (period * tile.k);
    if (config.aligned) {
      staging = body.byte_wait * plan.stage_bytes();
      per_row = tile.k * info(plan.signature.type_a).bytes * 1.0 / config.cluster.n;
      per_col = tile.k * info(plan.signature.type_b).bytes * 1.0 / config.cluster.m;
      // The copy engine takes as long for half a line as for a whole one.
      const bool halves = !plan.signature.b_along_k() && tile.n % 64 != 0;
      if (config.family == Family::wgmma && halves) per_col *= 2;
    } else {
      staging = (tile.m + tile.n) * tile.k / cost::gathered_elements;
    }
  }

  [[nodiscard]] double product_cycles(Target target) const {
    return products / info(target).peak.*unit;
  }
  [[nodiscard]] double passes_for(std::int64_t depth) const {
    return period * cost::ceiling(static_cast<double>(depth) * per_depth);
  }
};

// The busiest compute unit's passes through the K loop and its stores, beside the time that memory
// needs for the whole problem; then the sum of the slices.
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
    memory_ =
        traffic * static_cast<double>(p.matrices()) * per_unit_ / info(device.target).peak.memory;
    const bool straddles = (p.a.ld * a_bytes | p.b.ld * b_bytes) % 128 != 0;
    load_factor_ = (straddles ? cost::straddling_loads : 1) / info(device.target).peak.l2;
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
    double tiles_per_unit, passes;  // With K uncut.
    double products, loads;         // Cycles of one pass.
    double outputs;                 // Of one tile.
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
            costs.passes_for(p_.k),
            costs.product_cycles(device_.target),
            (rows * costs.per_row + cols * costs.per_col) * load_factor_,
            rows * cols};
  }

  // A quick test that spares most estimates: could the plan take less than `cycles`, with K uncut
  // or else perfectly shared out?
  [[nodiscard]] bool might_beat(const Load& load, bool cut, double cycles) const {
    const double turns = cut ? load.tiles_per_unit : cost::ceiling(load.tiles_per_unit);
    const PlanCosts& costs = load.costs;
    const double pass =
        max_of(turns * (load.products + costs.staging), load.tiles_per_unit * load.loads);
    const double busiest = load.passes * (pass + turns * costs.least_wait);
    const double left = cycles - cost::launch - (cut ? cost::reduction + 2 * cost::slice : 0);
    return left > 0 && busiest * busiest + memory_ * memory_ < left * left;
  }

  [[nodiscard]] double cycles(const Load& load, int split_k) const {
    const Plan& plan = load.plan;
    const cost::Body& body = load.costs.body;
    double whole = load.tiles_per_unit, slices = 0, slice_passes = 0, besides = cost::launch;
    if (split_k != 1) {
      const KCuts cuts = cuts_for(plan, p_, split_k, device_.compute_units);
      whole = static_cast<double>(cuts.whole_tiles) * plan.cluster_size() * per_unit_;
      slices = static_cast<double>(cuts.cut_tiles) * cuts.slices * plan.cluster_size() * per_unit_;
      slice_passes = load.costs.passes_for(cuts.depth);
      if (cuts.slices != 0) {
        besides += cost::reduction + cuts.slices * cost::slice +
                   slices * load.outputs * plan.accumulator_bytes() / cost::workspace_bytes;
      }
      // Stream-K's short slices fill gaps.
      if (cuts.streams) slices = min_of(slices, plan.config.occupancy);
    }
    const double whole_turns = cost::ceiling(whole), cut_turns = cost::ceiling(slices);
    const double turns = max_of(whole_turns + cut_turns, 1);
    const double together = min_of(turns, load.costs.together);
    const double passes = whole_turns * load.passes + cut_turns * slice_passes;
    const bool lone = together * plan.waves() < 8;

    const double pass =
        cost::overlapped(load.products * (lone ? body.lone_wave : 1) + load.costs.staging,
                         load.loads * min_of(whole + slices, 1));
    const double waits = (passes * body.pass_wait + turns * body.tile_wait) / together;
    const double stores =
        whole_turns * store_factor_ / (plain_stores_ ? body.plain_store_bytes : body.store_bytes) +
        cut_turns * plan.accumulator_bytes() / body.plain_store_bytes;
    const double loops = passes * pass + waits;
    const double exits = stores * load.outputs + (reads_c_ ? whole_turns * load.costs.c_wait : 0);
    // Of two warpgroups in ping-pong, one stores its tile alone while the other multiplies.
    const bool hides = plan.config.ping_pong && plan.config.family == Family::wgmma;
    const double busy =
        hides ? max_of(loops + 2 * exits / turns, loops / 2 + exits) : loops + exits;
    return besides + cost::loosely_overlapped(busy, memory_);
  }

  // The split that gives each unit so many workgroups, or stops where more slices cost more than
  // they save.
  [[nodiscard]] static int split_to_fill(const Load& load, int per_unit) {
    if (2 * load.tiles_per_unit > per_unit + cost::slack) return 1;
    const double pass = load.products + load.costs.staging + load.costs.body.pass_wait;
    return static_cast<int>(min_of(per_unit / load.tiles_per_unit + cost::slack,
                                   std::sqrt(load.passes * pass / cost::slice)));
  }

 private:
  const GemmProblem& p_;
  const Device& device_;
  double m_, n_;
  double groups_;  // Experts that have rows, at most.
  double per_unit_;
  double memory_;
  double load_factor_;
  double store_factor_;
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
