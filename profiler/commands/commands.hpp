// What ckProfiler's commands do. Each returns the exit status, or throws.
#pragma once

#include "lists/lists.hpp"
#include "lists/operation.hpp"
#include "results/results.hpp"
#include "time/default_call.hpp"

namespace profiler {

// Parses the words after the program's name, and runs the command.
int run_command_line(std::vector<std::string> words);

// What a sweep and an operation both take.
struct RunOptions {
  bool json = false;
  bool peer = false;
  bool checked = false;
  std::string instance;  // Empty for all.
  Shard shard;
  std::optional<std::string> database;
  Method method;
};

struct SweepOptions {
  ListOptions lists;
  bool only_list = false;
  bool resume = false;
  std::optional<Distribution> init;
};

int run_operation(const Request& request, RunOptions options);
int run_sweep(const SweepOptions& sweep, const RunOptions& options);

struct VersusOptions {
  ListOptions lists;
  std::vector<std::string> families;  // Empty for all.
  bool back_to_back = false;
  CallOptions call;
  bool json = false;
  bool csv = false;
  Method method;
};

int run_versus(const VersusOptions& options);

struct ExplainOptions {
  std::int64_t m = 0, n = 0, k = 0, batch = 1;
  std::optional<std::int64_t> lda, ldb;
  Overrides overrides;
  std::optional<std::size_t> workspace_mib;  // Else offered_workspace.
  bool no_scratch = false;
  std::optional<std::string> target;  // Else the current device.
  std::optional<int> compute_units;
  std::optional<ck::GemmShape> tile;
  std::optional<int> split_k;
  bool json = false;
};

struct CompileOptions {
  ListOptions lists;
  std::vector<std::string> kernels, targets;
  bool selftest = false;
};

int run_explain(const ExplainOptions& options);
int run_predict(const std::string& target);
int run_instances(bool json);
int run_compile(const CompileOptions& options);

struct ReportOptions {
  std::string database;
  bool csv = false;
  bool json = false;
  bool all = false;
  std::optional<std::string> page;
  Peaks peaks;
};

struct CompareOptions {
  std::string old_database, new_database;
  // Clocks and temperature differ between runs by more than the spread within one shows.
  double tolerance_percent = 5;
};

int run_report(const ReportOptions& options);
int run_compare(const CompareOptions& options);
int run_merge(const std::string& target, const std::vector<std::string>& sources);

// An operation prints Composable Kernel's lines, which scripts parse by field position. Only
// gemm_b_scale has these, which repeat its arguments.
std::string opening_lines(const Request& request);

// "a_m_k: dim 2, lengths {384, 768}, strides {768, 1}", and so on.
std::string tensor_lines(const Problem& problem, Format format);

// From the `found` line to the Best line.
std::string result_lines(const Request& request, const Result& result);

}  // namespace profiler
