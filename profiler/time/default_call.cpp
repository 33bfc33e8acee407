#include "time/default_call.hpp"

#include <fmt/format.h>

#include "ck/host/select.hpp"
#include "time/relu.hpp"

namespace profiler {
namespace {

// The call points into the problem, for its formula.
ck::detail::GemmCall default_call_on(const Problem& problem, CallOptions options, Operands call) {
  call.problem = problem.gemm();
  call.split_k = 0;
  call.functor = &problem.formula;
  call.may_allocate = !options.no_scratch;
  call.batch_invariant = options.batch_invariant;
  if (call.workspace_bytes == 0) call.workspace = nullptr;
  return call;
}

// Null pointers stand for the fixture's in the choice, as those are as well aligned.
Candidate default_candidate(const Problem& problem, std::span<const GemmInstance> instances,
                            CallOptions options, std::size_t workspace_bytes) {
  Operands call = default_call_on(problem, options, Operands());
  call.workspace_bytes = workspace_bytes;
  const auto launch = [&problem, instances, options](const Operands& x) {
    return run_best(instances, default_call_on(problem, options, x));
  };
  return {{launch, workspace_bytes, choose(instances, call, current_device()).name()}, 0};
}

// The kernel, and then what the problem's program runs next.
Kernel with_follower(Kernel kernel, const Problem& problem, const DeviceBuffer& unrelated) {
  if (problem.between == Between::nothing) return kernel;
  const Extent output = extents_of(problem).d;
  const int number_bytes = info(info(output.type).real).bytes;
  kernel.launch = [=, &problem, &unrelated, first = kernel.launch](const Operands& x) {
    if (ck::Status status = first(x); !status) return status;
    return problem.between == Between::relu
               ? launch_relu(x.d, output.bytes(), number_bytes, x.stream)
               : launch_relu(unrelated.data(), unrelated.size(), number_bytes, x.stream);
  };
  return kernel;
}

// All sides take turns in one measurement. The peer runs between our two, so that those have the
// same neighbours.
void time_default_call(const Problem& problem, const Peer& peer, const Method& method,
                       Fixture& fixture, Result& result) {
  const auto drop_peer = [&](const Kernel& kernel, const std::string& why) {
    if (!result.peer_absence.empty()) result.peer_absence += "; ";
    result.peer_absence += fmt::format("{}: {}", kernel.name, why);
  };
  const DeviceBuffer unrelated(std::size_t{16} << 10);
  set_bytes(unrelated.data(), 0, unrelated.size());

  std::vector<Kernel> kernels;
  std::vector<Attempt*> owners;  // Null for the peer's.
  const auto enter = [&](const Kernel& kernel, Attempt* owner) {
    if (owner != nullptr && !owner->ok()) return;
    kernels.push_back(with_follower(kernel, problem, unrelated));
    owners.push_back(owner);
  };
  enter(result.attempts.front().candidate.kernel, &result.attempts.front());
  for (const Kernel& kernel : peer.tuned) {
    const Outcome outcome = fixture.run(kernel, peer_roundings);
    if (outcome.ok()) {
      enter(kernel, nullptr);
    } else {
      drop_peer(kernel, outcome.message);
    }
  }
  enter(result.attempts.back().candidate.kernel, &result.attempts.back());

  Timer timer(problem, method.timer);
  result.copies = timer.copies();
  const std::vector<Timing> timings = timer.measure(kernels, Timer::Effort::report);
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    const Timing& timing = timings[i];
    if (owners[i] != nullptr) {
      owners[i]->ms = timing.ms;
      if (!timing.status) owners[i]->outcome = {Verdict::failed, timing.status.message()};
    } else if (!timing.status) {
      drop_peer(kernels[i], timing.status.message());
    } else if (!result.peer || timing.ms < result.peer->ms) {
      result.peer = Finalist{kernels[i].name, 1, timing.ms};
    }
  }
}

}  // namespace

DefaultCall profile_default_call(const Problem& problem, std::span<const GemmInstance> instances,
                                 const Peer& peer, Method method, CallOptions options) {
  if (method.emulated) method.time = false;
  const std::size_t wanted =
      best_workspace_bytes(instances, default_call_on(problem, options, Operands()));
  Result result = profile(problem,
                          {default_candidate(problem, instances, {options.batch_invariant}, wanted),
                           default_candidate(problem, instances, options, 0)},
                          peer, method, time_default_call);
  // The timer's graphs are gone, but HIP never gives their blocks back by itself.
  const ck::Status released = ck::detail::ScratchPool::of_current_device().release();
  if (!released) result.errors.push_back(released.message());

  const auto ours = [&](std::size_t i) -> std::optional<Finalist> {
    if (!result.errors.empty() || !result.attempts[i].ok()) return std::nullopt;
    return Finalist{result.attempts[i].candidate.kernel.name, 1, result.attempts[i].ms};
  };
  return {result, ours(0), ours(1), result.peer, wanted};
}

}  // namespace profiler
