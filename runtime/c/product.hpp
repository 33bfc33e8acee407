// A product whose types are known only at run time: what ck::gemm's views are to a C++ program.
#pragma once

#include <string>

#include "ck/host/any_views.hpp"
#include "runtime/c/errors.hpp"
#include "runtime/formula.hpp"

namespace ck::inline v1::runtime::c {

// Each function throws if the product is refused.
struct Product {
  detail::AnyViews<> views;
  GemmOptions options{};
  Formula formula{};

  void run() const;

  // These two read no matrix, so they take null pointers too.
  [[nodiscard]] std::size_t workspace_bytes() const;
  [[nodiscard]] std::string kernel_name() const;
};

}  // namespace ck::inline v1::runtime::c
