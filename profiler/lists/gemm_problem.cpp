// The GEMM that a row describes.
#include <fmt/format.h>

#include <limits>

#include "lists/row.hpp"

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
  set_types(p, types);
  const DataType as_a = row.type("compute_input_typea", p.input);
  const DataType as_b = row.type("compute_input_typeb", p.input);
  if (as_a == as_b) {
    types.multiplied = as_a;
    set_types(p, types);
  } else if (as_a != types.a || as_b != types.b) {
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
  const bool in_place = row.is_on("c_equal_d", conventions.in_place);
  p.a = read_storage(row, conventions, "a", a_order, p.batch, p.m, p.k);
  p.b = read_storage(row, conventions, "b", b_order, p.batch, p.k, p.n);
  p.c = read_storage(row, conventions, "c", c_order, p.batch, p.m, p.n);
  p.d = in_place ? p.c : read_storage(row, conventions, "d", c_order, p.batch, p.m, p.n);
  if (row.integer("ldd", p.d.ld) > p.d.ld) row.notes.emplace_back("ldd is unused: D is C");
  p.a.conjugate = is_complex(p.input) && row.text("transa") == "c";
  p.b.conjugate = is_complex(p.input) && row.text("transb") == "c";

  const std::int64_t split_k = row.integer("split_k", 0);
  if (split_k < 0 || split_k > std::numeric_limits<int>::max()) row.refuse("split_k", "a count");
  Problem problem{.what = p, .in_place = in_place, .split_k = static_cast<int>(split_k)};
  read_epilogue(row, problem);
  return problem;
}

}  // namespace profiler::lists
