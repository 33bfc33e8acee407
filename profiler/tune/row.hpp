// One row of a tuning table: which calls it serves, and how it is written and read.
#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "ck/host/tuning_text.hpp"
#include "problem/problem.hpp"

namespace profiler::tune {

using ck::detail::Chain, ck::detail::TunedRange, ck::detail::TuningKey;

// What a row was tuned on. A row takes the place of an older one that has the same key.
struct RowKey {
  std::string chip;
  TuningKey sizes;
  ck::Precision precision;
  std::string epilogue;

  friend auto operator<=>(const RowKey&, const RowKey&) = default;
};

// The calls that a row serves. Their M and N are those of its key.
class Served {
 public:
  Served(RowKey key, const TunedRange& range);

  // Whether some call that both rows serve may get this one.
  [[nodiscard]] bool takes_calls_from(const Served& other) const;
  // The part of the range, around the row's own size, that the other's range leaves free. There is
  // none if that holds the row's own size.
  [[nodiscard]] std::optional<TunedRange> range_beside(const Served& other) const;

 private:
  [[nodiscard]] bool overlaps(const Served& other) const;

  RowKey key_;
  TunedRange range_;
  ck::SizeRange m_, n_;
};

// Gives a problem's row. Without a config, it only takes away the row that the problem had.
struct TableRow {
  std::string chip;
  GemmProblem problem;   // For a list, it has the sizes of the list's TuningKey.
  std::string config{};  // From config_text().
  int split_k = 1;
  std::string remark{};
  bool estimated = false;  // Such a row never takes calls from a measured one.
  ck::Precision config_precision = ck::Precision::full;
  Chain epilogue{};
  std::int64_t listed = 0;
  TunedRange range{};

  [[nodiscard]] RowKey key() const;
  [[nodiscard]] int format() const;        // The oldest that can hold it.
  [[nodiscard]] std::string text() const;  // From its opening brace to its closing one.
};

// It has no config yet.
TableRow row_for(const std::string& chip, const Problem& problem);

// A C++ initializer, such as `.tile = {64, 64, 32}`.
struct Initializer {
  std::string field;               // Empty without a designator.
  std::string value;               // Its tokens run together. Empty for a list in braces.
  std::vector<Initializer> items;  // Of such a list.
};

struct RowMeaning {
  std::optional<RowKey> key{};  // There is none if what says which calls it serves is at fault.
  TunedRange range{};
  std::string fault{};   // Why no call can use it.
  std::string unread{};  // An expression that only a compiler can work out.
};

RowMeaning meaning_of(const Initializer& row);

}  // namespace profiler::tune
