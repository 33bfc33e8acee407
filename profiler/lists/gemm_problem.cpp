// The GEMM that a row describes, with its epilogue, and what the vendors' routines make of a row.
#include <fmt/format.h>

#include <limits>

#include "lists/readers.hpp"

namespace profiler::lists {
namespace {

void check_compute_type(Row& row, DataType input) {
  const DataType accumulator = info(input).accumulator;
  // These convert the inputs first, which changes nothing if they have that type already.
  const std::string name = row.text("compute_type");
  if (input == DataType::f16 && is_one_of(name, "f32_f16_r f32_fast_f16_r")) return;
  if (input == DataType::bf16 && is_one_of(name, "f32_bf16_r f32_fast_bf16_r")) return;

  const DataType asked = row.type("compute_type", accumulator);
  if (asked == accumulator || asked == info(accumulator).real) return;
  const std::string how = fmt::format("{} is accumulated in {}, not in {}", info(input).name,
                                      info(accumulator).name, info(asked).name);
  if (asked != input) throw BadRow(how + "; change compute_type");
  row.notes.push_back(how);
}

void read_types(Row& row, GemmProblem& p) {
  const DataType precision = row.type("precision", DataType::f16);
  Types types{row.type("a_type", precision), row.type("b_type", precision),
              row.type("c_type", precision)};
  if (row.type("d_type", precision) != types.output) row.refuse("d_type", "C and D one type");
  if (types.a == DataType::i4 && types.b == DataType::i4) {
    throw BadRow("int4 is for weights; give it as b_type, and f16 or bf16 as a_type");
  }
  set_types(p, types);
  const DataType as_a = row.type("compute_input_typea", p.input);
  const DataType as_b = row.type("compute_input_typeb", p.input);
  // E2M1 has a code in every fp8 type, so to name one for it changes nothing.
  const auto is_unchanged = [](DataType as, DataType stored) {
    return as == stored || (stored == DataType::e2m1 && is_float8(as));
  };
  const bool rounds = !is_unchanged(as_a, types.a) || !is_unchanged(as_b, types.b);
  if (rounds && as_a == as_b) {
    types.multiplied = as_a;
    set_types(p, types);
  } else if (rounds) {
    row.refuse("compute_input_typeb", "both inputs one type to be rounded to, or each its own");
  }

  if (row.text("compute_type").starts_with("c_")) row.values["compute_type"].erase(0, 2);
  check_compute_type(row, p.input);
  const auto names_tf32 = [&](const char* key) {
    return is_one_of(row.text(key), "tf32 xf32 xf32_r x");
  };
  // A math mode concerns only f32 inputs. rocBLAS's is a number, and Tensile's a type.
  const bool in_mode =
      names_tf32("math_mode") || (row.text("math_mode") != "s" && row.is_on("math_mode"));
  if (names_tf32("compute_type") || names_tf32(row.has("a_type") ? "a_type" : "precision") ||
      (in_mode && p.input == DataType::f32)) {
    p.precision = ck::Precision::tf32;
  }
}

// op(X) of a column-major X is the same memory in the other order. T and N also read as yes and no.
Order order_of_op(const Row& row, std::string_view key) try {
  if (row.text(key).empty()) row.refuse(key, "");
  return row.text(key) == "c" || row.is_on(key) ? Order::row_major : Order::col_major;
} catch (const BadRow&) {
  row.refuse(key, "N, T or C");
}

Orders read_orders(const Row& row) {
  if (!row.has("layout")) {
    return {order_of_op(row, "transa"), order_of_op(row, "transb"), Order::col_major};
  }
  if (row.has("transa") || row.has("transb")) throw BadRow("give layout or transposes, not both");
  if (const std::optional<Orders> orders = orders_named(row.text("layout"))) return *orders;
  row.refuse("layout", layout_names);
}

// The row's value, raised to `least`. Only a value that the user wrote is worth a note.
std::int64_t at_least(Row& row, const std::string& key, std::int64_t fallback, std::int64_t least) {
  const std::int64_t value = row.integer(key, fallback);
  if (row.has(key) && value < 0) row.refuse(key, "a number that is not negative");
  if (row.has(key) && value < least) {
    row.notes.push_back(fmt::format("{} is raised from {} to {}", key, value, least));
  }
  return std::max(value, least);
}

Storage read_storage(Row& row, const Conventions& conventions, const std::string& matrix,
                     Order order, std::int64_t batch, std::int64_t rows, std::int64_t cols) {
  const auto [lines, length] = lines_of(order, rows, cols);
  const std::string ld_key = "ld" + matrix;
  if (!conventions.raises_ld && row.integer(ld_key, length) < length) {
    row.refuse(ld_key, fmt::format("at least {}", length));
  }
  Storage storage{.order = order, .ld = at_least(row, ld_key, conventions.default_ld, length)};
  if (batch <= 1) return storage;

  std::int64_t packed = 0;
  if (__builtin_mul_overflow(storage.ld, lines, &packed)) throw BadRow(ld_key + " is too large");
  std::int64_t fallback = conventions.default_stride == 0 ? packed : conventions.default_stride;
  if (matrix == "c" || matrix == "d") fallback = std::max(fallback, packed);
  storage.batch_stride =
      at_least(row, "stride_" + matrix, fallback, conventions.packs_strides ? packed : 0);
  return storage;
}

// ROCm 6.3 writes s and v for a scale's form, later versions count from 0, and earlier ones have
// only a flag, for one number.
std::optional<Extra> scale_of(const Row& row, std::string_view key, const Extra& as_vector) {
  if (!row.has(key)) key = "scaleab";
  if (row.is_off(key)) return std::nullopt;
  const std::string form = row.text(key);
  if (to_integer(form) == 2 || is_one_of(form, "v vector")) return as_vector;
  if (to_integer(form) > 2) row.refuse(key, "1 or 2, or block scales in scaleA and scaleB");
  return is_one_of(form, "s scalar") || row.is_on(key) ? std::optional(Extra{}) : std::nullopt;
}

DataType bias_type(const Row& row, const GemmProblem& p) {
  if (row.text("bias_type", "default") != "default") return row.type("bias_type");
  if (!is_float8(p.type_a()) || !is_float8(p.type_b())) return p.output;
  return p.output == DataType::f16 || is_float8(p.output) ? DataType::f16 : DataType::bf16;
}

Activation activation_of(const Row& row) {
  const std::string name = row.text("activation");
  if (!row.has("activation") && !row.is_off("gated")) return Activation::silu;
  if (row.is_off("activation")) return Activation::none;
  if (name == "relu") return Activation::relu;
  if (is_one_of(name, "gelu fast_gelu")) return Activation::fast_gelu;  // The libraries' is tanh's.
  if (name == "gelu_erf") return Activation::gelu;
  if (is_one_of(name, "silu swish")) return Activation::silu;
  if (name == "sigmoid") return Activation::sigmoid;
  row.refuse("activation", "none, relu, gelu, gelu_erf, silu or sigmoid");
}

// D = activation(alpha * scales * A * B + beta * C + bias), as hipBLASLt applies them.
void read_epilogue(Row& row, Problem& problem) {
  auto& p = problem.gemm();
  const auto add = [&](const std::optional<Extra>& tensor, const Formula::Step& step) {
    if (tensor && p.extra_count == ck::detail::max_extras) {
      throw BadRow("the scales, C and the bias are more than an epilogue's four tensors; drop one");
    }
    if (tensor) add_step(problem, *tensor, step);
  };
  // A vector runs along a line of the output, which is a column in a BLAS call, or across it.
  const auto has_vector = [&](const char* key) {
    return row.text(key) == "across" || row.is_on(key);
  };
  const auto vector = [&](const char* key, DataType type) {
    return extra_of(type, {row.text(key) == "across" ? ck::detail::flipped(p.d.order) : p.d.order});
  };

  constexpr Formula::Step multiply{.multiplies = true};
  add(scale_of(row, "scalea", {DataType::f32, 1, 0}), multiply);
  add(scale_of(row, "scaleb", {DataType::f32, 0, 1}), multiply);
  if (has_vector("scalealpha_vector")) add(vector("scalealpha_vector", DataType::f32), multiply);
  set_activation(problem, activation_of(row));
  if ((p.fused || has_vector("bias")) && p.beta != 0) {
    if (p.beta.imag != 0) row.refuse("betai", "0, as an epilogue scales C by a real beta only");
    if (problem.in_place) row.notes.emplace_back("D does not overwrite C, which an epilogue reads");
    const bool is_double = info(p.output).real == DataType::f64;
    const double factor = is_double ? p.beta.real : static_cast<float>(p.beta.real);
    add(extra_of(p.output, p.c), {.factor = factor});
    p.beta = 0;
    problem.in_place = false;
  }
  if (has_vector("bias")) add(vector("bias", bias_type(row, p)), {});
  if (!p.gated) return;
  if (!p.fused) row.refuse("activation", "one for the gate, such as silu");
  if (p.extra_count != 0)
    throw BadRow("a gated layer takes no bias, beta, scaleA or scaleB; remove it");
}

void read_gating(const Row& row, GemmProblem& p) try {
  const bool is_interleaved = row.text("gated") == "interleaved";
  p.gated = is_interleaved || row.text("gated") == "apart" || row.is_on("gated");
  p.b_in_halves = p.gated && !is_interleaved;
} catch (const BadRow&) {
  row.refuse("gated", "no, apart (or yes) or interleaved");
}

// The compute type of the fp8 routines is f32, or also names what A and B are rounded to, as in
// f8_f8_f32.
void split_compute_type(Row& row) {
  const Words types = match(row.text("composite_compute_type", "f32"), "(?:(b?f8)_(b?f8)_)?f32");
  if (types.empty()) row.refuse("composite_compute_type", "f32, or a name such as f8_f8_f32");
  row.set("compute_type", "f32");
  if (types[1].empty()) return;
  row.set("compute_input_typea", types[1]);
  row.set("compute_input_typeb", types[2]);
}

Problem rocblas_problem(Row& row, Source source) {
  const Words name =
      match(row.text("function"),
            "(?:rocblas_)?([hsdcz]?)gemm(|_batched|_strided_batched)(|_ex|_ex3)(_64)?");
  if (name.empty() || (name[3] != "_ex3" && row.has("composite_compute_type"))) {
    row.refuse("function", "a GEMM, as other routines are not supported");
  }
  const std::string &letter = name[1], &batching = name[2], &extension = name[3];
  if (extension == "_ex3") split_compute_type(row);
  if (!letter.empty()) row.set("precision", letter);
  if (extension.empty()) {  // These routines have one type, and no D.
    row.values.emplace("precision", row.text("a_type", "f32_r"));
    const DataType type = row.type("precision");
    for (const char* key : {"a_type", "b_type", "c_type", "d_type"}) {
      if (row.type(key, type) != type) row.refuse(key, "the precision, or use an _ex routine");
    }
  }
  if (row.has("precision")) row.values.emplace("compute_type", row.text("precision"));
  row.values.emplace("precision", "f32_r");
  if (batching.empty() && row.integer("batch_count", 1) != 1) {
    row.notes.emplace_back("batch_count is set to 1, as the routine has no batch");
    row.values.erase("batch_count");
  }
  const bool is_strided = batching == "_strided_batched";
  if (!is_strided) row.set("batch_mode", "1");

  // rocblas-bench would repair a stride that makes the outputs overlap. rocBLAS itself has no such
  // call, so the row is left as it is, to be refused.
  const bool on_command_line = source == Source::command_line;
  return gemm_problem(row, {.default_ld = on_command_line ? 128 : 0,
                            .default_stride = on_command_line && is_strided ? 16384 : 0,
                            .in_place = extension.empty()});
}

}  // namespace

Problem gemm_problem(Row& row, const Conventions& conventions) {
  row.check_fields();
  // A batch that is an array of pointers becomes a packed one.
  if (row.is_on("batch_mode")) {
    std::erase_if(row.values, [](const auto& entry) { return entry.first.starts_with("stride_"); });
  }
  GemmProblem p{.m = row.integer("m"),
                .n = row.integer("n"),
                .k = row.integer("k"),
                .batch = row.integer("batch_count", 1),
                .alpha = {row.real("alpha", 1), row.real("alphai", 0)},
                .beta = {row.real("beta", 0), row.real("betai", 0)}};
  read_types(row, p);

  const auto [a_order, b_order, c_order] = read_orders(row);
  read_gating(row, p);
  if (p.gated && p.n % 2 != 0) row.refuse("n", "an even number: the columns of both matrices");
  const bool in_place = row.is_on("c_equal_d", conventions.in_place);
  p.a = read_storage(row, conventions, "a", a_order, p.batch, p.m, p.k);
  p.b = read_storage(row, conventions, "b", b_order, p.batch, p.k, p.cols_of_b());
  p.c = read_storage(row, conventions, "c", c_order, p.batch, p.m, p.cols_of_d());
  p.d = in_place ? p.c : read_storage(row, conventions, "d", c_order, p.batch, p.m, p.cols_of_d());
  if (row.integer("ldd", p.d.ld) > p.d.ld) row.notes.emplace_back("ldd is unused: D is C");
  p.a.conjugate = is_complex(p.input) && row.text("transa") == "c";
  p.b.conjugate = is_complex(p.input) && row.text("transb") == "c";

  const std::int64_t split_k = row.integer("split_k", 0);
  if (split_k < 0 || split_k > std::numeric_limits<int>::max()) row.refuse("split_k", "a count");
  Problem problem{.what = p, .in_place = in_place, .split_k = static_cast<int>(split_k)};
  read_block_scales(row, problem.gemm());
  read_epilogue(row, problem);
  return problem;
}

Problem blas_problem(Row& row, Source source) {
  // The libraries spell out "not set".
  std::erase_if(row.values, [](const auto& entry) {
    const auto& [key, value] = entry;
    return key.contains("type") &&
           (value == "-1" || value.ends_with("invalid") || value.starts_with("non-supported"));
  });
  if (source != Source::table) row.values.insert({{"m", "128"}, {"n", "128"}, {"k", "128"}});
  if (source == Source::command_line) row.values.insert({{"transa", "n"}, {"transb", "n"}});
  if (row.text("function") != "matmul") return rocblas_problem(row, source);
  return gemm_problem(row, {.packs_strides = !row.is_on("any_stride")});
}

}  // namespace profiler::lists
