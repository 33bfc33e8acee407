// One consumer warpgroup's share of the product of a stage, and the scales of its sums.
#pragma once

#include "ck/arch/nvidia/wgmma.hpp"
#include "ck/kernel/hopper/ring.hpp"
#include "ck/tile/convert_and_store.hpp"

namespace ck::inline v1::detail {

template <HopperPlan P>
class WgmmaProduct {
  using R = Ring<P>;
  using A = typename R::A;
  using B = typename R::B;
  static constexpr bool transposes = P.transposes();
  static constexpr int strips = P.strips(), per_strip = P.wgmma_cols() / 2;
  static constexpr int mma_k = 32 / sizeof(typename R::Element);  // One wgmma takes 32 bytes of K.

 public:
  using Strip = AccumulatorOf<typename R::Element>[per_strip];

  // The share begins at this row and column of the tile.
  CK_DEVICE WgmmaProduct(std::uint32_t ring, int row, int col)
      : a_(descriptor<A>(ring + A::descriptor_offset(row, 0))),
        b_(descriptor<B>(ring + A::bytes + B::descriptor_offset(col, 0))) {}

  // Starts the wgmmas of Count strips from First on. If `accumulate` is 0, they overwrite the sums.
  template <int First, int Count>
  CK_DEVICE void multiply(Strip* sums, typename R::Cursor at, int accumulate) const {
    const std::uint64_t a = arch::advance_descriptor(a_, at.offset());
    const std::uint64_t b = arch::advance_descriptor(b_, at.offset());
    arch::wgmma_begin();
    CK_UNROLL
    for (int product = 0; product < (A::planes == 1 ? 1 : split_products); ++product) {
      const PlanePair planes = A::planes == 1 ? PlanePair{} : split_product(product);
      CK_UNROLL
      for (int k = 0; k < R::tile_k; k += mma_k) {
        CK_UNROLL
        for (int i = 0; i < Count; ++i) {
          const int start = (First + i) * wgmma_rows;
          const auto of_a = arch::advance_descriptor(
              a, planes.a * A::plane_bytes + A::descriptor_offset(transposes ? 0 : start, k));
          const auto of_b = arch::advance_descriptor(
              b, planes.b * B::plane_bytes + B::descriptor_offset(transposes ? start : 0, k));
          arch::wgmma<typename R::Element, !A::k_major, !B::k_major>(
              sums[i], transposes ? of_b : of_a, transposes ? of_a : of_b,
              product + k == 0 ? accumulate : 1);
        }
      }
    }
    arch::wgmma_commit();
  }

  // Waits for all wgmmas, which write so many strips.
  template <int Count>
  CK_DEVICE static void wait(Strip* sums) {
    arch::wgmma_wait<0>();
    CK_UNROLL
    for (int i = 0; i < Count * per_strip; ++i) arch::pin(sums[i / per_strip][i % per_strip]);
  }

 private:
  template <class Tile>
  CK_DEVICE static std::uint64_t descriptor(std::uint32_t address) {
    return arch::wgmma_descriptor(address, Tile::line_bytes,
                                  Tile::k_major ? 0 : Tile::subtile_bytes);
  }

  std::uint64_t a_, b_;  // The descriptors of stage 0.
};

// What a lane needs of a stage's scales. Rows and columns here are wgmma's: see
// register_epilogue.hpp for those that a lane holds.
template <HopperPlan P>
class WgmmaScales {
  static constexpr bool transposes = P.transposes();
  static constexpr ScaleTile rows = P.scale_tile(!transposes), cols = P.scale_tile(transposes);
  static constexpr int strips = P.strips(), wgmma_cols = P.wgmma_cols(),
                       start_of_b = P.scale_tile(true).bytes();
  static constexpr bool has_rows = rows.entries != 0, has_cols = cols.entries != 0;
  static constexpr int row_group = rows.group, col_group = cols.group;
  // One read serves so many columns: with a pair of scales, or with their common one.
  static constexpr int read_cols = col_group == 1 ? 8 : std::gcd(col_group, wgmma_cols);
  using OfCols = Vec<float, col_group == 1 ? 2 : 1>;

 public:
  // The warp's first strip begins at this row and column of the tile.
  CK_DEVICE WgmmaScales(int row, int col, int lane)
      : row_((transposes ? col : row) + lane / 4), col_((transposes ? row : col) + lane % 4 * 2) {}

  CK_DEVICE void read(const std::byte* stage) {
    const std::byte* const of_rows = stage + (transposes ? start_of_b : 0);
    const std::byte* const of_cols = stage + (transposes ? 0 : start_of_b);
    CK_UNROLL
    for (int i = 0; has_rows && i < 2 * strips; ++i) {
      rows_[i] = arch::lds_load<float>(of_rows +
                                       4 * entry<row_group>(row_, i / 2 * wgmma_rows + i % 2 * 8));
    }
    CK_UNROLL
    for (int i = 0; has_cols && i < wgmma_cols / read_cols; ++i) {
      cols_[i] = arch::lds_load<OfCols>(of_cols + 4 * entry<col_group>(col_, i * read_cols));
    }
  }

  // For one of a strip's accumulators.
  [[nodiscard]] CK_DEVICE float of(int strip, int index) const {
    return (has_rows ? rows_[2 * strip + index / 2 % 2] : 1) *
           (has_cols ? cols_[index / 4 * 8 / read_cols][col_group == 1 ? index % 2 : 0] : 1);
  }

 private:
  template <int Group>
  CK_DEVICE static unsigned entry(unsigned own, int further) {
    return further / Group + (own + further % Group) / Group;
  }

  unsigned row_, col_;
  float rows_[2 * strips];
  OfCols cols_[wgmma_cols / read_cols];
};

}  // namespace ck::inline v1::detail
