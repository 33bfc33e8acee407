#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "lists/row_problem.hpp"
#include "lists/text.hpp"

namespace profiler::lists {
namespace {

void check_compute_type(Row& row, DataType input) {
  const DataType accumulator = info(input).accumulator;
  std::string name = row.text("compute_type", info(accumulator).name);
  if (name.starts_with("c_")) name.erase(0, 2);
  // These convert the inputs first, which changes nothing if they have that type already.
  if (input == DataType::f16 && is_one_of(name, "f32_f16_r f32_fast_f16_r")) return;
  if (input == DataType::bf16 && is_one_of(name, "f32_bf16_r f32_fast_bf16_r")) return;

  const DataType asked = type_named("compute_type", name);
  if (asked == accumulator) return;
  const std::string how = fmt::format("{} is accumulated in {}, not in {}", info(input).name,
                                      info(accumulator).name, info(asked).name);
  if (asked != input) throw BadRow(how);
  row.notes.push_back(how);
}

void read_types(Row& row, std::string_view default_precision, GemmProblem& p) {
  const auto type = [&](std::string_view key, DataType fallback) {
    return row.has(key) ? type_named(key, row.text(key)) : fallback;
  };
  const DataType precision = type_named("precision", row.text("precision", default_precision));
  Types types{type("a_type", precision), type("b_type", precision), type("c_type", precision)};
  if (type("d_type", precision) != types.output) throw BadRow("C and D differ in type");
  set_types(p, types);
  types.multiplied = type("compute_input_typea", p.input);
  if (type("compute_input_typeb", p.input) != types.multiplied) {
    throw BadRow("compute_input_typea and compute_input_typeb differ");
  }
  set_types(p, types);
  check_compute_type(row, p.input);
}

// op(X) of a column-major X is the same memory in the other order.
Order order_of_op(const Row& row, std::string_view key) {
  const std::string op = row.text(key);
  if (!row.has(key)) throw BadRow(fmt::format("{} is missing", key));
  if (!is_one_of(op, "n t c")) throw BadRow(fmt::format("{} is {}, not N, T or C", key, quote(op)));
  return op == "n" ? Order::col_major : Order::row_major;
}

Orders read_orders(const Row& row) {
  if (!row.has("layout")) {
    return {order_of_op(row, "transa"), order_of_op(row, "transb"), Order::col_major};
  }
  if (row.has("transa") || row.has("transb")) throw BadRow("give layout or transposes, not both");
  const std::string name = row.text("layout");
  if (const std::optional<Orders> orders = orders_named(name)) return *orders;
  throw BadRow(fmt::format("layout is {}, not {}", quote(name), layout_names));
}

// The row's value, raised to `least`. Only a value that the user wrote is worth a note.
std::int64_t at_least(Row& row, const std::string& key, std::int64_t fallback, std::int64_t least) {
  const std::int64_t value = row.integer(key, fallback);
  if (row.has(key) && value < 0) throw BadRow(key + " is negative");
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
    throw BadRow(
        fmt::format("{} is {}, but must be at least {}", ld_key, row.text(ld_key), length));
  }
  Storage storage{.order = order, .ld = at_least(row, ld_key, conventions.default_ld, length)};
  if (batch <= 1) return storage;

  std::int64_t packed = 0;
  if (__builtin_mul_overflow(storage.ld, lines, &packed)) throw BadRow(ld_key + " is too large");
  const std::string stride_key = "stride_" + matrix;
  std::int64_t fallback = conventions.default_stride == 0 ? packed : conventions.default_stride;
  if (matrix == "c" || matrix == "d") fallback = std::max(fallback, packed);
  storage.batch_stride =
      at_least(row, stride_key, fallback, conventions.packs_strides ? packed : 0);
  return storage;
}

}  // namespace

DataType type_named(std::string_view key, std::string_view name) {
  using enum DataType;
  constexpr std::pair<DataType, std::string_view> names[] = {
      {f16, "f16 f16_r fp16 float16 half h"},
      {bf16, "bf16 bf16_r bfloat16 b"},
      {f32, "f32 f32_r fp32 float32 float single s"},
      {f64, "f64 f64_r fp64 float64 double d"},
      {i8, "int8 i8 i8_r"},
      {i32, "int32 i32 i32_r i"},
      {c32, "c32 f32_c single_complex complexsingle c"},
      {c64, "c64 f64_c double_complex complexdouble z"},
      {e4m3, "e4m3 f8_ocp_r"},
      {e5m2, "e5m2 bf8_ocp_r"},
      {e4m3_fnuz, "e4m3fnuz f8_fnuz_r f8n"},
      {e5m2_fnuz, "e5m2fnuz bf8_fnuz_r b8n"},
  };
  std::string word(name);
  std::ranges::replace(word, ' ', '_');
  if (is_one_of(word, "fp8 f8 f8_r float8")) return own_flavour(e4m3);
  if (is_one_of(word, "bf8 bf8_r b8 bfloat8")) return own_flavour(e5m2);
  for (const auto& [type, spellings] : names) {
    if (is_one_of(word, spellings)) return type;
  }
  throw BadRow(fmt::format("{} is {}, which is not a supported type", key, quote(name)));
}

Problem gemm_problem(Row& row, const Conventions& conventions) {
  refuse_extras(row);
  GemmProblem p{.m = row.integer("m"),
                .n = row.integer("n"),
                .k = row.integer("k"),
                .batch = row.integer("batch_count", 1),
                .alpha = {row.real("alpha", 1), row.real("alphai", 0)},
                .beta = {row.real("beta", 0), row.real("betai", 0)}};
  read_types(row, conventions.precision, p);

  const auto [a_order, b_order, c_order] = read_orders(row);
  const bool in_place = row.has("c_equal_d") ? row.is_on("c_equal_d") : conventions.in_place;
  p.a = read_storage(row, conventions, "a", a_order, p.batch, p.m, p.k);
  p.b = read_storage(row, conventions, "b", b_order, p.batch, p.k, p.n);
  p.c = read_storage(row, conventions, "c", c_order, p.batch, p.m, p.n);
  p.d = in_place ? p.c : read_storage(row, conventions, "d", c_order, p.batch, p.m, p.n);
  if (row.integer("ldd", p.d.ld) > p.d.ld) row.notes.emplace_back("ldd is unused: D is C");
  p.a.conjugate = is_complex(p.input) && row.text("transa") == "c";
  p.b.conjugate = is_complex(p.input) && row.text("transb") == "c";

  const std::int64_t split_k = row.integer("split_k", 0);
  if (split_k < 0 || split_k > std::numeric_limits<int>::max()) {
    throw BadRow(fmt::format("split_k is {}, which is out of range", split_k));
  }
  Problem problem{.what = p, .in_place = in_place, .split_k = static_cast<int>(split_k)};
  read_epilogue(row, problem);
  return problem;
}

}  // namespace profiler::lists
