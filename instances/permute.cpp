#include "ck/permute.hpp"

#include "instances.hpp"

namespace ck::inline v1::detail {

Status run_permute(const PermuteCall& call) {
  if (call.problem.type == DataType::f16) return run_permute_of<half_t>(call);
  if (call.problem.type == DataType::f32) return run_permute_of<float>(call);
  return Status::error("permute was built for f16 and f32 alone");
}

}  // namespace ck::inline v1::detail
