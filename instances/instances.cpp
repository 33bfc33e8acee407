#include "instances.hpp"

namespace ck::inline v1::detail {

#define CK_FOR_EACH_INPUT(X) X(f16) X(bf16) X(f32) X(f64) X(i8) X(c32) X(c64)

#define CK_DECLARE(type)                                       \
  std::span<const GemmInstance> instances_##type##_row(Order); \
  std::span<const GemmInstance> instances_##type##_col(Order);
CK_FOR_EACH_INPUT(CK_DECLARE)

std::span<const GemmInstance> built_instances(Signature signature) {
  const bool by_rows = signature.a == Order::row_major;
#define CK_DISPATCH(type)                                                            \
  if (signature.input == DataType::type) {                                           \
    return (by_rows ? instances_##type##_row : instances_##type##_col)(signature.b); \
  }
  CK_FOR_EACH_INPUT(CK_DISPATCH)
  return {};
}

}  // namespace ck::inline v1::detail
