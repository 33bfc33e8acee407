// The configs of the Hopper kernel that ck::gemm chooses among.
#pragma once

#include "ck/kernel/common/table.hpp"

namespace ck::inline v1::detail {

namespace hopper_rows {
using enum Inputs;
using enum Layouts;
using enum Target;
using enum Family;

// clang-format off
inline constexpr TableRow table[] = {
    {.inputs = bits16, .targets = sm_90,
     .config = {.tile = {128, 256, 64}, .waves = {2, 1}, .stages = 4, .family = wgmma, .cluster = {2, 1}}},
    {.inputs = bits16, .targets = sm_90, .layouts = both_k_major,
     .config = {.tile = {192, 160, 64}, .waves = {3, 1}, .stages = 4, .family = wgmma, .cluster = {1, 2}}},
    {.inputs = bits16, .targets = sm_90, .layouts = both_k_major,
     .config = {.tile = {128, 224, 64}, .waves = {2, 1}, .stages = 4, .family = wgmma, .cluster = {2, 1}}},
    {.inputs = bits16, .targets = sm_90, .layouts = both_k_major,
     .config = {.tile = {208, 128, 64}, .waves = {1, 2}, .stages = 4, .family = wgmma, .cluster = {2, 1}}},
    {.inputs = bits16, .targets = sm_90,
     .config = {.tile = {128, 192, 64}, .waves = {2, 1}, .stages = 4, .family = wgmma, .cluster = {2, 1}}},
    {.inputs = bits16, .targets = sm_90,
     .config = {.tile = {192, 128, 64}, .stages = 5, .ping_pong = true, .family = wgmma, .cluster = {1, 2}}},
    {.inputs = bits16, .targets = sm_90, .layouts = both_k_major,
     .config = {.tile = {192, 112, 64}, .waves = {3, 1}, .stages = 5, .family = wgmma}},
    {.inputs = bits16, .targets = sm_90, .layouts = both_k_major,
     .config = {.tile = {128, 160, 64}, .waves = {2, 1}, .stages = 5, .family = wgmma, .cluster = {1, 2}}},
    {.inputs = bits16, .targets = sm_90, .layouts = not_both_k_major,
     .config = {.tile = {128, 160, 64}, .waves = {2, 1}, .stages = 5, .family = wgmma, .cluster = {2, 1}}},
    {.inputs = bits16, .targets = sm_90, .layouts = both_k_major,
     .config = {.tile = {192, 96, 64}, .stages = 6, .family = wgmma, .cluster = {1, 2}}},
    {.inputs = bits16, .targets = sm_90,
     .config = {.tile = {128, 128, 64}, .stages = 6, .ping_pong = true, .family = wgmma, .cluster = {1, 2}}},
    {.inputs = bits16, .targets = sm_90,
     .config = {.tile = {128, 128, 64}, .waves = {2, 1}, .stages = 6, .family = wgmma}},
    {.inputs = bits16, .targets = sm_90, .layouts = both_k_major,
     .config = {.tile = {112, 128, 64}, .waves = {1, 2}, .stages = 6, .family = wgmma}},
    {.inputs = bits16, .targets = sm_90, .layouts = both_k_major,
     .config = {.tile = {96, 128, 64}, .waves = {1, 2}, .stages = 6, .family = wgmma}},
    {.inputs = bits16, .targets = sm_90,
     .config = {.tile = {192, 64, 64}, .waves = {3, 1}, .stages = 5, .family = wgmma, .cluster = {1, 2}}},
    {.inputs = bits16, .targets = sm_90,
     .config = {.tile = {128, 96, 64}, .waves = {2, 1}, .stages = 7, .family = wgmma}},
    {.inputs = bits16, .targets = sm_90, .layouts = both_k_major,
     .config = {.tile = {128, 80, 64}, .waves = {2, 1}, .stages = 8, .family = wgmma}},
    {.inputs = bits16, .targets = sm_90, .layouts = both_k_major,
     .config = {.tile = {64, 192, 64}, .stages = 6, .family = wgmma}},
    {.inputs = bits16, .targets = sm_90, .layouts = both_k_major,
     .config = {.tile = {64, 160, 64}, .stages = 7, .family = wgmma}},
    {.inputs = bits16, .targets = sm_90,
     .config = {.tile = {128, 64, 64}, .waves = {2, 1}, .stages = 8, .family = wgmma, .cluster = {1, 2}}},
    {.inputs = bits16, .targets = sm_90, .layouts = not_both_k_major,
     .config = {.tile = {128, 64, 64}, .waves = {2, 1}, .stages = 8, .family = wgmma, .cluster = {2, 2}}},
    {.inputs = bits16, .targets = sm_90,
     .config = {.tile = {128, 64, 64}, .waves = {2, 1}, .stages = 8, .family = wgmma}},
    {.inputs = bits16, .targets = sm_90,
     .config = {.tile = {64, 128, 64}, .stages = 8, .family = wgmma}},
    {.inputs = bits16, .targets = sm_90, .layouts = both_k_major,
     .config = {.tile = {64, 96, 64}, .stages = 10, .family = wgmma}},
    {.inputs = bits16, .targets = sm_90, .layouts = both_k_major,
     .config = {.tile = {96, 64, 64}, .stages = 10, .family = wgmma}},
    {.inputs = bits16, .targets = sm_90, .layouts = both_k_major,
     .config = {.tile = {64, 64, 64}, .stages = 13, .family = wgmma, .cluster = {2, 2}}},
    {.inputs = bits16, .targets = sm_90, .layouts = both_k_major,
     .config = {.tile = {64, 64, 64}, .stages = 6, .family = wgmma, .occupancy = 2}},
    {.inputs = bits16, .targets = sm_90, .layouts = not_both_k_major,
     .config = {.tile = {64, 64, 64}, .stages = 13, .family = wgmma, .cluster = {4, 1}}},
    {.inputs = bits16, .targets = sm_90, .layouts = not_both_k_major,
     .config = {.tile = {64, 64, 64}, .stages = 13, .family = wgmma, .cluster = {1, 4}}},
    {.inputs = bits16, .targets = sm_90,
     .config = {.tile = {64, 64, 64}, .stages = 13, .family = wgmma}},
    {.inputs = bits16, .targets = sm_90, .layouts = both_k_major,
     .config = {.tile = {64, 48, 64}, .stages = 15, .family = wgmma}},
    {.inputs = bits16, .targets = sm_90, .layouts = not_both_k_major,
     .config = {.tile = {64, 32, 64}, .stages = 18, .family = wgmma, .cluster = {4, 1}}},
    {.inputs = bits16, .targets = sm_90, .layouts = not_both_k_major,
     .config = {.tile = {64, 32, 64}, .stages = 18, .family = wgmma, .cluster = {1, 2}}},
    {.inputs = bits16, .targets = sm_90,
     .config = {.tile = {64, 32, 64}, .stages = 18, .family = wgmma}},

    {.inputs = converted, .targets = sm_90,
     .config = {.tile = {128, 128, 64}, .waves = {2, 1}, .stages = 6, .family = wgmma}},
    {.inputs = converted, .targets = sm_90,
     .config = {.tile = {64, 64, 64}, .waves = {1, 1}, .stages = 12, .family = wgmma}},

    {.inputs = widened, .targets = sm_90,
     .config = {.tile = {256, 128, 64}, .waves = {2, 1}, .stages = 4, .family = wgmma, .cluster = {1, 2}}},
    {.inputs = widened, .targets = sm_90,
     .config = {.tile = {256, 96, 64}, .waves = {2, 1}, .stages = 4, .family = wgmma, .cluster = {1, 2}}},
    {.inputs = widened, .targets = sm_90,
     .config = {.tile = {128, 64, 64}, .waves = {2, 1}, .stages = 8, .family = wgmma}},

    {.inputs = scaled_float8, .targets = sm_90,
     .config = {.tile = {256, 128, 128}, .waves = {2, 1}, .stages = 4, .family = wgmma, .cluster = {1, 2}}},
    {.inputs = scaled_float8, .targets = sm_90,
     .config = {.tile = {192, 128, 128}, .waves = {3, 1}, .stages = 4, .family = wgmma, .cluster = {1, 2}}},
    {.inputs = scaled_float8, .targets = sm_90,
     .config = {.tile = {128, 160, 128}, .waves = {2, 1}, .stages = 4, .family = wgmma, .cluster = {2, 1}}},
    {.inputs = scaled_float8, .targets = sm_90,
     .config = {.tile = {128, 96, 128}, .waves = {2, 1}, .stages = 6, .family = wgmma}},
    {.inputs = scaled_float8, .targets = sm_90,
     .config = {.tile = {128, 64, 128}, .waves = {2, 1}, .stages = 8, .family = wgmma}},
    {.inputs = scaled_float8, .targets = sm_90,
     .config = {.tile = {64, 128, 128}, .waves = {1, 2}, .stages = 8, .family = wgmma}},
    {.inputs = scaled_float8, .targets = sm_90,
     .config = {.tile = {64, 64, 128}, .stages = 12, .family = wgmma}},
    {.inputs = scaled_float8, .targets = sm_90,
     .config = {.tile = {64, 32, 128}, .stages = 16, .family = wgmma}},
    {.inputs = scaled_float8, .targets = sm_90,
     .config = {.tile = {16, 64, 128}, .stages = 8, .family = wgmma, .occupancy = 2}},

    {.inputs = float8, .targets = sm_90,
     .config = {.tile = {128, 192, 128}, .waves = {2, 1}, .stages = 4, .family = wgmma, .cluster = {2, 1}}},
    {.inputs = float8, .targets = sm_90,
     .config = {.tile = {192, 128, 128}, .waves = {3, 1}, .stages = 4, .family = wgmma, .cluster = {1, 2}}},
    {.inputs = float8, .targets = sm_90,
     .config = {.tile = {128, 160, 128}, .waves = {2, 1}, .stages = 5, .family = wgmma, .cluster = {2, 1}}},
    {.inputs = float8, .targets = sm_90,
     .config = {.tile = {128, 128, 128}, .waves = {2, 1}, .stages = 6, .family = wgmma, .cluster = {2, 1}}},
    {.inputs = float8, .targets = sm_90,
     .config = {.tile = {128, 128, 128}, .waves = {2, 1}, .stages = 6, .family = wgmma}},
    {.inputs = float8, .targets = sm_90,
     .config = {.tile = {128, 96, 128}, .waves = {2, 1}, .stages = 7, .family = wgmma}},
    {.inputs = float8, .targets = sm_90,
     .config = {.tile = {128, 64, 128}, .waves = {2, 1}, .stages = 8, .family = wgmma}},
    {.inputs = float8, .targets = sm_90,
     .config = {.tile = {64, 64, 128}, .stages = 13, .family = wgmma}},
    {.inputs = float8, .targets = sm_90,
     .config = {.tile = {64, 48, 128}, .stages = 15, .family = wgmma}},
    {.inputs = float8, .targets = sm_90,
     .config = {.tile = {64, 32, 128}, .stages = 18, .family = wgmma}},

    {.inputs = int8, .targets = sm_90, .layouts = both_k_major,
     .config = {.tile = {128, 128, 128}, .stages = 6, .ping_pong = true, .family = wgmma, .cluster = {1, 2}}},
    {.inputs = int8, .targets = sm_90, .layouts = both_k_major,
     .config = {.tile = {128, 128, 128}, .waves = {2, 1}, .stages = 6, .family = wgmma}},
    {.inputs = int8, .targets = sm_90, .layouts = both_k_major,
     .config = {.tile = {128, 96, 128}, .waves = {2, 1}, .stages = 7, .family = wgmma}},
    {.inputs = int8, .targets = sm_90, .layouts = both_k_major,
     .config = {.tile = {128, 64, 128}, .waves = {2, 1}, .stages = 8, .family = wgmma}},
    {.inputs = int8, .targets = sm_90, .layouts = both_k_major,
     .config = {.tile = {64, 64, 128}, .stages = 13, .family = wgmma}},
    {.inputs = int8, .targets = sm_90, .layouts = both_k_major,
     .config = {.tile = {64, 32, 128}, .stages = 18, .family = wgmma}},

    {.inputs = f32, .targets = sm_90,
     .config = {.tile = {128, 128, 32}, .waves = {2, 1}, .stages = 4, .family = wgmma, .precision = Precision::split}},
    {.inputs = f32, .targets = sm_90,
     .config = {.tile = {128, 64, 32}, .waves = {2, 1}, .stages = 5, .family = wgmma, .precision = Precision::split}},
    {.inputs = f32, .targets = sm_90,
     .config = {.tile = {64, 128, 32}, .waves = {1, 2}, .stages = 5, .family = wgmma, .precision = Precision::split}},
};
// clang-format on
}  // namespace hopper_rows

// Adapts a row to a kind of call. It has no targets if it does not suit that kind.
constexpr TableRow hopper_row_for(TableRow row, Grouping grouping, bool fused) {
  const bool experts = grouping == Grouping::experts, plain = !fused && grouping == Grouping::none;
  // The rows for particular layouts fit a single problem's edges, which groups even out.
  if (grouping != Grouping::none && row.inputs == Inputs::bits16 && row.layouts != Layouts::all)
    row.targets = {};
  // All rows of a cluster's tiles would have to belong to one expert.
  if (experts) row.config.cluster = {};
  // In ping-pong, one warpgroup holds a whole tile. It would multiply all of an expert's partial
  // last tile, and a large tile leaves it no registers for a functor or for a list's arguments.
  const bool large = row.config.tile.m * row.config.tile.n > 128 * 128;
  if (row.config.ping_pong && (experts || (large && !plain))) row.targets = {};
  return row;
}

}  // namespace ck::inline v1::detail
