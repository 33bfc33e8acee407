// The rules include the kernels, which only the kernel compiler takes: so they get a file apart.
#include "ck/host/kernels.hpp"
#include "tune/configs.hpp"

namespace profiler::tune {

bool is_legal(const Plan& plan, Target target) {
  using namespace ck::detail;
  if (plan.config.family == ck::Family::wgmma && (emulated || target != Target::sm_90))
    return false;
  return first_broken_rule(plan, target) == Rule::none;
}

std::string config_fault(const ck::GemmConfig& config, ck::detail::Signature signature,
                         Target target, const std::string& chip) {
  using namespace ck::detail;
  const bool has_family = config.family == ck::Family::wgmma
                              ? target == Target::sm_90
                              : find_mma(target, DataType::f16, config.family, 16) != no_mma;
  if (!has_family) {
    return joined({chip, " lacks the family ", family_names[static_cast<int>(config.family)]});
  }
  if (config.precision == ck::Precision::tf32 &&
      find_mma(target, DataType::tf32, ck::Family::automatic, 16) == no_mma) {
    return chip + " lacks the precision tf32";
  }
  const Rule rule = first_broken_rule(make_plan(config, signature, target), target);
  if (rule == Rule::none) return {};
  return joined({"its config is illegal on ", chip, ": ", advice_for(rule)});
}

}  // namespace profiler::tune
