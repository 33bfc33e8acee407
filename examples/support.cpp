#include "support.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdlib>
#include <string>

#include "ck/arch/emu/settings.hpp"
#include "failure.hpp"
#include "harness/fill.hpp"
#include "harness/fixture.hpp"
#include "harness/numbers.hpp"
#include "harness/timer.hpp"
#include "operation_output.hpp"
#include "text.hpp"

namespace example {
namespace {

using namespace profiler;

[[noreturn]] void quit(int status) {
  std::exit(status);  // NOLINT(concurrency-mt-unsafe): no other thread is at work.
}

[[noreturn]] void quit(int status, const std::string& cause) {
  std::fprintf(stderr, "%s\n", cause.c_str());
  quit(status);
}

Inputs inputs_for(std::int64_t init) {
  constexpr Inputs table[] = {{constant(1)},
                              {integers(-5, 5)},
                              {reals(-1, 1)},
                              {constant(1), integers(-5, 5)},
                              {integers(-5, 5), constant(1)},
                              {integers(-2, 2)}};
  return init >= 0 && init < std::ssize(table) ? table[init] : Inputs{reals(-0.1, 0.1)};
}

std::vector<std::byte> make_input(const Extent& extent, const Values& values) {
  std::vector<std::byte> bytes(extent.bytes());
  fill(bytes.data(), extent, values);
  return bytes;
}

// Of the kernel that took the problem: the config's own, or its unaligned twin.
std::string kernel_name(const ck::GemmConfig& config, const GemmProblem& p) {
  const ck::detail::Target target = ck::detail::current_device().target;
  ck::detail::GemmInstance instance{make_plan(config, p.signature(), target), nullptr};
  if (instance.refusal({.problem = p}, target) != nullptr) instance.plan.config.aligned = false;
  return instance.name();
}

}  // namespace

void check(hipError_t error) {
  if (error != hipSuccess) quit(1, hipGetErrorString(error));
}

void check(const ck::Status& status) {
  if (!status) quit(1, status.message());
}

DeviceCopy copy_to_device(const std::vector<std::byte>& host) {
  void* device = nullptr;
  check(hipMalloc(&device, host.size()));
  check(hipMemcpy(device, host.data(), host.size(), hipMemcpyHostToDevice));
  return {device, [](void* memory) { check(hipFree(memory)); }};
}

// The arguments are a part of `ckProfiler gemm`'s, and so they are read by its parser.
void HostGemm::parse(int argc, char** argv, ck::detail::Signature signature) {
  std::vector<std::string> given = {"1", "2", "0", "3840", "4096", "4096", "-1", "-1", "-1"};
  if (argc != 1 && argc != 4 && argc != 10) {
    quit(2, fmt::format("usage: {} [verify init time [M N K StrideA StrideB StrideC]]\n"
                        "  verify   0 no, 1 yes\n"
                        "  init     0 ones, 1 integers, 2 reals\n"
                        "  time     0 no, 1 yes, or the number of timed runs\n"
                        "  strides  in elements; -1 is packed\n"
                        "The defaults are {}.",
                        argv[0], fmt::join(given, " ")));
  }
  std::copy(argv + 1, argv + argc, given.begin());
  std::vector<std::string> words = {"gemm",   "0",      std::to_string(layout_code(signature)),
                                    given[0], given[1], "0"};
  words.insert(words.end(), given.begin() + 2, given.end());
  const Request request = parse_operation(words);
  const std::int64_t runs = std::stoll(given[2]);
  if (runs < 0 || runs > 1'000'000) throw UsageError("gemm: time must be from 0 to 1000000");

  problem_ = request.problem;
  auto& p = std::get<GemmProblem>(problem_.what);
  p.input = p.output = signature.input;
  p.wraps = false;  // The positional commands wrap an int8 output, but ck::gemm saturates it.
  inputs_ = inputs_for(std::stoll(given[1]));
  verify_ = request.verify;
  runs_ = static_cast<int>(runs);
}

HostGemm::HostGemm(int argc, char** argv, ck::detail::Signature signature) try {
  make_failed_writes_throw();
  parse(argc, argv, signature);
  check(ck::detail::current_device().status);
  const Extents extents = extents_of(problem_);
  std::size_t free = 0;
  std::size_t total = 0;
  check(hipMemGetInfo(&free, &total));
  // One copy for the host, one for the device, and one to time or to check with.
  if (extents.bytes() > free / 3) quit(2, "the problem is too large for this device's memory");

  const auto& p = std::get<GemmProblem>(problem_.what);
  std::tie(m, n, k, lda, ldb, ldc) = std::tie(p.m, p.n, p.k, p.a.ld, p.b.ld, p.d.ld);
  const InputValues values(problem_, inputs_);
  a = make_input(extents.a, values.a);
  b = make_input(extents.b, values.b);
  c.assign(extents.d.bytes(), std::byte{poison_of(p.output)});
  sample_ = choose_sample(problem_);
  ck::detail::emu::settings.sample = sample_;
  fmt::print("{}", tensor_lines(problem_, Format::gemm));
} catch (const std::exception& error) {
  quit(report_failure(error));
}

double HostGemm::time(const Launch& launch) const {
  if (runs_ == 0 || c.empty()) return 0;
  const Kernel kernel{[&](const Operands& x) { return launch(x.a, x.b, x.d, x.stream); }};
  if (ck::detail::emulated) {
    const Outcome outcome = Fixture(problem_, {.verify = false, .sample = sample_}).run(kernel);
    if (!outcome.ok()) quit(1, outcome.message);
    return outcome.host_ms;
  }
  TimerOptions options;
  if (runs_ > 1) options.iterations = runs_;
  const Timing timing = Timer(problem_, options).measure({&kernel, 1}, Timer::Effort::report)[0];
  check(timing.status);
  return timing.ms;
}

int HostGemm::report(const ck::GemmConfig& config, const Launch& launch) const try {
  std::string name = kernel_name(config, std::get<GemmProblem>(problem_.what));
  if (ck::detail::emulated) {
    name += fmt::format(" ({})", emulation_text(emulated_share()));
    fmt::print("Running on {}: {}. A time is the host's, from one run.\n",
               ck::detail::current_device().product,
               sample_.empty() ? "all of the output"
                               : fmt::format("{} windows of the output, each over the whole of K",
                                             sample_.size()));
  }
  fmt::print("Perf: {}, {}\n", rates_text(problem_, time(launch)), name);
  if (!verify_) return 0;
  fmt::print("Running verification on CPU.\n");
  check(expect(problem_, InputValues(problem_, inputs_), sample_).check(c.data()));
  fmt::print("The result is right.\n");
  if (!sample_.empty()) {
    fmt::print("Sampled: {}\n", sample_text(share_of_output(problem_, sample_)));
  }
  return 0;
} catch (const std::exception& error) {
  return report_failure(error);
}

}  // namespace example
