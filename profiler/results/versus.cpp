#include "results/versus.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "problem/text.hpp"
#include "support/usage.hpp"

namespace profiler {
namespace {

using Side = std::optional<Finalist> DefaultCall::*;
constexpr std::array<Side, 2> our_sides = {&DefaultCall::with_workspace,
                                           &DefaultCall::without_workspace};
constexpr double clear_loss = 0.9;

std::optional<double> ratio_of(const VersusRow& row, Side side) {
  return ratio(row.call.*side, row.call.peer);
}

std::string ratio_text(std::optional<double> value) {
  return value ? fmt::format("{:.3f}", *value) : "";
}

std::string brief_text(const Problem& problem) {
  return fmt::format("{} {} {}", type_text(problem), layout_text(problem), shape_text(problem));
}

// The fields that JSON and CSV share, besides the problem.
nlohmann::ordered_json fields_of(const VersusRow& row) {
  constexpr const char* between_names[] = {"unrelated", "nothing", "relu"};
  nlohmann::ordered_json fields{{"family", row.family()},
                                {"between", between_names[static_cast<int>(row.problem.between)]},
                                {"verdict", row.verdict()},
                                {"workspace_bytes", row.call.workspace_bytes}};
  const auto add = [&](const std::string& key, Side side) {
    const std::optional<Finalist>& one = row.call.*side;
    fields[key] = nullptr;
    fields[key + "_ms"] = nullptr;
    if (one) fields[key] = one->name;
    if (one && one->ms > 0) fields[key + "_ms"] = one->ms;
    if (side == &DefaultCall::peer) return;
    fields[key + "_ratio"] = nullptr;
    if (const std::optional<double> value = ratio_of(row, side)) fields[key + "_ratio"] = *value;
  };
  add("with_workspace", our_sides[0]);
  add("without_workspace", our_sides[1]);
  add("peer", &DefaultCall::peer);
  return fields;
}

// One side's ratios, over the problems in which both it and the peer were timed.
struct Standing {
  int count = 0, losses = 0;
  double log_sum = 0;
  std::optional<double> worst{};
  const VersusRow* worst_row = nullptr;

  void add(const VersusRow& row, Side side) {
    const std::optional<double> value = ratio_of(row, side);
    if (!value) return;
    ++count;
    if (*value < clear_loss) ++losses;
    log_sum += std::log(*value);
    if (worst && *worst <= *value) return;
    worst = value;
    worst_row = &row;
  }

  [[nodiscard]] std::optional<double> mean() const {
    return count == 0 ? std::nullopt : std::optional(std::exp(log_sum / count));
  }
};

struct FamilyStanding {
  std::string name;
  int problems = 0;
  std::array<Standing, 2> sides{};

  void add(const VersusRow& row) {
    ++problems;
    for (std::size_t i = 0; i < sides.size(); ++i) sides[i].add(row, our_sides[i]);
  }

  [[nodiscard]] std::vector<Cell> cells() const {
    const int compared = std::min(sides[0].count, sides[1].count);
    return {{"family", false, printable(name)},
            {"count", true,
             compared == problems ? std::to_string(problems)
                                  : fmt::format("{} of {}", compared, problems)},
            {"with workspace: mean", true, ratio_text(sides[0].mean())},
            {"worst", true, ratio_text(sides[0].worst)},
            {"without: mean", true, ratio_text(sides[1].mean())},
            {"worst", true, ratio_text(sides[1].worst)}};
  }
};

std::string overall_text(const char* title, std::size_t side, const Standing& all,
                         const std::vector<FamilyStanding>& families) {
  if (all.count == 0) return {};
  const auto mean = [&](const FamilyStanding& family) {
    return family.sides[side].mean().value_or(INFINITY);
  };
  const FamilyStanding& worst = *std::ranges::min_element(families, {}, mean);
  return fmt::format(
      "{}: geometric mean {:.3f} over {}; {} under {:.2f} ({:.1f}%)\n"
      "  worst family: {:.3f}, {}\n"
      "  worst problem: {:.3f}, {} in {}\n",
      title, *all.mean(), counted(all.count, "problem"), all.losses, clear_loss,
      100.0 * all.losses / all.count, mean(worst), printable(worst.name), *all.worst,
      brief_text(all.worst_row->problem), printable(all.worst_row->family()));
}

}  // namespace

std::string progress_text(const VersusRow& row) {
  const auto with = ratio_of(row, our_sides[0]), without = ratio_of(row, our_sides[1]);
  std::string text = std::string(row.verdict()) + sample_text(row.call.result.checked, ", ");
  if (!with || !without) return text;
  return fmt::format("{}, {:.3f} with a workspace, {:.3f} without", text, *with, *without);
}

std::string json_line(const VersusRow& row) {
  using Json = nlohmann::ordered_json;
  const Result& result = row.call.result;
  Json json = Json::parse(json_line(row.problem));
  json.update(fields_of(row));
  json["peer_note"] = result.peer_absence.empty() ? Json() : Json(result.peer_absence);
  json["checked"] = result.checked;
  json["emulated"] = result.emulated;
  json["device"] = current_device().product;
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string versus_csv_header() {
  std::string text = "type,layout,shape";
  const nlohmann::ordered_json fields = fields_of({});
  for (const auto& field : fields.items()) text += "," + field.key();
  return text + "\n";
}

std::string csv_line(const VersusRow& row) {
  const Problem& problem = row.problem;
  std::vector<std::string> cells = {csv_text(type_text(problem)), csv_text(layout_text(problem)),
                                    csv_text(shape_text(problem))};
  for (const nlohmann::ordered_json& value : fields_of(row)) {
    if (value.is_string()) {
      cells.push_back(csv_text(value.get<std::string>()));
    } else {
      cells.push_back(value.is_null() ? "" : value.dump());
    }
  }
  return fmt::format("{}\n", fmt::join(cells, ","));
}

std::string problem_table(std::span<const VersusRow> rows) {
  std::vector<std::vector<Cell>> cells;
  for (const VersusRow& row : rows) {
    const Finalist with = row.call.with_workspace.value_or(Finalist{});
    const Finalist without = row.call.without_workspace.value_or(Finalist{});
    const Finalist peer = row.call.peer.value_or(Finalist{});
    cells.push_back({{"family", false, printable(row.family())},
                     {"problem", false, brief_text(row.problem)},
                     {"ms with", true, number_text(with.ms)},
                     {"ms without", true, number_text(without.ms)},
                     {"peer ms", true, number_text(peer.ms)},
                     {"with", true, ratio_text(ratio_of(row, our_sides[0]))},
                     {"without", true, ratio_text(ratio_of(row, our_sides[1]))},
                     {"verdict", false, std::string(row.verdict())},
                     {"peer", false, peer.name},
                     {"kernel", false, with.name},
                     {"kernel without", false, without.name == with.name ? "" : without.name}});
  }
  return cells.empty() ? "" : aligned(cells);
}

std::string family_table(std::span<const VersusRow> rows) {
  if (rows.empty()) return "0 problems\n";
  std::vector<FamilyStanding> families;
  FamilyStanding all{"all"};
  std::map<std::string, int> peers, verdicts;
  for (const VersusRow& row : rows) {
    const auto found = std::ranges::find(families, row.family(), &FamilyStanding::name);
    (found != families.end() ? *found : families.emplace_back(FamilyStanding{row.family()}))
        .add(row);
    all.add(row);
    ++peers[row.call.peer ? row.call.peer->name : "none"];
    ++verdicts[std::string(row.verdict())];
  }
  const std::string counts =
      counted(rows.size(), "problem") + ": " + tally(verdicts, "{1} {0}") + "\n";
  if (all.sides[0].count + all.sides[1].count == 0) {
    return "Nothing was timed beside a peer.\n" + counts;
  }

  std::vector<std::vector<Cell>> cells;
  cells.reserve(families.size() + 1);
  for (const FamilyStanding& family : families) cells.push_back(family.cells());
  cells.push_back(all.cells());
  return aligned(cells) + overall_text("With a workspace", 0, all.sides[0], families) +
         overall_text("Without", 1, all.sides[1], families) +
         fmt::format("peer: {}\n", tally(peers, "{0} on {1}")) + counts;
}

}  // namespace profiler
