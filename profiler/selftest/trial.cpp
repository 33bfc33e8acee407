#include "selftest/trial.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "harness/estimate.hpp"
#include "harness/exactness.hpp"
#include "harness/numbers.hpp"
#include "selftest/plain_loops.hpp"

namespace profiler::selftest {
namespace {

std::span<const GemmInstance> candidates(const GemmInstance* pinned, const GemmProblem& problem,
                                         bool in_list = false) {
  if (pinned != nullptr) return {pinned, 1};
  return built_instances(problem, ck::detail::current_device().target, in_list);
}

std::int64_t workspace_words(const GemmCase& gemm, const void* a, const void* b) {
  const ck::detail::GemmCall query{
      .problem = gemm.problem, .a = a, .b = b, .split_k = gemm.split_k};
  const std::size_t bytes =
      gemm.workspace_slices == as_queried
          ? best_workspace_bytes(candidates(gemm.instance, gemm.problem), query)
          : workspace_bytes(gemm.problem, gemm.workspace_slices);
  return static_cast<std::int64_t>(bytes / 4);
}

std::int64_t workspace_bytes_of(const ListCase& list) {
  std::vector<ck::detail::GemmCall> calls;
  calls.reserve(list.gemms.size());
  for (const GemmCase& gemm : list.gemms) calls.push_back({gemm.problem});
  return static_cast<std::int64_t>(ck::detail::ListCall{calls, list.split_k}.needed_bytes());
}

std::string fault_around(const DeviceTensor& workspace) {
  const std::string fault = workspace.broken_guard();
  return fault.empty() ? fault : "workspace: " + fault;
}

// Each step of a recipe rounds, and adds at most 1 or shrinks. An activation is good to 1e-6,
// but for GELU's tanh form.
double slack_of_fusion(const Recipe& recipe, const Values& expected) {
  double largest = 0;
  for (const double value : expected) largest = std::max(largest, std::abs(value));
  const bool by_tanh = recipe.activation == ck::detail::Activation::fast_gelu;
  return 0x1p-20 * (ck::detail::max_extras + largest) + (by_tanh ? fast_gelu_error : 0);
}

Offsets first_and_last(std::int64_t count) {
  return count == 0 ? Offsets{} : Offsets{0, count - 1};
}

Offsets offsets_of_c(const GemmCase& gemm) {
  const GemmProblem& p = gemm.problem;
  return gemm.in_place ? Offsets{} : offsets_of(p.c, p.batch, p.m, p.n, p.outer_batch);
}

std::string run(const GemmCase& gemm, Fit fit) {
  const GemmValues values = values_of(gemm);
  const GemmTrial trial(gemm, values, fit);
  if (const ck::Status status = trial.launch(); !status) return status.message();
  return trial.difference(plain_gemm(gemm.problem, values, gemm.recipe));
}

std::string run(const ListCase& list, Fit fit) {
  const ListTrial trial(list, fit);
  const ck::Status status = trial.launch();
  return status ? trial.difference() : status.message();
}

std::string run(const PermuteCase& permute, Fit fit) {
  const PermuteProblem& p = permute.problem;
  const Values values = random_values(p, permute.data_seed);
  DeviceTensor in(p.type, offsets_of(p.rank, p.lengths, p.in_strides), permute.in_shift, fit);
  DeviceTensor out(p.type, offsets_of(p.rank, p.lengths, p.out_strides), permute.out_shift, fit);
  in.write(values);
  out.write({});
  const DeviceTensor& result = permute.in_place ? in : out;
  const ck::Status status = permute.run({p, in.data(), result.data(), thread_stream()});
  return status ? result.difference(plain_permute(p, values)) : status.message();
}

}  // namespace

// A unit in the last place at each of K steps, on sums that grow as the root of K.
double slack_for(const GemmProblem& p) {
  const double largest_product = is_integer(p.type_a()) || is_integer(p.type_b()) ? 128 : 1;
  return device_may_round_exact_sums(p.input) ? 0x1p-21 * std::pow(p.k, 1.5) * largest_product : 0;
}

GemmValues values_of(const GemmCase& gemm) {
  GemmValues values = random_values(gemm.problem, gemm.data_seed);
  values.expert_rows = gemm.expert_rows;
  return values;
}

GemmTrial::GemmTrial(const GemmCase& gemm, const GemmValues& values, Fit fit)
    : call{gemm.problem},
      instance_(gemm.instance),
      recipe_(gemm.recipe),
      a_(call.problem.type_a(),
         offsets_of(call.problem.a, call.problem.batch, call.problem.m, call.problem.k,
                    call.problem.outer_batch),
         gemm.shifts.a, fit),
      b_(call.problem.type_b(),
         offsets_of(call.problem.b, call.problem.batch_of_b(), call.problem.k, call.problem.n,
                    call.problem.outer_batch),
         gemm.shifts.b, fit),
      c_(call.problem.output, offsets_of_c(gemm), gemm.shifts.c, fit),
      d_(call.problem.output,
         offsets_of(call.problem.d, call.problem.batch, call.problem.m, call.problem.n,
                    call.problem.outer_batch),
         gemm.shifts.d, fit),
      expert_rows_(DataType::i32, offsets_of(1, {call.problem.experts}, {1}), 0, fit),
      workspace_(DataType::f32, first_and_last(workspace_words(gemm, a_.data(), b_.data())), 0,
                 fit) {
  call.a = a_.data();
  call.b = b_.data();
  call.c = gemm.in_place ? d_.data() : c_.data();
  call.d = d_.data();
  call.split_k = gemm.split_k;
  call.workspace = workspace_.data();
  call.workspace_bytes = 4 * workspace_words(gemm, a_.data(), b_.data());
  call.stream = thread_stream();
  call.functor = &recipe_;
  call.expert_rows = reinterpret_cast<const std::int32_t*>(expert_rows_.data());
  for (int i = 0; i < call.problem.extra_count; ++i) {
    extras_.emplace_back(call.problem.extras[i].type, offsets_of_extra(call.problem, i),
                         gemm.shifts.extras[i], fit);
    call.extras[i] = extras_.back().data();
  }
  write(values);
}

void GemmTrial::write(const GemmValues& values) {
  a_.write(values.a);
  b_.write(values.b);
  const bool in_place = call.c == call.d;
  (in_place ? d_ : c_).write(values.c);
  if (!in_place) d_.write({});
  if (in_place && call.problem.experts != 0) first_output_ = values.c;
  for (std::size_t i = 0; i < extras_.size(); ++i) extras_[i].write(values.extras[i]);
  expert_rows_.write(values.expert_rows);
  workspace_.write({});
}

ck::Status GemmTrial::launch() const {
  if (instance_ != nullptr) return instance_->run(call);
  return run_best(candidates(nullptr, call.problem), call);
}

std::string GemmTrial::difference(const Values& expected) const {
  const double slack =
      slack_for(call.problem) + (call.problem.fused ? slack_of_fusion(recipe_, expected) : 0);
  Values whole = expected;
  for (std::size_t i = whole.size(); i < first_output_.size(); ++i)
    whole.push_back(first_output_[i]);
  const std::string fault = d_.difference(whole, slack);
  return fault.empty() ? fault_around(workspace_) : "output: " + fault;
}

ListTrial::ListTrial(ListCase list, Fit fit)
    : list_(std::move(list)),
      workspace_bytes_(workspace_bytes_of(list_)),
      workspace_(DataType::f32, first_and_last(workspace_bytes_ / 4), 0, fit) {
  for (GemmCase& gemm : list_.gemms) {
    gemm.workspace_slices = 1;  // None of its own.
    trials_.emplace_back(gemm, GemmValues{}, fit);
  }
  write(0);
}

void ListTrial::write(int round) {
  expected_.clear();
  for (std::size_t i = 0; i < trials_.size(); ++i) {
    const GemmCase& gemm = list_.gemms[i];
    const GemmValues values = random_values(gemm.problem, gemm.data_seed + round);
    trials_[i].write(values);
    expected_.push_back(plain_gemm(gemm.problem, values, gemm.recipe));
  }
  workspace_.write({});
}

ck::Status ListTrial::launch() const {
  std::vector<ck::detail::GemmCall> calls;
  calls.reserve(trials_.size());
  for (const GemmTrial& trial : trials_) calls.push_back(trial.call);
  const ck::detail::ListCall list{calls, list_.split_k, workspace_.data(),
                                  static_cast<std::size_t>(workspace_bytes_), thread_stream()};
  return run_best(candidates(list_.instance, calls.at(0).problem, true), list);
}

std::string ListTrial::difference() const {
  for (std::size_t i = 0; i < trials_.size(); ++i) {
    const std::string fault = trials_[i].difference(expected_[i]);
    if (!fault.empty()) return "problem " + std::to_string(i) + ", " + fault;
  }
  return fault_around(workspace_);
}

std::string fault_in(const Case& any, Fit fit) {
  try {
    return std::visit([fit](const auto& one) { return run(one, fit); }, any);
  } catch (const std::runtime_error& error) {
    return error.what();
  }
}

}  // namespace profiler::selftest
