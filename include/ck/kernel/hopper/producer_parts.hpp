// The copies that a plan gives a CopyingProducer for one operand, and for the scales of its sums.
#pragma once

#include "ck/kernel/hopper/decoding_copy.hpp"
#include "ck/kernel/hopper/ring.hpp"
#include "ck/tile/scale_copy.hpp"

namespace ck::inline v1::detail {

// Stands in for the copy of an operand that TMA loads.
struct NoCopy {
  struct Staged {};

  CK_DEVICE static void load(Staged& /*staged*/, int /*first_k*/, int /*depth*/) {}
  CK_DEVICE static void finish(Staged& /*staged*/, int /*depth*/) {}
  CK_DEVICE static void store(const Staged& /*staged*/, std::byte* /*tile*/) {}
};

// 4-bit elements are loaded in pairs, as the wave kernel loads those that stay narrow.
constexpr Operand as_loaded(Operand operand) {
  operand.stays_narrow = operand.bits == 4;
  return operand;
}

template <HopperPlan P, Side S>
class ProducerParts {
  using Tile = typename Ring<P>::template MatrixTile<S>;
  static constexpr Operand given = S == Side::a ? P.a : P.b;
  static constexpr int threads = P.team_threads();
  static constexpr bool by_tma = P.by_tma(given), decodes = P.decodes(given),
                        folds = P.folds_scales(given);
  static constexpr bool in_halves = given.halves;

 public:
  static constexpr Operand operand = as_loaded(given);
  static constexpr ScaleTile scale_tile = P.scale_tile(S == Side::a);
  using Scales = ScaleCopyFor<scale_tile, operand, threads>;

  // For a job whose tile begins at this row and k of the operand.
  template <class Argument>
  CK_DEVICE static auto copy(const Argument& argument, BatchIndex batch, int row, int k,
                             [[maybe_unused]] int thread) {
    [[maybe_unused]] const auto elements = argument.panel(batch, row, k);
    [[maybe_unused]] const auto scales = argument.scales(batch, row, k);
    if constexpr (by_tma) {
      return NoCopy{};
    } else if constexpr (!decodes) {
      using Copy = ChunkCopy<Tile, operand, threads>;
      return std::conditional_t<in_halves, HalvesCopy<Copy>, Copy>(elements, thread);
    } else {
      using Copy = DecodingCopy<Tile, operand, threads, folds>;
      if constexpr (in_halves) {
        return HalvesCopy<Copy>(
            {Copy::panel(elements.gate, scales.gate), Copy::panel(elements.up, scales.up)}, thread);
      } else {
        return Copy(Copy::panel(elements, scales), thread);
      }
    }
  }
};

}  // namespace ck::inline v1::detail
