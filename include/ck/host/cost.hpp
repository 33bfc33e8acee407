// Predicts a kernel's time. It counts in cycles, and rates.hpp has each family's clock and other
// constants. Each kernel brings some more of its own. docs/model.md explains the formula.
#pragma once

#include <bit>
#include <cmath>
#include <cstddef>

#include "ck/host/plan_costs.hpp"
#include "ck/host/rates.hpp"
#include "ck/kernel/common/k_split.hpp"

namespace ck::inline v1::detail {

namespace cost {
// In cycles.
inline constexpr double short_workgroup = 5400;  // The limit for GemmLaunch::short_workgroups.
inline constexpr double copy = 3300;             // To launch the copy that realigns operands.
inline constexpr double odd_output = 0.13;       // To store one that is not part of a whole chunk.
inline constexpr double byte_of_c = 0.036;

// A tile's elements past the output's edge cost the epilogue this share of what the others do.
inline constexpr double idle_output = 0.45;

// A factor on the main loop, if stream-K splits every tile: fewer workers then share their loads.
inline constexpr double only_stream_k = 1.14;

// How the times of two vendors' chips differ in form.
struct Vendor {
  // Activities overlap, but never perfectly: they take the 2-norm of their times, or the 4-norm.
  bool has_4_norm = false;
  // Idle compute units leave power and bandwidth to the others. A unit that has the card to itself
  // saves this share of its time.
  double lone_unit_saving = 0;
  // A tile's rows past the edge of an operand take this share of the others' time to load.
  double idle_row = 0;
  // L2 serves neighbouring units' loads of the same data together, and a split leaves them less in
  // common. When every tile is split and the device is full, loads take longer by the first of
  // these fractions, or by the second if the slices of a tile form a cluster.
  double unshared_loads = 0, unshared_in_clusters = 0;
  // The bytes of partial sums that a unit stores and loads in a cycle. If these are 0, it moves
  // them as it does all other bytes, and they pass through memory.
  double slice_store_bytes = 0, slice_load_bytes = 0;
};
inline constexpr Vendor amd{.lone_unit_saving = 0.6, .idle_row = 0.5};
inline constexpr Vendor nvidia{.has_4_norm = true,
                               .unshared_loads = 0.29,
                               .unshared_in_clusters = 1.38,
                               .slice_store_bytes = 8.3,
                               .slice_load_bytes = 38};
}  // namespace cost

// More cycles than any problem takes. It is finite, since a program may be built with -ffast-math.
inline constexpr double no_limit = 1e70;

// Estimates the main loops and epilogues of the busiest compute unit, overlapped with the time that
// memory needs for the whole problem. With a split of K, the climb up its tree follows. A "round"
// is one job on each compute unit.
class CostModel {
 public:
  // For a canonical problem that is not empty. It `is_alone` unless it shares a list's launch.
  CostModel(const GemmProblem& p, const Device& device, bool is_alone = true)
      : CostModel(p, device, rates_of(device.target), is_alone) {}
  CostModel(const GemmProblem& p, const Device& device, const CardRates& rates,
            bool is_alone = true)
      : p_(p),
        device_(device),
        vendor_(device.target == Target::sm_90 ? cost::nvidia : cost::amd),
        may_meet_on_chip_(is_alone && p.experts == 0),
        m_(static_cast<double>(p.m)),
        n_(static_cast<double>(p.n)),
        k_(static_cast<double>(p.k)),
        groups_(static_cast<double>(max_of(min_of(p.experts, p.m), 1))),
        per_unit_(1.0 / device.compute_units),
        matrices_per_unit_(static_cast<double>(p.matrices()) * per_unit_),
        card_share_(has_whole_memory(device)
                        ? min_of(1.0 * device.compute_units / rates.compute_units, 1)
                        : 1),
        launch_(rates.launch_us * rates.clock_mhz),
        tile_wait_(rates.tile_us * rates.clock_mhz),
        level_wait_(rates.level_us * rates.clock_mhz),
        per_load_byte_(1 / rates.load_bytes),
        per_store_byte_(1 / rates.store_bytes),
        per_memory_byte_(memory_cycles_per_byte(device, rates)),
        a_(p.a, p.type_a(), p.a.order == Order::row_major),
        b_(p.b, p.type_b(), p.b.order == Order::col_major),
        byte_of_c_(p.reads_c() ? cost::byte_of_c : 0),
        output_bytes_(info(p.output).bytes),
        odd_output_(p.d.ld * output_bytes_ % chunk_bytes != 0) {
    const double traffic = (m_ * a_.bytes + groups_ * n_ * b_.bytes) * k_ +
                           m_ * n_ * output_bytes_ * (p.reads_c() ? 2 : 1);
    memory_ = traffic * static_cast<double>(p.matrices()) * per_memory_byte_;
    const bool spills = vendor_.slice_store_bytes == 0;
    per_stored_sum_byte_ = spills ? per_store_byte_ : 1 / vendor_.slice_store_bytes;
    // Few units are busy while slices are added.
    per_loaded_sum_byte_ = spills ? per_load_byte_ * busy_factor(0) : 1 / vendor_.slice_load_bytes;
    per_spilled_sum_ = spills ? 2 * info(info(p.input).accumulator).bytes * per_memory_byte_ : 0;
  }

  [[nodiscard]] double outputs_per_unit() const { return m_ * n_ * matrices_per_unit_; }

  // One plan's share of the problem.
  struct Load {
    const Plan* plan;
    const PlanCosts* costs;
    double tiles, tiles_per_unit, k_tiles;  // Without a split of K.
    double products, staging, loads;        // Cycles of one K tile.
    double least_per_k_tile;                // On a full device.
    double tile_wait;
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
    const double odd_bytes = (a_.odd_bytes() * tile.m + b_.odd_bytes() * tile.n) * tile.k;
    const double loaded =
        a_.rows_loaded(rows + vendor_.idle_row * (tile.m - rows), kernel) * costs.per_row +
        b_.rows_loaded(cols + vendor_.idle_row * (tile.n - cols), kernel) * costs.per_col;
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
        .least_per_k_tile = least_overlapped(products + staging, loads * busy_factor(card_share_)) +
                            costs.least_wait,
        .tile_wait = own_or(kernel.tile_wait, tile_wait_),
        .outputs = rows * cols,
        .epilogue = (rows * cols + cost::idle_output * (tile.m * tile.n - rows * cols)) *
                    cycles_per_output(kernel)};
  }

  // A quick test that spares most estimates: could a perfectly even split, through the workspace,
  // take less than `limit`?
  [[nodiscard]] bool split_might_beat(const Load& load, double limit) const {
    const KernelCosts& kernel = load.costs->kernel;
    const double least_busy = load.tiles_per_unit * load.k_tiles * load.least_per_k_tile +
                              load.tile_wait + slice_store(load) * busy_factor(0);
    return fits(least_busy, limit - launch_ - kernel.launch_wait - adding_cycles(load, 2, false));
  }

  // The most slices that can meet on the chip, with at least two K tiles in each. It is 1 if no
  // such split could take less than `limit`.
  [[nodiscard]] int most_slices_on_chip(const Load& load, double limit) const {
    if (!meet_on_chip(load, 2)) return 1;
    const double least_busy =
        load.k_tiles * load.least_per_k_tile * max_of(load.tiles_per_unit, 1.0 / largest_cluster);
    if (!fits(least_busy + load.tile_wait, limit - launch_ - adding_cycles(load, 2, true)))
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
    const double k_tiles = jobs.k_tiles(load);
    const bool on_chip = split_k != stream_k && meet_on_chip(load, jobs.slices);
    const double besides = launch_ + kernel.launch_wait +
                           adding_cycles(load, jobs.slices, on_chip) +
                           jobs.split_tiles * jobs.slices * load.outputs * per_spilled_sum_;
    const double computing = busy_factor(jobs.fill), moving = busy_factor(jobs.fill * card_share_);
    const double stores =
        on_chip
            ? 0
            : (jobs.whole_rounds * load.epilogue + jobs.slice_rounds * slice_store(load)) * moving;
    const double least_busy = k_tiles * load.least_per_k_tile * computing + load.tile_wait +
                              (kernel.overlaps_epilogue ? 0 : stores);
    if (!fits(least_busy, limit - besides)) return limit;

    const double rounds = max_of(jobs.whole_rounds + jobs.slice_rounds, 1);
    const double together = min_of(rounds, kernel.workgroups_per_unit), share = 1 / together;
    // With fewer than two waves for each of a unit's four SIMDs, a wave has one to itself.
    const bool lone = together * load.plan->waves() < 8;
    const double work =
        (load.products * (lone ? kernel.lone_wave_factor : 1) + load.staging) * computing;
    const double busy_units = min_of(load.tiles_per_unit * jobs.slices, 1);
    const double unshared = on_chip ? vendor_.unshared_in_clusters : vendor_.unshared_loads;
    const double loads =
        load.loads * moving * (jobs.whole_rounds != 0 ? 1 : 1 + unshared * busy_units * busy_units);
    // However idle the card is, no unit multiplies faster than its peak.
    const double per_k_tile =
        max_of(max_of(overlapped(work, loads), load.products) + kernel.k_tile_wait * share,
               kernel.k_tile_latency * share);
    const double loops =
        k_tiles * per_k_tile + rounds * (kernel.tile_work + load.tile_wait * share);
    // If epilogues overlap, each runs on half of the workgroup while the other half multiplies.
    const double busy = kernel.overlaps_epilogue
                            ? max_of(loops + 2 * stores / rounds, loops / 2 + stores)
                            : loops + stores;
    return besides + overlapped(busy, memory_);
  }

  // The cycles that realigning takes, for copies of this size.
  [[nodiscard]] static double copy_cycles(std::size_t bytes, const Device& device,
                                          const CardRates& rates) {
    return cost::copy + 2 * static_cast<double>(bytes) * memory_cycles_per_byte(device, rates);
  }

  // The split that gives each unit so many workgroups, with at least two K tiles in a slice.
  [[nodiscard]] static int split_to_fill(const Load& load, int per_unit) {
    if (2 * load.tiles_per_unit > per_unit + cost::slack) return 1;
    return static_cast<int>(min_of(per_unit / load.tiles_per_unit + cost::slack, load.k_tiles / 2));
  }

 private:
  // How an operand's lines lie in memory.
  struct Alignment {
    double bytes;  // Of an element.
    bool k_major;
    int bits;  // Lines lie a multiple of 2^bits bytes apart. 7 is a whole cache line.

    Alignment(const Storage& storage, DataType type, bool is_k_major)
        : bytes(info(type).bits() / 8.0),
          k_major(is_k_major),
          bits(std::countr_zero(
              static_cast<unsigned>(stride_times(storage.ld, info(type).bytes) / info(type).pack) |
              128)) {}

    [[nodiscard]] double odd_bytes() const { return bits >= 4 ? 0 : bytes; }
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
    int slices = 0;          // Of each tile that is split.
    double split_tiles = 0;  // On all units together.
    double fill = 1;         // The mean unit's work, over this one's.

    [[nodiscard]] double k_tiles(const Load& load) const {
      return whole_rounds * load.k_tiles + slice_rounds * slice_k_tiles;
    }
  };

  [[nodiscard]] Jobs jobs_of(const Load& load, int split_k) const {
    const Plan& plan = *load.plan;
    const double unsplit_rounds = max_of(cost::ceiling(load.tiles_per_unit), 1);
    const Jobs unsplit{.whole_rounds = unsplit_rounds,
                       .fill = load.tiles_per_unit / unsplit_rounds};
    if (split_k == 1 || k_ == 0) return unsplit;
    if (split_k != stream_k) {  // As KSplit would, but with fewer and narrower divisions.
      const auto k_tiles = static_cast<unsigned>(load.costs->k_tiles_in(k_));
      const unsigned depth = ceil_div(k_tiles, static_cast<unsigned>(min_of(split_k, max_slices)));
      const auto slices = static_cast<int>(ceil_div(k_tiles, depth));
      if (slices <= 1) return unsplit;
      const double rounds = max_of(cost::ceiling(load.tiles_per_unit * slices), 1);
      return {.slice_rounds = rounds,
              .slice_k_tiles = load.costs->with_padding(depth),
              .slices = slices,
              .split_tiles = load.tiles,
              .fill = load.tiles_per_unit * slices / rounds};
    }
    const KSplit split = k_split_for(plan, p_, stream_k, device_.compute_units);
    if (!split.is_stream_k) return unsplit;
    const auto rounds = [&](std::int64_t jobs) {
      return cost::ceiling(static_cast<double>(jobs) * load.costs->units_per_worker * per_unit_);
    };
    // Stream-K's short slices run on workers that would otherwise idle, and so add no round.
    Jobs jobs{
        .whole_rounds = rounds(split.whole_tiles),
        .slice_rounds = min_of(rounds(split.split_tiles * split.slices), plan.config.occupancy),
        .slice_k_tiles = load.costs->k_tiles_for(split.slice_depth) *
                         (split.whole_tiles == 0 ? cost::only_stream_k : 1),
        .slices = split.slices,
        .split_tiles = static_cast<double>(split.split_tiles)};
    jobs.fill = min_of(load.tiles_per_unit * load.k_tiles / jobs.k_tiles(load), 1);
    return jobs;
  }

  // A CDNA card with fewer units still has all of its memory and caches. In other families, a
  // smaller card has less of them in proportion.
  static bool has_whole_memory(const Device& device) { return targets::cdna.has(device.target); }
  static double memory_cycles_per_byte(const Device& device, const CardRates& rates) {
    const int units = has_whole_memory(device) ? rates.compute_units : device.compute_units;
    return rates.clock_mhz * rates.compute_units / (rates.memory_tb_per_s * 1e6 * units);
  }

  static double own_or(double of_kernel, double of_card) {
    return of_kernel != 0 ? of_kernel : of_card;
  }

  // The factor on a unit's time, while this share of the card's units is busy.
  [[nodiscard]] double busy_factor(double share) const {
    return 1 - vendor_.lone_unit_saving * (1 - share);
  }

  // The time of two activities that overlap, and a little less than that without its square roots.
  [[nodiscard]] double overlapped(double a, double b) const {
    const double root = std::sqrt(power(a) + power(b));
    return vendor_.has_4_norm ? std::sqrt(root) : root;
  }
  [[nodiscard]] double least_overlapped(double a, double b) const {
    return max_of(max_of(a, b), (vendor_.has_4_norm ? 0.594 : 0.707) * (a + b));
  }
  [[nodiscard]] double power(double x) const { return x * x * (vendor_.has_4_norm ? x * x : 1); }

  // Whether so much work, overlapped with the memory's, takes less than `cycles`.
  [[nodiscard]] bool fits(double busy, double cycles) const {
    return cycles > 0 && power(busy) + power(memory_) < power(cycles);
  }

  // From the last slice's store to the tile's.
  [[nodiscard]] double adding_cycles(const Load& load, int slices, bool on_chip) const {
    double cycles = slices > 1 ? load.epilogue * busy_factor(0) : 0;
    if (on_chip) {
      const KernelCosts& kernel = load.costs->kernel;
      return cycles + kernel.on_chip_wait +
             slices * load.outputs * load.plan->accumulator_bytes() * kernel.on_chip_byte_work;
    }
    for (int left = slices; left > 1; left = ceil_div(left, slice_tree_radix)) {
      cycles += own_or(load.costs->kernel.level_wait, level_wait_) +
                min_of(left, slice_tree_radix) * slice_load(load);
    }
    return cycles;
  }

  [[nodiscard]] double cycles_per_output(const KernelCosts& kernel) const {
    const bool plain = !odd_output_ && output_bytes_ == 2;
    const double per_byte =
        own_or(plain ? kernel.plain_store_work : kernel.store_work, per_store_byte_) + byte_of_c_;
    return output_bytes_ * per_byte + (p_.fused ? kernel.fused_output_work : 0) +
           (odd_output_ ? cost::odd_output * kernel.team_factor : 0);
  }

  // The cycles to store one slice's partial sums, and to load them.
  [[nodiscard]] double slice_store(const Load& load) const {
    return load.outputs * load.costs->stored_sum_bytes * per_stored_sum_byte_;
  }
  [[nodiscard]] double slice_load(const Load& load) const {
    return load.outputs * load.costs->loaded_sum_bytes * per_loaded_sum_byte_;
  }

  const GemmProblem& p_;
  const Device& device_;
  const cost::Vendor& vendor_;
  bool may_meet_on_chip_;
  double m_, n_, k_;
  double groups_;  // Experts that have rows, at most.
  double per_unit_, matrices_per_unit_;
  double card_share_;  // The device's part of the units that its caches were made for.
  // These are in cycles. Memory's are for the whole device, and the others for one unit.
  double launch_, tile_wait_, level_wait_;
  double per_load_byte_, per_store_byte_, per_memory_byte_;
  double per_stored_sum_byte_ = 0, per_loaded_sum_byte_ = 0;
  double per_spilled_sum_ = 0;  // To write a partial sum to memory, and read it back.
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
