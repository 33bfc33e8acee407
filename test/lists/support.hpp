#pragma once

#include <gtest/gtest.h>

#include <sstream>
#include <string>
#include <vector>

#include "lists/lists.hpp"

namespace profiler {

using Texts = std::vector<std::string>;
inline constexpr Order by_rows = Order::row_major;
inline constexpr Order by_cols = Order::col_major;

inline List parse(std::string_view text) { return read_list_text(text, "list"); }

inline GemmProblem gemm(const List& list, std::size_t index = 0) {
  return list.problems.at(index).gemm();
}

// All of a GEMM. A, B, C and D are each "order/ld/batch stride", with a * if conjugated.
inline std::string describe(const List& list, std::size_t index = 0) {
  const GemmProblem p = gemm(list, index);
  std::ostringstream text;
  text << info(p.input).name << '>' << info(p.output).name << ' ' << p.batch << '*' << p.m << 'x'
       << p.n << 'x' << p.k;
  for (const Storage& s : {p.a, p.b, p.c, p.d}) {
    text << (s.order == by_rows ? " row/" : " col/") << s.ld << '/' << s.batch_stride
         << (s.conjugate ? "*" : "");
  }
  for (const Scalar& s : {p.alpha, p.beta}) {
    text << ' ' << s.real;
    if (s.imag != 0) text << '+' << s.imag << 'i';
  }
  return text.str();
}

// A GEMM's types, orders and sizes, and then whatever else it has: "bf16>f32 RCR 2*4x5x6 +f16 x3".
// An epilogue's tensor is marked | if it runs along M, - along N, and # along both.
inline std::string summary(const Problem& problem) {
  const GemmProblem& p = problem.gemm();
  std::ostringstream text;
  text << info(p.type_a()).name;
  if (p.type_b() != p.type_a()) text << ',' << info(p.type_b()).name;
  text << '>' << info(p.output).name << ' ' << letter_of(p.a.order) << letter_of(p.b.order)
       << letter_of(p.d.order) << ' ';
  if (p.batch != 1) text << p.batch << '*';
  text << p.m << 'x' << p.n << 'x' << p.k << (p.precision == ck::Precision::tf32 ? " tf32" : "");
  for (int i = 0; i < p.extra_count; ++i) {
    const Extra& extra = p.extras[i];
    constexpr const char* marks[2][2] = {{"", "-"}, {"|", "#"}};
    text << (problem.formula.steps[i].multiplies ? " *" : " +") << info(extra.type).name
         << marks[extra.row_stride != 0][extra.col_stride != 0];
  }
  constexpr const char* activations[] = {"", " relu", " gelu_erf", " gelu", " silu", " sigmoid"};
  text << activations[static_cast<int>(problem.formula.activation)];
  if (problem.calls != 1) text << " x" << problem.calls;
  return text.str();
}

// Each problem's summary, and then each error.
inline Texts outcome(const List& list) {
  Texts texts;
  for (const Problem& problem : list.problems) texts.push_back(summary(problem));
  for (const auto& [origin, cause] : list.errors) texts.emplace_back(origin).append(": ") += cause;
  return texts;
}
inline Texts reading(std::string_view text) { return outcome(parse(text)); }

// Each problem as "MxNxK".
inline Texts sizes(const List& list) {
  Texts texts;
  for (std::size_t i = 0; i < list.problems.size(); ++i) {
    const GemmProblem p = gemm(list, i);
    texts.push_back(std::to_string(p.m) + "x" + std::to_string(p.n) + "x" + std::to_string(p.k));
  }
  return texts;
}

// Whether there is one report for each of `starts`, and its "origin: cause" begins so.
inline testing::AssertionResult says(const std::vector<ListError>& reports, const Texts& starts) {
  bool match = reports.size() == starts.size();
  std::string all;
  for (std::size_t i = 0; i < reports.size(); ++i) {
    const std::string text = reports[i].origin + ": " + reports[i].cause;
    match = match && text.starts_with(starts[i]);
    all += "\n" + text;
  }
  return testing::AssertionResult(match) << reports.size() << " reports" << all;
}

// Whether the text gives no problem, and its first error begins so.
inline testing::AssertionResult is_refused(std::string_view text, std::string_view start) {
  const List list = parse(text);
  return testing::AssertionResult(list.problems.empty() && outcome(list)[0].starts_with(start))
         << testing::PrintToString(outcome(list)) << " from\n"
         << text;
}

inline std::string repeated(std::string_view text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += text;
  return all;
}

}  // namespace profiler
