#include "runtime/cache.hpp"

#include <dlfcn.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>

#include "ck/arch/emu/allocations.hpp"
#include "ck/arch/emu/settings.hpp"

namespace ck::inline v1::runtime {
namespace {

using detail::joined;
using detail::emu::environment;

[[noreturn]] void refuse(int error, const std::string& cause) {
  throw std::system_error(error, std::generic_category(), cause);
}

fs::path default_root() {
  if (const auto cache = environment("XDG_CACHE_HOME"); cache.starts_with('/')) {
    return fs::path(cache) / "ckgemm";
  }
  if (environment("HOME").empty()) refuse(ENOENT, "HOME is not set: name a folder in CK_CACHE");
  return fs::path(environment("HOME")) / ".cache/ckgemm";
}

bool is_ours_or_roots(const struct stat& status) {
  return status.st_uid == geteuid() || status.st_uid == 0;
}

// Whether it exists, is no link, and only this user or root can change it.
bool is_private(const fs::path& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0 && is_ours_or_roots(status) &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

// The root's owner could swap the folders in it, and so could anyone if it is open to all but not
// sticky. Its group may write, as a umask of 002 has it.
void require_safe_root(const fs::path& root) {
  struct stat status{};
  check_call(stat(root.c_str(), &status) == 0, "read the cache " + root.string());
  if (!is_ours_or_roots(status) || (status.st_mode & (S_IWOTH | S_ISVTX)) == S_IWOTH) {
    refuse(EACCES, "other users can change the cache " + root.string() + ": name one of your own");
  }
}

void make_private_folder(const fs::path& folder) {
  check_call(mkdir(folder.c_str(), S_IRWXU) == 0 || errno == EEXIST,
             "make the cache's folder " + folder.string());
}

std::string text_of(const Source& source) {
  const char* start = R"(
#include "runtime/instantiate.hpp"
#include "header.hpp"
#include "ck/arch/emu/allocations.hpp"
using namespace ck::runtime;
namespace emu = ck::detail::emu;
extern "C" __attribute__((visibility("default"))) void ck_kernels(Kernels* kernels,
                                                                  emu::Allocations* allocations) {
if (emu::allocations != allocations) emu::allocations = allocations;
*kernels = )";
  // Under a name of its own, a module's list of tuning tables cannot be bound to another's.
  return joined({"// For the chips: ", source.chip.empty() ? "all" : source.chip,
                 "\n#define tuning_tables tuning_tables_", digest(source.header), start,
                 source.expression, ";\n}\n"});
}

std::string file_name(const Source& source, const char* extension) {
  return joined({source.name, "-", digest(text_of(source)), extension});
}

// An entry is the shared object, a letter that says whether it spills, and this. Loaders ignore
// what follows an object.
std::string checksum(const Source& source, std::string_view contents) {
  return digest(text_of(source).append(contents));
}

std::optional<Entry> find_in(const fs::path& folder, const Source& source,
                             std::string* objection = nullptr) {
  const fs::path path = folder / file_name(source, ".so");
  const auto pass_over = [&](const char* reason) {
    if (objection != nullptr) *objection = path.string() + reason;
    return std::nullopt;
  };
  if (access(path.c_str(), F_OK) != 0) {
    return errno == EACCES ? pass_over(" cannot be read") : std::nullopt;
  }
  if (!is_private(folder) || !is_private(path)) {
    return pass_over(
        " is not loaded, since it or its folder is a link, is another user's, or is "
        "writable by others (chmod -R go-w mends that)");
  }
  if (!fs::is_regular_file(path) || access(path.c_str(), R_OK) != 0)
    return pass_over(" cannot be read");
  const std::string entry = contents_of(path);
  const std::size_t checksum_size = digest("").size();
  const std::string_view contents(entry.data(),
                                  entry.size() - std::min(entry.size(), checksum_size));
  if (contents.empty() || !entry.ends_with(checksum(source, contents)))
    return pass_over(" is damaged");
  return Entry{path, contents.back() == 'S'};
}

// A folder for one run of the compiler, which only the holder of an entry's lock uses. So whatever
// is there at the start was left by a kill.
class Workshop {
 public:
  explicit Workshop(fs::path path) : path_(std::move(path)) {
    fs::remove_all(path_);
    make_private_folder(path_);
  }
  Workshop(const Workshop&) = delete;
  Workshop& operator=(const Workshop&) = delete;
  ~Workshop() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  [[nodiscard]] const fs::path& path() const { return path_; }

  // Makes a file elsewhere in one step.
  void publish(std::string_view contents, const fs::path& destination) const {
    OpenFile(path_ / "draft", O_WRONLY | O_CREAT | O_EXCL, 0644).write(contents);
    std::error_code only_if_damaged;
    if (fs::is_directory(fs::symlink_status(destination))) {
      fs::remove_all(destination, only_if_damaged);
    }
    fs::rename(path_ / "draft", destination);
  }

 private:
  fs::path path_;
};

// Those whose lock is free were left by a kill.
void remove_abandoned_workshops(const fs::path& folder) {
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (entry.path().extension() != ".tmp") continue;
    const OpenFile lock(fs::path(entry.path()).replace_extension(".lock"), O_RDWR | O_CREAT);
    std::error_code ignored;
    if (flock(lock.descriptor(), LOCK_EX | LOCK_NB) == 0) fs::remove_all(entry.path(), ignored);
  }
}

}  // namespace

Kernels Entry::load() const {
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* symbol = module != nullptr ? dlsym(module, "ck_kernels") : nullptr;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread.
  if (symbol == nullptr) throw std::runtime_error(dlerror());
  Kernels kernels;
  // The C API exports nothing of its emulator, whose checks must know its allocations.
  using Enter = void (*)(Kernels*, detail::emu::Allocations*);
  reinterpret_cast<Enter>(symbol)(&kernels, detail::emu::allocations);
  return kernels;
}

Cache::Cache(Compiler compiler, const fs::path& root) : compiler_(std::move(compiler)) {
  try {
    fs::path chosen = fs::absolute(root.empty() ? default_root() : root).lexically_normal();
    if (!chosen.has_filename()) chosen = chosen.parent_path();
    std::error_code shows_below;
    fs::create_directories(chosen.parent_path(), shows_below);
    make_private_folder(chosen);
    require_safe_root(chosen);
    root_ = chosen;

    const std::string maker = digest(joined({geteuid(), " ", compiler_.identity()}));
    const fs::path folder = root_ / joined({compiler_.build_id(), "-", maker});
    make_private_folder(folder);
    if (!is_private(folder))
      refuse(EACCES, "other users can change " + folder.string() + ": delete it");
    folder_ = folder;
  } catch (const std::system_error&) {
    no_folder_ = std::current_exception();
  }
}

const fs::path& Cache::folder() const {
  if (no_folder_) std::rethrow_exception(no_folder_);
  return folder_;
}

std::optional<Entry> Cache::find(const Source& source) const {
  return no_folder_ ? std::nullopt : find_in(folder_, source);
}

std::vector<Entry> Cache::find_all(const Source& source, std::string* objection) const {
  std::vector<Entry> entries;
  std::error_code no_root;
  for (const auto& sibling : fs::directory_iterator(root_, no_root)) {
    const fs::path& folder = sibling.path();
    if (!folder.filename().native().starts_with(compiler_.build_id())) continue;
    if (const auto entry = find_in(folder, source, objection)) {
      entries.insert(folder == folder_ ? entries.begin() : entries.end(), *entry);
    }
  }
  return entries;
}

Entry Cache::build(const Source& source) const {
  // The user may have deleted the cache since this program started.
  make_private_folder(folder().parent_path());
  make_private_folder(folder());
  remove_abandoned_workshops(folder());
  const OpenFile lock(folder() / file_name(source, ".lock"), O_RDWR | O_CREAT);
  lock.lock();
  if (const auto entry = find(source)) return *entry;

  const Workshop workshop(folder() / file_name(source, ".tmp"));
  OpenFile(workshop.path() / "header.hpp", O_WRONLY | O_CREAT).write(source.header);
  const auto [succeeded, log] = compiler_.compile(text_of(source), source.chip, workshop.path());
  if (!succeeded) {
    const fs::path kept = folder() / file_name(source, ".log");
    workshop.publish(log, kept);
    throw CompileError("does not compile: see " + kept.string());
  }
  const Entry entry{folder() / file_name(source, ".so"), reports_spill(log)};
  const std::string contents =
      contents_of(workshop.path() / "kernel.so") + (entry.spills ? 'S' : '-');
  workshop.publish(contents + checksum(source, contents), entry.path);
  return entry;
}

}  // namespace ck::inline v1::runtime
