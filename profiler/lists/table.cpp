// Tables: CSV of GEMMs or of permutes, and the results that the bench tools print.
#include <fmt/format.h>

#include <algorithm>
#include <boost/tokenizer.hpp>

#include "lists/readers.hpp"

namespace profiler::lists {
namespace {

// Empty cells at the end are dropped.
Words split_cells(const std::string& text, char separator) {
  if (separator == ' ') return split(text);
  const boost::escaped_list_separator<char> rules("", std::string(1, separator), "\"");
  Words cells;
  for (const std::string& cell : boost::tokenizer(text, rules)) cells.emplace_back(trim(cell));
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

// Boost takes a quote anywhere as an opening one, and would let an inch sign swallow cells.
void check_quotes(std::string text, char separator) {
  std::erase(text, ' ');
  bool is_open = false;
  for (auto at = text.find('"'); at != std::string::npos; at = text.find('"', at + 1)) {
    is_open = !is_open;
    if (is_open && at > 0 && text[at - 1] != separator && text[at - 1] != '"') break;
  }
  if (is_open) throw BadRow("a cell has a stray quote; double it, and put the cell in quotes");
}

std::ptrdiff_t column_of(const Table& table, std::string_view key) {
  const auto found = std::ranges::find(table.keys, key);
  return found == table.keys.end() ? -1 : found - table.keys.begin();
}

Table header_of(const std::string& text, char separator) {
  Table table{separator, split_cells(text, separator)};
  Words& keys = table.keys;
  for (const char* tool : {"rocblas", "hipblaslt"}) {
    if (holds(text, "transa") && holds(text, tool + std::string("-gflops"))) table.tool = tool;
  }
  const auto labelled = std::ranges::find_if(keys, [](const std::string& cell) {
    return cell != unlabelled(cell) && is_one_of(unlabelled(cell), "function a_type transa");
  });
  if (!table.tool.empty() && labelled != keys.end()) {
    *labelled = unlabelled(*labelled);
    keys.erase(keys.begin(), labelled);
  }
  // Only the first column, which is pandas' index, may go without a name.
  for (std::size_t i = 0; i < keys.size(); ++i) {
    keys[i] = keys[i].empty() && i > 0 ? fmt::format("column {}", i + 1) : key_of(keys[i]);
  }
  return table;
}

// Where a comment starts. A spreadsheet's error values only look like one.
std::size_t find_comment(const std::string& cell) {
  const bool is_error = is_one_of(lower(cell), "#div/0! #n/a #name? #null! #num! #ref! #value!");
  return is_error ? std::string::npos : cell.find('#');
}

Row row_of(const Table& table, Words cells) {
  // A '#' in an earlier cell is more likely part of a name than the start of a comment.
  const std::size_t columns = table.keys.size();
  for (std::size_t i = columns - 1; i < cells.size(); ++i) {
    if (const auto hash = find_comment(cells[i]); hash != std::string::npos) {
      cells[i] = std::string(trim(cells[i].substr(0, hash)));
      cells.resize(cells[i].empty() ? i : i + 1);
    }
  }
  if (cells.size() > columns || (cells.size() < columns && !table.tool.empty())) {
    throw BadRow(
        fmt::format("the row has {} cells; give it the header's {}", cells.size(), columns));
  }
  Row row;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (table.separator == ';') std::ranges::replace(cells[i], ',', '.');  // Decimal commas.
    if (!cells[i].empty()) row.set(table.keys[i], cells[i]);
  }
  return row;
}

// The columns are the arguments of ckProfiler's permute_scale.
Problem permute_problem(const Row& row) {
  for (const auto& [key, value] : row.values) {
    if (role_of(key) != Role::harmless &&
        !is_one_of(key, "lengths in_order out_order precision call_count"))
      throw BadRow("a permute has no " + quote(key) + "; remove it");
  }
  const DataType type = row.type("precision", DataType::f16);
  const std::size_t rank = split(row.text("lengths"), " \t").size();
  Words arguments{"permute_scale", "1", "1", "1", "0", "1"};
  for (const char* key : {"lengths", "in_order", "out_order"}) {
    const Words numbers = split(row.text(key), " \t");
    if (numbers.size() != rank) row.refuse(key, "a number for each length");
    arguments.insert(arguments.end(), numbers.begin(), numbers.end());
  }
  PermuteProblem p = *operation_problem(arguments).permute();
  p.type = type;
  return {.what = p};
}

Problem csv_problem(Row& row) {
  if (row.has("lengths")) return permute_problem(row);
  if (row.has("function")) return blas_problem(row, Source::table);
  if (row.has("transa") || row.has("transb")) {
    row.values.insert({{"transa", "n"}, {"transb", "n"}});
  } else {
    row.values.emplace("layout", "rcr");
  }
  row.values.emplace("a_type", row.text("precision", "f16"));
  row.values.emplace("b_type", row.text("a_type"));
  row.values.emplace("c_type", row.text("d_type", row.text("a_type")));
  row.values.emplace("d_type", row.text("c_type"));
  return gemm_problem(row,
                      {.raises_ld = false, .in_place = !row.has("ldd") && !row.has("stride_d")});
}

}  // namespace

bool looks_like_row(const Table& table, const Line& line) {
  const Words cells = split_cells(line.text, table.separator);
  return std::ranges::all_of(Words{"m", "n"}, [&](const std::string& key) {
    const auto column = static_cast<std::size_t>(column_of(table, key));
    return column < cells.size() && to_integer(cells[column]);
  });
}

std::optional<Table> table_headed_by(LineSpan lines) {
  std::string text = lower(trim(lines[0].text.substr(0, lines[0].text.find(" # "))));
  if (text.size() > 4096 || holds(text, "{") || holds(text, " --")) return std::nullopt;
  // NumPy writes its header as a comment, right above the numbers, and may separate by spaces.
  const bool is_commented = text.starts_with('#');
  if (is_commented) text.erase(0, 1);
  for (const char separator : std::string_view(is_commented ? ",;\t " : ",;\t")) {
    Table table = header_of(text, separator);
    table.is_commented = is_commented;
    const auto has = [&](const char* key) { return column_of(table, key) >= 0; };
    if (!(has("m") && has("n") && has("k")) && !(has("lengths") && has("in_order"))) continue;
    const auto is_filled = [](const Line& line) { return !trim(line.text).empty(); };
    const auto below = std::find_if(lines.begin() + 1, lines.end(), is_filled);
    if (is_commented && (below == lines.end() || !looks_like_row(table, *below))) continue;
    for (const std::string& key : table.keys) {
      if (role_of(key) != Role::harmless && std::ranges::count(table.keys, key) > 1) {
        throw BadFile{{lines[0].origin, "two columns give " + quote(key) + "; remove one"}};
      }
    }
    return table;
  }
  return std::nullopt;
}

void read_csv_row(const Table& table, const Line& line, ListBuilder& list) {
  const Words cells = split_cells(line.text, table.separator);
  if (cells.empty()) return;
  if (is_one_of(lower(cells[0]), "total totals")) {
    return list.report(list.notes, line, "a row of totals is skipped");
  }
  // In a column of names, "#1" is a name, "# fc1" starts a comment, and "#fc1" may be either.
  if (trim(line.text).starts_with('#') && find_comment(cells[0]) == 0) {
    const bool is_numbered = cells.size() > 1 && to_integer(cells[0].substr(1));
    if (role_of(table.keys[0]) != Role::harmless || cells[0].starts_with("# ")) return;
    if (!is_numbered && !looks_like_row(table, line)) return;
    if (!is_numbered) {
      throw BadRow("the # may start a name or a comment; quote the name, or put a space after it");
    }
  }
  check_quotes(line.text, table.separator);
  Row row = row_of(table, cells);
  list.add(line, csv_problem(row), row);
}

// The transposes tell a row from other output, and where it starts among a line's labels.
std::optional<Row> result_row(const Table& table, const std::string& text) {
  Words cells = split_cells(text, table.separator);
  const auto ops = std::ranges::adjacent_find(cells, [](const auto& a, const auto& b) {
    return is_one_of(lower(unlabelled(a)), "n t c") && is_one_of(lower(b), "n t c");
  });
  if (ops == cells.end() && cells.size() != table.keys.size()) return std::nullopt;
  const std::ptrdiff_t column = std::max<std::ptrdiff_t>(column_of(table, "transa"), 0);
  if (ops != cells.end() && ops - cells.begin() > column) cells.erase(cells.begin(), ops - column);
  cells[0] = unlabelled(cells[0]);
  return row_of(table, cells);
}

Problem result_problem(const Table& table, Row& row) {
  if (!row.has("a_type") && !row.has("precision")) {
    throw BadRow("the table does not give the inputs' type; put its command above it");
  }
  std::string routine = row.has("stride_a") ? "gemm_strided_batched" : "gemm_batched";
  if (row.has("ldd")) routine += "_ex";
  row.values.emplace("function", table.tool == "hipblaslt" ? "matmul" : routine);
  row.values.emplace("any_stride", "1");  // These are the strides that ran.
  return blas_problem(row, Source::table);
}

}  // namespace profiler::lists
