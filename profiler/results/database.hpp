// Keeps runs in an SQLite file, whose format docs/results.md describes. Errors are UsageErrors.
#pragma once

#include "results/run.hpp"

namespace profiler {

// What this program was built from. build_info.cmake writes the definitions.
extern const char* const build_version;
extern const char* const build_commit;  // Ends in "-dirty" after edits; "unknown" without git.
extern const char* const build_compiler;

class Sqlite;

class Database {
 public:
  // Creates the file if there is none. Without a path, the runs stay in memory.
  static Database to_write(const std::optional<std::string>& path);
  static Database to_read(const std::string& path);

  // The run is on disk when this returns. `method` starts with method_text(). With `once`, a run
  // that find() gives is returned instead, for another process may have stored it meanwhile.
  Run store(const Problem& problem, const Result& result, const std::string& method,
            bool once = false);

  // The problem's latest run on the current device, by this build and this method.
  [[nodiscard]] std::optional<Run> find(const Problem& problem, const std::string& method) const;

  // By device, list and position. Unless `all`, only each row's latest on each device.
  [[nodiscard]] std::vector<Run> runs(bool all = false) const;
  [[nodiscard]] std::int64_t size() const;

  // Copies the runs that this one lacks, and returns their number.
  std::int64_t merge(const std::string& source);

 private:
  Database(const std::optional<std::string>& path, bool write);

  std::shared_ptr<const Sqlite> sqlite_;
};

}  // namespace profiler
