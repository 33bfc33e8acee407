#include "runtime/files.hpp"

#include <sys/file.h>

#include <algorithm>
#include <cstdio>

namespace ck::inline v1::runtime {
namespace {

// The runtime lives in other people's programs, whose signal handlers may interrupt a system call.
template <class F>
auto uninterrupted(const F& call) {
  for (;;) {
    const auto result = call();
    if (result >= 0 || errno != EINTR) return result;
  }
}

}  // namespace

OpenFile::OpenFile(int descriptor, const std::string& name) : name_(name), descriptor_(descriptor) {
  check_call(descriptor_ >= 0, "open " + name);
}

std::string OpenFile::read(std::size_t most) const {
  std::string text;
  for (char block[1 << 16]; text.size() < most;) {
    const std::size_t wanted = std::min(sizeof(block), most - text.size());
    const ssize_t count = uninterrupted([&] { return ::read(descriptor_, block, wanted); });
    check_call(count >= 0, "read " + name_);
    if (count == 0) break;
    text.append(block, count);
  }
  return text;
}

void OpenFile::write(std::string_view text) const {
  while (!text.empty()) {
    const ssize_t written =
        uninterrupted([&] { return ::write(descriptor_, text.data(), text.size()); });
    check_call(written > 0, "write " + name_);
    text.remove_prefix(written);
  }
}

void OpenFile::lock() const {
  check_call(uninterrupted([this] { return flock(descriptor_, LOCK_EX); }) == 0, "lock " + name_);
}

std::string contents_of(const fs::path& path, std::size_t most) {
  // Another process may remove the file at any moment, so only open() can say whether it exists.
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  return descriptor < 0 && errno == ENOENT ? "" : OpenFile(descriptor, path.native()).read(most);
}

std::string digest(std::string_view text) {
  char digits[17];
  std::snprintf(digits, sizeof(digits), "%016zx", std::hash<std::string_view>{}(text));
  return digits;
}

}  // namespace ck::inline v1::runtime
