// DL: the wave kernel on the ordinary vector ALU, with FMA or packed dot-product instructions. The
// name is Composable Kernel's, after AMD's "deep learning" dot instructions. It serves the chips
// that have no matrix unit, and the types that a chip's matrix unit lacks.
//
// One instruction takes a "K pack" of a row of each operand: the consecutive k that fill a
// register, which are two for f16, four for int8, and one for wider types. A lane reads the packs
// of a few rows of A and of B, and accumulates their whole outer product.
#pragma once

#include <cstdint>

#include "ck/kernel/common/table.hpp"
#include "ck/kernel/wave/plan.hpp"
#include "ck/tile/fragment.hpp"

namespace ck::inline v1::detail {

// The K packs of consecutive rows are contiguous, so one LDS read brings a lane several rows. Each
// row then stays in the same register bank from step to step, which FMAs need in order to issue at
// their full rate. The rows are cut into blocks whose width is a power of two, as swizzles need.
template <class T, int Rows, int Depth, Swizzles S = Swizzles{}>
struct DotTile : DenseTile<T, Rows, Depth, false> {
  static constexpr int k_pack = max_of(4 / int{sizeof(T)}, 1);
  static constexpr int pack_bytes = k_pack * int{sizeof(T)};
  static constexpr int width = largest_pow2_divisor(Rows);

  static constexpr SwizzledLayout layout{
      .line = {{{k_pack, sizeof(T)}, {Depth / k_pack, width * pack_bytes}}},
      .position = {{{width, pack_bytes}, {Rows / width, width * Depth * int{sizeof(T)}}}},
      .swizzles = S};
  static constexpr bool takes_swizzles = true;
  template <Swizzles Other>
  using With = DotTile<T, Rows, Depth, Other>;
};

// In a step a lane takes one K pack, and reads a chunk of neighbouring rows for each repeat.
// Complex numbers take two chunks, which input() sorts into one of real parts and one of imaginary
// parts.
template <concepts::Tile LdsTile, MmaId Id, Side S, int Waves>
class DotFragment {
  static constexpr int mma_rows = instruction_rows(Id, S);
  static constexpr Layout lane_row = lane_map_of(Id, S).lanes.row(mma_info(Id).k);
  static constexpr Layout lane_k = lane_map_of(Id, S).lanes.col(mma_info(Id).k);
  static constexpr int parts = is_complex_v<typename LdsTile::Element> ? 2 : 1;
  static constexpr int pack_bytes = LdsTile::k_pack * LdsTile::element_bytes;
  static constexpr int part_words = pack_bytes / parts / 4;

 public:
  using Tile = LdsTile;
  using Element = typename Tile::Element;
  using Piece = Chunk;
  using Input = Chunk;
  static constexpr int waves = Waves;
  static constexpr int repeats = Tile::rows / (Waves * mma_rows);
  static constexpr int depth = mma_info(Id).k;
  static constexpr int instructions = 1;
  static constexpr int reads = repeats * parts;

  Piece pieces[reads];

  CK_HOST_DEVICE static constexpr int first_offset(int lane, int wave, int step) {
    return tile_offset<Tile>(wave * mma_rows + apply<lane_row>(lane),
                             step * depth + apply<lane_k>(lane));
  }

  CK_DEVICE static int offset(int first_offset, int step, int piece) {
    constexpr int rows_per_chunk = chunk_bytes / pack_bytes;
    const int row = piece / parts * Waves * mma_rows + piece % parts * rows_per_chunk;
    return advance_offset<Tile>(first_offset, row, step * depth);
  }

  template <int Instruction, int Part, bool Negate = false>
  [[nodiscard]] CK_DEVICE Input input(int repeat) const {
    Input result;
    CK_UNROLL
    for (int word = 0; word < 4; ++word) {
      const int at = (word / part_words * parts + Part) * part_words + word % part_words;
      const std::uint32_t sign = Negate && (word + 1) % part_words == 0 ? 1U << 31 : 0;
      result[word] = pieces[repeat * parts + at / 4][at % 4] ^ sign;
    }
    return result;
  }
};

struct Dl {
  template <WavePlan P, Operand Op, int Rows>
  using Tile = DotTile<TypeOf<P.lds_type>, Rows, P.tile.k>;
  template <WavePlan P, concepts::Tile T, Side S, int Waves>
  using Fragment = DotFragment<T, P.mma, S, Waves>;
  static constexpr int step_depth(const WavePlan& plan) { return mma_info(plan.mma).k; }

  // A chunk of global memory is also one of the tile if it holds rows, and a K pack is one element.
  static constexpr bool can_load_directly(const WavePlan& plan) {
    return plan.copies_unchanged() && plan.a.bits >= 32 && plan.a.order == Major::mn &&
           plan.b.order == Major::mn && is_power_of_two(plan.tile.m) &&
           is_power_of_two(plan.tile.n);
  }

  // The products are ordinary vector instructions, which leave no gaps for memory instructions.
  static constexpr bool spreads_accesses = false;
  static constexpr FamilyCosts costs{.peak = &PeakRates::fp32, .bytes_at_peak = 3.47};
};

namespace dl_rows {
using enum Inputs;
using enum Layouts;
using enum Target;
using targets::no_matrix_unit;
inline constexpr TargetSet not_cdna = targets::with_wmma | no_matrix_unit;
inline constexpr TargetSet without_f32_unit = not_cdna.without(gfx125);

// clang-format off
inline constexpr TableRow table[] = {
    {.inputs = bits16, .targets = no_matrix_unit,
     .config = {.tile = {64, 128, 16}, .waves = {2, 2}, .stages = 1}},
    {.inputs = bits16, .targets = no_matrix_unit,
     .config = {.tile = {64, 32, 16}, .waves = {2, 1}, .stages = 1, .aligned = false}},
    {.inputs = bits16, .targets = no_matrix_unit,
     .config = {.tile = {8, 32, 128}, .waves = {1, 1, 4}, .stages = 1, .aligned = false}},

    {.inputs = converted, .targets = no_matrix_unit,
     .config = {.tile = {64, 64, 16}, .waves = {2, 2}, .stages = 1}},
    {.inputs = converted, .targets = no_matrix_unit,
     .config = {.tile = {64, 32, 16}, .waves = {2, 1}, .stages = 1, .aligned = false}},

    {.inputs = widened, .targets = no_matrix_unit,
     .config = {.tile = {64, 32, 32}, .waves = {2, 1}, .stages = 1, .aligned = false}},
    {.inputs = widened, .targets = no_matrix_unit,
     .config = {.tile = {8, 32, 128}, .waves = {1, 1, 4}, .stages = 1, .aligned = false}},

    {.inputs = int8, .targets = no_matrix_unit,
     .config = {.tile = {64, 128, 32}, .waves = {2, 2}, .stages = 1}},
    {.inputs = int8, .targets = no_matrix_unit,
     .config = {.tile = {64, 32, 16}, .waves = {2, 1}, .stages = 1, .aligned = false}},
    {.inputs = int8, .targets = no_matrix_unit,
     .config = {.tile = {32, 32, 128}, .waves = {1, 1, 4}, .stages = 1, .aligned = false}},

    {.inputs = f32, .targets = rdna3 | rdna4,
     .config = {.tile = {128, 128, 8}, .waves = {2, 2}, .stages = 1}},
    {.inputs = f32, .targets = no_matrix_unit,
     .config = {.tile = {64, 128, 8}, .waves = {2, 2}, .stages = 1}},
    {.inputs = f32, .targets = sm_90,
     .config = {.tile = {8, 32, 128}, .waves = {1, 1, 4}, .stages = 1, .aligned = false, .occupancy = 4}},
    {.inputs = f32, .targets = sm_90,
     .config = {.tile = {32, 8, 128}, .waves = {1, 1, 4}, .stages = 1, .aligned = false, .occupancy = 4}},
    {.inputs = f32, .targets = sm_90,
     .config = {.tile = {32, 32, 16}, .stages = 1, .aligned = false, .occupancy = 4}},
    {.inputs = f32, .targets = without_f32_unit,
     .config = {.tile = {64, 32, 8}, .waves = {2, 1}, .stages = 1, .aligned = false}},
    {.inputs = f32, .targets = not_cdna,
     .config = {.tile = {8, 32, 64}, .waves = {1, 1, 4}, .stages = 1, .family = Family::dl, .aligned = false}},
    {.inputs = f32, .targets = not_cdna,
     .config = {.tile = {32, 8, 64}, .waves = {1, 1, 4}, .stages = 1, .family = Family::dl, .aligned = false}},
    {.inputs = f32, .targets = not_cdna,
     .config = {.tile = {16, 16, 16}, .stages = 1, .family = Family::dl, .aligned = false}},

    {.inputs = f64, .targets = not_cdna | cdna1, .config = {.tile = {64, 64, 4}, .waves = {2, 2}}},
    {.inputs = f64, .targets = not_cdna | cdna1,
     .config = {.tile = {32, 32, 4}, .waves = {2, 2}, .aligned = false}},
    {.inputs = f64, .targets = not_cdna | cdna1,
     .config = {.tile = {8, 8, 32}, .stages = 1, .aligned = false}},

    {.inputs = c32, .targets = without_f32_unit,
     .config = {.tile = {64, 32, 4}, .waves = {2, 1}}},
    {.inputs = c32, .targets = without_f32_unit,
     .config = {.tile = {32, 32, 4}, .waves = {1, 1}, .stages = 1, .aligned = false}},
    {.inputs = c32, .targets = not_cdna,
     .config = {.tile = {16, 16, 8}, .stages = 1, .family = Family::dl, .aligned = false}},
    {.inputs = c32, .targets = sm_90, .layouts = not_both_k_major,
     .config = {.tile = {4, 32, 64}, .waves = {1, 1, 4}, .stages = 1, .prefetch = 2, .occupancy = 3}},
    {.inputs = c32, .targets = sm_90, .layouts = both_k_major,
     .config = {.tile = {32, 4, 64}, .waves = {1, 1, 4}, .stages = 1, .prefetch = 2, .occupancy = 3}},
    {.inputs = c32, .targets = not_cdna | sm_90,
     .config = {.tile = {4, 32, 64}, .waves = {1, 1, 4}, .stages = 1, .family = Family::dl, .aligned = false, .occupancy = 3}},
    {.inputs = c32, .targets = not_cdna | sm_90,
     .config = {.tile = {32, 4, 64}, .waves = {1, 1, 4}, .stages = 1, .family = Family::dl, .aligned = false, .occupancy = 3}},

    {.inputs = c64, .targets = not_cdna | cdna1,
     .config = {.tile = {32, 32, 4}, .waves = {2, 2}, .aligned = false}},
    {.inputs = c64, .targets = not_cdna | cdna1,
     .config = {.tile = {8, 8, 16}, .stages = 1, .aligned = false}},
};
// clang-format on
}  // namespace dl_rows

}  // namespace ck::inline v1::detail
