// Problems and results in words, for every form of output.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "profile.hpp"

namespace profiler {

std::string_view name_of(Verdict verdict);

// The chips of this build that are of those families.
std::vector<std::string_view> chip_names(ck::detail::TargetSet targets);

// "f16"; "f16>f32" where the output's type differs; "e4m3xf16>f16" where the inputs' do.
std::string type_text(const Problem& problem);

// The orders of A, B and the output, as in "RCR"; * marks a conjugate. A permute's reads "012>210".
std::string layout_text(const Problem& problem);

// Its steps in order, each with its tensor's type and strides, as in "*f32[1,0],+f16[0,1],relu".
// Empty if it has none.
std::string epilogue_text(const Problem& problem);

// M x N x K, and then the batch count, the experts and the epilogue; a list's length; or a
// permute's lengths.
std::string shape_text(const Problem& problem);

// All that defines it, on one line.
std::string describe(const Problem& problem);

// describe() without the calls. Stored runs are matched by this text, so a problem's must never
// change: a new field appears in it only where it is not at its default.
std::string identity_of(Problem problem);

// How a problem is verified and timed.
std::string method_text(const ProfileOptions& options);

// "emulated", or "emulated, 1.2% of workgroups".
std::string emulation_text(double share);

// Such as "1.25% of the output checked"; empty if that is all of it, or none.
std::string sample_text(double checked);

// The verdict, how much it covers, and the ratio to the peer or the share emulated.
std::string progress_text(const Result& result);

// All that went wrong, a line or more each, for standard error.
std::string failure_text(const Result& result, std::string_view prefix);

}  // namespace profiler
