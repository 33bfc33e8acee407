// What the host and the kernel of ck::route agree on: see route.hpp.
#pragma once

#include <cstdint>

#include "ck/core/math.hpp"

namespace ck::inline v1::detail {

// How the work is divided, and where the arrays lie in the routes' memory, counted in words.
struct RoutePlan {
  static constexpr int threads = 1024, window = 256;
  static constexpr int most_for_one_launch = 32 * threads, most_segments = 128;
  // A window has a bucket for each of its experts, and a last one for all experts before it.
  static constexpr int buckets = window + 1;

  int choices, experts;

  [[nodiscard]] constexpr bool counts_first() const { return choices > most_for_one_launch; }
  [[nodiscard]] constexpr int windows() const { return ceil_div(experts, window); }
  [[nodiscard]] constexpr int segment_length() const {
    return round_up(max_of(ceil_div(choices, most_segments), 1), threads);
  }
  [[nodiscard]] constexpr int segments() const {
    return max_of(ceil_div(choices, segment_length()), 1);
  }

  // The experts' counts come first.
  [[nodiscard]] constexpr std::int64_t row_tokens() const { return experts; }
  [[nodiscard]] constexpr std::int64_t choice_rows() const { return row_tokens() + choices; }
  [[nodiscard]] constexpr std::int64_t segment_counts() const { return choice_rows() + choices; }
  [[nodiscard]] constexpr std::int64_t words() const {
    return segment_counts() + (counts_first() ? windows() * most_segments * buckets : 0);
  }
};

}  // namespace ck::inline v1::detail
