// The LDS tile, the copy and the fragment that a plan gives each operand, and the same for its
// scales.
#pragma once

#include "ck/kernel/wave/families.hpp"
#include "ck/tile/bank_swizzles.hpp"
#include "ck/tile/bypass.hpp"
#include "ck/tile/chunk_copy.hpp"
#include "ck/tile/narrow_fragment.hpp"
#include "ck/tile/packed_copy.hpp"
#include "ck/tile/scale_copy.hpp"
#include "ck/tile/scaled_product.hpp"
#include "ck/tile/unaligned_copy.hpp"

namespace ck::inline v1::detail {

// An operand as its family describes it, or as it is if it stays narrow. Of an operand in halves,
// the tile is that of one half.
template <WavePlan P, Side S>
struct FamilyParts {
  static constexpr Operand operand = S == Side::a ? P.a : P.b;
  static constexpr int rows = (S == Side::a ? P.tile.m : P.tile.n) / (operand.halves ? 2 : 1);
  static constexpr int waves = S == Side::a ? P.waves.m : P.waves.n;
  static constexpr Side side = S;
  static constexpr bool is_narrow = operand.stays_narrow;

  using Tile =
      std::conditional_t<is_narrow,
                         KMajorTile<TypeOf<operand.type>, rows, P.tile.k * operand.bits / 8>,
                         typename FamilyOf<P.family>::template Tile<P, operand, rows>>;
  static_assert(Tile::planes == P.planes, "this family's tile does not support Precision::split");
  template <concepts::Tile T>
  using FragmentOf = std::conditional_t<
      P.scaled_mma, MxFragment<T, waves>,
      std::conditional_t<is_narrow,
                         WideningFragment<T, P.mma, S, waves, P.step,
                                          operand.scales.has_zeros || P.folds_scales(operand)>,
                         typename FamilyOf<P.family>::template Fragment<P, T, S, waves>>>;

  // For a tile that takes swizzles. Direct loads write consecutive chunks, which never conflict.
  static constexpr Swizzles swizzles() {
    using Fragment = FragmentOf<Tile>;
    BankSwizzles banks(P.targets);
    banks.add(false, sizeof(typename Fragment::Piece),
              [](int lane) { return Fragment::first_offset(lane, 0, 0); });
    // A PackedCopy stores as if it had loaded the wide type along K.
    constexpr bool is_widened = operand.bits == 4 && !is_narrow;
    using Source = std::conditional_t<is_widened, TypeOf<operand.input>, ElementOf<operand>>;
    using AlongK = ChunkMap<Tile, Source, true, P.threads()>;
    using AlongRows = ChunkMap<Tile, Source, false, P.threads()>;
    if (!P.direct && operand.order != Major::mn)
      banks.add(true, AlongK::store_bytes, AlongK::first_store);
    if constexpr (operand.order != Major::k && !is_widened)
      banks.add(true, AlongRows::store_bytes, AlongRows::first_store);
    return banks.solve();
  }
};

// A KMajorTile or DotTile gets its swizzles here. The other tiles bring their own.
template <class Parts>
struct SwizzledTile : std::type_identity<typename Parts::Tile> {};

template <class Parts>
  requires(Parts::Tile::takes_swizzles)
struct SwizzledTile<Parts> {
  static constexpr Swizzles swizzles = Parts::swizzles();
  using type = typename Parts::Tile::template With<swizzles>;
};

template <class Tile, Operand Op, int Threads, bool Direct, bool InChunks>
constexpr auto copy_for() {
  if constexpr (InChunks) {
    return std::type_identity<ChunkCopy<Tile, Op, Threads, Direct>>{};
  } else if constexpr (Op.bits == 4) {
    return std::type_identity<PackedCopy<Tile, Op, Threads>>{};
  } else {
    return std::type_identity<UnalignedCopy<Tile, Op, Threads>>{};
  }
}

// The copy of one matrix.
template <WavePlan P, bool Bypasses, class Given>
struct MatrixCopy {
  static constexpr Operand operand = Given::operand;
  using Tile = typename SwizzledTile<Given>::type;
  using type = typename decltype(copy_for<Tile, operand, P.threads(), P.direct, P.aligned>())::type;
};

template <WavePlan P, class Given>
struct MatrixCopy<P, true, Given> {
  using Map = BypassMap<typename Given::template FragmentOf<typename Given::Tile>,
                        WavePlace<P.wave_size, P.waves.m, P.waves.n, P.waves.k>, Given::side>;
  using type = ChunkCopy<typename Given::Tile, Given::operand, P.threads(), false, Map>;
};

template <WavePlan P, Side S, bool Bypasses = P.bypasses_lds(S == Side::a),
          class Given = FamilyParts<P, S>,
          class OfOne = typename MatrixCopy<P, Bypasses, Given>::type>
struct OperandParts {
  using Copy = std::conditional_t<Given::operand.halves, HalvesCopy<OfOne>, OfOne>;
  using Tile = typename Copy::Tile;
  using Fragment =
      std::conditional_t<Bypasses, BypassFragment<typename Given::template FragmentOf<Tile>>,
                         typename Given::template FragmentOf<Tile>>;
};

// A's scales come first in a stage of scales.
template <WavePlan P, Side S>
struct ScaleParts {
  static constexpr Operand operand = S == Side::a ? P.a : P.b;
  static constexpr ScaleTile tile = P.scale_tile(S == Side::a);
  static constexpr int scales_offset = S == Side::a ? 0 : P.scale_tile(true).bytes();
  static constexpr bool folds = P.folds_scales(operand);
  static constexpr int parameters_offset = scales_offset + (folds ? 0 : tile.zeros_offset());

  // A lane needs the scales of its accumulators' rows or columns. The parameters of a
  // WideningFragment, and the scaled MFMA's scales, are those of the rows that it supplies.
  static constexpr ScaleMap map_for(bool accumulators) {
    const Mma& mma = mma_info(P.mma);
    const LaneMap supplied = lane_map_of(P.mma, S);
    const auto across = [&](Layout layout) {
      return S == Side::a ? layout.col(mma.n) : layout.row(mma.n);
    };
    return {
        .lane_row = accumulators ? across(mma.d.lanes) : supplied.lanes.row(mma.k),
        .value_row = accumulators ? across(mma.d.values) : supplied.values.row(mma.k).distinct(),
        .lane_block = P.scaled_mma || folds ? supplied.lanes.col(mma.k).compact() : Layout{},
        .mma_rows = instruction_rows(P.mma, S),
        .waves = S == Side::a ? P.waves.m : P.waves.n,
        .step_k = P.step,
        .block_k = operand.scales.k};
  }
  static constexpr ScaleMap scale_map = map_for(!P.scaled_mma), parameter_map = map_for(false);

  using Copy = ScaleCopyFor<tile, operand, P.threads()>;
  using Scales = std::conditional_t<
      tile.entries == 0 || folds, NoScaleFragment,
      ScaleFragment<std::conditional_t<P.scaled_mma, std::uint8_t, float>, tile, scale_map>>;
  using Parameters =
      std::conditional_t<tile.has_zeros || folds, ScaleFragment<std::uint32_t, tile, parameter_map>,
                         NoScaleFragment>;
};

template <WavePlan P>
using UnscaledProduct =
    BlockProduct<arch::Instruction<P.mma>, typename OperandParts<P, Side::a>::Fragment,
                 typename OperandParts<P, Side::b>::Fragment, P.waves.k, P.scales_sums()>;

template <WavePlan P>
using ProductFor = std::conditional_t<
    P.scales_in_loop(),
    ScaledProduct<UnscaledProduct<P>, ScaleParts<P, Side::a>, ScaleParts<P, Side::b>, P.scaled_mma>,
    UnscaledProduct<P>>;

}  // namespace ck::inline v1::detail
