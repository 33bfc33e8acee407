// What ckProfiler runs, whether it came from the command line or from a list.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "../instances/layouts.hpp"
#include "../instances/recipe.hpp"
#include "ck/host/validate.hpp"
#include "ck/kernel/common/call.hpp"
#include "ck/kernel/permute/call.hpp"

namespace profiler {

using ck::Order;
using ck::Scalar;
using ck::detail::a_order;
using ck::detail::Activation;
using ck::detail::b_order;
using ck::detail::DataType;
using ck::detail::Extra;
using ck::detail::extra_of;
using ck::detail::GemmProblem;
using ck::detail::layout_code;
using ck::detail::lines_of;
using ck::detail::PermuteProblem;
using ck::detail::Recipe;
using ck::detail::Region;
using ck::detail::Storage;

constexpr char letter_of(Order order) { return order == Order::row_major ? 'R' : 'C'; }

// Matrices that follow each other without a gap. Unless `ld` is given, so do their lines.
constexpr Storage lay_out(Order order, std::int64_t rows, std::int64_t cols,
                          std::optional<std::int64_t> ld = {}) {
  const auto [lines, length] = lines_of(order, rows, cols);
  const std::int64_t step = ld.value_or(length);
  return {order, step, step * lines};
}

using Orders = std::array<Order, 3>;  // Of A, B and the output.

// From a layout code, or from letters such as "RCR" in either case.
std::optional<Orders> orders_named(std::string_view name);
inline constexpr std::string_view layout_names = "0 to 3, or R or C for each of A, B and C";

// Unrelated problems that one launch computes: at least one, all with the same types and orders,
// and none with a batch, a C or an epilogue.
using GemmList = std::vector<GemmProblem>;

struct Problem {
  std::variant<GemmProblem, PermuteProblem, GemmList> what;
  bool in_place = true;    // A GEMM's result overwrites C; else D is a matrix of its own.
  int split_k = 0;         // Slices of K; 0 leaves the number to the profiler.
  std::int64_t calls = 1;  // How often the application ran it: its weight in a total.
  std::string origin{};    // "file:line", for messages.
  Recipe recipe{};         // The epilogue of a fused GEMM.
  std::vector<std::int32_t> expert_rows{};  // How many each expert has. They add up to M.
};

// The GEMM whose types and orders are the problem's, which must not be a permute.
inline const GemmProblem& first_gemm(const Problem& problem) {
  const auto* list = std::get_if<GemmList>(&problem.what);
  return list != nullptr ? list->front() : std::get<GemmProblem>(problem.what);
}

// A list, or a mixture of experts.
inline bool is_grouped(const Problem& problem) {
  return std::holds_alternative<GemmList>(problem.what) || !problem.expert_rows.empty();
}

// The types of a GEMM's matrices in memory.
struct Types {
  DataType a;
  DataType b = a;
  DataType output = a;
  std::optional<DataType> multiplied{};  // What both inputs are rounded to; else the wider one.
};

// Also makes the problem fused, if only fused kernels are built for those types.
void set_types(GemmProblem& p, const Types& types);

// The flavour of an OCP fp8 type that the current device has; any other type as it is.
DataType own_flavour(DataType type);

// Appends a step to a GEMM's epilogue, which must have room for it.
void add_step(Problem& problem, const Extra& tensor, const Recipe::Step& step);

void set_activation(Problem& problem, Activation activation);

}  // namespace profiler
