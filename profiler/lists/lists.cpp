#include "lists/lists.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "lists/broad.hpp"
#include "lists/readers.hpp"
#include "problem/text.hpp"
#include "support/files.hpp"

namespace profiler {
namespace {

using namespace lists;

// The files in data/ by their names. The build puts them into the program, so that it can be moved.
const std::map<std::string_view, std::string_view> built_in_lists = {
#include "built_in_lists.inc"
};

// A suite or a Tensile config has a list under one of two keys. "Tests: 5 passed" is no such key.
bool is_document(const Lines& lines) {
  bool follows_key = false;
  for (const Line& line : lines) {
    std::string_view text = trim(line.text);
    const std::size_t colon = text.find(':');
    if (text.contains(":") &&
        is_one_of(lower(trim(text.substr(0, colon))), "tests benchmarkproblems")) {
      follows_key = true;
      text = trim(text.substr(colon + 1));
    }
    if (is_blank_or_comment(text)) continue;
    const bool starts_list = follows_key && text.find_first_of("-[{&*") == 0;
    if (starts_list && match(text, R"(- \w[^:]*)").empty()) return true;  // That would be prose.
    follows_key = false;
  }
  return false;
}

BadFile without_problems(const Lines& lines, const std::string& name) {
  const auto numbers = std::ranges::find_if(lines, [](const Line& line) {
    const Words cells = split(without_comment(line.text), " \t,;");
    return std::ranges::count_if(cells, [](const auto& cell) { return !!to_integer(cell); }) >= 3;
  });
  return {{numbers == lines.end() ? name : numbers->origin,
           "holds no problems: no benchmark commands, no rocBLAS, hipBLASLt, Tensile or TunableOp "
           "entries, and no rows under a header; if it is a table, add a header such as M,N,K"}};
}

bool is_built_in(const std::string& word) {
  return built_in_lists.contains(word) || names_broad_list(word);
}

bool is_same_list(const std::string& a, const std::string& b) {
  return a == b || (!is_built_in(a) && !is_built_in(b) && same_file(a, b));
}

// The last parts of the path, whatever folder it was given from.
std::string tail_of(const std::string& word, int parts) {
  if (word.empty() || is_built_in(word)) return word;
  fs::path rest = fs::absolute(word).lexically_normal(), tail = rest.filename();
  while (--parts > 0 && (rest = rest.parent_path()).has_filename()) tail = rest.filename() / tail;
  return tail;
}

// A built-in list's name or the file's, after as many of its folders as set it apart.
std::string name_among(const std::string& word, const std::vector<std::string>& all) {
  for (int parts = 1;; ++parts) {
    std::string name = tail_of(word, parts);
    const auto shares_it = [&](const std::string& other) { return tail_of(other, parts) == name; };
    if (is_built_in(word) || std::ranges::count_if(all, shares_it) == 1) return name;
    if (name == tail_of(word, parts + 1)) return word;  // There are no more folders.
  }
}

// The names of each launcher's environment variables. Slurm comes last: an mpirun inside an
// allocation passes on the batch script's rank of 0.
constexpr struct Launcher {
  const char *rank, *size, *local_rank;
} launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"},
    {"SLURM_PROCID", "SLURM_NTASKS", "SLURM_LOCALID"},
};

std::optional<int> variable(const char* name) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets it.
  if (text == nullptr) return std::nullopt;
  if (const std::optional<int> value = to_number<int>(text); value >= 0) return value;
  throw UsageError(
      fmt::format("--shard auto: {} is {}, but must be 0 or more", name, in_quotes(text)));
}

Shard launched_shard() {
  for (const Launcher& launcher : launchers) {
    const std::optional<int> rank = variable(launcher.rank);
    if (!rank) continue;
    const int size = variable(launcher.size).value_or(0);
    if (*rank >= size) {
      throw UsageError(fmt::format("--shard auto: {} is {}, so {} must be set to more than that",
                                   launcher.rank, *rank, launcher.size));
    }
    // srun sets PMI's rank too, but only its own local rank.
    for (const Launcher& any : launchers) {
      if (const std::optional<int> local = variable(any.local_rank)) return {*rank, size, local};
    }
    return {*rank, size, rank};
  }
  throw UsageError(
      "--shard auto needs srun or mpirun: none of OMPI_COMM_WORLD_RANK, PMI_RANK and SLURM_PROCID "
      "is set");
}

Types types_for(const Overrides& overrides, const GemmProblem& p, std::optional<Scaling> scaling) {
  const auto named = [&](const std::string& name, DataType otherwise) {
    if (name.empty()) return otherwise;
    return type_named(scaling == Scaling::mx32 ? as_ocp(name) : name).value();
  };
  const DataType a = named(overrides.type, p.type_a());
  const DataType b = named(overrides.b_type, named(overrides.type, p.type_b()));
  const DataType output =
      overrides.type.empty() ? p.output : default_output(a, b, scaling != Scaling::none);
  const bool keeps_inputs = overrides.type.empty() && overrides.b_type.empty();
  return {a, b, named(overrides.out_type, output),
          keeps_inputs ? std::optional(p.input) : std::nullopt};
}

}  // namespace

List read_list(const std::string& name_or_path, const std::vector<std::string>& include_dirs) try {
  if (names_broad_list(name_or_path)) return broad_list(name_or_path);
  const auto built_in = built_in_lists.find(name_or_path);
  if (built_in != built_in_lists.end()) return read_list_text(built_in->second, name_or_path);
  return read_list_text(read_file(name_or_path), name_or_path, include_dirs);
} catch (const BadFile& bad) {
  return {{}, {bad}, {}};
}

List read_list_text(std::string_view bytes, const std::string& name,
                    const std::vector<std::string>& include_dirs) try {
  Lines lines = split_lines(bytes, name);
  ListBuilder list;
  if (is_document(lines)) {
    paste_includes(lines, include_dirs);
    std::string text;
    for (const Line& line : lines) text.append(line.text) += '\n';
    YamlParser parser;
    for (const Node* document : parser.parse(text, lines)) {
      read_suite(*document, list);
      read_tensile(*document, list);
    }
  } else {
    read_log(lines, list);
  }
  if (list.problems.empty() && list.errors.empty()) throw without_problems(lines, name);
  return std::move(static_cast<List&>(list));
} catch (const BadFile& bad) {
  return {{}, {bad}, {}};
}

void print_reports(const std::vector<ListError>& reports, const char* kind) {
  for (const auto& [origin, cause] : reports) {
    fmt::print(stderr, "{}: {}: {}\n", origin, kind, cause);
  }
}

List read_lists(const ListOptions& options) {
  List all;
  std::vector<std::string> distinct;
  for (const std::string& word : options.names) {
    const auto is_same = [&](const std::string& earlier) { return is_same_list(word, earlier); };
    if (std::ranges::any_of(distinct, is_same)) {
      all.notes.push_back({word, "this list is given twice, and counts once"});
    } else {
      distinct.push_back(word);
    }
  }
  for (const std::string& word : distinct) {
    append(all, read_list(word, options.include_dirs), name_among(word, distinct),
           options.overrides);
  }
  return all;
}

void append(List& all, List list, const std::string& name, const Overrides& overrides) {
  for (const auto reports :
       {&List::errors, &List::notes, &List::space_errors, &List::space_notes}) {
    std::ranges::move(list.*reports, std::back_inserter(all.*reports));
  }
  std::int64_t position = 0;
  for (Problem& problem : list.problems) {
    if (const ck::Status status = overrides.apply_to(problem); !status) {
      all.errors.push_back({problem.origin, status.message()});
      continue;
    }
    problem.list_name = name;
    problem.position = position++;
    all.problems.push_back(std::move(problem));
  }
}

ck::Status Overrides::apply_to(Problem& problem) const {
  if (*this == Overrides{}) return {};
  const bool is_for_one_gemm = !b_type.empty() || !out_type.empty() || scaling || zero_points;
  if (is_for_one_gemm && (problem.is_permute() || problem.is_grouped())) {
    return ck::Status::error(
        "--b-type, --out-type, --scaling and --zero-points apply to no permute and no grouped "
        "GEMM");
  }
  if (auto* p = std::get_if<PermuteProblem>(&problem.what)) {
    if (layout) return ck::Status::error("--layout does not apply to a permute");
    if (precision) return ck::Status::error("--precision does not apply to a permute");
    p->type = type_named(type).value();
    return validate(problem);
  }
  if (problem.is_grouped()) {
    return ck::Status::error("--type, --layout and --precision do not apply to a grouped GEMM");
  }
  auto& p = problem.gemm();
  // New types get what the name of the problem's scaling means for them.
  const std::optional<Scaling> its_scaling = scaling ? scaling : scaling_of(p);
  const bool has_zeros = zero_points || (!scaling && has_zero_points(p));
  if (!type.empty() || !b_type.empty() || !out_type.empty())
    set_types(p, types_for(*this, p, its_scaling));
  p.precision = precision.value_or(p.precision);
  if (layout) {
    const auto packed = [](Order order, std::int64_t rows, std::int64_t cols, const Storage& old) {
      Storage storage = lay_out(order, rows, cols);
      storage.conjugate = old.conjugate;
      return storage;
    };
    p.a = packed((*layout)[0], p.m, p.k, p.a);
    p.b = packed((*layout)[1], p.k, p.cols_of_b(), p.b);
    p.c = p.d = packed((*layout)[2], p.m, p.cols_of_d(), p.d);
  }
  if (its_scaling) {
    if (ck::Status status = set_scaling(p, *its_scaling, has_zeros); !status) return status;
  } else if (zero_points) {
    return ck::Status::error("--zero-points needs --scaling");
  } else {
    lay_out_scales(p);
  }
  return validate(problem);
}

Shard parse_shard(const std::string& text) {
  if (text == "auto") return launched_shard();
  const std::size_t slash = text.find('/');
  const std::optional<int> index = to_number<int>(text.substr(0, slash));
  const std::optional<int> count = to_number<int>(text.substr(slash + 1));
  if (slash == std::string::npos || index < 0 || index >= count) {
    throw UsageError(fmt::format("--shard is {}, but must be auto or I/N, with I from 0 to N - 1",
                                 in_quotes(text)));
  }
  return {*index, *count};
}

std::vector<std::size_t> share_of(std::span<const Problem> problems, const Shard& shard) {
  std::map<std::string, std::vector<std::size_t>> places;
  for (std::size_t i = 0; i < problems.size(); ++i) places[identity_of(problems[i])].push_back(i);

  // A repeat is not run again, so it adds no work. An empty problem is still a little.
  std::multimap<double, const std::vector<std::size_t>*, std::greater<>> largest_first;
  for (const auto& [identity, repeats] : places) {
    const Work work = work_of(problems[repeats[0]]);
    largest_first.emplace(work.flop + work.bytes + 1, &repeats);
  }

  // Each goes to the shard that has the least so far.
  std::set<std::pair<double, int>> loads;
  for (int i = 0; i < shard.count && loads.size() < places.size(); ++i) loads.emplace(0, i);
  std::vector<std::size_t> share;
  for (const auto& [work, repeats] : largest_first) {
    const auto [load, index] = loads.extract(loads.begin()).value();
    loads.emplace(load + work, index);
    if (index == shard.index) share.insert(share.end(), repeats->begin(), repeats->end());
  }
  std::sort(share.begin(), share.end());
  return share;
}

}  // namespace profiler
