// What a layer of routed experts needs round its two products: sorting the tokens by expert, and
// adding their weighted results back. The host never reads the routes, so a graph can replay the
// layer with new ones.
//
//   ck::route(ids, routes, stream);
//   ck::gemm(ck::by_expert(ck::gathered(x, routes), routes), ck::gated_joined(w13), h, ck::silu());
//   ck::gemm(ck::by_expert(h, routes), w2, rows);
//   ck::combine(rows, weights, routes, y, stream);
#pragma once

#include "ck/core/hide_macros.hpp"
#include "ck/core/require_cpp20.hpp"

#include <cstdint>
#include <type_traits>

#include "ck/host/experts.hpp"

namespace ck::inline v1 {

// Fills the routes' memory from a matrix of tokens x top_k ids of experts. An id that is negative,
// or is not below routes.experts, gets no row.
template <class Id>
Status route(const Matrix<Id, Order::row_major>& ids, const Routes& routes,
             hipStream_t stream = nullptr) {
  static_assert(std::is_integral_v<Id> && std::is_signed_v<Id> && sizeof(Id) >= 4,
                "make the ids of experts std::int32_t or std::int64_t");
  return detail::run_route<std::remove_const_t<Id>>(ids, routes, stream);
}

// An A with the routes' rows, each of which is its token's row of `tokens`.
template <class Source>
auto gathered(const Source& tokens, const Routes& routes) {
  auto view = ck::gathered(tokens, routes.row_tokens(), routes.rows());
  view.parts.routed_tokens = routes.tokens;
  return view;
}

// An A whose rows are sorted as the routes say. B must have a matrix for each of their experts.
template <class Rows>
auto by_expert(const Rows& a, const Routes& routes) {
  auto view = ck::by_expert(detail::operand_view(a), routes.counts());
  view.parts.routed_experts = routes.experts;
  return view;
}

// Each token's row of the output is the sum of its choices' `rows`, each times its one of the
// tokens x top_k `weights`. It adds in fp32 and in the order of the choices, and rounds once.
template <class In, Order InOrder, class Weight, Order WeightOrder, class Out, Order OutOrder>
Status combine(const Matrix<In, InOrder>& rows, const Matrix<Weight, WeightOrder>& weights,
               const Routes& routes, const Matrix<Out, OutOrder>& output,
               hipStream_t stream = nullptr) {
  using namespace detail;
  static_assert(is_float_or_16_bit(data_type<In>) && is_float_or_16_bit(data_type<Weight>) &&
                    is_float_or_16_bit(data_type<Out>) && !std::is_const_v<Out>,
                "give ck::combine matrices of float or a 16-bit type, and a writable output");
  return run_combine<OwnType<In>, OwnType<Weight>, OwnType<Out>>(
      detail::argument("the matrix of rows", rows),
      detail::argument("the matrix of weights", weights), routes,
      detail::argument("the output", output), stream);
}

}  // namespace ck::inline v1

#include "ck/core/restore_macros.hpp"
