// What one row of a tuning table says, and whether a program can use it.
#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "ck/host/tuned.hpp"

namespace profiler::tune {

// A C++ initializer, such as `.tile = {64, 64, 32}`.
struct Initializer {
  std::string field;               // Empty without a designator.
  std::string value;               // Its tokens run together. Empty for a list in braces.
  std::vector<Initializer> items;  // Of such a list.
};

// A call takes a row only if they agree in the chip, the problem and the precision.
using RowKey = std::tuple<std::string, ck::detail::TuningKey, ck::Precision>;

inline RowKey row_key(const std::string& chip, const ck::detail::GemmProblem& problem) {
  return {chip, tuning_key(problem), problem.precision};
}

struct RowMeaning {
  std::optional<RowKey> key{};  // There is none if the chip, type, layout or sizes are at fault.
  std::string fault{};          // Why no call can use it.
  std::string unread{};         // An expression that only a compiler can work out.
};

RowMeaning meaning_of(const Initializer& row);

}  // namespace profiler::tune
