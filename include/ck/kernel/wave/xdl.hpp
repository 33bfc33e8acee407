// XDL: the wave kernel on CDNA's matrix cores, with the MFMA instructions. All that is particular
// to them is here, apart from the instructions' shapes and lane maps, which arch/mma.hpp lists.
//
// A wave has 64 lanes. For a 16 x 16 MFMA, lane l supplies row l % 16 of both operands, and the
// four groups of 16 lanes supply consecutive ranges of K. So with f16, a step covers 32 k:
//
//                 k 0-7     k 8-15    k 16-23   k 24-31
//     row 0       lane 0    lane 16   lane 32   lane 48      Each entry is one 16-byte LDS read.
//     row 1       lane 1    lane 17   lane 33   lane 49      It supplies two 16 x 16 x 16 MFMAs,
//     ...                                                    or on CDNA 4 one 16 x 16 x 32.
//     row 15      lane 15   lane 31   lane 47   lane 63
//
// We pass B as the MFMA's first operand and A as its second, which transposes its result. With f16,
// each lane thus gets back four consecutive columns of one output row. With .xdl_size = 32, lane l
// supplies row l % 32, and gets back four such groups of columns.
#pragma once

#include "ck/kernel/common/table.hpp"
#include "ck/kernel/wave/plan.hpp"
#include "ck/tile/fragment.hpp"
#include "ck/tile/transposing_read.hpp"

namespace ck::inline v1::detail {

struct Xdl {
  // In LDS each row's K is contiguous. An XOR swizzle, keyed on the row, permutes the 16-byte
  // chunks, so that the lanes of one column of the picture above read different banks. An operand
  // that is not K-major in global memory is transposed in registers on its way in. If it is loaded
  // directly, it keeps its order, and the LDS reads transpose it.
  template <WavePlan P, Operand Op, int Rows, class T = TypeOf<P.lds_type>>
  using Tile = std::conditional_t<P.direct && Op.order == Major::mn, MnMajorTile<T, Rows, P.tile.k>,
                                  KMajorTile<T, Rows, P.tile.k, P.planes>>;

  // A lane holds its entry of that picture for each of its wave's groups of rows.
  template <WavePlan P, concepts::Tile T, Side S, int Waves>
  using Fragment = MatrixFragment<T, P.mma, S, Waves, P.step>;
  static constexpr int step_depth(const WavePlan& plan) {
    return chunk_step_depth(mma_info(plan.mma), info(plan.lds_type).bytes);
  }

  // A direct load (buffer_load ... lds) can neither convert nor transpose, and of the CDNA chips
  // only CDNA 4 has its 16-byte form. A config's .direct is a request: where it cannot be met,
  // loads go through registers.
  static constexpr bool can_load_directly(const WavePlan& plan) {
    const bool reads_can_transpose = info(plan.lds_type).bytes == 2 && mma_info(plan.mma).m == 16 &&
                                     plan.stages > 1 && !plan.scales_in_loop() &&
                                     !plan.a.stays_narrow && !plan.b.stays_narrow;
    return plan.copies_unchanged() &&
           (reads_can_transpose || (plan.a.order == Major::k && plan.b.order == Major::k));
  }

  // An MFMA runs for many cycles, in which the wave can issue memory instructions.
  static constexpr bool spreads_accesses = true;
  static constexpr FamilyCosts costs{.peak = &PeakRates::fp16, .bytes_at_peak = 2};
};

namespace xdl_rows {
using enum Inputs;
using enum Layouts;
using enum Target;
using targets::cdna, targets::cdna2_up, targets::cdna3_up;
inline constexpr TargetSet before_cdna4 = cdna.without(cdna4);  // These have 64 KiB of LDS.
inline constexpr TargetSet cdna2_and_3 = before_cdna4.without(cdna1);
inline constexpr TargetSet cdna3_like = cdna3 | cdna_generic;

// common/table.hpp explains the rows, and host/cost.hpp estimates which is fastest for a call.
// Tiles and waves are {M, N, K}. GemmConfig's defaults are one wave along K, two stages, a prefetch
// of one K tile, 16 x 16 MFMAs, and aligned operands.
//
// clang-format off
inline constexpr TableRow table[] = {
    {.inputs = bits16, .targets = cdna4,
     .config = {.tile = {256, 256, 64}, .waves = {2, 2}, .direct = true}},
    {.inputs = bits16, .targets = cdna4,
     .config = {.tile = {256, 160, 64}, .waves = {2, 2}, .direct = true}},
    {.inputs = bits16, .targets = cdna4,
     .config = {.tile = {128, 224, 64}, .waves = {2, 2}, .direct = true}},
    {.inputs = bits16, .targets = cdna4,
     .config = {.tile = {128, 128, 64}, .waves = {2, 2}, .direct = true}},
    {.inputs = bits16, .targets = cdna4,
     .config = {.tile = {64, 128, 128}, .waves = {2, 2}, .direct = true}},
    {.inputs = bits16, .targets = cdna4,
     .config = {.tile = {96, 64, 64}, .waves = {2, 2}, .stages = 4, .direct = true}},
    {.inputs = bits16, .targets = cdna4,
     .config = {.tile = {64, 64, 128}, .waves = {2, 2}, .direct = true}},
    {.inputs = bits16, .targets = cdna4,
     .config = {.tile = {32, 64, 128}, .waves = {2, 2}, .direct = true}},
    {.inputs = bits16, .targets = cdna4,
     .config = {.tile = {32, 32, 256}, .waves = {1, 1, 4}, .direct = true}},
    {.inputs = bits16, .targets = cdna4,
     .config = {.tile = {16, 64, 128}, .waves = {1, 2, 2}, .stages = 4, .direct = true}},
    {.inputs = bits16, .targets = cdna4,
     .config = {.tile = {16, 32, 256}, .waves = {1, 1, 4}, .direct = true}},
    {.inputs = bits16, .targets = cdna4,
     .config = {.tile = {16, 16, 512}, .waves = {1, 1, 4}, .direct = true}},

    // With four waves along N and two stages, a K-major B bypasses LDS: see WavePlan.
    {.inputs = bits16, .targets = cdna3_like, .layouts = b_k_major,
     .config = {.tile = {256, 256, 64}, .waves = {1, 4}}},
    {.inputs = bits16, .targets = cdna3_like, .layouts = not_b_k_major,
     .config = {.tile = {256, 256, 64}, .waves = {2, 2}, .stages = 1}},
    {.inputs = bits16, .targets = cdna2_and_3, .layouts = b_k_major,
     .config = {.tile = {128, 256, 64}, .waves = {1, 4}}},
    {.inputs = bits16, .targets = cdna2_and_3, .layouts = not_b_k_major,
     .config = {.tile = {128, 256, 64}, .waves = {2, 2}, .stages = 1}},
    // A side that is no power of two would be transposed in narrow writes.
    {.inputs = bits16, .targets = before_cdna4, .layouts = both_k_major,
     .config = {.tile = {192, 128, 64}, .waves = {1, 4}}},
    {.inputs = bits16, .targets = before_cdna4, .layouts = not_both_k_major,
     .config = {.tile = {256, 128, 64}, .waves = {2, 2}, .stages = 1}},
    {.inputs = bits16, .targets = before_cdna4,
     .config = {.tile = {128, 128, 64}, .waves = {2, 2}, .stages = 1}},
    {.inputs = bits16, .targets = cdna2_and_3, .layouts = both_k_major,
     .config = {.tile = {160, 64, 64}, .waves = {2, 2}, .stages = 1, .prefetch = 2}},
    {.inputs = bits16, .targets = cdna2_and_3, .layouts = not_both_k_major,
     .config = {.tile = {128, 64, 64}, .waves = {2, 2}, .stages = 1, .prefetch = 2}},
    {.inputs = bits16, .targets = before_cdna4,
     .config = {.tile = {64, 128, 64}, .waves = {2, 2}, .stages = 1, .prefetch = 2}},
    {.inputs = bits16, .targets = before_cdna4,
     .config = {.tile = {64, 64, 128}, .waves = {2, 2}, .stages = 1, .prefetch = 2}},
    {.inputs = bits16, .targets = before_cdna4,
     .config = {.tile = {32, 64, 128}, .waves = {2, 2}, .stages = 1, .prefetch = 2}},
    {.inputs = bits16, .targets = cdna3_like,
     .config = {.tile = {96, 16, 128}, .waves = {2, 1, 2}, .stages = 1, .prefetch = 2}},
    {.inputs = bits16, .targets = cdna3_like,
     .config = {.tile = {32, 32, 256}, .waves = {1, 1, 4}, .stages = 1, .prefetch = 2}},
    {.inputs = bits16, .targets = before_cdna4,
     .config = {.tile = {16, 64, 128}, .waves = {1, 2, 2}, .prefetch = 2}},
    {.inputs = bits16, .targets = cdna3_like,
     .config = {.tile = {32, 16, 256}, .waves = {1, 1, 4}, .stages = 1, .prefetch = 2}},
    {.inputs = bits16, .targets = cdna3_like,
     .config = {.tile = {16, 32, 256}, .waves = {1, 1, 4}, .stages = 1, .prefetch = 2}},
    {.inputs = bits16, .targets = before_cdna4,
     .config = {.tile = {16, 16, 512}, .waves = {1, 1, 4}, .stages = 1, .prefetch = 2}},

    {.inputs = bits16, .targets = cdna,
     .config = {.tile = {64, 64, 32}, .waves = {2, 2}, .aligned = false}},
    {.inputs = bits16, .targets = cdna,
     .config = {.tile = {32, 32, 32}, .stages = 1, .aligned = false}},

    {.inputs = converted, .targets = cdna,
     .config = {.tile = {128, 128, 64}, .waves = {2, 2}, .stages = 1}},
    {.inputs = converted, .targets = cdna,
     .config = {.tile = {16, 64, 128}, .waves = {1, 2, 2}, .prefetch = 2}},
    {.inputs = converted, .targets = cdna,
     .config = {.tile = {64, 64, 32}, .waves = {2, 2}, .aligned = false}},

    // Vector instructions apply the scales, and reach only half of a SIMD's registers. So the large
    // tiles have two waves on each SIMD, of which one may multiply while the other scales.
    {.inputs = widened, .targets = cdna.without(cdna1),
     .config = {.tile = {128, 256, 64}, .waves = {2, 4}, .stages = 1}},
    {.inputs = widened, .targets = cdna1,
     .config = {.tile = {128, 128, 64}, .waves = {2, 2}, .stages = 1}},
    {.inputs = widened, .targets = cdna,
     .config = {.tile = {64, 128, 128}, .waves = {1, 4}, .stages = 1, .prefetch = 2}},
    {.inputs = widened, .targets = cdna,
     .config = {.tile = {32, 64, 256}, .waves = {1, 2, 2}, .stages = 1, .occupancy = 2}},
    {.inputs = widened, .targets = cdna,
     .config = {.tile = {16, 64, 512}, .waves = {1, 2, 2}, .stages = 1, .occupancy = 2}},
    {.inputs = widened, .targets = cdna,
     .config = {.tile = {16, 64, 128}, .waves = {1, 4}, .occupancy = 4}},
    {.inputs = widened, .targets = cdna,
     .config = {.tile = {32, 64, 64}, .waves = {2, 2}, .stages = 1, .aligned = false}},

    {.inputs = scaled_float8, .targets = cdna4,
     .config = {.tile = {256, 128, 128}, .waves = {4, 2}}},
    {.inputs = scaled_float8, .targets = cdna3,
     .config = {.tile = {256, 128, 128}, .waves = {4, 2}, .stages = 1, .xdl_size = 32}},
    {.inputs = scaled_float8, .targets = cdna3 | cdna4,
     .config = {.tile = {64, 128, 128}, .waves = {2, 4}, .prefetch = 2}},
    {.inputs = scaled_float8, .targets = cdna3 | cdna4,
     .config = {.tile = {32, 64, 256}, .waves = {1, 4}, .prefetch = 2}},
    {.inputs = scaled_float8, .targets = cdna3 | cdna4,
     .config = {.tile = {16, 32, 512}, .waves = {1, 1, 4}, .stages = 1, .prefetch = 2}},
    {.inputs = scaled_float8, .targets = cdna3 | cdna4,
     .config = {.tile = {32, 32, 128}, .waves = {2, 2}, .stages = 1, .aligned = false}},

    {.inputs = mx, .targets = cdna4,
     .config = {.tile = {256, 256, 256}, .waves = {2, 2}, .direct = true}},
    {.inputs = mx, .targets = cdna4,
     .config = {.tile = {256, 128, 128}, .waves = {2, 2}, .direct = true}},
    {.inputs = mx, .targets = cdna4,
     .config = {.tile = {128, 128, 256}, .waves = {2, 2}, .direct = true}},
    {.inputs = mx, .targets = cdna4,
     .config = {.tile = {64, 64, 256}, .waves = {2, 2}, .prefetch = 2}},
    {.inputs = mx, .targets = cdna4,
     .config = {.tile = {16, 64, 512}, .waves = {1, 2, 2}, .stages = 1, .occupancy = 2}},
    {.inputs = mx, .targets = cdna4,
     .config = {.tile = {32, 64, 64}, .waves = {2, 2}, .stages = 1, .aligned = false}},

    // The fragments of 16 x 16 x 128 MFMAs would overfill the registers.
    {.inputs = float8, .targets = cdna4, .layouts = both_k_major,
     .config = {.tile = {256, 256, 128}, .waves = {2, 2}, .direct = true, .xdl_size = 32}},
    {.inputs = float8, .targets = cdna3, .layouts = both_k_major,
     .config = {.tile = {256, 256, 128}, .waves = {1, 4}}},
    {.inputs = halved_float8, .targets = cdna3, .layouts = both_k_major,
     .config = {.tile = {256, 256, 64}, .waves = {2, 4}}},
    {.inputs = float8, .targets = cdna4,
     .config = {.tile = {128, 128, 128}, .waves = {2, 2}, .direct = true}},
    {.inputs = float8, .targets = cdna3,
     .config = {.tile = {128, 128, 128}, .waves = {2, 2}, .stages = 1}},
    {.inputs = float8, .targets = cdna4, .layouts = both_k_major,
     .config = {.tile = {64, 128, 256}, .waves = {2, 2}, .direct = true}},
    {.inputs = float8, .targets = cdna3, .layouts = both_k_major,
     .config = {.tile = {64, 128, 128}, .waves = {2, 2}, .stages = 1, .prefetch = 2}},
    {.inputs = float8, .targets = cdna4,
     .config = {.tile = {64, 64, 256}, .waves = {2, 2}, .direct = true}},
    {.inputs = float8, .targets = cdna3,
     .config = {.tile = {64, 64, 256}, .waves = {2, 2}, .stages = 1, .prefetch = 2}},
    {.inputs = float8, .targets = cdna4, .layouts = both_k_major,
     .config = {.tile = {32, 64, 256}, .waves = {2, 2}, .direct = true}},
    {.inputs = float8, .targets = cdna3, .layouts = both_k_major,
     .config = {.tile = {32, 64, 256}, .waves = {2, 2}, .stages = 1, .prefetch = 2}},
    {.inputs = float8, .targets = cdna4,
     .config = {.tile = {16, 64, 256}, .waves = {1, 2, 2}, .stages = 4, .direct = true}},
    {.inputs = float8, .targets = cdna3,
     .config = {.tile = {16, 64, 256}, .waves = {1, 2, 2}, .prefetch = 2}},
    {.inputs = float8, .targets = cdna4, .layouts = both_k_major,
     .config = {.tile = {16, 32, 512}, .waves = {1, 1, 4}, .direct = true}},
    {.inputs = float8, .targets = cdna3, .layouts = both_k_major,
     .config = {.tile = {16, 32, 512}, .waves = {1, 1, 4}, .stages = 1, .prefetch = 2}},
    {.inputs = float8, .targets = cdna4,
     .config = {.tile = {32, 32, 128}, .waves = {2, 2}, .aligned = false}},
    {.inputs = float8, .targets = cdna3,
     .config = {.tile = {32, 32, 64}, .waves = {2, 2}, .stages = 1, .aligned = false}},

    {.inputs = int8, .targets = cdna4, .layouts = both_k_major,
     .config = {.tile = {256, 256, 128}, .waves = {2, 2}, .direct = true}},
    {.inputs = int8, .targets = cdna4, .layouts = not_both_k_major,
     .config = {.tile = {256, 128, 128}, .waves = {2, 2}, .stages = 1}},
    {.inputs = int8, .targets = cdna2_and_3,
     .config = {.tile = {256, 128, 128}, .waves = {2, 2}, .stages = 1}},
    {.inputs = int8, .targets = cdna,
     .config = {.tile = {128, 128, 128}, .waves = {2, 2}, .stages = 1}},
    {.inputs = int8, .targets = cdna,
     .config = {.tile = {64, 64, 128}, .waves = {2, 2}, .prefetch = 2}},
    {.inputs = int8, .targets = cdna,
     .config = {.tile = {32, 32, 256}, .waves = {2, 1}, .stages = 1}},
    {.inputs = int8, .targets = cdna3_up, .layouts = both_k_major,
     .config = {.tile = {16, 64, 256}, .waves = {1, 2, 2}, .prefetch = 2}},
    {.inputs = int8, .targets = cdna,
     .config = {.tile = {64, 64, 64}, .waves = {2, 2}, .aligned = false}},

    {.inputs = f32, .targets = cdna,
     .config = {.tile = {128, 128, 32}, .waves = {2, 2}, .stages = 1}},
    {.inputs = f32, .targets = cdna, .config = {.tile = {64, 64, 32}, .waves = {2, 2}}},
    {.inputs = f32, .targets = cdna2_up,
     .config = {.tile = {32, 32, 64}, .waves = {2, 2}, .prefetch = 2}},
    {.inputs = f32, .targets = cdna,
     .config = {.tile = {16, 16, 128}, .waves = {1, 1, 4}, .prefetch = 2}},
    {.inputs = f32, .targets = cdna,
     .config = {.tile = {64, 64, 16}, .waves = {2, 2}, .aligned = false}},
    {.inputs = f32, .targets = cdna,
     .config = {.tile = {16, 16, 16}, .stages = 1, .aligned = false}},
    // Before CDNA 3, the six 16-bit products of split precision take longer than one in fp32.
    {.inputs = f32, .targets = cdna3_up,
     .config = {.tile = {128, 128, 32}, .waves = {2, 4}, .stages = 1, .precision = Precision::split}},
    {.inputs = f32, .targets = cdna3,
     .config = {.tile = {128, 128, 32}, .waves = {2, 4}, .stages = 1, .precision = Precision::tf32}},

    {.inputs = f64, .targets = cdna2_up,
     .config = {.tile = {128, 128, 16}, .waves = {2, 2}, .stages = 1}},
    {.inputs = f64, .targets = cdna2_up,
     .config = {.tile = {64, 64, 16}, .waves = {2, 2}}},
    {.inputs = f64, .targets = cdna2_up,
     .config = {.tile = {16, 16, 64}, .waves = {1, 1, 4}, .prefetch = 2}},
    {.inputs = f64, .targets = cdna2_up,
     .config = {.tile = {32, 32, 16}, .waves = {2, 2}, .aligned = false}},
    {.inputs = f64, .targets = cdna2_up,
     .config = {.tile = {16, 16, 16}, .stages = 1, .aligned = false}},

    {.inputs = c32, .targets = cdna, .config = {.tile = {64, 64, 16}, .waves = {2, 2}}},
    {.inputs = c32, .targets = cdna,
     .config = {.tile = {16, 16, 64}, .waves = {1, 1, 4}, .prefetch = 2}},
    {.inputs = c32, .targets = cdna,
     .config = {.tile = {32, 32, 16}, .waves = {2, 2}, .aligned = false}},
    {.inputs = c32, .targets = cdna,
     .config = {.tile = {16, 16, 16}, .stages = 1, .aligned = false}},

    {.inputs = c64, .targets = cdna2_up, .config = {.tile = {64, 64, 8}, .waves = {2, 2}}},
    {.inputs = c64, .targets = cdna2_up,
     .config = {.tile = {32, 32, 16}, .waves = {2, 2}}},
    {.inputs = c64, .targets = cdna2_up,
     .config = {.tile = {16, 16, 32}, .waves = {1, 1, 4}, .aligned = false}},
    {.inputs = c64, .targets = cdna2_up,
     .config = {.tile = {16, 16, 8}, .stages = 1, .aligned = false}},
};
// clang-format on
}  // namespace xdl_rows

}  // namespace ck::inline v1::detail
