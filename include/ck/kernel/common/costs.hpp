// What a kernel tells the cost model about itself. host/cost.hpp turns that into a time.
#pragma once

#include "ck/arch/target.hpp"

namespace ck::inline v1::detail {

// What a kernel spends besides its MMAs. Waits are in cycles, and the workgroups on one compute
// unit hide each other's.
struct Overheads {
  double k_tile_wait = 0;       // For each K tile.
  double staging_per_byte = 0;  // Cycles that the waves spend on moving each byte of a K tile.
  double tile_wait = 0;         // For each output tile.
  double accumulator_wait = 0;  // For each of a tile's accumulators, even those past the edge.
  // Bytes of output in a cycle: if the epilogue only scales to a 16-bit type, and otherwise.
  double plain_store_bytes = 0;
  double store_bytes = 0;
  // How much slower a wave multiplies if no other wave on its SIMD fills its gaps.
  double lone_wave_factor = 1;
};

// One multiply-add of a kernel takes as long as `slowness` of them would at one of the chip's
// peaks.
struct ProductCost {
  int PeakRates::* peak = &PeakRates::fp16;
  double slowness = 1;
};

struct KernelCosts {
  ProductCost product{};
  Overheads overheads{};
  int unroll = 1;                  // The main loop rounds the K tiles up to a multiple of this.
  int workgroups_per_unit = 1;     // That fit on one compute unit at once.
  double c_wait = 0;               // Further cycles for each output tile, if C is read.
  double b_load_factor = 1;        // How much longer B takes to load than its bytes suggest.
  bool overlaps_epilogue = false;  // Whether one tile is stored while the next is multiplied.
};

}  // namespace ck::inline v1::detail
