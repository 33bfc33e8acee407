#include "selftest/selftest.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <chrono>
#include <mutex>
#include <set>

#include "selftest/trial.hpp"
#include "support/parallel.hpp"

namespace profiler::selftest {
namespace {

constexpr double default_seconds = 10;
constexpr int most_failures = 10;  // After a fault on a GPU, every later case would fail too.

// This compiles nothing.
std::size_t instance_count(const Key& key) {
  return runtime::describe(key, current_device().target).size();
}

// The cases of --each, with their devices. Only the one that is called compiles its table.
std::vector<std::pair<int, std::function<Case()>>> all_brief_cases() {
  std::vector<std::pair<int, std::function<Case()>>> cases;
  for (int device = 0; device < device_count(); ++device) {
    use_device(device);
    for (const Key& key : tables_here()) {
      for (std::size_t i = 0, end = brief_case_count * instance_count(key); i < end; ++i) {
        cases.emplace_back(device, [=] {
          const GemmInstance& instance = runtime::instances(key)[i / brief_case_count];
          return brief_cases_for({&instance, key})[i % brief_case_count];
        });
      }
    }
    for (const Case& permute : brief_permutes())
      cases.emplace_back(device, [=] { return permute; });
  }
  return cases;
}

struct Tally {
  std::int64_t gemms = 0, permutes = 0, failures = 0;
  std::set<const GemmInstance*> reached;
};

class Run {
 public:
  explicit Run(const Options& options) : options_(options), tallies_(device_count()) {
    if (options.each) brief_ = all_brief_cases();
  }

  void one_case(const Case& any, const std::string& command, bool announce) {
    if (announce) fmt::print("{}\n\n", describe(any));
    const std::string fault = fault_in(any, options_.exact_buffers ? Fit::exact : default_fit);
    int device = 0;
    if (emulated) static_cast<void>(hipGetDevice(&device));

    const std::scoped_lock lock(mutex_);
    Tally& tally = tallies_[device];
    ++(any.is_permute() ? tally.permutes : tally.gemms);
    if (any.instance != nullptr) tally.reached.insert(any.instance);
    if (fault.empty()) return;
    ++tally.failures;
    ++failures_;
    fmt::print("FAILED: {}\n  {}\n  To repeat it: {}\n\n", fault, describe(any), command);
  }

  void numbered_case(std::int64_t index, bool announce) {
    const std::string command =
        fmt::format("ckProfiler selftest {} --case {}",
                    options_.each ? "--each" : fmt::format("--seed {}", options_.seed), index);
    if (!options_.each) {
      Draws draws(options_.seed, index);
      one_case(draw_case(draws), command, announce);
    } else if (index < std::ssize(brief_)) {
      use_device(brief_[index].first);
      one_case(brief_[index].second(), command, announce);
    }
  }

  // Each core checks its own cases, on its own stream. Compiling does not count against the time.
  void all_cases() {
    for (int device = 0; device < device_count(); ++device) {
      use_device(device);
      runtime::prepare(tables_here());
    }
    start_ = Clock::now();
    on_each_core([this] {
      while (const auto index = next_index()) numbered_case(*index, false);
    });
  }

  bool summarise() {
    fmt::print("ckgemm selftest, {}, {:.1f} s{}\nBuilt for {} by compiler {}\n\n",
               options_.each ? "each instance" : fmt::format("seed {}", options_.seed), elapsed(),
               emulated ? ", in the emulator's checked mode" : "", ck::detail::built_chips,
               __VERSION__);
    constexpr std::string_view columns = "{:>8}{:>10}{:>12}{:>8}  {}\n";
    fmt::print(columns, "GEMMs", "permutes", "instances", "failed", "device");
    std::int64_t cases = 0;
    for (int index = 0; index < device_count(); ++index) {
      const ck::detail::Device& device = use_device(index);
      const auto& [gemms, permutes, failures, reached] = tallies_[index];
      std::size_t instances = 0;
      for (const Key& key : tables_here()) instances += instance_count(key);
      fmt::print(columns, gemms, permutes, fmt::format("{} of {}", reached.size(), instances),
                 failures, emulated ? device.chip : device.product + " (" + device.chip + ")");
      cases += gemms + permutes;
    }
    const bool passed = cases > 0 && failures_ == 0;
    fmt::print("\n{}: {} of {} problems were right\n", passed ? "PASSED" : "FAILED",
               cases - failures_, cases);
    return passed;
  }

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] double elapsed() const {
    return std::chrono::duration<double>(Clock::now() - start_).count();
  }

  std::optional<std::int64_t> next_index() {
    const std::scoped_lock lock(mutex_);
    const bool timed = options_.seconds || (!options_.count && !options_.each);
    const bool out_of_time = timed && elapsed() >= options_.seconds.value_or(default_seconds);
    if (options_.each && next_ == std::ssize(brief_)) return {};
    if (out_of_time || next_ == options_.count || failures_ >= most_failures) return {};
    return next_++;
  }

  const Options& options_;
  Clock::time_point start_ = Clock::now();
  std::mutex mutex_;
  std::vector<Tally> tallies_;
  decltype(all_brief_cases()) brief_;
  std::int64_t next_ = 0;
  std::int64_t failures_ = 0;
};

}  // namespace

bool run(const Options& options) {
  use_device(0);
  Run run(options);
  if (!options.draws.empty()) {
    Draws draws(options.draws);
    run.one_case(draw_case(draws), repeat_command(options.draws), true);
  } else if (options.only_case) {
    run.numbered_case(*options.only_case, true);
  } else {
    run.all_cases();
  }
  return run.summarise();
}

std::string repeat_command(std::vector<int> draws) {
  while (draws.size() > 1 && draws.back() == 0) draws.pop_back();  // Missing draws are 0.
  return fmt::format("ckProfiler selftest --draws {}", fmt::join(draws, ","));
}

}  // namespace profiler::selftest
