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

// Of one compute unit in a cycle: multiply-adds of 16, 32 and 64 bits, and the bytes that it gets
// from L2 and from memory while all units ask.
struct PeakRates {
  int half, single, twice;
  int l2, memory;
};

struct TargetInfo {
  std::string_view name;
  int wave;
  int lds_bytes;  // The most that one workgroup may use.
  int lds_banks;
  PeakRates peak;
};

inline constexpr TargetInfo target_table[target_count] = {
    {"Vega", 64, 65536, 32, {128, 64, 32, 32, 9}},
    {"CDNA 1", 64, 65536, 32, {512, 128, 32, 32, 7}},
    {"CDNA 2", 64, 65536, 32, {512, 128, 128, 32, 9}},
    {"CDNA 3", 64, 65536, 32, {1024, 128, 128, 32, 8}},
    {"CDNA 4", 64, 163840, 64, {2048, 128, 64, 32, 13}},
    {"CDNA 3 and 4", 64, 65536, 32, {1024, 128, 128, 32, 8}},
    {"RDNA 1", 32, 65536, 32, {128, 64, 4, 32, 5}},
    {"RDNA 2", 32, 65536, 32, {128, 64, 4, 32, 3}},
    {"RDNA 3", 32, 65536, 32, {256, 128, 4, 32, 4}},
    {"RDNA 4", 32, 65536, 32, {512, 128, 4, 32, 3}},
    {"gfx125x", 32, 327680, 64, {2048, 128, 64, 32, 13}},  // CDNA 4's rates stand in for its own.
    {"an unknown family", 64, 65536, 32, {128, 64, 32, 32, 9}},
    {"Hopper", 32, 232448, 32, {2048, 128, 128, 87, 17}},
};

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
inline constexpr TargetSet amd_wave64 = vega | cdna | unknown;
inline constexpr TargetSet amd_wave32 = rdna | gfx125;
inline constexpr TargetSet amd = amd_wave64 | amd_wave32;
inline constexpr TargetSet all = amd | sm_90;
inline constexpr TargetSet direct_loads = cdna4 | sm_90;  // 16 bytes a lane, global to LDS.
}  // namespace targets

}  // namespace ck::inline v1::detail
