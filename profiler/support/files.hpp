// Users' files, which a command must not damage. Failures throw std::system_error.
#pragma once

#include "runtime/files.hpp"

namespace profiler {

namespace fs = std::filesystem;
using ck::runtime::check_call, ck::runtime::contents_of, ck::runtime::OpenFile;

// Whether both exist and are one file, under whatever names.
bool same_file(const fs::path& a, const fs::path& b);

// Whether the path leads to the file that the descriptor has open.
bool leads_to(const fs::path& path, int descriptor);

// Creates or replaces a regular file in one step, so that a failure leaves the old one whole. The
// file keeps its permissions, and symbolic links to it stay links.
void replace_file(const fs::path& path, std::string_view text);

}  // namespace profiler
