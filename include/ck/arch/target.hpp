// The ISA families that instructions and kernels belong to. chips.hpp says which chip is of which.
#pragma once

#include <cstdint>
#include <string_view>

#include "ck/core/macros.hpp"

namespace ck::inline v1::detail {

enum class Target : std::uint8_t {
  vega,
  cdna1,
  cdna2,
  cdna3,
  cdna4,
  cdna_generic,  // What CDNA 3 and 4 have in common: no fp8, no xf32, and the smaller LDS.
  rdna1,
  rdna2,
  rdna3,  // With RDNA 3.5.
  rdna4,
  gfx125,
  // Any other AMD chip. Its kernels use only FMA and plain loads, and share nothing between lanes
  // but through LDS, so they are right whatever the chip's wave size is.
  unknown,
  sm_90,
};
inline constexpr int target_count = static_cast<int>(Target::sm_90) + 1;

// What one compute unit can do in a cycle.
struct PeakRates {
  int int8, fp16, fp32, fp64;  // Multiply-adds of each type. Those of fp8 are as fast as int8's.
};

struct TargetInfo {
  std::string_view name;
  int wave;       // The lanes of a wave.
  int lds_bytes;  // The most that one workgroup may use.
  int lds_banks;
  PeakRates peak;
};

// In the order of Target.
// clang-format off
inline constexpr TargetInfo target_table[target_count] = {
    {.name = "Vega", .wave = 64, .lds_bytes = 65536, .lds_banks = 32,
     .peak = {.int8 = 256, .fp16 = 128, .fp32 = 64, .fp64 = 32}},
    {.name = "CDNA 1", .wave = 64, .lds_bytes = 65536, .lds_banks = 32,
     .peak = {.int8 = 512, .fp16 = 512, .fp32 = 128, .fp64 = 32}},
    {.name = "CDNA 2", .wave = 64, .lds_bytes = 65536, .lds_banks = 32,
     .peak = {.int8 = 512, .fp16 = 512, .fp32 = 128, .fp64 = 128}},
    {.name = "CDNA 3", .wave = 64, .lds_bytes = 65536, .lds_banks = 32,
     .peak = {.int8 = 2048, .fp16 = 1024, .fp32 = 128, .fp64 = 128}},
    {.name = "CDNA 4", .wave = 64, .lds_bytes = 163840, .lds_banks = 64,
     .peak = {.int8 = 4096, .fp16 = 2048, .fp32 = 128, .fp64 = 64}},
    {.name = "CDNA 3 and 4", .wave = 64, .lds_bytes = 65536, .lds_banks = 32,
     .peak = {.int8 = 2048, .fp16 = 1024, .fp32 = 128, .fp64 = 128}},
    {.name = "RDNA 1", .wave = 32, .lds_bytes = 65536, .lds_banks = 32,
     .peak = {.int8 = 256, .fp16 = 128, .fp32 = 64, .fp64 = 4}},
    {.name = "RDNA 2", .wave = 32, .lds_bytes = 65536, .lds_banks = 32,
     .peak = {.int8 = 256, .fp16 = 128, .fp32 = 64, .fp64 = 4}},
    {.name = "RDNA 3", .wave = 32, .lds_bytes = 65536, .lds_banks = 32,
     .peak = {.int8 = 256, .fp16 = 256, .fp32 = 128, .fp64 = 4}},
    {.name = "RDNA 4", .wave = 32, .lds_bytes = 65536, .lds_banks = 32,
     .peak = {.int8 = 1024, .fp16 = 512, .fp32 = 128, .fp64 = 4}},
    // CDNA 4's rates stand in for those of gfx125x.
    {.name = "gfx125x", .wave = 32, .lds_bytes = 327680, .lds_banks = 64,
     .peak = {.int8 = 4096, .fp16 = 2048, .fp32 = 128, .fp64 = 64}},
    {.name = "an unknown family", .wave = 64, .lds_bytes = 65536, .lds_banks = 32,
     .peak = {.int8 = 256, .fp16 = 128, .fp32 = 64, .fp64 = 32}},
    {.name = "Hopper", .wave = 32, .lds_bytes = 232448, .lds_banks = 32,
     .peak = {.int8 = 4096, .fp16 = 2048, .fp32 = 128, .fp64 = 128}},
};
// clang-format on

constexpr const TargetInfo& info(Target target) { return target_table[static_cast<int>(target)]; }

struct TargetSet {
  unsigned bits = 0;

  constexpr TargetSet() = default;
  explicit constexpr TargetSet(unsigned mask) : bits(mask) {}
  constexpr TargetSet(Target target)  // NOLINT(*-explicit-*): a target is the set of itself.
      : bits(1U << static_cast<int>(target)) {}

  [[nodiscard]] constexpr bool empty() const { return bits == 0; }
  [[nodiscard]] constexpr bool has(Target target) const {
    return (bits & TargetSet(target).bits) != 0;
  }
  [[nodiscard]] constexpr TargetSet without(TargetSet others) const {
    return TargetSet(bits & ~others.bits);
  }
  friend constexpr bool operator==(TargetSet, TargetSet) = default;
};

constexpr TargetSet operator|(TargetSet a, TargetSet b) { return TargetSet(a.bits | b.bits); }
constexpr TargetSet operator&(TargetSet a, TargetSet b) { return TargetSet(a.bits & b.bits); }
constexpr TargetSet operator|(Target a, Target b) { return TargetSet(a) | TargetSet(b); }

namespace targets {
using enum Target;
inline constexpr TargetSet cdna3_up = cdna3 | cdna4 | cdna_generic;
inline constexpr TargetSet cdna2_up = cdna2 | cdna3_up;
inline constexpr TargetSet cdna = cdna1 | cdna2_up;
inline constexpr TargetSet rdna = rdna1 | rdna2 | rdna3 | rdna4;
inline constexpr TargetSet with_wmma = rdna3 | rdna4 | gfx125;
inline constexpr TargetSet no_matrix_unit = vega | rdna1 | rdna2 | unknown;
inline constexpr TargetSet amd_wave64 = vega | cdna | unknown;
inline constexpr TargetSet amd_wave32 = rdna | gfx125;
inline constexpr TargetSet amd = amd_wave64 | amd_wave32;
inline constexpr TargetSet all = amd | sm_90;
inline constexpr TargetSet direct_loads = cdna4 | sm_90;  // 16 bytes a lane, global to LDS.
inline constexpr TargetSet transposing_reads = cdna4;     // Of 16-bit elements, from LDS.
inline constexpr TargetSet mx_products = cdna4;           // An MFMA that applies E8M0 scales.
// Where the vendor's fastest thin kernels load their weights non-temporally.
inline constexpr TargetSet non_temporal_loads = cdna3_up;
}  // namespace targets

}  // namespace ck::inline v1::detail
