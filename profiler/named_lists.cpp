#include "named_lists.hpp"

#include <algorithm>

#include "files.hpp"

namespace profiler {
namespace {

bool is_built_in(const std::string& word) { return built_in_lists().contains(word); }

bool is_same_list(const std::string& a, const std::string& b) {
  return a == b || (!is_built_in(a) && !is_built_in(b) && same_file(a, b));
}

// The last parts of the path, whatever folder it was given from.
std::string tail_of(const std::string& word, int parts) {
  if (word.empty() || is_built_in(word)) return word;
  fs::path rest = fs::absolute(word).lexically_normal(), tail = rest.filename();
  while (--parts > 0 && (rest = rest.parent_path()).has_filename()) tail = rest.filename() / tail;
  return tail;
}

std::string name_among(const std::string& word, const std::vector<std::string>& all) {
  for (int parts = 1;; ++parts) {
    std::string name = tail_of(word, parts);
    const auto shares_it = [&](const std::string& other) { return tail_of(other, parts) == name; };
    if (is_built_in(word) || std::ranges::count_if(all, shares_it) == 1) return name;
    if (name == tail_of(word, parts + 1)) return word;  // There are no more folders.
  }
}

}  // namespace

std::vector<NamedList> read_lists(const std::vector<std::string>& names_or_paths,
                                  const std::vector<fs::path>& include_dirs) {
  std::vector<std::string> distinct;
  std::vector<NamedList> lists;
  for (const std::string& word : names_or_paths) {
    const auto earlier = std::ranges::find_if(
        distinct, [&](const std::string& other) { return is_same_list(word, other); });
    if (earlier != distinct.end()) {
      lists[earlier - distinct.begin()].list.notes.push_back(
          {word, "this list is given twice, and counts once"});
      continue;
    }
    distinct.push_back(word);
    lists.push_back({{}, read_list(word, include_dirs)});
  }
  for (std::size_t i = 0; i < lists.size(); ++i) lists[i].name = name_among(distinct[i], distinct);
  return lists;
}

}  // namespace profiler
