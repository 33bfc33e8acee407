#include "selftest/trial.hpp"

#include <cmath>

#include "ck/host/list.hpp"

namespace profiler::selftest {
namespace {

using ck::detail::GemmCall, ck::detail::ListCall;

// Each step of a formula rounds, and adds at most 1 or shrinks. An activation is good to 1e-6,
// but for GELU's tanh form.
double slack_of_fusion(const Formula& formula, const Values& expected) {
  double largest = 0;
  for (const double value : expected) largest = std::max(largest, std::abs(value));
  const bool by_tanh = formula.activation == Activation::fast_gelu;
  return 0x1p-20 * (ck::detail::max_extras + largest) + (by_tanh ? fast_gelu_error : 0);
}

std::string fault_in_permute(const Case& permute, Fit fit) {
  const PermuteProblem& p = *permute.permute();
  const Values values = random_values(p, permute.data_seed);
  DeviceTensor in(p.type, offsets_of(p.rank, p.lengths, p.in_strides), permute.shifts[0].a, fit);
  DeviceTensor out(p.type, offsets_of(p.rank, p.lengths, p.out_strides), permute.shifts[0].d, fit);
  in.write(values);
  out.write({});
  const DeviceTensor& result = permute.in_place ? in : out;
  const ck::Status status = permute.run_permute({p, in.data(), result.data(), thread_stream()});
  return status ? result.difference(plain_permute(p, values)) : status.message();
}

}  // namespace

// A unit in the last place at each of K steps, on sums that grow as the root of K.
double slack_for(const GemmProblem& p) {
  const double largest_product = is_integer(p.type_a()) || is_integer(p.type_b()) ? 128 : 1;
  return device_may_round_exact_sums(p.input) ? 0x1p-21 * std::pow(p.k, 1.5) * largest_product : 0;
}

GemmValues values_of(const Case& any, int index) {
  GemmValues values = random_values(any.gemms()[index], any.data_seed + index);
  values.expert_rows = any.expert_rows;
  return values;
}

Trial::Trial(const Case& any, Fit fit) : Trial(any, values_of(any), fit) {
  for (int i = 1; i < std::ssize(calls_); ++i) write(values_of(any, i), i);
}

Trial::Trial(const Case& gemm, const GemmValues& values, Fit fit) : case_(gemm) {
  for (std::size_t i = 0; i < gemm.shifts.size(); ++i)
    add_gemm(gemm.gemms()[i], gemm.shifts[i], fit);
  // Of the workspace, only the first and the last word count as elements.
  if (const auto words = static_cast<std::int64_t>(needed_workspace() / 4); words != 0) {
    workspace_ = {DataType::f32, {0, words - 1}, 0, fit};
  }
  if (!gemm.is_list()) {
    call().workspace = workspace_.data();
    call().workspace_bytes = workspace_.size();
  }
  write(values);
}

void Trial::add_gemm(const GemmProblem& p, const Shifts& shifts, Fit fit) {
  const auto output = [&](const Storage& storage) {
    return offsets_of(storage, p.batch, p.m, p.n, p.outer_batch);
  };
  Tensors& x = tensors_.emplace_back(
      Tensors{{p.type_a(), offsets_of(p.a, p.batch, p.m, p.k, p.outer_batch), shifts.a, fit},
              {p.type_b(), offsets_of(p.b, p.batch_of_b(), p.k, p.n, p.outer_batch), shifts.b, fit},
              {p.output, case_.in_place ? Offsets{} : output(p.c), shifts.c, fit},
              {p.output, output(p.d), shifts.d, fit},
              {DataType::i32, offsets_of(1, {p.experts}, {1}), 0, fit}});
  GemmCall call{.problem = p,
                .a = x.a.data(),
                .b = x.b.data(),
                .c = (case_.in_place ? x.d : x.c).data(),
                .d = x.d.data(),
                .split_k = case_.is_list() ? 1 : case_.split_k,
                .stream = thread_stream(),
                .functor = &case_.formula,
                .expert_rows = reinterpret_cast<const std::int32_t*>(x.expert_rows.data())};
  for (int i = 0; i < p.extra_count; ++i) {
    x.extras.emplace_back(p.extras[i].type, offsets_of_extra(p, i), shifts.extras[i], fit);
    call.extras[i] = x.extras.back().data();
  }
  calls_.push_back(call);
}

// An interpreted kernel has an instance for each output type, and they all have one name.
std::span<const GemmInstance> Trial::candidates() const {
  if (case_.instance == nullptr) return table_for(case_);
  if (!case_.interpreted) return {case_.instance, 1};
  return {std::ranges::find(table_for(case_), case_.instance->name(), &GemmInstance::name), 1};
}

std::size_t Trial::needed_workspace() const {
  if (case_.is_list()) return ListCall{calls_, case_.split_k}.needed_bytes();
  if (case_.workspace_slices == as_queried) return best_workspace_bytes(candidates(), call());
  return workspace_bytes(case_.gemm(), case_.workspace_slices);
}

void Trial::write(const GemmValues& values, int index) {
  Tensors& x = tensors_[index];
  x.values = values;
  x.a.write(values.a);
  x.b.write(values.b);
  x.c.write(values.c);
  x.d.write(case_.in_place ? values.c : Values{});
  for (std::size_t i = 0; i < x.extras.size(); ++i) x.extras[i].write(values.extras[i]);
  x.expert_rows.write({values.expert_rows.begin(), values.expert_rows.end()});
  workspace_.write({});
}

ck::Status Trial::launch() const {
  if (case_.is_list()) {
    return run_best(candidates(), ListCall{calls_, case_.split_k, workspace_.data(),
                                           workspace_.size(), thread_stream()});
  }
  return case_.instance != nullptr ? candidates()[0].run(call()) : run_best(candidates(), call());
}

std::string Trial::difference() const {
  for (int i = 0; i < std::ssize(calls_); ++i) {
    std::string fault =
        difference(plain_gemm(case_.gemms()[i], tensors_[i].values, case_.formula), i);
    if (!fault.empty())
      return case_.is_list() ? "problem " + std::to_string(i) + ", " + fault : fault;
  }
  return {};
}

std::string Trial::difference(const Values& expected, int index) const {
  const GemmProblem& p = calls_[index].problem;
  const double slack = slack_for(p) + (p.fused ? slack_of_fusion(case_.formula, expected) : 0);
  // Rows that no expert has must keep their C.
  Values whole = case_.in_place && p.experts != 0 ? tensors_[index].values.c : Values{};
  whole.resize(std::max(whole.size(), expected.size()));
  std::ranges::copy(expected, whole.begin());
  if (const std::string fault = tensors_[index].d.difference(whole, slack); !fault.empty()) {
    return "output: " + fault;
  }
  const std::string fault = workspace_.broken_guard();
  return fault.empty() ? fault : "workspace: " + fault;
}

std::string fault_in(const Case& any, Fit fit) try {
  if (any.is_permute()) return fault_in_permute(any, fit);
  const Trial trial(any, fit);
  const ck::Status status = trial.launch();
  return status ? trial.difference() : status.message();
} catch (const std::runtime_error& error) {
  return error.what();
}

}  // namespace profiler::selftest
