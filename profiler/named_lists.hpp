// The lists of one command line, each with the name that its runs are stored under.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "lists/lists.hpp"

namespace profiler {

struct NamedList {
  // A built-in list's name or the file's, after as many of its folders as set it apart.
  std::string name;
  List list;
};

// Reads built-in lists and files. One that is given twice is read once, and has a note on that.
std::vector<NamedList> read_lists(const std::vector<std::string>& names_or_paths,
                                  const std::vector<std::filesystem::path>& include_dirs);

}  // namespace profiler
