#include "runtime/compiler.hpp"

#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <stdexcept>

#include "ck/arch/chips.hpp"
#include "runtime/toolchain.hpp"

namespace ck::inline v1::runtime {
namespace {

constexpr std::string_view chip_flag = "--offload-arch=";

pid_t start(std::vector<std::string> command, const fs::path& folder, const OpenFile& output) {
  std::vector<char*> argv(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) argv[i] = command[i].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  posix_spawn_file_actions_adddup2(&actions, output.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output.descriptor(), STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  errno = error;
  check_call(error == 0, "run the compiler " + command[0]);
  return child;
}

// The log comes through a pipe, so that even on a full disk the compiler can say what failed.
Compiler::Result run(std::vector<std::string> command, const fs::path& folder) {
  int ends[2];
  check_call(pipe2(ends, O_CLOEXEC) == 0, "make a pipe");
  const OpenFile from_compiler(ends[0], "the compiler's output");
  const pid_t child = start(std::move(command), folder, OpenFile(ends[1], "the compiler's output"));
  const rlimit cpu_seconds{600, 600};  // Ends a compiler that loops.
  prlimit(child, RLIMIT_CPU, &cpu_seconds, nullptr);
  std::string log = from_compiler.read();
  // In a program that ignores SIGCHLD the wait finds no status, and a missing output must tell.
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  if (WIFSIGNALED(status)) {
    log += "The compiler was ended by signal " + std::to_string(WTERMSIG(status)) +
           ". If memory ran out, run fewer at once.\n";
  }
  return {status == 0, std::move(log)};
}

void throw_if_out_of_room(const std::string& log, const fs::path& folder) {
  const std::pair<const char*, int> causes[] = {{"No space left on device", ENOSPC},
                                                {"Disk quota exceeded", EDQUOT},
                                                {"File too large", EFBIG},
                                                {"File size limit exceeded", EFBIG}};
  for (const auto& [words, error] : causes) {
    if (!log.contains(words)) continue;
    throw std::system_error(error, std::generic_category(),
                            "the compiler cannot write in TMPDIR or in " + folder.string());
  }
}

}  // namespace

Compiler::Compiler(const std::string& program, const fs::path& headers)
    : program_(program.empty() ? toolchain::compiler() : program) {
  if (program_.contains('/')) program_ = fs::absolute(program_);
  for (const auto& [path, text] : toolchain::headers()) {
    if (headers.empty() || !path.starts_with("include/")) headers_.emplace(path, text);
  }
  if (!headers.empty()) {
    check_call(access((headers / "ck/gemm.hpp").c_str(), R_OK) == 0,
               "find ckgemm's headers in " + headers.string());
    for (const auto& entry : fs::recursive_directory_iterator(headers / "ck")) {
      const fs::path& path = entry.path();
      if (!fs::is_regular_file(path)) continue;
      headers_.emplace("include" / path.lexically_relative(headers), contents_of(path));
    }
  }
  std::string all;
  for (const std::string& flag : toolchain::flags()) all.append(flag).append("\n");
  for (const auto& [path, text] : headers_) all.append(path).append(text);
  build_id_ = digest(all);
}

std::string Compiler::identity() const {
  // Told no chip, hipcc looks for a GPU even to give its version.
  std::vector<std::string> command = {program_, "--version"};
  for (const std::string& flag : toolchain::flags()) {
    if (flag.starts_with(chip_flag)) command.push_back(flag);
  }
  const auto [runs, version] = run(command, "/");
  if (!runs) {
    throw std::system_error(
        ENOEXEC, std::generic_category(),
        program_ + " --version fails: " + version.substr(0, version.find('\n')));
  }
  return program_ + "\n" + version;
}

// Compiler drivers pass file names through a shell, so they get only relative names of our own.
Compiler::Result Compiler::compile(const std::string& source, const std::string& chip,
                                   const fs::path& folder) const {
  for (const auto& [path, text] : headers_) {
    fs::create_directories((folder / path).parent_path());
    OpenFile(folder / path, O_WRONLY | O_CREAT).write(text);
  }
  OpenFile(folder / "kernel.cpp", O_WRONLY | O_CREAT).write(source);

  std::vector<std::string> command = {program_};
  for (const std::string& flag : toolchain::flags()) {
    const bool is_other_chip = !chip.empty() && flag.starts_with(chip_flag) &&
                               detail::without_features(flag).substr(chip_flag.size()) != chip;
    if (!is_other_chip) command.push_back(flag);
  }
  command.insert(command.end(), {"kernel.cpp", "-o", "kernel.so"});
  Result result = run(command, folder);
  result.succeeded = result.succeeded && fs::exists(folder / "kernel.so");
  if (!result.succeeded) throw_if_out_of_room(result.log, folder.parent_path());
  return result;
}

// nvcc warns of local memory; clang remarks on the scratch memory of every kernel.
bool reports_spill(const std::string& log) {
  const std::string remark = "ScratchSize [bytes/lane]: ";
  for (auto at = log.find(remark); at != std::string::npos; at = log.find(remark, at + 1)) {
    if (log[at + remark.size()] != '0') return true;
  }
  return log.contains("Local memory used");
}

}  // namespace ck::inline v1::runtime
