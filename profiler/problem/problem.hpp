// The one description of a problem, from the reader of a list to the database, and how much memory
// and arithmetic it takes.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "ck/host/validate.hpp"
#include "ck/kernel/permute/call.hpp"
#include "runtime/formula.hpp"

namespace ck::inline v1::runtime {
struct Key;
}

namespace profiler {

namespace runtime = ck::runtime;
using ck::Order, ck::Scalar;
using ck::detail::DataType, ck::detail::Extra, ck::detail::Region, ck::detail::Storage;
using ck::detail::extra_of, ck::detail::lines_of;
using ck::detail::GemmProblem, ck::detail::PermuteProblem, ck::detail::ScaleFormat;
using runtime::Activation, runtime::Formula, runtime::Key;

// Layout codes: 0 is row-major A and B, 1 row and column, 2 column and row, 3 both column-major.
constexpr Order a_order(std::int64_t layout) {
  return layout < 2 ? Order::row_major : Order::col_major;
}
constexpr Order b_order(std::int64_t layout) {
  return layout % 2 == 0 ? Order::row_major : Order::col_major;
}
constexpr int layout_code(ck::detail::Signature signature) {
  return 2 * int{signature.a == Order::col_major} + int{signature.b == Order::col_major};
}
constexpr char letter_of(Order order) { return order == Order::row_major ? 'R' : 'C'; }

// Matrices that follow each other without a gap. Unless `ld` is given, so do their lines.
constexpr Storage lay_out(Order order, std::int64_t rows, std::int64_t cols,
                          std::optional<std::int64_t> ld = {}) {
  const auto [lines, length] = lines_of(order, rows, cols);
  const std::int64_t step = ld.value_or(length);
  return {order, step, step * lines};
}

using Orders = std::array<Order, 3>;  // Of A, B and the output.

// From a layout code, or from letters such as "RCR" in either case.
std::optional<Orders> orders_named(std::string_view name);
inline constexpr std::string_view layout_names = "0 to 3, or R or C for each of A, B and C";

// Unrelated GEMMs that one launch computes: at least one, all with the same types and orders.
// Only those of the self-test have a batch, a C or an epilogue.
using GemmList = std::vector<GemmProblem>;

struct SearchSpace;

// What a program runs after a product, and `ckProfiler versus` therefore times with it.
enum class Between : std::uint8_t {
  unrelated,  // A small kernel on other memory.
  nothing,
  relu,  // A kernel over the product's output.
};

struct Problem {
  std::variant<GemmProblem, PermuteProblem, GemmList> what;
  bool in_place = true;  // A GEMM's result overwrites C; else D is a matrix of its own.
  int split_k = 0;       // Slices of K; 0 leaves the number open.
  Formula formula{};     // The epilogue of a fused GEMM.
  std::vector<std::int32_t> expert_rows{};  // How many each expert has.

  std::int64_t calls = 1;     // How often the application ran it: its weight in a total.
  std::string origin{};       // "file:line", for messages.
  std::string list_name{};    // Its runs are stored under this name, a list's or an operation's.
  std::int64_t position = 0;  // Its place in that list, which orders reports.
  std::int64_t repeat = 0;    // How many earlier rows of that list hold the same problem.
  std::shared_ptr<const SearchSpace> space{};  // Bounds `tune`, unless it is null.
  std::string family{};                        // Its label within the list, if the list gives one.
  Between between = Between::unrelated;

  // Each is null for a problem of another kind.
  [[nodiscard]] const PermuteProblem* permute() const { return std::get_if<1>(&what); }
  [[nodiscard]] const GemmList* list() const { return std::get_if<2>(&what); }

  [[nodiscard]] bool is_permute() const { return permute() != nullptr; }
  [[nodiscard]] bool is_list() const { return list() != nullptr; }
  [[nodiscard]] bool is_grouped() const { return is_list() || !expert_rows.empty(); }

  // Its one GEMM, or those of a list. A permute has none.
  [[nodiscard]] std::span<GemmProblem> gemms();
  [[nodiscard]] std::span<const GemmProblem> gemms() const;

  // The first of them, whose types and orders are the problem's.
  [[nodiscard]] GemmProblem& gemm() { return gemms().front(); }
  [[nodiscard]] const GemmProblem& gemm() const { return gemms().front(); }
};

// Fails, with the reason, if a program's call would be refused or would not compile.
ck::Status validate(const Problem& problem);

// Names the table of kernels that a program's call would choose from.
Key key_of(const Problem& problem);
std::vector<Key> distinct_keys(std::span<const Problem> problems);

// The types of a GEMM's matrices in memory.
struct Types {
  DataType a;
  DataType b = a;
  DataType output = a;
  std::optional<DataType> multiplied{};  // What both inputs are rounded to; else the wider one.
};

void set_types(GemmProblem& p, const Types& types);

// The flavour of an OCP fp8 type that the current device has; any other type as it is.
DataType own_flavour(DataType type);

// From now on own_flavour() answers for a chip of this flavour, and asks no device.
enum class Flavour : std::uint8_t { ocp, fnuz };
void assume_flavour(Flavour flavour);

// Appends a step to a GEMM's epilogue, which must have room for it.
void add_step(Problem& problem, const Extra& tensor, const Formula::Step& step);

void set_activation(Problem& problem, Activation activation);

// Where an operand's elements lie. A permute's tensor is one long row, with any gaps included, and
// so are all the As, Bs or outputs of a list.
struct Extent {
  DataType type = DataType::f32;
  Storage storage{};
  std::int64_t batch = 1;
  std::int64_t rows = 0;
  std::int64_t cols = 0;

  [[nodiscard]] auto lines() const { return lines_of(storage.order, rows, cols); }
  [[nodiscard]] double elements() const {
    return static_cast<double>(batch) * static_cast<double>(rows) * static_cast<double>(cols);
  }
  [[nodiscard]] std::int64_t span() const { return span_of(storage, batch, rows, cols); }
  [[nodiscard]] std::size_t bytes() const {
    return ck::detail::ceil_div(span(), info(type).pack) * info(type).bytes;
  }
  [[nodiscard]] double bytes_of(double count) const { return count * info(type).bits() / 8; }
  [[nodiscard]] bool has_gaps() const { return static_cast<double>(span()) > elements(); }
};

// What the inputs may have besides A and B. If a gated layer has two matrices, B is the gate.
enum class Part : std::uint8_t { a_scales, a_zeros, b_scales, b_zeros, up, up_scales, up_zeros };

// d is the output. An operand that the problem lacks, or a C that it does not read, is empty.
struct Extents {
  Extent a, b, c, d;
  std::vector<Extent> extras{};  // Without the rows, columns or matrices that only repeat.
  std::map<Part, Extent> parts{};

  [[nodiscard]] std::vector<Extent> all() const;  // In the order above.
  [[nodiscard]] std::size_t bytes() const;
};

Extents extents_of(const Problem& problem);

// Of the scales of A or of B, which must have some.
Extent scale_extent(const GemmProblem& p, bool of_a);

// One product of a problem: all of a GEMM, an entry of a list, or an expert that has rows.
struct Group {
  GemmProblem gemm;
  std::int64_t a = 0, b = 0, d = 0;  // Where its operands start in the problem's, in elements.
  // Where its output starts in the Regions of the whole problem.
  std::int64_t first_matrix = 0;
  std::int64_t first_row = 0;

  [[nodiscard]] Extents extents() const { return extents_of({.what = gemm}); }
  [[nodiscard]] GemmProblem as_kernels_see_it() const {
    return ck::detail::canonical({gemm}).problem;
  }
};

// None for a permute.
std::vector<Group> groups_of(const Problem& problem);

// A permute's dimensions, from the slowest to the fastest in the tensor with these strides.
std::vector<int> dimension_order(const ck::detail::Dimensions& strides, int rank);

// Whether C and the output are one matrix.
bool overwrites_c(const Problem& problem);

// What rates are computed from, counted as Composable Kernel does: no padding, and no C. Scales and
// zero points count, and each element counts with the bits that it is stored in.
struct Work {
  double flop;
  double bytes;

  [[nodiscard]] double tflops(double ms) const { return ms > 0 ? flop / 1e9 / ms : 0; }
  [[nodiscard]] double gb_per_s(double ms) const { return ms > 0 ? bytes / 1e6 / ms : 0; }
};

Work work_of(const Problem& problem);

}  // namespace profiler
