// A run's record, which is its line of JSON, and the database that keeps it.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "problem/scaling.hpp"
#include "problem/text.hpp"
#include "results/results.hpp"
#include "results/sqlite.hpp"
#include "support/files.hpp"

namespace profiler {
namespace {

using Json = nlohmann::ordered_json;

// A file's name need not be UTF-8.
std::string line_of(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

// With bytes that are not UTF-8 replaced, as they are in those lines.
std::string as_utf8(const std::string& text) {
  return Json::parse(line_of(text)).get<std::string>();
}

Json measured(std::optional<double> value) { return value > 0.0 ? Json(*value) : Json(); }

Json json_of(Scalar x) { return x.imag == 0 ? Json(x.real) : Json::array({x.real, x.imag}); }

void add_shape(Json& json, const GemmProblem& p) {
  json.update({{"m", p.m}, {"n", p.n}, {"k", p.k}, {"batch", p.batch}});
  for (const auto& [name, storage] : {std::pair{'a', p.a}, {'b', p.b}, {'c', p.c}, {'d', p.d}}) {
    json[std::string("ld") + name] = storage.ld;
    json[std::string("stride_") + name] = storage.batch_stride;
  }
}

Json json_of(const Problem& given) {
  const Problem problem = as_named(given);
  Json json;
  const auto* permute = problem.permute();
  const auto* list = problem.list();
  const Extents extents = extents_of(problem);
  json["op"] = permute != nullptr ? "permute" : list != nullptr ? "grouped_gemm" : "gemm";
  json["type"] = info(permute != nullptr ? permute->type : problem.gemm().input).name;
  if (permute == nullptr) {
    json["a_type"] = info(extents.a.type).name;
    json["b_type"] = info(extents.b.type).name;
  }
  json["output_type"] = info(extents.d.type).name;
  json["layout"] = layout_text(problem);
  for (const char* key : {"m", "n", "k", "batch"}) json[key] = nullptr;
  if (list != nullptr) {
    for (const GemmProblem& p : *list) add_shape(json["groups"].emplace_back(), p);
  } else if (permute != nullptr) {
    for (int i = 0; i < permute->rank; ++i) {
      json["lengths"].push_back(permute->lengths[i]);
      json["in_strides"].push_back(permute->in_strides[i]);
      json["out_strides"].push_back(permute->out_strides[i]);
    }
    json["scale"] = json_of(permute->scale);
  } else {
    const auto& p = problem.gemm();
    add_shape(json, p);
    json["alpha"] = json_of(p.alpha);
    json["beta"] = json_of(p.beta);
    json["precision"] = ck::detail::name_of(p.precision);
    json["in_place"] = overwrites_c(given);
    const std::string epilogue = epilogue_text(problem);
    json["epilogue"] = epilogue.empty() ? Json() : Json(epilogue);
    json["scaling"] = p.signature().has_scales() ? Json(scaling_text(p)) : Json();
    json["zero_points"] = has_zero_points(p);
    json["gated"] = p.gated ? Json(gating_text(p)) : Json();
    json["expert_rows"] = p.experts == 0 ? Json() : Json(problem.expert_rows);
  }
  const Work work = work_of(problem);
  json.update({{"flop", work.flop}, {"bytes", work.bytes}});
  json.update({{"calls", problem.calls}, {"origin", problem.origin}});
  if (!problem.family.empty()) json["family"] = problem.family;
  return json;
}

Json json_of(const Attempt& attempt) {
  Json json{{"instance", attempt.candidate.kernel.name},
            {"split_k", attempt.candidate.split_k},
            {"ms", measured(attempt.ms)},
            {"verdict", attempt.refused() ? "refused" : name_of(attempt.outcome.verdict)}};
  if (!attempt.ok()) {
    json["reason"] = attempt.refused() ? attempt.candidate.refusal : attempt.outcome.message;
  }
  return json;
}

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

// A run is found again by these columns and its calls. key_of_run() gives their values.
const std::string key_columns = "problem, list, repeat, device, compiler, commit_id, method";
const std::string given_columns = key_columns + ", position, type, shape, json";

std::vector<std::string> key_of_run(const Problem& problem, const std::string& method) {
  return {identity_of(problem),
          as_utf8(problem.list_name),
          std::to_string(problem.repeat),
          current_device().product,
          build_compiler,
          build_commit,
          method};
}

const std::string set_version = "PRAGMA user_version = " + std::to_string(format_version);

Run run_of(const Sqlite::Row& row) {
  const auto text = [&](const std::string& name) {
    if (!row.contains(name)) throw UsageError("the database lacks the column " + name);
    return row.at(name);
  };
  const auto real = [&](const std::string& name) { return to_number<double>(text(name)); };
  const auto finalist = [&](const char* name, const std::string& prefix, bool is_ours) {
    if (text(name).empty()) return std::optional<Finalist>();
    const int split_k = is_ours ? to_number<int>(text(prefix + "split_k")).value_or(1) : 1;
    return std::optional(Finalist{text(name), split_k, real(prefix + "ms").value_or(0),
                                  real("share").value_or(1), real(prefix + "spread")});
  };
  return {.finished = text("finished"),
          .list = text("list"),
          .origin = text("origin"),
          .problem = text("problem"),
          .type = text("type"),
          .layout = text("layout"),
          .shape = text("shape"),
          .is_permute = text("op") == "permute",
          .calls = to_number<std::int64_t>(text("calls")).value_or(1),
          .work = {real("flop").value_or(0), real("bytes").value_or(0)},
          .verdict = text("too_large") == "1" ? "too large" : text("verdict"),
          .best = finalist("instance", "", true),
          .pick = finalist("pick", "pick_", true),
          .peer = finalist("peer", "peer_", false),
          .plain_peer = finalist("plain_peer", "plain_peer_", false),
          .emulated = text("emulated") == "1",
          .checked = real("checked"),
          .device = text("device"),
          .compiler = text("compiler"),
          .commit = text("commit_id"),
          .method = text("method"),
          .json = text("json")};
}

std::vector<Run> select_runs(const Sqlite& sqlite, const std::string& clauses,
                             const Sqlite::Parameters& parameters = {}) {
  const std::string select = R"(SELECT *, json_extract(json, '$.checked') AS checked,
    json_extract(json, '$.plain_peer_spread') AS plain_peer_spread FROM runs )";
  std::vector<Run> runs;
  for (const auto& row : sqlite.query(select + clauses, parameters)) runs.push_back(run_of(row));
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

std::string json_line(const Problem& problem) { return line_of(json_of(problem)); }

std::string json_line(const Problem& problem, const Result& result) {
  Json json = json_of(problem);
  // A winner's name has a key of its own, and its other keys share a prefix.
  const auto add = [&](const char* key, const std::string& prefix,
                       const std::optional<Finalist>& winner, bool is_ours) {
    json[key] = winner ? Json(winner->name) : Json();
    if (is_ours) json[prefix + "split_k"] = winner ? Json(winner->split_k) : Json();
    json[prefix + "ms"] = measured(winner ? winner->ms : 0);
    json[prefix + "spread"] = winner && winner->spread ? Json(*winner->spread) : Json();
  };
  add("instance", "", result.best, true);
  json["tflops"] = work_of(problem).tflops(result.best ? result.best->ms : 0);
  json["gb_per_s"] = work_of(problem).gb_per_s(result.best ? result.best->ms : 0);
  add("peer", "peer_", result.peer, false);
  json["ratio"] = measured(ratio(result.best, result.peer));
  add("pick", "pick_", result.pick, true);
  add("plain_peer", "plain_peer_", result.plain_peer, false);
  json["pick_ratio"] = measured(ratio(result.pick, result.plain_peer));
  json["verified"] = result.verdict() == Verdict::verified;
  json["verdict"] = name_of(result.verdict());
  json["checked"] = result.checked;
  json["too_large"] = result.too_large;
  json["emulated"] = result.emulated;
  json["share"] = result.best ? Json(result.best->share) : Json();
  json["device"] = ck::detail::current_device().product;
  json["chip"] = ck::detail::current_device().chip;
  json["compute_units"] = ck::detail::current_device().compute_units;
  json["errors"] = result.errors;
  json["attempts"] = Json::array();
  for (const Attempt& attempt : result.attempts) json["attempts"].push_back(json_of(attempt));
  return line_of(json);
}

std::string json_line(const GemmInstance& instance, const std::string& form,
                      const std::string& kernels, const std::vector<std::string>& chips) {
  return line_of({{"instance", instance.name()},
                  {"type", info(instance.plan.signature.input).name},
                  {"layout", layout_code(instance.plan.signature)},
                  {"form", form},
                  {"targets", chips},
                  {"kernels", kernels}});
}

Database::Database(const std::optional<std::string>& path, bool write)
    : sqlite_(path ? connect(*path, write)
                   : std::make_shared<Sqlite>("results", ":memory:", SQLITE_OPEN_READWRITE)) {
  const auto stored_id = [&] { return sqlite_->integer("PRAGMA application_id"); };
  if (write && stored_id() == 0) {
    sqlite_->execute("BEGIN IMMEDIATE");  // Another process may have come first.
    const std::string set_id = "; PRAGMA application_id = " + std::to_string(application_id);
    sqlite_->execute((stored_id() == 0 ? schema + set_version + set_id : "") + "; COMMIT");
  }
  const std::int64_t version = sqlite_->integer("PRAGMA user_version");
  if (stored_id() != application_id || version < 1) sqlite_->fail("not a database of ckProfiler's");
  if (version > format_version) {
    sqlite_->fail(
        fmt::format("its format version is {}, but this ckProfiler knows only {}: use a newer one",
                    version, format_version));
  }
  // A file that cannot be written must fail now, not after the first run.
  sqlite_->execute(write ? "BEGIN IMMEDIATE; " + set_version + "; ROLLBACK"
                         : "PRAGMA query_only = true");
}

Run Database::store(const Problem& problem, const Result& result, const std::string& method,
                    bool once) {
  // The lock keeps what find() reads true. After an error, closing the connection rolls back.
  sqlite_->execute("BEGIN IMMEDIATE");
  std::optional<Run> run = once ? find(problem, method) : std::nullopt;
  if (!run) {
    std::vector<std::string> values = key_of_run(problem, method);
    values.insert(values.end(), {std::to_string(problem.position), type_text(problem),
                                 shape_text(problem), json_line(problem, result)});
    values.back().pop_back();  // The end of the line.
    sqlite_->query("INSERT INTO runs (" + given_columns + ") VALUES (?,?,?,?,?,?,?,?,?,?,?)",
                   values);
    run = select_runs(*sqlite_, "WHERE rowid = last_insert_rowid()").at(0);
  }
  sqlite_->execute("COMMIT");
  return *run;
}

std::optional<Run> Database::find(const Problem& problem, const std::string& method) const {
  const std::string clauses = fmt::format(
      "WHERE ({}) = (?,?,?,?,?,?,?) AND calls = {} ORDER BY finished DESC, rowid DESC LIMIT 1",
      key_columns, problem.calls);
  const std::vector<Run> runs = select_runs(*sqlite_, clauses, key_of_run(problem, method));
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
