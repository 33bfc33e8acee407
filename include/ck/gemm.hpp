// D = alpha * A * B + beta * C on the current device, or a fused function of A * B.
//
//   ck::Status status = ck::gemm(ck::row_major(a, m, k), ck::col_major(b, k, n),
//                                ck::row_major(c, m, n), {.stream = stream});
//
// A call checks its arguments and enqueues kernels. It never waits for the device.
// A may be ck::by_expert(a, row_counts), with a matrix of B for each expert.
#pragma once

#include "ck/core/hide_macros.hpp"
#include "ck/core/require_cpp20.hpp"

#include <cstddef>
#include <iterator>
#include <string>
#include <vector>

// First, so that an illegal config's error comes with the shortest chain of includes.
#include "ck/kernel/common/config.hpp"
// The rest.
#include "ck/host/config_name.hpp"
#include "ck/host/list.hpp"
#include "ck/host/views.hpp"

namespace ck::inline v1 {

// D = alpha * A * B + beta * C. gemm(...) chooses a kernel; gemm<config>(...) builds that one.
// The options have no default here, as its beta of 0 would ignore C.
template <GemmConfig... Config, class A, class B, class C, class D, Order OrderD>
Status gemm(const A& a, const B& b, const C& c, const Matrix<D, OrderD>& d,
            const GemmOptions& options) {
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
  static_assert(requires { A::data; }, "give a group a plain A: experts are one call of ck::gemm");

  A a;
  B b;
  C c;
  Fusion epilogue{};
};

template <class... T>
GemmGroup(T...) -> GemmGroup<T...>;

namespace detail {

// Calls use(views, list) with a range of GemmGroup, erased.
template <GemmConfig... Config, class Groups, class F>
auto with_list(const Groups& groups, const GemmOptions& options, const F& use) {
  const auto views_of = [](const auto& g) { return detail::views(g.a, g.b, g.c, g.c, g.epilogue); };
  std::vector<decltype(views_of(*std::begin(groups)))> all;
  all.reserve(std::distance(std::begin(groups), std::end(groups)));
  for (const auto& group : groups) all.push_back(views_of(group));
  std::vector<GemmCall> calls;
  calls.reserve(all.size());
  for (const auto& one : all) calls.push_back(one.template call_for<Config...>(options));
  return use(all, ListCall{{calls.data(), calls.size()},
                           options.split_k,
                           options.workspace,
                           options.workspace_bytes,
                           options.stream});
}

}  // namespace detail

// As ck::gemm for each of a range of GemmGroup, which may differ in everything but types and
// orders. One launch runs all that are aligned, and one the rest. They run one after another if
// they are batch-invariant, or if there is neither a workspace nor scratch.
template <GemmConfig... Config, class Groups>
Status grouped_gemm(const Groups& groups, const GemmOptions& options = {}) {
  using namespace detail;
  return detail::with_list<Config...>(
      groups, options, [&]<class Views>(const std::vector<Views>& all, const ListCall& list) {
        for (std::size_t i = 0; i < all.size(); ++i) {
          if (Status status = in_problem(i, all[i].check(options)); !status) return status;
        }
        const auto instances = Views::template instances<Grouping::list, Config...>();
        if (list.workspace_bytes != 0 && !options.batch_invariant) return run_best(instances, list);
        if (Status status = validate(list); !status) return status;
        if (options.may_allocate && !options.batch_invariant && all.size() > 1 &&
            current_device().status) {
          const std::size_t bytes = list.needed_bytes();
          if (const Scratch scratch(bytes, list.stream); scratch.data() != nullptr) {
            return run_best(instances,
                            ListCall{list.calls, list.split_k, scratch.data(), bytes, list.stream});
          }
        }
        std::vector<Dispatch> problems;
        problems.reserve(all.size());
        for (const Views& one : all) problems.push_back(one.template dispatch<Config...>(options));
        return run_sequentially({problems.data(), problems.size()});
      });
}

// It is the same for every config.
template <GemmConfig... Config, class Groups>
std::size_t grouped_gemm_workspace_bytes(const Groups& groups, const GemmOptions& options = {}) {
  return detail::with_list(groups, options, [](const auto&, const detail::ListCall& list) {
    return list.needed_bytes();
  });
}

}  // namespace ck::inline v1

#include "ck/core/restore_macros.hpp"
