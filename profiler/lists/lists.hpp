// Reads lists of problems: the built-in ones, and users' files in the formats of docs/lists.md.
#pragma once

#include <compare>
#include <set>

#include "problem/scaling.hpp"

namespace profiler {

// The kernels among which a list asks `ckProfiler tune` to search, in GemmConfig's terms. An empty
// set, or a 0, leaves that choice open.
struct SearchSpace {
  // M and N are the problem's, whatever the order of its output.
  struct Tiling {
    int m = 0, n = 0;
    int waves_m = 0, waves_n = 0;  // Of 64 lanes each.
    int xdl_size = 0;

    friend auto operator<=>(const Tiling&, const Tiling&) = default;
  };

  std::set<Tiling> tilings{};
  std::set<int> tile_k{}, waves_k{}, stages{}, prefetch{}, direct{}, ping_pong{}, split_k{};
};

struct ListError {
  std::string origin;  // "file:line", or "file" for what concerns all of it.
  std::string cause;
};

struct List {
  std::vector<Problem> problems;  // All valid, in the file's order, repeats included.
  std::vector<ListError> errors;  // Rows that were refused, or why the whole file was.
  std::vector<ListError> notes;   // How a problem differs from its row as written.

  // What `tune` has to say about the parameters that search spaces come from.
  std::vector<ListError> space_errors{}, space_notes{};
};

// Reads a built-in list or a file, whose format is told from its content. Bad input never throws.
List read_list(const std::string& name_or_path, const std::vector<std::string>& include_dirs = {});

// The same, as if the file `name` held `bytes`.
List read_list_text(std::string_view bytes, const std::string& name,
                    const std::vector<std::string>& include_dirs = {});

// What options such as --type and --layout change in every problem.
struct Overrides {
  std::string type;              // As a list would name it; empty if it stays.
  std::optional<Orders> layout;  // With packed strides.
  std::optional<ck::Precision> precision;
  std::string b_type{}, out_type{};  // These go before `type`.
  std::optional<Scaling> scaling{};
  bool zero_points = false;

  friend bool operator==(const Overrides&, const Overrides&) = default;

  // Returns why the problem is no longer valid, if it is not.
  ck::Status apply_to(Problem& problem) const;
};

// What a command line says about the problems to take.
struct ListOptions {
  std::vector<std::string> names;  // Of built-in lists and files.
  std::vector<std::string> include_dirs;
  Overrides overrides;
};

// All the lists as one. A list that is given twice is read once, and has a note on that.
List read_lists(const ListOptions& options);

// Adds a list's problems under a name. One that the overrides make invalid becomes an error.
void append(List& all, List list, const std::string& name, const Overrides& overrides);

// To standard error, as "origin: kind: cause".
void print_reports(const std::vector<ListError>& reports, const char* kind);

// One of the processes that share some lists, without talking to each other.
struct Shard {
  int index = 0;
  int count = 1;
  std::optional<int> local_rank{};  // Among the processes on this host, if a launcher started them.
};

// Reads "I/N", or "auto", which asks the launcher's environment. Throws UsageError.
Shard parse_shard(const std::string& text);

// The places in `problems` of this shard's, in order. Shards get about the same work, and the
// repeats of a problem stay together.
std::vector<std::size_t> share_of(std::span<const Problem> problems, const Shard& shard);

}  // namespace profiler
