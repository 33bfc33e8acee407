#include "lists/row.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace profiler::lists {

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

DataType Row::type(std::string_view key, std::optional<DataType> fallback) const {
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
  };
  if (!has(key) && fallback) return *fallback;
  std::string word = text(key);
  if (word.starts_with("torch.")) word.erase(0, word.find('.') + 1);
  std::ranges::replace(word, ' ', '_');
  if (is_one_of(word, "fp8 f8 f8_r float8")) return own_flavour(e4m3);
  if (is_one_of(word, "bf8 bf8_r b8 bfloat8")) return own_flavour(e5m2);
  for (const auto& [type, spellings] : names) {
    if (is_one_of(word, spellings)) return type;
  }
  refuse(key, "a supported type, such as f16, bf16, f32, f64, int8 or fp8");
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
