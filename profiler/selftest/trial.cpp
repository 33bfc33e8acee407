#include "selftest/trial.hpp"

#include <cmath>
#include <stdexcept>

#include "harness/exactness.hpp"
#include "selftest/plain_loops.hpp"

namespace profiler::selftest {
namespace {

std::int64_t workspace_words(const GemmCase& gemm, const void* a, const void* b) {
  const ck::detail::GemmCall query{
      .problem = gemm.problem, .a = a, .b = b, .split_k = gemm.split_k};
  const std::size_t bytes =
      gemm.workspace_slices == as_queried
          ? best_workspace_bytes(built_instances(gemm.problem.signature()), query)
          : workspace_bytes(gemm.problem, gemm.workspace_slices);
  return static_cast<std::int64_t>(bytes / 4);
}

Offsets first_and_last(std::int64_t count) {
  return count == 0 ? Offsets{} : Offsets{0, count - 1};
}

Offsets offsets_of_c(const GemmCase& gemm) {
  const GemmProblem& p = gemm.problem;
  return gemm.in_place ? Offsets{} : offsets_of(p.c, p.batch, p.m, p.n);
}

std::string run(const GemmCase& gemm, Fit fit) {
  const GemmValues values = random_values(gemm.problem, gemm.data_seed);
  const GemmTrial trial(gemm, values, fit);
  if (const ck::Status status = trial.launch(); !status) return status.message();
  return trial.difference(plain_gemm(gemm.problem, values));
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
  return device_may_round_exact_sums(p.input) ? 0x1p-21 * std::pow(p.k, 1.5) : 0;
}

GemmTrial::GemmTrial(const GemmCase& gemm, const GemmValues& values, Fit fit)
    : call{gemm.problem},
      instance_(gemm.instance),
      a_(call.problem.input,
         offsets_of(call.problem.a, call.problem.batch, call.problem.m, call.problem.k),
         gemm.shifts.a, fit),
      b_(call.problem.input,
         offsets_of(call.problem.b, call.problem.batch, call.problem.k, call.problem.n),
         gemm.shifts.b, fit),
      c_(call.problem.output, offsets_of_c(gemm), gemm.shifts.c, fit),
      d_(call.problem.output,
         offsets_of(call.problem.d, call.problem.batch, call.problem.m, call.problem.n),
         gemm.shifts.d, fit),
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
  write(values);
}

void GemmTrial::write(const GemmValues& values) {
  a_.write(values.a);
  b_.write(values.b);
  const bool in_place = call.c == call.d;
  (in_place ? d_ : c_).write(values.c);
  if (!in_place) d_.write({});
  workspace_.write({});
}

ck::Status GemmTrial::launch() const {
  if (instance_ != nullptr) return instance_->run(call);
  return run_best(built_instances(call.problem.signature()), call);
}

std::string GemmTrial::difference(const Values& expected) const {
  if (const std::string fault = d_.difference(expected, slack_for(call.problem)); !fault.empty())
    return "output: " + fault;
  const std::string fault = workspace_.broken_guard();
  return fault.empty() ? fault : "workspace: " + fault;
}

std::string fault_in(const Case& any, Fit fit) {
  try {
    return std::visit([fit](const auto& one) { return run(one, fit); }, any);
  } catch (const std::runtime_error& error) {
    return error.what();
  }
}

}  // namespace profiler::selftest
