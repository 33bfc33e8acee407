// What a kernel tells the cost model about itself. host/cost.hpp turns that into a time.
#pragma once

#include "ck/arch/target.hpp"

namespace ck::inline v1::detail {

// One multiply-add of a kernel takes as long as `slowness` of them would at one of the chip's
// peaks.
struct ProductCost {
  int PeakRates::* peak = &PeakRates::fp16;
  double slowness = 1;
};

// Times are in cycles. The workgroups on one compute unit hide each other's waits, but not each
// other's work. Where the waits of a tile or a level, or the work of stores, are 0, the card's own
// hold: see host/rates.hpp.
struct KernelCosts {
  ProductCost product{};
  // How much slower a wave multiplies if no other wave on its SIMD fills its gaps.
  double lone_wave_factor = 1;
  int workgroups_per_unit = 1;  // That fit on one compute unit at once.
  double launch_wait = 0;       // Besides what every launch takes.

  // For each K tile.
  int k_tile_multiple = 1;   // The main loop rounds their count up to a multiple of this: 1 or 2.
  double k_tile_work = 0;    // To move the inputs into LDS.
  double odd_byte_work = 0;  // More of that, for each byte of an operand that is not aligned.
  double k_tile_wait = 0;
  double k_tile_latency = 0;  // The least that it takes, however little work it has.
  // Factors on the time of loads: of A, of B, and of lines that start at multiples of only 16, 32
  // or 64 bytes.
  double a_load_factor = 1, b_load_factor = 1;
  double straddling_factors[3] = {1, 1, 1};
  // The loaded rows of an operand that is not K-major are rounded up to this, a power of two.
  int rows_per_load = 1;

  // For each output tile.
  double tile_work = 0;
  double tile_wait = 0;
  // For each byte of output: if it has 16 bits and is aligned, and otherwise.
  double plain_store_work = 0;
  double store_work = 0;
  double fused_output_work = 0;    // For each output that passes through a functor.
  double team_factor = 1;          // On the time of odd outputs and of a split's partial sums.
  bool overlaps_epilogue = false;  // Whether one tile is stored while the next is multiplied.

  // For each level of a split's tree.
  double level_wait = 0;
  double slice_load_factor = 1;

  // For slices that meet on the chip. The wait is 0 if the kernel cannot do that.
  double on_chip_wait = 0;
  double on_chip_byte_work = 0;  // For each byte of partial sums.

  [[nodiscard]] constexpr bool adds_slices_on_chip() const { return on_chip_wait != 0; }
};

}  // namespace ck::inline v1::detail
