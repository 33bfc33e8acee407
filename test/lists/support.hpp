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
  return std::get<GemmProblem>(list.problems.at(index).what);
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

inline std::string repeated(std::string_view text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += text;
  return all;
}

}  // namespace profiler
