// Problems and results in words, for every form of output.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "profile.hpp"

namespace profiler {

std::string_view name_of(Verdict verdict);

std::vector<std::string_view> target_names(ck::detail::TargetSet targets);

// "f16", or "f16>f32" where the output's type differs.
std::string type_text(const Problem& problem);

// The orders of A, B and the output, as in "RCR"; * marks a conjugate. A permute's reads "012>210".
std::string layout_text(const Problem& problem);

// M x N x K, and then the batch count; or a permute's lengths.
std::string shape_text(const Problem& problem);

// All that defines it, on one line.
std::string describe(const Problem& problem);

// "emulated", or "emulated, 1.2% of workgroups".
std::string emulation_text(double share);

// The verdict, how many kernels it covers, and the ratio to the peer or the share emulated.
std::string progress_text(const Result& result);

// All that went wrong, a line or more each, for standard error.
std::string failure_text(const Result& result, std::string_view prefix);

}  // namespace profiler
