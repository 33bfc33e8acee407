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

std::string manner_of(const Prediction& prediction) {
  return (prediction.split_k == 1 ? "K uncut" : split_text(prediction.split_k)) +
         (prediction.realigns ? ", on aligned copies of the inputs" : "");
}

std::size_t whole_mib(std::size_t bytes) {
  return (bytes >> 20) + (bytes % (1 << 20) != 0 ? 1 : 0);
}

struct Explanation {
  Device device;
  Problem problem;
  GemmCall call;
  std::vector<GemmInstance> table;
  Prediction pick;
  std::optional<Prediction> of_tile;
  std::optional<Prediction> with_more_workspace;  // If that would change the answer.
  std::vector<std::string> notes;

  explicit Explanation(const ExplainOptions& options) {
    if (options.target) device = assume_card(*options.target);
    problem = problem_of(options);
    if (!options.target) device = usable_device();
    device.compute_units = options.compute_units.value_or(device.compute_units);
    table = options.target ? table_of(problem.gemm().signature(), device.target)
                           : runtime::describe(key_of(problem), device.target);
    call = {.problem = problem.gemm(),
            .split_k = options.tile ? 0 : options.split_k.value_or(0),
            .workspace_bytes = options.workspace_mib.value_or(offered_workspace >> 20) << 20,
            .may_allocate = !options.no_scratch};
    pick = pick_for(call);

    const Predictor predictor(call.problem, table, device, rates_of(device.target));
    const bool is_limited = options.workspace_mib || options.no_scratch;
    GemmCall asked = call;
    asked.split_k = options.split_k.value_or(options.tile ? 1 : 0);
    if (options.tile) {
      of_tile = is_limited ? predictor.of(*options.tile, asked)
                           : predictor.of(*options.tile, asked.split_k);
    }
    if (answer().workspace_bytes > room_for(asked)) {
      const std::string lack =
          fmt::format("this needs {} MiB of workspace, but the call has {}",
                      whole_mib(answer().workspace_bytes), call.workspace_bytes >> 20);
      if (is_limited) throw std::runtime_error("ck::gemm would refuse: " + lack);
      notes.push_back(lack);
    }
    GemmCall roomy = asked;
    roomy.workspace_bytes = SIZE_MAX;
    add_notes(asked, options.tile ? predictor.of(*options.tile, asked.split_k) : pick_for(roomy));
  }

  [[nodiscard]] const Prediction& answer() const { return of_tile ? *of_tile : pick; }

  [[nodiscard]] Prediction pick_for(const GemmCall& its) const {
    const Choice choice = choose(table, its, device);
    if (choice.instance != nullptr) return prediction_of(choice, its.problem, device);
    const GemmCall seen = canonical(its);
    throw std::runtime_error(refusal_of_all(table, {&seen, 1}, device).message());
  }

  // Says where the answer is not what was asked for, or not what unlimited memory would give.
  void add_notes(const GemmCall& asked, const Prediction& unlimited) {
    const bool lacks_room = unlimited.workspace_bytes > room_for(asked);
    const bool is_other_split = asked.split_k != 0 && answer().split_k != asked.split_k;
    const bool is_forbidden =
        is_other_split && lacks_room && answer().split_k == 1 && unlimited.split_k != 1;
    if (is_forbidden) {
      notes.push_back(
          fmt::format("the workspace forbids {}, so K stays uncut", split_text(asked.split_k)));
    } else if (is_other_split && asked.split_k == ck::stream_k) {
      notes.emplace_back("stream-K finds no tile to split");
    } else if (is_other_split) {
      notes.push_back(fmt::format("a slice is a whole number of K tiles deep, so {} gives only {}",
                                  split_text(asked.split_k), answer().split_k));
    }
    const bool is_slower = lacks_room && unlimited.us < answer().us;
    if (!is_forbidden && !is_slower) return;
    with_more_workspace = unlimited;
    notes.push_back(fmt::format("{} MiB of workspace would allow {}x{}x{}, {}; predicted {:.2f} us",
                                whole_mib(unlimited.workspace_bytes), unlimited.tile.m,
                                unlimited.tile.n, unlimited.tile.k, manner_of(unlimited),
                                unlimited.us));
  }

  // The best that one instance can do; nothing if it refuses.
  [[nodiscard]] std::optional<Prediction> best_of(const GemmInstance& instance) const {
    const Choice alone = choose({&instance, 1}, call, device);
    return alone.instance == nullptr ? std::nullopt
                                     : std::optional(prediction_of(alone, call.problem, device));
  }
  [[nodiscard]] const char* refusal_of(const GemmInstance& instance) const {
    return instance.refusal(canonical(call), device.target);
  }
};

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
  const Choice pick{it.pick.instance, it.pick.split_k, it.pick.realigns};
  fmt::print(
      "\npick: {}, with {} bytes of workspace; predicted {:.2f} us; choosing took {:.0f} ns of the "
      "host's time\n",
      pick.name(), it.pick.workspace_bytes, it.pick.us,
      nanoseconds_to_choose(it.table, it.call, it.device));
  if (const auto& its = it.of_tile) {
    fmt::print("tile: {}x{}x{}, {}; predicted {:.2f} us, {}\n", its->tile.m, its->tile.n,
               its->tile.k, manner_of(*its), its->us,
               its->instance != nullptr ? "as " + its->instance->name() : "if a kernel had it");
  }
  for (const std::string& note : it.notes) fmt::print("note: {}\n", note);
}

nlohmann::ordered_json json_of(const Prediction& its) {
  using Json = nlohmann::ordered_json;
  return {{"us", its.us},
          {"instance", its.instance != nullptr ? Json(its.instance->name()) : Json()},
          {"tile", {its.tile.m, its.tile.n, its.tile.k}},
          {"split_k", its.split_k},
          {"realigned", its.realigns},
          {"workspace_bytes", its.workspace_bytes}};
}

void print_json(const Explanation& it) {
  using Json = nlohmann::ordered_json;
  Json json{{"problem", describe(it.problem)},
            {"target", it.device.chip},
            {"compute_units", it.device.compute_units},
            {"predicted", true}};
  json.update(json_of(it.answer()));
  json["notes"] = it.notes;
  if (it.with_more_workspace) json["with_more_workspace"] = json_of(*it.with_more_workspace);
  json["pick"] = json_of(it.pick);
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
