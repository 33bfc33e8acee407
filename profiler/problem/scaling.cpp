#include "problem/scaling.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace profiler {
namespace {

bool is_narrow(DataType type) { return info(type).bytes == 1; }
bool has_16_bits(DataType type) { return info(type).bytes == 2; }

// What a scaling gives to one operand. There is nothing if it does not apply to these types.
std::optional<ScaleFormat> scales_for(Scaling scaling, DataType its, DataType other, bool is_a) {
  if (scaling == Scaling::none || (has_16_bits(its) && is_narrow(other))) return ScaleFormat{};
  if (scaling == Scaling::mx32) {
    return takes_mx_scales(its) ? std::optional(mx_scales) : std::nullopt;
  }
  if (scaling == Scaling::block128) {
    // Beside 16-bit activations, the fp8 operand holds the weights even if it is A.
    const int rows = is_a && is_float8(other) ? 1 : 128;
    return is_float8(its) ? std::optional(ScaleFormat{rows, 128, DataType::f32}) : std::nullopt;
  }
  if (!is_narrow(its) || !has_16_bits(other)) return {};
  const int doublings = static_cast<int>(scaling) - static_cast<int>(Scaling::group32);
  return ScaleFormat{1, scaling == Scaling::channel ? ck::whole : 32 << doublings, other};
}

std::string_view types_taken_by(Scaling scaling) {
  if (scaling == Scaling::block128) return "two fp8 inputs, or one beside f16 or bf16";
  if (scaling == Scaling::mx32) {
    return "two inputs of e4m3, e5m2 or e2m1, or one beside f16 or bf16";
  }
  return "one input of int4, e2m1, int8 or fp8 beside one of f16 or bf16";
}

Storage scale_storage(const Extent& blocks, Order order, const Storage& operand, int ld_multiple) {
  const std::int64_t length = lines_of(order, blocks.rows, blocks.cols).length;
  Storage storage =
      lay_out(order, blocks.rows, blocks.cols, ck::detail::round_up(length, ld_multiple));
  if (operand.batch_stride == 0) storage.batch_stride = 0;
  return storage;
}

}  // namespace

std::optional<Scaling> scaling_named(std::string_view name) {
  const auto* found = std::ranges::find(scaling_names, name);
  if (found == std::end(scaling_names)) return {};
  return static_cast<Scaling>(found - std::begin(scaling_names));
}

DataType default_output(DataType a, DataType b, bool is_scaled) {
  if (!is_scaled && !is_4_bit(a) && !is_4_bit(b)) return a;
  return has_16_bits(a) ? a : has_16_bits(b) ? b : DataType::bf16;
}

ck::Status set_scaling(GemmProblem& p, Scaling scaling, bool zero_points) {
  const DataType a = p.type_a(), b = p.type_b();
  const auto of_a = scales_for(scaling, a, b, true), of_b = scales_for(scaling, b, a, false);
  if (!of_a || !of_b) {
    return ck::Status::error(fmt::format("the scaling {} needs {}, but A is {} and B is {}",
                                         scaling_names[static_cast<int>(scaling)],
                                         types_taken_by(scaling), info(a).name, info(b).name));
  }
  p.a_scales = {*of_a};
  p.b_scales = {*of_b};
  if (zero_points) {
    ScaleFormat& format = (a == DataType::i4 ? p.a_scales : p.b_scales).format;
    if (format.empty() || (a != DataType::i4 && b != DataType::i4)) {
      return ck::Status::error("zero points need an int4 input, and a scaling such as group128");
    }
    format.has_zeros = true;
  }
  lay_out_scales(p);
  return {};
}

std::optional<Scaling> scaling_of(const GemmProblem& p) {
  const auto matches = [](std::optional<ScaleFormat> named, ScaleFormat its) {
    its.has_zeros = false;
    return named == its;
  };
  for (int i = 0; i < std::ssize(scaling_names); ++i) {
    const auto scaling = static_cast<Scaling>(i);
    if (matches(scales_for(scaling, p.type_a(), p.type_b(), true), p.a_scales.format) &&
        matches(scales_for(scaling, p.type_b(), p.type_a(), false), p.b_scales.format)) {
      return scaling;
    }
  }
  return {};
}

bool has_zero_points(const GemmProblem& p) {
  return p.a_scales.format.has_zeros || p.b_scales.format.has_zeros;
}

std::string scaling_text(const GemmProblem& p) {
  if (const std::optional<Scaling> named = scaling_of(p)) {
    return std::string(scaling_names[static_cast<int>(*named)]);
  }
  const auto side = [](int size) { return size == ck::whole ? "whole" : std::to_string(size); };
  std::vector<std::string> operands;
  const auto add = [&](char name, DataType type, int rows, int cols) {
    if (rows == 0) return;
    operands.push_back(fmt::format("{}:{}[{}x{}]", name, info(type).name, side(rows), side(cols)));
  };
  const ScaleFormat &a = p.a_scales.format, &b = p.b_scales.format;
  add('A', a.type, a.rows, a.k);
  add('B', b.type, b.k, b.rows);
  return fmt::to_string(fmt::join(operands, ","));
}

void lay_out_scales(GemmProblem& p, ScaleLayout layout) {
  // validate() refuses other sizes, which could overflow here.
  const auto [least, most] = std::minmax({p.m, p.n, p.k});
  if (least < 0 || most > ck::detail::max_size) return;
  for (const bool is_a : {true, false}) {
    ck::detail::Scales& scales = is_a ? p.a_scales : p.b_scales;
    if (scales.format.empty()) continue;
    const Storage& operand = is_a ? p.a : p.b;
    const Extent blocks = scale_extent(p, is_a);
    scales.storage = scale_storage(blocks, operand.order, operand, 1);
    if (scales.format.has_zeros) scales.zeros = scale_storage(blocks, operand.order, operand, 8);
    if (layout == ScaleLayout::usual && is_float8(p.input) && scales.format.type == DataType::f32) {
      // A scale for each row is contiguous across K, and one for many rows along it.
      const bool along_k = scales.format.rows != 1;
      const Order order = along_k == is_a ? Order::row_major : Order::col_major;
      scales.storage = scale_storage(blocks, order, operand, along_k ? 4 : 1);
    }
  }
}

}  // namespace profiler
