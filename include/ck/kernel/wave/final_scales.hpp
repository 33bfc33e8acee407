// Scales that never change along K, such as those of each column of 8-bit weights. The main loop
// knows nothing of them: they multiply the sums on their way to the epilogue tile.
#pragma once

#include "ck/kernel/common/scheduler.hpp"
#include "ck/kernel/wave/operand_parts.hpp"

namespace ck::inline v1::detail {

template <WavePlan P, bool HasAny = P.has_final_scales()>
class FinalScales {
  using A = ScaleParts<P, Side::a>;
  using B = ScaleParts<P, Side::b>;
  static constexpr int first_byte = P.final_scales_offset(),
                       spare = P.scale_tiles_bytes() - 4 * P.threads();

 public:
  // What one lane needs of them.
  struct Factors {
    typename A::Scales a;
    typename B::Scales b;

    [[nodiscard]] CK_DEVICE float scaled(float sum, int m_repeat, int n_repeat, int value) const {
      return sum * (a.of(m_repeat, value) * b.of(n_repeat, value));
    }
  };

  // Starts to load them.
  template <class Operands>
  CK_DEVICE FinalScales(const Operands& operands, const Work& work, std::byte* lds, int thread)
      : a_(operands.a.scales(work.batch, work.row, 0), thread),
        b_(operands.b.scales(work.batch, work.col, 0), thread),
        lds_(lds + first_byte),
        thread_(thread) {
    a_.load(of_a_, 0);
    b_.load(of_b_, 0);
  }

  // They can be read after the next barrier.
  CK_DEVICE void store() const {
    a_.template store<A::scales_offset, spare>(of_a_, lds_);
    b_.template store<B::scales_offset, spare>(of_b_, lds_);
  }

  [[nodiscard]] CK_DEVICE Factors read() const {
    const typename ProductFor<P>::Place own(thread_);
    Factors factors;
    factors.a.template read<0, A::Scales::reads>(
        lds_ + A::scales_offset + A::Scales::first_offset(own.lane, own.wave_m, 0), 0);
    factors.b.template read<0, B::Scales::reads>(
        lds_ + B::scales_offset + B::Scales::first_offset(own.lane, own.wave_n, 0), 0);
    return factors;
  }

 private:
  typename A::Copy a_;
  typename B::Copy b_;
  typename A::Copy::Staged of_a_;
  typename B::Copy::Staged of_b_;
  std::byte* lds_;
  int thread_;
};

template <WavePlan P>
class FinalScales<P, false> {
 public:
  template <class... Ignored>
  CK_DEVICE explicit FinalScales(const Ignored&... /*all*/) {}
  CK_DEVICE static void store() {}
  CK_DEVICE static NoFactors read() { return {}; }
};

}  // namespace ck::inline v1::detail
