// Results as they come back from a database, and in every form of output.
#pragma once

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
std::string sample_text(double checked);

// The verdict, how much it covers, and the ratio to the peer or the share emulated.
std::string progress_text(const Result& result);

// All that went wrong, a line or more each, for standard error.
std::string failure_text(const Result& result, std::string_view prefix);

// The --json form of everything: one object, on one line.
std::string json_line(const Problem& problem);
std::string json_line(const Problem& problem, const Result& result);
std::string json_line(const GemmInstance& instance, const std::string& form,
                      const std::string& kernels, const std::vector<std::string>& chips);

// With bytes that are not UTF-8 replaced, as they are in those lines.
std::string as_utf8(const std::string& text);

// Such as "xdl_f16_64x64x64_w2x2_s2 split_k=4".
std::string kernel_text(const Finalist& kernel, const char* separator);

// Four significant digits, without an exponent. Empty for 0, which stands for not measured.
std::string number_text(double value);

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
  double tflops = 0;
  double gb_per_s = 0;
};

// One HTML page, which holds no script and loads nothing.
std::string page(const std::string& title, std::span<const Run> runs, Peaks peaks);

// Whether the file holds one whole page from any release, with nothing before or after it.
bool is_page(const std::string& path);

}  // namespace profiler
