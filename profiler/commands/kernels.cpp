// The commands about kernels that run none: `instances` and `compile`.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "commands/commands.hpp"
#include "problem/text.hpp"
#include "runtime/package.hpp"
#include "runtime/runtime.hpp"

namespace profiler {
namespace {

using namespace ck::detail;

// The chips of this build that are of those families.
std::vector<std::string> chips_of(TargetSet families) {
  std::vector<std::string> chips;
  for_each_built_chip([&](std::string_view chip) {
    if (families.has(chip_named(chip).target)) chips.emplace_back(chip);
  });
  return chips;
}

// A generic target's code may run on chips of both flavours.
bool may_have_flavour(const std::string& chip, Flavour flavour) {
  const Target target = chip_named(chip).target;
  return target == Target::cdna_generic ||
         runtime::fnuz_targets.has(target) == (flavour == Flavour::fnuz);
}

// The tables that a command line asks for on chips of one flavour.
std::vector<Key> wanted_keys(const CompileOptions& options, const List& list,
                             std::span<const std::string> chips) {
  std::vector<Key> keys = distinct_keys(list.problems);
  for (const std::string& name : options.kernels) {
    const std::optional<Key> key = runtime::key_named(name);
    if (!key) {
      throw UsageError(fmt::format(
          "--kernels is {}, which names no kernels; give a name such as f16-f16-f16-RC, from an "
          "error or from `ckProfiler instances`",
          in_quotes(name)));
    }
    keys.push_back(*key);
  }
  for (const runtime::Packaged& row : runtime::package) {
    const auto runs_it = [&](const std::string& chip) {
      return row.targets.has(chip_named(built_chip_for(chip)).target);
    };
    if (options.selftest && std::ranges::any_of(chips, runs_it)) keys.push_back(row.key);
  }
  return keys;
}

}  // namespace

int run_instances(bool json) {
  constexpr std::string_view columns = "{:<8} {:<6} {:<19} {:<52} {:<32} {}\n";
  if (!json) fmt::print(columns, "type", "layout", "form", "instance", "kernels", "targets");
  for (const auto& [key, families, group] : runtime::package) {
    if (key.kind == Key::Kind::permute) continue;
    constexpr const char* kinds[] = {"plain", "fused", "interpreted"};
    constexpr const char* groupings[] = {"", "_experts", "_list"};
    const std::string form = fmt::format("{}{}", kinds[static_cast<int>(key.kind)],
                                         groupings[static_cast<int>(key.grouping)]);
    for (const GemmInstance& instance : runtime::describe(key, families)) {
      const std::vector<std::string> chips = chips_of(instance.plan.targets);
      if (json) {
        fmt::print("{}", json_line(instance, form, name_of(key), chips));
      } else {
        fmt::print(columns, info(key.signature.input).name, layout_code(key.signature), form,
                   instance.name(), name_of(key), fmt::join(chips, " "));
      }
    }
  }
  return exit_ok;
}

int run_compile(const CompileOptions& options) {
  if (options.lists.names.empty() && options.kernels.empty() && !options.selftest) {
    throw UsageError("give compile a LIST, --kernels NAME or --selftest");
  }
  const std::vector<std::string> built = chips_of(targets::all);
  for (const std::string& chip : options.targets) {
    if (!built_chip_for(chip).empty()) continue;
    throw UsageError(fmt::format("--target is {}, but this ckProfiler is built for {}",
                                 in_quotes(chip), fmt::join(built, ", ")));
  }
  // What a list calls fp8 depends on the chip, so the lists are read once for each flavour.
  int status = exit_ok;
  for (const Flavour flavour : {Flavour::fnuz, Flavour::ocp}) {
    std::vector<std::string> chips = options.targets.empty() ? built : options.targets;
    std::erase_if(chips, [&](const std::string& chip) { return !may_have_flavour(chip, flavour); });
    if (chips.empty()) continue;
    assume_flavour(flavour);
    const List list = read_lists(options.lists);
    if (status == exit_ok) print_reports(list.errors, "error");
    if (!list.errors.empty()) status = exit_usage;
    const std::string folder = runtime::fill_cache(wanted_keys(options, list, chips), chips);
    fmt::print("{}: the kernels are built in, or in {}\n", fmt::join(chips, ", "), folder);
  }
  return status;
}

}  // namespace profiler
