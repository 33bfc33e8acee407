#include "tune/compiler.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <set>

#include "ck/arch/emu/settings.hpp"
#include "operation.hpp"
#include "toolchain.hpp"
#include "tune/digest.hpp"

namespace profiler::tune {
namespace {

// A folder for one run of the compiler. Drivers pass file names through a shell, so they get only
// names of our own, relative to it.
class Workshop {
 public:
  explicit Workshop(const fs::path& parent) {
    std::string name = parent / "tmp.XXXXXX";
    check_call(mkdtemp(name.data()) != nullptr, "write in " + parent.string());
    path_ = name;
  }
  Workshop(const Workshop&) = delete;
  Workshop& operator=(const Workshop&) = delete;
  ~Workshop() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  [[nodiscard]] fs::path file(const char* name) const { return path_ / name; }

  struct Exit {
    bool succeeded;
    std::string output;
  };

  // The output comes through a pipe, so that even on a full disk the compiler can say what failed.
  [[nodiscard]] Exit run(std::vector<std::string> command) const {
    int ends[2];
    check_call(pipe2(ends, O_CLOEXEC) == 0, "make a pipe");
    const OpenFile from_compiler(ends[0], "the compiler's output");
    const pid_t child = start(std::move(command), OpenFile(ends[1], "the compiler's output"));
    const rlimit cpu_seconds{300, 300};  // Ends a compiler that loops.
    prlimit(child, RLIMIT_CPU, &cpu_seconds, nullptr);
    std::string output = from_compiler.read();
    int status = 0;
    check_call(waitpid(child, &status, 0) == child, "wait for the compiler");
    return {status == 0, std::move(output)};
  }

 private:
  [[nodiscard]] pid_t start(std::vector<std::string> command, const OpenFile& output) const {
    std::vector<char*> argv(command.size() + 1);
    for (std::size_t i = 0; i < command.size(); ++i) argv[i] = command[i].data();
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, path_.c_str());
    posix_spawn_file_actions_adddup2(&actions, output.descriptor(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output.descriptor(), STDERR_FILENO);
    pid_t child = 0;
    const int error = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    errno = error;
    check_call(error == 0, "run the compiler " + command[0] + " (see --compiler)");
    return child;
  }

  fs::path path_;
};

fs::path default_cache() {
  using ck::detail::emu::environment;
  if (const auto cache = environment("XDG_CACHE_HOME"); !cache.empty()) {
    return fs::path(cache) / "ckgemm";
  }
  if (environment("HOME").empty()) throw UsageError("HOME is not set: name a folder with --cache");
  return fs::path(environment("HOME")) / ".cache/ckgemm";
}

std::string text_of_headers(const fs::path& headers) {
  if (!fs::exists(headers / "ck/tuning.hpp")) {
    throw UsageError(
        fmt::format("ckgemm's headers are not in {}: name its include folder with "
                    "--headers",
                    headers.string()));
  }
  const std::set<fs::path> paths(fs::recursive_directory_iterator(headers / "ck"), {});
  std::string text;
  for (const fs::path& path : paths) {
    if (fs::is_regular_file(path)) text += contents_of(path);
  }
  return text;
}

// nvcc warns of local memory; clang remarks on the scratch memory of every kernel.
bool reports_spill(const std::string& log) {
  const std::string remark = "ScratchSize [bytes/lane]: ";
  for (auto at = log.find(remark); at != std::string::npos; at = log.find(remark, at + 1)) {
    if (log[at + remark.size()] != '0') return true;
  }
  return log.find("Local memory used") != std::string::npos;
}

// A compiler that could not write its files has found no fault in the kernel.
void throw_if_out_of_room(const std::string& log, const fs::path& folder) {
  const std::pair<const char*, int> causes[] = {{"No space left on device", ENOSPC},
                                                {"Disk quota exceeded", EDQUOT},
                                                {"File too large", EFBIG},
                                                {"File size limit exceeded", EFBIG}};
  for (const auto& [words, error] : causes) {
    if (log.find(words) == std::string::npos) continue;
    throw std::system_error(error, std::generic_category(),
                            "the compiler cannot write in TMPDIR or in " + folder.string());
  }
}

// It takes the way that a table's row takes, so that a program gets the kernel that was timed.
std::string source_of(const Plan& plan, const std::string& chip) {
  return fmt::format(R"(#include "ck/tuning.hpp"
using namespace ck::detail;
constexpr ck::TunedGemm rows[] = {{{{"{}", "{}", "{}{}R", 1, 1, 1, 1, {}, 1}}}};
extern "C" __attribute__((visibility("default"))) const GemmInstance* ck_candidate() {{
  return tuned_row<rows, 0>().instances.data();
}}
)",
                     chip, info(plan.signature.input).name, letter_of(plan.signature.a),
                     letter_of(plan.signature.b), config_text(plan.config));
}

}  // namespace

Compiler::Compiler(const CompilerOptions& options) {
  const fs::path prefix = fs::read_symlink("/proc/self/exe").parent_path().parent_path();
  headers_ = options.headers.empty() ? prefix / "include" : fs::absolute(options.headers);
  const std::string program = options.program.empty() ? toolchain::compiler : options.program;
  command_ = {program.find('/') == std::string::npos ? program : fs::absolute(program).string()};
  command_.insert(command_.end(), std::begin(toolchain::flags), std::end(toolchain::flags));
  const std::string sources = text_of_headers(headers_);

  const fs::path cache = fs::absolute(options.cache.empty() ? default_cache() : options.cache);
  fs::create_directories(cache);
  const Workshop workshop(cache);
  // Told no chip, hipcc looks for a GPU even to give its version.
  std::vector<std::string> ask_version = {command_[0], "--version"};
  for (const std::string& flag : command_) {
    if (flag.starts_with("--offload-arch=")) ask_version.push_back(flag);
  }
  const auto [runs, version] = workshop.run(ask_version);
  if (!runs) throw UsageError(fmt::format("{} --version fails: {}", program, version));
  folder_ = cache / digest(fmt::format("{}\n{}{}", fmt::join(command_, "\n"), version, sources));
  fs::create_directories(folder_);
}

fs::path Compiler::path_of(const Plan& plan, const std::string& chip) const {
  return folder_ / fmt::format("{}_{}.so", ck::detail::GemmInstance{plan, nullptr}.name(),
                               digest(source_of(plan, chip)));
}

bool Compiler::is_cached(const Plan& plan, const std::string& chip) const {
  return fs::exists(path_of(plan, chip));
}

std::string Compiler::compile(const Plan& plan, const std::string& chip) const {
  const fs::path spill_mark = path_of(plan, chip).replace_extension("spills");
  if (fs::exists(spill_mark)) return "spills registers";
  const Workshop workshop(folder_);
  OpenFile(workshop.file("kernel.cpp"), O_WRONLY | O_CREAT).write(source_of(plan, chip));
  fs::create_directory_symlink(headers_, workshop.file("include"));
  std::vector<std::string> command = command_;
  const std::string wanted = fmt::format("--offload-arch={}", ck::detail::built_chip_for(chip));
  std::erase_if(command, [&](const std::string& flag) {
    return flag.starts_with("--offload-arch=") && ck::detail::without_features(flag) != wanted;
  });
  command.insert(command.end(), {"kernel.cpp", "-o", "kernel.so"});

  const Workshop::Exit compiler = workshop.run(command);
  const auto keep_log = [&](const fs::path& name) {
    OpenFile(workshop.file("log"), O_WRONLY | O_CREAT).write(compiler.output);
    fs::rename(workshop.file("log"), name);
  };
  if (reports_spill(compiler.output)) {
    keep_log(spill_mark);
    return "spills registers";
  }
  if (!compiler.succeeded) {
    throw_if_out_of_room(compiler.output, folder_);
    const fs::path kept = path_of(plan, chip).replace_extension("log");
    keep_log(kept);
    return "does not compile: see " + kept.string();
  }
  fs::rename(workshop.file("kernel.so"), path_of(plan, chip));
  return {};
}

ck::detail::GemmInstance Compiler::load(const Plan& plan, const std::string& chip) const {
  const fs::path path = path_of(plan, chip);
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* symbol = library != nullptr ? dlsym(library, "ck_candidate") : nullptr;
  if (symbol == nullptr) {
    const std::string cause = dlerror();  // NOLINT(concurrency-mt-unsafe): it is, in glibc.
    fs::remove(path);
    throw std::runtime_error(cause);
  }
  const auto* instance = reinterpret_cast<const ck::detail::GemmInstance* (*)()>(symbol)();
  if (instance == nullptr || instance->plan != plan) {
    throw std::runtime_error("the headers are not those that ckProfiler was built from");
  }
  return *instance;
}

}  // namespace profiler::tune
