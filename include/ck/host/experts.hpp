// Checks the calls of ck::route and ck::combine, and enqueues their kernels.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ck/host/matrix_checks.hpp"
#include "ck/kernel/experts/combine.hpp"
#include "ck/kernel/experts/route.hpp"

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

namespace detail {

inline Status check_routes(const Routes& routes) {
  if (routes.bytes_needed() == 0) {
    return failure({"the routes have ", routes.tokens, " x ", routes.top_k, " choices of ",
                    routes.experts, " experts, but there must be from 0 to ", most_expert_rows,
                    " choices, and from 1 to ", most_experts, " experts"});
  }
  if (routes.memory_bytes < routes.bytes_needed()) {
    return failure({"the routes' memory has ", routes.memory_bytes, " bytes, but they need ",
                    routes.bytes_needed()});
  }
  return check_pointer("the routes' memory", routes.memory, DataType::i32);
}

inline Access access_to(const Routes& routes) {
  return {"the routes' memory", {routes.memory, static_cast<std::int64_t>(routes.bytes_needed())}};
}

template <class Id>
Status run_route(const AnyMatrix& ids, const Routes& routes, hipStream_t stream) {
  // The checks need only the size of an id.
  const Argument given{"the matrix of ids", sizeof(Id) == 4 ? DataType::i32 : DataType::f64, ids};
  Status status = check_routes(routes);
  if (status) status = check_matrix(given);
  if (status)
    status = expect_exactly(given, {1, 1, routes.tokens, routes.top_k}, "the routes need");
  if (status) status = check_apart(access_to(routes), {given.read()});
  if (status) status = current_device().status;
  if (!status) return status;

  const RoutePlan plan{static_cast<int>(routes.rows()), static_cast<int>(routes.experts)};
  const auto launch = [&](RouteStep step) {
    return arch::launch(RouteKernel<Id>(step, plan, static_cast<const Id*>(ids.data),
                                        static_cast<int>(routes.top_k), ids.storage.ld,
                                        static_cast<std::int32_t*>(routes.memory)),
                        plan.segments() * plan.windows(), stream);
  };
  if (!plan.counts_first()) return launch(RouteStep::all);
  status = launch(RouteStep::count);
  return status ? launch(RouteStep::place) : status;
}

inline Status check_combine(const Argument& rows, const Argument& weights, const Routes& routes,
                            const Argument& output) {
  const std::int64_t cols = rows.matrix.cols;
  const char* const source = "the routes and the rows need";
  Status status = check_routes(routes);
  if (status) status = check_matrices({rows, weights, output});
  if (status) status = expect_exactly(rows, {1, 1, routes.rows(), cols}, "the routes need");
  if (status)
    status = expect_exactly(weights, {1, 1, routes.tokens, routes.top_k}, "the routes need");
  if (status) status = expect_exactly(output, {1, 1, routes.tokens, cols}, source);
  if (status)
    status = check_apart(output.written(), {rows.read(), weights.read(), access_to(routes)});
  return status ? current_device().status : status;
}

template <class In, class Weight, class Out>
Status run_combine(const Argument& rows, const Argument& weights, const Routes& routes,
                   const Argument& output, hipStream_t stream) {
  if (Status status = check_combine(rows, weights, routes, output); !status || output.empty())
    return status;
  constexpr int width = chunk_bytes / sizeof(In);
  const auto is_wide = [](const Argument& one) {
    const AnyMatrix& matrix = one.matrix;
    return matrix.storage.order == Order::row_major && matrix.cols % width == 0 &&
           in_whole_chunks(matrix.data, matrix.storage, info(one.type).bytes);
  };
  const auto launch = [&]<int Width>(Constant<Width>) {
    return launch_whole(CombineKernel<In, Weight, Out, Width>(rows.matrix, weights.matrix,
                                                              routes.choice_rows(), output.matrix),
                        stream);
  };
  return is_wide(rows) && is_wide(output) ? launch(Constant<width>{}) : launch(Constant<1>{});
}

}  // namespace detail
}  // namespace ck::inline v1
