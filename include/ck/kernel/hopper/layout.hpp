// How the Hopper kernel divides its tile, its threads and its shared memory.
#pragma once

#include "ck/kernel/common/config.hpp"

namespace ck::inline v1::detail {

// With wgmma, a config's `waves` counts the warpgroups that share a tile. With `ping_pong`, two
// warpgroups take whole tiles in turn.
struct HopperLayout {
  Plan plan;

  static constexpr int warpgroup = 128;
  // Four warpgroups start with 128 registers, which one wgmma must fit whatever they trade later.
  static constexpr int widest_of_four = 192;

  // wgmma truncates its sums, those of fp8 to about 14 bits, and over a long K that bias would
  // grow. So each stage is summed apart, and added while the rest of the team multiplies.
  [[nodiscard]] constexpr bool sums_stages_apart() const {
    return plan.planes() > 1 || is_float8(plan.staged);
  }
  [[nodiscard]] constexpr int consumers() const {
    return plan.waves() * (plan.config.ping_pong ? 2 : 1);
  }
  // One warpgroup cannot convert as fast as two multiply.
  [[nodiscard]] constexpr int producers() const {
    return plan.converts() && consumers() == 2 && consumer_cols() <= widest_of_four ? 2 : 1;
  }
  [[nodiscard]] constexpr int consumer_rows() const {
    return plan.config.tile.m / plan.config.waves.m;
  }
  [[nodiscard]] constexpr int consumer_cols() const {
    return plan.config.tile.n / plan.config.waves.n;
  }

  [[nodiscard]] constexpr int sum_registers() const {
    return consumer_rows() * consumer_cols() / warpgroup * (sums_stages_apart() ? 2 : 1);
  }
  // Large accumulators need the producers' registers, which only whole warpgroups can give up.
  [[nodiscard]] constexpr bool trades_registers() const {
    return consumers() > 1 && sum_registers() > 64 && (!plan.converts() || producers() > 1);
  }
  [[nodiscard]] constexpr int consumer_registers() const {
    if (!trades_registers()) return min_of(registers_at_start() / plan.config.occupancy, 232);
    const int kept = plan.converts() ? 80 : sum_registers() < 192 ? 32 : 24;
    return registers_at_start() + producers() * (registers_at_start() - kept) / consumers() / 8 * 8;
  }
  [[nodiscard]] constexpr int producer_registers() const {
    return registers_at_start() -
           (consumer_registers() - registers_at_start()) * consumers() / producers();
  }
  [[nodiscard]] constexpr int registers_at_start() const {
    return 512 / (consumers() + producers()) / 8 * 8;
  }

  // Each warp has two buffers for boxes of 16 rows, of 128 bytes if the ring leaves room for that.
  [[nodiscard]] constexpr int box_cols() const {
    const int room = info(Target::sm_90).lds_bytes - ring_bytes() - barrier_bytes();
    return min_of(power_of_two_in(consumer_cols()), room < consumers() * 4 * 4096 ? 32 : 64);
  }
  [[nodiscard]] constexpr int store_bytes() const { return 2 * 16 * box_cols() * 2; }
  [[nodiscard]] constexpr int ring_bytes() const { return plan.config.stages * plan.stage_bytes(); }
  [[nodiscard]] constexpr int barrier_bytes() const { return 2 * 8 * plan.config.stages; }
  [[nodiscard]] constexpr int barriers_offset() const {
    return ring_bytes() + consumers() * 4 * store_bytes();
  }
  [[nodiscard]] constexpr int bytes() const { return barriers_offset() + barrier_bytes(); }

  [[nodiscard]] constexpr bool has_instruction() const {
    const auto& [tile, waves] = std::pair{plan.config.tile, plan.config.waves};
    if (waves.m < 1 || waves.n < 1 || waves.k != 1 || consumers() > 3) return false;
    const int cols = consumer_cols();
    const bool listed = cols <= 256 && (cols % 32 == 0 || cols == 16 || cols == 48 || cols == 112);
    return (info(plan.staged).bytes == 2 || is_float8(plan.staged)) && plan.config.aligned &&
           tile.k * info(plan.staged).bytes == (plan.planes() > 1 ? 64 : 128) && tile.m <= 256 &&
           tile.n <= 256 && tile.m % (64 * waves.m) == 0 && tile.n % waves.n == 0 && listed;
  }

  [[nodiscard]] constexpr bool cluster_divides() const {
    const auto& [tile, cluster] = std::pair{plan.config.tile, plan.config.cluster};
    return is_power_of_two(cluster.m) && is_power_of_two(cluster.n) && cluster.k == 1 &&
           cluster.m * cluster.n <= (plan.converts() ? 1 : 4) && tile.m % (8 * cluster.n) == 0 &&
           tile.n % (8 * cluster.m) == 0;
  }
};

}  // namespace ck::inline v1::detail
