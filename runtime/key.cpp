#include "runtime/key.hpp"

#include <algorithm>
#include <charconv>
#include <sstream>
#include <vector>

#include "ck/host/quantized_output.hpp"
#include "ck/host/tuning_text.hpp"

namespace ck::inline v1::runtime {
namespace {

using detail::failure;
using detail::joined;
using Kind = Key::Kind;

constexpr int type_count = std::size(detail::type_rows::table);
constexpr std::string_view grouping_names[] = {"", "experts", "list", "pointers"};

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

std::vector<std::string> words_of(std::string_view text, char separator) {
  std::vector<std::string> words;
  std::istringstream stream{std::string(text)};
  for (std::string word; std::getline(stream, word, separator);) words.push_back(word);
  return words;
}

// Such as "a_1x128_f32", "b_wholex1_f32" or "b_32x1_f16_zeros".
std::string name_of(const ScaleFormat& scales, std::string_view prefix) {
  const auto side = [](int size) { return size == whole ? "whole" : std::to_string(size); };
  const bool of_b = prefix == "b_";
  return joined({prefix, side(of_b ? scales.k : scales.rows), "x",
                 side(of_b ? scales.rows : scales.k), "_", info(scales.type).name,
                 scales.has_zeros ? "_zeros" : ""});
}

ScaleFormat scales_named(std::string_view name) {
  const std::vector<std::string> words = words_of(name, '_');
  if (words.size() < 3) return {};
  const std::vector<std::string> sides = words_of(words[1], 'x');
  if (sides.size() != 2) return {};
  const auto side = [](const std::string& text) {
    int size = whole;
    std::from_chars(text.data(), text.data() + text.size(), size);
    return size;
  };
  const int along_k = words[0] == "b" ? 0 : 1;
  return {side(sides[1 - along_k]), side(sides[along_k]), type_named(words[2]), words.size() > 3};
}

Status validate_scales(const ScaleFormat& scales, DataType stored) {
  const char* fault = scales == ScaleFormat{} ? nullptr : fault_of(scales, stored);
  return fault == nullptr ? Status{} : failure({fault});
}

Status cannot_quantize() {
  return failure({"a quantised output has fp8 or e2m1 elements, and f32 or e8m0 scales"});
}

// These are the conditions that the library's functors assert.
Status validate_formula(const Key& key) {
  bool is_complex_result = is_complex(key.signature.input);
  bool is_double_result = key.signature.input == DataType::f64;
  for (int i = 0; i < key.step_count; ++i) {
    const DataType type = key.steps[i].type;
    if (type == DataType::tf32 || !is_number(type)) {
      return failure({"no tensor of an epilogue can be ", info(type).name});
    }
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

Status validate_quantized_output(const Key& key) {
  const ScaleFormat scales = problem_of(key).d_scales.format;
  if (!detail::can_quantize_to(key.output, scales.type)) return cannot_quantize();
  if (key.kind == Kind::fused && key.grouping != Grouping::list &&
      detail::is_power_of_two(scales.k) && scales.k >= detail::shortest_output_block &&
      scales.k <= detail::longest_output_block &&
      (info(key.signature.input).bytes <= 2 || key.signature.input == DataType::f32)) {
    return {};
  }
  return failure(
      {"a quantised output needs blocks of 1 x 32, 1 x 64 or 1 x 128, and real inputs of at most "
       "32 bits"});
}

// For a key that is no GEMM's.
Status validate_other(const Key& key) {
  using detail::is_float_or_16_bit;
  const Signature& s = key.signature;
  if (key.kind == Kind::permute && !is_number(s.input)) {
    return failure({"there is no permute of ", info(s.input).name});
  }
  if (key.kind == Kind::combine && !(is_float_or_16_bit(s.input) && is_float_or_16_bit(s.type_b) &&
                                     is_float_or_16_bit(s.output))) {
    return failure({"the rows, the weights and the output must be f32, f16 or bf16"});
  }
  if (key.kind != Kind::quantize) return {};
  const ScaleFormat& scales = s.form_a.scales;
  if (!is_float_or_16_bit(s.input)) return failure({"only f32, f16 and bf16 can be quantised"});
  if (!detail::can_quantize_to(s.type_a, scales.type)) return cannot_quantize();
  if (scales.k == 1 && is_4_bit(s.type_a)) {
    return failure({"4-bit elements need the order in which their blocks are contiguous"});
  }
  const char* fault = fault_of(scales, s.type_a);
  return fault == nullptr ? Status{} : failure({fault});
}

std::string name_of_other(const Key& key) {
  const Signature& s = key.signature;
  const std::string_view input = info(s.input).name;
  if (key.kind == Kind::permute) return joined({"permute-", input});
  if (key.kind == Kind::quantize) {
    return joined({"quantize-", input, "-", info(s.type_a).name, name_of(s.form_a.scales, "-")});
  }
  if (key.kind == Kind::combine) {
    return joined({"combine-", input, "-", info(s.type_b).name, "-", info(s.output).name});
  }
  return key.kind == Kind::repack ? "repack" : "route";
}

// key_named() catches any word that is wrong.
Key other_key_of(std::vector<std::string> words) {
  words.resize(4);
  const DataType first = type_named(words[1]), second = type_named(words[2]);
  if (words[0] == "permute") return permute_key(first);
  if (words[0] == "quantize") return quantize_key(first, second, scales_named("a_" + words[3]));
  if (words[0] == "combine") return combine_key(first, second, type_named(words[3]));
  return words[0] == "repack" ? repack_key : route_key;
}

// Reads one of the words that follow the layout. key_named() catches any that is wrong.
void read_word(std::string_view word, Key& key) {
  const DataType last = type_named(word.substr(word.rfind('_') + 1));
  if (word.starts_with("as_")) key.signature.input = last;
  if (word.starts_with("a_")) key.signature.form_a.scales = scales_named(word);
  if (word.starts_with("b_")) key.signature.form_b.scales = scales_named(word);
  if (word == "gathered") key.signature.form_a.gathered = true;
  if (word == "gated") key.signature.form_b.halves = true;
  if (word == "gated" || word == "gated_interleaved") key.gated = true;
  if (word.starts_with("d_")) {  // It follows any "gated".
    const ScaleFormat scales = scales_named(word);
    key.signature.output_block = std::clamp(scales.k, 0, 1 << 20) * (key.gated ? 2 : 1);
    key.output_scale = scales.type;
  }
  if (word == "interpreted") key.kind = Kind::interpreted;
  if (word == "fused") key.kind = Kind::fused;
  const bool multiplies = word.starts_with("times_");
  if ((multiplies || word.starts_with("plus_")) && key.step_count < detail::max_extras) {
    key.steps[key.step_count++] = {last, multiplies, word.contains("_scaled_")};
    if (key.activation != Activation::none) ++key.steps_after;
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

GemmProblem problem_of(const Key& key) {
  const Signature& s = key.signature;
  const bool fused = key.kind == Kind::fused;
  GemmProblem p{.input = s.input,
                .output = fused ? key.output : s.output,
                .a = {s.a},
                .b = {s.b},
                .stored_a = s.type_a,
                .stored_b = s.type_b,
                .fused = fused,
                .extra_count = key.step_count,
                .experts = key.grouping == Grouping::experts ? 1 : 0,
                .a_scales = {s.form_a.scales},
                .b_scales = {s.form_b.scales},
                .gated = key.gated,
                .b_in_halves = s.form_b.halves,
                .by_pointer = key.grouping == Grouping::pointers};
  if (s.output_block != 0) {
    p.d_scales.format = {1, s.output_block / (key.gated ? 2 : 1), key.output_scale};
  }
  for (int i = 0; i < key.step_count; ++i) p.extras[i].type = key.steps[i].type;
  if (s.form_a.gathered) p.source_rows = 0;
  return p;
}

Status validate(const Key& key) {
  const Signature& s = key.signature;
  const bool fused = key.kind == Kind::fused;
  const DataType output = fused ? key.output : s.output;
  if (s.input == DataType::tf32 || output == DataType::tf32) {
    return failure({"no matrix can be stored as tf32"});
  }
  if (!key.is_gemm()) return validate_other(key);
  if (s.output_block != 0) {
    if (Status status = validate_quantized_output(key); !status) return status;
  }
  if (Status status = validate_scales(s.form_a.scales, s.type_a); !status) return status;
  if (Status status = validate_scales(s.form_b.scales, s.type_b); !status) return status;
  if (s.form_a.halves || s.form_b.gathered) {
    return failure({"with gathered rows or a gated layer, the output is row-major"});
  }
  if (s.form_b.halves && !key.gated) return failure({"only a gated layer's B has halves"});
  if (Status status = validate(problem_of(key)); !status) return status;
  if (key.kind == Kind::interpreted && (!s.is_plain() || key.grouping == Grouping::pointers)) {
    return failure({"interpreted kernels take only plain matrices"});
  }
  if (key.kind == Kind::interpreted && (is_complex(s.input) || s.input == DataType::f64)) {
    return failure({"interpreted kernels compute in fp32"});
  }
  return fused ? validate_formula(key) : Status{};
}

std::string name_of(const Key& key) {
  const Signature& s = key.signature;
  if (!key.is_gemm()) return name_of_other(key);
  const auto letter = [](Order order) { return order == Order::row_major ? "R" : "C"; };
  std::string name = joined({info(s.type_a).name, "-", info(s.type_b).name, "-",
                             info(key.kind == Kind::fused ? key.output : s.output).name, "-",
                             letter(s.a), letter(s.b)});
  const auto add = [&name](std::string_view word) { name.append("-").append(word); };
  if (s.input != detail::common_input(s.type_a, s.type_b)) add(joined({"as_", info(s.input).name}));
  if (!s.form_a.scales.empty()) add(name_of(s.form_a.scales, "a_"));
  if (!s.form_b.scales.empty()) add(name_of(s.form_b.scales, "b_"));
  if (s.form_a.gathered) add("gathered");
  if (key.gated) add(s.form_b.halves ? "gated" : "gated_interleaved");
  if (s.output_block != 0) add(name_of(problem_of(key).d_scales.format, "d_"));
  if (key.grouping != Grouping::none) add(grouping_names[static_cast<int>(key.grouping)]);
  if (key.kind != Kind::plain) add(key.kind == Kind::fused ? "fused" : "interpreted");
  const int before = key.step_count - key.steps_after;
  for (int i = 0; i < before; ++i) add(name_of(key.steps[i]));
  if (key.activation != Activation::none) add(activation_names[static_cast<int>(key.activation)]);
  for (int i = before; i < key.step_count; ++i) add(name_of(key.steps[i]));
  return name;
}

std::optional<Key> key_named(std::string_view name) {
  const std::vector<std::string> words = words_of(name, '-');
  const std::optional<Key> key =
      words.size() >= 4 && words[3].size() == 2 ? gemm_key_of(words) : other_key_of(words);
  if (!validate(*key)) return {};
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
  const auto form = [&cast](const OperandForm& of) {
    const ScaleFormat& scales = of.scales;
    return joined({"{{", scales.rows, ", ", scales.k, ", ", cast("DataType", scales.type),
                   cast("bool", scales.has_zeros), "}, ", cast("bool", of.gathered),
                   cast("bool", of.halves), "}"});
  };
  const Signature& s = key.signature;
  std::string steps;
  for (const Key::Step& step : key.steps) {
    steps += joined({"{", cast("DataType", step.type), cast("bool", step.multiplies),
                     cast("bool", step.scaled), "}, "});
  }
  return joined({"Key{{",
                 cast("DataType", s.input),
                 cast("ck::Order", s.a),
                 cast("ck::Order", s.b),
                 cast("DataType", s.type_a),
                 cast("DataType", s.type_b),
                 cast("DataType", s.output),
                 form(s.form_a),
                 ", ",
                 form(s.form_b),
                 ", ",
                 s.output_block,
                 "}, ",
                 cast("Grouping", key.grouping),
                 cast("Key::Kind", key.kind),
                 cast("DataType", key.output),
                 key.step_count,
                 ", {{",
                 steps,
                 "}}, ",
                 cast("Activation", key.activation),
                 cast("bool", key.gated),
                 key.steps_after,
                 ", ",
                 cast("DataType", key.output_scale),
                 "}"});
}

}  // namespace ck::inline v1::runtime
