#include "lists/text.hpp"

#include <algorithm>
#include <array>
#include <boost/locale/encoding_utf.hpp>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstring>
#include <fstream>
#include <system_error>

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
  if (!file.eof()) {
    throw BadFile{{path.string(), "cannot be read: " + std::generic_category().message(errno)}};
  }
  return bytes;
}

Lines split_lines(std::string_view bytes, const std::string& name) {
  max_bytes.check(bytes.size(), name);
  const std::string text = to_utf8(bytes);
  if (text.find('\0') != std::string::npos) throw BadFile{{name, "is not UTF-8 text"}};
  Lines lines;
  for (auto start = text.begin(); start != text.end();) {
    const auto end = std::find_if(start, text.end(), [](char c) { return c == '\n' || c == '\r'; });
    lines.push_back({{start, end}, name + ":" + std::to_string(lines.size() + 1)});
    max_lines.check(lines.size(), name);
    max_line_bytes.check(end - start, lines.back().origin);
    const std::string_view rest(end, text.end());
    start = end + (rest.starts_with("\r\n") ? 2 : rest.empty() ? 0 : 1);
  }
  return lines;
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return result;
}

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

bool is_blank_or_comment(std::string_view line) {
  line = trim(line);
  return line.empty() || line.starts_with('#');
}

bool is_one_of(std::string_view word, std::string_view words) {
  if (word.empty() || word.find(' ') != std::string_view::npos) return false;
  for (auto at = words.find(word); at != std::string_view::npos; at = words.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if ((at == 0 || words[at - 1] == ' ') && (end == words.size() || words[end] == ' '))
      return true;
  }
  return false;
}

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 80;
  std::string shown(text.substr(0, longest));
  std::ranges::replace_if(shown, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  return "'" + shown + (text.size() > longest ? "...'" : "'");
}

std::optional<std::int64_t> to_integer(std::string_view text) {
  // Spreadsheets write 4096.0 and 4096.00. But 4.000 may mean four thousand, and is refused.
  if (text.ends_with(".0") || text.ends_with(".00")) text = text.substr(0, text.rfind('.'));
  if (text.find_first_of("eE") == std::string_view::npos) return to_number<std::int64_t>(text);
  const auto value = to_real(text);  // NumPy writes 4.096e+03.
  if (!value || *value != std::trunc(*value) || std::abs(*value) > 0x1p53) return std::nullopt;
  return static_cast<std::int64_t>(*value);
}

std::optional<double> to_real(std::string_view text) {
  const auto value = to_number<double>(text);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

}  // namespace profiler::lists
