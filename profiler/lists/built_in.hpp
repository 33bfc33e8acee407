// The files in data/, which the build puts into the program.
#pragma once

#include <map>
#include <string_view>

namespace profiler::lists {

// Each list's text, by its name.
const std::map<std::string_view, std::string_view>& built_in_lists();

}  // namespace profiler::lists
