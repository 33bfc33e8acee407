#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <sstream>
#include <vector>

#include "lists/row_problem.hpp"
#include "lists/text.hpp"

namespace profiler::lists {
namespace {

using Integers = std::vector<std::int64_t>;

Integers read_integers(const Row& row, std::string_view key) {
  Integers values;
  std::istringstream words(row.text(key));
  for (std::string word; words >> word;) {
    values.push_back(to_integer(word).value_or(-1));
    if (values.back() < 0) throw BadRow(fmt::format("{} holds {}, not a count", key, quote(word)));
  }
  return values;
}

// An order names the dimensions from slowest to fastest.
ck::detail::Dimensions packed_strides(const Row& row, std::string_view key,
                                      const Integers& lengths) {
  const Integers order = read_integers(row, key);
  Integers all(lengths.size());
  std::iota(all.begin(), all.end(), 0);
  if (!std::ranges::is_permutation(order, all)) {
    throw BadRow(fmt::format("{} must name each dimension from 0 to {} once", key, all.back()));
  }
  ck::detail::Dimensions strides{};
  std::int64_t stride = 1;
  for (auto dimension = order.rbegin(); dimension != order.rend(); ++dimension) {
    strides[*dimension] = stride;
    if (__builtin_mul_overflow(stride, lengths[*dimension], &stride) || stride > 1LL << 56) {
      throw BadRow("the lengths overflow the address space");
    }
  }
  return strides;
}

}  // namespace

Problem permute_problem(Row& row) {
  const Integers lengths = read_integers(row, "lengths");
  if (lengths.empty() || lengths.size() > ck::detail::max_rank) {
    throw BadRow(fmt::format("lengths must hold 1 to {} numbers", ck::detail::max_rank));
  }
  PermuteProblem p{.type = type_named("precision", row.text("precision", "f16")),
                   .rank = static_cast<int>(lengths.size()),
                   .in_strides = packed_strides(row, "in_order", lengths),
                   .out_strides = packed_strides(row, "out_order", lengths),
                   .scale = 2};  // As the permute_scale operation has it.
  if (p.type != DataType::f16 && p.type != DataType::f32)
    throw BadRow("a permute takes f16 or f32");
  std::ranges::copy(lengths, p.lengths.begin());
  return {.what = p};
}

}  // namespace profiler::lists
