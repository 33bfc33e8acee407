// An SQLite connection that closes itself, and whose errors are exceptions that name the file.
#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>
#include <variant>

#include "support/errors.hpp"

namespace profiler {

class Sqlite {
 public:
  using Parameters = std::initializer_list<std::variant<std::int64_t, std::string_view>>;

  // One row of an answer, by column name. NULL reads as "" or 0.
  struct Columns {
    sqlite3_stmt* statement;

    [[nodiscard]] std::string text(std::string_view name) const {
      const unsigned char* text = sqlite3_column_text(statement, index(name));
      return text != nullptr ? reinterpret_cast<const char*>(text) : "";
    }
    [[nodiscard]] double real(std::string_view name) const {
      return sqlite3_column_double(statement, index(name));
    }
    [[nodiscard]] std::int64_t integer(std::string_view name) const {
      return sqlite3_column_int64(statement, index(name));
    }
    [[nodiscard]] int index(std::string_view name) const {
      for (int i = 0; i < sqlite3_column_count(statement); ++i) {
        if (name == sqlite3_column_name(statement, i)) return i;
      }
      throw UsageError("the database lacks the column " + std::string(name));
    }
  };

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
  void query(const std::string& sql, Parameters parameters,
             const std::function<void(Columns)>& on_row = {}) const {
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v2(handle_.get(), sql.c_str(), -1, &statement, nullptr));
    const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner(statement, sqlite3_finalize);
    int index = 0;
    for (const auto& parameter : parameters) {
      ++index;
      const auto* text = std::get_if<std::string_view>(&parameter);
      check(text != nullptr
                ? sqlite3_bind_text64(statement, index, text->data(), text->size(), SQLITE_STATIC,
                                      SQLITE_UTF8)
                : sqlite3_bind_int64(statement, index, std::get<std::int64_t>(parameter)));
    }
    while (check(sqlite3_step(statement)) == SQLITE_ROW) on_row({statement});
  }

  // The answer of a statement that gives one number.
  [[nodiscard]] std::int64_t integer(const std::string& sql) const {
    std::int64_t value = 0;
    query(sql, {}, [&](Columns row) { value = sqlite3_column_int64(row.statement, 0); });
    return value;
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
