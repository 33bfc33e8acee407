#include "lists/includes.hpp"

#include "lists/limits.hpp"

namespace profiler::lists {
namespace {

namespace fs = std::filesystem;

// Empty if the line is no include.
std::string_view included_name(std::string_view line) {
  constexpr std::string_view keyword = "include";
  if (lower(line.substr(0, keyword.size())) != keyword) return {};
  line = trim(line.substr(keyword.size()));
  if (!line.starts_with(':')) return {};
  line = trim(line.substr(1, line.find(" #") - 1));
  const bool is_quoted = line.size() > 1 && (line.starts_with('"') || line.starts_with('\''));
  return is_quoted ? line.substr(1, line.size() - 2) : line;
}

struct Paster {
  const std::vector<fs::path>& include_dirs;
  Lines pasted;
  std::size_t bytes = 0;
  std::size_t line_count = 0;
  int includes = 0;

  [[nodiscard]] fs::path find(const fs::path& name, const fs::path& includer,
                              const std::string& origin) const {
    std::vector<fs::path> dirs = include_dirs;
    dirs.insert(dirs.begin(), includer.parent_path());
    for (const fs::path& dir : dirs) {
      // A suite that was copied out of its tree keeps a path that leads nowhere.
      for (const fs::path& path : {dir / name, dir / name.filename()}) {
        if (std::error_code unreadable; fs::is_regular_file(path, unreadable)) return path;
      }
    }
    throw BadFile{{origin, "cannot find the included " + quote(name.filename().string()) +
                               "; name its directory with --include-dir"}};
  }

  void paste(Lines lines, const fs::path& file) {
    max_lines.check(line_count += lines.size(), file.string());
    for (const Line& line : lines) max_bytes.check(bytes += line.text.size(), line.origin);
    for (Line& line : lines) {
      if (const std::string_view name = included_name(line.text); name.empty()) {
        pasted.push_back(std::move(line));
      } else {
        max_includes.check(++includes, line.origin);
        const fs::path path = find(name, file, line.origin);
        paste(split_lines(read_file(path), path.string()), path);
      }
    }
  }
};

}  // namespace

Lines paste_includes(Lines lines, const fs::path& file, const std::vector<fs::path>& include_dirs) {
  Paster paster{include_dirs, {}};
  paster.paste(std::move(lines), file);
  return std::move(paster.pasted);
}

}  // namespace profiler::lists
