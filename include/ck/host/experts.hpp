// Checks the calls of ck::route and ck::combine, and enqueues their kernels.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ck/host/matrix_checks.hpp"
#include "ck/host/routes.hpp"
#include "ck/kernel/common/launch_whole.hpp"
#include "ck/kernel/experts/combine.hpp"
#include "ck/kernel/experts/route.hpp"

namespace ck::inline v1::detail {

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

}  // namespace ck::inline v1::detail
