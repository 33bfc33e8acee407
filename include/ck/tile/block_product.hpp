// The product of two LDS tiles, shared out among a workgroup's waves, in their accumulators.
#pragma once

#include "ck/arch/arch.hpp"
#include "ck/tile/fragment.hpp"
#include "ck/tile/slab.hpp"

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
  using FragmentA = Fragment<TileA, Id, mma_info(Id).b, mma_rows, WavesM>;
  using FragmentB = Fragment<TileB, Id, mma_info(Id).a, mma_cols, WavesN>;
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
  static constexpr int reads_per_step = FragmentA::reads + FragmentB::reads;
  static constexpr int instructions_per_band =
      parts * parts * FragmentA::instructions * col_repeats;

  struct Fragments {
    FragmentA a;
    FragmentB b;
  };

  CK_DEVICE explicit BlockProduct(int thread)
      : lane_(static_cast<int>(static_cast<unsigned>(thread) % wave_size)),
        wave_(static_cast<unsigned>(thread) / wave_size),
        a_offset_(FragmentA::first_offset(lane_, wave_m(), wave_k() * FragmentA::depth)),
        b_offset_(FragmentB::first_offset(lane_, wave_n(), wave_k() * FragmentA::depth)) {
    static_for<bands>([&](auto band) { pin_band<band.value>(); });
  }

  CK_DEVICE void read(Fragments& fragments, const std::byte* a, const std::byte* b,
                      int step) const {
    fragments.b.read(b, b_offset_, step * WavesK * FragmentA::depth);
    fragments.a.read(a, a_offset_, step * WavesK * FragmentA::depth);
  }

  // Adds one step's products to bands First up to Last.
  template <int First, int Last>
  CK_DEVICE void multiply(const Fragments& fragments) {
    if constexpr (First < Last) {
      multiply_parts<First, Last, 0, 0>(fragments);
      if constexpr (parts == 2) {
        multiply_parts<First, Last, 0, 1>(fragments);
        multiply_parts<First, Last, 1, 1>(fragments);
        multiply_parts<First, Last, 1, 0>(fragments);
      }
    }
  }

  // Writes one band into a slab of a whole number of bands.
  template <Slab S, int Band>
  CK_DEVICE void write_band(std::byte* slab) {
    pin_band<Band>();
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
        }
        const int offset = slab_offset<S>(wave_k(), row + apply<value_row>(first),
                                          col + j * WavesN * mma_cols + apply<value_col>(first));
        arch::lds_store(slab + offset, values);
      }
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
  template <int Band>
  CK_DEVICE void pin_band() {
    if constexpr (Op::family == Family::xdl && sizeof(sums_) >= 128 * sizeof(float) &&
                  WavesM * WavesN * WavesK <= 4) {
      CK_UNROLL
      for (int i = 0; i < parts * col_repeats; ++i) {
        arch::keep_in_matrix_registers(sums_[i % parts][Band][i / parts]);
      }
    }
  }

  // A complex product is four real ones; the two imaginary parts give a negative real term.
  template <int First, int Last, int PartA, int PartB>
  CK_DEVICE void multiply_parts(const Fragments& fragments) {
    typename FragmentA::Operand a[FragmentA::instructions][Last - First];
    typename FragmentB::Operand b[FragmentB::instructions][col_repeats];
    fragments.a.template unpack<First, PartA, PartA + PartB == 2>(a);
    fragments.b.template unpack<0, PartB>(b);
    arch::outer_product<Id>(sums_[PartA ^ PartB] + First, b, a);
  }

  int lane_;
  unsigned wave_;
  int a_offset_;
  int b_offset_;
  typename Op::D sums_[parts][bands][col_repeats] = {};
};

}  // namespace ck::inline v1::detail
