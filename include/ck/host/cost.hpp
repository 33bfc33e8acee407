// An estimate of a kernel's time, in cycles. The chips' rates are their makers', and each kernel
// brings its own constants. Those here were fitted on an NVIDIA GPU, and stand in for AMD's.
#pragma once

#include <bit>
#include <cmath>
#include <cstddef>

#include "ck/host/kernels.hpp"
#include "ck/kernel/common/k_split.hpp"

namespace ck::inline v1::detail {

namespace cost {
// In cycles.
inline constexpr double launch = 4800;
inline constexpr double short_workgroup = 5400;  // The limit for GemmLaunch::short_workgroups.
inline constexpr double copy = 3300;             // To launch the copy that realigns operands.
inline constexpr double odd_output = 0.13;       // To store one that is not part of a whole chunk.
inline constexpr double byte_of_c = 0.036;

// The bytes of partial sums that one compute unit moves in a cycle.
inline constexpr double slice_store_bytes = 8.3, slice_load_bytes = 38;

// L2 serves neighbouring units' loads of the same data together, and a split leaves them less in
// common. When every tile is split and the device is full, loads take longer by the first of these
// fractions, or by the second if the slices of a tile form a cluster.
inline constexpr double unshared_loads = 0.29, unshared_in_clusters = 1.38;

// A tile's elements past the output's edge cost the epilogue this share of what the others do.
inline constexpr double idle_output = 0.45;

// A factor on the main loop, if stream-K splits every tile: fewer workers then share their loads.
inline constexpr double only_stream_k = 1.14;

// Rounds up a ratio of integers, despite the error in computing it.
inline constexpr double slack = 1e-9;
inline double ceiling(double x) {
  return static_cast<double>(static_cast<std::int64_t>(min_of(x, 0x1p62) + (1 - slack)));
}

// The time of two activities that overlap, but never perfectly: the 4-norm.
inline double fourth_power(double x) { return (x * x) * (x * x); }
inline double overlapped(double a, double b) {
  return std::sqrt(std::sqrt(fourth_power(a) + fourth_power(b)));
}
// A little less than that, without its square roots.
inline double least_overlapped(double a, double b) { return max_of(max_of(a, b), 0.594 * (a + b)); }
}  // namespace cost

// More cycles than any problem takes. It is finite, since a program may be built with -ffast-math.
inline constexpr double no_limit = 1e70;

// What the model needs of a plan. Instances hold it ready, so that a choice takes few divisions.
struct PlanCosts {
  KernelCosts kernel;
  // These four are for one K tile.
  double products = 0;    // As multiply-adds at the kernel's peak rate.
  double per_row = 0;     // The bytes loaded for each row of the output tile,
  double per_col = 0;     // and for each column.
  double least_wait = 0;  // In cycles, on a compute unit that is full of workgroups.
  double per_stored_sum = 0, per_loaded_sum = 0;  // The cycles for each partial sum of a split.
  double units_per_worker = 1;  // A cluster's size, plus its share of units that none can use.
  double tiles_per_m = 0, tiles_per_n = 0, tiles_per_k = 0;

  explicit constexpr PlanCosts(const Plan& plan) : kernel(kernel_costs(plan)) {
    const GemmShape tile = plan.config.tile, cluster = plan.config.cluster;
    products = kernel.product.slowness * tile.m * tile.n * tile.k;
    per_row = tile.k * info(plan.signature.type_a).bytes * 1.0 / cluster.n;
    per_col = tile.k * info(plan.signature.type_b).bytes * kernel.b_load_factor / cluster.m;
    least_wait = kernel.k_tile_wait / kernel.workgroups_per_unit;
    const double sum_bytes = plan.accumulator_bytes() * kernel.team_factor;
    per_stored_sum = sum_bytes / cost::slice_store_bytes;
    per_loaded_sum = sum_bytes * kernel.slice_load_factor / cost::slice_load_bytes;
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

// Estimates the main loops and epilogues of the busiest compute unit, overlapped with the time that
// memory needs for the whole problem. With a split of K, the climb up its tree follows. A "round"
// is one job on each compute unit.
class CostModel {
 public:
  // For a canonical problem that is not empty. It `is_alone` unless it shares a list's launch.
  CostModel(const GemmProblem& p, const Device& device, bool is_alone = true)
      : p_(p),
        device_(device),
        may_meet_on_chip_(is_alone && p.experts == 0),
        m_(static_cast<double>(p.m)),
        n_(static_cast<double>(p.n)),
        k_(static_cast<double>(p.k)),
        groups_(static_cast<double>(max_of(min_of(p.experts, p.m), 1))),
        per_unit_(1.0 / device.compute_units),
        matrices_per_unit_(static_cast<double>(p.matrices()) * per_unit_),
        per_load_byte_(1.0 / info(device.target).peak.l2_bytes),
        a_(p.a, p.type_a(), p.a.order == Order::row_major),
        b_(p.b, p.type_b(), p.b.order == Order::col_major),
        byte_of_c_(p.reads_c() ? cost::byte_of_c : 0),
        output_bytes_(info(p.output).bytes),
        odd_output_(p.d.ld * output_bytes_ % chunk_bytes != 0) {
    const double traffic = (m_ * a_.bytes + groups_ * n_ * b_.bytes) * k_ +
                           m_ * n_ * output_bytes_ * (p.reads_c() ? 2 : 1);
    memory_ = traffic * matrices_per_unit_ / info(device.target).peak.memory_bytes;
  }

  [[nodiscard]] double outputs_per_unit() const { return m_ * n_ * matrices_per_unit_; }

  // One plan's share of the problem.
  struct Load {
    const Plan* plan;
    const PlanCosts* costs;
    double tiles, tiles_per_unit, k_tiles;  // Without a split of K.
    double products, staging, loads;        // Cycles of one K tile.
    double least_per_k_tile;
    double outputs, epilogue;  // Of one tile, and the cycles to store them.
  };

  [[nodiscard]] Load load_of(const Plan& plan, const PlanCosts& costs) const {
    const GemmShape tile = plan.config.tile;
    const KernelCosts& kernel = costs.kernel;
    const double rows = min_of(m_, tile.m), cols = min_of(n_, tile.n);
    // On average an expert's last tile is half full.
    const double tiles =
        max_of(cost::ceiling(m_ * costs.tiles_per_m + (groups_ - 1) / 2), groups_) *
        cost::ceiling(n_ * costs.tiles_per_n) * costs.units_per_worker;
    const int odd_bytes = (a_.odd_bytes() * tile.m + b_.odd_bytes() * tile.n) * tile.k;
    const double loaded =
        a_.rows_loaded(rows, kernel) * costs.per_row + b_.rows_loaded(cols, kernel) * costs.per_col;
    const double products = costs.product_cycles(device_.target), loads = loaded * per_load_byte_;
    const double staging = kernel.k_tile_work + kernel.odd_byte_work * odd_bytes;
    return {
        .plan = &plan,
        .costs = &costs,
        .tiles = tiles * static_cast<double>(p_.matrices()),
        .tiles_per_unit = tiles * matrices_per_unit_,
        .k_tiles = costs.k_tiles_for(k_),
        .products = products,
        .staging = staging,
        .loads = loads,
        .least_per_k_tile = cost::least_overlapped(products + staging, loads) + costs.least_wait,
        .outputs = rows * cols,
        .epilogue = (rows * cols + cost::idle_output * (tile.m * tile.n - rows * cols)) *
                    cycles_per_output(kernel)};
  }

  // A quick test that spares most estimates: could a perfectly even split, through the workspace,
  // take less than `limit`?
  [[nodiscard]] bool split_might_beat(const Load& load, double limit) const {
    const KernelCosts& kernel = load.costs->kernel;
    const double least_busy = load.tiles_per_unit * load.k_tiles * load.least_per_k_tile +
                              kernel.tile_wait + slice_store(load);
    return fits(least_busy,
                limit - cost::launch - kernel.launch_wait - adding_cycles(load, 2, false));
  }

  // The most slices that can meet on the chip, with at least two K tiles in each. It is 1 if no
  // such split could take less than `limit`.
  [[nodiscard]] int most_slices_on_chip(const Load& load, double limit) const {
    if (!meet_on_chip(load, 2)) return 1;
    const double least_busy =
        load.k_tiles * load.least_per_k_tile * max_of(load.tiles_per_unit, 1.0 / largest_cluster);
    if (!fits(least_busy + load.costs->kernel.tile_wait,
              limit - cost::launch - adding_cycles(load, 2, true)))
      return 1;
    int slices = min_of(split_to_fill(load, 1), largest_cluster);
    while (slices > 2 && !meet_on_chip(load, slices)) --slices;
    return slices;
  }

  // Whether so many slices of each tile are added on the chip, and so need no workspace.
  [[nodiscard]] bool meet_on_chip(const Load& load, int slices) const {
    return load.costs->kernel.adds_slices_on_chip() && may_meet_on_chip_ &&
           load.tiles_per_unit < 1 &&
           slices_fit_in_clusters(static_cast<int>(load.tiles), slices, device_.compute_units);
  }

  // It may return `limit` in place of anything above that, which is often quicker to tell.
  [[nodiscard]] double cycles(const Load& load, int split_k, double limit = no_limit) const {
    const KernelCosts& kernel = load.costs->kernel;
    const Jobs jobs = jobs_of(load, split_k);
    const double k_tiles =
        jobs.whole_rounds * load.k_tiles + jobs.slice_rounds * jobs.slice_k_tiles;
    const bool on_chip = split_k != stream_k && meet_on_chip(load, jobs.slices);
    const double besides =
        cost::launch + kernel.launch_wait + adding_cycles(load, jobs.slices, on_chip);
    const double stores =
        on_chip ? 0 : jobs.whole_rounds * load.epilogue + jobs.slice_rounds * slice_store(load);
    const double least_busy = k_tiles * load.least_per_k_tile + kernel.tile_wait +
                              (kernel.overlaps_epilogue ? 0 : stores);
    if (!fits(least_busy, limit - besides)) return limit;

    const double rounds = max_of(jobs.whole_rounds + jobs.slice_rounds, 1);
    const double together = min_of(rounds, kernel.workgroups_per_unit), share = 1 / together;
    // With fewer than two waves for each of a unit's four SIMDs, a wave has one to itself.
    const bool lone = together * load.plan->waves() < 8;
    const double work = load.products * (lone ? kernel.lone_wave_factor : 1) + load.staging;
    const double busy_units = min_of(load.tiles_per_unit * jobs.slices, 1);
    const double unshared = on_chip ? cost::unshared_in_clusters : cost::unshared_loads;
    const double loads =
        load.loads * (jobs.whole_rounds != 0 ? 1 : 1 + unshared * busy_units * busy_units);
    const double per_k_tile = max_of(cost::overlapped(work, loads) + kernel.k_tile_wait * share,
                                     kernel.k_tile_latency * share);
    const double loops =
        k_tiles * per_k_tile + rounds * (kernel.tile_work + kernel.tile_wait * share);
    // If epilogues overlap, each runs on half of the workgroup while the other half multiplies.
    const double busy = kernel.overlaps_epilogue
                            ? max_of(loops + 2 * stores / rounds, loops / 2 + stores)
                            : loops + stores;
    return besides + cost::overlapped(busy, memory_);
  }

  // The cycles that realigning takes, for copies of this size.
  [[nodiscard]] static double copy_cycles(std::size_t bytes, const Device& device) {
    return cost::copy + 2 * static_cast<double>(bytes) /
                            (info(device.target).peak.memory_bytes * device.compute_units);
  }

  // The split that gives each unit so many workgroups, with at least two K tiles in a slice.
  [[nodiscard]] static int split_to_fill(const Load& load, int per_unit) {
    if (2 * load.tiles_per_unit > per_unit + cost::slack) return 1;
    return static_cast<int>(min_of(per_unit / load.tiles_per_unit + cost::slack, load.k_tiles / 2));
  }

 private:
  // How an operand's lines lie in memory.
  struct Alignment {
    int bytes;  // Of an element.
    bool k_major;
    int bits;  // Lines lie a multiple of 2^bits bytes apart. 7 is a whole cache line.

    Alignment(const Storage& storage, DataType type, bool is_k_major)
        : bytes(info(type).bytes),
          k_major(is_k_major),
          bits(std::countr_zero(static_cast<unsigned>(stride_times(storage.ld, bytes)) | 128)) {}

    [[nodiscard]] int odd_bytes() const { return bits >= 4 ? 0 : bytes; }
    // How many rows of a well-aligned operand take as long to load as so many of this one.
    [[nodiscard]] double rows_loaded(double rows, const KernelCosts& kernel) const {
      if (!k_major)
        rows = (static_cast<int>(rows) + kernel.rows_per_load - 1) & -kernel.rows_per_load;
      return bits == 7 ? rows : rows * kernel.straddling_factors[max_of(bits - 4, 0)];
    }
  };

  // What the busiest compute unit has to do.
  struct Jobs {
    double whole_rounds = 0, slice_rounds = 0;
    double slice_k_tiles = 0;
    int slices = 0;  // Of each tile that is split.
  };

  [[nodiscard]] Jobs jobs_of(const Load& load, int split_k) const {
    const Plan& plan = *load.plan;
    const Jobs unsplit{.whole_rounds = cost::ceiling(load.tiles_per_unit)};
    if (split_k == 1 || k_ == 0) return unsplit;
    if (split_k != stream_k) {  // As KSplit would, but with fewer and narrower divisions.
      const auto k_tiles = static_cast<unsigned>(load.costs->k_tiles_in(k_));
      const unsigned depth = ceil_div(k_tiles, static_cast<unsigned>(min_of(split_k, max_slices)));
      const auto slices = static_cast<int>(ceil_div(k_tiles, depth));
      if (slices <= 1) return unsplit;
      return {.slice_rounds = cost::ceiling(load.tiles_per_unit * slices),
              .slice_k_tiles = load.costs->with_padding(depth),
              .slices = slices};
    }
    const KSplit split = k_split_for(plan, p_, stream_k, device_.compute_units);
    if (!split.is_stream_k) return unsplit;
    const auto rounds = [&](std::int64_t jobs) {
      return cost::ceiling(static_cast<double>(jobs) * load.costs->units_per_worker * per_unit_);
    };
    // Stream-K's short slices run on workers that would otherwise idle, and so add no round.
    return {.whole_rounds = rounds(split.whole_tiles),
            .slice_rounds = min_of(rounds(split.split_tiles * split.slices), plan.config.occupancy),
            .slice_k_tiles = load.costs->k_tiles_for(split.slice_depth) *
                             (split.whole_tiles == 0 ? cost::only_stream_k : 1),
            .slices = split.slices};
  }

  // Whether so much work, overlapped with the memory's, takes less than `cycles`.
  [[nodiscard]] bool fits(double busy, double cycles) const {
    return cycles > 0 &&
           cost::fourth_power(busy) + cost::fourth_power(memory_) < cost::fourth_power(cycles);
  }

  // From the last slice's store to the tile's.
  [[nodiscard]] static double adding_cycles(const Load& load, int slices, bool on_chip) {
    double cycles = slices > 1 ? load.epilogue : 0;
    if (on_chip) {
      const KernelCosts& kernel = load.costs->kernel;
      return cycles + kernel.on_chip_wait +
             slices * load.outputs * load.plan->accumulator_bytes() * kernel.on_chip_byte_work;
    }
    for (int left = slices; left > 1; left = ceil_div(left, slice_tree_radix)) {
      cycles += load.costs->kernel.level_wait + min_of(left, slice_tree_radix) * slice_load(load);
    }
    return cycles;
  }

  [[nodiscard]] double cycles_per_output(const KernelCosts& kernel) const {
    const bool plain = !odd_output_ && output_bytes_ == 2;
    const double per_byte = (plain ? kernel.plain_store_work : kernel.store_work) + byte_of_c_;
    return output_bytes_ * per_byte + (p_.fused ? kernel.fused_output_work : 0) +
           (odd_output_ ? cost::odd_output * kernel.team_factor : 0);
  }

  // The cycles to store one slice's partial sums, and to load them.
  [[nodiscard]] static double slice_store(const Load& load) {
    return load.outputs * load.costs->per_stored_sum;
  }
  [[nodiscard]] static double slice_load(const Load& load) {
    return load.outputs * load.costs->per_loaded_sum;
  }

  const GemmProblem& p_;
  const Device& device_;
  bool may_meet_on_chip_;
  double m_, n_, k_;
  double groups_;  // Experts that have rows, at most.
  double per_unit_, matrices_per_unit_;
  double per_load_byte_;  // Cycles for each byte that a unit loads.
  Alignment a_, b_;
  double byte_of_c_;
  int output_bytes_;
  bool odd_output_;    // Whether its lines start within chunks.
  double memory_ = 0;  // The cycles that memory needs for the whole problem.
};

inline double estimated_cycles(const Plan& plan, const GemmProblem& p, int split_k,
                               const Device& device, bool is_alone = true) {
  if (p.empty()) return 0;
  const CostModel model(p, device, is_alone);
  const PlanCosts costs(plan);
  return model.cycles(model.load_of(plan, costs), split_k);
}

}  // namespace ck::inline v1::detail
