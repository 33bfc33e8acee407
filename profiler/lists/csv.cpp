// CSV with M, N and K columns, or with a permute's lengths and orders.
#include <fmt/format.h>

#include <algorithm>
#include <boost/tokenizer.hpp>
#include <optional>

#include "lists/limits.hpp"
#include "lists/readers.hpp"
#include "lists/row_problem.hpp"

namespace profiler::lists {
namespace {

using Cells = std::vector<std::string>;

struct Header {
  char separator = ',';
  Cells keys;

  [[nodiscard]] bool has(std::string_view key) const {
    return std::ranges::find(keys, key) != keys.end();
  }
};

std::string column_key(const std::string& name) {
  static const std::map<std::string_view, std::string_view> synonyms = {
      {"type", "precision"},      {"dtype", "precision"},        {"datatype", "precision"},
      {"data_type", "precision"}, {"out_type", "c_type"},        {"trans_a", "transa"},
      {"trans_b", "transb"},      {"batchcount", "batch_count"}, {"batch_size", "batch_count"},
      {"calls", "call_count"},    {"count", "call_count"},       {"kbatch", "split_k"},
      {"in_place", "c_equal_d"}};
  const std::string key = key_of(name);
  const auto found = synonyms.find(key);
  return found == synonyms.end() ? key : std::string(found->second);
}

// Empty cells at the end are dropped.
Cells split_cells(const std::string& text, char separator) {
  const boost::escaped_list_separator<char> rules("", std::string(1, separator), "\"");
  Cells cells;
  for (const std::string& cell : boost::tokenizer(text, rules)) cells.emplace_back(trim(cell));
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

std::optional<Header> as_header(const Line& line) {
  if (line.text.size() > 4096 || is_blank_or_comment(line.text)) return std::nullopt;
  for (const char separator : {',', ';', '\t'}) {
    Header header{separator, split_cells(line.text.substr(0, line.text.find(" # ")), separator)};
    for (std::string& key : header.keys) key = column_key(key);
    if (header.has("m") && header.has("n") && header.has("k")) return header;
    if (header.has("lengths") && header.has("in_order")) return header;
  }
  return std::nullopt;
}

// Whatever stands above the header is a title.
Lines::const_iterator find_header(const Lines& lines) {
  int title_lines = 0;
  for (auto line = lines.begin(); line != lines.end() && title_lines < 100; ++line) {
    if (as_header(*line)) return line;
    if (!is_blank_or_comment(line->text)) ++title_lines;
  }
  return lines.end();
}

void check_columns(const Header& header, const std::string& origin, ListBuilder& list) {
  for (const std::string& key : header.keys) {
    if (!is_known(key)) {
      list.note(origin, fmt::format("the column {} is ignored", quote(key)));
    } else if (std::ranges::count(header.keys, key) > 1) {
      throw BadFile{{origin, fmt::format("two columns give {}", key)}};
    }
  }
}

// Where a comment starts. A spreadsheet's error values only look like one.
std::size_t find_comment(const std::string& cell) {
  const bool is_error = is_one_of(lower(cell), "#div/0! #n/a #name? #null! #num! #ref! #value!");
  return is_error ? std::string::npos : cell.find('#');
}

void fill_row(const Header& header, Cells cells, Row& row) {
  // A '#' in an earlier cell is more likely part of a name than the start of a comment.
  const std::size_t columns = header.keys.size();
  for (std::size_t i = columns - 1; i < cells.size(); ++i) {
    if (const auto hash = find_comment(cells[i]); hash != std::string::npos) {
      cells[i] = std::string(trim(cells[i].substr(0, hash)));
      cells.resize(cells[i].empty() ? i : i + 1);
    }
  }
  if (cells.size() > columns) {
    throw BadRow(fmt::format("the row has {} cells, but the header {}", cells.size(), columns));
  }
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (header.separator == ';') std::ranges::replace(cells[i], ',', '.');  // Decimal commas.
    if (!cells[i].empty()) row.values[header.keys[i]] = lower(cells[i]);
  }
}

Problem csv_problem(Row& row) {
  if (row.has("lengths")) return permute_problem(row);
  if (row.has("function")) return blas_problem(row, Source::yaml);
  if (row.has("transa") || row.has("transb")) {
    row.values.insert({{"transa", "n"}, {"transb", "n"}});
  } else {
    row.values.emplace("layout", "rcr");
  }
  row.values.emplace("a_type", row.text("precision", "f16"));
  row.values.emplace("b_type", row.text("a_type"));
  row.values.emplace("c_type", row.text("d_type", row.text("a_type")));
  row.values.emplace("d_type", row.text("c_type"));
  const bool has_d = row.has("ldd") || row.has("stride_d");
  return gemm_problem(row, {.precision = "f16", .raises_ld = false, .in_place = !has_d});
}

}  // namespace

bool is_csv(const Lines& lines) { return find_header(lines) != lines.end(); }

void read_csv(const Lines& lines, ListBuilder& list) {
  const auto first = find_header(lines);
  const Header header = as_header(*first).value();
  check_columns(header, first->origin, list);
  for (auto line = first + 1; line != lines.end(); ++line) {
    const Cells cells = split_cells(line->text, header.separator);
    // Files that were joined repeat their header.
    if (cells.empty() || find_comment(cells[0]) == 0 || line->text == first->text) continue;
    if (is_one_of(lower(cells[0]), "total totals")) {
      list.note(line->origin, "a row of totals is skipped");
      continue;
    }
    list.add(line->origin, {}, [&](Row& row) {
      fill_row(header, cells, row);
      return csv_problem(row);
    });
  }
}

}  // namespace profiler::lists
