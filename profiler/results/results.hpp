// Results: in a database, as they come back from it, and in every form of output.
#pragma once

#include <map>

#include "time/profile.hpp"

namespace profiler {

// All that tables, pages and comparisons are made of. The problem is text, so that a release can
// read runs of kinds of problem that it does not know.
struct Run {
  std::string finished{};
  std::string list{}, origin{};
  std::string problem{};  // identity_of() it.
  std::string type{}, layout{}, shape{};
  bool is_permute = false;
  std::int64_t calls = 1;
  Work work{};

  std::string verdict{};  // name_of() it, or "too large".
  std::optional<Finalist> best{}, pick{}, peer{}, plain_peer{};
  bool emulated = false;
  std::optional<double> checked{};  // As in Result. The first release did not store it.

  std::string device{}, compiler{}, commit{}, method{};
  std::string json{};

  [[nodiscard]] bool ok() const { return verdict == "verified" || verdict == "unverified"; }
  [[nodiscard]] bool sampled() const { return checked > 0.0 && checked < 1.0; }
  [[nodiscard]] double ms() const { return best ? best->ms : 0; }
  [[nodiscard]] double tflops() const { return is_permute ? 0 : work.tflops(ms()); }
  [[nodiscard]] double gb_per_s() const { return work.gb_per_s(ms()); }
  [[nodiscard]] double peer_ms() const { return peer ? peer->ms : 0; }
  [[nodiscard]] double weighted_ms() const { return static_cast<double>(calls) * ms(); }
  [[nodiscard]] std::string setup() const {
    return compiler + "; commit " + commit + "; " + method;
  }
};

std::string_view name_of(Verdict verdict);

// "emulated", or "emulated, 1.2% of workgroups".
std::string emulation_text(double share);

// Such as "1.25% of the output checked"; empty if that is all of it, or none.
std::string sample_text(double checked, const char* prefix = "");

// The verdict, how much it covers, and the ratio to the peer or the share emulated.
std::string progress_text(const Result& result);

// All that went wrong, a line or more each, for standard error.
std::string failure_text(const Result& result, std::string_view prefix);

// The --json form of everything: one object, on one line.
std::string json_line(const Problem& problem);
std::string json_line(const Problem& problem, const Result& result);
std::string json_line(const GemmInstance& instance, const std::string& form,
                      const std::string& kernels, const std::vector<std::string>& chips);

// Such as "xdl_f16_64x64x64_w2x2_s2 split_k=4".
std::string kernel_text(const Finalist& kernel, const char* separator);

// Four significant digits, without an exponent. Empty for 0, which stands for not measured.
std::string number_text(double value);

struct Cell {
  std::string_view heading;
  bool numeric;
  std::string text;  // A column that is empty in every row is left out.
};

// At least one row, under the headings of the first.
std::string aligned(const std::vector<std::vector<Cell>>& rows);

// Each name with its count, as `format` words them, between commas.
std::string tally(const std::map<std::string, int>& counts, const char* format);

// Spreadsheets take a cell that starts with = + - or @ for a formula, even in quotes.
std::string csv_text(std::string_view text);

// A line for each run, and then the summary.
std::string table(std::span<const Run> runs);

// A table for each of the sections, under its list, its device and its setups.
std::string titled_tables(std::span<const Run> runs);

// Lines with the means of the ratios, the weighted total, how much was sampled, and the count of
// verdicts.
std::string summary(std::span<const Run> runs);

// Cuts the runs wherever the device or the list changes: totals mean something only within those.
std::vector<std::span<const Run>> sections(std::span<const Run> runs);

// Each Run::setup() that occurs, once.
std::vector<std::string> setups(std::span<const Run> runs);

// The roofline's roofs. Where one is 0, the highest rate among the device's runs stands in.
struct Peaks {
  double tflops = 0, gb_per_s = 0;
};

// One HTML page, which holds no script and loads nothing.
std::string page(const std::string& title, std::span<const Run> runs, Peaks peaks);

// Whether the file holds one whole page from any release, with nothing before or after it.
bool is_page(const std::string& path);

// What this program was built from. build_info.cmake writes the definitions.
extern const char* const build_version;
extern const char* const build_commit;  // Ends in "-dirty" after edits; "unknown" without git.
extern const char* const build_compiler;

class Sqlite;

// Keeps runs in an SQLite file, whose format docs/results.md describes. Errors are UsageErrors.
class Database {
 public:
  // Creates the file if there is none. Without a path, the runs stay in memory.
  static Database to_write(const std::optional<std::string>& path) { return {path, true}; }
  static Database to_read(const std::string& path) { return {path, false}; }

  // The run is on disk when this returns. `method` starts with method_text(). With `once`, a run
  // that find() gives is returned instead, for another process may have stored it meanwhile.
  Run store(const Problem& problem, const Result& result, const std::string& method,
            bool once = false);

  // The problem's latest run on the current device, by this build and this method.
  [[nodiscard]] std::optional<Run> find(const Problem& problem, const std::string& method) const;

  // By device, list and position. Unless `all`, only each row's latest on each device.
  [[nodiscard]] std::vector<Run> runs(bool all = false) const;
  [[nodiscard]] std::int64_t size() const;

  // Copies the runs that this one lacks, and returns their number.
  std::int64_t merge(const std::string& source);

 private:
  Database(const std::optional<std::string>& path, bool write);

  std::shared_ptr<const Sqlite> sqlite_;
};

}  // namespace profiler
