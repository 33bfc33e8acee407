// The names of all columns, flags and YAML keys, what each means, and the values that they take.
#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "lists/readers.hpp"

namespace profiler::lists {
namespace {

// Each key is followed by its other spellings. Case and underscores do not matter.
constexpr std::string_view problem_fields = R"(
  function=rocblas_function=-f  m=sizem  n=sizen  k=sizek  scan  lengths  in_order  out_order
  batch_count=batch=batches=batch_size=b  batch_mode  split_k=kbatch
  call_count=calls=count=num_calls  transa=transposea=a_t  transb=transposeb=b_t  layout
  lda  ldb  ldc  ldd  stride_a  stride_b  stride_c  stride_d  any_stride  c_equal_d=in_place
  precision=-r=type=dtype=data_type=in_type=in_dtype=input_type=q_dtype_w
  a_type=a_dtype=data_type_a  b_type=b_dtype=data_type_b  d_type  alpha  alphai  beta  betai
  c_type=out_type=out_dtype=output_type=dest_data_type  compute_type=compute_data_type
  compute_input_typea=mac_data_type_a  compute_input_typeb=mac_data_type_b  composite_compute_type
  bias=bias_vector=use_bias  bias_type  activation=activation_type  scalea  scaleb
  scaleab=use_scale_ab  scalealpha_vector=use_scale_alpha_vec  math_mode=f32_xdl_math_op
  scaling  zero_points=zero_point  gated  mx_block_a  mx_block_b  data_type_mxsa  data_type_mxsb
  scalea_block_row_size  scalea_block_col_size  scaleb_block_row_size  scaleb_block_col_size)";

// These ask for gradients, second outputs, other scales, or rearranged inputs.
constexpr std::string_view unsupported_fields = R"(
  gradient  use_e  amaxd=output_amax_d  grouped_gemm  scalec  scaled  scalee  use_scale_cd
  amaxscalea  amaxscaleb  bias_stride  stochastic_rounding  sparse
  b2b_gemm  sparse_a  swizzlea=swizzle_tensor_a  swizzleb=swizzle_tensor_b=bpreshuffle)";

// Labels, results, settings of a benchmark or a kernel, and arguments that only other routines or
// the unsupported fields use. A name that is made of these words alone is harmless too.
constexpr std::string_view harmless_fields = R"(
  name  label  id  idx  index  unnamed  layer  model  module  op_name  tag  tags  note  notes
  remark  remarks  desc  title  case  author  workload  network  status  timestamp  host
  comment  comments  description  source  owner  date  category  known_bug_platforms  os_flags
  gpu  gpu_arch  gpu_arch_exclude  arch  gcn_arch_name  gfx  cu_num  cus  device  devices  cpu
  kernel  kernel_name  kernel_id  solution  solidx  soltimes  libtype  splitk  wgm
  algo  algo_method  api  api_method  requested_solution  requested_solution_num  flags  fortran
  use_ext  use_ext_setproblem  use_user_args  use_hipblaslt  tensile_solution_selection_method
  workspace  workspace_size  user_allocated_workspace  atomics_mode  atomics_allowed  hmm  pad
  atomics_not_allowed  outofplace  c_noalias_d  pointer_mode_host  pointer_mode_device  cleanup
  device_scalar_alpha  iters=-i=iterations=hot_iters  cold_iters=-j  timing  use_gpu_timer  flush
  rotating  rotating_buffer  flush_batch_count  flush_memory_size  skip_slow_solution_ratio
  threads  streams  parallel_devices  initialization=init  verify=-v  test=-t  norm_check  atol
  unit_check  res_check  allclose_check  norm_check_assert  repeatability_check  graph_test  rtol
  norm  error  err_ratio  print_kernel_info  print_solution_found  log_function_name  dump_matrix
  log_datatype  function_filter  name_filter  scale_type  bias_source=bias_src  lde  stride_e
  aux_type=data_type_e  activation_arg1  activation_arg2  incx  incy  stride_x  stride_y  kl  ku
  side  uplo  diag  geam_op  silent_high_precision_accumulate  strided_batched  support_user_args
  use_initial_strides_ab  use_initial_strides_cd  tile_aware_selection  data_type_amax_d
  activation_compute_data_type  activation_hpa  activation_fused  activation_no_guard
  activation_guard  fp16_alt_impl  index_assignments_a  index_assignments_b  num_indices_c
  index_assignments_ld  bias_data_type_list=bias_type_list  stride_scale  matmul_algo
  gsu_vector  wgm_vector)";

// Whatever is measured in one of these is a result, as in "torch_ms" or "rocblas-GB/s".
constexpr const char* result_ending =
    R"((.*_)?(time|latency|duration|[mun]s|µs|sec|seconds|.?flops?|tops|gbps|[gt]b|bw|bandwidth)"
    R"(|speedup|efficiency)(_s)?)";

std::string squeezed(std::string name) {
  std::erase(name, '_');
  return name;
}

struct Field {
  std::string key;
  Role role;
};

// By spelling. The underscores count only where they tell two names apart: split_k is ours, and
// splitk a setting of another library's kernel.
const Field* find_field(const std::string& name) {
  static const auto fields = [] {
    std::unordered_map<std::string, Field> all;
    for (const auto& [table, role] : {std::pair{problem_fields, Role::defines_problem},
                                      {unsupported_fields, Role::must_be_off},
                                      {harmless_fields, Role::harmless}}) {
      for (const std::string& entry : split(table)) {
        const Words names = split(entry, "=");
        for (const std::string& spelling : names) {
          all.emplace(squeezed(spelling), all[spelling] = {names[0], role});
        }
      }
    }
    return all;
  }();
  auto found = fields.find(name);
  if (found == fields.end()) found = fields.find(squeezed(name));
  return found == fields.end() ? nullptr : &found->second;
}

}  // namespace

std::string key_of(std::string_view name) {
  std::string key = lower(trim(name));
  if (const Field* field = find_field(key)) return field->key;
  const Words words = split(key, " \t_-./:#()[]");
  key.clear();
  for (const std::string& word : words) key += key.empty() ? word : "_" + word;
  const Field* field = find_field(key);
  return field != nullptr ? field->key : key;
}

Role role_of(const std::string& key) {
  if (const Field* field = find_field(key)) return field->role;
  const auto is_harmless = [&](const std::string& word) {
    const Field* field = find_field(word);
    return field != nullptr ? field->role == Role::harmless
                            : to_integer(word) && !key.starts_with(word);  // As in "Unnamed: 0".
  };
  const bool is_label = std::ranges::all_of(split(key, "_"), is_harmless);
  return is_label || !match(key, result_ending).empty() ? Role::harmless : Role::unknown;
}

void Row::set(const std::string& key, std::string_view value) { values[key] = lower(value); }

std::string Row::text(std::string_view key, std::string_view fallback) const {
  const auto found = values.find(key);
  return found == values.end() ? std::string(fallback) : found->second;
}

std::int64_t Row::integer(std::string_view key, std::optional<std::int64_t> fallback) const {
  if (const auto value = has(key) ? to_integer(text(key)) : fallback) return *value;
  refuse(key, "a 64-bit integer without separators");
}

double Row::real(std::string_view key, double fallback) const {
  if (const auto value = has(key) ? to_real(text(key)) : fallback) return *value;
  refuse(key, "a finite number");
}

namespace {

constexpr std::string_view own_e4m3 = "fp8 f8 f8_r float8", own_e5m2 = "bf8 bf8_r b8 bfloat8";

std::string bare_type_name(std::string word) {
  if (word.starts_with("torch.")) word.erase(0, word.find('.') + 1);
  std::ranges::replace(word, ' ', '_');
  return word;
}

}  // namespace

std::string as_ocp(const std::string& word) {
  const std::string bare = bare_type_name(word);
  return is_one_of(bare, own_e4m3) ? "e4m3" : is_one_of(bare, own_e5m2) ? "e5m2" : word;
}

bool is_type_name(const std::string& word) {
  const std::string bare = bare_type_name(word);
  return is_one_of(bare, own_e4m3) || is_one_of(bare, own_e5m2) || type_named(word);
}

std::optional<DataType> type_named(std::string word) {
  using enum DataType;
  constexpr std::pair<DataType, std::string_view> names[] = {
      {f16, "f16 f16_r fp16 fp16_r float16 half h"},
      {bf16, "bf16 bf16_r bfloat16 b"},
      {f32, "f32 f32_r fp32 float32 float single s tf32 xf32 xf32_r x"},
      {f64, "f64 f64_r fp64 float64 double d"},
      {i8, "int8 i8 i8_r"},
      {i32, "int32 i32 i32_r i"},
      {c32, "c32 f32_c single_complex complexsingle complex64 c10::complex<float> c"},
      {c64, "c64 f64_c double_complex complexdouble complex128 c10::complex<double> z"},
      {e4m3, "e4m3 f8_ocp_r float8_e4m3fn"},
      {e5m2, "e5m2 bf8_ocp_r float8_e5m2"},
      {e4m3_fnuz, "e4m3fnuz f8_fnuz_r float8_e4m3fnuz f8n"},
      {e5m2_fnuz, "e5m2fnuz bf8_fnuz_r float8_e5m2fnuz b8n"},
      {i4, "int4 i4 i4_r"},
      {e2m1, "e2m1 fp4 f4 f4_r float4_e2m1fn_x2"},
  };
  word = bare_type_name(std::move(word));
  if (is_one_of(word, own_e4m3)) return own_flavour(e4m3);
  if (is_one_of(word, own_e5m2)) return own_flavour(e5m2);
  for (const auto& [type, spellings] : names) {
    if (is_one_of(word, spellings)) return type;
  }
  return std::nullopt;
}

DataType Row::type(std::string_view key, std::optional<DataType> fallback) const {
  const std::string name = has_mx_scales(*this) ? as_ocp(text(key)) : text(key);
  if (const auto value = has(key) ? type_named(name) : fallback) return *value;
  refuse(key, "a supported type, such as f16, bf16, f32, f64, int8, fp8, int4 or e2m1");
}

bool Row::is_off(std::string_view key) const {
  return !has(key) || to_real(text(key)) == 0 || is_one_of(text(key), "false f no n off none");
}

bool Row::is_on(std::string_view key, bool fallback) const {
  if (is_off(key)) return !has(key) && fallback;
  const std::string value = text(key);  // A flag without a value is empty.
  if (value.empty() || to_real(value) == 1 || is_one_of(value, "true t yes y on")) return true;
  refuse(key, "yes or no, true or false, or 1 or 0");
}

void Row::refuse(std::string_view key, std::string_view expected) const {
  const std::string value = has(key) ? quote(text(key)) : "missing";
  throw BadRow(fmt::format("{} is {}; give {}", key, value, expected));
}

void Row::check_fields() const {
  for (const auto& [key, value] : values) {
    const Role role = role_of(key);
    if (role == Role::unknown) {
      throw BadRow(quote(key) +
                   " is unknown, and may define the problem; remove it, or rename it " +
                   "to a known field, or to 'note' if it is only a label");
    }
    if (role == Role::must_be_off && !is_off(key)) {
      throw BadRow(fmt::format("{} is {}, which is not supported; remove it to run without it", key,
                               value.empty() ? "on" : quote(value)));
    }
  }
}

}  // namespace profiler::lists
