#include "lists/text.hpp"

#include <algorithm>
#include <array>
#include <boost/locale/encoding_utf.hpp>
#include <boost/tokenizer.hpp>
#include <charconv>
#include <cmath>
#include <cstring>
#include <fstream>
#include <map>
#include <regex>

#include "lists/limits.hpp"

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

template <class Number>
std::optional<Number> to_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace

std::string read_file(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string bytes;
  // In blocks, since a pipe has no size to ask for.
  for (std::array<char, 65536> block{}; file;) {
    file.read(block.data(), block.size());
    bytes.append(block.data(), file.gcount());
    max_bytes.check(bytes.size(), path.string());
  }
  if (file.eof()) return bytes;
  throw BadFile{{path.string(), "cannot be read: " + std::generic_category().message(errno)}};
}

Lines split_lines(std::string_view bytes, const std::string& name) {
  max_bytes.check(bytes.size(), name);
  const std::string text = to_utf8(bytes);
  if (text.find('\0') != std::string::npos) throw BadFile{{name, "is not UTF-8 text"}};
  // A progress bar's carriage returns cut its line into pieces, which an editor gives one number.
  const char counted = holds(text, "\n") ? '\n' : '\r';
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

std::string join_lines(LineSpan lines) {
  std::string text;
  for (const Line& line : lines) text.append(line.text).push_back('\n');
  return text;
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

bool holds(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

Words split(std::string_view text, std::string_view separators) {
  const boost::char_separator<char> rule(std::string(separators).c_str());
  const boost::tokenizer<boost::char_separator<char>, std::string_view::iterator> words(text, rule);
  return {words.begin(), words.end()};
}

bool is_one_of(std::string_view word, std::string_view words) {
  if (!holds(words, word) || holds(word, " ")) return false;
  return holds(" " + std::string(words) + " ", " " + std::string(word) + " ");
}

Words match(std::string_view text, const char* pattern, std::string_view part) {
  // std::regex takes stack space for every character.
  if (text.size() > 1000 || !holds(text, part)) return {};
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
  return "'" + shown + (text.size() > longest ? "...'" : "'");
}

std::optional<std::int64_t> to_integer(std::string_view text) {
  // Spreadsheets write 4096.0, and NumPy 4.096e+03. But 4.000 may mean four thousand, and 096 is
  // what a comma leaves of 4,096.
  if (text.ends_with(".000") || (text.size() == 3 && text[0] == '0' && text[1] != '.')) return {};
  if (const auto value = to_number<std::int64_t>(text)) return value;
  const auto value = to_real(text);
  if (!value || *value != std::trunc(*value) || std::abs(*value) > 0x1p53) return std::nullopt;
  return static_cast<std::int64_t>(*value);
}

std::optional<double> to_real(std::string_view text) {
  const auto value = to_number<double>(text);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

}  // namespace profiler::lists
