// Keeps runs in an SQLite file, whose format docs/results.md describes. Errors are UsageErrors.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "results/run.hpp"

namespace profiler {

class Sqlite;

// A problem, and where it stands in its list.
struct ListRow {
  Problem problem;
  std::string list;           // A NamedList's name, or an operation's.
  std::int64_t position = 0;  // Orders reports.
  std::int64_t repeat = 0;    // How many earlier rows of the list hold the same problem.
};

class Database {
 public:
  // Creates the file if there is none. Without a path, the runs stay in memory.
  static Database to_write(const std::optional<std::filesystem::path>& path);
  static Database to_read(const std::filesystem::path& path);

  // The run is on disk when this returns. `method` starts with method_text(). With `once`, a run
  // that find() gives is returned instead, for another process may have stored it meanwhile.
  Run store(const ListRow& row, const Result& result, const std::string& method, bool once = false);

  // The row's latest run on the current device, by this build and this method.
  [[nodiscard]] std::optional<Run> find(const ListRow& row, const std::string& method) const;

  // By device, list and position. Unless `all`, only each row's latest on each device.
  [[nodiscard]] std::vector<Run> runs(bool all = false) const;
  [[nodiscard]] std::int64_t size() const;

  // Copies the runs that this one lacks, and returns their number.
  std::int64_t merge(const std::filesystem::path& source);

 private:
  Database(const std::optional<std::filesystem::path>& path, bool write);

  std::shared_ptr<const Sqlite> sqlite_;
};

}  // namespace profiler
