// An operation's output in Composable Kernel's form, which scripts parse by field position.
#pragma once

#include <string>

#include "operation.hpp"
#include "profile.hpp"

namespace profiler {

// "a_m_k: dim 2, lengths {384, 768}, strides {768, 1}", and so on.
std::string tensor_lines(const Problem& problem, Format format);

// "0.0125 ms, 36.2388 TFlops, 188.744 GB/s", with the time right-aligned in `width` columns.
std::string rates_text(const Problem& problem, double ms, int width = 0);

// From the `found` line to the Best line.
std::string result_lines(const Request& request, const Result& result);

}  // namespace profiler
