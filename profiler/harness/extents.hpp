// How much memory and arithmetic a problem takes.
#pragma once

#include <cstdint>
#include <vector>

#include "problem.hpp"

namespace profiler {

// Where an operand's elements lie. A permute's tensor is one long row, with any gaps included, and
// so are all the As, Bs or outputs of a list.
struct Extent {
  DataType type = DataType::f32;
  Storage storage{};
  std::int64_t batch = 1;
  std::int64_t rows = 0;
  std::int64_t cols = 0;

  [[nodiscard]] std::int64_t lines() const { return lines_of(storage.order, rows, cols).count; }
  [[nodiscard]] std::int64_t line_length() const {
    return lines_of(storage.order, rows, cols).length;
  }

  [[nodiscard]] double elements() const {
    return static_cast<double>(batch) * static_cast<double>(rows) * static_cast<double>(cols);
  }
  [[nodiscard]] std::int64_t span() const { return span_of(storage, batch, rows, cols); }
  [[nodiscard]] std::size_t bytes() const { return span() * info(type).bytes; }
  [[nodiscard]] bool has_gaps() const { return static_cast<double>(span()) > elements(); }
};

// d is the output. An operand that the problem lacks, or a C that it does not read, is empty.
struct Extents {
  Extent a, b, c, d;
  std::vector<Extent> extras{};  // Without the rows, columns or matrices that only repeat.

  [[nodiscard]] std::size_t bytes() const {
    std::size_t sum = a.bytes() + b.bytes() + c.bytes() + d.bytes();
    for (const Extent& extra : extras) sum += extra.bytes();
    return sum;
  }
};

Extents extents_of(const Problem& problem);

// One product of a problem: all of a GEMM, an entry of a list, or an expert that has rows.
struct Group {
  GemmProblem gemm;
  std::int64_t a = 0, b = 0, d = 0;  // Where its operands start in the problem's, in elements.
  // Where its output starts in the Regions of the whole problem.
  std::int64_t first_matrix = 0;
  std::int64_t first_row = 0;

  [[nodiscard]] Extents extents() const { return extents_of({.what = gemm}); }
};

// None for a permute.
std::vector<Group> groups_of(const Problem& problem);

// Whether C and the output are one matrix.
bool overwrites_c(const Problem& problem);

// What rates are computed from, counted as Composable Kernel does: no padding, and no C.
struct Work {
  double flop;
  double bytes;

  [[nodiscard]] double tflops(double ms) const { return ms > 0 ? flop / 1e9 / ms : 0; }
  [[nodiscard]] double gb_per_s(double ms) const { return ms > 0 ? bytes / 1e6 / ms : 0; }
};

Work work_of(const Problem& problem);

}  // namespace profiler
