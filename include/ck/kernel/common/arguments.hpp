// The parts of a call from which the GEMM kernels build their arguments.
#pragma once

#include "ck/kernel/common/operand_arguments.hpp"
#include "ck/kernel/common/partials.hpp"
#include "ck/kernel/common/scheduler.hpp"

namespace ck::inline v1::detail {

// The host constructs a GEMM kernel from one of these, and calls its prepare(call) for whatever may
// fail. It then launches the kernel as its workgroups() and options() say.
template <concepts::Epilogue Epilogue, concepts::Scheduler Scheduler>
struct GemmLaunch {
  const GemmCall& call;  // Canonical.
  KSplit split;
  bool slices_meet_on_chip;
  Scheduler scheduler;
  Epilogue epilogue;
  Partials<typename Epilogue::Accumulator> partials;
  int compute_units;
  int resident_workers;   // How many workers the device can run at once.
  bool short_workgroups;  // Whether a workgroup takes little longer than a launch does.
};

}  // namespace ck::inline v1::detail
