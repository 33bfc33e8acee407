// What a card of each family achieves in a GEMM: the constants of the model in cost.hpp.
// script/fit_model.py prints a row of this table, and docs/model.md gives each row's source.
#pragma once

#include "ck/arch/target.hpp"

namespace ck::inline v1::detail {

struct CardRates {
  int compute_units;  // Of the card that the row describes.
  double clock_mhz;   // At which a compute unit does its family's PeakRates.
  double memory_tb_per_s;
  // What one compute unit loads through L2 in a cycle, and stores, while all the others do so too.
  double load_bytes, store_bytes;
  double launch_us;  // What a kernel takes that has nothing to do.
  double tile_us;    // What a workgroup waits for its first loads and its last stores.
  double level_us;   // What the slices of a split take to meet, on each level of their tree.
};

namespace card_rates {
// Fitted to times that AMD publishes, under the MIT licence, with aiter, hipBLASLt, rocBLAS and its
// fork of Triton. Those are times of AMD's kernels: none of ours has been timed on an AMD card.
// clang-format off
//                                  units    MHz   TB/s   load  store launch   tile  level
inline constexpr CardRates cdna4   {  256,  2400,  7.31,  26.8,  6.63,  3.09,  0.60,  0.60};
inline constexpr CardRates cdna3   {  304,  1760,  3.80,  17.1,  3.00,  2.11,  0.37,  2.55};
inline constexpr CardRates cdna2   {  104,  1700,  1.37,  22.0,  8.00,  4.83,  0.38,  2.55};
inline constexpr CardRates rdna3   {   96,  2500,  0.90,  11.1,  8.00,  8.95,  0.37,  2.55};
// Fitted in cycles to our own kernels on an H200. The clock is nominal.
inline constexpr CardRates sm_90   {  132,  1755, 18 * 132 * 1755e-6, 100, 1 / 0.024,
                                    4800.0 / 1755, 1900.0 / 1755, 4600.0 / 1755};
// clang-format on

// A family without times takes a sibling's constants, but for the size, clock and memory of its own
// card.
constexpr CardRates like(CardRates sibling, int compute_units, double mhz, double tb_per_s) {
  sibling.compute_units = compute_units;
  sibling.clock_mhz = mhz;
  sibling.memory_tb_per_s = tb_per_s;
  return sibling;
}
inline constexpr CardRates cdna1 = like(cdna2, 120, 1500, 0.74);  // MI100
inline constexpr CardRates vega = like(cdna2, 60, 1725, 0.80);    // MI50
inline constexpr CardRates rdna4 = like(rdna3, 64, 2500, 0.60);   // RX 9070 XT
inline constexpr CardRates rdna2 = like(rdna3, 80, 2250, 0.50);   // RX 6900 XT
inline constexpr CardRates rdna1 = like(rdna3, 40, 1900, 0.42);   // RX 5700 XT
inline constexpr CardRates gfx125 = cdna4, cdna_generic = cdna3, unknown = vega;

// In the order of Target.
inline constexpr CardRates table[target_count] = {vega,         cdna1,   cdna2, cdna3, cdna4,
                                                  cdna_generic, rdna1,   rdna2, rdna3, rdna4,
                                                  gfx125,       unknown, sm_90};
}  // namespace card_rates

constexpr const CardRates& rates_of(Target target) {
  return card_rates::table[static_cast<int>(target)];
}

constexpr double microseconds(double cycles, const CardRates& rates) {
  return cycles / rates.clock_mhz;
}

}  // namespace ck::inline v1::detail
