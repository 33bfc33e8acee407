#include "lists/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <cmath>
#include <cstring>
#include <map>
#include <regex>

#include "support/files.hpp"
#include "support/usage.hpp"

namespace profiler::lists {
namespace {

// UTF-16 is what PowerShell's `>` and a spreadsheet's "Unicode text" write.
std::string to_utf8(std::string_view bytes) {
  if (bytes.starts_with("\xef\xbb\xbf")) return std::string(bytes.substr(3));
  if (!bytes.starts_with("\xff\xfe")) return std::string(bytes);
  std::u16string units(bytes.size() / 2 - 1, 0);
  std::memcpy(units.data(), bytes.data() + 2, units.size() * 2);
  return boost::locale::conv::utf_to_utf<char>(units);
}

// An escape sequence runs up to its first letter.
std::string without_colours(std::string_view text) {
  std::string plain;
  for (auto at = text.find('\x1b'); at != std::string_view::npos; at = text.find('\x1b')) {
    plain += text.substr(0, at);
    const std::size_t letter = text.find_first_not_of("[(0123456789;?", at + 1);
    text.remove_prefix(std::min(letter, text.size() - 1) + 1);
  }
  return plain.append(text);
}

fs::path find_included(const fs::path& name, Words dirs, const Line& line) {
  const fs::path includer = line.origin.substr(0, line.origin.rfind(':'));
  dirs.insert(dirs.begin(), includer.parent_path());
  for (const std::string& dir : dirs) {
    // A suite that was copied out of its tree keeps a path that leads nowhere.
    for (const fs::path& path : {dir / name, dir / name.filename()}) {
      if (std::error_code unreadable; fs::is_regular_file(path, unreadable)) return path;
    }
  }
  throw BadFile{{line.origin, "cannot find the included " + quote(name.filename().string()) +
                                  "; name its directory with --include-dir"}};
}

}  // namespace

std::string read_file(const std::string& path) try {
  // One byte past the limit is enough for split_lines() to refuse it.
  return OpenFile(path, O_RDONLY).read(max_bytes.most + 1);
} catch (const std::system_error& error) {
  throw BadFile{{path, "cannot be read: " + error.code().message()}};
}

Lines split_lines(std::string_view bytes, const std::string& name) {
  max_bytes.check(bytes.size(), name);
  const std::string text = to_utf8(bytes);
  if (text.contains('\0')) throw BadFile{{name, "is not UTF-8 text"}};
  // A progress bar's carriage returns cut its line into pieces, which an editor gives one number.
  const char counted = text.contains("\n") ? '\n' : '\r';
  Lines lines;
  std::int64_t number = 1;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    lines.push_back({without_colours(line), name + ":" + std::to_string(number)});
    max_lines.check(lines.size(), name);
    max_line_bytes.check(line.size(), lines.back().origin);
    rest.remove_prefix(line.size());
    const std::string_view ending = rest.substr(0, rest.starts_with("\r\n") ? 2 : 1);
    if (ending.ends_with(counted)) ++number;
    rest.remove_prefix(ending.size());
  }
  return lines;
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return result;
}

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

std::string unlabelled(const std::string& text) {
  return text.substr(text.find_last_of(" \t:]>|") + 1);
}

bool is_blank_or_comment(std::string_view line) {
  return trim(line).empty() || trim(line).starts_with('#');
}

Words split(std::string_view text, std::string_view separators) {
  Words words;
  for (std::size_t end = 0, at = 0; (at = text.find_first_not_of(separators, end)) != text.npos;) {
    end = text.find_first_of(separators, at);
    words.emplace_back(text.substr(at, end - at));
  }
  return words;
}

bool is_one_of(std::string_view word, std::string_view words) {
  if (!words.contains(word) || word.contains(" ")) return false;
  return fmt::format(" {} ", words).contains(fmt::format(" {} ", word));
}

Words match(std::string_view text, const char* pattern, std::string_view part) {
  // std::regex takes stack space for every character.
  if (text.size() > 1000 || !text.contains(part)) return {};
  thread_local std::map<const char*, std::regex> compiled;  // The patterns are literals.
  const auto regex = compiled.try_emplace(pattern, pattern, std::regex::icase).first;
  std::match_results<std::string_view::iterator> groups;
  std::regex_match(text.begin(), text.end(), groups, regex->second);
  return {groups.begin(), groups.end()};
}

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 80;
  std::string shown(text.substr(0, longest));
  std::ranges::replace_if(shown, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  return fmt::format("'{}{}'", shown, text.size() > longest ? "..." : "");
}

std::optional<std::int64_t> to_integer(std::string_view text) {
  // Spreadsheets write 4096.0, and NumPy 4.096e+03. But 4.000 may mean four thousand, and 096 is
  // what a comma leaves of 4,096.
  if (text.ends_with(".000") || (text.size() == 3 && text[0] == '0' && text[1] != '.')) return {};
  if (const auto value = to_number<std::int64_t>(text.substr(text.starts_with('+') ? 1 : 0)))
    return value;
  const auto value = to_real(text);
  if (!value || *value != std::trunc(*value) || std::abs(*value) > 0x1p53) return std::nullopt;
  return static_cast<std::int64_t>(*value);
}

std::optional<double> to_real(std::string_view text) {
  const auto value = to_number<double>(text.substr(text.starts_with('+') ? 1 : 0));
  return value && std::isfinite(*value) ? value : std::nullopt;
}

void paste_includes(Lines& lines, const Words& include_dirs) {
  std::size_t bytes = 0, includes = 0;
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    max_bytes.check(bytes += line->text.size(), line->origin);
    const Words name = match(line->text, R"(include\s*:\s*["']?([^#"']*[^#"'\s])["']?\s*(#.*)?)");
    if (name.empty()) continue;
    max_includes.check(++includes, line->origin);
    const fs::path path = find_included(name[1], include_dirs, *line);
    const Lines text = split_lines(read_file(path), path.string());
    max_lines.check(lines.size() + text.size(), line->origin);
    line->text.clear();
    line = lines.insert(line + 1, text.begin(), text.end()) - 1;
  }
}

}  // namespace profiler::lists
