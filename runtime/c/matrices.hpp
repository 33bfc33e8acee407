// From the C API's structs to the library's matrices. It checks what a C++ view's type would
// ensure.
#pragma once

#include "ck/host/quantized_output.hpp"
#include "runtime/c/errors.hpp"

namespace ck::inline v1::runtime::c {

// The number in an enum of a caller's. C lets that be any int, so C++ must not read it as the enum.
template <class Enum>
int number_in(const Enum& field) {
  return __builtin_bit_cast(int, field);
}

// The same, if it is from 0 to `last`.
template <class Enum>
int checked(const char* owner, const char* name, const Enum& field, Enum last) {
  const int number = number_in(field);
  if (number < 0 || number > last) refuse({owner, " has an unknown ", name, ": ", number});
  return number;
}

// A matrix with data but no type counts, so that it is refused and not overlooked.
inline bool is_given(const ckgemm_matrix& matrix) {
  return number_in(matrix.type) != CKGEMM_ABSENT || matrix.data != nullptr;
}

detail::AnyMatrix untyped_matrix(const char* name, const ckgemm_matrix& matrix);

detail::Argument typed_matrix(const char* name, const ckgemm_matrix& matrix);

// What messages call an operand and its parts.
struct OperandNames {
  const char *matrix, *scales, *zeros;
};

struct Operand {
  detail::DataType type{};
  detail::AnyMatrix matrix{}, scales{}, zeros{};
  detail::ViewForm form{};

  Operand(const OperandNames& names, const ckgemm_operand& given);
};

inline constexpr OperandNames names_of_output{"the output", "the output's matrix of scales",
                                              "the output's matrix of zero points"};

}  // namespace ck::inline v1::runtime::c
