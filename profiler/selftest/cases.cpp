#include "selftest/cases.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "ck/arch/emu/settings.hpp"
#include "problem/text.hpp"
#include "runtime/package.hpp"
#include "selftest/formats.hpp"

namespace profiler::selftest {
namespace {

using enum DataType;
using ck::detail::Signature;

// What a problem's own text leaves out of an operand with scales or a packing.
std::string describe_format(const char* name, const StoredOperand& operand, int scale_shift) {
  const auto text = [](const Storage& storage) {
    constexpr const char* packings[] = {"", " awq", " gptq", " minus_one"};
    return fmt::format("{}{} with the strides {},{},{}", letter_of(storage.order),
                       packings[static_cast<int>(storage.packing)], storage.ld,
                       storage.batch_stride, storage.outer_stride);
  };
  if (operand.block_rows == 0 && !is_4_bit(operand.type)) return {};
  std::string line = fmt::format("\n    {} is {}", name, text(operand.storage));
  if (operand.block_rows != 0) {
    line +=
        fmt::format(", its scales {}, shifted by {}", text(operand.scales.storage), scale_shift);
  }
  if (operand.scales.format.has_zeros) line += ", its zero points " + text(operand.scales.zeros);
  return line;
}

void lay_out_scales(ck::detail::Scales& scales, const StoredOperand& operand, Order order) {
  if (scales.format.empty()) return;
  scales.storage = lay_out(order, operand.scale_rows(), operand.scale_cols());
  if (scales.format.has_zeros) scales.zeros = scales.storage;
}

// Gathered rows come from a matrix of 11, and scales are K-major.
Case packed(const Signature& s, std::int64_t m, std::int64_t n, std::int64_t k) {
  const Storage output = lay_out(Order::row_major, m, n);
  GemmProblem p{.m = m, .n = n, .k = k, .c = output, .d = output};
  set_types(p, {s.type_a, s.type_b, s.output, s.input});
  if (s.form_a.gathered) p.source_rows = 11;
  p.b_in_halves = s.form_b.halves;
  p.a = lay_out(s.a, p.rows_of_a(), k);
  p.b = lay_out(s.b, k, p.cols_of_b());
  p.a_scales.format = s.form_a.scales;
  p.b_scales.format = s.form_b.scales;
  lay_out_scales(p.a_scales, stored_a(p), Order::row_major);
  lay_out_scales(p.b_scales, stored_b(p), Order::col_major);
  Case gemm(p);
  gemm.in_place = true;
  return gemm;
}

// A scale for each row, a bias for each matrix, a residual and a scale for all.
Case with_four_steps(const Case& gemm, DataType output, Activation activation) {
  const Key::Step scale{.type = f32, .multiplies = true};
  return with_epilogue(gemm, {.output = output,
                              .step_count = 4,
                              .steps = {scale, {bf16}, {.type = f16, .scaled = true}, scale},
                              .activation = activation});
}

// In the form that the subject takes. An empty problem or expert comes between the others.
Case grouped_for(const Subject& subject, Case gemm, bool several) {
  const auto m = static_cast<std::int32_t>(gemm.gemm().m);
  gemm.interpreted = subject.key.kind == Key::Kind::interpreted;
  if (subject.key.grouping == Grouping::none) return gemm;
  if (subject.key.grouping == Grouping::experts) {
    return by_experts(gemm, several ? Rows{2, 0, m - 3} : Rows{m});
  }
  Case list = as_list(gemm, several ? 3 : 1);
  if (several) {
    list.gemms()[0].m = 2;
    list.gemms()[1].m = 0;
  }
  return list;
}

}  // namespace

std::span<const GemmInstance> table_for(const Case& any) {
  const Key key = key_of(any);
  return runtime::instances(
      any.interpreted ? Key{key.signature, key.grouping, Key::Kind::interpreted} : key);
}

std::string describe(const Case& any) {
  std::string text = fmt::format(
      "{}, {}{}, room for {} slices of K", current_device().chip,
      any.interpreted ? "interpreted, " : "",
      any.instance != nullptr ? any.instance->name() : "the library's choice",
      any.workspace_slices == as_queried ? "its" : std::to_string(any.workspace_slices));
  if (any.garbage != Garbage::poison)
    text += any.garbage == Garbage::zeros ? ", full of zeros" : ", full of random bytes";
  if (!any.may_allocate) text += ", no scratch";
  if (any.batch_invariant) text += ", batch-invariant";
  for (std::size_t i = 0; i < any.shifts.size(); ++i) {
    const Problem one{any.is_list() ? any.gemms()[i] : any.what, any.in_place, any.split_k,
                      any.formula, any.expert_rows};
    const auto& [a, b, c, d, extras, up, a_scales, b_scales] = any.shifts[i];
    text += fmt::format("\n  {}\n    {}shifted by {},{},{},{} and {} bytes", describe(one),
                        any.in_place ? "in place, " : "", a, b, c, d, fmt::join(extras, ","));
    if (one.is_permute()) continue;
    const GemmProblem& p = one.gemm();
    if (p.wraps_int8()) text += ", wrapping";
    if (p.experts != 0) text += fmt::format(", stride_b={}", p.b.batch_stride);
    if (p.source_rows) text += fmt::format(", gathered from {} rows", *p.source_rows);
    if (p.b_in_halves) text += fmt::format(", with B's second half shifted by {}", up);
    if (p.outer_batch != 1) {
      text += fmt::format(", in {} batches with the strides {},{},{},{}", p.outer_batch,
                          p.a.outer_stride, p.b.outer_stride, p.c.outer_stride, p.d.outer_stride);
    }
    text +=
        describe_format("A", stored_a(p), a_scales) + describe_format("B", stored_b(p), b_scales);
  }
  return text;
}

int device_count() {
  int count = 1;
  if (emulated) require(hipGetDeviceCount(&count), "counting devices");
  return count;
}

const ck::detail::Device& use_device(int index) {
  if (emulated) {
    require(hipSetDevice(index), "choosing a device");
    ck::detail::emu::settings = {.checked = true, .sample = {}};
  }
  return usable_device();
}

std::vector<Key> tables_here() {
  std::vector<Key> keys;
  for (const runtime::Packaged& row : runtime::package) {
    if (row.key.kind == Key::Kind::permute || !row.targets.has(current_device().target)) continue;
    if (row.key.kind != Key::Kind::interpreted) keys.push_back(row.key);
    for (int layout = 0; layout < 4 && row.key.kind == Key::Kind::interpreted; ++layout) {
      Signature& signature = keys.emplace_back(row.key).signature;
      signature.a = a_order(layout);
      signature.b = b_order(layout);
    }
  }
  return keys;
}

bool is_plain(const Key& key) {
  const Signature& s = key.signature;
  return !is_float8(s.input) && key == Key{{s.input, s.a, s.b}};
}

Case packed(DataType type, std::int64_t m, std::int64_t n, std::int64_t k, int layout,
            std::int64_t batch) {
  Case gemm = packed({type, a_order(layout), b_order(layout)}, m, n, k);
  gemm.gemm().batch = batch;
  return gemm;
}

Case fitted_to(const GemmInstance& instance, std::int64_t m, std::int64_t n, std::int64_t k) {
  Case gemm = packed(instance.plan.signature, m, n, k);
  gemm.instance = &instance;
  gemm.gemm().precision = instance.plan.config.precision;
  return instance.plan.config.aligned ? with_aligned_inputs(gemm) : gemm;
}

Case case_for(const Subject& subject, std::int64_t m, std::int64_t n, std::int64_t k) {
  const Case gemm = fitted_to(*subject.instance, m, n, k);
  const bool is_fused = subject.key.kind == Key::Kind::fused;
  return grouped_for(subject, is_fused ? with_epilogue(gemm, subject.key) : gemm, false);
}

Case with_epilogue(Case gemm, const Key& key, int first) {
  GemmProblem& p = gemm.gemm();
  p.fused = true;
  p.gated = key.gated;
  p.output = key.output;
  gemm.formula.activation = key.activation;
  const std::int64_t n = p.cols_of_d();
  for (const auto [type, multiplies, scaled] : std::span(key.steps).first(key.step_count)) {
    const Extra tensors[] = {{type, 1, 0}, {type, 0, 1, n}, {type, n, 1}, {type, 0, 0}};
    add_step(gemm, tensors[first++ % 4], {multiplies, scaled ? -1.0 : 1.0});
  }
  return gemm;
}

Case with_aligned_inputs(Case gemm) {
  GemmProblem& p = gemm.gemm();
  const auto align = [&p](Storage& storage, DataType type, std::int64_t rows, std::int64_t cols) {
    const std::int64_t ld = ck::detail::round_up(lay_out(storage.order, rows, cols).ld,
                                                 8 * ck::detail::chunk_bytes / info(type).bits());
    const Storage padded = lay_out(storage.order, rows, cols, ld);
    storage.ld = padded.ld;
    if (storage.batch_stride != 0) storage.batch_stride = padded.batch_stride;
    if (storage.outer_stride != 0) storage.outer_stride = padded.batch_stride * p.batch;
  };
  align(p.a, p.type_a(), p.rows_of_a(), p.k);
  align(p.b, p.type_b(), p.k, p.cols_of_b());
  gemm.shifts[0].a = gemm.shifts[0].b = gemm.shifts[0].up = 0;
  return gemm;
}

Case split(Case gemm, int slices) {
  gemm.split_k = gemm.workspace_slices = slices;
  return gemm;
}

Case by_experts(Case gemm, Rows rows) {
  gemm.gemm().experts = std::ssize(rows);
  gemm.gemm().a.batch_stride = 0;
  gemm.expert_rows = std::move(rows);
  return gemm;
}

Case as_list(Case gemm, int count) {
  gemm.what = GemmList(count, gemm.gemm());
  gemm.shifts.resize(count);
  return gemm;
}

Case transposed(Case any) {
  for (GemmProblem& p : any.gemms()) {
    std::swap(p.m, p.n);
    std::swap(p.a, p.b);
    std::swap(p.stored_a, p.stored_b);
    for (Extra& extra : p.extras) std::swap(extra.row_stride, extra.col_stride);
    std::swap(p.a_scales, p.b_scales);
    for (Storage* one : {&p.a, &p.b, &p.c, &p.d, &p.a_scales.storage, &p.a_scales.zeros,
                         &p.b_scales.storage, &p.b_scales.zeros}) {
      one->order = ck::detail::flipped(one->order);
    }
  }
  for (Shifts& shifts : any.shifts) {
    std::swap(shifts.a, shifts.b);
    std::swap(shifts.a_scales, shifts.b_scales);
  }
  return any;
}

std::array<Case, brief_case_count> brief_cases_for(const Subject& subject) {
  const auto& [instance, key] = subject;
  const auto [m, n, k] = instance->plan.worker_tile();
  Case whole = fitted_to(*instance, m, n, 2 * k);
  const int per_output = key.gated ? 2 : 1;
  Case ragged = split(fitted_to(*instance, m + 3, n - 3 * per_output, 2 * k - 1), 2);
  Case corner = fitted_to(*instance, 5, 11 * per_output, k - 1);
  ragged.gemm().alpha = -2;
  corner.gemm().alpha = key.signature.input == i8 ? -0.5 : -2;
  if (key.kind == Key::Kind::plain) {
    ragged.gemm().beta = corner.gemm().beta = 2;
  } else if (key.kind == Key::Kind::fused) {
    whole = with_epilogue(whole, key, 1);
    ragged = with_epilogue(ragged, key, 2);
    corner = with_epilogue(corner, key);
  } else {
    whole = with_four_steps(whole, key.signature.output, Activation::fast_gelu);
    corner = with_four_steps(corner, key.signature.input, Activation::silu);
    // One interpreted kernel serves all layouts, so half of them can try it on alpha and beta.
    if (key.signature.a_k_major()) {
      ragged = with_four_steps(ragged, key.signature.output, Activation::gelu);
    } else {
      ragged.gemm().output = f32;
      ragged.gemm().beta = 2;
    }
  }
  return {grouped_for(subject, whole, false), grouped_for(subject, ragged, true),
          grouped_for(subject, corner, false)};
}

// A shift off the chunks narrows that side's accesses.
std::vector<Case> brief_permutes() {
  std::vector<Case> cases;
  for (const DataType type : {f16, f32}) {
    for (const Shifts shifts : {Shifts{}, {.d = 4}, {.a = 4}, {.a = 4, .d = 4}}) {
      cases.emplace_back(PermuteProblem{type, 2, {72, 104}, {104, 1}, {1, 72}, -2}).shifts = {
          shifts};
    }
  }
  return cases;
}

}  // namespace profiler::selftest
