// Splits a list of problems among processes.
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "lists/lists.hpp"
#include "problem/text.hpp"
#include "support/errors.hpp"
#include "support/words.hpp"

namespace profiler {
namespace {

// The names of a launcher's environment variables.
struct Launcher {
  const char* rank;
  const char* size;
  const char* local_rank;
};

// Slurm comes last: an mpirun inside an allocation passes on the batch script's rank of 0.
constexpr Launcher launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"},
    {"SLURM_PROCID", "SLURM_NTASKS", "SLURM_LOCALID"},
};

std::optional<int> natural(std::string_view word) {
  const std::optional<int> value = to_number<int>(word);
  return value >= 0 ? value : std::nullopt;
}

std::optional<int> variable(const char* name) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets it.
  if (text == nullptr) return std::nullopt;
  if (const std::optional<int> value = natural(text)) return value;
  throw UsageError(
      fmt::format("--shard auto: {} is {}, but must be 0 or more", name, in_quotes(text)));
}

// srun sets PMI's rank too, but only its own local rank.
std::optional<int> local_rank() {
  for (const Launcher& launcher : launchers) {
    if (const std::optional<int> rank = variable(launcher.local_rank)) return rank;
  }
  return std::nullopt;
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
    return {*rank, size, local_rank().value_or(*rank)};
  }
  throw UsageError(
      "--shard auto needs srun or mpirun: none of OMPI_COMM_WORLD_RANK, PMI_RANK and SLURM_PROCID "
      "is set");
}

}  // namespace

Shard parse_shard(const std::string& text) {
  if (text == "auto") return launched_shard();
  const std::size_t slash = text.find('/');
  const std::optional<int> index = natural(text.substr(0, slash));
  const std::optional<int> count = natural(text.substr(slash + 1));
  if (slash == std::string::npos || !index || !count || *index >= *count) {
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
