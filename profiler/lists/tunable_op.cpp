// PyTorch's TunableOp: an operation, its sizes, and perhaps a result and BLAS parameters.
#include "lists/readers.hpp"

namespace profiler::lists {

bool is_tunable_op(std::string_view text) {
  // The sizes alone give away an entry whose name is damaged, which must not be lost in silence.
  return !match(text.substr(0, 400), R"(.*gemm\w*tunableop_.*)", "tunableop_").empty() ||
         !match(text.substr(0, 100), R"(.*,[nt]{2}(_\d+){3}.*)", ",").empty();
}

Problem tunable_op_problem(const Line& line, Row& row) {
  // The parameters add what the names leave out, and the names know the types better.
  const std::string text = lower(without_comment(line.text));
  const std::size_t name = holds(text, "tunableop_") ? text.find("tunableop_") : 0;
  if (const std::size_t brace = text.find('{', name); brace != std::string::npos) {
    YamlParser parser;
    row = profile_row("- " + text.substr(brace), {&line, 1}, parser);
  }
  // As in GemmTunableOp_Half_TN,tn_M_N_K_B_batch_ld_lda_ldb_ldc. ScaledGemm names three types, and
  // adds whether its scales go by rows and the type of its bias.
  const Words cells = split(text.substr(name), ",;\t\" ");
  const Words kind =
      match(text.substr(0, name), ".*(?:^|[^a-z])(scaledgemm|gemm|gemmandbias|gemmstridedbatched)");
  const Words types = match(cells[0],
                            "tunableop_((?:float8_)?[^_]+)"
                            "(?:_((?:float8_)?[^_]+)_((?:float8_)?[^_]+))?_[ntc]{2}");
  const Words sizes = match(cells.size() > 1 ? cells[1] : "",
                            R"(([ntc])([ntc])_(\d+)_(\d+)_(\d+)(?:_b_(\d+))?)"
                            R"((?:_ld_(\d+)_(\d+)_(\d+))?(?:_rw_([01]))?(?:_bias_(\w+))?)");
  if (kind.empty() || types.empty() || sizes.empty() ||
      holds(text.substr(name + 1), "tunableop_") || (kind[1] == "scaledgemm") == types[2].empty() ||
      (kind[1] == "gemmstridedbatched") == sizes[6].empty()) {
    throw BadRow("this TunableOp entry has an unknown form; write it as CSV, or remove it");
  }

  const auto set = [&](std::string_view keys, const std::string& value) {
    for (const std::string& key : value.empty() ? Words{} : split(keys)) row.set(key, value);
  };
  const Words keys = split("transa transb m n k batch_count lda ldb ldc");
  for (std::size_t i = 0; i < keys.size(); ++i) set(keys[i], sizes[i + 1]);
  set("a_type b_type c_type d_type bias_type", types[1]);
  set("b_type", types[2]);
  set("c_type d_type", types[3]);
  if (kind[1] == "scaledgemm") set("scalea scaleb", sizes[10] == "1" ? "vector" : "scalar");
  set("bias_type", sizes[11]);
  if (kind[1] == "gemmandbias" || (!sizes[11].empty() && sizes[11] != "none")) set("bias", "1");
  return gemm_problem(row, {.in_place = true});
}

}  // namespace profiler::lists
