#include "support.hpp"

#include <cmath>
#include <stdexcept>
#include <tuple>

namespace profiler::selftest {

void DeviceTest::SetUp() {
  // These tests keep to the package's kernels, and must not compile any by accident.
  runtime::configure({.compiler = "/bin/false", .cache = CK_TEST_CACHE});
  int count = 0;
  if (!emulated && (hipGetDeviceCount(&count) != hipSuccess || count == 0)) {
    GTEST_SKIP() << "there is no GPU";
  }
  if (emulated) use_device(0);
}

testing::AssertionResult contains(const std::string& text, std::string_view part) {
  if (text.contains(part)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << '"' << text << "\" does not say \"" << part << '"';
}

testing::AssertionResult succeeds(const ck::Status& status) {
  return status ? testing::AssertionSuccess() : testing::AssertionFailure() << status.message();
}

testing::AssertionResult is_right(const Case& any, Fit fit) {
  const std::string fault = fault_in(any, fit);
  if (fault.empty()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << fault << "\n" << describe(any);
}

Captured::Captured(const std::function<ck::Status()>& launch) {
  hipGraph_t graph = nullptr;
  hipGraphExec_t executable = nullptr;
  require(hipStreamBeginCapture(thread_stream(), hipStreamCaptureModeGlobal), "starting a capture");
  const ck::Status status = launch();
  require(hipStreamEndCapture(thread_stream(), &graph), "ending a capture");
  graph_.reset(graph);
  if (!status) throw std::runtime_error(status.message());
  require(hipGraphInstantiateWithFlags(&executable, graph, 0), "instantiating a graph");
  executable_.reset(executable);
}

void Captured::replay() const {
  require(hipGraphLaunch(executable_.get(), thread_stream()), "replaying a graph");
}

std::size_t Captured::launches() const {
  std::size_t count = 0;
#if defined(CK_BACKEND_EMU)
  count = graph_->size();
#elif defined(CK_BACKEND_CUDA)
  require(cudaGraphGetNodes(graph(), nullptr, &count), "counting a graph's nodes");
#else
  require(hipGraphGetNodes(graph(), nullptr, &count), "counting a graph's nodes");
#endif
  return count;
}

Case list_of(const std::vector<int>& rows) {
  Case list = as_list(packed(DataType::f16, 1, 64, 64), static_cast<int>(rows.size()));
  for (std::size_t i = 0; i < rows.size(); ++i) list.gemms()[i].m = rows[i];
  return list;
}

Case fused_as(const Case& problem, std::string_view table) {
  return with_epilogue(problem, runtime::key_named(table).value(), 2);
}

Case interpreted(Case problem) {
  problem.interpreted = true;
  return problem;
}

std::vector<Subject> subjects_of(const Key& table) {
  std::vector<Subject> subjects;
  for (const GemmInstance& one : runtime::instances(table)) subjects.push_back({&one, table});
  return subjects;
}

std::vector<Subject> subjects_here() {
  std::vector<Subject> subjects;
  for (const Key& table : tables_here()) {
    std::ranges::copy(subjects_of(table), std::back_inserter(subjects));
  }
  return subjects;
}

std::vector<const GemmInstance*> instances_here(DataType input) {
  std::vector<const GemmInstance*> instances;
  for (const Key& key : tables_here()) {
    if (!is_plain(key) || key.signature.input != input) continue;
    for (const GemmInstance& instance : runtime::instances(key)) instances.push_back(&instance);
  }
  return instances;
}

const GemmInstance& smallest_instance(DataType input, bool aligned, int layout) {
  const auto rank = [aligned](const GemmInstance& instance) {
    const ck::GemmConfig& config = instance.plan.config;
    return std::tuple(config.precision, config.aligned != aligned,
                      config.tile.m * config.tile.n * config.tile.k);
  };
  const auto table = runtime::instances({{input, a_order(layout), b_order(layout)}});
  return *std::ranges::min_element(table, {}, rank);
}

Values inexact_values(DataType type, std::int64_t elements, int seed) {
  Values values(elements * parts_of(type));
  const double reach = is_integer(type) ? 100 : 1;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto bits = static_cast<std::int64_t>(scramble(scramble(seed) + i));
    values[i] = static_cast<double>(bits) * 0x1p-63 * reach;
    if (is_integer(type)) values[i] = std::round(values[i]);
  }
  return rounded_to(type, values);
}

GemmValues inexact_values(const Case& gemm) {
  const GemmProblem& p = gemm.gemm();
  const int seed = 8 * gemm.data_seed;
  GemmValues values{inexact_values(p.type_a(), p.batch * p.m * p.k, seed),
                    inexact_values(p.type_b(), p.batch_of_b() * p.k * p.n, seed + 1)};
  if (p.reads_c()) values.c = inexact_values(p.output, p.batch * p.m * p.n, seed + 2);
  for (int i = 0; i < p.extra_count; ++i) {
    values.extras[i] =
        inexact_values(p.extras[i].type, std::ssize(offsets_of_extra(p, i)), seed + 3 + i);
  }
  values.expert_rows = gemm.expert_rows;
  return values;
}

Values output_of(const Case& gemm, const GemmValues& values) {
  const Trial trial(gemm, values);
  if (const ck::Status status = trial.launch(); !status) throw std::runtime_error(status.message());
  return trial.output();
}

bool accepts(const GemmInstance& instance, const Case& problem) {
  alignas(256) static std::byte base[256];
  const ck::detail::GemmCall call{problem.gemm(), base + problem.shifts[0].a,
                                  base + problem.shifts[0].b};
  return instance.refusal(canonical(call), current_device().target) == nullptr;
}

void for_each_device(const std::function<void()>& body) {
  for (int index = 0; index < device_count(); ++index) {
    SCOPED_TRACE(use_device(index).chip);
    body();
  }
}

void for_each_kernel(const Case& problem, const std::function<void(const Case&)>& body) {
  const auto run = [&](Case variant, const GemmInstance* instance) {
    if (instance != nullptr && !accepts(*instance, variant)) return false;
    variant.instance = instance;
    SCOPED_TRACE(describe(variant));
    body(variant);
    return true;
  };
  for_each_device([&] {
    run(problem, nullptr);
    for (const GemmInstance& instance : table_for(problem)) {
      if (!run(problem, &instance)) run(with_aligned_inputs(problem), &instance);
    }
  });
}

void expect_right_everywhere(const Case& problem, Fit fit) {
  for_each_kernel(problem, [fit](const Case& one) { EXPECT_EQ(fault_in(one, fit), ""); });
}

void expect_everywhere(const Case& problem, const GemmValues& values, const Values& expected) {
  for_each_kernel(problem, [&](const Case& one) { expect_result(one, values, expected); });
}

void expect_result(const Case& problem, const GemmValues& values, const Values& expected) {
  const Trial trial(problem, values);
  ASSERT_TRUE(succeeds(trial.launch()));
  EXPECT_EQ(trial.output(), expected);  // As given, where difference() would round it first.
  EXPECT_EQ(trial.difference(expected), "");
}

void expect_right_on_random_cases(const Subject& subject, int count, std::uint64_t seed) {
  for (int index = 0; index < count; ++index) {
    Draws draws(seed, index);
    ASSERT_TRUE(is_right(draw_for(subject, draws)));
  }
}

}  // namespace profiler::selftest
