// Short names for long texts.
#pragma once

#include <fmt/format.h>

#include <functional>
#include <string>
#include <string_view>

namespace profiler::tune {

// Up to 16 hexadecimal digits.
inline std::string digest(std::string_view text) {
  return fmt::format("{:x}", std::hash<std::string_view>{}(text));
}

}  // namespace profiler::tune
