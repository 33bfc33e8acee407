// The names of all columns, flags and YAML keys, and what each means for the problem.
#include <algorithm>
#include <unordered_map>

#include "lists/row.hpp"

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
  scaleab=use_scale_ab  scalealpha_vector=use_scale_alpha_vec  math_mode=f32_xdl_math_op)";

// These ask for gradients, second outputs, other scales, or rearranged inputs.
constexpr std::string_view unsupported_fields = R"(
  gradient  use_e  amaxd=output_amax_d  grouped_gemm  scalec  scaled  scalee  use_scale_cd
  amaxscalea  amaxscaleb  mx_block_a  mx_block_b  bias_stride  stochastic_rounding  sparse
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

}  // namespace profiler::lists
