// What the vendors' libraries share: BLAS's view of a problem.
#pragma once

#include <algorithm>
#include <stdexcept>

#include "verify/operands.hpp"

namespace profiler {

// Says why a library cannot compute a problem.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void need(const ck::Status& status) {
  if (!status) throw Unsupported(status.message());
}

// The first heuristics of cuBLASLt or hipBLASLt, the most promising first. Throws Unsupported.
std::vector<Kernel> lt_kernels(const Problem& problem);

// cuBLAS or rocBLAS, with the kernel that it picks. Throws Unsupported.
Kernel blas_kernel(const Problem& problem);

// cuBLAS's one call for all of a problem's experts, of which some have rows. rocBLAS has none.
// Throws Unsupported.
std::optional<Kernel> grouped_blas_kernel(const Problem& problem);

// An expert's part of the operands.
inline Operands operands_of(const Group& group, Operands all) {
  const GemmProblem& p = group.gemm;
  all.a = static_cast<const std::byte*>(all.a) + group.a * info(p.type_a()).bytes;
  all.b = static_cast<const std::byte*>(all.b) + group.b * info(p.type_b()).bytes;
  all.c = all.d = static_cast<std::byte*>(all.d) + group.d * info(p.output).bytes;
  return all;
}

// A problem in BLAS's terms, where the output is column-major. A row-major one is its transpose.
struct Blas {
  bool swapped;
  GemmProblem p;
  std::vector<std::byte> alpha, beta;  // In the accumulator's type.

  explicit Blas(const GemmProblem& given) : swapped(given.d.order == Order::row_major), p(given) {
    alpha = encode(info(p.input).accumulator, std::array{p.alpha.real, p.alpha.imag});
    beta = encode(info(p.input).accumulator, std::array{p.beta.real, p.beta.imag});
    if (!p.reads_c()) p.c = p.d;
    if (swapped) {
      std::swap(p.m, p.n);
      std::swap(p.a, p.b);
      for (Storage* s : {&p.a, &p.b, &p.c, &p.d}) s->order = ck::detail::flipped(s->order);
    }
    if (p.input == DataType::i8 && (p.output != DataType::i32 || !p.has_whole_factors())) {
      throw Unsupported("int8 inputs are compared only with an int32 output and whole factors");
    }
    if (p.signature().mixed()) throw Unsupported("vendors convert no input before they multiply");
    for (const Storage& input : {p.a, p.b}) {
      if (input.conjugate && is_complex(p.input) && input.order == Order::col_major) {
        throw Unsupported("BLAS conjugates only what it also transposes");
      }
    }
  }

  [[nodiscard]] Operands arrange(Operands operands) const {
    if (swapped) std::swap(operands.a, operands.b);
    if (!p.reads_c()) operands.c = operands.d;
    return operands;
  }

  // Of A, B, C and D.
  [[nodiscard]] std::array<Extent, 4> extents() const {
    return {Extent{p.input, p.a, p.batch, p.m, p.k},
            {p.input, p.b, p.batch, p.k, p.n},
            {p.output, p.c, p.batch, p.m, p.n},
            {p.output, p.d, p.batch, p.m, p.n}};
  }

  // What the library without heuristics asks for.
  void need_plain(const std::string& library) const {
    if (p.fused || is_float8(p.input)) throw Unsupported(library + " has no epilogues and no fp8");
    for (const Extent& extent : extents()) {
      if (extent.storage.ld < extent.lines().length || extent.storage.ld > ck::detail::max_size) {
        throw Unsupported("BLAS needs strides of at least one line, and below 2^31");
      }
    }
  }

  // For A or B, given a library's names for the three operations.
  template <class Operation>
  [[nodiscard]] Operation operation(const Storage& input, Operation none, Operation transpose,
                                    Operation conjugate_transpose) const {
    if (input.order == Order::col_major) return none;
    return input.conjugate && is_complex(p.input) ? conjugate_transpose : transpose;
  }
};

}  // namespace profiler
