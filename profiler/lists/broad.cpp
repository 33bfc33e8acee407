#include "lists/broad.hpp"

#include <fmt/format.h>

#include <numeric>
#include <random>

#include "support/usage.hpp"

namespace profiler {
namespace {

class BroadList {
 public:
  BroadList(std::string name, std::uint64_t seed) : name_(std::move(name)), engine_(seed) {}

  List draw() && {
    add_inference();
    add_training();
    add_epilogues_and_narrow_types();
    add_attention();
    add_random_sizes();
    for (const DataType type : wide_types) add_linear_algebra(type);
    add_tiny_matrices();
    add_onnx("onnx", Between::nothing);
    add_onnx("onnx-relu", Between::relu);
    add_experts();
    return std::move(list_);
  }

 private:
  using enum DataType;

  struct Range {
    std::int64_t least, most;
    std::int64_t step = 1;  // Both ends are multiples of it, and so is what is drawn.
  };
  struct Shape {
    std::int64_t m, n, k, batch = 1;
  };
  struct Layer {
    std::int64_t n, k;
  };

  static constexpr DataType wide_types[] = {f32, f64, c32, c64};
  static constexpr std::string_view layouts[] = {"RCR", "RRR", "CRR"};

  // The weights of language models, from small to large. TP8 is one GPU's share among eight.
  static constexpr Layer layers[8][3] = {
      {{256, 7168},     // DeepSeek-V3, router
       {1536, 2048},    // Qwen3-30B-A3B, an expert's gate and up
       {576, 7168}},    // DeepSeek-V3, MLA's kv down-projection
      {{2048, 2048},    // Llama 3.2 1B, o
       {3072, 2048},    // Llama 3.2 1B, qkv
       {8192, 1024}},   // Llama 3 70B, o, TP8
      {{1280, 8192},    // Llama 3 70B, qkv, TP8
       {3584, 3584},    // Qwen2.5 7B, o
       {7168, 2048}},   // DeepSeek-V3, an expert's down
      {{5120, 2880},    // gpt-oss, qkv
       {2112, 7168},    // DeepSeek-V3, MLA's q and kv down-projections
       {4608, 3584}},   // Qwen2.5 7B, qkv
      {{4096, 4096},    // Llama 3 8B, o
       {32768, 512},    // DeepSeek-V3, MLA's kv up-projection
       {6144, 4096}},   // Llama 3 8B, qkv
      {{8192, 3584},    // Llama 3 70B, down, TP8
       {4096, 7168},    // DeepSeek-V3, an expert's gate and up
       {24576, 1536}},  // DeepSeek-V3, MLA's q up-projection
      {{5120, 8192},    // Qwen3 32B, o
       {4096, 11008},   // Llama 2 7B, down
       {4096, 14336}},  // Llama 3 8B, down
      {{3584, 18944},   // Qwen2.5 7B, down
       {10240, 8192},   // Llama 3 70B, qkv
       {28672, 4096}},  // Llama 3 8B, gate and up
  };

  // The standard fixes the engine's output, but neither its distributions nor the rounding of
  // exp(), so the draws use integers alone. Nor does it order a function's arguments, so several
  // draws in one expression must stand between braces.
  std::int64_t below(std::int64_t bound) { return static_cast<std::int64_t>(engine_() % bound); }

  // A value is kept with a chance in proportion to its inverse.
  std::int64_t log_uniform(Range range) {
    const std::int64_t least = range.least / range.step, most = range.most / range.step;
    for (;;) {
      const std::int64_t value = least + below(most - least + 1);
      if (below(value) < least) return value * range.step;
    }
  }

  template <class T, std::size_t Count>
  T one_of(const T (&choices)[Count]) {
    return choices[below(Count)];
  }

  // The matrices are packed.
  static Problem product(const Types& types, std::string_view layout, const Shape& shape) {
    const auto [a, b, d] = orders_named(layout).value();
    GemmProblem p{.m = shape.m, .n = shape.n, .k = shape.k, .batch = shape.batch};
    set_types(p, types);
    p.a = lay_out(a, p.m, p.k);
    p.b = lay_out(b, p.k, p.n);
    p.c = p.d = lay_out(d, p.m, p.n);
    if (p.batch == 1) p.a.batch_stride = p.b.batch_stride = p.c.batch_stride = p.d.batch_stride = 0;
    return {.what = p};
  }

  Problem& add(std::string_view family, Problem problem) {
    problem.family = family;
    problem.origin = fmt::format("{}:{}", name_, list_.problems.size() + 1);
    return list_.problems.emplace_back(std::move(problem));
  }

  // One layer of each size, each with an M from every range.
  std::vector<Shape> forward_shapes(std::initializer_list<Range> rows) {
    std::vector<Shape> shapes;
    for (const auto& of_one_size : layers) {
      const Layer layer = one_of(of_one_size);
      for (const Range range : rows) shapes.push_back({log_uniform(range), layer.n, layer.k});
    }
    return shapes;
  }

  void add_inference() {
    for (const Shape& shape : forward_shapes({{1, 2}, {3, 9}, {10, 32}})) {
      add("layers-small-m", product({bf16}, "RCR", shape));
    }
    for (const Shape& shape : forward_shapes({{96, 172}, {173, 310}, {311, 557}, {558, 1000}})) {
      add("layers-middle-m", product({bf16}, "RCR", shape));
    }
    for (const Shape& shape : forward_shapes({{4096, 8192}})) {
      add("layers-large-m", product({bf16}, "RCR", shape));
    }
  }

  void add_training() {
    constexpr Range token_counts{2048, 8192, 8};
    for (const Shape& layer : forward_shapes({token_counts})) {
      add("input-gradients", product({bf16}, "RRR", {layer.m, layer.k, layer.n}));
    }
    for (const Shape& layer : forward_shapes({token_counts})) {
      add("weight-gradients", product({bf16}, "CRR", {layer.n, layer.k, layer.m})).gemm().beta = 1;
    }
    for (const Shape& layer : forward_shapes({token_counts})) {
      add("weight-gradients-f32", product({bf16, bf16, f32}, "CRR", {layer.n, layer.k, layer.m}));
    }
  }

  void add_epilogues_and_narrow_types() {
    constexpr Range small{1, 32}, middle{96, 1000}, large{1024, 4096};
    for (const Shape& shape : forward_shapes({small, middle, large})) {
      add("beta", product({bf16}, "RCR", shape)).gemm().beta = 1;
    }
    for (const Shape& shape : forward_shapes({small, middle, large})) {
      add_step(add("bias", product({bf16}, "RCR", shape)), {bf16, 0, 1}, {});
    }
    const DataType fp8 = own_flavour(e4m3);
    for (const Shape& shape : forward_shapes({small, middle, large})) {
      Problem& problem = add("fp8", product({fp8, fp8, bf16}, "RCR", shape));
      add_step(problem, {f32, 1, 0}, {.multiplies = true});
      add_step(problem, {f32, 0, 1}, {.multiplies = true});
    }
    // PyTorch's int8 product needs M above 16, and sizes in multiples of 8.
    for (const Shape& shape : forward_shapes({{24, 64, 8}, {96, 1000, 8}, {1024, 4096, 8}})) {
      add("int8", product({i8, i8, i32}, "RCR", shape));
    }
  }

  // Q times the transpose of K, and the scores times V, for windows, captions, images and texts.
  void add_attention() {
    constexpr std::int64_t lengths[][3] = {{49, 50, 64},    {65, 77, 144},     {196, 197, 257},
                                           {384, 512, 577}, {729, 1024, 1025}, {1370, 1500, 2048}};
    constexpr std::int64_t head_sizes[] = {32, 64, 80, 96, 128};
    for (const auto& of_one_size : lengths) {
      const std::int64_t length = one_of(of_one_size);
      const std::int64_t head = one_of(head_sizes);
      const std::int64_t scores = log_uniform({8 << 20, 64 << 20});
      const std::int64_t batch = ck::detail::round_up(scores / (length * length), 8);
      add("attention", product({bf16}, "RCR", {length, length, head, batch}));
      add("attention", product({bf16}, "RRR", {length, head, length, batch}));
    }
  }

  void add_random_sizes() {
    const auto random_product = [&](int index, std::int64_t step) {
      const Range sizes{16, 8192, step};
      return product({bf16}, layouts[index % 3],
                     {log_uniform(sizes), log_uniform(sizes), log_uniform(sizes)});
    };
    for (int i = 0; i < 50; ++i) add("random-aligned", random_product(i, 8));
    for (int i = 0; i < 27;) {
      const Problem problem = random_product(i, 1);
      const GemmProblem& p = problem.gemm();
      if (p.a.ld % 8 == 0 && p.b.ld % 8 == 0 && p.d.ld % 8 == 0) continue;
      add("random-odd", problem);
      ++i;
    }
  }

  void add_linear_algebra(DataType type) {
    const auto add_shape = [&](std::string_view layout, const Shape& shape) -> GemmProblem& {
      return add(info(type).name, product({type}, layout, shape)).gemm();
    };
    for (const Range sides : {Range{256, 696, 8}, {704, 1600, 8}, {1608, 4096, 8}}) {
      const std::int64_t side = log_uniform(sides);
      add_shape(one_of(layouts), {side, side, side});
    }
    // A blocked factorisation subtracts such a product from the rest of its matrix.
    for (const Range sides : {Range{1024, 3064, 8}, {3072, 8192, 8}}) {
      const std::int64_t side = log_uniform(sides);
      GemmProblem& update = add_shape(one_of(layouts), {side, side, 256});
      update.alpha = -1;
      update.beta = 1;
    }
    constexpr Range narrow{32, 128, 8}, lengthy{50000, 200000, 8}, vector{4096, 8192, 8};
    add_shape("RRR", {log_uniform(lengthy), log_uniform(narrow), log_uniform(narrow)});
    add_shape("CRR", {log_uniform(narrow), log_uniform(narrow), log_uniform(lengthy)});
    // The sums run along the matrix's rows in the first, and across them in the second.
    add_shape("RCR", {log_uniform(vector), 1, log_uniform(vector)});
    add_shape("RRR", {1, log_uniform(vector), log_uniform(vector)});
  }

  void add_tiny_matrices() {
    for (const DataType type : wide_types) {
      for (const Range sides : {Range{8, 12}, {13, 20}, {21, 32}}) {
        const std::int64_t side = log_uniform(sides);
        add("tiny", product({type}, "RRR", {side, side, side, 20000}));
      }
    }
  }

  void add_onnx(std::string_view family, Between between) {
    for (const Problem& problem : read_list("onnx").problems) {
      if (problem.gemm().m == 384) add(family, problem).between = between;
    }
  }

  // The busiest expert has up to 16 times the rows of the idlest.
  void add_experts() {
    struct Mixture {
      std::int64_t experts, n, k;
    };
    constexpr Mixture mixtures[][2] = {
        {{8, 7168, 4096}, {8, 4096, 3584}},     // Mixtral 8x7B, on four GPUs
        {{16, 4096, 7168}, {16, 7168, 2048}},   // DeepSeek-V3, on sixteen GPUs
        {{32, 5760, 2880}, {32, 2880, 2880}},   // gpt-oss-20b
        {{64, 2816, 2048}, {64, 2048, 1408}},   // DeepSeek-V2-Lite
        {{128, 1536, 2048}, {128, 2048, 768}},  // Qwen3-30B-A3B
    };
    for (const auto& of_one_model : mixtures) {
      const Mixture mixture = one_of(of_one_model);
      const std::int64_t total = log_uniform({2048, 16384});
      std::vector<std::int32_t> rows(mixture.experts);
      for (std::int32_t& weight : rows) weight = static_cast<std::int32_t>(log_uniform({64, 1024}));
      const std::int64_t weights = std::reduce(rows.begin(), rows.end());
      for (std::int32_t& count : rows) count = static_cast<std::int32_t>(count * total / weights);

      const Shape shape{std::reduce(rows.begin(), rows.end()), mixture.n, mixture.k};
      Problem& problem = add("experts", product({bf16}, "RCR", shape));
      problem.gemm().experts = mixture.experts;
      problem.gemm().b.batch_stride = mixture.n * mixture.k;
      problem.expert_rows = rows;
      problem.split_k = 1;
    }
  }

  std::string name_;
  std::mt19937_64 engine_;
  List list_;
};

}  // namespace

bool names_broad_list(std::string_view word) {
  return word == "broad" || word.starts_with("broad:");
}

List broad_list(const std::string& word) {
  const std::size_t colon = word.find(':');
  const std::string seed = colon == std::string::npos ? "1" : word.substr(colon + 1);
  if (const auto number = to_number<std::uint64_t>(seed)) return BroadList(word, *number).draw();
  const std::string cause = fmt::format("the seed is {}, but must be a whole number from 0 to {}",
                                        in_quotes(seed), UINT64_MAX);
  return {{}, {{printable(word), cause}}, {}};
}

}  // namespace profiler
