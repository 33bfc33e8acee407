// The right results, in double precision and before rounding. They share no code with the kernels.
#pragma once

#include "selftest/values.hpp"

namespace profiler::selftest {

Values plain_gemm(const GemmProblem& problem, const GemmValues& values);
Values plain_permute(const PermuteProblem& problem, const Values& in);

}  // namespace profiler::selftest
