// From an operation's template arguments to the values that the compiled kernels take.
#pragma once

#include <array>
#include <optional>
#include <type_traits>

#include "ck/client/functors.hpp"
#include "ck/client/kernels.hpp"

namespace ck {
inline namespace v1 {
namespace detail::client {

template <class T>
constexpr Type type_of() {
  constexpr bool matches[] = {std::is_same_v<T, half_t>,      std::is_same_v<T, bhalf_t>,
                              std::is_same_v<T, float>,       std::is_same_v<T, double>,
                              std::is_same_v<T, std::int8_t>, std::is_same_v<T, std::int32_t>,
                              std::is_same_v<T, f8_t>,        true};
  int index = 0;
  while (!matches[index]) ++index;
  return static_cast<Type>(index);
}

template <class Layout, class T>
Operand operand(const void* data, index_t ld) {
  constexpr bool by_rows = std::is_same_v<Layout, tensor_layout::gemm::RowMajor>;
  constexpr bool by_cols = std::is_same_v<Layout, tensor_layout::gemm::ColumnMajor>;
  return {by_rows || by_cols ? type_of<T>() : Type::unknown, by_rows, data, ld};
}

template <class... Layout, class... T, std::size_t Count>
std::vector<Operand> operands(Tuple<Layout...> /*layouts*/, Tuple<T...> /*types*/,
                              [[maybe_unused]] const std::array<const void*, Count>& data,
                              [[maybe_unused]] const std::array<index_t, Count>& lds) {
  std::vector<Operand> all;
  (all.push_back(operand<Layout, T>(data[all.size()], lds[all.size()])), ...);
  return all;
}

namespace ops = tensor_operation::element_wise;
using Last = Operation::Last;

inline Operation operation_of(ops::PassThrough /*op*/) { return {""}; }
inline Operation operation_of(ops::Scale op) { return {"", Last::none, op.scale_}; }
inline Operation operation_of(ops::Bilinear op) { return {"+", Last::none, op.alpha_, op.beta_}; }
inline Operation operation_of(ops::Add /*op*/) { return {"+"}; }
inline Operation operation_of(ops::AddRelu /*op*/) { return {"+", Last::relu}; }
inline Operation operation_of(ops::FastGelu /*op*/) { return {"", Last::fast_gelu}; }
inline Operation operation_of(ops::AddFastGelu /*op*/) { return {"+", Last::fast_gelu}; }
inline Operation operation_of(ops::AddAddFastGelu /*op*/) { return {"++", Last::fast_gelu}; }
inline Operation operation_of(ops::AddMultiply /*op*/) { return {"+*"}; }
inline Operation operation_of(ops::MultiplyMultiply /*op*/) { return {"**"}; }

template <class T, class... Others>
inline constexpr bool is_one_of = (std::is_same_v<T, Others> || ...);

// By exact type: a client's functor that derives from one of these computes something else.
template <class Op>
inline constexpr bool is_known_operation =
    is_one_of<Op, ops::PassThrough, ops::Scale, ops::Bilinear, ops::Add, ops::AddRelu,
              ops::FastGelu, ops::AddFastGelu, ops::AddAddFastGelu, ops::AddMultiply,
              ops::MultiplyMultiply>;

template <class ALayout, class BLayout, class DsLayout, class ELayout, class A, class B, class Ds,
          class E, class OpOfA, class OpOfB, class OpOfE, class Compute = void>
struct FusedTypes {
  using AOp = OpOfA;
  using BOp = OpOfB;
  using Op = OpOfE;
  using Pointers = std::array<const void*, Ds::Size()>;
  using Strides = std::array<index_t, Ds::Size()>;
  using Problem = tensor_operation::device::GroupedGemmKernelArgument<Ds::Size()>;

  static constexpr bool known = std::is_same_v<AOp, ops::PassThrough> &&
                                std::is_same_v<BOp, ops::PassThrough> && is_known_operation<Op>;

  static Gemm gemm(const Problem& p, const Op& op) {
    return {p.M,
            p.N,
            p.K,
            operand<ALayout, A>(p.p_a_grid, p.StrideA),
            operand<BLayout, B>(p.p_b_grid, p.StrideB),
            operand<ELayout, E>(p.p_e_grid, p.StrideE),
            operands(DsLayout{}, Ds{}, p.p_ds_grid, p.StrideDs),
            operation_of(op),
            std::is_same_v<Compute, f8_t>};
  }
};

template <class ALayout, class BLayout, class CLayout, class A, class B, class C, class... Rest>
struct PlainTypes : FusedTypes<ALayout, BLayout, Tuple<>, CLayout, A, B, Tuple<>, C, Rest...> {};

}  // namespace detail::client
}  // namespace v1
}  // namespace ck
