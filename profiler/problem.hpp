// What ckProfiler runs, whether it came from the command line or from a list.
#pragma once

#include <cstdint>
#include <string>
#include <variant>

#include "ck/gemm/call.hpp"
#include "ck/permute/call.hpp"

namespace profiler {

using ck::Order;
using ck::Scalar;
using ck::detail::DataType;
using ck::detail::GemmProblem;
using ck::detail::PermuteProblem;
using ck::detail::Region;
using ck::detail::Storage;

// Layout codes: 0 is row-major A and B, 1 row and column, 2 column and row, 3 both column-major.
constexpr Order a_order(std::int64_t layout) {
  return layout < 2 ? Order::row_major : Order::col_major;
}
constexpr Order b_order(std::int64_t layout) {
  return layout % 2 == 0 ? Order::row_major : Order::col_major;
}
constexpr int layout_code(ck::detail::Signature signature) {
  return 2 * int{signature.a == Order::col_major} + int{signature.b == Order::col_major};
}

struct Problem {
  std::variant<GemmProblem, PermuteProblem> what;
  bool in_place = true;    // A GEMM's result overwrites C; else D is a matrix of its own.
  int split_k = 0;         // Slices of K; 0 leaves the number to the profiler.
  std::int64_t calls = 1;  // How often the application ran it: its weight in a total.
  std::string origin{};    // "file:line", for messages.
};

}  // namespace profiler
