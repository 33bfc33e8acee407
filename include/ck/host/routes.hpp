// ck::Routes. It holds no kernels.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ck/host/validate.hpp"
#include "ck/kernel/experts/route_plan.hpp"

namespace ck::inline v1 {

// Where the tokens go in a mixture of experts. Each of a token's `top_k` choices of an expert gets
// one row. The rows are sorted by expert, and within an expert by token and choice.
struct Routes {
  std::int64_t tokens = 0;
  std::int64_t top_k = 0;
  std::int64_t experts = 0;
  void* memory = nullptr;  // On the device, for ck::route to fill. It needs no clearing.
  std::size_t memory_bytes = 0;

  [[nodiscard]] std::int64_t rows() const { return has_valid_sizes() ? tokens * top_k : 0; }

  // The memory that these sizes need, which also serves fewer tokens. 0 if they are out of range.
  [[nodiscard]] std::size_t bytes_needed() const {
    return has_valid_sizes() ? plan().words() * sizeof(std::int32_t) : 0;
  }

  // The arrays in that memory, or null if it is too small. They hold each expert's count of rows;
  [[nodiscard]] const std::int32_t* counts() const { return array(0); }
  // each row's token, which is -1 for the rows at the end that no expert has;
  [[nodiscard]] const std::int32_t* row_tokens() const { return array(plan().row_tokens()); }
  // and the row of each choice of each token, which is -1 if its id is out of range.
  [[nodiscard]] const std::int32_t* choice_rows() const { return array(plan().choice_rows()); }

 private:
  [[nodiscard]] bool has_valid_sizes() const {
    constexpr std::int64_t most_rows = detail::most_expert_rows;
    return experts >= 1 && experts <= detail::most_experts && tokens >= 0 && top_k >= 0 &&
           detail::max_of(tokens, top_k) <= most_rows && tokens * top_k <= most_rows;
  }
  [[nodiscard]] detail::RoutePlan plan() const {
    return {static_cast<int>(rows()), static_cast<int>(experts)};
  }
  [[nodiscard]] const std::int32_t* array(std::int64_t word) const {
    const bool fits = has_valid_sizes() && memory != nullptr && memory_bytes >= bytes_needed();
    return fits ? static_cast<const std::int32_t*>(memory) + word : nullptr;
  }
};

}  // namespace ck::inline v1
