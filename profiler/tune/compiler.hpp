// Compiles candidates into shared objects, keeps them in a cache, and loads them.
#pragma once

#include <string>
#include <vector>

#include "files.hpp"
#include "tune/configs.hpp"

namespace profiler::tune {

struct CompilerOptions {
  std::string program;  // Each is empty for its default.
  fs::path headers;
  fs::path cache;
};

class Compiler {
 public:
  // Throws if the compiler, the headers or the cache cannot be used.
  explicit Compiler(const CompilerOptions& options);

  // Within the cache: one for each compiler, set of flags and state of the headers.
  [[nodiscard]] const fs::path& folder() const { return folder_; }

  [[nodiscard]] bool is_cached(const Plan& plan, const std::string& chip) const;

  // Returns why the plan is of no use, or nothing. Threads may share it.
  [[nodiscard]] std::string compile(const Plan& plan, const std::string& chip) const;

  // A cached plan. Throws std::runtime_error if it does not load.
  [[nodiscard]] ck::detail::GemmInstance load(const Plan& plan, const std::string& chip) const;

 private:
  [[nodiscard]] fs::path path_of(const Plan& plan, const std::string& chip) const;

  std::vector<std::string> command_;
  fs::path headers_;
  fs::path folder_;
};

}  // namespace profiler::tune
