#include "runtime/sources.hpp"

namespace ck::inline v1::runtime {

using detail::joined;

std::string config_text(const GemmConfig& config) {
  const auto shape = [](GemmShape x) {
    return joined({"{", x.m, ", ", x.n, x.k == 1 ? "" : joined({", ", x.k}), "}"});
  };
  std::string text = "{.tile = " + shape(config.tile);
  const auto add = [&text](bool differs, const char* field, detail::Word value) {
    if (differs) text += joined({", .", field, " = ", value});
  };
  const GemmConfig usual{};
  add(config.waves != usual.waves, "waves", shape(config.waves));
  add(config.stages != usual.stages, "stages", config.stages);
  add(config.prefetch != usual.prefetch, "prefetch", config.prefetch);
  add(config.direct, "direct", "true");
  add(config.ping_pong, "ping_pong", "true");
  add(config.family != usual.family, "family",
      joined({"ck::Family::", family_names[static_cast<int>(config.family)]}));
  add(config.xdl_size != usual.xdl_size, "xdl_size", config.xdl_size);
  add(!config.aligned, "aligned", "false");
  add(config.occupancy != usual.occupancy, "occupancy", config.occupancy);
  add(config.cluster != usual.cluster, "cluster", shape(config.cluster));
  add(config.precision != usual.precision, "precision",
      joined({"ck::Precision::", detail::name_of(config.precision)}));
  return text + "}";
}

Source source_of(const Key& key, std::string_view chip) {
  return {name_of(key), std::string(detail::built_chip_for(chip)),
          joined({"instantiate<", expression_of(key), ", TargetSet(",
                  detail::targets_serving(chip).bits, ")>()"})};
}

Source source_of(const Key& key, const detail::Plan& plan, std::string_view chip) {
  return {GemmInstance{plan, nullptr}.name(), std::string(detail::built_chip_for(chip)),
          joined({"instantiate_config<", expression_of(key), ", TargetSet(",
                  detail::targets_serving(chip).bits, "), ck::GemmConfig", config_text(plan.config),
                  ">()"})};
}

}  // namespace ck::inline v1::runtime
