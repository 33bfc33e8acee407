// Whole files, and the descriptors behind them. Failures throw std::system_error.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

namespace ck::inline v1::runtime {

namespace fs = std::filesystem;

// Throws what errno says, unless the call succeeded.
inline void check_call(bool succeeded, const std::string& action) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), "cannot " + action);
}

class OpenFile {
 public:
  OpenFile(const fs::path& path, int flags, mode_t mode = 0666)
      : OpenFile(open(path.c_str(), flags | O_CLOEXEC, mode), path.native()) {}
  // Takes over what a call such as open() has just returned. The name is for messages.
  OpenFile(int descriptor, const std::string& name);
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile() { close(descriptor_); }

  [[nodiscard]] int descriptor() const { return descriptor_; }

  [[nodiscard]] std::string read(std::size_t most = std::string::npos) const;
  void write(std::string_view text) const;

  // Waits until no other descriptor has the file locked. Closing or a kill gives the lock back.
  void lock() const;

 private:
  std::string name_;
  int descriptor_;
};

// The file's first bytes, or all of them. Empty if there is no such file.
std::string contents_of(const fs::path& path, std::size_t most = std::string::npos);

// A short name for a long text: 16 hexadecimal digits.
std::string digest(std::string_view text);

}  // namespace ck::inline v1::runtime
