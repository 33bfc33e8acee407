#include "model/prediction.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "ck/host/tables.hpp"
#include "problem/problem.hpp"
#include "runtime/key.hpp"
#include "runtime/package.hpp"
#include "support/usage.hpp"

namespace profiler {

using namespace ck::detail;

namespace {

// For a canonical problem. There may be fewer slices than were asked for, or none.
int split_as_run(const Plan& plan, const GemmProblem& p, int split_k, const Device& device) {
  if (split_k == 1) return 1;
  const KSplit split = k_split_for(plan, p, split_k, device.compute_units);
  return split.is_stream_k ? ck::stream_k : std::max(split.slices, 1);
}

}  // namespace

ck::GemmShape checked_tile(std::int64_t m, std::int64_t n, std::int64_t k) {
  if (std::min({m, n, k}) < 1 || std::max({m, n, k}) > longest_tile_side) {
    throw UsageError(fmt::format("the tile is {}x{}x{}, but each side must be from 1 to {}", m, n,
                                 k, longest_tile_side));
  }
  return {static_cast<int>(m), static_cast<int>(n), static_cast<int>(k)};
}

ck::GemmShape tile_named(const std::string& text) {
  std::vector<std::int64_t> sides;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find_first_of("xX", start), text.size());
    sides.push_back(to_number<std::int64_t>(text.substr(start, end - start)).value_or(-1));
    start = end + 1;
  }
  if (sides.size() != 3 || std::ranges::min(sides) < 0) {
    throw UsageError(
        fmt::format("--tile is {}, but must be MxNxK, such as 256x256x64", in_quotes(text)));
  }
  return checked_tile(sides[0], sides[1], sides[2]);
}

Device assume_card(const std::string& chip) {
  const Chip& named = chip_named(chip);
  if (named.name.empty()) {
    std::vector<std::string_view> names;
    for (const Chip& row : chip_rows::table) names.push_back(row.name);
    throw UsageError(
        fmt::format("there is no chip {}; there are {}", in_quotes(chip), fmt::join(names, ", ")));
  }
  const Chip& card = named.compute_units != 0
                         ? named
                         : *std::ranges::find(chip_rows::table, named.name, &Chip::generic);
  assume_flavour(runtime::fnuz_targets.has(card.target) ? Flavour::fnuz : Flavour::ocp);
  Device device;
  device.product = device.chip = named.name;
  device.target = named.target;
  device.compute_units = card.compute_units;
  device.dies = card.dies;
  return device;
}

std::vector<GemmInstance> table_of(Signature signature, Target target) {
  std::vector<GemmInstance> table;
  const auto add = [&](const ck::GemmConfig& config) {
    // A card has the wgmma kernels, though the emulator cannot run them.
    if (!uses_hopper_kernel(config) && !has_instruction(target, config)) return;
    const Plan plan = make_plan(config, signature, target);
    if (first_broken_rule(plan, target) == Rule::none &&
        std::ranges::count(table, plan, &GemmInstance::plan) == 0) {
      table.emplace_back(plan, nullptr);
    }
  };
  for_each_table_config(signature, target, Grouping::none, false, add);
  return table;
}

Prediction prediction_of(const Choice& choice, const GemmProblem& problem, const Device& device) {
  const Plan& plan = choice.instance->plan;
  return {choice.instance,
          plan.config.tile,
          split_as_run(plan, canonical({.problem = problem}).problem, choice.split_k, device),
          choice.realigns,
          choice.workspace_bytes,
          microseconds(choice.cycles, rates_of(device.target))};
}

Predictor::Predictor(const GemmProblem& problem, std::span<const GemmInstance> table,
                     const Device& device, const CardRates& rates)
    : call_(canonical({.problem = problem, .workspace_bytes = SIZE_MAX})),
      table_(table),
      device_(device),
      rates_(rates) {}

Prediction Predictor::of(const GemmInstance& instance, int split_k) const {
  const Realignment realignment(call_);
  const bool realigns = instance.plan.config.aligned && realignment.bytes != 0;
  const CostModel model(realigns ? realignment.call.problem : call_.problem, device_, rates_);
  const CostModel::Load load = model.load_of(instance.plan, instance.costs);
  int best = split_k == 0 ? 1 : split_k;
  double cycles = model.cycles(load, best);
  const auto consider = [&](int slices) {
    const double its_cycles = model.cycles(load, slices);
    if (its_cycles < cycles) best = slices;
    cycles = std::min(cycles, its_cycles);
  };
  if (split_k == 0) for_each_likely_split(model, load, true, cycles, consider);
  if (realigns) cycles += CostModel::copy_cycles(realignment.bytes, device_, rates_);
  const Plan& plan = instance.plan;
  const std::size_t sums = split_k == 0 && model.meet_on_chip(load, best)
                               ? 0
                               : workspace_bytes(plan, call_.problem, best, device_.compute_units);
  return {&instance,
          plan.config.tile,
          split_as_run(plan, call_.problem, best, device_),
          realigns,
          std::max(sums, sums + (realigns ? realignment.bytes : 0)),  // The sum may wrap around.
          microseconds(cycles, rates_)};
}

Prediction Predictor::of(ck::GemmShape tile, int split_k) const {
  std::optional<Prediction> best;
  for (const GemmInstance& instance : table_) {
    const ck::GemmConfig& config = instance.plan.config;
    if (config.tile != tile || config.precision > call_.problem.precision) continue;
    if (!config.aligned && !Realignment::is_needed(call_)) continue;
    const Prediction its = of(instance, split_k);
    if (!best || its.us < best->us) best = its;
  }
  if (best) return *best;
  Prediction prediction = of(imagined(tile), split_k);
  prediction.instance = nullptr;
  return prediction;
}

Prediction Predictor::of(ck::GemmShape tile, const GemmCall& call) const {
  std::vector<GemmInstance> with_tile;
  for (const GemmInstance& instance : table_) {
    const ck::GemmConfig& config = instance.plan.config;
    if (config.tile == tile && config.precision <= call.problem.precision)
      with_tile.push_back(instance);
  }
  const bool is_in_table = !with_tile.empty();
  if (!is_in_table) with_tile.push_back(imagined(tile));
  const Choice choice = choose(with_tile, call, device_);
  if (choice.instance == nullptr) {
    std::string why = refusal_of_all(with_tile, {&call_, 1}, device_).message();
    if (const std::size_t bytes = Realignment(call_).bytes; bytes > room_for(call)) {
      why += fmt::format("; aligned copies would need {} bytes of workspace", bytes);
    }
    throw std::runtime_error(why);
  }
  Prediction prediction = prediction_of(choice, call.problem, device_);
  prediction.instance =
      is_in_table ? &*std::ranges::find(table_, choice.instance->plan, &GemmInstance::plan)
                  : nullptr;
  return prediction;
}

// It multiplies as the table's nearest aligned instance does, in the fastest precision allowed.
GemmInstance Predictor::imagined(ck::GemmShape tile) const {
  const auto distance = [&](const GemmInstance& instance) {
    const ck::GemmConfig& config = instance.plan.config;
    return std::tuple(config.precision > call_.problem.precision, !config.aligned,
                      -static_cast<int>(config.precision),
                      std::abs(std::log(1.0 * config.tile.m / tile.m)) +
                          std::abs(std::log(1.0 * config.tile.n / tile.n)));
  };
  GemmInstance like = *std::ranges::min_element(table_, {}, distance);
  Plan& plan = like.plan;
  if (uses_hopper_kernel(plan.config)) {
    plan.config.tile = tile;
    plan.config.cluster = {};
    like.costs = PlanCosts(plan, like.costs.kernel);
    return like;
  }
  // Four waves, with enough K tiles in flight to hide memory's latency.
  const ck::GemmConfig config{.tile = {128, 128, tile.k},
                              .waves = {2, 2},
                              .stages = 1,
                              .prefetch = 4,
                              .family = plan.config.family,
                              .precision = plan.config.precision};
  plan = make_plan(config, plan.signature, device_.target);
  plan.config.tile = tile;
  return {plan, nullptr};
}

}  // namespace profiler
