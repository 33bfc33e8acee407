// D = alpha * A * B + beta * C on the current device, or a fused function of A * B.
//
//   ck::Status status = ck::gemm(ck::row_major(a, m, k), ck::col_major(b, k, n),
//                                ck::row_major(c, m, n), {.stream = stream});
//
// A call checks its arguments and enqueues kernels. It never waits for the device.
// A may be ck::by_expert(a, row_counts), with a matrix of B for each expert. An output that is a
// ck::scaled view is quantised.
#pragma once

#include "ck/core/hide_macros.hpp"
#include "ck/core/require_cpp20.hpp"

#include <cstddef>
#include <cstdint>
#include <string>

// First, so that an illegal config's error comes with the shortest chain of includes.
#include "ck/kernel/common/config.hpp"
// The rest.
#include "ck/host/config_name.hpp"
#include "ck/host/list_views.hpp"
#include "ck/host/views.hpp"

namespace ck::inline v1 {

// D = alpha * A * B + beta * C. gemm(...) chooses a kernel; gemm<config>(...) builds that one.
// The options have no default here, as its beta of 0 would ignore C.
template <GemmConfig... Config, class A, class B, class C, class D>
Status gemm(const A& a, const B& b, const C& c, const D& d, const GemmOptions& options) {
  const auto views = detail::views(a, b, c, d, detail::Linear{});
  [[maybe_unused]] const detail::RequireLegal<decltype(views), Config...> legal{};
  return detail::run<Config...>(views, options);
}

// C = alpha * A * B + beta * C.
template <GemmConfig... Config, class A, class B, class C>
Status gemm(const A& a, const B& b, const C& c, const GemmOptions& options = {}) {
  const auto views = detail::views(a, b, c, c, detail::Linear{});
  [[maybe_unused]] const detail::RequireLegal<decltype(views), Config...> legal{};
  return detail::run<Config...>(views, options);
}

// E = epilogue(alpha * A * B). See ck/kernel/common/functors.hpp.
template <GemmConfig... Config, class A, class B, class E, class... F>
Status gemm(const A& a, const B& b, const E& e, const Epilogue<F...>& epilogue,
            const GemmOptions& options = {}) {
  const auto views = detail::views(a, b, e, e, epilogue);
  [[maybe_unused]] const detail::RequireLegal<decltype(views), Config...> legal{};
  return detail::run<Config...>(views, options);
}

// The workspace with which the same call runs fastest, or as `options.split_k` asks. Often 0.
// It holds the partial results of K's slices, and aligned copies of inputs with odd strides or
// pointers. A call that is given less borrows scratch, unless `options.may_allocate` is false.
template <GemmConfig... Config, class A, class B, class C>
std::size_t gemm_workspace_bytes(const A& a, const B& b, const C& c,
                                 const GemmOptions& options = {}) {
  return detail::workspace_for<Config...>(detail::views(a, b, c, c, detail::Linear{}), options);
}

template <GemmConfig... Config, class A, class B, class E, class... F>
std::size_t gemm_workspace_bytes(const A& a, const B& b, const E& e, const Epilogue<F...>& epilogue,
                                 const GemmOptions& options = {}) {
  return detail::workspace_for<Config...>(detail::views(a, b, e, e, epilogue), options);
}

// Waits for the current device, and frees the scratch that calls have borrowed on it. A graph that
// was captured from a call that borrowed any must not be launched afterwards.
inline Status release_scratch() {
  const detail::Device& device = detail::current_device();
  return device.status ? detail::ScratchPool::of_current_device().release() : device.status;
}

// The kernel that the same call runs, such as "xdl_f16_64x64x64_w2x2_s2 split_k=4". Empty if the
// call would be refused or has nothing to do.
template <GemmConfig... Config, class A, class B, class C>
std::string gemm_kernel_name(const A& a, const B& b, const C& c, const GemmOptions& options = {}) {
  return detail::kernel_name<Config...>(detail::views(a, b, c, c, detail::Linear{}), options);
}

template <GemmConfig... Config, class A, class B, class E, class... F>
std::string gemm_kernel_name(const A& a, const B& b, const E& e, const Epilogue<F...>& epilogue,
                             const GemmOptions& options = {}) {
  return detail::kernel_name<Config...>(detail::views(a, b, e, e, epilogue), options);
}

// As gemm_kernel_name<config>(a, b, c), for a config that is a run-time value. It compiles no
// kernel, and is also empty for an illegal config.
template <class A, class B, class C>
std::string gemm_kernel_name(const GemmConfig& config, const A& a, const B& b, const C& c) {
  const auto views = detail::views(a, b, c, c, detail::Linear{});
  const GemmOptions options{.precision = config.precision};
  return views.check(options) ? detail::config_name(config, views.call(options)) : std::string();
}

// One problem of a list: three matrices, and perhaps an Epilogue.
template <class A, class B, class C, class Fusion = detail::Linear>
struct GemmGroup {
  static_assert(!decltype(detail::operand_view(std::declval<A>()))::form.by_expert,
                "give a group a plain A: experts are one call of ck::gemm");
  static_assert(decltype(detail::operand_view(std::declval<C>()))::form == detail::ViewForm{},
                "give a group a plain output: only ck::gemm quantises, and takes ck::by_pointer");

  A a;
  B b;
  C c;
  Fusion epilogue{};
};

template <class... T>
GemmGroup(T...) -> GemmGroup<T...>;

// As ck::gemm for each of a range of GemmGroup, which may differ in everything but types and
// orders. One launch runs all that are aligned, and one the rest. They run one after another if
// they are batch-invariant, or if there is neither a workspace nor scratch.
template <GemmConfig... Config, class Groups>
Status grouped_gemm(const Groups& groups, const GemmOptions& options = {}) {
  return detail::list_views<Config...>(groups, options).run();
}

// It is the same for every config, but a tuning row may split K and need more.
template <GemmConfig... Config, class Groups>
std::size_t grouped_gemm_workspace_bytes(const Groups& groups, const GemmOptions& options = {}) {
  GemmOptions roomy = options;
  roomy.workspace_bytes = SIZE_MAX;
  return detail::list_views<Config...>(groups, roomy).needed_bytes();
}

// As gemm_kernel_name. A plus joins the kernels of two launches, and commas those of problems that
// run one after another.
template <GemmConfig... Config, class Groups>
std::string grouped_gemm_kernel_name(const Groups& groups, const GemmOptions& options = {}) {
  return detail::list_views<Config...>(groups, options).kernel_name();
}

}  // namespace ck::inline v1

#include "ck/core/restore_macros.hpp"
