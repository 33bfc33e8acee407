// Problems and methods in words, for every form of output.
#pragma once

#include <string>

#include "problem/method.hpp"
#include "problem/problem.hpp"

namespace profiler {

// The problem as all these texts name it. Stored runs of fp8 and int8 inputs with certain outputs
// name beta times C as the step of an epilogue, and later runs must still match them.
Problem as_named(Problem problem);

// "f16"; "f16>f32" where the output's type differs; "e4m3xf16>f16" where the inputs' do.
std::string type_text(const Problem& problem);

// The orders of A, B and the output, as in "RCR"; * marks a conjugate. A permute's reads "012>210".
std::string layout_text(const Problem& problem);

// Its steps in order, each with its tensor's type and strides, as in "*f32[1,0],+f16[0,1],relu".
// Empty if it has none.
std::string epilogue_text(const Problem& problem);

// Where the two matrices of a gated layer are.
constexpr std::string_view gating_text(const GemmProblem& p) {
  return p.b_in_halves ? "apart" : "interleaved";
}

// M x N x K, and then the batch count, the experts, the scaling, the gating and the epilogue; a
// list's length; or a permute's lengths.
std::string shape_text(const Problem& problem);

// All that defines it, on one line.
std::string describe(const Problem& problem);

// describe() without the calls. Stored runs are matched by this text, so a problem's must never
// change: a new field appears in it only where it is not at its default.
std::string identity_of(Problem problem);

std::string method_text(const Method& method);

}  // namespace profiler
