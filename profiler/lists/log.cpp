// Reads a file line by line: CSV, the results that the bench tools print, and the calls in a log or
// a script. Each call counts once, however often it is shown.
#include <fmt/format.h>

#include <algorithm>
#include <boost/tokenizer.hpp>
#include <utility>

#include "lists/readers.hpp"
#include "problem/scaling.hpp"

namespace profiler::lists {
namespace {

// CSV, or the results that rocblas-bench or hipblaslt-bench printed.
struct Table {
  char separator = ',';
  Words keys;
  bool is_commented = false;
  std::string tool{};  // Whose results these are: "rocblas" or "hipblaslt".
};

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
    if (text.contains("transa") && text.contains(tool + std::string("-gflops"))) table.tool = tool;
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

// The type of a row's output where it names none. gemm_problem() refuses a name that is no type's.
std::string output_name(const Row& row) {
  const auto a = type_named(row.text("a_type")), b = type_named(row.text("b_type"));
  const bool is_scaled = !row.is_off("scaling") || has_mx_scales(row);
  const DataType output = a && b ? default_output(*a, *b, is_scaled) : DataType{};
  return !a || !b || output == a ? row.text("a_type") : std::string(info(output).name);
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
  row.values.emplace("c_type", row.text("d_type", output_name(row)));
  row.values.emplace("d_type", row.text("c_type"));
  return gemm_problem(row,
                      {.raises_ld = false, .in_place = !row.has("ldd") && !row.has("stride_d")});
}

bool looks_like_row(const Table& table, const Line& line) {
  const Words cells = split_cells(line.text, table.separator);
  return std::ranges::all_of(Words{"m", "n"}, [&](const std::string& key) {
    const auto column = static_cast<std::size_t>(column_of(table, key));
    return column < cells.size() && to_integer(cells[column]);
  });
}

std::optional<Table> table_headed_by(LineSpan lines) {
  std::string text = lower(trim(lines[0].text.substr(0, lines[0].text.find(" # "))));
  if (text.size() > 4096 || text.contains("{") || text.contains(" --")) return std::nullopt;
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

constexpr const char* rocblas_setting = "ROCBLAS_LAYER=2 or 4";
constexpr const char* hipblaslt_setting = "HIPBLASLT_LOG_MASK=32 or 64";

// The count that `uniq -c` put before a call, in seven columns or macOS's four, or else 1. `cat -n`
// and `history` write six or five columns and then a tab or two spaces. Any other may be either.
std::int64_t count_before(std::string_view line) {
  line = line.substr(0, std::min<std::size_t>(line.find('{'), 120));
  constexpr const char* after_label =
      R"(.*?[:|\])\t](?: {6}| {5}(?=\d\d)| {4}(?=\d{3})| {3}(?=\d{4})) *(\d{1,7}) .*)";
  const Words later = match(line, after_label, "   ");
  const std::int64_t count = later.empty() ? 1 : std::stoll(later[1]);
  const Words first = match(line.substr(0, 20), R"(( *([1-9]\d{0,6}))(\t|  | |,|x ).*)");
  if (first.empty()) return count;
  const std::string &number = first[2], &gap = first[3];
  const std::size_t width = first[1].size();
  const bool is_padded = width >= 7 || (width == 4 && number.size() < width);
  if ((is_padded && gap == " ") || (width == 7 && gap == "  ")) return count * std::stoll(number);
  if ((width == 5 || width == 6) && (gap == "\t" || gap == "  ")) return count;
  throw BadRow(number + " may be a count or a line number; remove it, or pad it as `uniq -c` does");
}

// What a bench tool's command and its table of results both show.
std::string shape_of(const Row& row) {
  return fmt::format("{} {} {} {} {} {}", row.text("transa"), row.text("transb"), row.text("m"),
                     row.text("n"), row.text("k"), row.text("batch_count", "1"));
}

// What a call's bench line and its profile both show. rocBLAS's profile rounds alpha and beta.
std::string call_of(const Problem& problem) {
  const GemmProblem& p = problem.gemm();
  std::string text = fmt::format("{} {} {} {} {} {} {} {} {}", info(p.type_a()).name,
                                 info(p.type_b()).name, info(p.output).name, p.m, p.n, p.k, p.batch,
                                 p.extra_count, static_cast<int>(problem.formula.activation));
  text += scaling_text(p);
  for (const Storage& s : {p.a, p.b, p.c, p.d}) {
    text += fmt::format(" {} {} {} {}", letter_of(s.order), s.ld, s.batch_stride, s.conjugate);
  }
  return text;
}

// An entry of PyTorch's TunableOp has an operation, its sizes, and perhaps a result and parameters.
bool is_tunable_op(std::string_view text) {
  // The sizes alone give away an entry whose name is damaged, which must not be lost in silence.
  return !match(text.substr(0, 400), R"(.*gemm\w*tunableop_.*)", "tunableop_").empty() ||
         !match(text.substr(0, 100), R"(.*,[nt]{2}(_\d+){3}.*)", ",").empty();
}

Problem tunable_op_problem(const Line& line, Row& row) {
  // The parameters add what the names leave out, and the names know the types better.
  const std::string text = lower(without_comment(line.text));
  const std::size_t name = text.contains("tunableop_") ? text.find("tunableop_") : 0;
  if (const std::size_t brace = text.find('{', name); brace != std::string::npos) {
    YamlParser parser;
    row = profile_row("- " + text.substr(brace), {&line, 1}, parser);
  }
  // As in GemmTunableOp_Half_TN,tn_M_N_K_B_batch_ld_lda_ldb_ldc. ScaledGemm names three types, and
  // adds whether its scales go by rows and the type of its bias.
  const Words cells = split(text.substr(name), ",;\t\" ");
  const Words kind =
      match(text.substr(0, name), ".*(?:^|[^a-z])(scaledgemm|gemm|gemmandbias|gemmstridedbatched)");
  const Words types = match(cells[0],
                            "tunableop_((?:float8_)?[^_]+)"
                            "(?:_((?:float8_)?[^_]+)_((?:float8_)?[^_]+))?_[ntc]{2}");
  const Words sizes = match(cells.size() > 1 ? cells[1] : "",
                            R"(([ntc])([ntc])_(\d+)_(\d+)_(\d+)(?:_b_(\d+))?)"
                            R"((?:_ld_(\d+)_(\d+)_(\d+))?(?:_rw_([01]))?(?:_bias_(\w+))?)");
  if (kind.empty() || types.empty() || sizes.empty() ||
      text.substr(name + 1).contains("tunableop_") ||
      (kind[1] == "scaledgemm") == types[2].empty() ||
      (kind[1] == "gemmstridedbatched") == sizes[6].empty()) {
    throw BadRow("this TunableOp entry has an unknown form; write it as CSV, or remove it");
  }

  const auto set = [&](std::string_view keys, const std::string& value) {
    for (const std::string& key : value.empty() ? Words{} : split(keys)) row.set(key, value);
  };
  const Words keys = split("transa transb m n k batch_count lda ldb ldc");
  for (std::size_t i = 0; i < keys.size(); ++i) set(keys[i], sizes[i + 1]);
  set("a_type b_type c_type d_type bias_type", types[1]);
  set("b_type", types[2]);
  set("c_type d_type", types[3]);
  if (kind[1] == "scaledgemm") set("scalea scaleb", sizes[10] == "1" ? "vector" : "scalar");
  set("bias_type", sizes[11]);
  if (kind[1] == "gemmandbias" || (!sizes[11].empty() && sizes[11] != "none")) set("bias", "1");
  return gemm_problem(row, {.in_place = true});
}

class Log {
 public:
  explicit Log(ListBuilder& list) : list_(list) {}

  void read(LineSpan lines) {
    while (!lines.empty()) {
      const std::size_t before = lines.size();
      list_.attempt(lines[0], [&] {
        if (!read_table(lines)) read_calls(lines);
      });
      if (lines.size() == before) lines = lines.subspan(1);
    }
    for (const auto& [setting, line] : traces_) {
      if (logged_.contains(setting)) continue;  // The same calls were also logged in full.
      list_.report(list_.errors, *line, "a trace is not read; log the calls with " + setting);
    }
    if (!profiles_.empty()) drop_profiled_commands();
  }

 private:
  // Whether the first line is a header, or a row of CSV.
  bool read_table(LineSpan lines) {
    const bool is_row = table_ && looks_like_row(*table_, lines[0]);
    std::optional<Table> header = is_row ? std::nullopt : table_headed_by(lines);
    if (header && (!header->is_commented || !table_ || table_->is_commented)) {
      if (header->tool.empty() && !logged_.empty()) {
        throw BadRow("a table stands among calls, which it may repeat; give it a file of its own");
      }
      // Sorting a file leaves its header among the rows, and those above it are no title.
      const bool has_rows_above = !table_ && title_ != nullptr && looks_like_row(*header, *title_);
      table_ = std::move(header);
      if (has_rows_above) throw BadRow("rows stand above the header; move it to the top");
      return true;
    }
    if (!is_blank_or_comment(lines[0].text)) title_ = lines.data();
    if (!table_ || !table_->tool.empty()) return false;
    read_csv_row(*table_, lines[0], list_);
    return true;
  }

  void read_calls(LineSpan& lines) {
    const LineSpan start = lines;
    const Line& line = lines[0];
    const std::string text = lower(without_comment(line.text));
    if (is_tunable_op(text)) {
      Row row;
      return add(line, tunable_op_problem(line, row), row);
    }
    const Words items = take_profile_items(lines);
    for (const std::string& item : items) {
      list_.attempt(line, [&] {
        Row row = profile_row(item, start, parser_);
        add(line, blas_problem(row, Source::yaml), row);
        profiles_.push_back(list_.problems.size() - 1);
      });
    }
    if (!items.empty() && !text.contains("-bench ")) return;
    lines = start;
    const std::vector<Command> commands = take_commands(lines, variables_);
    for (const Command& command : commands) {
      after_refusal_ = !list_.attempt(line, [&] { read_command(command, line); });
    }
    if (!commands.empty()) return;

    if (text.contains("[hipblaslt]") && text.contains("[rocblaslt_matmul")) {
      traces_.emplace(hipblaslt_setting, &line);
    } else if (!match(text, R"(.*rocblas_\w*gemm\w*,.*,0x.*)", "rocblas_").empty()) {
      traces_.emplace(rocblas_setting, &line);
    } else if (std::optional<Row> row = table_ ? result_row(*table_, text) : std::nullopt) {
      read_result(*row, line);
    }
  }

  void add(const Line& line, Problem problem, const Row& row) {
    problem.calls = count_before(without_comment(line.text));
    list_.add(line, std::move(problem), row);
    const std::string function = row.text("function");
    logged_.insert(function.empty()       ? ""
                   : function == "matmul" ? hipblaslt_setting
                                          : rocblas_setting);
  }

  void read_command(const Command& command, const Line& line) {
    Row row;
    add(line, command_problem(command, row), row);
    if (command.program == "ckprofiler") return;
    commands_.push_back(list_.problems.size() - 1);
    benched_[shape_of(row)].insert(list_.problems.back().gemm().type_a());
  }

  // A result counts only if its command is not in the file, and once for all the kernels tried.
  void read_result(Row& row, const Line& line) {
    const std::set<DataType>& types = benched_[shape_of(row)];
    if (row.has("a_type") ? types.contains(row.type("a_type")) : !types.empty()) return;
    std::erase_if(row.values, [](auto& field) { return role_of(field.first) == Role::harmless; });
    if (after_refusal_ || std::exchange(last_result_, row).values == row.values) return;
    list_.add(line, result_problem(*table_, row), row);
  }

  // A profile sums up the calls that the bench lines show one by one.
  void drop_profiled_commands() {
    std::vector<Problem>& problems = list_.problems;
    std::map<std::string, std::vector<Problem*>> items;
    std::map<std::string, double> calls;
    for (const std::size_t i : profiles_) {
      items[call_of(problems[i])].push_back(&problems[i]);
      calls[call_of(problems[i])] += static_cast<double>(problems[i].calls);
    }
    for (const std::size_t i : commands_) {
      const std::string call = call_of(problems[i]);
      calls[call] -= static_cast<double>(problems[i].calls);
      if (calls[call] < 0) continue;
      if (items[call].size() == 1) items[call][0]->what = problems[i].what;  // The true factors.
      problems[i].origin.clear();
    }
    std::erase_if(problems, [](const Problem& problem) { return problem.origin.empty(); });
  }

  ListBuilder& list_;
  YamlParser parser_;
  Variables variables_;
  std::optional<Table> table_;
  const Line* title_ = nullptr;                // The last line that was no header.
  std::set<std::string> logged_;               // The libraries with calls here, by their settings.
  std::map<std::string, const Line*> traces_;  // Where each one's trace starts.
  std::vector<std::size_t> commands_, profiles_;       // The problems that came from each.
  std::map<std::string, std::set<DataType>> benched_;  // The commands' types of A, by shape_of().
  Row last_result_;
  bool after_refusal_ = false;  // The last command was refused, and its results with it.
};

}  // namespace

void read_log(LineSpan lines, ListBuilder& list) { Log(list).read(lines); }

}  // namespace profiler::lists
