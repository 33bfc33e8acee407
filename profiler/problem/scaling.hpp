// The formats of scales that lists and options name, and where the profiler puts such scales.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "problem/problem.hpp"

namespace profiler {

enum class Scaling : std::uint8_t { none, block128, mx32, group32, group64, group128, channel };
inline constexpr std::string_view scaling_names[] = {"none",    "block128", "mx32",   "group32",
                                                     "group64", "group128", "channel"};

std::optional<Scaling> scaling_named(std::string_view name);

inline constexpr ScaleFormat mx_scales{1, 32, DataType::e8m0};
constexpr bool takes_mx_scales(DataType type) {
  return type == DataType::e4m3 || type == DataType::e5m2 || type == DataType::e2m1;
}

// The output of such inputs where none is named: A's type, unless they are scaled or have 4 bits.
DataType default_output(DataType a, DataType b, bool is_scaled);

// Gives a problem, whose types and storage are set, the scales that the name means for those types.
// Fails, with the reason, if it means nothing for them.
ck::Status set_scaling(GemmProblem& p, Scaling scaling, bool zero_points = false);

// The name for a problem's scales, if they have one. Zero points do not count.
std::optional<Scaling> scaling_of(const GemmProblem& p);

bool has_zero_points(const GemmProblem& p);

// That name; or else each operand's type of scales and block, as in "A:e8m0[1x32]".
std::string scaling_text(const GemmProblem& p);

enum class ScaleLayout : std::uint8_t {
  as_operand,  // Packed, in the order of their operand.
  // The same, except for the fp32 scales of an fp8 product. Those lie as cuBLASLt needs them, so
  // that it can read the same memory.
  usual,
};

// Sets the storage of the scales and zero points from their formats and their operands' storage.
void lay_out_scales(GemmProblem& p, ScaleLayout layout = ScaleLayout::usual);

}  // namespace profiler
