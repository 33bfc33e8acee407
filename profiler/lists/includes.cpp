// A suite's `include: FILE` lines, which are not YAML: they stand for the text of the file.
#include "lists/readers.hpp"

namespace profiler::lists {
namespace {

namespace fs = std::filesystem;

fs::path find(const fs::path& name, std::vector<fs::path> dirs, const Line& line) {
  const fs::path includer = line.origin.substr(0, line.origin.rfind(':'));
  dirs.insert(dirs.begin(), includer.parent_path());
  for (const fs::path& dir : dirs) {
    // A suite that was copied out of its tree keeps a path that leads nowhere.
    for (const fs::path& path : {dir / name, dir / name.filename()}) {
      if (std::error_code unreadable; fs::is_regular_file(path, unreadable)) return path;
    }
  }
  throw BadFile{{line.origin, "cannot find the included " + quote(name.filename().string()) +
                                  "; name its directory with --include-dir"}};
}

}  // namespace

void paste_includes(Lines& lines, const std::vector<fs::path>& include_dirs) {
  std::size_t bytes = 0, includes = 0;
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    max_bytes.check(bytes += line->text.size(), line->origin);
    const Words name = match(line->text, R"(include\s*:\s*["']?([^#"']*[^#"'\s])["']?\s*(#.*)?)");
    if (name.empty()) continue;
    max_includes.check(++includes, line->origin);
    const fs::path path = find(name[1], include_dirs, *line);
    const Lines text = split_lines(read_file(path), path.string());
    max_lines.check(lines.size() + text.size(), line->origin);
    line->text.clear();
    line = lines.insert(line + 1, text.begin(), text.end()) - 1;
  }
}

}  // namespace profiler::lists
