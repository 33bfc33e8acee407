// The instances that ck::gemm chooses among. Each row costs build time, so each must earn it.
#pragma once

#include "ck/host/instance.hpp"
#include "ck/host/plans.hpp"

namespace ck::inline v1::detail {

namespace instance_rows {
using enum Target;
using enum Family;
using targets::cdna, targets::cdna2_up, targets::cdna3_up, targets::with_wmma;

// K is contiguous in both inputs (along_k), not in both (others), or in neither (across_k).
enum class Layouts { all, along_k, others, across_k };

// Rows are by the width of the input: f16 and bf16 share theirs, while c32 has its own.
struct Row {
  TargetSet targets;
  GemmConfig config;
  Layouts layouts = Layouts::all;

  [[nodiscard]] constexpr bool serves(Signature signature) const {
    if (layouts == Layouts::across_k) return !signature.a_along_k() && !signature.b_along_k();
    const bool along_k = signature.a_along_k() && signature.b_along_k();
    return layouts == Layouts::all || along_k == (layouts == Layouts::along_k);
  }

  // Some tiles leave a functor or a list no registers. Warpgroups that take turns would multiply
  // all of an expert's ragged tile.
  [[nodiscard]] constexpr TargetSet targets_for(bool fused, Grouping grouping) const {
    if (config.family == wgmma && config.ping_pong) {
      const bool plain = !fused && grouping == Grouping::none;
      const int sums = config.tile.m * config.tile.n;
      if (grouping == Grouping::experts || (!plain && sums > 128 * 128)) return {};
    }
    return targets;
  }

  // A cluster's rows would have to be one expert's.
  [[nodiscard]] constexpr GemmConfig config_for(Grouping grouping) const {
    GemmConfig adapted = config;
    if (grouping == Grouping::experts) adapted.cluster = {};
    return adapted;
  }
};

inline constexpr TargetSet small_lds = cdna.without(cdna4);
inline constexpr TargetSet gfx12 = rdna4 | gfx125;
inline constexpr TargetSet no_matrix_unit = vega | rdna1 | rdna2 | unknown;
inline constexpr TargetSet not_cdna = with_wmma | no_matrix_unit;

// clang-format off
inline constexpr Row for_16_bit[] = {
    {cdna4, {.tile = {256, 256, 64}, .waves = {2, 4}, .direct = true, .ping_pong = true}, Layouts::along_k},
    {cdna4, {.tile = {256, 256, 64}, .waves = {2, 2}, .direct = true, .xdl_size = 32}, Layouts::along_k},
    {cdna4, {.tile = {256, 256, 64}, .waves = {2, 2}, .stages = 1, .xdl_size = 32}, Layouts::others},
    {cdna4, {.tile = {128, 128, 64}, .waves = {2, 2}, .direct = true}},
    // CDNA 1 stores its sums through its vector registers, which a tile of 256 x 256 overfills.
    {cdna2_up & small_lds, {.tile = {256, 256, 64}, .waves = {2, 2}, .stages = 1, .xdl_size = 32}},
    {cdna2_up & small_lds, {.tile = {256, 256, 32}, .waves = {2, 4}, .ping_pong = true}},
    {small_lds, {.tile = {256, 128, 64}, .waves = {2, 2}, .stages = 1}},
    {small_lds, {.tile = {128, 128, 64}, .waves = {2, 2}, .stages = 1}},
    {cdna, {.tile = {64, 64, 64}, .waves = {2, 2}, .prefetch = 2}},
    {cdna, {.tile = {16, 64, 128}, .waves = {1, 2, 2}, .prefetch = 2}},
    {rdna3, {.tile = {256, 128, 32}, .waves = {4, 2}, .ping_pong = true}, Layouts::along_k},
    {gfx12, {.tile = {256, 128, 32}, .waves = {4, 2}, .ping_pong = true}},
    {with_wmma, {.tile = {128, 128, 32}, .waves = {4, 2}}},
    {with_wmma, {.tile = {32, 64, 64}, .waves = {2, 2}}},
    {no_matrix_unit, {.tile = {64, 128, 16}, .waves = {2, 2}, .stages = 1}},
    {sm_90, {.tile = {128, 256, 64}, .waves = {2, 1}, .stages = 4, .family = wgmma, .cluster = {2, 1}}},
    {sm_90, {.tile = {192, 128, 64}, .stages = 5, .ping_pong = true, .family = wgmma, .cluster = {1, 2}}},
    {sm_90, {.tile = {128, 128, 64}, .stages = 6, .ping_pong = true, .family = wgmma, .cluster = {1, 2}}},
    {sm_90, {.tile = {128, 96, 64}, .waves = {2, 1}, .stages = 6, .family = wgmma}},
    {sm_90, {.tile = {64, 112, 64}, .waves = {1, 1}, .stages = 9, .family = wgmma}, Layouts::along_k},
    {sm_90, {.tile = {64, 128, 64}, .waves = {1, 1}, .stages = 8, .family = wgmma}, Layouts::others},
    {sm_90, {.tile = {64, 64, 64}, .waves = {1, 1}, .stages = 12, .family = wgmma}},
    {sm_90, {.tile = {64, 48, 64}, .waves = {1, 1}, .stages = 14, .family = wgmma}, Layouts::along_k},
    {sm_90, {.tile = {64, 32, 64}, .waves = {1, 1}, .stages = 17, .family = wgmma}},
    {sm_90, {.tile = {128, 128, 32}, .waves = {4, 2}, .direct = true, .ping_pong = true}},
    {cdna | with_wmma | sm_90, {.tile = {64, 64, 32}, .waves = {2, 2}, .aligned = false}},
    {no_matrix_unit, {.tile = {64, 32, 16}, .waves = {2, 1}, .stages = 1, .aligned = false}},
};

// For inputs that are converted to 16 bits as they are loaded.
inline constexpr Row for_converted[] = {
    {cdna, {.tile = {128, 128, 64}, .waves = {2, 2}, .stages = 1}},
    {cdna, {.tile = {16, 64, 128}, .waves = {1, 2, 2}, .prefetch = 2}},
    {with_wmma, {.tile = {128, 128, 64}, .waves = {4, 2}, .stages = 1}},
    {with_wmma, {.tile = {32, 64, 128}, .waves = {2, 2}, .stages = 1}},
    {no_matrix_unit, {.tile = {64, 64, 16}, .waves = {2, 2}, .stages = 1}},
    {sm_90, {.tile = {128, 128, 64}, .waves = {2, 1}, .stages = 6, .family = wgmma}},
    {sm_90, {.tile = {64, 64, 64}, .waves = {1, 1}, .stages = 12, .family = wgmma}},
    {cdna, {.tile = {64, 64, 32}, .waves = {2, 2}, .aligned = false}},
    {with_wmma | sm_90, {.tile = {32, 32, 32}, .waves = {2, 2}, .stages = 1, .aligned = false}},
    {no_matrix_unit, {.tile = {64, 32, 16}, .waves = {2, 1}, .stages = 1, .aligned = false}},
};

// For fp8 that the chip multiplies as it is.
inline constexpr Row for_float8[] = {
    {cdna4, {.tile = {256, 256, 128}, .waves = {2, 2}, .direct = true, .xdl_size = 32}, Layouts::along_k},
    {cdna3, {.tile = {256, 256, 128}, .waves = {2, 2}, .stages = 1, .xdl_size = 32}, Layouts::along_k},
    {cdna3 | cdna4, {.tile = {128, 128, 128}, .waves = {2, 2}, .stages = 1}},
    {cdna3 | cdna4, {.tile = {16, 64, 256}, .waves = {1, 2, 2}, .prefetch = 2}},
    {gfx12, {.tile = {128, 128, 64}, .waves = {4, 2}}},
    {gfx12, {.tile = {32, 64, 128}, .waves = {2, 2}}},
    {sm_90, {.tile = {128, 192, 128}, .waves = {2, 1}, .stages = 4, .family = wgmma, .cluster = {2, 1}}},
    {sm_90, {.tile = {128, 128, 128}, .waves = {2, 1}, .stages = 6, .family = wgmma}},
    {sm_90, {.tile = {64, 64, 128}, .waves = {1, 1}, .stages = 12, .family = wgmma}},
    {cdna4, {.tile = {32, 32, 128}, .waves = {2, 2}, .aligned = false}},
    {cdna3 | gfx12 | sm_90, {.tile = {32, 32, 64}, .waves = {2, 2}, .stages = 1, .aligned = false}},
};

inline constexpr Row for_i8[] = {
    {cdna, {.tile = {128, 128, 128}, .waves = {2, 2}, .stages = 1}},
    {with_wmma | sm_90, {.tile = {128, 128, 128}, .waves = {4, 2}, .stages = 1}},
    {no_matrix_unit, {.tile = {64, 128, 32}, .waves = {2, 2}, .stages = 1}},
    {cdna | with_wmma | sm_90, {.tile = {32, 32, 256}, .waves = {2, 1}, .stages = 1}},
    {cdna | with_wmma | sm_90, {.tile = {64, 64, 64}, .waves = {2, 2}, .aligned = false}},
    {no_matrix_unit, {.tile = {64, 32, 16}, .waves = {2, 1}, .stages = 1, .aligned = false}},
};

inline constexpr Row for_f32[] = {
    {cdna, {.tile = {128, 128, 32}, .waves = {2, 2}, .stages = 1}},
    {cdna, {.tile = {64, 64, 32}, .waves = {2, 2}}},
    {with_wmma, {.tile = {128, 128, 8}, .waves = {2, 2}, .stages = 1}},
    {no_matrix_unit, {.tile = {64, 128, 8}, .waves = {2, 2}, .stages = 1}},
    {sm_90, {.tile = {128, 128, 8}, .waves = {2, 2}, .direct = true, .occupancy = 2}, Layouts::across_k},
    {sm_90, {.tile = {128, 128, 8}, .waves = {4, 2}, .direct = true, .occupancy = 2}},
    {sm_90, {.tile = {64, 128, 8}, .waves = {2, 2}, .direct = true, .occupancy = 4}},
    {sm_90, {.tile = {64, 64, 16}, .waves = {2, 2}, .direct = true, .occupancy = 4}},
    {cdna | sm_90, {.tile = {64, 64, 16}, .waves = {2, 2}, .aligned = false}},
    {not_cdna, {.tile = {64, 32, 8}, .waves = {2, 1}, .stages = 1, .aligned = false}},
    // Elsewhere, six 16-bit products take longer than one in fp32.
    {cdna3_up, {.tile = {128, 128, 32}, .waves = {2, 4}, .stages = 1, .precision = Precision::split}},
    {sm_90, {.tile = {128, 128, 32}, .waves = {2, 1}, .stages = 4, .family = wgmma, .precision = Precision::split}},
    {sm_90, {.tile = {128, 64, 32}, .waves = {2, 1}, .stages = 5, .family = wgmma, .precision = Precision::split}},
    {sm_90, {.tile = {64, 128, 32}, .waves = {1, 2}, .stages = 5, .family = wgmma, .precision = Precision::split}},
    {cdna3 | sm_90, {.tile = {128, 128, 32}, .waves = {2, 4}, .stages = 1, .precision = Precision::tf32}},
};

inline constexpr Row for_f64[] = {
    {cdna2_up, {.tile = {128, 128, 16}, .waves = {2, 2}, .stages = 1}},
    {sm_90, {.tile = {128, 128, 16}, .waves = {2, 4}, .direct = true}},
    {sm_90, {.tile = {64, 64, 16}, .waves = {2, 2}, .direct = true, .occupancy = 4}},
    {not_cdna | cdna1, {.tile = {64, 64, 4}, .waves = {2, 2}}},
    {cdna2_up | sm_90, {.tile = {32, 32, 16}, .waves = {2, 2}, .aligned = false}},
    {not_cdna | cdna1, {.tile = {32, 32, 4}, .waves = {2, 2}, .aligned = false}},
};

inline constexpr Row for_c32[] = {
    {cdna, {.tile = {64, 64, 16}, .waves = {2, 2}}},
    {not_cdna | sm_90, {.tile = {64, 32, 4}, .waves = {2, 1}}},
    {cdna, {.tile = {32, 32, 16}, .waves = {2, 2}, .aligned = false}},
    {not_cdna | sm_90, {.tile = {32, 32, 4}, .waves = {1, 1}, .stages = 1, .aligned = false}},
};

inline constexpr Row for_c64[] = {
    {cdna2_up, {.tile = {64, 64, 8}, .waves = {2, 2}}},
    {sm_90, {.tile = {64, 64, 8}, .waves = {2, 2}, .direct = true, .occupancy = 2}},
    {sm_90, {.tile = {32, 32, 8}, .waves = {2, 2}}},
    {cdna2_up, {.tile = {16, 16, 32}, .waves = {1, 1, 4}, .aligned = false}},
    {sm_90, {.tile = {16, 16, 32}, .waves = {2, 1, 2}, .direct = true}},
    {sm_90, {.tile = {16, 16, 32}, .waves = {2, 1, 4}}},
    {sm_90, {.tile = {16, 16, 32}, .waves = {2, 1, 4}, .aligned = false}},
    {not_cdna | cdna1, {.tile = {32, 32, 4}, .waves = {2, 2}, .aligned = false}},
};
// clang-format on

constexpr std::span<const Row> rows_for(Signature signature, Target target) {
  if (is_float8(signature.input)) {
    if (multiplies_float8(signature, target, target == sm_90 ? wgmma : automatic))
      return for_float8;
    return for_converted;
  }
  if (signature.mixed()) return for_converted;
  switch (signature.input) {
    case DataType::i8:
      return for_i8;
    case DataType::f32:
      return for_f32;
    case DataType::f64:
      return for_f64;
    case DataType::c32:
      return for_c32;
    case DataType::c64:
      return for_c64;
    default:
      return for_16_bit;
  }
}
}  // namespace instance_rows

// The plans that ck::gemm chooses among, for some of the build's targets.
constexpr PlanList table_for(Signature signature, Grouping grouping, bool fused,
                             TargetSet targets = targets::all) {
  PlanList list;
  for_each_built_target([&](Target target) {
    if (!targets.has(target)) return;
    for (const auto& row : instance_rows::rows_for(signature, target)) {
      if (!row.serves(signature)) continue;
      list.add(row.config_for(grouping), row.targets_for(fused, grouping) & target, signature);
    }
  });
  return list;
}

template <Signature S, Grouping G, bool Fused>
inline constexpr PlanList table_plans = table_for(S, G, Fused);

}  // namespace ck::inline v1::detail
