// WMMA: the wave kernel on the matrix units of RDNA 3, RDNA 4 and gfx125x. All that is particular
// to them is here, apart from the instructions' shapes and lane maps, which arch/mma.hpp lists.
//
// A wave has 32 lanes, and an instruction computes 16 x 16 outputs. Lane l supplies row l % 16 of
// both operands. On RDNA 3, both halves of the wave must hold all 16 k of their rows, so they read
// the same LDS addresses. On later chips, each half holds half of the k.
#pragma once

#include "ck/kernel/common/table.hpp"
#include "ck/kernel/wave/plan.hpp"
#include "ck/tile/fragment.hpp"

namespace ck::inline v1::detail {

struct Wmma {
  // As with XDL, K is contiguous in LDS, and a swizzle puts neighbouring rows in different banks.
  template <WavePlan P, Operand Op, int Rows>
  using Tile = KMajorTile<TypeOf<P.lds_type>, Rows, P.tile.k, P.planes>;

  // A lane reads its k of a row in whole chunks: for f16, two on RDNA 3 and one on RDNA 4.
  template <WavePlan P, concepts::Tile T, Side S, int Waves>
  using Fragment = ChunkFragment<T, P.mma, S, Waves, 1, P.step>;
  static constexpr int step_depth(const WavePlan& plan) {
    return chunk_step_depth(mma_info(plan.mma), info(plan.lds_type).bytes);
  }

  // None of these chips is in targets::direct_loads.
  static constexpr bool can_load_directly(const WavePlan& /*plan*/) { return false; }

  static constexpr bool spreads_accesses = true;
  static constexpr FamilyCosts costs{.peak = &PeakRates::fp16, .bytes_at_peak = 2};
};

namespace wmma_rows {
using enum Inputs;
using enum Layouts;
using enum Target;
using targets::with_wmma;
inline constexpr TargetSet gfx12 = rdna4 | gfx125;

// clang-format off
inline constexpr TableRow table[] = {
    {.inputs = bits16, .targets = rdna3, .layouts = both_k_major,
     .config = {.tile = {256, 128, 32}, .waves = {4, 2}, .ping_pong = true}},
    {.inputs = bits16, .targets = gfx12,
     .config = {.tile = {256, 128, 32}, .waves = {4, 2}, .ping_pong = true}},
    {.inputs = bits16, .targets = with_wmma, .config = {.tile = {128, 128, 32}, .waves = {4, 2}}},
    {.inputs = bits16, .targets = with_wmma, .config = {.tile = {64, 64, 64}, .waves = {2, 2}}},
    {.inputs = bits16, .targets = with_wmma, .config = {.tile = {32, 64, 64}, .waves = {2, 2}}},
    {.inputs = bits16, .targets = with_wmma,
     .config = {.tile = {32, 32, 128}, .waves = {1, 1, 4}, .stages = 1}},
    {.inputs = bits16, .targets = with_wmma,
     .config = {.tile = {16, 16, 128}, .waves = {1, 1, 4}, .prefetch = 2}},
    {.inputs = bits16, .targets = with_wmma,
     .config = {.tile = {64, 64, 32}, .waves = {2, 2}, .aligned = false}},
    {.inputs = bits16, .targets = with_wmma,
     .config = {.tile = {32, 32, 32}, .stages = 1, .aligned = false}},

    {.inputs = converted, .targets = with_wmma,
     .config = {.tile = {128, 128, 64}, .waves = {4, 2}, .stages = 1}},
    {.inputs = converted, .targets = with_wmma,
     .config = {.tile = {32, 64, 128}, .waves = {2, 2}, .stages = 1}},
    {.inputs = converted, .targets = with_wmma,
     .config = {.tile = {32, 32, 32}, .waves = {2, 2}, .stages = 1, .aligned = false}},

    {.inputs = widened, .targets = with_wmma,
     .config = {.tile = {64, 256, 32}, .waves = {1, 8}}},
    {.inputs = widened, .targets = with_wmma,
     .config = {.tile = {16, 64, 256}, .waves = {1, 2, 4}, .occupancy = 2}},
    {.inputs = widened, .targets = with_wmma,
     .config = {.tile = {32, 32, 32}, .waves = {2, 2}, .stages = 1, .aligned = false}},

    {.inputs = scaled_float8, .targets = gfx12, .config = {.tile = {128, 128, 64}, .waves = {4, 2}}},
    {.inputs = scaled_float8, .targets = gfx12, .config = {.tile = {32, 64, 128}, .waves = {2, 2}}},
    {.inputs = scaled_float8, .targets = gfx12,
     .config = {.tile = {32, 32, 64}, .waves = {2, 2}, .stages = 1, .aligned = false}},

    {.inputs = float8, .targets = gfx12, .config = {.tile = {128, 128, 64}, .waves = {4, 2}}},
    {.inputs = float8, .targets = gfx12, .config = {.tile = {32, 64, 128}, .waves = {2, 2}}},
    {.inputs = float8, .targets = gfx12,
     .config = {.tile = {32, 32, 64}, .waves = {2, 2}, .stages = 1, .aligned = false}},

    {.inputs = int8, .targets = with_wmma,
     .config = {.tile = {128, 128, 128}, .waves = {4, 2}, .stages = 1}},
    {.inputs = int8, .targets = with_wmma,
     .config = {.tile = {32, 32, 256}, .waves = {2, 1}, .stages = 1}},
    {.inputs = int8, .targets = with_wmma,
     .config = {.tile = {64, 64, 64}, .waves = {2, 2}, .aligned = false}},

    {.inputs = f32, .targets = gfx125,
     .config = {.tile = {128, 128, 8}, .waves = {2, 2}, .stages = 1}},
    {.inputs = f32, .targets = gfx125,
     .config = {.tile = {64, 32, 8}, .waves = {2, 1}, .stages = 1, .aligned = false}},

    {.inputs = c32, .targets = gfx125, .config = {.tile = {64, 32, 4}, .waves = {2, 1}}},
    {.inputs = c32, .targets = gfx125,
     .config = {.tile = {32, 32, 4}, .waves = {1, 1}, .stages = 1, .aligned = false}},
};
// clang-format on
}  // namespace wmma_rows

}  // namespace ck::inline v1::detail
