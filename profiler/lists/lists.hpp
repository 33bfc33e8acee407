// Reads lists of problems: the built-in ones, and users' files in the formats of docs/lists.md.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lists/search_space.hpp"
#include "problem.hpp"

namespace profiler {

struct ListError {
  std::string origin;  // "file:line", or "file" for what concerns all of it.
  std::string cause;
};

struct List {
  std::vector<Problem> problems;  // All valid, in the file's order, repeats included.
  std::vector<ListError> errors;  // Rows that were refused, or why the whole file was.
  std::vector<ListError> notes;   // How a problem differs from its row as written.

  // Only for `tune`: each problem's search space, null where the file gives none, and what is to be
  // said about the parameters that they come from.
  std::vector<std::shared_ptr<const SearchSpace>> spaces{};
  std::vector<ListError> space_errors{};
  std::vector<ListError> space_notes{};
};

// The files in data/, which the build puts into the program, by their names.
const std::map<std::string_view, std::string_view>& built_in_lists();

// Reads a built-in list or a file, whose format is told from its content. Bad input never throws.
List read_list(const std::string& name_or_path,
               const std::vector<std::filesystem::path>& include_dirs);

// The same, as if the file `name` held `bytes`.
List read_list_text(std::string_view bytes, const std::string& name,
                    const std::vector<std::filesystem::path>& include_dirs = {});

// To standard error, as "origin: kind: cause".
void print_reports(const std::vector<ListError>& reports, const char* kind);

}  // namespace profiler
