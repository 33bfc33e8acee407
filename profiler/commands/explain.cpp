// `explain`: what the cost model predicts for one problem, and what ck::gemm therefore picks.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "commands/commands.hpp"
#include "model/prediction.hpp"
#include "problem/text.hpp"
#include "runtime/runtime.hpp"

namespace profiler {
namespace {

using namespace ck::detail;

Problem problem_of(const ExplainOptions& options) {
  Problem problem{
      GemmProblem{.m = options.m, .n = options.n, .k = options.k, .batch = options.batch}};
  Overrides overrides = options.overrides;
  if (!overrides.layout) overrides.layout = orders_named("RCR");
  ck::Status status = overrides.apply_to(problem);
  GemmProblem& p = problem.gemm();
  p.a = lay_out(p.a.order, p.m, p.k, options.lda);
  p.b = lay_out(p.b.order, p.k, p.n, options.ldb);
  if (status) status = validate(problem);
  if (!status) throw UsageError(status.message());
  return problem;
}

struct Explanation {
  Device device;
  Problem problem;
  GemmCall call;
  std::vector<GemmInstance> table;
  Choice pick;
  std::optional<Prediction> of_tile;

  explicit Explanation(const ExplainOptions& options) {
    if (options.target) device = assume_card(*options.target);
    problem = problem_of(options);
    if (!options.target) device = usable_device();
    device.compute_units = options.compute_units.value_or(device.compute_units);
    table = options.target ? table_of(problem.gemm().signature(), device.target)
                           : runtime::describe(key_of(problem), device.target);
    call = {.problem = problem.gemm(),
            .split_k = options.tile ? 0 : options.split_k.value_or(0),
            .workspace_bytes = options.workspace_mib << 20,
            .may_allocate = !options.no_scratch};
    pick = choose(table, call, device);
    if (pick.instance == nullptr) {
      const GemmCall seen = canonical(call);
      throw std::runtime_error(refusal_of_all(table, {&seen, 1}, device).message());
    }
    if (options.tile) {
      const Predictor predictor(call.problem, table, device, rates_of(device.target));
      of_tile = predictor.of(*options.tile, options.split_k.value_or(1));
    }
  }

  // The best that one instance can do; nothing if it refuses.
  [[nodiscard]] std::optional<Prediction> best_of(const GemmInstance& instance) const {
    const Choice alone = choose({&instance, 1}, call, device);
    return alone.instance == nullptr ? std::nullopt : std::optional(prediction_of(alone, device));
  }
  [[nodiscard]] const char* refusal_of(const GemmInstance& instance) const {
    return instance.refusal(canonical(call), device.target);
  }
};

std::string manner_of(const Prediction& prediction) {
  return (prediction.split_k == 1 ? "K uncut" : split_text(prediction.split_k)) +
         (prediction.realigns ? ", on aligned copies of the inputs" : "");
}

void print_text(const Explanation& it) {
  fmt::print("{}\non {}, {} compute units, with {} MiB of workspace\n\n", describe(it.problem),
             it.device.product, it.device.compute_units, it.call.workspace_bytes >> 20);
  fmt::print("{:<48} {:>16}  {}\n", "instance", "predicted us", "at best with");
  for (const GemmInstance& instance : it.table) {
    if (const std::optional<Prediction> best = it.best_of(instance)) {
      fmt::print("{:<48} {:>16.2f}  {}\n", instance.name(), best->us, manner_of(*best));
    } else {
      fmt::print("{:<48} {:>16}  {}\n", instance.name(), "refused", it.refusal_of(instance));
    }
  }
  fmt::print(
      "\npick: {}, with {} bytes of workspace; predicted {:.2f} us; choosing took {:.0f} ns of the "
      "host's time\n",
      it.pick.name(), it.pick.workspace_bytes, prediction_of(it.pick, it.device).us,
      nanoseconds_to_choose(it.table, it.call, it.device));
  if (const auto& its = it.of_tile) {
    fmt::print("tile: {}x{}x{}, {}; predicted {:.2f} us, {}\n", its->tile.m, its->tile.n,
               its->tile.k, manner_of(*its), its->us,
               its->instance != nullptr ? "as " + its->instance->name() : "if a kernel had it");
  }
}

nlohmann::ordered_json json_of(const Prediction& its) {
  using Json = nlohmann::ordered_json;
  return {{"us", its.us},
          {"instance", its.instance != nullptr ? Json(its.instance->name()) : Json()},
          {"tile", {its.tile.m, its.tile.n, its.tile.k}},
          {"split_k", its.split_k},
          {"realigned", its.realigns}};
}

void print_json(const Explanation& it) {
  using Json = nlohmann::ordered_json;
  Json json{{"problem", describe(it.problem)},
            {"target", it.device.chip},
            {"compute_units", it.device.compute_units},
            {"predicted", true}};
  const Prediction pick = prediction_of(it.pick, it.device);
  json.update(json_of(it.of_tile.value_or(pick)));
  json["pick"] = json_of(pick);
  json["pick"]["workspace_bytes"] = it.pick.workspace_bytes;
  Json tiles, instances;
  for (const GemmInstance& instance : it.table) {
    const auto [m, n, k] = instance.plan.config.tile;
    const Json tile{m, n, k};
    if (std::count(tiles.begin(), tiles.end(), tile) == 0) tiles.push_back(tile);
    if (const std::optional<Prediction> best = it.best_of(instance)) {
      instances.push_back(json_of(*best));
    } else {
      instances.push_back({{"us", nullptr},
                           {"instance", instance.name()},
                           {"tile", tile},
                           {"refusal", it.refusal_of(instance)}});
    }
  }
  json["tiles"] = tiles;
  json["instances"] = instances;
  fmt::print("{}\n", json.dump());
}

}  // namespace

int run_explain(const ExplainOptions& options) {
  const Explanation explanation(options);
  if (options.json) {
    print_json(explanation);
  } else {
    print_text(explanation);
  }
  return exit_ok;
}

}  // namespace profiler
