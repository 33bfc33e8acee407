// Everything that the Hopper kernel's code depends on, and how it divides its tile, its registers
// and its shared memory. Plain C++ can include this file, as it can the rules, costs and table.
#pragma once

#include "ck/kernel/common/config.hpp"
#include "ck/tile/scale_tile.hpp"

namespace ck::inline v1::detail {

inline constexpr int warpgroup_threads = 128;
inline constexpr int warpgroup_warps = 4;
inline constexpr int wgmma_rows = 64;  // One wgmma computes this many rows of the output,
inline constexpr int warp_rows = 16;   // of which each warp holds this many.

// With four warpgroups, the launch bound gives a thread 128 registers. One wgmma's operands must
// fit in those, whatever setmaxnreg grants the consumers later, which limits its N to this.
inline constexpr int max_wgmma_n_with_four_warpgroups = 192;

// "Consumers" are the warpgroups that multiply, and "producers" those that fill the ring of stages.
struct HopperPlan {
  Operand a, b;
  DataType lds_type;  // What wgmma reads.
  int planes;         // 3 in split precision, and otherwise 1.
  GemmShape tile;
  GemmShape warpgroups;  // How consumers share one tile: the config's `waves`.
  int ring_stages;
  bool ping_pong;  // Whether two consumers work on alternate tiles.
  int occupancy;
  GemmShape cluster;
  TargetSet targets;

  [[nodiscard]] constexpr bool converts() const {
    return a.is_converted_for(lds_type) || b.is_converted_for(lds_type);
  }
  // TMA can neither convert nor gather. Other operands pass through the producers' registers.
  [[nodiscard]] constexpr bool by_tma(Operand operand) const {
    return !operand.is_converted_for(lds_type) && !operand.gathered;
  }
  [[nodiscard]] constexpr int copied_operands() const {
    return (by_tma(a) ? 0 : 1) + (by_tma(b) ? 0 : 1);
  }
  [[nodiscard]] constexpr bool needs_only_tma() const {
    return copied_operands() == 0 && scale_bytes() == 0;
  }
  [[nodiscard]] constexpr int matrices_of_b() const { return b.halves ? 2 : 1; }

  // Scales are applied to the sums, as in the wave kernel, if those are promoted anyway or if the
  // scales never change along K. Other scales are folded into the elements as they are widened,
  // since waiting for the wgmmas of every block would halve the speed.
  [[nodiscard]] constexpr bool folds_scales(Operand operand) const {
    return operand.scales.precede_the_sum() && !is_float8(lds_type);
  }
  [[nodiscard]] constexpr bool decodes(Operand operand) const {
    return operand.bits == 4 || folds_scales(operand);
  }
  [[nodiscard]] constexpr ScaleTile scale_tile(bool of_a) const {
    constexpr int least_group = 16;
    if (folds_scales(of_a ? a : b)) return {};
    return scale_tile_for(of_a ? a : b, of_a ? tile.m : tile.n, tile.k, least_group, false);
  }

  // wgmma takes 8-bit types only like this, since it cannot transpose them.
  [[nodiscard]] constexpr bool is_plain_k_major() const {
    return !converts() && a.order == Major::k && b.order == Major::k;
  }
  // wgmma truncates as it accumulates, with fp8 to about 14 bits, and over a long K that bias would
  // grow. Such kernels multiply each stage into temporary accumulators, and add those to the total
  // with ordinary additions, while another consumer keeps the tensor cores busy.
  [[nodiscard]] constexpr bool promotes_each_stage() const {
    return planes > 1 || is_float8(lds_type);
  }

  [[nodiscard]] constexpr int cluster_size() const { return cluster.m * cluster.n; }
  [[nodiscard]] constexpr int consumers_per_tile() const {
    return warpgroups.m * warpgroups.n * warpgroups.k;
  }
  [[nodiscard]] constexpr int consumers() const {
    return consumers_per_tile() * (ping_pong ? 2 : 1);
  }
  // One warpgroup cannot convert as fast as two multiply.
  [[nodiscard]] constexpr int producers() const {
    return converts() && consumers() == 2 && wgmma_cols() <= max_wgmma_n_with_four_warpgroups ? 2
                                                                                              : 1;
  }
  // The registers in which a producer's thread may hold a stage. Two warpgroups need fewer for one
  // operand, and the consumers need the rest.
  [[nodiscard]] constexpr int copy_registers() const {
    return copied_operands() == 0 ? 16 : copied_operands() < producers() ? 24 : 40;
  }
  // Whether a team loads its next stage before it stores one. Wide elements would not fit.
  [[nodiscard]] constexpr bool looks_ahead() const {
    return (by_tma(a) || a.bits <= 8) && (by_tma(b) || b.bits <= 8) && !a.gathered;
  }
  // A CopyingProducer has as many teams as its registers allow, of at least a warp. Each must have
  // a whole number of the ring's stages, and at least two.
  [[nodiscard]] constexpr int teams() const {
    // A chunk takes four registers and its offset, or about twice that with a folded scale.
    const auto registers = [this](Operand operand, int rows) {
      const int chunks = rows * tile.k * operand.bits / (8 * chunk_bytes);
      return by_tma(operand) ? 0 : chunks * (folds_scales(operand) ? 10 : 5);
    };
    const int of_stage = registers(a, tile.m) + registers(b, tile.n) +
                         4 * (scale_tile(true).entries + scale_tile(false).entries);
    const int most = producers() * warpgroup_threads * copy_registers() / max_of(of_stage, 1);
    int count = producers() * warpgroup_warps;
    while (count > 1 && (count > most || 2 * count > ring_stages || ring_stages % count != 0))
      count /= 2;
    return count;
  }
  [[nodiscard]] constexpr int team_threads() const {
    return producers() * warpgroup_threads / teams();
  }
  [[nodiscard]] constexpr int consumer_rows() const { return tile.m / warpgroups.m; }
  [[nodiscard]] constexpr int consumer_cols() const { return tile.n / warpgroups.n; }
  // Of those, the ones in each of B's halves, whose pairs give one column of the output.
  [[nodiscard]] constexpr int cols_per_matrix() const { return consumer_cols() / matrices_of_b(); }

  // wgmma's rows come in 64s, but its columns in 16s. So a consumer whose rows do not come in 64s
  // computes the transpose of its share, as B' A'. That wastes less on a ragged M.
  [[nodiscard]] constexpr bool transposes() const { return consumer_rows() % wgmma_rows != 0; }
  // How many wgmmas cover a consumer's share of the tile, and the N of each.
  [[nodiscard]] constexpr int strips() const {
    return (transposes() ? consumer_cols() : consumer_rows()) / wgmma_rows;
  }
  [[nodiscard]] constexpr int wgmma_cols() const {
    return transposes() ? consumer_rows() : consumer_cols();
  }

  // Whether a launch may make a cluster of each tile's slices of K: see cluster_sum.hpp. Larger
  // tiles seldom gain by that, and lack the registers.
  [[nodiscard]] constexpr bool adds_slices_on_chip() const {
    return cluster_size() == 1 && !ping_pong && consumers() < 3 && !transposes() &&
           consumer_rows() * consumer_cols() <= 64 * 64;
  }

  // The registers below are those of one thread. setmaxnreg moves them in multiples of 8.
  [[nodiscard]] constexpr int temporary_registers() const {
    return promotes_each_stage() ? wgmma_cols() / 2 : 0;
  }
  [[nodiscard]] constexpr int accumulator_registers() const {
    return consumer_rows() * consumer_cols() / warpgroup_threads + temporary_registers();
  }
  // Large accumulators need the producers' registers, which only whole warpgroups can give up.
  [[nodiscard]] constexpr bool reallocates_registers() const {
    return consumers() > 1 && accumulator_registers() > 64 &&
           (copied_operands() < 2 || producers() > 1);
  }
  // A lane has two of each strip's rows, and a quarter of the columns.
  [[nodiscard]] constexpr int scale_registers() const {
    const ScaleTile of_rows = scale_tile(!transposes()), of_cols = scale_tile(transposes());
    const int in_cols = of_cols.group == 1 ? 4 : std::gcd(of_cols.group, wgmma_cols());
    return (of_rows.entries == 0 ? 0 : 2 * strips()) +
           (of_cols.entries == 0 ? 0 : wgmma_cols() / in_cols);
  }
  [[nodiscard]] constexpr int registers_at_start() const {
    constexpr int register_file = 65536;
    return register_file / warpgroup_threads / (consumers() + producers()) / 8 * 8;
  }
  [[nodiscard]] constexpr int consumer_registers() const {
    constexpr int most = 232;
    if (!reallocates_registers()) return min_of(registers_at_start() / occupancy, most);
    const int producer_needs = copied_operands() > 0 ? copy_registers() + 40
                               : accumulator_registers() < 192 || !needs_only_tma() ? 32
                                                                                    : 24;
    return registers_at_start() +
           producers() * (registers_at_start() - producer_needs) / consumers() / 8 * 8;
  }
  [[nodiscard]] constexpr int producer_registers() const {
    return registers_at_start() -
           (consumer_registers() - registers_at_start()) * consumers() / producers();
  }

  // Shared memory holds the ring, each consumer warp's store buffers, the stages' scales, and the
  // barriers.
  [[nodiscard]] constexpr int stage_bytes() const {
    return (tile.m + tile.n) * tile.k * info(lds_type).bytes * planes;
  }
  [[nodiscard]] constexpr int ring_bytes() const { return ring_stages * stage_bytes(); }
  [[nodiscard]] constexpr int scale_bytes() const {  // With ScaleCopy's spare word for each thread.
    const int bytes = scale_tile(true).bytes() + scale_tile(false).bytes();
    return bytes == 0 ? 0 : bytes + 4 * team_threads();
  }
  // A warp stores its output in TMA boxes of 16 rows of 16-bit elements, and has two buffers for
  // them. A box has 64 columns if the ring leaves room for that, and if they divide the tile.
  static constexpr int store_bytes_for(int cols) { return 2 * warp_rows * cols * 2; }
  [[nodiscard]] constexpr int box_cols() const {
    const int room = info(Target::sm_90).lds_bytes - ring_bytes() - ring_stages * scale_bytes() -
                     barrier_bytes();
    const bool wide = room >= consumers() * warpgroup_warps * store_bytes_for(64);
    const int most = wide ? 64 : 32;
    // TMA stores no transposed box, so the last of those may be partial.
    return transposes() ? most : min_of(largest_pow2_divisor(cols_per_matrix()), most);
  }
  [[nodiscard]] constexpr int boxes_per_strip() const { return ceil_div(wgmma_cols(), box_cols()); }
  [[nodiscard]] constexpr int store_bytes() const { return store_bytes_for(box_cols()); }
  [[nodiscard]] constexpr int scales_offset() const {
    return ring_bytes() + consumers() * warpgroup_warps * store_bytes();
  }
  [[nodiscard]] constexpr int barriers_offset() const {
    return scales_offset() + ring_stages * scale_bytes();
  }
  [[nodiscard]] constexpr int barrier_bytes() const { return 2 * 8 * ring_stages; }
  [[nodiscard]] constexpr int lds_bytes() const { return barriers_offset() + barrier_bytes(); }
};

constexpr HopperPlan hopper_plan(const Plan& plan) {
  return {.a = plan.signature.operand_a(),
          .b = plan.signature.operand_b(),
          .lds_type = plan.lds_type,
          .planes = plan.planes(),
          .tile = plan.config.tile,
          .warpgroups = plan.config.waves,
          .ring_stages = plan.config.stages,
          .ping_pong = plan.config.ping_pong,
          .occupancy = plan.config.occupancy,
          .cluster = plan.config.cluster,
          .targets = plan.targets};
}

// wgmma takes only the OCP types of fp8, and cannot transpose them.
constexpr bool wgmma_multiplies_float8(Signature signature) {
  return (signature.input == DataType::e4m3 || signature.input == DataType::e5m2) &&
         !signature.mixed() && signature.scale_depth() >= 128 && signature.a_k_major() &&
         signature.b_k_major();
}

constexpr Plan resolve_for_hopper_kernel(const GemmConfig& config, Signature signature,
                                         Target target) {
  const DataType lds_type =
      lds_type_for(signature.input, config.precision, target, wgmma_multiplies_float8(signature));
  Plan plan{signature, config, no_mma, info(target).wave, info(target).lds_banks, target, lds_type};
  // This kernel never reads `direct`. It is resolved here only because GemmInstance::name() prints
  // it, which it should do only where the chip and the layouts allow direct loads.
  plan.config.direct = config.direct && config.aligned && targets::direct_loads.has(target) &&
                       !is_complex(signature.input) && !hopper_plan(plan).converts() &&
                       signature.a_k_major() && signature.b_k_major();
  return plan;
}

// Raster groups of 2048 rows make the tiles that run at once about a square, which minimises their
// footprint of A and B in L2. Different experts share no B, so their groups are shorter.
//
// Neighbouring blocks' loads of the same data are served together, so they should share the larger
// operand. For a tall and narrow output that is A, and the tiles go row by row.
constexpr int hopper_raster_group_rows(int worker_rows, std::int64_t m, std::int64_t n,
                                       bool by_expert) {
  if (!by_expert && n <= 1024 && m > n) return 1;
  return max_of((by_expert ? 512 : 2048) / worker_rows, 1);
}

}  // namespace ck::inline v1::detail
