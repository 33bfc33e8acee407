// Times kernels as graphs, on copies of their operands that rotate through the cache.
#include <algorithm>
#include <cmath>

#include "time/profile.hpp"

namespace profiler {
namespace {

using ck::detail::ceil_div, ck::detail::check;

constexpr int most_launches = 128;  // Longer graphs take more time to build than to run.
constexpr double replay_ms = 1;     // Long enough that starting the graph does not count.

// Several times the last cache, which is not strictly LRU. AMD devices do not report theirs, which
// lies behind the L2 and holds up to 256 MiB.
std::size_t rotation_bytes(const TimerOptions& options) {
  if (options.rotate_mib.value_or(0) > 0) return std::size_t(*options.rotate_mib) << 20;
  const ck::detail::Device& device = current_device();
  const bool is_amd = device.target != ck::detail::Target::sm_90;
  return std::max<std::size_t>(4 * device.l2_bytes, is_amd ? 512 << 20 : 0);
}

// What one launch moves through the cache. Padding is not touched, nor a repeated line twice.
double touched_bytes(const Problem& problem) {
  double bytes = 1;
  const auto add = [&](const Problem& part) {
    Extents extents = extents_of(part);
    if (overwrites_c(problem)) extents.c = {};
    for (const Extent& extent : extents.all()) {
      bytes += extent.bytes_of(std::min(extent.elements(), static_cast<double>(extent.span())));
    }
  };
  if (problem.is_permute()) add(problem);
  for (const Group& group : groups_of(problem)) add({.what = group.gemm});
  return bytes;
}

int copies_for(const Problem& problem, const TimerOptions& options) {
  const auto target = static_cast<double>(rotation_bytes(options));
  const double affordable = 4 * target / static_cast<double>(extents_of(problem).bytes() + 1);
  const double copies = std::min(target / touched_bytes(problem), affordable);
  return static_cast<int>(std::clamp<double>(std::ceil(copies), 1, most_launches));
}

using Event = Owned<hipEvent_t, hipEventDestroy>;
using Graph = Owned<hipGraphExec_t, hipGraphExecDestroy>;
using Launch = std::function<ck::Status(int index)>;

Event record() {
  hipEvent_t handle = nullptr;
  require(hipEventCreate(&handle), "creating an event");
  Event event(handle);
  require(hipEventRecord(handle, thread_stream()), "recording an event");
  return event;
}

float ms_between(const Event& start, const Event& stop) {
  float ms = 0;
  require(hipEventSynchronize(stop.get()), "running the kernel");
  require(hipEventElapsedTime(&ms, start.get(), stop.get()), "reading an event");
  return ms;
}

// A rough time. The first launch loads the kernel's code, which cannot be done inside a capture.
Timing probe(const Launch& launch) {
  if (ck::Status status = launch(0); !status) return {status};
  const Event start = record();
  if (ck::Status status = launch(1); !status) return {status};
  return {{}, ms_between(start, record())};
}

ck::Status capture(const Launch& launch, int launches, Graph& graph) {
  require(hipStreamBeginCapture(thread_stream(), hipStreamCaptureModeGlobal), "starting a capture");
  ck::Status status;
  for (int i = 0; i < launches && status; ++i) status = launch(i);
  hipGraph_t captured = nullptr;
  const ck::Status ended = check(hipStreamEndCapture(thread_stream(), &captured), "graph capture");
  const Owned<hipGraph_t, hipGraphDestroy> owner(captured);
  if (!status || !ended) {
    static_cast<void>(hipGetLastError());
    return status ? ended : status;
  }
  hipGraphExec_t executable = nullptr;
  require(hipGraphInstantiateWithFlags(&executable, captured, 0), "building a graph");
  graph.reset(executable);
  return {};
}

// The times of each graph's replays. The host does not wait between them, so the device never
// idles.
std::vector<std::vector<float>> replay(std::span<const Graph> graphs, int rounds,
                                       const DeviceBuffer& eviction) {
  std::vector<std::tuple<std::size_t, Event, Event>> replays;  // A graph, its start and its end.
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t turn = 0; turn < graphs.size(); ++turn) {
      // There and back again, so that none always follows the same one.
      const std::size_t i = round % 2 == 0 ? turn : graphs.size() - 1 - turn;
      if (!graphs[i]) continue;
      if (eviction.size() != 0) {
        require(hipMemsetAsync(eviction.data(), 0, eviction.size(), thread_stream()),
                "clearing the cache");
      }
      Event start = record();
      require(hipGraphLaunch(graphs[i].get(), thread_stream()), "launching a graph");
      replays.emplace_back(i, std::move(start), record());
    }
  }
  std::vector<std::vector<float>> times(graphs.size());
  for (const auto& [i, start, stop] : replays) times[i].push_back(ms_between(start, stop));
  return times;
}

}  // namespace

Timing timing_of(std::vector<float> replays, int launches) {
  std::sort(replays.begin(), replays.end());
  const std::size_t count = replays.size();
  const double median = replays[count / 2];
  Timing timing{{}, median / launches};
  if (count >= 3 && median > 0) {
    timing.spread = (replays[count - 1 - count / 4] - replays[count / 4]) / median;
  }
  return timing;
}

double Timer::bytes_for(const Problem& problem, const TimerOptions& options) {
  return copies_for(problem, options) * static_cast<double>(extents_of(problem).bytes()) +
         static_cast<double>(rotation_bytes(options));
}

Timer::Timer(const Problem& problem, const TimerOptions& options)
    : options_(options),
      copies_(copies_for(problem, options)),
      operands_(problem, InputValues(problem, {.a = normal()}), copies_) {
  operands_.reset_output();
  const std::size_t target = rotation_bytes(options);
  if (copies_ * touched_bytes(problem) < static_cast<double>(target)) {
    eviction_ = DeviceBuffer(target);
  }
}

std::vector<Timing> Timer::measure(std::span<const Kernel> kernels, Effort effort) {
  std::size_t workspace = 0;
  for (const Kernel& kernel : kernels) workspace = std::max(workspace, kernel.workspace_bytes);
  if (workspace_.size() < workspace) workspace_ = DeviceBuffer(workspace);
  const auto launch_of = [this](const Kernel& kernel) -> Launch {
    return [&, this](int index) {
      Operands operands = operands_.at(index % copies_);
      operands.workspace = workspace_.data();
      operands.workspace_bytes = kernel.workspace_bytes;
      return kernel.launch(operands);
    };
  };

  std::vector<Timing> timings;
  double fastest = INFINITY;
  for (const Kernel& kernel : kernels) {
    timings.push_back(probe(launch_of(kernel)));
    if (timings.back().status) fastest = std::min(fastest, std::max(timings.back().ms, 1e-3));
  }
  if (std::isinf(fastest)) return timings;

  // Whole turns of the ring, so that a replay starts on the copy that was used longest ago.
  const int wanted = static_cast<int>(std::ceil(replay_ms / fastest));
  const int launches = std::min(ceil_div(wanted, copies_), most_launches / copies_) * copies_;
  std::vector<Graph> graphs(kernels.size());
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    if (timings[i].status) timings[i].status = capture(launch_of(kernels[i]), launches, graphs[i]);
  }

  // A kernel that runs for milliseconds needs fewer replays for the same precision.
  const auto rounds_in = [&](double budget_ms, double least, double most) {
    return static_cast<int>(std::clamp(budget_ms / (fastest * launches), least, most)) | 1;
  };
  const bool report = effort == Effort::report;
  const int warmup = options_.warmup.value_or(report ? rounds_in(5, 1, 5) : 1);
  const int timed =
      options_.iterations.value_or(report ? rounds_in(25, 5, 21) : rounds_in(8, 1, 3));
  std::vector<std::vector<float>> times = replay(graphs, warmup + timed, eviction_);

  for (std::size_t i = 0; i < kernels.size(); ++i) {
    timings[i].ms = 0;
    if (graphs[i]) timings[i] = timing_of({times[i].begin() + warmup, times[i].end()}, launches);
  }
  return timings;
}

}  // namespace profiler
