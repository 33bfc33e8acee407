// What the routines of rocBLAS and hipBLASLt make of a row.
#include "lists/row.hpp"

namespace profiler::lists {
namespace {

// The fp8 routines' is f32, or also names what A and B are rounded to, as in f8_f8_f32.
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

Problem blas_problem(Row& row, Source source) {
  // The libraries spell out "not set".
  std::erase_if(row.values, [](const auto& entry) {
    const auto& [key, value] = entry;
    return holds(key, "type") &&
           (value == "-1" || value.ends_with("invalid") || value.starts_with("non-supported"));
  });
  if (source != Source::table) row.values.insert({{"m", "128"}, {"n", "128"}, {"k", "128"}});
  if (source == Source::command_line) row.values.insert({{"transa", "n"}, {"transb", "n"}});
  if (row.text("function") != "matmul") return rocblas_problem(row, source);
  return gemm_problem(row, {.packs_strides = !row.is_on("any_stride")});
}

}  // namespace profiler::lists
