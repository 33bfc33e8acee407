#include "support/files.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <random>
#include <tuple>

namespace profiler {
namespace {

// Follows symbolic links, even one to a file that does not exist yet.
fs::path destination_of(fs::path path) {
  while (!fs::exists(path) && fs::is_symlink(path)) {
    path = path.parent_path() / fs::read_symlink(path);
  }
  return fs::weakly_canonical(path);
}

}  // namespace

bool same_file(const fs::path& a, const fs::path& b) {
  std::error_code one_is_missing;
  return fs::equivalent(a, b, one_is_missing);
}

bool leads_to(const fs::path& path, int descriptor) {
  struct stat opened{}, named{};
  return fstat(descriptor, &opened) == 0 && stat(path.c_str(), &named) == 0 &&
         opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

void replace_file(const fs::path& path, std::string_view text) {
  const std::string action = "write " + path.string();
  const fs::path target = destination_of(path);
  struct stat old{};
  const bool exists = stat(target.c_str(), &old) == 0;
  // A rename would replace even a read-only file.
  check_call(!exists || access(target.c_str(), W_OK) == 0, action);

  const fs::path draft =
      target.parent_path() / fmt::format(".ckProfiler.{:x}", std::random_device()());
  const OpenFile file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666),
                      path.native());
  try {
    if (exists) {
      // Only root may give a file to another owner, so anyone else's new file stays their own.
      std::ignore = fchown(file.descriptor(), geteuid() == 0 ? old.st_uid : -1, old.st_gid);
      check_call(fchmod(file.descriptor(), old.st_mode & ACCESSPERMS) == 0, action);
    }
    file.write(text);
    check_call(fsync(file.descriptor()) == 0, action);
    check_call(std::rename(draft.c_str(), target.c_str()) == 0, action);
  } catch (const std::system_error&) {
    unlink(draft.c_str());
    throw;
  }
}

}  // namespace profiler
