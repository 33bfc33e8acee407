// mma.sync: the wave kernel on NVIDIA's warp-level matrix instruction. It serves what the
// warp-specialised kernel cannot take (tf32, fp64, complex types, transposed int8 and unaligned
// operands), and lets the code that AMD runs be timed. On NVIDIA, a wave is a warp, and LDS is
// shared memory.
//
// We pass B as the first operand, so an m16n8 instruction computes 8 rows x 16 columns of the
// output, and four neighbouring lanes share each row of an operand. The fp64 instruction has a
// tile and a fragment of its own, and the others share those of XDL and WMMA.
#pragma once

#include <cstdint>
#include <type_traits>

#include "ck/kernel/common/table.hpp"
#include "ck/kernel/wave/plan.hpp"
#include "ck/tile/fragment.hpp"

namespace ck::inline v1::detail {

// This tile keeps the order that the operand has in global memory, so that direct loads serve every
// layout. LDS serves 4 k of 8, 4 or 2 rows at once, for elements of 4, 8 or 16 bytes, and the
// swizzle spreads such a block over all banks.
template <class T, int Rows, int Depth, bool KMajor>
struct OrderedTile : DenseTile<T, Rows, Depth, KMajor> {
  static constexpr int line_length = KMajor ? Depth : Rows;
  static constexpr int line_bytes = line_length * int{sizeof(T)};
  static constexpr SwizzledLayout layout{
      .line = strided(KMajor ? Rows : Depth, line_bytes),
      .position = strided(line_length, sizeof(T)),
      .swizzles = {{swizzle_of({.unit = KMajor ? 4 * int{sizeof(T)} : 32,
                                .window = 128,
                                .period = max_of(line_bytes, 128)})}},
      .swizzles_by_line = !is_power_of_two(line_bytes)};
};

// Reads each element by itself, straight into the register that the instruction takes it from. That
// works in either order, and wastes no LDS bandwidth on elements of 4 bytes or more. Floats become
// doubles only here, so that they take half of that bandwidth.
template <concepts::Tile LdsTile, MmaId Id, Side S, int Waves>
class ElementFragment {
  static constexpr LaneMap map = lane_map_of(Id, S);
  static constexpr Layout lane_element = map.lanes, value_element = map.values;
  static constexpr int mma_rows = instruction_rows(Id, S);
  static constexpr int values = value_element.size();
  static constexpr int parts = is_complex_v<typename LdsTile::Element> ? 2 : 1;
  using Real = std::conditional_t<LdsTile::element_bytes == 4 * parts, float, double>;

 public:
  using Tile = LdsTile;
  using Element = typename Tile::Element;
  using Piece = Vec<std::uint32_t, sizeof(typename Tile::Element) / 4>;
  using Input = Vec<std::uint32_t, 2 * values>;
  static constexpr int waves = Waves;
  static constexpr int repeats = Tile::rows / (Waves * mma_rows);
  static constexpr int depth = mma_info(Id).k;
  static constexpr int instructions = 1;
  static constexpr int reads = repeats * values;

  // Direct loads cannot conjugate an operand, so the main loop sets this, and input() does it.
  bool conjugate = false;
  Piece pieces[reads];

  CK_DEVICE static int first_offset(int lane, int wave, int step) {
    const int element = apply<lane_element>(lane);
    return tile_offset<Tile>(wave * mma_rows + element / depth, step * depth + element % depth);
  }

  CK_DEVICE static int offset(int first_offset, int step, int piece) {
    const int element = apply<value_element>(piece % values);
    return advance_offset<Tile>(first_offset, piece / values * Waves * mma_rows + element / depth,
                                step * depth + element % depth);
  }

  template <int Instruction, int Part, bool Negate = false>
  [[nodiscard]] CK_DEVICE Input input(int repeat) const {
    const std::uint32_t sign = Part == 1 && Negate != conjugate ? 1U << 31 : 0;
    Input result;
    CK_UNROLL
    for (int i = 0; i < values; ++i) {
      const auto part = bit_cast<Vec<Real, parts>>(pieces[repeat * values + i])[Part];
      const auto words = bit_cast<Vec<std::uint32_t, 2>>(static_cast<double>(part));
      result[2 * i] = words[0];
      result[2 * i + 1] = words[1] ^ sign;
    }
    return result;
  }
};

struct MmaSync {
  static constexpr bool multiplies_doubles(MmaId id) { return mma_info(id).input == DataType::f64; }

  // Whether OrderedTile's swizzle stays within a line. If not, the tile is made K-major.
  static constexpr bool can_swizzle_line(int bytes) {
    return is_power_of_two(bytes) || bytes % 128 == 0;
  }

  template <WavePlan P, Operand Op, int Rows, class T = TypeOf<P.lds_type>>
  using Tile = std::conditional_t<
      multiplies_doubles(P.mma),
      OrderedTile<T, Rows, P.tile.k, Op.order != Major::mn || !can_swizzle_line(Rows * sizeof(T))>,
      KMajorTile<T, Rows, P.tile.k, P.planes>>;

  // For a 16-byte read, LDS serves two rows at once, four lanes each. If one row spans all banks,
  // its lanes take every other chunk, and the swizzle sends the second row to the chunks between.
  // Scales and narrow fragments need a step's k to be consecutive.
  static constexpr int interleave(const WavePlan& plan) {
    const bool is_plain = !plan.scales_in_loop() && !plan.a.stays_narrow && !plan.b.stays_narrow;
    return is_plain && plan.tile.k * info(plan.lds_type).bytes >= 128 ? 2 : 1;
  }
  template <WavePlan P, concepts::Tile T, Side S, int Waves>
  using Fragment =
      std::conditional_t<multiplies_doubles(P.mma), ElementFragment<T, P.mma, S, Waves>,
                         ChunkFragment<T, P.mma, S, Waves, interleave(P), P.step>>;
  static constexpr int step_depth(const WavePlan& plan) {
    const int bytes = info(plan.lds_type).bytes;
    return multiplies_doubles(plan.mma) ? mma_info(plan.mma).k
                                        : chunk_step_depth(mma_info(plan.mma), bytes);
  }

  static constexpr bool can_load_directly(const WavePlan& plan) {
    if (multiplies_doubles(plan.mma)) {
      return plan.a.type == plan.lds_type && is_power_of_two(plan.tile.m) &&
             is_power_of_two(plan.tile.n);
    }
    return plan.copies_unchanged() && plan.a.order == Major::k && plan.b.order == Major::k;
  }

  // Many waves share a multiprocessor. On an H200, most of these kernels are faster with bursts.
  static constexpr bool spreads_accesses = false;
  // mma.sync reaches less than half of the chip's peak for 16-bit types.
  static constexpr FamilyCosts costs{.peak = &PeakRates::fp16, .bytes_at_peak = 0.9};
};

namespace mma_sync_rows {
using enum Inputs;
using enum Layouts;
using enum Target;

// clang-format off
inline constexpr TableRow table[] = {
    {.inputs = bits16, .targets = sm_90,
     .config = {.tile = {128, 128, 32}, .waves = {4, 2}, .direct = true, .ping_pong = true}},
    {.inputs = bits16, .targets = sm_90, .layouts = both_k_major,
     .config = {.tile = {16, 16, 256}, .waves = {1, 1, 4}, .stages = 3, .direct = true, .occupancy = 3}},
    {.inputs = bits16, .targets = sm_90,
     .config = {.tile = {128, 128, 32}, .waves = {4, 2}, .aligned = false}},
    {.inputs = bits16, .targets = sm_90,
     .config = {.tile = {64, 64, 32}, .waves = {2, 2}, .stages = 1, .aligned = false, .occupancy = 4}},
    {.inputs = bits16, .targets = sm_90,
     .config = {.tile = {32, 32, 64}, .waves = {2, 2}, .stages = 1, .aligned = false, .occupancy = 5}},
    {.inputs = bits16, .targets = sm_90,
     .config = {.tile = {16, 16, 256}, .waves = {1, 1, 8}, .stages = 1, .aligned = false, .occupancy = 2}},

    {.inputs = converted, .targets = sm_90,
     .config = {.tile = {32, 32, 32}, .waves = {2, 2}, .stages = 1, .aligned = false}},

    {.inputs = widened, .targets = sm_90,
     .config = {.tile = {64, 128, 64}, .waves = {1, 4}, .stages = 3, .direct = true, .occupancy = 2}},
    {.inputs = widened, .targets = sm_90, .weight_bits = 4,
     .config = {.tile = {32, 64, 256}, .waves = {1, 2, 2}, .occupancy = 2}},
    {.inputs = widened, .targets = sm_90, .weight_bits = 8,
     .config = {.tile = {32, 64, 128}, .waves = {1, 4}, .stages = 4, .direct = true, .occupancy = 3}},
    {.inputs = widened, .targets = sm_90, .weight_bits = 4,
     .config = {.tile = {16, 64, 256}, .waves = {1, 2, 2}, .occupancy = 3}},
    {.inputs = widened, .targets = sm_90, .weight_bits = 4,
     .config = {.tile = {16, 64, 256}, .waves = {1, 2, 2}, .occupancy = 4}},
    {.inputs = widened, .targets = sm_90, .weight_bits = 4,
     .config = {.tile = {16, 32, 512}, .waves = {1, 2, 4}, .occupancy = 2}},
    {.inputs = widened, .targets = sm_90, .weight_bits = 8,
     .config = {.tile = {16, 64, 128}, .waves = {1, 2, 2}, .occupancy = 4}},
    {.inputs = widened, .targets = sm_90, .weight_bits = 8,
     .config = {.tile = {16, 32, 256}, .waves = {1, 2, 2}, .stages = 4, .direct = true, .occupancy = 3}},
    {.inputs = widened, .targets = sm_90,
     .config = {.tile = {8, 64, 256}, .waves = {1, 2, 2}, .occupancy = 4}},
    {.inputs = widened, .targets = sm_90, .weight_bits = 8,
     .config = {.tile = {8, 32, 256}, .waves = {1, 2, 2}, .stages = 4, .direct = true, .occupancy = 4}},
    {.inputs = widened, .targets = sm_90, .weight_bits = 8,
     .config = {.tile = {8, 16, 512}, .waves = {1, 1, 4}, .stages = 3, .direct = true, .occupancy = 4}},
    {.inputs = widened, .targets = sm_90,
     .config = {.tile = {32, 32, 32}, .waves = {2, 2}, .stages = 1, .aligned = false}},

    {.inputs = scaled_float8, .targets = sm_90,
     .config = {.tile = {8, 64, 256}, .waves = {1, 2, 2}, .occupancy = 4}},
    {.inputs = scaled_float8, .targets = sm_90,
     .config = {.tile = {8, 32, 512}, .waves = {1, 1, 4}, .occupancy = 3}},
    {.inputs = scaled_float8, .targets = sm_90,
     .config = {.tile = {8, 16, 1024}, .waves = {1, 1, 4}, .stages = 3, .direct = true, .occupancy = 3}},
    {.inputs = scaled_float8, .targets = sm_90,
     .config = {.tile = {32, 32, 64}, .waves = {2, 2}, .stages = 1, .aligned = false}},

    {.inputs = float8, .targets = sm_90,
     .config = {.tile = {32, 32, 64}, .waves = {2, 2}, .stages = 1, .aligned = false}},

    {.inputs = int8, .targets = sm_90,
     .config = {.tile = {128, 128, 128}, .waves = {4, 2}, .stages = 1}},
    {.inputs = int8, .targets = sm_90,
     .config = {.tile = {32, 32, 256}, .waves = {2, 1}, .stages = 1}},
    {.inputs = int8, .targets = sm_90,
     .config = {.tile = {64, 64, 64}, .waves = {2, 2}, .aligned = false}},

    {.inputs = f32, .targets = sm_90,
     .config = {.tile = {128, 128, 32}, .waves = {2, 4}, .stages = 1, .precision = Precision::tf32}},
    {.inputs = f32, .targets = sm_90,
     .config = {.tile = {64, 64, 32}, .waves = {2, 2}, .stages = 3, .direct = true, .family = Family::mma_sync, .occupancy = 4}},
    {.inputs = f32, .targets = sm_90,
     .config = {.tile = {64, 64, 16}, .waves = {2, 2}, .stages = 3, .direct = true, .family = Family::mma_sync, .occupancy = 4}},
    {.inputs = f32, .targets = sm_90,
     .config = {.tile = {32, 32, 32}, .waves = {2, 2}, .stages = 3, .direct = true, .family = Family::mma_sync, .occupancy = 6}},
    {.inputs = f32, .targets = sm_90,
     .config = {.tile = {32, 16, 64}, .waves = {2, 1, 2}, .stages = 3, .direct = true, .family = Family::mma_sync, .occupancy = 6}},
    {.inputs = f32, .targets = sm_90,
     .config = {.tile = {16, 16, 64}, .waves = {2, 1, 2}, .stages = 3, .direct = true, .family = Family::mma_sync, .occupancy = 8}},
    {.inputs = f32, .targets = sm_90,
     .config = {.tile = {64, 64, 16}, .waves = {2, 2}, .family = Family::mma_sync, .aligned = false, .occupancy = 3}},
    {.inputs = f32, .targets = sm_90,
     .config = {.tile = {24, 32, 16}, .stages = 1, .family = Family::mma_sync, .aligned = false, .occupancy = 4}},
    {.inputs = f32, .targets = sm_90,
     .config = {.tile = {16, 16, 16}, .stages = 1, .family = Family::mma_sync, .aligned = false, .occupancy = 8}},
    {.inputs = f32, .targets = sm_90,
     .config = {.tile = {8, 16, 16}, .stages = 1, .family = Family::mma_sync, .aligned = false, .occupancy = 8}},

    {.inputs = f64, .targets = sm_90,
     .config = {.tile = {64, 64, 16}, .waves = {2, 2}, .stages = 3, .direct = true, .occupancy = 4}},
    {.inputs = f64, .targets = sm_90,
     .config = {.tile = {64, 32, 16}, .waves = {2, 2}, .stages = 3, .direct = true, .occupancy = 5}},
    {.inputs = f64, .targets = sm_90,
     .config = {.tile = {32, 32, 16}, .waves = {2, 2}, .stages = 3, .direct = true, .occupancy = 7}},
    {.inputs = f64, .targets = sm_90,
     .config = {.tile = {32, 32, 32}, .waves = {2, 1, 2}, .stages = 3, .direct = true, .occupancy = 4}},
    {.inputs = f64, .targets = sm_90,
     .config = {.tile = {16, 16, 64}, .waves = {2, 1, 2}, .stages = 3, .direct = true, .occupancy = 4}},
    {.inputs = f64, .targets = sm_90,
     .config = {.tile = {32, 32, 16}, .waves = {2, 2}, .stages = 1, .aligned = false, .occupancy = 6}},
    {.inputs = f64, .targets = sm_90,
     .config = {.tile = {24, 32, 8}, .stages = 1, .aligned = false, .occupancy = 4}},
    {.inputs = f64, .targets = sm_90,
     .config = {.tile = {16, 16, 16}, .stages = 1, .aligned = false, .occupancy = 7}},
    {.inputs = f64, .targets = sm_90,
     .config = {.tile = {8, 16, 8}, .stages = 1, .aligned = false, .occupancy = 8}},

    {.inputs = c32, .targets = sm_90,
     .config = {.tile = {64, 32, 16}, .waves = {2, 2}, .stages = 3, .direct = true, .family = Family::mma_sync, .occupancy = 3}},
    {.inputs = c32, .targets = sm_90,
     .config = {.tile = {32, 32, 16}, .waves = {2, 2}, .stages = 3, .direct = true, .family = Family::mma_sync, .occupancy = 5}},
    {.inputs = c32, .targets = sm_90,
     .config = {.tile = {32, 16, 32}, .waves = {2, 1, 2}, .stages = 3, .direct = true, .family = Family::mma_sync, .occupancy = 5}},
    {.inputs = c32, .targets = sm_90,
     .config = {.tile = {16, 16, 32}, .waves = {2, 1, 2}, .stages = 3, .direct = true, .family = Family::mma_sync, .occupancy = 6}},
    {.inputs = c32, .targets = sm_90,
     .config = {.tile = {32, 32, 16}, .waves = {2, 1}, .stages = 1, .family = Family::mma_sync, .aligned = false, .occupancy = 6}},
    {.inputs = c32, .targets = sm_90,
     .config = {.tile = {24, 32, 8}, .waves = {1, 2}, .stages = 1, .family = Family::mma_sync, .aligned = false, .occupancy = 8}},
    {.inputs = c32, .targets = sm_90,
     .config = {.tile = {16, 16, 16}, .stages = 1, .family = Family::mma_sync, .aligned = false, .occupancy = 4}},
    {.inputs = c32, .targets = sm_90,
     .config = {.tile = {8, 16, 8}, .stages = 1, .family = Family::mma_sync, .aligned = false, .occupancy = 8}},

    {.inputs = c64, .targets = sm_90,
     .config = {.tile = {64, 64, 8}, .waves = {2, 2}, .stages = 3, .direct = true, .occupancy = 2}},
    {.inputs = c64, .targets = sm_90,
     .config = {.tile = {64, 32, 8}, .waves = {2, 2}, .stages = 4, .direct = true, .occupancy = 3}},
    {.inputs = c64, .targets = sm_90,
     .config = {.tile = {32, 32, 16}, .waves = {2, 2}, .stages = 3, .direct = true, .occupancy = 4}},
    {.inputs = c64, .targets = sm_90,
     .config = {.tile = {32, 16, 16}, .waves = {2, 1, 2}, .stages = 3, .direct = true, .occupancy = 5}},
    {.inputs = c64, .targets = sm_90,
     .config = {.tile = {16, 16, 32}, .waves = {2, 1, 2}, .stages = 3, .direct = true, .occupancy = 4}},
    {.inputs = c64, .targets = sm_90,
     .config = {.tile = {16, 16, 32}, .waves = {2, 1, 4}, .aligned = false, .occupancy = 2}},
    {.inputs = c64, .targets = sm_90,
     .config = {.tile = {24, 32, 8}, .waves = {1, 2}, .stages = 1, .aligned = false, .occupancy = 7}},
    {.inputs = c64, .targets = sm_90,
     .config = {.tile = {16, 16, 8}, .stages = 1, .aligned = false, .occupancy = 4}},
    {.inputs = c64, .targets = sm_90,
     .config = {.tile = {8, 16, 8}, .stages = 1, .aligned = false, .occupancy = 6}},
};
// clang-format on
}  // namespace mma_sync_rows

}  // namespace ck::inline v1::detail
