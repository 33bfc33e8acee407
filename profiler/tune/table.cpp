#include "tune/table.hpp"

#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cinttypes>
#include <fstream>
#include <map>

#include "lists/text.hpp"
#include "operation.hpp"
#include "tune/digest.hpp"

namespace profiler::tune {
namespace {

constexpr int table_format = 1;  // Raise it, and CK_TUNING_FORMAT, when rows can name more.
constexpr std::string_view first_words = "// ckgemm tuning table, format ";
constexpr std::string_view rows_start = "constexpr ck::TunedGemm rows[] = {";
constexpr std::string_view no_rows = "// No problem needs a row.";
constexpr std::string_view estimate_mark = "// estimated";

constexpr std::string_view table_text = R"({first_words}{format}
// Include it in one kernel source, or pass it to ck_use_tuning_table() in CMake.
// `ckProfiler tune` rewrites this file, and keeps the rows that it does not tune anew.
// clang-format off
#pragma once
#include <ck/tuning.hpp>

static_assert(CK_TUNING_FORMAT >= {format}, "this tuning table is newer than ckgemm: update ckgemm, or tune again");

#if CK_TUNING_FORMAT >= {format} && !defined(CK_TUNING_TABLE_{id})
#define CK_TUNING_TABLE_{id}
namespace ck_tuning_table_{id} {{
// chip, type, layout, m, n, k, batch, config, split_k
{rows_start}
{rows}}};
const ck::TuningTable<rows> table;
}}
#endif
)";

using Key = std::pair<std::string, ck::detail::TuningKey>;
using Rows = std::map<Key, std::string>;  // Each row's line, which is kept as it was written.

std::optional<Key> key_of(const std::string& line) {
  char chip[32], type[8], layout[4];
  GemmProblem p{.input = DataType::i32};
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the compiler reads them too.
  if (std::sscanf(line.c_str(),
                  R"( { "%31[^"]" , "%7[^"]" , "%3[RC]" , %)" SCNd64 " , %" SCNd64 " , %" SCNd64
                  " , %" SCNd64,
                  chip, type, layout, &p.m, &p.n, &p.k, &p.batch) != 7 ||
      !lists::trim(std::string_view(line).substr(0, line.find("//"))).ends_with("},")) {
    return std::nullopt;
  }
  p = ck::detail::tuned_problem(type, layout, p.m, p.n, p.k, p.batch);
  if (p.input == DataType::i32) return std::nullopt;
  return Key{chip, tuning_key(p)};
}

Rows read_rows(const fs::path& path) {
  const auto refusal = [&](const std::string& cause) {
    return UsageError(fmt::format("{} {}, and is left as it is", path.string(), cause));
  };
  std::ifstream file(path);
  if (file.peek() == EOF) return {};
  std::string line(first_words.size(), ' ');
  int format = 0;
  file.read(line.data(), std::ssize(line)) >> format;
  if (line != first_words || format < 1) throw refusal("is not a tuning table");
  if (format > table_format) {
    throw refusal(fmt::format("has format {}, newer than this release's {}", format, table_format));
  }

  Rows rows;
  bool within = false;
  for (int number = 1; std::getline(file, line); ++number) {
    const std::string_view text = lists::trim(line);
    if (text == (within ? "};" : no_rows)) return rows;
    if (within && !text.empty() && !text.starts_with("//")) {
      const std::optional<Key> key = key_of(line);
      if (!key) throw refusal(fmt::format("has no whole row in line {}", number));
      rows[*key] = line;
    }
    within = within || text == rows_start;
  }
  throw refusal("lacks the start or the end of its rows");
}

std::string text_of(const Rows& rows) {
  if (rows.empty()) return fmt::format("{}{}\n{}\n", first_words, table_format, no_rows);
  std::string lines;
  for (const auto& [key, line] : rows) lines += line + '\n';
  return fmt::format(table_text, fmt::arg("first_words", first_words),
                     fmt::arg("format", table_format), fmt::arg("id", digest(lines)),
                     fmt::arg("rows_start", rows_start), fmt::arg("rows", lines));
}

std::string line_of(const TableRow& row) {
  const GemmProblem& p = row.problem;
  std::string layout;
  for (const Storage& storage : {p.a, p.b, p.d}) {
    layout += letter_of(storage.order);
  }
  // A line break, or a backslash before one, would end the comment or swallow the next row.
  std::string remark = row.remark;
  for (char& c : remark) {
    if (c < ' ' || c > '~' || c == '\\' || c == '?') c = '_';
  }
  return fmt::format(R"(    {{"{}", "{}", "{}", {}, {}, {}, {}, {}, {}}},  {}: {})", row.chip,
                     info(p.input).name, layout, p.m, p.n, p.k, p.batch, row.config, row.split_k,
                     row.estimated ? estimate_mark : "// measured", remark);
}

bool is_still_at(const OpenFile& file, const fs::path& path) {
  struct stat opened{}, named{};
  return fstat(file.descriptor(), &opened) == 0 && stat(path.c_str(), &named) == 0 &&
         opened.st_ino == named.st_ino;
}

}  // namespace

void check_table(const fs::path& path) try {
  const fs::path folder = fs::weakly_canonical(fs::absolute(path)).parent_path();
  check_call(access(folder.c_str(), W_OK) == 0, "write in " + folder.string());
  if (!fs::exists(path)) return;
  if (!fs::is_regular_file(path)) throw UsageError(path.string() + " is not a tuning table");
  check_call(access(path.c_str(), R_OK | W_OK) == 0, "change " + path.string());
  read_rows(path);
} catch (const std::system_error& error) {
  throw UsageError(error.what());
}

std::set<ck::detail::TuningKey> keys_in_table(const fs::path& path, const std::string& chip) {
  std::set<ck::detail::TuningKey> keys;
  for (const auto& [key, line] : read_rows(path)) {
    if (key.first == chip) keys.insert(key.second);
  }
  return keys;
}

bool update_table(const fs::path& path, const TableRow& row) {
  while (true) {
    const OpenFile old(path, O_RDWR | O_CREAT);
    check_call(flock(old.descriptor(), LOCK_EX) == 0, "lock " + path.string());
    if (!is_still_at(old, path)) continue;  // Another process has replaced it meanwhile.

    Rows rows = read_rows(path);
    const Key key{row.chip, tuning_key(row.problem)};
    if (row.estimated && rows.contains(key) && rows[key].find(estimate_mark) == std::string::npos) {
      return false;
    }
    rows[key] = line_of(row);
    if (row.config.empty()) rows.erase(key);

    const fs::path target = fs::canonical(path), draft = target.string() + ".draft";
    const OpenFile file(draft, O_WRONLY | O_CREAT | O_TRUNC);
    file.write(text_of(rows));
    check_call(fsync(file.descriptor()) == 0, "write " + draft.string());
    fs::permissions(draft, fs::status(target).permissions());
    fs::rename(draft, target);
    return true;
  }
}

}  // namespace profiler::tune
