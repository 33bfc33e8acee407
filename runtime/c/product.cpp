#include "runtime/c/product.hpp"

#include "ck/host/pointers.hpp"
#include "runtime/runtime.hpp"

namespace ck::inline v1::runtime::c {
namespace {

using detail::GemmCall;

// Anything that can be refused is so before its kernels are compiled.
struct CheckedCall {
  GemmCall call;
  Key key;

  explicit CheckedCall(const Product& product)
      : call(product.views.call(product.options)), key(key_of(call.problem, product.formula)) {
    call.functor = &product.formula;
    require(product.views.check(product.options));
    require(validate(call.problem));
    require(validate(key));
    require(check_invariance(call));
    require(check_workspace(call));
  }

  // An empty problem needs no kernels, but like any other it needs a device.
  [[nodiscard]] bool has_work() const {
    usable_device();
    return !call.problem.empty();
  }
};

}  // namespace

void Product::run() const {
  const CheckedCall checked(*this);
  require(validate(checked.call));
  if (!checked.has_work()) return;
  const auto [instances, call] = dispatch(checked.call, checked.key);
  require(call.problem.by_pointer ? run_by_pointer(instances, call) : run_best(instances, call));
}

std::size_t Product::workspace_bytes() const {
  CheckedCall checked(*this);
  if (!checked.has_work()) return 0;
  checked.call.workspace_bytes = SIZE_MAX;
  const auto [instances, call] = dispatch(checked.call, checked.key);
  return best_workspace_bytes(instances, call);
}

std::string Product::kernel_name() const {
  const CheckedCall checked(*this);
  if (!checked.has_work()) return {};
  detail::UnusedRow unused;
  const detail::Dispatch chosen = dispatch(checked.call, checked.key, &unused);
  return kernel_name_of(chosen, unused);
}

}  // namespace ck::inline v1::runtime::c
