// Tensile configs: each problem type with the search spaces, sizes and epilogues of its groups.
#include <fmt/format.h>

#include <algorithm>

#include "lists/readers.hpp"

namespace profiler::lists {
namespace {

constexpr int largest_value = 1024;
constexpr std::size_t most_values = 1000;

// A parameter's values. Each is a list of numbers, or a single one.
using Numbers = std::vector<int>;
using ForkValues = std::vector<Numbers>;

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

ForkValues read_values(const Node& list, std::string_view allowed_lengths) {
  if (list.kind != Node::list || list.children.empty() || list.children.size() > most_values) {
    throw BadRow("expected a list of 1 to " + std::to_string(most_values) + " values");
  }
  ForkValues values;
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

SearchSpace space_of(std::map<std::string, ForkValues> forks) {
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

// A group's kernel parameters.
SearchSpace read_forks(const Node& group, ListBuilder& list) {
  std::map<std::string, ForkValues> forks;  // A later list replaces an earlier one.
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

// A key that takes each of its values in turn, or else the value of the key that it copies.
struct Choice {
  std::string key;
  Words values;
  std::string copies{};
};
using Choices = std::vector<Choice>;

Words texts_of(const std::vector<Node::Child>& items) {
  Words texts;  // An activation is written [Enum: relu].
  for (const auto& [key, item] : items) {
    texts.push_back(item->children.empty() ? item->text : (*item->children[0].node)["enum"].text);
  }
  return texts;
}

// Rewrites the keys that only Tensile has as those of any other row.
Row read_problem_type(const Node& node, const Row& globals) {
  Row row = row_of(node);
  const auto take = [&](const std::string& key, bool fallback = false) {
    const bool is_on = row.is_on(key, fallback);
    row.values.erase(key);
    return is_on;
  };
  if (row.text("operationtype", "gemm") != "gemm") row.refuse("operationtype", "GEMM");
  if (!row.has("precision")) throw BadRow("the problem type has no DataType; add one");
  const Words pair = match(row.text("precision"), "([fb][48])([fb][48])(n?)");  // As in F8B8N.
  const std::string a = pair.empty() ? row.text("precision") : pair[1] + pair[3];
  const std::string b = pair.empty() ? a : pair[2] + pair[3];
  const std::string output = row.text("c_type", row.text("precision"));
  row.set("precision", a);
  // MX formats are stored in the types that they are multiplied in, unless the config names others.
  if (has_mx_scales(row)) {
    row.values.insert({{"a_type", row.text("compute_input_typea", a)},
                       {"b_type", row.text("compute_input_typeb", b)}});
  }
  row.values.insert({{"compute_input_typea", a}, {"compute_input_typeb", b}, {"b_type", b}});
  row.values.insert({{"c_type", output}, {"d_type", output}, {"compute_type", output}});
  if (take("highprecisionaccumulate")) row.values.erase("compute_type");
  if (take("batched")) row.set("batch_count", "1");
  for (const std::string matrix : {"a", "b"}) {
    const bool transposed = take("trans" + matrix, matrix == "b");
    const bool conjugated = take("complexconjugate" + matrix) && is_complex(row.type("precision"));
    if (conjugated && !transposed) throw BadRow("a conjugate needs its transpose; add that");
    row.set("trans" + matrix, conjugated ? "c" : transposed ? "t" : "n");
  }
  for (const std::string factor : {"alpha", "beta"}) {
    if (factor == "beta" && !take("usebeta", true)) continue;
    const std::string code = globals.text("datainittype" + factor, "2");
    const bool is_value = is_one_of(code, "0 1 2");  // The other codes stand for patterns.
    row.set(factor, is_value ? code : "2");
    if (!is_value) row.notes.push_back(factor + " is 2 in place of the code " + quote(code));
  }
  row.set("c_equal_d", globals.text("c_equal_d", "no"));
  // A stride of 0 at index 2 shares the bias among a batch, as ours is shared.
  const auto& strides = node["setconststridebias"].children;
  if (strides.size() == 1 && texts_of(strides[0].node->children) == Words{"2", "0"}) {
    row.values.erase("setconststridebias");
  }
  row.values.erase("operationtype");
  return row;
}

// The items under a key of a group's last step. The other steps belong to the search for a kernel.
std::vector<Node::Child> final_items(const Node& group, std::string_view key) {
  std::vector<Node::Child> items;
  for (const auto& [name, step] : group["benchmarkfinalparameters"].children) {
    const Node& list = name == key ? *step : (*step)[key];
    items.insert(items.end(), list.children.begin(), list.children.end());
  }
  return items;
}

Words activations_of(const Node& type, const Node& group) {
  const std::string family = type["activationtype"].text;
  const bool names_one = !family.empty() && !family.ends_with("all");
  Row row;
  if (type["activation"].kind != Node::null) row.set("activation", type["activation"].text);
  if (!row.is_on("activation", names_one)) return {"none"};
  if (names_one) return {family};
  Words names = texts_of(final_items(group, "activationargs"));
  if (!names.empty()) return names;
  if (family == "hipblaslt_all") return {"none"};  // Tensile runs this family so, and no other.
  throw BadRow("the group names no activation; add ActivationArgs");
}

// A problem type names a family of epilogues, and each group the members that it runs.
Choices read_epilogues(const Row& row, const Node& type, const Node& group) {
  Words biases = texts_of(final_items(group, "biastypeargs"));
  if (biases.empty()) biases = texts_of(type["biasdatatypelist"].children);
  Choices choices{{"bias_type", row.is_off("bias") ? Words{} : biases},
                  {"activation", activations_of(type, group)}};

  // A vector runs along M if its key is 1, along N if 2, and as FactorDimArgs says if 3.
  Words directions = texts_of(final_items(group, "factordimargs"));
  for (std::string& code : directions) code = code == "0" ? "1" : code == "1" ? "across" : code;
  if (directions.empty()) directions = {"1"};
  for (const std::string key : {"bias", "scalealpha_vector"}) {
    const bool follows_bias = key != "bias" && row.text("bias") == "3";
    if (row.text(key) == "2") choices.push_back({key, {"across"}});
    if (row.text(key) == "3" && follows_bias) choices.push_back({key, {}, "bias"});
    if (row.text(key) == "3" && !follows_bias) choices.push_back({key, directions});
  }
  return choices;
}

std::vector<std::int64_t> integers_of(const Node& node) {
  if (node.kind != Node::list) throw BadRow("expected a list of numbers");
  std::vector<std::int64_t> values;
  for (const auto& [key, item] : node.children) {
    values.push_back(to_integer(item->text).value_or(-2));
    if (values.back() < -1 || values.back() >= std::int64_t{1} << 56) {
      throw BadRow(quote(item->text) + " is not a size");
    }
  }
  return values;
}

// [value], [first, last], [first, step, last] or [first, step, growth of the step, last]
Words range_values(const Node& node) {
  const std::vector<std::int64_t> numbers = integers_of(node);
  if (numbers.empty() || numbers.size() > 4) throw BadRow("a range has one to four numbers");
  if (numbers.front() > numbers.back()) throw BadRow("a range ends before it starts");
  if (numbers.front() == numbers.back()) return {std::to_string(numbers.front())};
  std::int64_t step = numbers[numbers.size() == 2 ? 0 : 1];
  const std::int64_t growth = numbers.size() == 4 ? numbers[2] : 0;
  if (step < 0 || growth < 0 || step + growth == 0) throw BadRow("a range does not advance");
  Words values;
  for (std::int64_t v = numbers.front(); v <= numbers.back(); v += step, step += growth) {
    values.push_back(std::to_string(v));
    max_problems.check(values.size(), node.line->origin);
  }
  return values;
}

// An exact size is a range with one value at each position.
void read_sizes(const Node& item, const Words& keys, Choices& choices) {
  const Node &exact = item["exact"], &range = item["range"];
  const bool is_exact = exact.kind != Node::null;
  const Node& sizes = !is_exact ? range : exact.kind == Node::mapping ? exact["sizes"] : exact;
  const std::size_t rank = keys.size() - 4, count = sizes.children.size();
  if (item.children.size() != 1 || sizes.kind != Node::list || count < (is_exact ? rank : 1) ||
      count > keys.size()) {
    throw BadRow(fmt::format("this problem type needs {} to {} sizes in one Exact or Range", rank,
                             keys.size()));
  }
  for (std::size_t i = 0; i < std::max(count, rank); ++i) {
    const Node* size = i < count ? sizes.children[i].node : nullptr;
    if (is_exact || (size != nullptr && size->kind == Node::list)) {
      choices.push_back({keys[i], is_exact ? Words{size->text} : range_values(*size)});
      continue;
    }
    // A bare number names the position to copy. A missing size copies M.
    const std::size_t source = size == nullptr ? 0 : to_integer(size->text).value_or(-1);
    if (source >= count || sizes.children[source].node->kind != Node::list) {
      throw BadRow("a bare number must name a position that has a range");
    }
    choices.push_back({keys[i], {}, keys[source]});
  }
}

// stridesA: [element, leading dimension, batch], where -1 is packed.
void read_strides(const Node& exact, Row& row) {
  for (const auto& [key, node] : exact.children) {
    if (key.empty() || key == "sizes" || node->kind == Node::null) continue;
    std::vector<std::int64_t> strides = integers_of(*node);
    if (!is_one_of(key, "stridesa stridesb stridesc stridesd") || strides.size() > 3 ||
        (!strides.empty() && std::abs(strides[0]) != 1)) {
      throw BadRow(quote(key) + " is not supported; give only strides, with elements 1 apart");
    }
    strides.resize(3, -1);
    if (strides[1] != -1) row.set("ld" + key.substr(7), std::to_string(strides[1]));
    if (strides[2] != -1) row.set("stride_" + key.substr(7), std::to_string(strides[2]));
  }
}

// The cross product, with the first choice changing fastest.
void add_problems(const Row& type, const Choices& choices, const Line& line,
                  const std::shared_ptr<const SearchSpace>& space, ListBuilder& list) {
  std::size_t count = 1;
  for (const Choice& choice : choices) {
    max_problems.check(count *= std::max<std::size_t>(choice.values.size(), 1), line.origin);
  }
  max_problems.check(list.expanded += static_cast<double>(count), line.origin);
  for (std::size_t index = 0; index < count; ++index) {
    Row row = type;
    std::size_t rest = index;
    for (const auto& [key, values, copies] : choices) {
      if (values.empty()) continue;
      const std::string& value = values[rest % values.size()];
      rest /= values.size();
      const bool is_packed = key.starts_with("ld") && is_one_of(value, "0 -1");
      if (!is_packed) row.set(key, value);
    }
    for (const auto& [key, values, copies] : choices) {
      if (row.has(copies)) row.set(key, row.text(copies));
    }
    list.attempt(line, [&] {
      Problem problem = gemm_problem(row, {});
      problem.space = space;
      list.add(line, std::move(problem), row);
    });
  }
}

void read_group(const Node& type, const Node& group, const Row& globals, ListBuilder& list) {
  const Row row = read_problem_type(type, globals);
  const Words keys =
      split(row.has("batch_count") ? "m n batch_count k ldd ldc lda ldb" : "m n k ldd ldc lda ldb");
  const Choices epilogues = read_epilogues(row, type, group);
  const auto space = std::make_shared<const SearchSpace>(read_forks(group, list));
  const std::vector<Node::Child> sizes = final_items(group, "problemsizes");
  if (sizes.empty()) throw BadRow("a group needs ProblemSizes under BenchmarkFinalParameters");
  for (const Node::Child& item : sizes) {
    list.attempt(*item.node->line, [&] {
      Row sized = row;
      Choices choices = epilogues;
      read_sizes(*item.node, keys, choices);
      read_strides((*item.node)["exact"], sized);
      add_problems(sized, choices, *item.node->line, space, list);
    });
  }
}

}  // namespace

void read_tensile(const Node& document, ListBuilder& list) {
  const Row globals = row_of(document["globalparameters"]);
  for (const Node::Child& block : document["benchmarkproblems"].children) {
    const std::vector<Node::Child>& parts = block.node->children;
    if (parts.size() < 2) list.report(list.errors, *block.node->line, "the type needs a group");
    for (std::size_t i = 1; i < parts.size(); ++i) {
      list.attempt(*parts[0].node->line,
                   [&] { read_group(*parts[0].node, *parts[i].node, globals, list); });
    }
  }
}

}  // namespace profiler::lists
