// Layout codes: 0 is row-major A and B, 1 row and column, 2 column and row, 3 both column-major.
#pragma once

#include <cstdint>

#include "ck/kernel/common/config.hpp"

namespace ck::inline v1::detail {

constexpr Order a_order(std::int64_t layout) {
  return layout < 2 ? Order::row_major : Order::col_major;
}
constexpr Order b_order(std::int64_t layout) {
  return layout % 2 == 0 ? Order::row_major : Order::col_major;
}
constexpr int layout_code(Signature signature) {
  return 2 * int{signature.a == Order::col_major} + int{signature.b == Order::col_major};
}

}  // namespace ck::inline v1::detail
