// What global memory holds of one input of a GEMM. Plans carry an Operand for A and one for B, and
// the kernels choose their tiles and copies by it.
//
// Kernels treat B as its transpose, so each operand is a matrix of rows x K. A "row" of B is thus
// one column of the output.
#pragma once

#include <compare>
#include <cstdint>
#include <type_traits>

#include "ck/core/operand_view.hpp"

namespace ck::inline v1::detail {

// Which dimension of an operand is contiguous: K, or its rows (M for A, and N for B).
enum class Major : std::uint8_t { k, mn, run_time };

// The block of an operand's elements that share one scale. A side may be ck::whole.
struct ScaleFormat {
  int rows = 0;
  int k = 0;  // 0 if the operand has no scales.
  DataType type{};
  bool has_zeros = false;  // Whether each block has a zero point too.

  [[nodiscard]] CK_HOST_DEVICE constexpr bool empty() const { return k == 0; }
  // Whether they must be applied while K is summed. Other scales can multiply the finished sums.
  [[nodiscard]] constexpr bool precede_the_sum() const {
    return !empty() && (k != whole || has_zeros);
  }
  // Whether they are those of OCP's microscaling formats.
  [[nodiscard]] constexpr bool is_mx() const { return *this == ScaleFormat{1, 32, DataType::e8m0}; }
  friend constexpr bool operator==(const ScaleFormat&, const ScaleFormat&) = default;
  friend constexpr auto operator<=>(const ScaleFormat&, const ScaleFormat&) = default;
};

// What an operand has besides a type and an order.
struct OperandForm {
  ScaleFormat scales{};
  bool gathered = false;  // Whether a list of indices says which rows are meant. Only A can be.
  // Whether its even rows come from one matrix, a gated layer's gate, and its odd rows from
  // another. A tile holds those as two halves. Only B can.
  bool halves = false;

  friend constexpr bool operator==(const OperandForm&, const OperandForm&) = default;
  friend constexpr auto operator<=>(const OperandForm&, const OperandForm&) = default;
};

struct Operand {
  DataType type{};  // Of the elements in memory.
  int bits = 0;     // That one element takes there.
  Major order{};
  DataType input{};  // The type that is multiplied. The elements are converted as they are loaded.
  ScaleFormat scales{};
  bool gathered = false, halves = false;  // As in OperandForm.
  // Whether LDS holds the elements as they are in memory, though the plan multiplies a wider type.
  bool stays_narrow = false;

  // Whether the elements are whole bytes, unscaled, in consecutive rows.
  [[nodiscard]] constexpr bool is_plain() const {
    return bits % 8 == 0 && scales.empty() && !gathered && !halves;
  }
  // Whether the elements change on their way into LDS, if a plan multiplies this type.
  [[nodiscard]] constexpr bool is_converted_for(DataType lds_type) const {
    return !stays_narrow && (type != input || input != lds_type);
  }
};

constexpr Operand operand_of(DataType type, Major order, DataType input, OperandForm form = {}) {
  return {type, info(type).bits(), order, input, form.scales, form.gathered, form.halves};
}

// The C++ type by which a copy reads an operand. It includes the rounding to a narrower input.
template <Operand Op>
using ElementOf = std::conditional_t<(Op.bits > info(Op.input).bits()),
                                     Rounded<TypeOf<Op.type>, TypeOf<Op.input>>, TypeOf<Op.type>>;

}  // namespace ck::inline v1::detail
