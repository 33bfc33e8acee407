// The kernels that could run a problem on a chip.
#pragma once

#include "lists/lists.hpp"

namespace profiler::tune {

using ck::detail::Grouping, ck::detail::Plan, ck::detail::Target;

// False only if a lane's share of the tiles is more than its registers.
bool may_fit_registers(const Plan& plan, Target target);

// The legal plans within a space that may fit the registers. Of the problem, only the types, the
// orders, the precision and whether it is fused count.
std::vector<Plan> plans_in(const SearchSpace& space, const GemmProblem& problem, bool aligned,
                           Target target, Grouping grouping = Grouping::none);

// The precision that the problem allows. If the chip lacks that, it is the nearest finer one among
// the chip's built-in kernels.
ck::Precision searched_precision(const Problem& problem, Target target);

}  // namespace profiler::tune
