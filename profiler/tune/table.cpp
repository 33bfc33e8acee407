#include "tune/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <map>

#include "lists/text.hpp"

namespace profiler::tune {
namespace {

using boost::replace_all_copy;

constexpr std::string_view guard_prefix = "CK_TUNING_TABLE_";
constexpr std::string_view estimated_mark = "// estimated", measured_mark = "// measured";

// C++ has no empty arrays, so this takes the place of a table's last row. It serves no call.
constexpr std::string_view filler = R"({"none", "f16", "RRR", 0, 0, 0, 0, {}, 1})";

// Its arguments are the first words, the format, and the prefixes of the guard and the namespace.
constexpr std::string_view new_table = R"({0}{1}
// Include it in one kernel source, or pass it to ck_use_tuning_table() in CMake.
// `ckProfiler tune` changes only the rows that it tunes anew, and the name of the guard.
// clang-format off
#pragma once
#include <ck/tuning.hpp>

static_assert(CK_TUNING_FORMAT >= {1}, "this tuning table is newer than ckgemm: update ckgemm, or tune again");

#if CK_TUNING_FORMAT >= {1} && !defined({2}0)
#define {2}0
namespace {3}0 {{
// chip, type, layout, m, n, k, batch, config, split_k
constexpr ck::TunedGemm rows[] = {{
}};
const ck::TuningTable<rows> table;
}}
#endif
)";

// The file's own way to end a line.
std::string line_break_of(std::string_view text) {
  return text.substr(0, text.find('\n')).ends_with('\r') ? "\r\n" : "\n";
}

// Changes parts of a text. They must not overlap, and must come from the last to the first.
class Editor {
 public:
  explicit Editor(std::string_view text) : text_(text), result_(text) {}

  void replace(std::string_view part, const std::string& with) {
    result_.replace(part.data() - text_.data(), part.size(),
                    replace_all_copy(with, "\n", line_break_of(text_)));
  }

  // For lines that end in a // comment, which must not swallow what follows the part.
  void replace_with_lines(std::string_view part, const std::string& lines) {
    replace(part, ends_line(part) ? lines : lines + "\n    ");
  }

  // Takes the part's line too, if nothing else is on it.
  void erase(std::string_view part) {
    const std::size_t at = part.data() - text_.data();
    const std::size_t before = text_.find_last_not_of(" \t", at - 1);
    const bool is_alone = text_[before] == '\n' && ends_line(part);
    const std::size_t end = text_.find('\n', at + part.size());
    replace(is_alone ? text_.substr(before + 1, end - before) : part, "");
  }

  [[nodiscard]] const std::string& result() const { return result_; }

 private:
  [[nodiscard]] bool ends_line(std::string_view part) const {
    const std::string_view rest(part.end(), text_.end());
    return rest.find_first_not_of(" \t\r") == rest.find('\n');
  }

  std::string_view text_;
  std::string result_;
};

std::string line_of(const TableRow& row) {
  // A line break, or a backslash before one, would end the comment or swallow the next row.
  std::string remark = row.remark;
  for (char& c : remark) {
    if (c < ' ' || c > '~' || c == '\\' || c == '?') c = '_';
  }
  return fmt::format("{},  {}: {}", row.text(), row.estimated ? estimated_mark : measured_mark,
                     remark);
}

// A comment without the remark that tune wrote at its start. One that differs from such a remark in
// any way is the user's, whole.
std::string users_part(std::string_view comment) {
  constexpr const char* remark_and_rest =
      R"(// (?:estimated|measured): \w{1,99}(?: split_k=\d{1,10}| stream_k)?(?:, by the model alone)"
      R"(|, [-+.e\d]{1,12}(?: us|% of the output checked| times the untuned speed)){0,3})"
      R"(; [^;]{0,255}?:\d{1,10}(?: +(.*))?)";
  if (comment == no_rows) return {};
  const bool is_marked = comment.starts_with(estimated_mark) || comment.starts_with(measured_mark);
  const lists::Words parts = lists::match(comment, remark_and_rest);
  if (!is_marked || parts.empty()) return std::string(comment);
  return parts[1].empty() || parts[1].starts_with("//") ? parts[1] : "// " + parts[1];
}

bool may_be_in_use(const Table& table, const Row& row) {
  return !table.is_shut_out && row.meaning.key && row.meaning.fault.empty();
}

// Any other row counts as measured.
bool is_estimate(const Row& row) {
  const auto& comments = row.whole.comments;
  return !comments.empty() && comments.back().starts_with(estimated_mark);
}

// Rows that are alike in this serve the same calls, on whatever size they were tuned.
using Coverage = std::tuple<RowKey, std::int64_t, std::int64_t>;

Coverage coverage_of(const RowMeaning& row) {
  RowKey key = *row.key;
  key.sizes = row.range.widen(key.sizes);
  return {key, row.range.sizes().first, row.range.sizes().last};
}

// Of a table's rows with a key, the one that a call for its very problem finds first; or null.
const Row* row_with_key(const Table& table, const RowKey& key) {
  const Row* found = nullptr;
  for (const Row& row : table.rows) {
    if (!may_be_in_use(table, row) || row.meaning.key != key) continue;
    if (found == nullptr ||
        ck::detail::goes_before(row.meaning.range.sizes(), found->meaning.range.sizes()))
      found = &row;
  }
  return found;
}

// The user's comments move to lines of their own, above the new row. An empty one erases the old.
void replace_row(Editor& editor, const Row& old, const std::string& line) {
  std::string lines;
  const auto add = [&](const std::string& text) {
    if (!text.empty())
      lines += (lines.empty() ? "" : "\n    ") + replace_all_copy(text, "\r\n", "\n");
  };
  for (const std::string_view comment : old.whole.comments) add(users_part(comment));
  add(line);
  lines.empty() ? editor.erase(old.whole.text) : editor.replace_with_lines(old.whole.text, lines);
}

void erase_row(Editor& editor, const Table& table, const Row& row) {
  replace_row(editor, row, table.rows.size() == 1 ? fmt::format("{},  {}", filler, no_rows) : "");
}

// Rows are kept in the order of their keys, so that the order of tuning leaves no trace.
void insert_row(Editor& editor, const Table& table, const RowKey& key, const std::string& line) {
  if (!table.rows.empty() && table.rows[0].braces == filler) {
    return replace_row(editor, table.rows[0], line);
  }
  const auto next = std::ranges::find_if(
      table.rows, [&](const Row& row) { return row.meaning.key && *row.meaning.key >= key; });
  const Row* previous = next == table.rows.begin() ? nullptr : &next[-1];
  const std::string_view before = previous != nullptr ? previous->whole.text : table.opening;
  editor.replace_with_lines(before.substr(before.size()), "\n    " + line);
  if (previous == nullptr || previous->has_comma) return;
  editor.replace(previous->braces.substr(previous->braces.size()), ",");
}

// Names the edited tables after their rows. Otherwise a table and a copy of it that was tuned
// further would share an include guard, and a source that includes both would get only one.
std::string with_fresh_ids(const std::string& text, const std::set<std::string_view>& edited,
                           const std::string& name) {
  const std::vector<Table> tables = read_tables(text, name);
  std::map<std::string_view, std::string> contents;
  for (const Table& table : tables) {
    const bool is_digest =
        !table.id.empty() && table.id.find_first_not_of("0123456789abcdef") == npos;
    if (!is_digest || !edited.contains(table.id)) continue;
    // Two tables of one file must differ in name even where their rows are the same.
    if (tables.size() > 1) contents[table.id] += table.id;
    for (const Row& row : table.rows) contents[table.id] += row.braces;
  }
  std::string result = text;
  for (const std::string_view prefix : {guard_prefix, namespace_prefix}) {
    for (auto at = result.find(prefix); at != npos; at = result.find(prefix, at)) {
      const std::string_view rest = std::string_view(result).substr(at += prefix.size());
      const std::string id(rest.substr(0, word_length(rest)));
      if (contents.contains(id)) result.replace(at, id.size(), runtime::digest(contents[id]));
    }
  }
  return result;
}

// A file keeps the oldest format that holds its rows, so that older releases go on reading it.
std::string with_format(std::string text, int format) {
  for (int older = 1; older < format; ++older) {
    for (const std::string& mark :
         {std::string(first_words) + "{}", std::string("static_assert(CK_TUNING_FORMAT >= {},"),
          std::string("#if CK_TUNING_FORMAT >= {} &&")}) {
      boost::replace_all(text, fmt::format(fmt::runtime(mark), older),
                         fmt::format(fmt::runtime(mark), format));
    }
  }
  return text;
}

// What measured rows leave of an estimate's range; nothing if one of them serves its own size.
std::optional<TunedRange> range_left_for(const TableRow& estimate,
                                         const std::vector<Table>& tables) {
  const RowKey key = estimate.key();
  std::optional<TunedRange> range = estimate.range;
  for (const Table& table : tables) {
    for (const Row& row : table.rows) {
      if (!may_be_in_use(table, row) || is_estimate(row)) continue;
      range = Served(key, *range).range_beside({*row.meaning.key, row.meaning.range});
      if (!range) return std::nullopt;
    }
  }
  return range;
}

// The text without its first estimate that takes calls from a measured row; nothing if none does.
std::optional<std::string> without_rival(const std::string& text, const Served& measured,
                                         const std::string& name) {
  for (const Table& table : read_tables(text, name)) {
    for (const Row& row : table.rows) {
      if (!may_be_in_use(table, row) || !is_estimate(row) || !row.meaning.unread.empty()) continue;
      if (!Served(*row.meaning.key, row.meaning.range).takes_calls_from(measured)) continue;
      Editor editor(text);
      erase_row(editor, table, row);
      return with_fresh_ids(editor.result(), {table.id}, name);
    }
  }
  return std::nullopt;
}

// The text with the row in it, or nothing if the old rows must stay as they are.
std::optional<std::string> with_row(std::string text, TableRow row, const std::string& name) {
  const std::string empty_table = fmt::format("{}{}\n{}\n", first_words, 1, no_rows);
  std::vector<Table> tables = read_tables(text, name);
  if (row.estimated && !row.config.empty()) {
    const std::optional<TunedRange> range = range_left_for(row, tables);
    if (!range) return std::nullopt;
    row.range = *range;
  }
  const std::string line = row.config.empty() ? "" : line_of(row);
  if (tables.empty()) {
    if (line.empty()) return text.empty() ? empty_table : text;
    const std::string table =
        fmt::format(new_table, first_words, 1, guard_prefix, namespace_prefix);
    text = text.empty() || text == empty_table
               ? table
               : text + replace_all_copy("\n" + table, "\n", line_break_of(text));
    tables = read_tables(text, name);
  }

  // Any table of the file may be the one that serves the call, so each one's row is replaced.
  const RowKey key = row.key();
  Editor editor(text);
  std::set<std::string_view> edited;
  for (auto last = tables.rbegin(); last != tables.rend(); ++last) {
    const Table& table = *last;
    const Row* old = row_with_key(table, key);
    if (old == nullptr) continue;
    if (!old->meaning.unread.empty() || (row.estimated && !is_estimate(*old))) return std::nullopt;
    line.empty() ? erase_row(editor, table, *old) : replace_row(editor, *old, line);
    edited.insert(table.id);
  }
  if (edited.empty() && !line.empty()) {
    insert_row(editor, tables[0], key, line);
    edited.insert(tables[0].id);
  }
  std::string result = with_fresh_ids(editor.result(), edited, name);
  if (line.empty()) return result;
  if (!row.estimated) {
    while (const auto fewer = without_rival(result, {key, row.range}, name)) result = *fewer;
  }
  return with_format(result, row.format());
}

}  // namespace

std::vector<ListError> check_table(const fs::path& path) {
  if (path.empty()) throw UsageError("the name of the table is empty");
  const fs::path folder = fs::weakly_canonical(fs::absolute(path)).parent_path();
  if (fs::exists(path)) {
    if (!fs::is_regular_file(path)) throw UsageError(path.string() + " is not a tuning table");
    if (leads_to(path, STDOUT_FILENO) || leads_to(path, STDERR_FILENO)) {
      throw UsageError(path.string() + " also takes what tune prints: give --output its own file");
    }
    check_call(access(path.c_str(), R_OK | W_OK) == 0, "change " + path.string());
  }
  check_call(access(folder.c_str(), W_OK) == 0, "write in " + folder.string());

  std::vector<ListError> reports;
  std::map<Coverage, std::pair<const Table*, int>> firsts;
  const std::string text = contents_of(path);
  for (const Table& table : read_tables(text, path)) {
    for (const Row& row : table.rows) {
      if (row.braces == filler) continue;
      const auto report = [&](const std::string& cause) {
        reports.push_back({fmt::format("{}:{}", path.string(), row.line), printable(cause)});
      };
      if (table.is_shut_out) {
        report("this row cannot be used: an earlier table has the same include guard");
      } else if (!row.meaning.fault.empty()) {
        report("this row cannot be used: " + row.meaning.fault);
      } else if (!row.meaning.unread.empty()) {
        report("this row is neither checked nor replaced: tune cannot read " + row.meaning.unread);
      } else if (const auto [first, is_new] =
                     firsts.try_emplace(coverage_of(row.meaning), &table, row.line);
                 !is_new) {
        const auto [home, line] = first->second;
        report(fmt::format("this row {} the one in line {}, which is for the same problem",
                           home == &table ? "is hidden by" : "hides or is hidden by", line));
      }
    }
  }
  return reports;
}

std::map<RowKey, TunedRange> keys_in_table(const fs::path& path) {
  std::map<RowKey, TunedRange> keys;
  const std::string text = contents_of(path);
  for (const Table& table : read_tables(text, path)) {
    for (const Row& row : table.rows) {
      if (!may_be_in_use(table, row)) continue;
      TunedRange& range = keys.try_emplace(*row.meaning.key, row.meaning.range).first->second;
      if (ck::detail::goes_before(row.meaning.range.sizes(), range.sizes()))
        range = row.meaning.range;
    }
  }
  return keys;
}

bool update_table(const fs::path& path, const TableRow& row) {
  while (true) {
    const OpenFile old(path, O_RDWR | O_CREAT);
    old.lock();
    if (!leads_to(path, old.descriptor())) continue;  // Another process has replaced it meanwhile.

    const std::string before = old.read();
    const std::optional<std::string> after = with_row(before, row, path);
    if (after && *after != before) replace_file(path, *after);
    return after.has_value();
  }
}

}  // namespace profiler::tune
