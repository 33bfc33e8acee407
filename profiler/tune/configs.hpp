// The configs that a search may try, and how a table spells them.
#pragma once

#include <string>
#include <vector>

#include "ck/host/instance.hpp"
#include "lists/search_space.hpp"
#include "problem.hpp"

namespace profiler::tune {

using ck::detail::Plan;
using ck::detail::Target;

// The enumerators of ck::Family and ck::Precision, in order.
inline constexpr std::string_view family_names[] = {"automatic", "xdl", "wmma",
                                                    "mma_sync",  "dl",  "wgmma"};
inline constexpr std::string_view precision_names[] = {ck::detail::name_of(ck::Precision::full),
                                                       ck::detail::name_of(ck::Precision::split),
                                                       ck::detail::name_of(ck::Precision::tf32)};

// As C++, without the fields that have their defaults: "{.tile = {64, 64, 32}, .stages = 1}".
std::string config_text(const ck::GemmConfig& config);

bool is_legal(const Plan& plan, Target target);

// Why a chip of that family cannot run the config. Empty if it can.
std::string config_fault(const ck::GemmConfig& config, ck::detail::Signature signature,
                         Target target, const std::string& chip);

// False only if a lane's share of the tiles is more than its registers.
bool may_fit_registers(const Plan& plan, Target target);

// The legal plans within a space that may fit the registers. Of the problem, only the types, the
// orders and the precision count.
std::vector<Plan> plans_in(const SearchSpace& space, const GemmProblem& problem, bool aligned,
                           Target target);

// Up to `count` plans, best first by the model. As that is rough, a plan counts for less the more
// it resembles those before it.
std::vector<Plan> most_promising(const std::vector<Plan>& plans, const GemmProblem& problem,
                                 const ck::detail::Device& device, int count);

}  // namespace profiler::tune
