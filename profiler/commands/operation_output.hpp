// An operation's output in Composable Kernel's form, which scripts parse by field position.
#pragma once

#include "lists/operation.hpp"
#include "results/run.hpp"

namespace profiler {

// "a_m_k: dim 2, lengths {384, 768}, strides {768, 1}", and so on.
std::string tensor_lines(const Problem& problem, Format format);

// From the `found` line to the Best line.
std::string result_lines(const Request& request, const Result& result);

}  // namespace profiler
