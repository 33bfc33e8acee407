// Runs the build's compiler on one source file.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "runtime/files.hpp"

namespace ck::inline v1::runtime {

class Compiler {
 public:
  // An empty program is the build's own, and an empty folder stands for the built-in headers.
  Compiler(const std::string& program, const fs::path& headers);

  // A digest of the flags and the headers. A program can load only kernels that share its own.
  [[nodiscard]] const std::string& build_id() const { return build_id_; }

  // The program's path and what it says of its version. Throws if it does not run.
  [[nodiscard]] std::string identity() const;

  struct Result {
    bool succeeded;
    std::string log;
  };

  // Makes `kernel.so` in a folder, with device code for one of the build's chips, or for all.
  // Throws std::system_error if the disk is full, since the source is then not at fault.
  [[nodiscard]] Result compile(const std::string& source, const std::string& chip,
                               const fs::path& folder) const;

 private:
  std::string program_;
  std::map<std::string, std::string> headers_;
  std::string build_id_;
};

// Whether a compiler's log tells of a kernel whose registers spill to memory.
bool reports_spill(const std::string& log);

}  // namespace ck::inline v1::runtime
