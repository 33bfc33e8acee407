// The scales of blocks of A and B: CSV's column, hipBLASLt's modes and Tensile's keys.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "lists/readers.hpp"
#include "problem/scaling.hpp"

namespace profiler::lists {
namespace {

bool has_mx_mode(const Row& row, const std::string& matrix) {
  const std::string mode = row.text("scale" + matrix);
  return to_integer(mode) == 3 || is_one_of(mode, "b block");
}

bool asks_for_mx(const Row& row, const std::string& matrix) {
  return has_mx_mode(row, matrix) || !row.is_off("mx_block_" + matrix);
}

// hipBLASLt's modes above 3, which all differ from OCP's MX formats as checkpoints hold them.
void refuse_other_modes(const Row& row, const std::string& key) {
  const std::int64_t mode = to_integer(row.text(key)).value_or(0);
  if (mode <= 3) return;
  const char* meaning = mode == 4      ? "E8M0 scales for each 16 of K"
                        : mode <= 6    ? "E4M3 scales"
                        : mode <= 8    ? "E5M3 scales"
                        : mode == 1001 ? "swizzled scales"
                                       : "another form of scales";
  throw BadRow(fmt::format(
      "{} is {}, for {}, which is not supported; give 3 for E8M0 scales for each 32 of K", key,
      mode, meaning));
}

void check_mx_fields(const Row& row, const std::string& matrix, DataType type) {
  if (!row.is_off("mx_block_" + matrix) && to_integer(row.text("mx_block_" + matrix)) != 32) {
    row.refuse("mx_block_" + matrix, "32, as other blocks are not supported");
  }
  if (!is_one_of(row.text("data_type_mxs" + matrix, "e8"), "e8 e8m0")) {
    row.refuse("data_type_mxs" + matrix, "E8, as other types of scales are not supported");
  }
  // hipBLASLt counts the rows of A's blocks along K, and the columns of B's.
  for (const std::string side : {"row", "col"}) {
    const std::string key = fmt::format("scale{}_block_{}_size", matrix, side);
    const int size = (matrix == "a") == (side == "row") ? 32 : 1;
    if (row.is_off(key) || row.integer(key) == size) continue;
    row.refuse(key, fmt::format("{}, as other blocks are not supported", size));
  }
  if (takes_mx_scales(type)) return;
  throw BadRow(fmt::format("block scales need an input of e4m3, e5m2 or e2m1, but {}_type is {}",
                           matrix, info(type).name));
}

}  // namespace

bool has_mx_scales(const Row& row) {
  return row.text("scaling") == "mx32" || asks_for_mx(row, "a") || asks_for_mx(row, "b");
}

void read_block_scales(Row& row, GemmProblem& p) {
  for (const char* key : {"scalea", "scaleb", "scaleab"}) refuse_other_modes(row, key);
  const std::optional<Scaling> scaling =
      row.is_off("scaling") ? Scaling::none : scaling_named(row.text("scaling"));
  if (!scaling) row.refuse("scaling", fmt::format("one of {}", fmt::join(scaling_names, ", ")));
  if (const ck::Status status = set_scaling(p, *scaling, row.is_on("zero_points")); !status) {
    throw BadRow(status.message());
  }
  if (!asks_for_mx(row, "a") && !asks_for_mx(row, "b")) return;
  if (scaling != Scaling::none)
    throw BadRow("give scaling or the block scales of A and B, not both");
  for (const std::string matrix : {"a", "b"}) {
    if (asks_for_mx(row, matrix)) {
      check_mx_fields(row, matrix, matrix == "a" ? p.type_a() : p.type_b());
      (matrix == "a" ? p.a_scales : p.b_scales).format = mx_scales;
    }
    // The epilogue reads what is left. Beside block scales, hipBLASLt logs no value for no scales.
    const std::string key = "scale" + matrix;
    if (has_mx_mode(row, matrix) || (row.has(key) && row.text(key).empty())) row.set(key, "0");
  }
  lay_out_scales(p);
}

}  // namespace profiler::lists
