// Everything that the wave kernel's code depends on, as one value. families.hpp derives it.
#pragma once

#include <numeric>

#include "ck/kernel/common/config.hpp"
#include "ck/kernel/common/costs.hpp"
#include "ck/tile/scale_tile.hpp"

namespace ck::inline v1::detail {

inline constexpr int most_direct_stages = 4;

// script/isa/kernel.py reads these fields, in this order, from the kernels' symbols.
struct WavePlan {
  Operand a, b;
  DataType lds_type;  // What is multiplied. LDS holds that, unless an operand stays narrow.
  int planes;         // 3 in split precision, and otherwise 1.
  Family family;
  MmaId mma;
  GemmShape tile;
  GemmShape waves;  // How the workgroup's waves share that tile.
  int stages;       // K tiles in LDS.
  int prefetch;     // K tiles in flight in registers.
  bool direct;      // Whether loads go straight into LDS.
  bool ping_pong;
  bool aligned;  // If not, the operands' pointers, strides and orders may be anything.
  int occupancy;
  int wave_size;
  int lds_banks;
  TargetSet targets;
  int step;         // The K that a wave reads into its fragments at once.
  bool scaled_mma;  // Whether the instruction applies the scales: see mx_lane_map().

  // Scales that never change along K, and have no zero points, are left to final_scales.hpp.
  [[nodiscard]] constexpr bool scales_in_loop() const {
    return a.scales.precede_the_sum() || b.scales.precede_the_sum();
  }
  [[nodiscard]] constexpr bool has_final_scales() const {
    return !scales_in_loop() && !(a.scales.empty() && b.scales.empty());
  }
  // OCP's E4M3 is worth half as much in LDS if that holds FNUZ: see as_halved_fnuz().
  [[nodiscard]] constexpr int factor_of_sums() const {
    return a.input == DataType::e4m3 && lds_type == DataType::e4m3_fnuz ? 4 : 1;
  }

  // The threads that share a tile.
  [[nodiscard]] constexpr int threads() const { return waves.m * waves.n * waves.k * wave_size; }
  [[nodiscard]] constexpr int layers() const { return waves.k * mma_info(mma).lanes_along_k(); }
  [[nodiscard]] constexpr int accumulator_bytes() const {
    return info(info(a.input).accumulator).bytes;
  }

  // Whether the real numbers in LDS are exactly those in global memory, as direct loads need.
  [[nodiscard]] constexpr bool copies_unchanged() const {
    return !is_complex(a.input) && !a.is_converted_for(lds_type) && !b.is_converted_for(lds_type);
  }

  // Thin tiles of narrow weights have a loop of their own: see streaming_loop.hpp. WMMA takes it
  // for all tiles, since it has no registers for a second set of fragments beside the scales.
  [[nodiscard]] constexpr bool streams() const {
    return (a.stays_narrow || b.stays_narrow) && !direct && !ping_pong &&
           (min_of(tile.m, tile.n) <= 32 || family == Family::wmma);
  }
  // The K over which each lane of an instruction takes one chunk of a row.
  [[nodiscard]] constexpr int chunk_depth(Operand operand) const {
    const Mma& info = mma_info(mma);
    return 8 * chunk_bytes / operand.bits * info.k / info.a.values.col(info.k).distinct_offsets();
  }

  // Whether each wave loads its own fragments of an operand from global memory, which it can if no
  // other wave shares them. A plan that streams does so wherever those are whole chunks.
  //
  // Other plans do it for B, since writes to LDS take longer on CDNA than a 16 x 16 MFMA hides, but
  // only on large tiles: such a load takes half of each cache line that it touches. Two K tiles of
  // B must fit in 64 registers.
  [[nodiscard]] constexpr bool bypasses_lds(bool of_a) const {
    const Operand operand = of_a ? a : b;
    if ((of_a ? waves.n : waves.m) != 1 || operand.order != Major::k) return false;
    if (streams()) return !operand.is_converted_for(lds_type) && step >= chunk_depth(operand);
    return !of_a && family == Family::xdl && aligned && !direct && !ping_pong && stages == 2 &&
           copies_unchanged() && !b.stays_narrow && waves.k == 1 && min_of(tile.m, tile.n) >= 128 &&
           tile_bytes(b, tile.n) <= 8 * chunk_bytes * threads();
  }

  // Whether an operand's scales go into its elements as those are widened, and not onto the sums.
  // That is exact for MXFP4 in bf16, if each lane's chunk is one block. CDNA 4, whose instruction
  // is 32 deep, scales as it converts, and NVIDIA multiplies pairs of bf16. The sums then get no
  // scales at all, so the other operand must be bf16 itself.
  [[nodiscard]] constexpr bool folds_scales(Operand operand) const {
    const bool can_scale =
        family == Family::mma_sync || (family == Family::xdl && mma_info(mma).k == 32);
    return can_scale && operand.stays_narrow && operand.type == DataType::e2m1 &&
           operand.scales.is_mx() && lds_type == DataType::bf16 && max_of(a.bits, b.bits) == 16 &&
           tile.k >= waves.k * chunk_depth(operand);
  }
  [[nodiscard]] constexpr bool scales_sums() const {
    return scales_in_loop() && !scaled_mma && !folds_scales(a) && !folds_scales(b);
  }

  // An unaligned kernel's copy subtracts any zero points itself.
  [[nodiscard]] constexpr ScaleTile scale_tile(bool of_a) const {
    Operand operand = of_a ? a : b;
    operand.scales.has_zeros = operand.scales.has_zeros && operand.stays_narrow;
    const int mma_rows = of_a ? mma_info(mma).n : mma_info(mma).m;
    return scale_tile_for(operand, of_a ? tile.m : tile.n, tile.k, mma_rows, scaled_mma);
  }

  // The LDS of one operand's tile, and of a stage, which holds a K tile of both and of their
  // scales.
  [[nodiscard]] constexpr int tile_bytes(Operand operand, int rows) const {
    return rows * tile.k * (operand.stays_narrow ? operand.bits : info(lds_type).bits()) / 8 *
           planes;
  }
  [[nodiscard]] constexpr int scale_tiles_bytes() const {  // With ScaleCopy's spare words.
    return scale_tile(true).bytes() + scale_tile(false).bytes() + 4 * threads();
  }
  [[nodiscard]] constexpr int scale_bytes() const {
    return scales_in_loop() ? scale_tiles_bytes() : 0;
  }
  [[nodiscard]] constexpr int stage_bytes() const {
    return (bypasses_lds(true) ? 0 : tile_bytes(a, tile.m)) +
           (bypasses_lds(false) ? 0 : tile_bytes(b, tile.n)) + scale_bytes();
  }

  // After this many K tiles, the LDS stages and the prefetch registers are both back at their
  // first. The main loop is unrolled that far, or by most loops twice as far if both this and
  // the steps of a K tile are odd in number.
  [[nodiscard]] constexpr int unroll() const {
    const int of_bypasses =
        streams() && (bypasses_lds(true) || bypasses_lds(false)) ? prefetch + 1 : 1;
    return aligned ? std::lcm(std::lcm(prefetch, of_bypasses), stages) : 1;
  }

  // The epilogue tile reuses the stages' LDS. It holds at least one M repeat, which is a row of
  // instructions for each wave, and as many more as fit.
  [[nodiscard]] constexpr EpilogueTile epilogue_tile() const {
    EpilogueTile result{.rows = waves.m * mma_info(mma).n,
                        .cols = tile.n,
                        .element_bytes = accumulator_bytes(),
                        .layers = layers()};
    while (tile.m % (2 * result.rows) == 0 && 2 * result.bytes() <= stages * stage_bytes()) {
      result.rows *= 2;
    }
    return result;
  }

  [[nodiscard]] constexpr int final_scales_offset() const {
    return max_of(stages * stage_bytes(), epilogue_tile().bytes());
  }
  [[nodiscard]] constexpr int lds_bytes() const {
    return final_scales_offset() + (has_final_scales() ? scale_tiles_bytes() : 0);
  }

  // A device starts only about one workgroup in a cycle, which is too slow for tiny matrices. So
  // where an unaligned config gives a tile to a single wave, a workgroup holds several such waves.
  // They never meet. That takes knowing the chip's wave size.
  [[nodiscard]] constexpr int tiles_per_workgroup() const {
    constexpr int most = 4, lds_to_share = 64 << 10;
    if (aligned || threads() != wave_size || targets.has(Target::unknown)) return 1;
    return max_of(min_of(lds_to_share / lds_bytes(), most), 1);
  }

  // Whether registers are spare to hold the epilogue's first loads through the main loop.
  [[nodiscard]] constexpr bool prefetches_epilogue() const {
    const int sum_bytes =
        info(info(mma_info(mma).input).accumulator).bytes * (is_complex(a.input) ? 2 : 1);
    const int registers = tile.m * tile.n * layers() * sum_bytes / 4 / threads();
    return registers * occupancy <= 64 && threads() <= 4 * 64;
  }
};

// The weights are taken to be the operand on the longer side of the tile.
constexpr bool weights_are_b(const WavePlan& plan) { return plan.tile.n >= plan.tile.m; }

// The rows of tiles in a raster group: see TileScheduler.
inline constexpr int wave_raster_group_rows = 8;

// What a family of instructions tells the cost model.
struct FamilyCosts {
  // For types narrower than fp32: a type of `bytes_at_peak` bytes would run at this peak rate, and
  // the time of a multiply-add grows in proportion to its bytes.
  int PeakRates::* peak;
  double bytes_at_peak;
};

}  // namespace ck::inline v1::detail
