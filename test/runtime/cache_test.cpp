// The cache's promises, with a stub for the compiler.
#include "runtime/cache.hpp"

#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <functional>
#include <vector>

#include "support.hpp"

namespace {

using namespace ck::runtime;
using testing::HasSubstr;
using testing::ThrowsMessage;

const Source source{"name", "", "Kernels{}"};

class KernelCache : public InFolder {
 protected:
  KernelCache() {
    fs::create_symlink(CK_SOURCE_DIR "/test/runtime/stub_compiler.sh", home_ / "compiler");
    write(home_ / "version", "1");
  }

  static void write(const fs::path& path, std::string_view text) {
    OpenFile(path, O_WRONLY | O_CREAT | O_TRUNC).write(text);
  }

  [[nodiscard]] Cache open(const char* compiler = "compiler", const fs::path& headers = {}) const {
    return {Compiler(home_ / compiler, headers), home_ / "cache"};
  }

  [[nodiscard]] std::size_t runs() const { return contents_of(home_ / "runs").size(); }

  [[nodiscard]] int count_files(std::string_view extension) const {
    int count = 0;
    for (const auto& entry : fs::recursive_directory_iterator(home_ / "cache")) {
      count += entry.path().extension() == extension ? 1 : 0;
    }
    return count;
  }

  // Each runs in a process of its own, all at once. Returns their wait statuses.
  static std::vector<int> in_processes(int count, const std::function<void()>& work) {
    std::vector<int> statuses(count);
    for (int& child : statuses) {
      child = fork();
      if (child != 0) continue;
      try {
        work();
      } catch (const std::system_error& error) {
        std::_Exit(error.code().value());
      }
      std::_Exit(0);
    }
    for (int& status : statuses) waitpid(status, &status, 0);
    return statuses;
  }
};

TEST_F(KernelCache, CompilesEachSourceOnce) {
  EXPECT_FALSE(open().find(source));
  const Entry entry = open().build(source);
  EXPECT_FALSE(entry.spills);
  EXPECT_EQ(open().find(source).value().path, entry.path);
  EXPECT_EQ(open().build(source).path, entry.path);
  EXPECT_EQ(runs(), 1U);
  EXPECT_FALSE(open().find({"name", "", "Kernels()"}));
  EXPECT_FALSE(open().find({"name", "gfx90a", "Kernels{}"}));
}

TEST_F(KernelCache, IsKeyedByCompilerAndHeaders) {
  const Entry entry = open().build(source);
  fs::copy(CK_SOURCE_DIR "/include", home_ / "include", fs::copy_options::recursive);
  EXPECT_TRUE(open("compiler", home_ / "include").find(source)) << "the same text, from a folder";
  OpenFile(home_ / "include/ck/core/math.hpp", O_WRONLY | O_APPEND).write("\n");
  EXPECT_TRUE(open("compiler", home_ / "include").find_all(source).empty());

  write(home_ / "version", "2");
  EXPECT_FALSE(open().find(source));
  EXPECT_NE(open().build(source).path, entry.path);
}

TEST_F(KernelCache, ACopyServesAMachineWithoutACompiler) {
  static_cast<void>(open().build(source));
  fs::rename(home_ / "cache", home_ / "moved");
  const Cache moved(Compiler("absent", {}), home_ / "moved");
  EXPECT_EQ(moved.find_all(source).size(), 1U);
  EXPECT_THAT([&] { static_cast<void>(moved.build({"other", "", ""})); },
              ThrowsMessage<std::system_error>(HasSubstr("cannot run the compiler absent")));
}

TEST_F(KernelCache, ADamagedEntryIsBuiltAgain) {
  const fs::path path = open().build(source).path;
  const std::string whole = contents_of(path);
  std::string flipped = whole;
  flipped[whole.size() / 2] ^= 1;
  const std::string others = contents_of(open().build({"other", "", "Kernels()"}).path);
  for (const std::string& damaged : {std::string(), whole.substr(0, whole.size() - 1), flipped,
                                     whole + "\n", std::string(whole.size(), '\0'), others}) {
    write(path, damaged);
    std::string objection;
    EXPECT_TRUE(open().find_all(source, &objection).empty());
    EXPECT_EQ(objection, path.string() + " is damaged");
    EXPECT_EQ(contents_of(open().build(source).path), whole);
  }
  fs::remove(path);
  fs::create_directories(path / "folder");
  EXPECT_EQ(contents_of(open().build(source).path), whole);
}

TEST_F(KernelCache, MayBeDeletedWhileAProgramRuns) {
  const Cache cache = open();
  fs::remove_all(home_ / "cache");
  EXPECT_TRUE(fs::exists(cache.build(source).path));
}

TEST_F(KernelCache, ManyProcessesWaitForOneCompiler) {
  write(home_ / "fault", "slow");
  EXPECT_THAT(in_processes(8, [&] { static_cast<void>(open().build(source)); }), testing::Each(0));
  EXPECT_EQ(runs(), 1U);
  EXPECT_TRUE(open().find(source));
}

TEST_F(KernelCache, AKillLeavesNoEntryAndNoLock) {
  write(home_ / "fault", "kill");
  EXPECT_TRUE(WIFSIGNALED(in_processes(1, [&] { static_cast<void>(open().build(source)); })[0]));
  EXPECT_FALSE(open().find(source));
  EXPECT_EQ(count_files(".tmp"), 1);

  write(home_ / "fault", "");
  static_cast<void>(open().build({"other", "", ""}));
  EXPECT_EQ(count_files(".tmp"), 0);
  EXPECT_THAT(contents_of(open().build(source).path), HasSubstr("Kernels{}"));
}

TEST_F(KernelCache, AFullDiskIsNamedAndLeavesNothing) {
  write(home_ / "fault", "full");
  EXPECT_THAT([&] { static_cast<void>(open().build(source)); },
              ThrowsMessage<std::system_error>(HasSubstr("No space left")));

  // Here the cache's own writes fail.
  write(home_ / "fault", "");
  const int status = in_processes(1, [&] {
    const rlimit small{1000, 1000};
    std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &small);
    static_cast<void>(open().build(source));
  })[0];
  EXPECT_EQ(WEXITSTATUS(status), EFBIG);
  EXPECT_EQ(count_files(".so") + count_files(".tmp") + count_files(".log"), 0);
}

TEST_F(KernelCache, AFailureKeepsItsLogAndIsTriedAgain) {
  for (const char* fault : {"silent", "error"}) {
    write(home_ / "fault", fault);
    try {
      static_cast<void>(open().build(source));
      ADD_FAILURE() << fault;
    } catch (const CompileError& error) {
      const std::string message = error.what();
      const std::string log = contents_of(message.substr(message.find('/')));
      EXPECT_EQ(log, fault == std::string("error") ? "no such luck\n" : "");
    }
  }
  write(home_ / "fault", "spill");
  EXPECT_TRUE(open().build(source).spills);
  EXPECT_TRUE(open().find(source).value().spills);
}

TEST_F(KernelCache, WorksInAProgramThatIgnoresItsChildren) {
  const auto work = [&] {
    std::signal(SIGCHLD, SIG_IGN);
    static_cast<void>(open().build(source));
  };
  EXPECT_EQ(in_processes(1, work)[0], 0);
  EXPECT_TRUE(open().find(source));
}

TEST_F(KernelCache, IsPrivateWhateverTheUmask) {
  const mode_t mask = umask(0);
  const fs::path path = open().build(source).path;
  umask(mask);
  EXPECT_EQ(fs::status(path.parent_path()).permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::status(home_ / "cache").permissions(), fs::perms::owner_all);
  EXPECT_TRUE(open().find(source));
}

TEST_F(KernelCache, LoadsNothingThatOthersCouldHaveWritten) {
  const fs::path path = open().build(source).path;
  for (const fs::path& exposed : {path, path.parent_path(), home_ / "cache"}) {
    fs::permissions(exposed, fs::perms::others_write, fs::perm_options::add);
    EXPECT_TRUE(!open().find(source) && open().find_all(source).empty()) << exposed;
    if (exposed != path) {
      EXPECT_THAT([&] { static_cast<void>(open().build(source)); },
                  ThrowsMessage<std::system_error>(HasSubstr("other users can change")));
    }
    fs::permissions(exposed, fs::perms::others_write, fs::perm_options::remove);
    EXPECT_TRUE(open().find(source));

    if (geteuid() != 0) continue;  // Only root can give a file away.
    ASSERT_EQ(chown(exposed.c_str(), 12345, -1), 0);
    EXPECT_TRUE(!open().find(source) && open().find_all(source).empty()) << exposed;
    ASSERT_EQ(chown(exposed.c_str(), 0, -1), 0);
  }
}

}  // namespace
