// Writes that fail, and files that a command must not destroy.
#include "results/sqlite.hpp"
#include "shell.hpp"

namespace profiler {
namespace {

class Writes : public InEmptyFolder {
  void SetUp() override {
    InEmptyFolder::SetUp();
    const ck::Status& status = ck::detail::current_device().status;
    if (!status) GTEST_SKIP() << status.message();
    fs::copy(CK_SOURCE_DIR "/test/profiler/released", ".");
    std::ofstream("list.csv") << "M,N,K\n8,8,8\n16,8,8\n";
  }
};

TEST_F(Writes, EveryCommandFailsWithItsStandardOutput) {
  std::ofstream("long") << std::string(4096, '.');
  const std::string message = "cannot write to standard output: ";
  for (const std::string& command :
       {ck_profiler, ck_profiler + "--help", ck_profiler + "--version", ck_profiler + "gemm --help",
        ck_profiler + "instances", ck_profiler + "gemm 1 1 1 1 0 1 8 8 8 -1 -1 -1",
        ck_profiler + "explain 8 8 8", ck_profiler + "sweep list.csv",
        ck_profiler + "sweep list.csv --list", ck_profiler + "sweep list.csv --json",
        ck_profiler + "selftest --case 0", ck_profiler + "report results.db",
        ck_profiler + "report results.db --csv", ck_profiler + "report results.db --json",
        ck_profiler + "report results.db --html /dev/stdout",
        ck_profiler + "compare results.db results.db"}) {
    EXPECT_TRUE(gives(shell(command + " >/dev/full"), 2, message + "No space left")) << command;
  }
  EXPECT_TRUE(gives(profiler("merge results.db results.db >&-"), 2, message + "Bad file"));
  EXPECT_TRUE(gives(shell("ulimit -f 1; " + ck_profiler + "--version >>long"), 2,
                    message + "File too large"));
}

TEST_F(Writes, ASweepStopsAtTheFirstFailureWithItsRunStored) {
  for (const std::string streams : {">/dev/full", ">&-", "<&- >&-"}) {
    fs::remove("a.db");
    EXPECT_EQ(profiler("sweep list.csv --json --db a.db " + streams).status, 2) << streams;
    EXPECT_TRUE(gives(profiler("report a.db"), 0, "1 problem: 1 verified")) << streams;
  }
}

TEST_F(Writes, AFileThatCannotBeWrittenStaysWhole) {
  const std::string page = read_file("page.html"), runs = profiler("report results.db --csv").out;
  const std::string files = shell("ls -A").out;
  for (const char* arguments :
       {"report results.db --html page.html", "report results.db --html new.html",
        "sweep list.csv --db results.db"}) {
    EXPECT_TRUE(gives(shell("ulimit -f 2; " + ck_profiler + arguments), 2, "File too large"))
        << arguments;
  }
  EXPECT_EQ(read_file("page.html"), page);
  EXPECT_EQ(profiler("report results.db --csv").out, runs);
  EXPECT_EQ(shell("ls -A").out, files);
  // With the limit at the database's size, the journal fits and a commit fails.
  const std::string limit = "prlimit --fsize=" + std::to_string(fs::file_size("results.db")) + " ";
  EXPECT_TRUE(
      gives(shell(limit + ck_profiler + "sweep model.txt --db results.db"), 2, "File too large"));
  EXPECT_TRUE(gives(profiler("report results.db"), 0, "5 problems: 5 verified"));
  EXPECT_TRUE(gives(profiler("report results.db --html /dev/full"), 2, "No space left"));
}

TEST_F(Writes, APageReplacesNothingButAPage) {
  fs::copy("results.db", "other.db");
  fs::create_symlink("list.csv", "link.html");
  std::ofstream("mine.html")
      << "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n</html>\n";
  std::ofstream("noted.html") << read_file("page.html") << "<p>My notes\n";
  for (const std::string file : {"other.db", "list.csv", "link.html", "mine.html", "noted.html"}) {
    const std::string before = read_file(file);
    EXPECT_TRUE(gives(profiler("report results.db --html " + file), 2, "is not a page")) << file;
    EXPECT_EQ(read_file(file), before) << file;
  }
}

TEST_F(Writes, APageKeepsLinksAndPermissionsAndGoesDownPipes) {
  const std::string report = ck_profiler + "report results.db --html ";
  const std::string page = shell(report + "/dev/fd/3 3>&1 >/dev/null | cat").out;
  ASSERT_TRUE(page.ends_with("</html>\n"));
  const fs::perms mode = fs::perms::owner_read | fs::perms::owner_write | fs::perms::group_write;
  fs::permissions("page.html", mode);
  fs::create_symlink("page.html", "link");
  fs::create_symlink("future.html", "dangling");
  ASSERT_EQ(shell(": >empty && echo mine >log && " + report + "link && " + report + "dangling && " +
                  report + "empty && " + report + "empty && " + report + "/dev/stdout >>log")
                .status,
            0);
  for (const char* file : {"page.html", "future.html", "empty"}) EXPECT_EQ(read_file(file), page);
  EXPECT_EQ(fs::status("page.html").permissions(), mode);
  EXPECT_EQ(read_file("log"), "mine\n" + page);
}

TEST_F(Writes, ADatabaseDoesNotTakeStandardOutputToo) {
  EXPECT_TRUE(gives(profiler("sweep list.csv --db new.db >new.db"), 2, "its own file"));
}

TEST_F(Writes, AFileWithAJournalsNameIsNotDeleted) {
  for (const std::string file : {"results.db-journal", "results.db-wal"}) {
    fs::copy("list.csv", file);
    EXPECT_TRUE(gives(profiler("report results.db"), 2, file));
    EXPECT_TRUE(fs::remove(file));
  }
}

TEST_F(Writes, AnotherProgramsLogIsNotAppliedToItsDatabase) {
  const Sqlite running("live.db", "live.db", SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
  running.execute("PRAGMA journal_mode = WAL; CREATE TABLE theirs (x)");
  ASSERT_EQ(shell("cp live.db killed.db && cp live.db-wal killed.db-wal").status, 0);
  EXPECT_TRUE(gives(profiler("merge killed.db results.db"), 2, "not a database of ckProfiler's"));
  EXPECT_EQ(shell("cmp live.db killed.db && cmp live.db-wal killed.db-wal").status, 0);
}

TEST_F(Writes, ScriptsReplaceOnlyTheirOwnFiles) {
  const std::string scripts = "'" CK_SOURCE_DIR "/script'/", list = read_file("list.csv");
  const std::string qualify = "CK_PROFILER=/bin/true " + scripts + "qualify.sh ";
  EXPECT_EQ(shell(qualify + "report.txt && " + qualify + "report.txt").status, 0);
  EXPECT_TRUE(gives(shell(qualify + "list.csv"), 2, "left as it is"));
  if (shell("python3 --version").status == 0) {
    const std::string benchmark = "python3 -B " + scripts + "benchmark.py ";
    EXPECT_TRUE(gives(shell(benchmark + "/bin/true --plot list.csv"), 2, "left as it is"));
    EXPECT_TRUE(gives(shell(benchmark + "--help >&-"), 2, "standard output is closed"));
    EXPECT_TRUE(
        gives(shell("PYTHONUNBUFFERED=1 " + benchmark + "--help >/dev/full"), 2, "No space"));
  }
  EXPECT_EQ(read_file("list.csv"), list);
}

}  // namespace
}  // namespace profiler
