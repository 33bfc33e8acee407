// An SQLite connection that closes itself, and whose errors are exceptions that name the file.
#pragma once

#include <sqlite3.h>

#include <map>
#include <memory>
#include <system_error>
#include <vector>

#include "support/usage.hpp"

namespace profiler {

class Sqlite {
 public:
  using Parameters = std::vector<std::string>;  // INTEGER columns convert them.

  using Row = std::map<std::string, std::string>;  // By the name of the column. NULL is empty.

  Sqlite(std::string name, const std::string& location, int flags) : name_(std::move(name)) {
    sqlite3* handle = nullptr;
    const int code = sqlite3_open_v2(location.c_str(), &handle, flags, nullptr);
    handle_.reset(handle);
    check(code);
    sqlite3_busy_timeout(handle, 60'000);  // Other processes hold the lock for one row at a time.
  }

  // Any number of statements.
  void execute(const std::string& sql) const {
    check(sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
  }

  // One statement, whose ?1, ?2 and so on are the parameters.
  std::vector<Row> query(const std::string& sql, const Parameters& parameters = {}) const {
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v2(handle_.get(), sql.c_str(), -1, &statement, nullptr));
    const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner(statement, sqlite3_finalize);
    for (int index = 0; const std::string& text : parameters) {
      check(sqlite3_bind_text64(statement, ++index, text.data(), text.size(), SQLITE_STATIC,
                                SQLITE_UTF8));
    }
    std::vector<Row> rows;
    while (check(sqlite3_step(statement)) == SQLITE_ROW) {
      Row& row = rows.emplace_back();
      for (int i = 0; i < sqlite3_column_count(statement); ++i) {
        const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement, i));
        row[sqlite3_column_name(statement, i)] = text != nullptr ? text : "";
      }
    }
    return rows;
  }

  // The answer of a statement that gives one number.
  [[nodiscard]] std::int64_t integer(const std::string& sql) const {
    return std::stoll(query(sql).at(0).begin()->second);
  }

  [[noreturn]] void fail(const std::string& cause) const { throw UsageError(name_ + ": " + cause); }

 private:
  int check(int code) const {
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE) return code;
    std::string cause = sqlite3_errmsg(handle_.get());
    if (code == SQLITE_IOERR) {
      // SQLite keeps the errno of a failed commit with the file, and others with the connection.
      int error = 0;
      sqlite3_file_control(handle_.get(), "main", SQLITE_FCNTL_LAST_ERRNO, &error);
      if (error == 0) error = sqlite3_system_errno(handle_.get());
      if (error != 0) cause += ": " + std::generic_category().message(error);
    }
    fail(cause);
  }

  std::string name_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_{nullptr, sqlite3_close};
};

}  // namespace profiler
