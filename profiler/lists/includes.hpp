// A suite's `include: FILE` lines, which are not YAML: they stand for the text of the file.
#pragma once

#include <filesystem>
#include <vector>

#include "lists/text.hpp"

namespace profiler::lists {

// `lines` are those of `file`. Throws BadFile.
Lines paste_includes(Lines lines, const std::filesystem::path& file,
                     const std::vector<std::filesystem::path>& include_dirs);

}  // namespace profiler::lists
