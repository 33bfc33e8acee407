#include "runtime/key.hpp"

#include <sstream>
#include <vector>

namespace ck::inline v1::runtime {
namespace {

using detail::failure;
using detail::joined;
using Kind = Key::Kind;

constexpr int type_count = std::size(detail::type_rows::table);
constexpr std::string_view grouping_names[] = {"", "experts", "list"};

std::string name_of(const Key::Step& step) {
  return joined(
      {step.multiplies ? "times_" : "plus_", step.scaled ? "scaled_" : "", info(step.type).name});
}

// tf32 exists only in LDS, so it also stands for a name that is no type's.
DataType type_named(std::string_view name) {
  for (int i = 0; i < type_count; ++i) {
    if (info(DataType(i)).name == name) return DataType(i);
  }
  return DataType::tf32;
}

// These are the conditions that the library's functors assert.
Status validate_formula(const Key& key) {
  bool is_complex_result = is_complex(key.signature.input);
  bool is_double_result = key.signature.input == DataType::f64;
  for (int i = 0; i < key.step_count; ++i) {
    const DataType type = key.steps[i].type;
    if (type == DataType::tf32) return failure({"no tensor of an epilogue can be tf32"});
    is_complex_result = is_complex_result || is_complex(type);
    is_double_result = is_double_result || type == DataType::f64;
  }
  if (is_complex_result && !is_complex(key.output)) {
    return failure({"a complex result needs a complex output"});
  }
  if (is_complex_result && key.activation != Activation::none) {
    return failure({"an activation needs real numbers"});
  }
  if (is_double_result && key.activation > Activation::relu) {
    return failure({"GELU, SiLU and the sigmoid have fp32's accuracy, and do not take f64"});
  }
  return {};
}

// Reads one of the words that follow the layout. key_named() catches any that is wrong.
void read_word(std::string_view word, Key& key) {
  const DataType last = type_named(word.substr(word.rfind('_') + 1));
  if (word.starts_with("as_")) key.signature.input = last;
  if (word == "interpreted") key.kind = Kind::interpreted;
  if (word == "fused") key.kind = Kind::fused;
  const bool multiplies = word.starts_with("times_");
  if ((multiplies || word.starts_with("plus_")) && key.step_count < detail::max_extras) {
    key.steps[key.step_count++] = {last, multiplies, word.find("_scaled_") != word.npos};
  }
  for (int i = 1; i < std::ssize(grouping_names); ++i) {
    if (word == grouping_names[i]) key.grouping = Grouping(i);
  }
  for (int i = 1; i < std::ssize(activation_names); ++i) {
    if (word == activation_names[i]) key.activation = Activation(i);
  }
}

Key gemm_key_of(const std::vector<std::string>& words) {
  const auto order = [](char letter) {
    return letter == 'R' ? Order::row_major : Order::col_major;
  };
  const DataType a = type_named(words[0]), b = type_named(words[1]), output = type_named(words[2]);
  Key key{{detail::common_input(a, b), order(words[3][0]), order(words[3][1]), a, b, output}};
  for (std::size_t i = 4; i < words.size(); ++i) read_word(words[i], key);
  if (key.kind == Kind::interpreted) return interpreted_key(key.signature, key.grouping);
  if (key.kind == Kind::fused) key.output = output;
  // Plain kernels also write the accumulator's type, and have one name for both outputs.
  if (key.kind == Kind::fused || output == info(key.signature.input).accumulator) {
    key.signature.output = detail::usual_output(key.signature.input);
  }
  return key;
}

}  // namespace

Status validate(const Key& key) {
  const Signature& s = key.signature;
  const bool fused = key.kind == Kind::fused;
  const DataType output = fused ? key.output : s.output;
  if (s.input == DataType::tf32 || output == DataType::tf32) {
    return failure({"no matrix can be stored as tf32"});
  }
  if (key.kind == Kind::permute) return {};
  const GemmProblem types{.input = s.input,
                          .output = output,
                          .stored_a = s.type_a,
                          .stored_b = s.type_b,
                          .fused = fused};
  if (Status status = validate(types); !status) return status;
  if (key.kind == Kind::interpreted && (is_complex(s.input) || s.input == DataType::f64)) {
    return failure({"interpreted kernels compute in fp32"});
  }
  return fused ? validate_formula(key) : Status{};
}

std::string name_of(const Key& key) {
  const Signature& s = key.signature;
  if (key.kind == Kind::permute) return joined({"permute-", info(s.input).name});
  const auto letter = [](Order order) { return order == Order::row_major ? "R" : "C"; };
  std::string name = joined({info(s.type_a).name, "-", info(s.type_b).name, "-",
                             info(key.kind == Kind::fused ? key.output : s.output).name, "-",
                             letter(s.a), letter(s.b)});
  const auto add = [&name](std::string_view word) { name.append("-").append(word); };
  if (s.input != detail::common_input(s.type_a, s.type_b)) add(joined({"as_", info(s.input).name}));
  if (key.grouping != Grouping::none) add(grouping_names[static_cast<int>(key.grouping)]);
  if (key.kind != Kind::plain) add(key.kind == Kind::fused ? "fused" : "interpreted");
  for (int i = 0; i < key.step_count; ++i) add(name_of(key.steps[i]));
  if (key.activation != Activation::none) add(activation_names[static_cast<int>(key.activation)]);
  return name;
}

std::optional<Key> key_named(std::string_view name) {
  std::vector<std::string> words;
  std::istringstream text{std::string(name)};
  for (std::string word; std::getline(text, word, '-');) words.push_back(word);
  std::optional<Key> key;
  if (words.size() == 2) key = permute_key(type_named(words[1]));
  if (words.size() >= 4 && words[3].size() == 2) key = gemm_key_of(words);
  if (!key || !validate(*key)) return {};
  // A plain key also goes by the name that has the accumulator's type as its output.
  Key as_spelt = *key;
  if (key->kind == Kind::plain) as_spelt.signature.output = type_named(words[2]);
  if (name_of(as_spelt) != name) return {};
  const bool has_formula = key->step_count != 0 || key->activation != Activation::none;
  return has_formula && key->kind != Kind::fused ? std::nullopt : key;
}

std::string expression_of(const Key& key) {
  const auto cast = [](const char* type, auto value) {
    return joined({type, "(", static_cast<int>(value), "), "});
  };
  const Signature& s = key.signature;
  std::string steps;
  for (const Key::Step& step : key.steps) {
    steps += joined({"{", cast("DataType", step.type), cast("bool", step.multiplies),
                     cast("bool", step.scaled), "}, "});
  }
  return joined({"Key{{", cast("DataType", s.input), cast("ck::Order", s.a), cast("ck::Order", s.b),
                 cast("DataType", s.type_a), cast("DataType", s.type_b), cast("DataType", s.output),
                 "}, ", cast("Grouping", key.grouping), cast("Key::Kind", key.kind),
                 cast("DataType", key.output), key.step_count, ", {{", steps, "}}, ",
                 cast("Activation", key.activation), "}"});
}

}  // namespace ck::inline v1::runtime
