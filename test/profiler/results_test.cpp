// Databases, reports, comparisons and shards, as a user meets them.
#include <fcntl.h>

#include <csignal>

#include "results/sqlite.hpp"
#include "shell.hpp"

namespace profiler {
namespace {

using Lines = std::vector<std::string>;

const std::string rows_query =
    "SELECT position || ' ' || repeat || ' ' || problem || ' ' || calls || ' ' || origin || ' ' || "
    "verdict AS x FROM runs ORDER BY position";

using Stored = InEmptyFolder;

class Sweeps : public Stored {
  void SetUp() override {
    Stored::SetUp();
    const ck::Status& status = ck::detail::current_device().status;
    if (!status) GTEST_SKIP() << status.message();
    // The last row repeats the first.
    std::ofstream("list.csv") << "M,N,K,calls\n8,8,8,1\n16,8,8,2\n24,8,8,3\n32,8,8,4\n40,8,8,5\n"
                                 "48,8,8,6\n56,8,8,7\n64,8,8,8\n72,8,8,9\n8,8,8,10\n";
  }
};

Sqlite sqlite(const std::string& path) {
  return {path, path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE};
}

// The column x of the answer.
Lines ask(const std::string& path, const std::string& query) {
  Lines lines;
  for (const Sqlite::Row& row : sqlite(path).query(query)) lines.push_back(row.at("x"));
  return lines;
}

// Three measured runs, of 1, 2 and 3 ms with a spread of 1%; then the changes.
void make_v1(const std::string& path, const std::string& changes = "") {
  fs::remove(path);
  sqlite(path).execute(read_file(CK_SOURCE_DIR "/test/profiler/results_v1.sql") + changes);
}

std::string first_run_with(const std::string& fields) {
  return "UPDATE runs SET json = json_set(json, " + fields + ") WHERE rowid = 1;";
}

TEST_F(Stored, AVersion1DatabaseIsRead) {
  make_v1("v1.db");
  const Output report = profiler("report v1.db");
  EXPECT_TRUE(gives(report, 0, "model.csv on Example GPU\n"));
  EXPECT_TRUE(holds(report.out, "weighted by calls 2.000 (5.000 ms against 10.00 ms)"));
  EXPECT_TRUE(holds(profiler("report v1.db --csv").out, ",false,1,0.01,0.000196608,"));
  ASSERT_EQ(profiler("report v1.db --html v1.html --peak-tflops 2").status, 0);
  const std::string page = read_file("v1.html");
  EXPECT_TRUE(holds(lines_with(page, "<td>60.0%").at(0), "64x48x32"));
  EXPECT_EQ(lines_with(page, "<circle class=\"peer\"").size(), 2U);
  EXPECT_TRUE(holds(page, ">peak: 2.000<"));
  EXPECT_FALSE(holds(page + report.out, "mulated"));
  EXPECT_TRUE(gives(profiler("report v1.db --html ./v1.db"), 2, "the database itself"));
  EXPECT_TRUE(gives(profiler("report v1.db --html no/v1.html"), 2, "No such file"));
}

TEST_F(Stored, ProblemsKeepTheNamesThatVersion1GaveThem) {
  make_v1("v1.db");
  std::ofstream("a.csv") << "M,N,K,type,batch,beta,split_k\n64,48,32,f16,,,\n8,8,256,c64,2,0.5,2\n";
  std::ofstream("b.csv") << "lengths,in_order,out_order\n8 16,0 1,1 0\n";
  EXPECT_EQ(lines_with(profiler("sweep a.csv --list").out + profiler("sweep b.csv --list").out),
            ask("v1.db", "SELECT problem AS x FROM runs ORDER BY rowid"));
}

// The first release's ckProfiler wrote this database and this page from that list: never edit them.
TEST_F(Sweeps, AReleasedDatabaseAndPageServeEveryCommand) {
  fs::copy(CK_SOURCE_DIR "/test/profiler/released", ".");
  EXPECT_TRUE(gives(profiler("report results.db"), 0, "5 problems: 5 verified"));
  EXPECT_EQ(lines_with(profiler("sweep model.txt --list").out),
            ask("results.db", "SELECT problem AS x FROM runs ORDER BY position"));
  EXPECT_TRUE(gives(profiler("merge copy.db results.db"), 0, "results.db: 5 added"));
  const std::string old_runs = profiler("report results.db --json").out;
  EXPECT_EQ(profiler("report copy.db --json").out, old_runs);

  ASSERT_TRUE(gives(profiler("sweep model.txt --db results.db"), 0, "5 verified"));
  const Lines all = lines_with(profiler("report results.db --json --all").out);
  EXPECT_EQ(all.size(), 10U);
  for (const std::string& run : lines_with(old_runs)) EXPECT_EQ(std::ranges::count(all, run), 1);
  EXPECT_EQ(lines_with(profiler("sweep model.txt --db results.db --resume").err, "stored: ").size(),
            5U);
  if (ck::detail::emulated) {
    EXPECT_TRUE(gives(profiler("compare copy.db results.db"), 0, "; 0 regressions"));
  }
  ASSERT_EQ(profiler("report copy.db --html page.html").status, 0);
  EXPECT_TRUE(holds(read_file("page.html"), "<h1>ckProfiler: copy.db</h1>"));
}

TEST_F(Sweeps, SeveralListsKeepTheirRowsApart) {
  for (const char* folder : {"a", "b"}) {
    fs::create_directory(folder);
    std::ofstream(fs::path(folder) / "x.csv") << "M,N,K\n8,8,8\n16,8,8\n8,8,8\n";
  }
  std::ofstream("y.csv") << "M,N,K\n24,8,8\n";
  const std::string sweep =
      "sweep a/x.csv absent.csv b/x.csv ./a/../a/x.csv y.csv --db a.db --resume";
  const Output shard = profiler(sweep + " --shard 0/2");
  EXPECT_TRUE(gives(shard, 2, "absent.csv: error"));
  EXPECT_TRUE(holds(shard.err, "given twice"));
  const Output whole = profiler(sweep);
  EXPECT_TRUE(gives(whole, 2, "\nb/x.csv on "));
  EXPECT_EQ(lines_with(whole.err, "stored: ").size(), lines_with(shard.err, " ... ").size());
  EXPECT_EQ(ask("a.db", "SELECT list || position || repeat AS x FROM runs ORDER BY x"),
            words_of("a/x.csv00 a/x.csv10 a/x.csv21 b/x.csv00 b/x.csv10 b/x.csv21 y.csv00"));
  EXPECT_EQ(profiler("report a.db").out, whole.out);

  fs::copy("y.csv", "onnx");
  EXPECT_EQ(profiler("sweep onnx ./onnx --list").out,
            profiler("sweep onnx --list").out + profiler("sweep y.csv --list").out);
}

TEST_F(Sweeps, ANewerOrForeignFileIsRefusedUntouched) {
  make_v1("v1.db");
  make_v1("newer.db", "PRAGMA user_version = 99");
  sqlite("foreign.db").execute("CREATE TABLE runs (x); PRAGMA user_version = 1");
  std::ofstream("byte") << "\n";  // Which SQLite takes for an empty database.
  for (const auto& [file, cause] :
       {std::pair<std::string, const char*>{"newer.db", "version is 99"},
        {"foreign.db", "not a database"},
        {"list.csv", "not a database"},
        {"byte", "not a database"}}) {
    const std::string before = read_file(file);
    for (const std::string& arguments :
         {"sweep list.csv --db " + file, "report " + file, "compare v1.db " + file,
          "merge " + file + " v1.db", "merge new.db v1.db " + file}) {
      EXPECT_TRUE(gives(profiler(arguments), 2, cause)) << arguments;
    }
    EXPECT_EQ(read_file(file), before) << file;
  }
  EXPECT_FALSE(fs::exists("new.db"));
}

TEST_F(Sweeps, EveryRunIsStoredAndAReportShowsTheLatest) {
  make_v1("a.db");
  const std::string gemm = "gemm 1 1 1 1 0 1 8 8 9 -1 -1 -1 --json --db a.db";
  const std::string first = profiler(gemm).out;
  const std::string second = profiler(gemm).out;
  EXPECT_EQ(lines_with(profiler("report a.db --json --all").out, "\"k\":9"),
            lines_with(first + second));
  EXPECT_EQ(lines_with(profiler("report a.db --json").out, "\"k\":9"), lines_with(second));
  EXPECT_EQ(ask("a.db", "SELECT DISTINCT verdict AS x FROM attempts ORDER BY x"),
            (Lines{"refused", "verified"}));
}

TEST_F(Sweeps, AKilledSweepResumesWithEachRowOnce) {
  // The sweep cannot finish: its lines do not fit in the pipe, of which only one byte is read.
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  if (fcntl(ends[0], F_SETPIPE_SZ, 4096) != 4096) GTEST_SKIP() << "pipes cannot be that small";
  const std::string command = "exec " + ck_profiler + "sweep list.csv --json --db a.db 2>/dev/null";
  const pid_t child = fork();
  ASSERT_NE(child, -1);
  if (child == 0) {
    dup2(ends[1], STDOUT_FILENO);
    _exit(execl("/bin/sh", "sh", "-c", command.c_str(), nullptr));
  }
  close(ends[1]);
  char byte = 0;
  EXPECT_EQ(read(ends[0], &byte, 1), 1);
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
  close(ends[0]);
  const std::size_t kept = lines_with(profiler("report a.db --json").out).size();
  ASSERT_TRUE(kept >= 1 && kept < 10) << kept;

  const Output resumed = profiler("sweep ./list.csv --db a.db --resume");
  EXPECT_TRUE(gives(resumed, 0, "10 problems: 10 verified"));
  EXPECT_EQ(lines_with(resumed.err, "stored: ").size(), kept);
  EXPECT_EQ(ask("a.db", "SELECT calls AS x FROM runs"), words_of("1 2 3 4 5 6 7 8 9 10"));
}

TEST_F(Sweeps, ResumingHidesNoWrongResultAndTakesNoOtherBuildsOrMethods) {
  const std::string sweep = "sweep list.csv --shard 0/9 --db a.db --resume";
  ASSERT_TRUE(gives(profiler(sweep + " --no-verify"), 0, "1 unverified"));
  EXPECT_TRUE(gives(profiler(sweep), 0, "1 verified"));
  sqlite("a.db").execute("UPDATE runs SET json = json_set(json, '$.verdict', 'wrong')");
  EXPECT_TRUE(gives(profiler(sweep), 1, "1 wrong"));
  sqlite("a.db").execute("UPDATE runs SET commit_id = 'another'");
  EXPECT_TRUE(gives(profiler(sweep), 0, "1 verified"));
}

TEST_F(Sweeps, ShardsMergedAndProcessesSharingAFileEqualOneSweep) {
  const std::string sweep = ck_profiler + "sweep list.csv ";
  const Output together = shell("for i in 0 1 2; do (" + sweep +
                                "--db shared.db --resume && echo success) & done; wait");
  EXPECT_EQ(lines_with(together.out, "success").size(), 3U) << together.err;
  ASSERT_EQ(shell(sweep + "--db whole.db && " + sweep + "--shard 0/2 --db 0.db && " + sweep +
                  "--shard 1/2 --db 1.db")
                .status,
            0);
  EXPECT_TRUE(gives(profiler("merge all.db 1.db 0.db"), 0, "all.db: 10 in all"));
  EXPECT_TRUE(gives(profiler("merge all.db 0.db all.db"), 0, "0.db: 0 added"));
  EXPECT_EQ(ask("all.db", rows_query), ask("whole.db", rows_query));
  EXPECT_EQ(ask("shared.db", rows_query), ask("whole.db", rows_query));
}

TEST_F(Sweeps, TwoRanksOfOpenMpiShareAList) {
  if (!holds(shell("mpirun --version").out, "Open MPI"))
    GTEST_SKIP() << "Open MPI is not installed";
  const Output output = shell("mpirun --allow-run-as-root --oversubscribe -np 2 " + ck_profiler +
                              "sweep list.csv --shard auto --db a.db </dev/null");
  EXPECT_TRUE(gives(output, 0, "shard 0/2"));
  EXPECT_TRUE(gives(output, 0, "shard 1/2"));
  EXPECT_EQ(ask("a.db", "SELECT calls AS x FROM runs ORDER BY position"),
            words_of("1 2 3 4 5 6 7 8 9 10"));
}

TEST_F(Stored, ShardsAreEvenByWorkAndAutoAsksTheLauncher) {
  std::ofstream("a.csv") << "M,N,K\n100,512,512\n300,512,512\n90,512,512\n110,512,512\n";
  const auto list = [](const std::string& variables, const std::string& shard) {
    return shell("env -u SLURM_PROCID -u SLURM_NTASKS " + variables + " " + ck_profiler +
                 "sweep a.csv --list --shard " + shard);
  };
  const Lines all = lines_with(list("", "0/1").out);
  ASSERT_EQ(all.size(), 4U);
  EXPECT_EQ(lines_with(list("", "0/2").out), Lines{all[1]});
  EXPECT_EQ(list("", "7/2000000000").out, "");
  for (const char* variables :
       {"SLURM_PROCID=1 SLURM_NTASKS=2", "PMI_RANK=1 PMI_SIZE=2",
        "SLURM_PROCID=0 SLURM_NTASKS=8 OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2"}) {
    EXPECT_EQ(lines_with(list(variables, "auto").out), (Lines{all[0], all[2], all[3]}))
        << variables;
  }
  EXPECT_TRUE(gives(list("", "auto"), 2, "needs srun or mpirun"));
  EXPECT_TRUE(gives(list("SLURM_PROCID=1", "auto"), 2, "SLURM_NTASKS"));
  EXPECT_TRUE(gives(list("PMI_RANK=one PMI_SIZE=2", "auto"), 2, "PMI_RANK is \"one\""));
}

TEST_F(Sweeps, LabelsStayText) {
  const std::string name = "=1+\"a\",'b');<script>&";
  std::ofstream(name) << "M,N,K\n8,8,8\n";
  ASSERT_EQ(profiler("sweep =* --db '<i>.db'").status, 0);
  EXPECT_EQ(ask("<i>.db", "SELECT list || origin AS x FROM runs"), Lines{name + name + ":2"});
  fs::rename(name, "latin\xe9");
  ASSERT_EQ(profiler("sweep latin* --db latin1").status, 0);
  EXPECT_EQ(ask("latin1", "SELECT list AS x FROM runs"), Lines{"latin\uFFFD"});
  sqlite("<i>.db").execute(
      "UPDATE runs SET device = '@<i>', compiler = '+<i>', method = '-<i>', type = '<i>'; " +
      first_run_with("'$.instance', '<i>', '$.peer', '<i>', '$.peer_ms', 1, '$.verdict', '<i>'"));

  const std::string csv = profiler("report *.db --csv").out;
  for (const char* cell :
       {"\n\"'=1+\"\"a\"\",'b');<script>&\",", ",\"'@<i>\",\"'+<i>\",", ",\"'-<i>\","}) {
    EXPECT_TRUE(holds(csv, cell));
  }
  ASSERT_EQ(profiler("report *.db --html a.html").status, 0);
  const std::string page = read_file("a.html");
  EXPECT_TRUE(holds(page, "=1+&quot;a&quot;,&#39;b&#39;);&lt;script&gt;&amp;:2\""));
  EXPECT_FALSE(holds(page, "<script"));
  EXPECT_FALSE(holds(page, "<i>"));
}

const std::string emulate = "UPDATE runs SET json = json_set(json, '$.emulated', json('true'));";

TEST_F(Stored, EmulatedTimesAreMarkedEverywhere) {
  make_v1("a.db", emulate);
  EXPECT_TRUE(gives(profiler("report a.db"), 0, "host ms*"));
  EXPECT_TRUE(gives(profiler("report a.db --csv"), 0, ",true,1,"));
  ASSERT_EQ(profiler("report a.db --html a.html").status, 0);
  for (const char* unit : {"TFLOP/s", "GB/s", "<th>ms", "× ms"}) {
    const Lines lines = lines_with(read_file("a.html"), unit);
    EXPECT_FALSE(lines.empty()) << unit;
    for (const std::string& line : lines) EXPECT_TRUE(holds(line, "(emulated)"));
  }
}

TEST_F(Stored, CompareFailsOnlyOnARegression) {
  const struct {
    std::string changes;
    int status;
    const char* text;
  } cases[] = {
      {first_run_with("'$.ms', 1.04"), 0, "3 unchanged; 0 regressions"},
      {first_run_with("'$.ms', 1.2"), 1, "best 1.000 -> 1.200 ms, +20.0%"},
      {first_run_with("'$.ms', 1.2, '$.spread', 0.3"), 0, "3 unchanged"},
      {first_run_with("'$.ms', 0.8"), 0, "1 faster"},
      {first_run_with("'$.ms', 0.8, '$.pick_ms', 1.2"), 1, "pick 1.000 -> 1.200 ms"},
      {first_run_with("'$.ms', 0.8, '$.verdict', 'wrong'"), 1, "verified -> wrong"},
      {first_run_with("'$.ms', NULL, '$.pick_ms', NULL"), 0, "1 untimed"},
      {first_run_with("'$.verdict', 'unverified'"), 0, "1 unchecked"},
      {"DELETE FROM runs WHERE rowid = 1", 0, "1 only in OLD"},
      {"UPDATE runs SET problem = 'other ' || problem", 2, "no problem in common"},
      {emulate, 2, "OLD is measured and NEW is emulated"},
  };
  make_v1("old.db");
  for (const auto& [changes, status, text] : cases) {
    make_v1("new.db", changes);
    EXPECT_TRUE(gives(profiler("compare old.db new.db"), status, text)) << changes;
  }
  make_v1("new.db", first_run_with("'$.ms', 1.04"));
  EXPECT_TRUE(gives(profiler("compare old.db new.db --tolerance 1"), 1, "1 slower"));
}

TEST_F(Stored, EmulatedRunsCompareByVerdictAndPickAlone) {
  make_v1("old.db", emulate);
  make_v1("new.db", emulate + first_run_with("'$.ms', 9, '$.pick_ms', 9, '$.pick', 'other'"));
  EXPECT_TRUE(gives(profiler("compare old.db new.db"), 0, "2 unchanged, 1 new pick;"));
  make_v1("new.db", emulate + first_run_with("'$.verdict', 'failed'"));
  EXPECT_TRUE(gives(profiler("compare old.db new.db"), 1, "1 broken"));
  EXPECT_TRUE(gives(profiler("compare new.db old.db"), 0, "1 fixed"));
}

}  // namespace
}  // namespace profiler
