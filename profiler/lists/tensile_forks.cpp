// Tensile's kernel parameters as a search space.
#include <algorithm>

#include "lists/readers.hpp"

namespace profiler::lists {
namespace {

constexpr int largest_value = 1024;
constexpr std::size_t most_values = 1000;

// A parameter's values. Each is a list of numbers, or a single one.
using Numbers = std::vector<int>;
using Values = std::vector<Numbers>;

// The parameters that have a meaning here, and how many numbers a value of each may have.
const std::map<std::string_view, std::string_view> lengths = {
    {"matrixinstruction", "0 4 9"}, {"workgroup", "3"},  {"threadtile", "2"},
    {"prefetchglobalread", "1"},    {"depthu", "1"},     {"globalsplitu", "1"},
    {"prefetchlocalread", "1"},     {"1ldsbuffer", "1"}, {"directtolds", "1"}};

int number_of(const Node& node, int least) {
  if (node.text == "true" || node.text == "false") return node.text == "true" ? 1 : 0;
  const auto value = to_integer(node.text);
  if (value && *value >= least && *value <= largest_value) return static_cast<int>(*value);
  throw BadRow(quote(node.text) + " is not a whole number from " + std::to_string(least) + " to " +
               std::to_string(largest_value));
}

// [m, n, k, blocks, blocks along M, repeats along M and N, waves along M and N]. The form with four
// numbers names no tile.
SearchSpace::Tiling tiling_of(const Numbers& x) {
  const int xdl_size = x[0] == 32 ? 32 : 16;
  if (x.size() == 4) return {.xdl_size = xdl_size};
  const std::int64_t m = std::int64_t{x[0]} * x[4] * x[5] * x[7];
  const std::int64_t n = std::int64_t{x[1]} * (x[3] / x[4]) * x[6] * x[8];
  if (n == 0 || std::max(m, n) > 4 * largest_value) throw BadRow("the macro tile is impossible");
  return {static_cast<int>(m), static_cast<int>(n), x[7], x[8], xdl_size};
}

Values read_values(const Node& list, std::string_view allowed_lengths) {
  if (list.kind != Node::list || list.children.empty() || list.children.size() > most_values) {
    throw BadRow("expected a list of 1 to " + std::to_string(most_values) + " values");
  }
  Values values;
  for (const auto& [key, value] : list.children) {
    Numbers numbers;
    if (value->kind != Node::list) numbers.push_back(number_of(*value, -largest_value));
    for (const Node::Child& item : value->children) numbers.push_back(number_of(*item.node, 1));
    if (!is_one_of(std::to_string(numbers.size()), allowed_lengths)) {
      throw BadRow("a value must have one of these lengths: " + std::string(allowed_lengths));
    }
    if (numbers.size() == 9) tiling_of(numbers);  // This is the place to refuse it.
    if (!numbers.empty()) values.push_back(numbers);
  }
  return values;
}

SearchSpace space_of(std::map<std::string, Values> forks) {
  SearchSpace space;
  for (const Numbers& x : forks["matrixinstruction"]) space.tilings.insert(tiling_of(x));
  for (const Numbers& group : forks["workgroup"]) {
    space.waves_k.insert(group[2]);
    if (!forks["matrixinstruction"].empty()) continue;
    for (const Numbers& tile : forks["threadtile"]) {
      space.tilings.insert({group[0] * tile[0], group[1] * tile[1]});
    }
  }
  for (const auto& [name, sizes] :
       {std::pair{"depthu", &space.tile_k}, {"globalsplitu", &space.split_k}}) {
    for (const Numbers& x : forks[name]) sizes->insert(x[0]);
    if (!sizes->empty() && *sizes->begin() < 1) sizes->clear();  // Tensile chooses, and so do we.
  }
  // One tile is always on its way, and only ping-pong does not read LDS a step ahead.
  for (const Numbers& x : forks["prefetchglobalread"]) space.prefetch.insert(std::max(x[0], 1));
  for (const Numbers& x : forks["prefetchlocalread"])
    space.ping_pong.insert({0, x[0] == 0 ? 1 : 0});
  for (const Numbers& x : forks["1ldsbuffer"])
    space.stages.insert({x[0] == 0 ? 2 : 1, x[0] > 0 ? 1 : 2});
  for (const Numbers& x : forks["directtolds"]) space.direct.insert(x[0] != 0 ? 1 : 0);
  return space;
}

}  // namespace

SearchSpace read_forks(const Node& group, ListBuilder& list) {
  std::map<std::string, Values> forks;  // A later list replaces an earlier one.
  const auto read = [&](const std::string& key, const Node& values, const Line& line) {
    // The tree's keys are in lower case, but a message should have the file's spelling.
    const std::size_t at = lower(line.text).find(key);
    const std::string name =
        quote(at == std::string::npos ? key : line.text.substr(at, key.size()));
    const bool is_our_split =
        values.children.size() == 1 && values.children[0].node->text == "multiplebuffer";
    try {
      if (lengths.contains(key)) {
        forks[key] = read_values(values, lengths.at(key));
      } else if (!is_our_split && list.is_new(key)) {
        list.space_notes.push_back({line.origin, name + " has no meaning here, and is ignored"});
      }
    } catch (const BadRow& bad) {
      list.report(list.space_errors, line, name + ": " + bad.what());
    }
  };
  for (const char* step : {"benchmarkcommonparameters", "forkparameters"}) {
    for (const auto& [name, item] : group[step].children) {
      if (!name.empty()) {
        read(name, *item, *item->line);
      } else if (item->kind == Node::mapping) {
        for (const auto& [key, values] : item->children) read(key, *values, *item->line);
      } else {
        list.report(list.space_errors, *item->line, "expected a parameter and its values");
      }
    }
  }
  return space_of(std::move(forks));
}

}  // namespace profiler::lists
