#include "selftest/cases.hpp"

#include <sstream>

#include "ck/arch/emu/settings.hpp"
#include "harness/device_memory.hpp"

namespace profiler::selftest {
namespace {

using ck::detail::variants;

std::ostream& operator<<(std::ostream& out, Scalar value) {
  return value.imag == 0 ? out << value.real
                         : out << "(" << value.real << ", " << value.imag << ")";
}

void print_matrix(std::ostream& out, const char* name, const Storage& storage, int shift) {
  out << "\n  " << name << (storage.order == Order::row_major ? ": row" : ": column")
      << "-major, ld " << storage.ld << ", batch strides " << storage.batch_stride << " and "
      << storage.outer_stride << ", shifted by " << shift << " bytes"
      << (storage.conjugate ? ", conjugated" : "");
}

void print_fusion(std::ostream& out, const GemmCase& gemm) {
  for (int i = 0; i < gemm.problem.extra_count; ++i) {
    const auto [type, row_stride, col_stride, batch_stride, outer_stride] = gemm.problem.extras[i];
    out << "\n  " << (gemm.recipe.steps[i].multiplies ? "times " : "plus ")
        << gemm.recipe.steps[i].factor << " x " << info(type).name << ": strides " << row_stride
        << " and " << col_stride << ", batch strides " << batch_stride << " and " << outer_stride
        << ", shifted by " << gemm.shifts.extras[i] << " bytes";
  }
  constexpr const char* activations[] = {"no activation", "ReLU", "GELU",
                                         "fast GELU",     "SiLU", "sigmoid"};
  out << "\n  then " << activations[static_cast<int>(gemm.recipe.activation)];
}

void print_sizes(std::ostream& out, const GemmProblem& p) {
  out << info(p.type_a()).name;
  if (p.type_b() != p.type_a()) out << " and " << info(p.type_b()).name;
  if (p.input != p.type_a() && p.input != p.type_b()) out << " as " << info(p.input).name;
  out << " to " << (p.wraps_int8() ? "wrapping " : "") << info(p.output).name << ", " << p.m << "x"
      << p.n << "x" << p.k << ", batch "
      << (p.outer_batch == 1 ? "" : std::to_string(p.outer_batch) + " x ") << p.batch << ", alpha "
      << p.alpha << ", beta " << p.beta;
}

void print_operands(std::ostream& out, const GemmCase& gemm) {
  const GemmProblem& p = gemm.problem;
  print_matrix(out, "A", p.a, gemm.shifts.a);
  print_matrix(out, "B", p.b, gemm.shifts.b);
  if (!gemm.in_place) print_matrix(out, "C", p.c, gemm.shifts.c);
  print_matrix(out, gemm.in_place ? "C and D" : "D", p.d, gemm.shifts.d);
  if (p.experts != 0) out << "\n  rows by expert:";
  for (const double rows : gemm.expert_rows) out << " " << static_cast<int>(rows);
  if (p.fused) print_fusion(out, gemm);
}

void print(std::ostream& out, const GemmCase& gemm) {
  const GemmProblem& p = gemm.problem;
  out << (gemm.instance != nullptr ? gemm.instance->name() : "ck::gemm") << ", ";
  print_sizes(out, p);
  out << ", split_k " << gemm.split_k << " with room for "
      << (gemm.workspace_slices == as_queried ? "what it asks"
                                              : std::to_string(gemm.workspace_slices));
  if (p.precision != ck::Precision::full)
    out << ", " << ck::detail::name_of(p.precision) << " allowed";
  print_operands(out, gemm);
}

void print(std::ostream& out, const ListCase& list) {
  out << (list.instance != nullptr ? list.instance->name() : "ck::grouped_gemm") << ", a list of "
      << list.gemms.size() << ", split_k " << list.split_k;
  for (std::size_t i = 0; i < list.gemms.size(); ++i) {
    out << "\n  problem " << i << ": ";
    print_sizes(out, list.gemms[i].problem);
    print_operands(out, list.gemms[i]);
  }
}

void print(std::ostream& out, const PermuteCase& permute) {
  const PermuteProblem& p = permute.problem;
  out << "ck::permute, " << info(p.type).name << ", scale " << p.scale << ", shifted by "
      << permute.in_shift << " and " << permute.out_shift << " bytes"
      << (permute.in_place ? ", in place" : "");
  for (int i = 0; i < p.rank; ++i) {
    out << "\n  length " << p.lengths[i] << ", stride " << p.in_strides[i] << " to "
        << p.out_strides[i];
  }
}

const Variant& plain_variant(DataType input) {
  return *std::find_if(variants.begin(), variants.end(),
                       [input](const Variant& one) { return is_plain(one) && one.input == input; });
}

// Half are plain, and of those the 16-bit types have the most instances.
const Variant& draw_variant(Draws& draws) {
  using enum DataType;
  if (!draws.one_in(2)) {
    return plain_variant(draws.among({f16, f16, bf16, bf16, f32, i8, f64, c32, c64}));
  }
  std::vector<const Variant*> others;
  for (const Variant& one : variants) {
    if (!is_plain(one) && one.targets.has(ck::detail::current_device().target)) {
      others.push_back(&one);
    }
  }
  return *others[draws.below(std::ssize(others))];
}

}  // namespace

int device_count() {
  int count = 1;
  if (ck::detail::emulated) require(hipGetDeviceCount(&count), "counting devices");
  return count;
}

const ck::detail::Device& use_device(int index) {
  if (ck::detail::emulated) {
    require(hipSetDevice(index), "choosing a device");
    ck::detail::emu::settings = {.checked = true, .sample = {}};
  }
  return usable_device();
}

std::vector<Kernel> kernels_here(const Variant& v) {
  const ck::detail::Target target = ck::detail::current_device().target;
  std::vector<Kernel> found;
  for (int layout = 0; layout < 4 && v.targets.has(target); ++layout) {
    for (const GemmInstance& one : built_instances(v, layout)) {
      if (one.plan.targets.has(target)) found.push_back({&one, v.fusion, v.grouping});
    }
  }
  return found;
}

std::vector<Kernel> kernels_here() {
  std::vector<Kernel> found;
  for (const Variant& variant : variants) {
    for (const Kernel& kernel : kernels_here(variant)) found.push_back(kernel);
  }
  return found;
}

std::vector<const GemmInstance*> instances_here(DataType input) {
  std::vector<const GemmInstance*> found;
  for (const Kernel& kernel : kernels_here(plain_variant(input))) found.push_back(kernel.instance);
  return found;
}

bool is_plain(const Variant& v) {
  return v.output == v.input && v.type_a == v.input && v.type_b == v.input &&
         v.fusion == Fusion::plain && v.grouping == Grouping::none;
}

const GemmInstance* instance_of(const Case& any) {
  if (const auto* gemm = std::get_if<GemmCase>(&any)) return gemm->instance;
  const auto* list = std::get_if<ListCase>(&any);
  return list != nullptr ? list->instance : nullptr;
}

GemmProblem problem_of(const ck::detail::Signature& s, bool fused) {
  GemmProblem p{.input = s.input, .output = s.output, .a = {s.a}, .b = {s.b}, .fused = fused};
  if (s.type_a != s.input) p.stored_a = s.type_a;
  if (s.type_b != s.input) p.stored_b = s.type_b;
  return p;
}

void draw_device(Draws& draws) { use_device(draws.below(device_count())); }

Case draw_case(Draws& draws) {
  draw_device(draws);
  if (!draws.one_in(8)) return draw_gemm(draw_variant(draws), draws);
  return draw_permute(draws.among({DataType::f32, DataType::f16}), draws);
}

GemmCase transposed(GemmCase gemm) {
  GemmProblem& p = gemm.problem;
  std::swap(p.m, p.n);
  std::swap(p.a, p.b);
  std::swap(p.stored_a, p.stored_b);
  for (ck::detail::Extra& extra : p.extras) std::swap(extra.row_stride, extra.col_stride);
  std::swap(gemm.shifts.a, gemm.shifts.b);
  for (Storage* storage : {&p.a, &p.b, &p.c, &p.d}) {
    storage->order = ck::detail::flipped(storage->order);
  }
  return gemm;
}

std::string describe(const Case& any) {
  std::ostringstream out;
  out << ck::detail::current_device().chip << ", ";
  std::visit([&](const auto& one) { print(out, one); }, any);
  return out.str();
}

}  // namespace profiler::selftest
