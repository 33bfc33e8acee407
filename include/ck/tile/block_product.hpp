// The product of two LDS tiles, shared out among a workgroup's waves, in their accumulators.
#pragma once

#include "ck/arch/arch.hpp"
#include "ck/tile/dot_fragment.hpp"
#include "ck/tile/element_fragment.hpp"
#include "ck/tile/fragment.hpp"
#include "ck/tile/slab.hpp"
#include "ck/tile/staging.hpp"

namespace ck::inline v1::detail {

// Our A goes in as the instruction's B and the reverse. AMD's instructions give each lane a run
// down a column of D, which then is a run along a row of our output.
template <class TileA, class TileB, MmaId Id, int WavesM, int WavesN, int WavesK>
class BlockProduct {
  using T = typename TileA::Element;
  using Op = arch::Operands<Id>;
  static constexpr int wave_size = mma_info(Id).wave();
  static constexpr int mma_rows = mma_info(Id).n;
  static constexpr int mma_cols = mma_info(Id).m;
  template <class Tile, LaneMap Map, int Extent, int Waves>
  using FragmentOf =
      std::conditional_t<Op::family == Family::dl, DotFragment<Tile, Id, Map, Extent, Waves>,
                         std::conditional_t<reads_by_element(mma_info(Id)),
                                            ElementFragment<Tile, Id, Map, Extent, Waves>,
                                            Fragment<Tile, Id, Map, Extent, Waves>>>;
  using FragmentA = FragmentOf<TileA, mma_info(Id).b, mma_rows, WavesM>;
  using FragmentB = FragmentOf<TileB, mma_info(Id).a, mma_cols, WavesN>;
  static constexpr int planes = TileA::planes;
  static constexpr int parts = is_complex_v<T> ? 2 : 1;
  static constexpr int col_repeats = FragmentB::repeats;

  static constexpr Layout lane_row = mma_info(Id).d.lanes.col(mma_rows);
  static constexpr Layout lane_col = mma_info(Id).d.lanes.row(mma_rows);
  static constexpr Layout value_row = mma_info(Id).d.values.col(mma_rows);
  static constexpr Layout value_col = mma_info(Id).d.values.row(mma_rows);
  // A slab keeps only the sums of one chunk together.
  static constexpr int run = min_of(value_col.modes[0].stride == 1 ? value_col.modes[0].extent : 1,
                                    chunk_bytes / int{sizeof(AccumulatorOf<T>)});

 public:
  using Accumulator = AccumulatorOf<T>;
  static constexpr int steps = TileA::depth / (WavesK * FragmentA::depth);
  // The output is `bands` bands of `band_rows` rows; every wave has a part of each.
  static constexpr int bands = FragmentA::repeats;
  static constexpr int band_rows = WavesM * mma_rows;
  static constexpr int reads_per_step = planes * (FragmentA::reads + FragmentB::reads);
  static constexpr int instructions_per_band =
      (planes == 1 ? parts * parts : split_products) * FragmentA::instructions * col_repeats;

  struct Fragments {
    FragmentA a[planes];
    FragmentB b[planes];
  };

  CK_DEVICE BlockProduct() : BlockProduct(arch::thread_index()) {}

  CK_DEVICE explicit BlockProduct(int thread)
      : lane_(static_cast<int>(static_cast<unsigned>(thread) % wave_size)),
        wave_(static_cast<unsigned>(thread) / wave_size),
        a_offset_(FragmentA::first_offset(lane_, wave_m(), wave_k())),
        b_offset_(FragmentB::first_offset(lane_, wave_n(), wave_k())) {
    pin();
  }

  CK_DEVICE void read(Fragments& fragments, const std::byte* a, const std::byte* b,
                      int step) const {
    CK_UNROLL
    for (int plane = 0; plane < planes; ++plane) {
      fragments.b[plane].read(b + plane * (TileB::bytes / planes), b_offset_, step * WavesK);
      fragments.a[plane].read(a + plane * (TileA::bytes / planes), a_offset_, step * WavesK);
    }
  }

  // Adds one step's products to bands First up to Last.
  template <int First, int Last>
  CK_DEVICE void multiply(const Fragments& fragments) {
    if constexpr (planes > 1) {
      static_for<Last - First>([&](auto i)
                                   CK_INLINE { multiply_split<First + i.value>(fragments); });
    } else if constexpr (First < Last) {
      const auto& a = fragments.a[0];
      const auto& b = fragments.b[0];
      multiply_parts<First, Last, 0, 0>(sums_[0] + First, a, b);
      if constexpr (parts == 2) {
        multiply_parts<First, Last, 0, 1>(sums_[1] + First, a, b);
        multiply_parts<First, Last, 1, 1>(sums_[0] + First, a, b);
        multiply_parts<First, Last, 1, 0>(sums_[1] + First, a, b);
      }
    }
  }

  // Writes one band into a slab of a whole number of bands.
  template <Slab S, int Band>
  CK_DEVICE void write_band(std::byte* slab) const {
    const int row = Band * band_rows % S.rows + wave_m() * mma_rows + apply<lane_row>(lane_);
    const int col = wave_n() * mma_cols + apply<lane_col>(lane_);
    CK_UNROLL
    for (int j = 0; j < col_repeats; ++j) {
      CK_UNROLL
      for (int first = 0; first < Op::d_values; first += run) {
        Vec<typename Op::Sum, run * parts> values;
        CK_UNROLL
        for (int i = 0; i < run * parts; ++i) {
          values[i] = sums_[i % parts][Band][j][first + i / parts];
          // Or the store would tie FMA's sums to aligned registers, in their operands' banks.
          if (Op::family == Family::dl && sizeof(typename Op::Input) == 4) values[i] += 0;
        }
        const int offset = slab_offset<S>(wave_k(), row + apply<value_row>(first),
                                          col + j * WavesN * mma_cols + apply<value_col>(first));
        arch::lds_store(slab + offset, values);
      }
    }
  }

  // Calls visit(row, col, sum) for each of this thread's sums.
  template <class F>
  CK_DEVICE void for_each_sum(const F& visit) const {
    static_assert(parts == 1 && WavesK == 1);
    CK_UNROLL
    for (int i = 0; i < bands * col_repeats * Op::d_values; ++i) {
      const int band = i / Op::d_values / col_repeats, j = i / Op::d_values % col_repeats;
      const int value = i % Op::d_values;
      visit(
          band * band_rows + wave_m() * mma_rows + apply<lane_row>(lane_) + apply<value_row>(value),
          (j * WavesN + wave_n()) * mma_cols + apply<lane_col>(lane_) + apply<value_col>(value),
          Accumulator{sums_[0][band][j][value]});
    }
  }

 private:
  [[nodiscard]] CK_DEVICE int wave_n() const { return static_cast<int>(wave_ % WavesN); }
  [[nodiscard]] CK_DEVICE int wave_m() const { return static_cast<int>(wave_ / WavesN % WavesM); }
  [[nodiscard]] CK_DEVICE int wave_k() const {
    return static_cast<int>(wave_ / (WavesN * WavesM) % WavesK);
  }

  // Accumulators that would crowd the fragments stay out of their way, where a wave has a SIMD
  // and both of its register files to itself.
  CK_DEVICE void pin() {
    if constexpr (Op::family == Family::xdl && sizeof(sums_) >= 128 * sizeof(float) &&
                  WavesM * WavesN * WavesK <= 4 && planes == 1) {
      CK_UNROLL
      for (int i = 0; i < bands * parts * col_repeats; ++i) {
        arch::keep_in_matrix_registers(
            sums_[i % parts][i / parts / col_repeats][i / parts % col_repeats]);
      }
    }
  }

  // A complex product is four real ones; the two imaginary parts give a negative real term.
  template <int First, int Last, int PartA, int PartB>
  CK_DEVICE static void multiply_parts(typename Op::D (*sums)[col_repeats], const FragmentA& of_a,
                                       const FragmentB& of_b) {
    typename FragmentA::Operand a[FragmentA::instructions][Last - First];
    typename FragmentB::Operand b[FragmentB::instructions][col_repeats];
    of_a.template unpack<First, PartA, PartA + PartB == 2>(a);
    of_b.template unpack<0, PartB>(b);
    arch::outer_product<Id>(sums, b, a);
  }

  // A step is summed apart, so that the long sum is rounded once for it and not six times, and to
  // nearest, which matrix instructions need not do.
  template <int Band>
  CK_DEVICE void multiply_split(const Fragments& fragments) {
    typename Op::D step[1][col_repeats] = {};
    static_for<split_products>([&](auto i) CK_INLINE {
      // A constant, or clang 20 indexes the fragments in scratch memory.
      constexpr PlanePair pair = split_product(decltype(i)::value);
      multiply_parts<Band, Band + 1, 0, 0>(step, fragments.a[pair.a], fragments.b[pair.b]);
    });
    CK_UNROLL
    for (int j = 0; j < col_repeats; ++j) {
      CK_UNROLL
      for (int i = 0; i < Op::d_values; ++i) sums_[0][Band][j][i] += step[0][j][i];
    }
  }

  int lane_;
  unsigned wave_;
  int a_offset_;
  int b_offset_;
  typename Op::D sums_[parts][bands][col_repeats] = {};
};

}  // namespace ck::inline v1::detail
