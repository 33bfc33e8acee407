#include "results/database.hpp"

#include "problem/text.hpp"
#include "results/sqlite.hpp"
#include "support/files.hpp"

namespace profiler {
namespace {

constexpr int application_id = 0x636b676d;  // "ckgm"
constexpr int format_version = 1;

// A run is one row, and its --json line is the record. So a new field needs no new format, and
// there is no half-stored run.
constexpr const char* schema = R"(
CREATE TABLE runs (
  id        TEXT PRIMARY KEY NOT NULL DEFAULT (lower(hex(randomblob(16)))),
  finished  TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ', 'now')),
  list      TEXT NOT NULL,
  position  INTEGER NOT NULL,
  repeat    INTEGER NOT NULL,
  problem   TEXT NOT NULL,
  type      TEXT NOT NULL,
  shape     TEXT NOT NULL,
  device    TEXT NOT NULL,
  compiler  TEXT NOT NULL,
  commit_id TEXT NOT NULL,
  method    TEXT NOT NULL,
  json      TEXT NOT NULL,
  op            AS (json_extract(json, '$.op')),
  layout        AS (json_extract(json, '$.layout')),
  origin        AS (json_extract(json, '$.origin')),
  calls         AS (json_extract(json, '$.calls')),
  flop          AS (json_extract(json, '$.flop')),
  bytes         AS (json_extract(json, '$.bytes')),
  verdict       AS (json_extract(json, '$.verdict')),
  too_large     AS (json_extract(json, '$.too_large')),
  emulated      AS (json_extract(json, '$.emulated')),
  share         AS (json_extract(json, '$.share')),
  instance      AS (json_extract(json, '$.instance')),
  split_k       AS (json_extract(json, '$.split_k')),
  ms            AS (json_extract(json, '$.ms')),
  spread        AS (json_extract(json, '$.spread')),
  pick          AS (json_extract(json, '$.pick')),
  pick_split_k  AS (json_extract(json, '$.pick_split_k')),
  pick_ms       AS (json_extract(json, '$.pick_ms')),
  pick_spread   AS (json_extract(json, '$.pick_spread')),
  peer          AS (json_extract(json, '$.peer')),
  peer_ms       AS (json_extract(json, '$.peer_ms')),
  peer_spread   AS (json_extract(json, '$.peer_spread')),
  plain_peer    AS (json_extract(json, '$.plain_peer')),
  plain_peer_ms AS (json_extract(json, '$.plain_peer_ms'))
);
CREATE INDEX runs_by_row ON runs (problem, list, repeat);
CREATE VIEW attempts AS SELECT
  runs.id AS run,
  json_extract(value, '$.instance') AS instance,
  json_extract(value, '$.split_k') AS split_k,
  json_extract(value, '$.ms') AS ms,
  runs.emulated AS emulated,
  json_extract(value, '$.verdict') AS verdict,
  json_extract(value, '$.reason') AS reason
FROM runs, json_each(runs.json, '$.attempts');
)";

const std::string given_columns =
    "list, position, repeat, problem, type, shape, device, compiler, commit_id, method, json";

const std::string set_version = "PRAGMA user_version = " + std::to_string(format_version);

// Takes the write lock first, so that what `work` reads stays true until it has written.
template <class F>
void in_transaction(const Sqlite& sqlite, const F& work) {
  sqlite.execute("BEGIN IMMEDIATE");
  work();  // An error ends the command, and closing the connection rolls back.
  sqlite.execute("COMMIT");
}

Run run_of(Sqlite::Columns row) {
  const auto if_stored = [&](const std::string& name) {
    return row.text(name).empty() ? std::nullopt : std::optional(row.real(name));
  };
  const auto finalist = [&](const char* name, const std::string& prefix, bool is_ours) {
    if (row.text(name).empty()) return std::optional<Finalist>();
    const int split_k = is_ours ? static_cast<int>(row.integer(prefix + "split_k")) : 1;
    return std::optional(Finalist{row.text(name), split_k, row.real(prefix + "ms"),
                                  row.real("share"), if_stored(prefix + "spread")});
  };
  return {.finished = row.text("finished"),
          .list = row.text("list"),
          .origin = row.text("origin"),
          .problem = row.text("problem"),
          .type = row.text("type"),
          .layout = row.text("layout"),
          .shape = row.text("shape"),
          .is_permute = row.text("op") == "permute",
          .calls = row.integer("calls"),
          .work = {row.real("flop"), row.real("bytes")},
          .verdict = row.integer("too_large") != 0 ? "too large" : row.text("verdict"),
          .best = finalist("instance", "", true),
          .pick = finalist("pick", "pick_", true),
          .peer = finalist("peer", "peer_", false),
          .plain_peer = finalist("plain_peer", "plain_peer_", false),
          .emulated = row.integer("emulated") != 0,
          .checked = if_stored("checked"),
          .device = row.text("device"),
          .compiler = row.text("compiler"),
          .commit = row.text("commit_id"),
          .method = row.text("method"),
          .json = row.text("json")};
}

std::vector<Run> select_runs(const Sqlite& sqlite, const std::string& clauses,
                             Sqlite::Parameters parameters = {}) {
  std::vector<Run> runs;
  sqlite.query(
      "SELECT *, json_extract(json, '$.checked') AS checked, "
      "json_extract(json, '$.plain_peer_spread') AS plain_peer_spread FROM runs " +
          clauses,
      parameters, [&](Sqlite::Columns row) { runs.push_back(run_of(row)); });
  return runs;
}

// Even a read lets SQLite change a database, by applying the journal that lies beside it. So it
// gets only a file that is empty or has our application id in its header.
void refuse_foreign_database(const fs::path& path) {
  const std::string header = contents_of(path, 72);
  if (header.empty() || (header.starts_with("SQLite format 3") && header.ends_with("ckgm"))) return;
  throw UsageError(path.string() + ": not a database of ckProfiler's");
}

// SQLite overwrites or deletes whatever has the name of one of the database's journals.
void refuse_foreign_journals(const fs::path& database) {
  const std::pair<const char*, std::string_view> journals[] = {{"-journal", "\xd9\xd5\x05"},
                                                               {"-wal", "\x37\x7f\x06"}};
  for (const auto& [suffix, magic] : journals) {
    const std::string path = fs::weakly_canonical(database).string() + suffix;
    const std::string start = contents_of(path, 8);
    // A journal starts with zeros until it is complete.
    if (start.starts_with(magic) || start.find_first_not_of('\0') == std::string::npos) continue;
    throw UsageError(path +
                     " has the name of the database's journal, and would be lost: rename it");
  }
}

std::shared_ptr<const Sqlite> connect(const fs::path& path, bool write) {
  if (path.empty()) throw UsageError("the name of the database is empty");
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (fs::exists(status) ? !fs::is_regular_file(status) : !write) {
    throw UsageError(path.string() + ": " + (error ? error.message() : "not a regular file"));
  }
  if (leads_to(path, STDOUT_FILENO) || leads_to(path, STDERR_FILENO)) {
    throw UsageError(path.string() + " also takes what is printed: give the database its own file");
  }
  refuse_foreign_database(path);
  refuse_foreign_journals(path);
  // A reader may have to roll back what a killed writer left. To SQLite, some relative names, such
  // as ":memory:", are not files.
  return std::make_shared<Sqlite>(path.string(), fs::absolute(path).string(),
                                  SQLITE_OPEN_READWRITE | (write ? SQLITE_OPEN_CREATE : 0));
}

}  // namespace

Database Database::to_write(const std::optional<std::string>& path) { return {path, true}; }
Database Database::to_read(const std::string& path) { return {path, false}; }

Database::Database(const std::optional<std::string>& path, bool write)
    : sqlite_(path ? connect(*path, write)
                   : std::make_shared<Sqlite>("results", ":memory:", SQLITE_OPEN_READWRITE)) {
  const auto stored_id = [&] { return sqlite_->integer("PRAGMA application_id"); };
  if (write && stored_id() == 0) {
    in_transaction(*sqlite_, [&] {
      if (stored_id() != 0) return;  // Another process came first.
      sqlite_->execute(schema + set_version +
                       "; PRAGMA application_id = " + std::to_string(application_id));
    });
  }
  const std::int64_t id = stored_id();
  const std::int64_t version = sqlite_->integer("PRAGMA user_version");
  if (id != application_id || version < 1) sqlite_->fail("not a database of ckProfiler's");
  if (version > format_version) {
    sqlite_->fail("its format version is " + std::to_string(version) +
                  ", but this ckProfiler knows only " + std::to_string(format_version) +
                  ": use a newer one");
  }
  // A file that cannot be written must fail now, not after the first run.
  sqlite_->execute(write ? "BEGIN IMMEDIATE; " + set_version + "; ROLLBACK"
                         : "PRAGMA query_only = true");
}

Run Database::store(const Problem& problem, const Result& result, const std::string& method,
                    bool once) {
  std::string json = json_line(problem, result);
  json.pop_back();  // The end of the line.
  std::optional<Run> run;
  in_transaction(*sqlite_, [&] {
    if (once) run = find(problem, method);
    if (run) return;
    sqlite_->query(
        "INSERT INTO runs (" + given_columns + ") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        {as_utf8(problem.list_name), problem.position, problem.repeat, identity_of(problem),
         type_text(problem), shape_text(problem), current_device().product, build_compiler,
         build_commit, method, json});
    run = select_runs(*sqlite_, "WHERE rowid = last_insert_rowid()").at(0);
  });
  return *run;
}

std::optional<Run> Database::find(const Problem& problem, const std::string& method) const {
  const std::vector<Run> runs =
      select_runs(*sqlite_,
                  "WHERE (problem, list, repeat, calls, device, compiler, commit_id, method) "
                  "= (?, ?, ?, ?, ?, ?, ?, ?) ORDER BY finished DESC, rowid DESC LIMIT 1",
                  {identity_of(problem), as_utf8(problem.list_name), problem.repeat, problem.calls,
                   current_device().product, build_compiler, build_commit, method});
  return runs.empty() ? std::nullopt : std::optional(runs[0]);
}

std::vector<Run> Database::runs(bool all) const {
  const std::string latest = R"(
    WHERE id IN (SELECT first_value(id) OVER (PARTITION BY device, list, problem, repeat
                                              ORDER BY finished DESC, rowid DESC) FROM runs))";
  return select_runs(*sqlite_,
                     (all ? "" : latest) + " ORDER BY device, list, position, finished, rowid");
}

std::int64_t Database::size() const { return sqlite_->integer("SELECT count(*) FROM runs"); }

std::int64_t Database::merge(const std::string& source) {
  to_read(source);  // Refuses what is not ours.
  const std::string columns = "id, finished, " + given_columns;
  sqlite_->query("ATTACH ? AS source", {fs::absolute(source).string()});
  sqlite_->execute("INSERT INTO main.runs (" + columns + ") SELECT " + columns +
                   " FROM source.runs WHERE id NOT IN (SELECT id FROM main.runs) ORDER BY rowid");
  const std::int64_t added = sqlite_->integer("SELECT changes()");
  sqlite_->execute("DETACH source");
  return added;
}

}  // namespace profiler
