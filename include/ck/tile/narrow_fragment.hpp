// The fragments of a K-major tile that holds 8-bit or 4-bit elements as they are in memory. The
// tile's Element is a byte, so its depth counts bytes, and so does a fragment's.
#pragma once

#include "ck/tile/fragment.hpp"
#include "ck/tile/widen.hpp"

namespace ck::inline v1::detail {

// For an instruction on a 16-bit type. A lane reads the same elements as a ChunkFragment would in a
// step of so much K, and widens them in its registers. That may take a parameter for each of the
// lane's rows: the zero point of int4, or the scale of MXFP4 as a float.
template <concepts::Tile LdsTile, MmaId Id, Side S, int Waves, int StepK, bool HasParameters>
class WideningFragment {
  using Stored = typename LdsTile::Element;
  static constexpr int pack = info(data_type<Stored>).pack;
  using Lane = LaneShare<Id, S>;
  // What a lane reads of one row in a step.
  static constexpr int row_bytes = StepK / Lane::mma_k * Lane::k_per_lane / pack;
  static constexpr int piece_bytes = min_of(row_bytes, chunk_bytes),
                       pieces_per_row = row_bytes / piece_bytes;

 public:
  using Tile = LdsTile;
  using Element = TypeOf<mma_info(Id).input>;
  using Piece = Words<piece_bytes / 4>;
  using Input = Words<Lane::map.values.size() / 2>;
  static constexpr int waves = Waves;
  static constexpr int repeats = Tile::rows / (Waves * Lane::mma_rows);
  static constexpr int depth = StepK / pack;
  static constexpr int instructions = StepK / Lane::mma_k;
  static constexpr int reads = repeats * Lane::rows_per_lane * pieces_per_row;
  static constexpr int shrinkage = subnormal_shrinkage<Element, Stored>;

  Piece pieces[reads];
  std::uint32_t parameters[HasParameters ? repeats * Lane::rows_per_lane : 1];

  // From a ScaleFragment whose values are those rows.
  template <class Parameters>
  CK_DEVICE void set_parameters(const Parameters& given) {
    CK_UNROLL
    for (int i = 0; i < repeats * Lane::rows_per_lane; ++i)
      parameters[i] = given.of(i / Lane::rows_per_lane, i % Lane::rows_per_lane);
  }

  CK_HOST_DEVICE static constexpr int first_offset(int lane, int wave, int step) {
    return tile_offset<Tile>(wave * Lane::mma_rows + apply<Lane::lane_row>(lane),
                             step * depth + apply<Lane::lane_k_rank>(lane) * row_bytes);
  }

  CK_HOST_DEVICE static constexpr int offset(int first_offset, int step, int piece) {
    const int row = piece / pieces_per_row;
    return advance_offset<Tile>(first_offset,
                                row / Lane::rows_per_lane * Waves * Lane::mma_rows +
                                    row % Lane::rows_per_lane * Lane::second_row,
                                step * depth + piece % pieces_per_row * piece_bytes);
  }

  template <int Instruction, int Part, bool Negate = false>
  [[nodiscard]] CK_DEVICE Input input(int repeat) const {
    Input result;
    static_for<sizeof(Input) / 4>([&](auto word) CK_INLINE {
      constexpr int element =
          Instruction * Lane::k_per_lane + apply<Lane::value_k_index>(2 * word.value);
      constexpr int own_row = apply<Lane::value_row_index>(2 * word.value), byte = element / pack;
      const Piece& piece =
          pieces[(repeat * Lane::rows_per_lane + own_row) * pieces_per_row + byte / piece_bytes];
      constexpr int pair = element / 2 % (2 * pack);
      const std::uint32_t codes = piece[byte % piece_bytes / 4];
      const std::uint32_t parameter =
          HasParameters ? parameters[repeat * Lane::rows_per_lane + own_row] : default_zero_point;
      if constexpr (shrinkage > 1) {
        result[word.value] = widen_through_subnormals<Element, Stored, pair>(codes, parameter);
      } else if constexpr (HasParameters && std::is_same_v<Stored, float4_e2m1x2_t>) {
        result[word.value] = widen_mxfp4<pair>(codes, bit_cast<float>(parameter));
      } else {
        result[word.value] = widen_pair<Element, Stored, pair>(codes, parameter);
      }
    });
    return result;
  }
};

// For CDNA 4's scaled MFMA, which takes the elements as they are. A step is one instruction deep.
template <concepts::Tile LdsTile, int Waves>
class MxFragment {
  static constexpr DataType type = data_type<typename LdsTile::Element>;
  static constexpr int pack = info(type).pack, mma_rows = 16, mma_k = 128, chunks = 2 / pack;
  static constexpr Layout lane_element = mx_lane_map(type).lanes,
                          value_element = mx_lane_map(type).values;

 public:
  using Tile = LdsTile;
  using Element = typename Tile::Element;
  using Piece = Chunk;
  using Input = Words<4 * chunks>;
  static constexpr int waves = Waves;
  static constexpr int repeats = Tile::rows / (Waves * mma_rows);
  static constexpr int depth = mma_k / pack;
  static constexpr int instructions = 1;
  static constexpr int reads = repeats * chunks;

  Piece pieces[reads];

  CK_HOST_DEVICE static constexpr int first_offset(int lane, int wave, int step) {
    const int element = apply<lane_element>(lane);
    return tile_offset<Tile>(wave * mma_rows + element / mma_k,
                             step * depth + element % mma_k / pack);
  }

  CK_HOST_DEVICE static constexpr int offset(int first_offset, int step, int piece) {
    return advance_offset<Tile>(first_offset, piece / chunks * Waves * mma_rows,
                                step * depth + apply<value_element>(piece % chunks * chunk_bytes));
  }

  [[nodiscard]] CK_DEVICE Input input(int repeat) const {
    Input result;
    CK_UNROLL
    for (int i = 0; i < 4 * chunks; ++i) result[i] = pieces[repeat * chunks + i / 4][i % 4];
    return result;
  }
};

}  // namespace ck::inline v1::detail
