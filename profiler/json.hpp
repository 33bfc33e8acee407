// The --json form of everything: one object, on one line.
#pragma once

#include <string>

#include "profile.hpp"

namespace profiler {

std::string json_line(const Problem& problem);
std::string json_line(const Problem& problem, const Result& result);
std::string json_line(const ck::detail::GemmInstance& instance);

}  // namespace profiler
