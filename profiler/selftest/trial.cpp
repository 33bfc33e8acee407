#include "selftest/trial.hpp"

#include <fmt/format.h>

#include <cmath>
#include <cstring>

#include "ck/host/list.hpp"

namespace profiler::selftest {
namespace {

using ck::detail::GemmCall, ck::detail::ListCall;

double largest_of(const Values& values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

// Each step of a formula rounds, and adds at most 1 or shrinks. An activation is good to 1e-6,
// but for GELU's tanh form.
double slack_of_fusion(const Formula& formula, double largest) {
  const bool by_tanh = formula.activation == Activation::fast_gelu;
  return 0x1p-20 * (ck::detail::max_extras + largest) + (by_tanh ? fast_gelu_error : 0);
}

std::string fault_in_permute(const Case& permute, Fit fit) {
  const PermuteProblem& p = *permute.permute();
  const Values values = random_values(p, permute.data_seed);
  DeviceTensor in(p.type, offsets_of(p.rank, p.lengths, p.in_strides), permute.shifts[0].a, fit);
  DeviceTensor out(p.type, offsets_of(p.rank, p.lengths, p.out_strides), permute.shifts[0].d, fit);
  in.write(values);
  out.write({});
  const DeviceTensor& result = permute.in_place ? in : out;
  const ck::Status status = permute.run_permute({p, in.data(), result.data(), thread_stream()});
  return status ? result.difference(plain_permute(p, values)) : status.message();
}

}  // namespace

DeviceTensor::DeviceTensor(DataType type, Offsets offsets, int shift_bytes, Fit fit)
    : type_(type), element_bytes_(info(type).bytes), offsets_(std::move(offsets)) {
  if (offsets_.empty()) return;
  const std::int64_t last = std::ranges::max(offsets_) / info(type).pack;
  buffer_ = DeviceBuffer((last + 1) * element_bytes_, shift_bytes, fit);
  windows_ = {{buffer_.first(), buffer_.end(), 0}};
  if (buffer_.size() < DeviceBuffer::huge_bytes) return;

  constexpr std::int64_t margin = DeviceBuffer::guard_bytes;
  Offsets sorted = offsets_;
  std::sort(sorted.begin(), sorted.end());
  windows_[0].end = 0;
  for (const std::int64_t offset : sorted) {
    const std::int64_t first = offset * info(type).bits() / 8 - margin;
    if (const Window open = windows_.back(); first > open.end) {
      windows_.push_back({first, first, open.in_image + open.end - open.first});
    }
    windows_.back().end = std::min(first + 2 * margin + element_bytes_, buffer_.end());
  }
}

std::int64_t DeviceTensor::image_index(std::int64_t offset) const {
  const std::int64_t byte = offset * info(type_).bits() / 8;
  const auto window = std::partition_point(windows_.begin(), windows_.end() - 1,
                                           [byte](const Window& w) { return w.end <= byte; });
  return window->in_image + byte - window->first;
}

void DeviceTensor::write(const Values& values) {
  if (windows_.empty()) return;
  const Window& last = windows_.back();
  Image image(last.in_image + last.end - last.first, std::byte{poison_of(type_)});
  if (is_number(type_)) {
    const std::vector<std::byte> elements = encode(type_, values);
    for (std::size_t i = 0; i < elements.size() / element_bytes_; ++i) {
      std::memcpy(&image[image_index(offsets_.at(i))], &elements[i * element_bytes_],
                  element_bytes_);
    }
  } else {
    const int bits = info(type_).bits();
    for (std::size_t i = 0; i < values.size(); ++i) {
      const auto shift = offsets_.at(i) * bits % 8;
      std::byte& byte = image[image_index(offsets_[i])];
      byte &= ~static_cast<std::byte>(((1 << bits) - 1) << shift);
      byte |= static_cast<std::byte>(static_cast<int>(values[i]) << shift);
    }
  }
  for (const Window& window : windows_) {
    const std::size_t bytes = window.end - window.first;
    buffer_.write(window.first, bytes,
                  [&](std::byte* host) { std::memcpy(host, &image[window.in_image], bytes); });
  }
}

void DeviceTensor::fill(Garbage garbage, int seed) {
  write({});
  if (garbage == Garbage::poison || size() == 0) return;
  const auto bytes =
      std::min<std::int64_t>(static_cast<std::int64_t>(size()), DeviceBuffer::huge_bytes);
  buffer_.write(0, bytes, [&](std::byte* host) {
    for (std::int64_t i = 0; i < bytes; i += 8) {
      const std::uint64_t word = garbage == Garbage::zeros ? 0 : scramble(scramble(seed) + i);
      std::memcpy(host + i, &word, std::min<std::int64_t>(8, bytes - i));
    }
  });
}

DeviceTensor::Image DeviceTensor::download() const {
  Image image;
  for (const auto [first, end, in_image] : windows_) {
    const std::byte* host = buffer_.read(first, end - first);
    image.insert(image.end(), host, host + (end - first));
  }
  return image;
}

Values DeviceTensor::read() const {
  const Image image = download();
  Values values;
  for (const std::int64_t offset : offsets_) {
    for (int part = 0; part < parts_of(type_); ++part) {
      values.push_back(decode(type_, &image[image_index(offset)], part));
    }
  }
  return values;
}

// It compares values and not bits, so that a zero may have either sign.
std::string DeviceTensor::difference_in_elements(const Values& expected, double slack) const {
  const Values found = read();
  if (expected.size() > found.size()) return "there are too many values";
  const auto moved_by = [&](double step) {
    Values moved = expected;
    for (double& value : moved) value += step;
    return rounded_to(type_, moved);
  };
  const Values low = moved_by(-slack), high = slack == 0 ? low : moved_by(slack);
  std::size_t wrong = 0, first = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (found[i] >= low[i] && found[i] <= high[i]) continue;
    if (wrong++ == 0) first = i;
  }
  if (wrong == 0) return {};
  return fmt::format("{} of {} values are wrong; the first, at offset {}, is {} but should be {}",
                     wrong, expected.size(), offsets_[first / parts_of(type_)], found[first],
                     moved_by(0)[first]);
}

std::string DeviceTensor::difference(const Values& expected, double slack) const {
  if (std::string fault = difference_in_elements(expected, slack); !fault.empty()) return fault;
  Image image = download();
  for (std::size_t i = 0; i < expected.size() / parts_of(type_); ++i) {
    std::memset(&image[image_index(offsets_[i])], poison_of(type_), element_bytes_);
  }
  for (const auto [first, end, in_image] : windows_) {
    for (std::int64_t byte = first; byte < end; ++byte) {
      if (image[in_image + byte - first] == std::byte{poison_of(type_)}) continue;
      return fmt::format("byte {} was written, which belongs to no element", byte);
    }
  }
  return {};
}

std::string DeviceTensor::broken_guard() const {
  const char* side = buffer_.broken_guard(type_);
  return side == nullptr ? "" : fmt::format("memory {} was written", side);
}

// A unit in the last place at each of K steps, on sums that grow as the root of K.
double slack_for(const GemmProblem& p) {
  const auto largest = [](DataType type) {
    return is_integer(type) ? 128 : is_4_bit(type) ? 16 : 1;
  };
  const double largest_product = largest(p.type_a()) * largest(p.type_b());
  return device_may_round_exact_sums(p.input) ? 0x1p-21 * std::pow(p.k, 1.5) * largest_product : 0;
}

GemmValues values_of(const Case& any, int index) {
  GemmValues values = random_values(any.gemms()[index], any.data_seed + index);
  values.expert_rows = any.expert_rows;
  return values;
}

Trial::Trial(const Case& any, Fit fit) : Trial(any, values_of(any), fit) {
  for (int i = 1; i < std::ssize(calls_); ++i) write(values_of(any, i), i);
}

Trial::Trial(const Case& gemm, const GemmValues& values, Fit fit) : case_(gemm) {
  for (std::size_t i = 0; i < gemm.shifts.size(); ++i)
    add_gemm(gemm.gemms()[i], gemm.shifts[i], fit);
  // Of the workspace, only the first and the last word count as elements.
  if (const auto words = static_cast<std::int64_t>(needed_workspace() / 4); words != 0) {
    workspace_ = {DataType::f32, {0, words - 1}, 0, fit};
  }
  if (!gemm.is_list()) {
    call().workspace = workspace_.data();
    call().workspace_bytes = workspace_.size();
  }
  write(values);
}

Trial::Input::Input(const StoredOperand& operand, int shift, int scale_shift, Fit fit)
    : elements(operand.type, operand.element_offsets(), shift, fit),
      scales(operand.scales.format.type, operand.scale_offsets(), scale_shift, fit),
      zeros(DataType::i4, operand.zero_offsets(), scale_shift, fit) {}

void Trial::Input::write(const Values& of_elements, const ScaleValues& of_scales) {
  elements.write(of_elements);
  scales.write(of_scales.scales);
  zeros.write(of_scales.zeros);
}

void Trial::add_gemm(const GemmProblem& p, const Shifts& shifts, Fit fit) {
  const auto output = [&](const Storage& storage) {
    return offsets_of(storage, p.batch, p.m, p.cols_of_d(), p.outer_batch);
  };
  Tensors& x = tensors_.emplace_back(
      Tensors{{stored_a(p), shifts.a, shifts.a_scales, fit},
              {stored_b(p), shifts.b, shifts.b_scales, fit},
              {p.output, case_.in_place ? Offsets{} : output(p.c), shifts.c, fit},
              {p.output, output(p.d), shifts.d, fit},
              {DataType::i32, offsets_of(1, {p.experts}, {1}), 0, fit},
              {DataType::i32, offsets_of(1, {p.source_rows ? p.m : 0}, {1}), 0, fit}});
  GemmCall call{.problem = p,
                .a = x.a.elements.data(),
                .b = x.b.elements.data(),
                .c = (case_.in_place ? x.d : x.c).data(),
                .d = x.d.data(),
                .split_k = case_.is_list() ? 1 : case_.split_k,
                .stream = thread_stream(),
                .functor = &case_.formula,
                .expert_rows = reinterpret_cast<const std::int32_t*>(x.expert_rows.data()),
                .may_allocate = case_.may_allocate,
                .batch_invariant = case_.batch_invariant,
                .a_scales = x.a.scale_pointers(),
                .b_scales = x.b.scale_pointers(),
                .row_indices = reinterpret_cast<const std::int32_t*>(x.row_indices.data())};
  if (p.b_in_halves) {
    call.up = x.up.emplace(stored_b(p), shifts.up, shifts.b_scales, fit).elements.data();
    call.up_scales = x.up->scale_pointers();
  }
  for (int i = 0; i < p.extra_count; ++i) {
    x.extras.emplace_back(p.extras[i].type, offsets_of_extra(p, i), shifts.extras[i], fit);
    call.extras[i] = x.extras.back().data();
  }
  calls_.push_back(call);
}

// An interpreted kernel has an instance for each output type, and they all have one name.
std::span<const GemmInstance> Trial::candidates() const {
  if (case_.instance == nullptr) return table_for(case_);
  if (!case_.interpreted) return {case_.instance, 1};
  return {std::ranges::find(table_for(case_), case_.instance->name(), &GemmInstance::name), 1};
}

std::size_t Trial::needed_workspace() const {
  if (case_.is_list()) return ListCall{calls_, case_.split_k}.needed_bytes();
  if (case_.workspace_slices == as_queried) return best_workspace_bytes(candidates(), call());
  return workspace_bytes(case_.gemm(), case_.workspace_slices);
}

void Trial::write(const GemmValues& values, int index) {
  Tensors& x = tensors_[index];
  x.values = values;
  x.a.write(values.a, values.a_scales);
  x.b.write(values.b, values.b_scales);
  if (x.up) x.up->write(values.up, values.up_scales);
  x.c.write(values.c);
  x.d.write(case_.in_place ? values.c : Values{});
  for (std::size_t i = 0; i < x.extras.size(); ++i) x.extras[i].write(values.extras[i]);
  x.expert_rows.write({values.expert_rows.begin(), values.expert_rows.end()});
  x.row_indices.write({values.row_indices.begin(), values.row_indices.end()});
  workspace_.fill(case_.garbage, case_.data_seed);
}

ck::Status Trial::launch() const {
  if (case_.is_list()) {
    return run_best(candidates(), ListCall{calls_, case_.split_k, workspace_.data(),
                                           workspace_.size(), thread_stream()});
  }
  return case_.instance != nullptr ? candidates()[0].run(call()) : run_best(candidates(), call());
}

std::string Trial::difference() const {
  for (int i = 0; i < std::ssize(calls_); ++i) {
    std::string fault =
        difference(plain_gemm(case_.gemms()[i], tensors_[i].values, case_.formula), i);
    if (!fault.empty())
      return case_.is_list() ? "problem " + std::to_string(i) + ", " + fault : fault;
  }
  return {};
}

double Trial::slack_of(const Values& expected, int index) const {
  GemmProblem p = calls_[index].problem;
  if (!p.fused) return slack_for(p);
  if (!p.gated) return slack_for(p) + slack_of_fusion(case_.formula, largest_of(expected));
  // The error of each of a gated layer's two factors is multiplied by the other.
  p.fused = p.gated = false;
  const double largest = largest_of(plain_gemm(p, tensors_[index].values));
  return 2 * (ck::detail::max_extras + largest) *
         (slack_for(p) + slack_of_fusion(case_.formula, largest));
}

std::string Trial::difference(const Values& expected, int index) const {
  const GemmProblem& p = calls_[index].problem;
  const double slack = slack_of(expected, index);
  // Rows that no expert has must keep their C.
  Values whole = case_.in_place && p.experts != 0 ? tensors_[index].values.c : Values{};
  whole.resize(std::max(whole.size(), expected.size()));
  std::ranges::copy(expected, whole.begin());
  if (const std::string fault = tensors_[index].d.difference(whole, slack); !fault.empty()) {
    return "output: " + fault;
  }
  const std::string fault = workspace_.broken_guard();
  return fault.empty() ? fault : "workspace: " + fault;
}

std::string fault_in(const Case& any, Fit fit) try {
  if (any.is_permute()) return fault_in_permute(any, fit);
  const Trial trial(any, fit);
  const ck::Status status = trial.launch();
  return status ? trial.difference() : status.message();
} catch (const std::runtime_error& error) {
  return error.what();
}

}  // namespace profiler::selftest
