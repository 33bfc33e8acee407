// Writes random problems in every format, adds noise, and must get the same problems back. Only a
// file that was also damaged may be refused, and no file may give a problem that it does not hold.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <random>

#include "support.hpp"

namespace profiler {
namespace {

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}
  int from(int least, int most) { return least + static_cast<int>(engine_() % (most - least + 1)); }
  bool one_in(int count) { return from(1, count) == 1; }
  std::string pick(const Texts& texts) { return texts[engine_() % texts.size()]; }

 private:
  std::mt19937 engine_;
};

struct TypeNames {
  DataType type;
  const char *blas, *torch, *tunable_op, *tensile;
};
constexpr TypeNames all_types[] = {{DataType::f32, "f32_r", "torch.float32", "float", "S"},
                                   {DataType::f16, "f16_r", "torch.float16", "Half", "H"},
                                   {DataType::bf16, "bf16_r", "torch.bfloat16", "BFloat16", "B"},
                                   {DataType::f64, "f64_r", "torch.float64", "double", "D"}};

// A problem in BLAS's terms. A format first resets whatever it cannot say.
struct Call {
  TypeNames type;
  int m, n, k, batch, padding;
  bool trans_a, trans_b, row_major_output, bias, relu;
  int alpha, calls;
  bool mx = false;  // A and B are MXFP4, and only the output has the type.

  [[nodiscard]] DataType input() const { return mx ? DataType::e2m1 : type.type; }

  [[nodiscard]] int lda() const { return (trans_a ? k : m) + padding; }
  [[nodiscard]] int ldb() const { return (trans_b ? n : k) + padding; }
  [[nodiscard]] int ldc() const { return (row_major_output ? n : m) + padding; }
  [[nodiscard]] const char* compute_type() const {
    return type.type == DataType::f64 ? "f64_r" : "f32_r";
  }

  void make_linear_layer() {
    trans_a = row_major_output = true;
    trans_b = relu = mx = false;
    padding = 0;
    alpha = calls = 1;
  }

  [[nodiscard]] std::string expected() const {
    return fmt::format(
        "{14}>{0} {1}{2}{3} {4}{5}x{6}x{7}{8}{9} / {10} {11} {12} {13} {15}", info(type.type).name,
        trans_a ? 'R' : 'C', trans_b ? 'R' : 'C', row_major_output ? 'R' : 'C',
        batch > 1 ? fmt::format("{}*", batch) : "", m, n, k,
        bias ? fmt::format(" +{}{}", info(type.type).name, row_major_output ? '-' : '|') : "",
        relu ? " relu" : "", lda(), ldb(), ldc(), alpha, info(input()).name, mx ? "mx32" : "none");
  }
};

std::string found(Problem problem) {
  problem.calls = 1;
  const GemmProblem& p = problem.gemm();
  return fmt::format("{} / {} {} {} {} {}", summary(problem), p.a.ld, p.b.ld, p.d.ld, p.alpha.real,
                     scaling_text(p));
}

using Fields = std::vector<std::pair<std::string, std::string>>;

// Under the names that the libraries' YAML, their flags and CSV share.
Fields blas_fields(const Call& call) {
  const auto text = [](int number) { return std::to_string(number); };
  Fields fields{{"transA", call.trans_a ? "T" : "N"},
                {"transB", call.trans_b ? "T" : "N"},
                {"m", text(call.m)},
                {"n", text(call.n)},
                {"k", text(call.k)},
                {"alpha", text(call.alpha)},
                {"batch_count", text(call.batch)},
                {"lda", text(call.lda())},
                {"ldb", text(call.ldb())},
                {"ldc", text(call.ldc())},
                {"ldd", text(call.ldc())},
                {"compute_type", call.compute_type()}};
  for (const char* key : {"a_type", "b_type"})
    fields.emplace_back(key, call.mx ? "f4_r" : call.type.blas);
  for (const char* key : {"c_type", "d_type"}) fields.emplace_back(key, call.type.blas);
  if (call.mx) fields.insert(fields.end(), {{"scaleA", "3"}, {"scaleB", "3"}});
  if (call.bias) fields.emplace_back("bias_vector", "1");
  if (call.relu) fields.emplace_back("activation_type", "relu");
  return fields;
}

// The pattern's {0} is each field's name, and {1} its value.
std::string joined(const Fields& fields, const char* pattern, std::string_view separator) {
  std::string text;
  for (const auto& [name, value] : fields) {
    text.append(text.empty() ? "" : separator) += fmt::format(fmt::runtime(pattern), name, value);
  }
  return text;
}

Texts csv(Call& call, Dice& dice) {
  Fields fields = blas_fields(call);
  if (call.mx && dice.one_in(2)) {
    std::erase_if(fields, [](const auto& field) { return field.first.starts_with("scale"); });
    fields.emplace_back("scaling", dice.pick({"mx32", "MX32"}));
  }
  fields.insert(fields.end(), {{"calls", fmt::format("{}.0", call.calls)},
                               {"name", dice.pick({"#3", "\"a, b; c\"", "fc 1"})},
                               {"time (us)", "1.5"}});
  if (!call.bias) fields.emplace_back("bias", dice.pick({"0.0", "False", "N", "no"}));
  std::rotate(fields.begin(), fields.end() - dice.from(0, 8), fields.end());
  if (fields.back().first == "name") fields.back().second = "last";
  const std::string separator = dice.pick({",", ";", "\t", ", "});
  return {joined(fields, "{0}", separator), joined(fields, "{1}", separator)};
}

Texts numpy(Call& call, Dice& dice) {
  call.make_linear_layer();
  call.type = all_types[1];
  call.bias = false;
  const std::string separator = dice.pick({",", " "});
  return {fmt::format("# batch{0}M{0}N{0}K", separator),
          fmt::format("{1:.18e}{0}{2:.18e}{0}{3:.18e}{0}{4:.18e}", separator, 1.0 * call.batch,
                      1.0 * call.m, 1.0 * call.n, 1.0 * call.k)};
}

Texts aiter(Call& call, Dice& /*dice*/) {
  call.make_linear_layer();
  return {"cu_num,B,M,N,K,bias,dtype,outdtype,scaleAB,splitK,kernelName",
          fmt::format("80,{0},{1},{2},{3},{4},{5},{5},False,2,k", call.batch, call.m, call.n,
                      call.k, call.bias ? "True" : "False", call.type.torch)};
}

Texts hipblaslt_bench(Call& call, Dice& dice) {
  call.calls = 1;
  return {"hipblaslt-bench " +
          joined(blas_fields(call), dice.one_in(2) ? "--{0} {1}" : "--{0}={1}", " ") +
          dice.pick({"", " --flush", " -i 20"})};
}

Texts rocblas_bench(Call& call, Dice& /*dice*/) {
  call.bias = call.relu = call.mx = false;
  call.calls = 1;
  Fields fields = blas_fields(call);
  fields[0].first = "transposeA";
  fields[1].first = "transposeB";
  return {"./rocblas-bench -f gemm_batched_ex " + joined(fields, "--{0} {1}", " ")};
}

Texts ck_profiler(Call& call, Dice& dice) {
  call.make_linear_layer();
  call.type = all_types[0];
  call.bias = false;
  return {fmt::format("{}batched_gemm 0 1 1 1 0 1 {} {} {} -1 -1 -1 -1 -1 -1 {}",
                      dice.pick({"", "bin/ckProfiler "}), call.m, call.n, call.k, call.batch)};
}

Texts hipblaslt_profile(Call& call, Dice& /*dice*/) {
  return {fmt::format("- {{ function: matmul, {}, call_count: {} }}",
                      joined(blas_fields(call), "{0}: {1}", ", "), call.calls)};
}

Texts rocblas_profile(Call& call, Dice& /*dice*/) {
  call.bias = call.relu = call.mx = false;
  return {fmt::format("- {{ rocblas_function: \"rocblas_gemm_batched_ex\", {}, call_count: {} }}",
                      joined(blas_fields(call), "{0}: '{1}'", ", "), call.calls)};
}

Texts bench_and_profile(Call& call, Dice& dice) {
  const int calls = call.calls;
  Texts lines(calls, rocblas_bench(call, dice)[0]);
  call.calls = calls;
  lines.push_back(rocblas_profile(call, dice)[0]);
  return lines;
}

Texts results(Call& call, Dice& /*dice*/) {
  call.calls = 1;
  const Fields fields = blas_fields(call);
  return {"[0]:" + joined(fields, "{0}", ",") + ",hipblaslt-Gflops,us",
          "    " + joined(fields, "{1}", ",") + ",9.5,10"};
}

Texts bench_and_results(Call& call, Dice& dice) {
  const Texts table = results(call, dice);
  return {hipblaslt_bench(call, dice)[0], table[0], table[1], "Winner:", table[0], table[1]};
}

Texts tunable_op(Call& call, Dice& dice) {
  call.bias = call.bias && call.batch == 1;
  call.relu = call.mx = false;
  call.alpha = call.calls = 1;
  const std::string ops{call.trans_a ? 't' : 'n', call.trans_b ? 't' : 'n'};
  return {fmt::format("Gemm{}TunableOp_{}_{}{},{}_{}_{}_{}{}_ld_{}_{}_{}{}",
                      call.batch > 1 ? "StridedBatched"
                      : call.bias    ? "AndBias"
                                     : "",
                      call.type.tunable_op, call.trans_a ? 'T' : 'N', call.trans_b ? 'T' : 'N', ops,
                      call.m, call.n, call.k,
                      call.batch > 1 ? fmt::format("_B_{}", call.batch) : "", call.lda(),
                      call.ldb(), call.ldc(), dice.pick({"", ",Default,0.25"}))};
}

Texts suite(Call& call, Dice& /*dice*/) {
  call.calls = 1;
  return {"---", "Tests:", "- function: matmul",
          "  arguments: [{" + joined(blas_fields(call), "{0}: {1}", ", ") + "}]"};
}

Texts tensile(Call& call, Dice& /*dice*/) {
  call.alpha = call.calls = 1;
  const std::string types = fmt::format(
      "{}{}", call.mx ? "F4, MXBlockA: 32, MXBlockB: 32, ComputeDataType: S, DestDataType: " : "",
      call.type.tensile);
  return {"---",
          "GlobalParameters: {DataInitTypeAlpha: 1, DataInitTypeBeta: 0}",
          "BenchmarkProblems:",
          fmt::format("- - {{DataType: {}, TransposeA: {}, TransposeB: {}, Batched: 1, UseBias: "
                      "{:d}, Activation: {}}}",
                      types, call.trans_a, call.trans_b, call.bias, call.relu),
          "  - BenchmarkFinalParameters:",
          "    - ActivationArgs: [[Enum: relu]]",
          fmt::format("    - ProblemSizes: [Exact: [{0}, {1}, {2}, {3}, {4}, {4}, {5}, {6}]]",
                      call.m, call.n, call.batch, call.k, call.ldc(), call.lda(), call.ldb())};
}

// What may stand around a format's lines: only comments, also an application's output and labels,
// or also counts.
enum class Noise : std::uint8_t { comments, output, counts };

struct Format {
  const char* name;
  Texts (*write)(Call&, Dice&);
  Noise noise;
};

const Texts labels = {"",
                      "3: ",
                      "[1,2]<stdout>:",
                      "[rank0]: ",
                      "web-1  | ",
                      "[pod/a/b] ",
                      "+ ",
                      "$ ",
                      "2025-03-04 05:06:07,123 ",
                      "\x1b[1;36m(Worker pid=7)\x1b[0m ",
                      "a/b.log:12:",
                      "    12\t",
                      " 40%|##   | 2/5\r",
                      "me@host:~$ "};
const Texts output = {"",
                      "  loss 0.25",
                      "Tests: 3 passed",
                      "{'step': 3}",
                      "it's done",
                      "- warming up",
                      "7, 8, 9",
                      "100%|#####| 5/5\r",
                      "\x1b[31mWARNING\x1b[0m: slow"};

// Gives a field a name that nobody knows, wraps a line of a log, or puts a number before a line.
void damage(std::string& line, Noise noise, Dice& dice) {
  const int length = static_cast<int>(line.size());
  const std::size_t space = line.find(' ', dice.from(length / 2, length));
  const std::size_t field = line.find("batch_count");
  if (field != std::string::npos && dice.one_in(3)) {
    line.replace(field, 5, "heads");
  } else if (noise != Noise::comments && space != std::string::npos && dice.one_in(2)) {
    line[space] = '\n';
  } else {
    line.insert(0, "5 ");
  }
}

class RoundTrip : public testing::TestWithParam<Format> {};

TEST_P(RoundTrip, GivesTheSameProblemsOrARefusal) {
  const Format& format = GetParam();
  for (unsigned seed = 0; seed < 200; ++seed) {
    Dice dice(seed);
    const std::string label = format.noise == Noise::comments ? "" : dice.pick(labels);
    const std::string ending = dice.pick({"\n", "\r\n"});
    const bool is_counted =
        format.noise == Noise::counts && dice.one_in(3) && !label.contains('\r');
    const bool is_damaged = dice.one_in(5);
    std::map<std::string, std::int64_t> expected, got;
    Texts lines;
    for (int i = dice.from(1, 4); i > 0; --i) {
      Call call{all_types[dice.from(0, 3)],
                dice.from(1, 999),
                dice.from(1, 999),
                dice.from(1, 999),
                dice.from(1, 3),
                dice.from(0, 1),
                dice.one_in(2),
                dice.one_in(2),
                false,
                dice.one_in(2),
                dice.one_in(2),
                dice.from(1, 3),
                dice.from(1, 3)};
      call.mx = call.type.type != DataType::f64 && dice.one_in(4);
      const int count = is_counted ? dice.from(1, 200) : 1;
      for (const std::string& line : format.write(call, dice)) {
        lines.push_back((is_counted ? fmt::format("{:7} ", count) : "").append(label) += line);
      }
      if (is_damaged && dice.one_in(2)) damage(lines.back(), format.noise, dice);
      expected[call.expected()] += call.calls * count;
      lines.push_back(format.noise == Noise::comments ? dice.pick({"", "# a remark"})
                                                      : label + dice.pick(output));
    }
    std::string text;
    for (const std::string& line : lines) text.append(line) += ending;

    SCOPED_TRACE(fmt::format("seed {}:\n{}", seed, text));
    const List list = parse(text);
    for (const Problem& problem : list.problems) got[found(problem)] += problem.calls;
    ASSERT_TRUE(is_damaged || says(list.errors, {})) << list.errors[0].cause;
    if (list.errors.empty()) {
      ASSERT_EQ(got, expected);
    }
    for (const auto& [problem, calls] : got) ASSERT_TRUE(expected.contains(problem)) << problem;
  }
}

INSTANTIATE_TEST_SUITE_P(
    Formats, RoundTrip,
    testing::Values(Format{"csv", csv, Noise::comments}, Format{"numpy", numpy, Noise::comments},
                    Format{"aiter", aiter, Noise::comments},
                    Format{"suite", suite, Noise::comments},
                    Format{"tensile", tensile, Noise::comments},
                    Format{"rocblas_bench", rocblas_bench, Noise::counts},
                    Format{"hipblaslt_bench", hipblaslt_bench, Noise::counts},
                    Format{"ck_profiler", ck_profiler, Noise::counts},
                    Format{"rocblas_profile", rocblas_profile, Noise::counts},
                    Format{"hipblaslt_profile", hipblaslt_profile, Noise::counts},
                    Format{"tunable_op", tunable_op, Noise::counts},
                    Format{"bench_and_profile", bench_and_profile, Noise::output},
                    Format{"results", results, Noise::output},
                    Format{"bench_and_results", bench_and_results, Noise::output}),
    [](const auto& test) { return test.param.name; });

TEST(RoundTripOfPermutes, GivesTheSameStrides) {
  Dice dice(1);
  for (int i = 0; i < 50; ++i) {
    const std::int64_t rows = dice.from(1, 99), cols = dice.from(1, 99);
    const List list =
        parse(fmt::format(",lengths,in_order,out_order\r\n0,{} {},0 1,1 0\r\n", rows, cols));
    EXPECT_EQ(std::get<PermuteProblem>(list.problems.at(0).what),
              (PermuteProblem{DataType::f16, 2, {rows, cols}, {cols, 1}, {1, rows}, 2}));
  }
}

}  // namespace
}  // namespace profiler
