// The elements of a case on the host, and its right result: in double precision and before
// rounding, by loops that share no code with the kernels or with the reference of a sweep.
#pragma once

#include "selftest/formats.hpp"

namespace profiler::selftest {

// Of an epilogue's tensor, which lists what it broadcasts only once.
Offsets offsets_of_extra(const GemmProblem& problem, int index);

// An operand without values holds only poison.
struct GemmValues {
  Values a{}, b{}, c{};
  std::array<Values, ck::detail::max_extras> extras{};
  std::vector<std::int32_t> expert_rows{};
  Values up{};  // The second half of a B that has two.
  ScaleValues a_scales{}, b_scales{}, up_scales{};
  std::vector<std::int32_t> row_indices{};
};

// Random values with as many bits as leave every partial sum exact in the accumulator, for an alpha
// and a beta that are halves up to 2. The result then has one right value, in any order of summing.
// Elements that share an offset agree, and operands that must not be read get no values.
GemmValues random_values(const GemmProblem& problem, int seed);
Values random_values(const PermuteProblem& problem, int seed);

double plain_activation(Activation activation, double x);

// With experts, it ends with the last row that one of them has.
Values plain_gemm(const GemmProblem& problem, const GemmValues& values,
                  const Formula& formula = Formula());
Values plain_permute(const PermuteProblem& problem, const Values& in);

}  // namespace profiler::selftest
