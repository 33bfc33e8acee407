#include "selftest/cases.hpp"

#include <sstream>
#include <stdexcept>

#include "ck/arch/emu/settings.hpp"
#include "harness/device_memory.hpp"

namespace profiler::selftest {
namespace {

std::ostream& operator<<(std::ostream& out, Scalar value) {
  return value.imag == 0 ? out << value.real
                         : out << "(" << value.real << ", " << value.imag << ")";
}

void print_matrix(std::ostream& out, const char* name, const Storage& storage, int shift) {
  out << "\n  " << name << (storage.order == Order::row_major ? ": row" : ": column")
      << "-major, ld " << storage.ld << ", batch stride " << storage.batch_stride << ", shifted by "
      << shift << " bytes" << (storage.conjugate ? ", conjugated" : "");
}

void print(std::ostream& out, const GemmCase& gemm) {
  const GemmProblem& p = gemm.problem;
  out << (gemm.instance != nullptr ? gemm.instance->name() : "ck::gemm") << ", "
      << info(p.input).name << " to " << info(p.output).name << ", " << p.m << "x" << p.n << "x"
      << p.k << ", batch " << p.batch << ", alpha " << p.alpha << ", beta " << p.beta
      << ", split_k " << gemm.split_k << " with room for "
      << (gemm.workspace_slices == as_queried ? "what it asks"
                                              : std::to_string(gemm.workspace_slices));
  print_matrix(out, "A", p.a, gemm.shifts.a);
  print_matrix(out, "B", p.b, gemm.shifts.b);
  if (!gemm.in_place) print_matrix(out, "C", p.c, gemm.shifts.c);
  print_matrix(out, gemm.in_place ? "C and D" : "D", p.d, gemm.shifts.d);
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
  const ck::detail::Device& device = ck::detail::current_device();
  if (!device.status) throw std::runtime_error(device.status.message());
  return device;
}

std::vector<const GemmInstance*> instances_here(DataType input) {
  const ck::detail::Target target = ck::detail::current_device().target;
  std::vector<const GemmInstance*> found;
  for (int layout = 0; layout < 4; ++layout) {
    for (const auto& one : ck::detail::built_instances({input, a_order(layout), b_order(layout)})) {
      if (one.plan.targets.has(target)) found.push_back(&one);
    }
  }
  return found;
}

void draw_device(Draws& draws) { use_device(draws.below(device_count())); }

Case draw_case(Draws& draws) {
  draw_device(draws);
  if (!draws.one_in(8)) return draw_gemm(draws);
  return draw_permute(draws.among({DataType::f32, DataType::f16}), draws);
}

GemmCase transposed(GemmCase gemm) {
  GemmProblem& p = gemm.problem;
  std::swap(p.m, p.n);
  std::swap(p.a, p.b);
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
