// The block product of operands that have scales. The main loops use it as they do a BlockProduct.
//
// No step of it spans two blocks of scales. Its instructions multiply the elements unscaled, into
// temporary accumulators, and vector instructions add those to the totals, times the scales. So no
// element is rounded, whatever its scale. CDNA 4's scaled MFMA does all of that by itself, and
// scales that are folded into the elements leave nothing to do but read them.
#pragma once

#include "ck/tile/block_product.hpp"
#include "ck/tile/scale_fragment.hpp"

namespace ck::inline v1::detail {

// OfA and OfB each name the ScaleFragments of an operand's Scales and Parameters, and the offsets
// of their tiles in a stage of scales.
template <class Product, class OfA, class OfB, bool Mx>
class ScaledProduct {
  using Mma = typename Product::Instruction;
  using D = typename Mma::D;
  static constexpr int n_repeats = Product::n_repeats, waves_k = Product::waves_k;
  static constexpr bool is_folded = OfA::folds || OfB::folds;

 public:
  static constexpr int steps = Product::steps, m_repeats = Product::m_repeats;
  static constexpr int reads_per_step = Product::reads_per_step,
                       mmas_per_step = Product::mmas_per_step;
  static constexpr bool fills_matrix_registers = Product::fills_matrix_registers;

  struct Fragments : Product::Fragments {
    typename OfA::Scales scales_a;
    typename OfB::Scales scales_b;
  };

  CK_DEVICE explicit ScaledProduct(int thread) : product_(thread) {
    const auto [lane, wave_m, wave_n, wave_k] = typename Product::Place(thread);
    a_ = offsets_of<OfA>(lane, wave_m, wave_k);
    b_ = offsets_of<OfB>(lane, wave_n, wave_k);
  }

  // Reads the share of a step's scales that goes with the same pieces of its fragments.
  template <int First = 0, int Last = reads_per_step>
  CK_DEVICE void read_scales(Fragments& fragments, const std::byte* stage, int step) const {
    read_side<OfB, First, Last>(fragments.scales_b, fragments.b[0], stage, b_, step * waves_k);
    read_side<OfA, First, Last>(fragments.scales_a, fragments.a[0], stage, a_, step * waves_k);
  }

  template <int First = 0, int Last = reads_per_step>
  CK_DEVICE void read(Fragments& fragments, const std::byte* a, const std::byte* b,
                      int step) const {
    product_.template read<First, Last>(fragments, a, b, step);
  }

  CK_DEVICE static void await(const Fragments& fragments) { Product::await(fragments); }

  template <int First, int Last>
  CK_DEVICE void multiply(const Fragments& fragments) {
    if constexpr (is_folded) {
      product_.template multiply<First, Last>(fragments);
    } else if constexpr (Mx || (arch::needs_interleaving && !arch::is_unoptimised &&
                                Mma::family != Family::dl)) {
      multiply_in_order<First * n_repeats * per_pair, Last * n_repeats * per_pair>(fragments);
    } else if constexpr (First < Last) {
      D sums[1][n_repeats] = {};
      Product::template multiply_parts<First, First + 1, 0, 0>(sums, fragments.a[0],
                                                               fragments.b[0]);
      CK_UNROLL
      for (int j = 0; j < n_repeats; ++j)
        add_scaled<0, Mma::d_values>(fragments, First, j, sums[0][j]);
      multiply<First + 1, Last>(fragments);
    }
  }

  // Each accumulator takes all of its step's MMAs in a row. Its sums are scaled in the gaps between
  // later MMAs, once they are complete.
  template <int First, int Last>
  CK_DEVICE void multiply_in_order(const Fragments& fragments) {
    static_for<Last - First>([&](auto index) CK_INLINE {
      constexpr int mma = First + index.value, pair = mma / per_pair;
      constexpr int i = pair / n_repeats, j = pair % n_repeats;
      const auto& a = fragments.a[0];
      const auto& b = fragments.b[0];
      if constexpr (Mx) {
        using A = typename std::remove_cvref_t<decltype(a)>::Element;
        using B = typename std::remove_cvref_t<decltype(b)>::Element;
        arch::multiply_mx<B, A>(product_.accumulators(i, j), b.input(j), a.input(i),
                                fragments.scales_b.of(j, 0), fragments.scales_a.of(i, 0));
        product_.template hold<0, i, j>();
      } else if constexpr (is_folded) {
        product_.template multiply_in_order<mma, mma + 1>(fragments);
      } else {
        D& sums = sums_[pair % in_flight];
        if constexpr (mma % per_pair == 0) sums = D{};
        arch::multiply_one<Mma::id>(sums, b.template input<mma % per_pair, 0>(j),
                                    a.template input<mma % per_pair, 0>(i));
        arch::schedule_fence();
        constexpr int end = mma + 1 == mmas_per_step ? mmas_per_step : mma - lag + 1;
        add_shares<max_of(mma - lag, 0), end>(fragments);
        arch::schedule_fence();
      }
    });
  }

  template <EpilogueTile Tile, int Repeat, int Factor>
  CK_DEVICE void write_m_repeat(std::byte* lds, NoFactors /*none*/) const {
    product_.template write_m_repeat<Tile, Repeat, Factor>(lds);
  }

 private:
  // The MMAs of one accumulator in a step. With each of the first few goes a share of its values,
  // which is scaled `lag` MMAs later. Fewer shares free its temporary registers sooner.
  static constexpr int per_pair = mmas_per_step / (m_repeats * n_repeats);
  static constexpr int shares = per_pair >= 8 ? per_pair - 2 : per_pair;
  static constexpr int lag = per_pair + 2, in_flight = ceil_div(lag, per_pair) + 1;

  struct Offsets {
    int scales, parameters;
  };

  template <class Of>
  CK_DEVICE static Offsets offsets_of(int lane, int wave, int step) {
    return {Of::scales_offset + Of::Scales::first_offset(lane, wave, step),
            Of::parameters_offset + Of::Parameters::first_offset(lane, wave, step)};
  }

  template <class Of, int First, int Last, class Fragment>
  CK_DEVICE static void read_side(typename Of::Scales& scales, [[maybe_unused]] Fragment& fragment,
                                  const std::byte* stage, Offsets offsets, int step) {
    constexpr int reads = Of::Scales::reads;
    constexpr int last = Last == reads_per_step ? reads : Last * reads / max_of(reads_per_step, 1);
    scales.template read<First * reads / max_of(reads_per_step, 1), last>(stage + offsets.scales,
                                                                          step);
    if constexpr (Of::Parameters::reads != 0 && First == 0) {
      typename Of::Parameters parameters;
      parameters.template read<0, Of::Parameters::reads>(stage + offsets.parameters, step);
      fragment.set_parameters(parameters);
    }
  }

  template <int First, int Last>
  CK_DEVICE void add_shares([[maybe_unused]] const Fragments& fragments) {
    if constexpr (First < Last) {
      constexpr int pair = First / per_pair, share = First % per_pair;
      constexpr int values = Mma::d_values;
      add_scaled<min_of(share * values / shares, values),
                 min_of((share + 1) * values / shares, values)>(
          fragments, pair / n_repeats, pair % n_repeats, sums_[pair % in_flight]);
      add_shares<First + 1, Last>(fragments);
    }
  }

  // The scales are multiplied first, so that a very large and a very small one can cancel. The FMAs
  // must not be paired: on CDNA, an instruction on two floats cannot run beside an MFMA.
  template <int First, int Last>
  CK_DEVICE void add_scaled(const Fragments& fragments, int i, int j, const D& sums) {
    D& totals = product_.accumulators(i, j);
    CK_UNROLL
    for (int value = First; value < Last; ++value) {
      const float scale = fragments.scales_a.of(i, value) * fragments.scales_b.of(j, value);
      totals[value] = arch::as_it_is(multiply_add<float>(sums[value], scale, totals[value]));
    }
  }

  Product product_;
  Offsets a_, b_;
  D sums_[in_flight];
};

}  // namespace ck::inline v1::detail
