// alpha and beta, in the type in which an epilogue applies them to the accumulators.
#pragma once

#include <cstdint>
#include <type_traits>

#include "ck/kernel/common/call.hpp"

namespace ck::inline v1::detail {

template <class T>
struct Factors {
  T alpha, beta;
};

// Holds the factors, and visit(use) calls use(Factors<T>) with the type T in which they are to be
// applied. For all inputs but int8, that is the accumulators' own type.
template <class Accumulator, class Wide = Accumulator>
class Scaling {
 public:
  explicit Scaling(const GemmProblem& p, bool /*needs_wide*/ = false)
      : factors_{from_scalar<Accumulator>(p.alpha), from_scalar<Accumulator>(p.beta)} {}

  [[nodiscard]] CK_DEVICE Factors<Accumulator> factors() const { return factors_; }

  template <class F>
  CK_DEVICE void visit(const F& use) const {
    use(factors_);
  }

 private:
  Factors<Accumulator> factors_;
};

// The int32 accumulators of int8 inputs are scaled in one of three types, which the call decides.
// Integer factors are applied exactly: in int32, or in the Wide type if int32 could overflow. Other
// factors are applied in fp32, as in hipBLASLt, because on a Radeon fp64 would take longer than a
// short main loop.
template <class Wide>
  requires(!std::is_same_v<Wide, std::int32_t>)
class Scaling<std::int32_t, Wide> {
 public:
  // With `needs_wide`, the accumulators are widened even where alpha is 1.
  explicit Scaling(const GemmProblem& p, bool needs_wide = false)
      : type_(type_for(p, needs_wide)),
        int32_(factors_of<std::int32_t>(p)),
        wide_(factors_of<Wide>(p)),
        fp32_(factors_of<float>(p)) {}

  template <class F>
  CK_DEVICE void visit(const F& use) const {
    if (type_ == Type::int32) return use(int32_);
    type_ == Type::wide ? use(wide_) : use(fp32_);
  }

 private:
  enum class Type : std::uint8_t { int32, wide, fp32 };

  static Type type_for(const GemmProblem& p, bool needs_wide) {
    if (p.alpha == 1 && p.beta == 0 && !needs_wide) return Type::int32;
    const bool plain_int32 = p.output == DataType::i32 && !p.fused;
    if (p.has_whole_factors()) return plain_int32 || p.wraps_int8() ? Type::int32 : Type::wide;
    return plain_int32 ? Type::wide : Type::fp32;  // fp32 has fewer bits than that output.
  }

  template <class T>
  static Factors<T> factors_of(const GemmProblem& p) {
    return {convert<T>(p.alpha.real), convert<T>(p.beta.real)};
  }

  Type type_;
  Factors<std::int32_t> int32_;
  Factors<Wide> wide_;
  Factors<float> fp32_;
};

}  // namespace ck::inline v1::detail
