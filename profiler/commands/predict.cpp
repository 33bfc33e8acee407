// `predict`: the cost model for scripts, so that they need no copy of its formula. Each line of the
// standard input is a request, and gets a line in reply. docs/model.md lists their keys.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iostream>
#include <map>
#include <nlohmann/json.hpp>

#include "commands/commands.hpp"
#include "lists/readers.hpp"
#include "model/prediction.hpp"
#include "runtime/key.hpp"

namespace profiler {
namespace {

using namespace ck::detail;

// In the order of CardRates.
constexpr std::pair<const char*, double CardRates::*> rate_names[] = {
    {"clock_mhz", &CardRates::clock_mhz},   {"memory_tb_per_s", &CardRates::memory_tb_per_s},
    {"load_bytes", &CardRates::load_bytes}, {"store_bytes", &CardRates::store_bytes},
    {"launch_us", &CardRates::launch_us},   {"tile_us", &CardRates::tile_us},
    {"level_us", &CardRates::level_us}};

// In the order of Target, as host/rates.hpp names its rows.
constexpr const char* family_names[target_count] = {
    "vega",  "cdna1", "cdna2", "cdna3",  "cdna4",   "cdna_generic", "rdna1",
    "rdna2", "rdna3", "rdna4", "gfx125", "unknown", "sm_90"};

class PredictionServer {
 public:
  using Json = nlohmann::ordered_json;

  explicit PredictionServer(const std::string& chip)
      : card_(assume_card(chip)), rates_(rates_of(card_.target)) {}

  std::string reply_to(const Json& request) {
    if (!request.is_object()) throw UsageError("a request must be a JSON object");
    if (request.contains("problems")) {
      rows_.clear();
      for (const Json& problem : request["problems"]) rows_.push_back(row_of(problem));
    }
    CardRates rates = rates_;
    const Json changes = request.value("rates", Json::object());
    for (const auto& change : changes.items()) set_rate(rates, change.key(), change.value());
    const std::optional<ck::GemmShape> tile = tile_in(request);

    std::vector<double> times;
    for (const Row& row : rows_) {
      const Predictor predictor(row.problem, row.table, row.device, rates);
      times.push_back(tile                      ? predictor.of(*tile, 0).us
                      : row.instance != nullptr ? predictor.of(*row.instance, row.split_k).us
                                                : predictor.of(row.tile, row.split_k).us);
    }
    // A fit asks hundreds of times, and needs only the times.
    if (!request.contains("problems"))
      return fmt::format(R"({{"us":[{}]}})", fmt::join(times, ","));
    Json reply = description();
    reply["us"] = times;
    return reply.dump();
  }

 private:
  struct Row {
    GemmProblem problem;
    Device device;
    std::span<const GemmInstance> table{};
    const GemmInstance* instance = nullptr;  // If the row names one that the table has.
    ck::GemmShape tile{};
    int split_k = 1;
  };

  static std::int64_t number_in(const Json& json, const char* key, std::int64_t otherwise,
                                std::int64_t least, std::int64_t most) {
    const double number = json.value(key, static_cast<double>(otherwise));
    if (number >= static_cast<double>(least) && number <= static_cast<double>(most) &&
        number == std::floor(number)) {
      return static_cast<std::int64_t>(number);
    }
    throw UsageError(fmt::format("{} must be a whole number from {} to {} in {}", key, least, most,
                                 json.dump()));
  }

  static std::optional<ck::GemmShape> tile_in(const Json& json) {
    if (!json.contains("tile")) return {};
    const Json& tile = json["tile"];
    return checked_tile(tile.at(0), tile.at(1), tile.at(2));
  }

  static DataType type_in(const Json& json, const char* key, DataType otherwise) {
    if (!json.contains(key)) return otherwise;
    std::string name = json[key];
    if (json.value("scaling", "") == "mx32") name = lists::as_ocp(name);
    if (const std::optional<DataType> type = lists::type_named(name)) return *type;
    throw UsageError(fmt::format("{} is {}, which is no type", key, json[key].dump()));
  }

  static void set_rate(CardRates& rates, const std::string& name, double value) {
    for (const auto& [known, rate] : rate_names) {
      if (name != known || value <= 0) continue;
      rates.*rate = value;
      return;
    }
    throw UsageError(fmt::format("there is no rate {} that can be {}", in_quotes(name), value));
  }

  Row row_of(const Json& json) {
    const auto size = [&](const char* key, std::int64_t otherwise) {
      return number_in(json, key, otherwise, 1, max_size);
    };
    Problem problem{GemmProblem{
        .m = size("m", 0), .n = size("n", 0), .k = size("k", 0), .batch = size("batch", 1)}};
    GemmProblem& p = problem.gemm();
    Overrides overrides;
    overrides.scaling = scaling_named(json.value("scaling", "none"));
    if (!overrides.scaling) {
      throw UsageError(fmt::format("scaling must be one of {} in {}",
                                   fmt::join(scaling_names, ", "), json.dump()));
    }
    overrides.zero_points = json.value("zero_points", false);
    const DataType a = type_in(json, "a_type", DataType::f16), b = type_in(json, "b_type", a);
    const DataType output = usual_output(default_output(a, b, overrides.scaling != Scaling::none));
    set_types(p, {a, b, type_in(json, "out_type", output)});
    overrides.layout = orders_named(json.value("layout", "RCR"));
    if (!overrides.layout)
      throw UsageError(fmt::format("layout must be {} in {}", layout_names, json.dump()));
    ck::Status status = overrides.apply_to(problem);
    p.a = lay_out(p.a.order, p.m, p.k, size("lda", p.a.ld));
    p.b = lay_out(p.b.order, p.k, p.n, size("ldb", p.b.ld));
    if (status) status = validate(problem);
    if (!status) throw UsageError(fmt::format("{} in {}", status.message(), json.dump()));

    Row row{.problem = p, .device = card_};
    row.device.compute_units =
        static_cast<int>(number_in(json, "cus", card_.compute_units, 1, most_compute_units));
    row.split_k = static_cast<int>(number_in(json, "split_k", 1, ck::stream_k, max_slices));
    const auto [entry, is_new] = tables_.try_emplace(name_of(key_of(problem)));
    if (is_new) entry->second = table_of(p.signature(), card_.target);
    row.table = entry->second;
    row.tile = tile_in(json).value_or(pick_for(row).tile);
    if (json.contains("instance")) {
      const auto named =
          std::ranges::find(row.table, json["instance"].get<std::string>(), &GemmInstance::name);
      if (named != row.table.end()) row.instance = &*named;
    }
    return row;
  }

  static Prediction pick_for(const Row& row) {
    const GemmCall call{.problem = row.problem, .split_k = 0, .workspace_bytes = offered_workspace};
    const Choice pick = choose(row.table, call, row.device);
    if (pick.instance == nullptr) throw UsageError("no instance takes one of the problems");
    return prediction_of(pick, row.problem, row.device);
  }

  // The family's constants, and each problem's pick and aligned tiles.
  [[nodiscard]] Json description() const {
    Json json{{"predicted", true},
              {"family", family_names[static_cast<int>(card_.target)]},
              {"compute_units", rates_.compute_units},
              {"lds_bytes", info(card_.target).lds_bytes}};
    for (const auto& [name, rate] : rate_names) json["rates"][name] = rates_.*rate;
    Json picks = Json::array(), tables = Json::array();
    std::vector<const GemmInstance*> listed;
    for (const Row& row : rows_) {
      const std::size_t table = std::ranges::find(listed, row.table.data()) - listed.begin();
      if (table == listed.size()) {
        listed.push_back(row.table.data());
        Json& tiles = tables.emplace_back(Json::array());
        for (const GemmInstance& instance : row.table) {
          const ck::GemmConfig& config = instance.plan.config;
          if (config.aligned) tiles.push_back({config.tile.m, config.tile.n, config.tile.k});
        }
      }
      const Prediction pick = pick_for(row);
      picks.push_back({pick.us, pick.tile.m, pick.tile.n, pick.tile.k, pick.split_k, table});
    }
    json["picks"] = std::move(picks);
    json["tables"] = std::move(tables);
    return json;
  }

  Device card_;
  CardRates rates_;
  std::map<std::string, std::vector<GemmInstance>> tables_;
  std::vector<Row> rows_;
};

}  // namespace

int run_predict(const std::string& target) {
  PredictionServer server(target);
  for (std::string line; std::getline(std::cin, line);) {
    if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
    try {
      fmt::print("{}\n", server.reply_to(nlohmann::ordered_json::parse(line)));
    } catch (const nlohmann::json::exception& error) {
      throw UsageError(fmt::format("bad request: {}", error.what()));
    }
  }
  return exit_ok;
}

}  // namespace profiler
