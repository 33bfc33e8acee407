// What global memory holds of one input of a GEMM. Plans carry an Operand for A and one for B, and
// the kernels choose their tiles and copies by it.
//
// Kernels treat B as its transpose, so each operand is a matrix of rows x K. A "row" of B is thus
// one column of the output.
#pragma once

#include <cstdint>
#include <type_traits>

#include "ck/core/types.hpp"

namespace ck::inline v1::detail {

// Which dimension of an operand is contiguous: K, or its rows (M for A, and N for B).
enum class Major : std::uint8_t { k, mn, run_time };

// The block of an operand's elements that share one scale factor. It is empty if there are none.
struct ScaleBlock {
  int rows = 0;
  int k = 0;
};

struct Operand {
  DataType type{};  // Of the elements in memory.
  int bits = 0;     // That one element takes there.
  Major order{};
  DataType input{};  // The type that is multiplied. The elements are converted as they are loaded.
  ScaleBlock scales{};
  bool gathered = false;  // Whether a list of indices says which rows are meant.

  // Whether the elements are whole bytes, unscaled, in consecutive rows. Every copy requires that:
  // scales, gathered rows and sub-byte elements can be described here, but no kernel loads them.
  [[nodiscard]] constexpr bool is_plain() const {
    return bits % 8 == 0 && scales.k == 0 && !gathered;
  }
  // Whether the elements change on their way into an LDS tile of this type.
  [[nodiscard]] constexpr bool is_converted_for(DataType lds_type) const {
    return type != input || input != lds_type;
  }
};

constexpr Operand plain_operand(DataType type, Major order, DataType input) {
  return {.type = type, .bits = 8 * info(type).bytes, .order = order, .input = input};
}

// The C++ type by which a copy reads an operand. It includes the rounding to a narrower input.
template <Operand Op>
using ElementOf = std::conditional_t<(Op.bits > 8 * info(Op.input).bytes),
                                     Rounded<TypeOf<Op.type>, TypeOf<Op.input>>, TypeOf<Op.type>>;

}  // namespace ck::inline v1::detail
