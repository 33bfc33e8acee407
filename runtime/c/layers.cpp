// The calls that go round a product: quantising, repacking, routing and combining.
#include "runtime/c/matrices.hpp"
#include "runtime/runtime.hpp"

namespace ck::inline v1::runtime::c {
namespace {

Argument matrix_at(const char* name, const ckgemm_matrix* pointer) {
  return typed_matrix(name, pointee(name, pointer));
}

// Null gives routes whose sizes are out of range.
Routes routes_of(const ckgemm_routes* given) {
  if (given == nullptr) return {};
  return {given->tokens, given->top_k, given->experts, given->memory, given->memory_bytes};
}

const Kernels& checked_kernels(const Key& key) {
  require(validate(key));
  usable_device();
  return kernels_of(key);
}

}  // namespace

extern "C" {

ckgemm_status ckgemm_quantize(const ckgemm_matrix* input, const ckgemm_operand* output,
                              int round_scales_up, void* stream) {
  return guarded([&] {
    const Argument from = matrix_at("the input", input);
    const Operand to(names_of_output, pointee("the output", output));
    if (to.form.block_rows == 0) refuse({"the output has no scales"});
    // The lines of a row-major output are as those of A, and a column-major one's as those of B.
    const ScaleFormat scales =
        scale_format_of(to.form, to.matrix.storage.order == Order::row_major);
    require(checked_kernels(quantize_key(from.type, to.type, scales))
                .quantize(from, {to.form, to.type, to.matrix, to.scales}, round_scales_up != 0,
                          static_cast<hipStream_t>(stream)));
  });
}

ckgemm_status ckgemm_repack(const ckgemm_matrix* from, const ckgemm_matrix* to, void* stream) {
  return guarded([&] {
    const Argument source = matrix_at("the source", from), copy = matrix_at("the copy", to);
    if (source.type != copy.type || !is_4_bit(copy.type)) {
      refuse({"the source and the copy must have one 4-bit type"});
    }
    require(checked_kernels(repack_key).repack(source, copy, static_cast<hipStream_t>(stream)));
  });
}

size_t ckgemm_routes_bytes(const ckgemm_routes* routes) { return routes_of(routes).bytes_needed(); }

const int32_t* ckgemm_routes_row_indices(const ckgemm_routes* routes) {
  return routes_of(routes).row_tokens();
}

const int32_t* ckgemm_routes_expert_rows(const ckgemm_routes* routes) {
  return routes_of(routes).counts();
}

ckgemm_status ckgemm_route(const ckgemm_matrix* ids, const ckgemm_routes* routes, void* stream) {
  return guarded([&] {
    const char* name = "the matrix of ids";
    const AnyMatrix matrix = untyped_matrix(name, pointee(name, ids));
    const int type = number_in(ids->type);
    if ((type != CKGEMM_INT32 && type != CKGEMM_INT64) ||
        matrix.storage.order != Order::row_major) {
      refuse({name, " must be row-major, and int32 or int64"});
    }
    const Routes into = routes_of(&pointee("`routes`", routes));
    const Kernels& kernels = checked_kernels(route_key);
    const auto route = type == CKGEMM_INT32 ? kernels.route_int32 : kernels.route_int64;
    require(route(matrix, into, static_cast<hipStream_t>(stream)));
  });
}

ckgemm_status ckgemm_combine(const ckgemm_matrix* rows, const ckgemm_matrix* weights,
                             const ckgemm_routes* routes, const ckgemm_matrix* output,
                             void* stream) {
  return guarded([&] {
    const Argument from = matrix_at("the matrix of rows", rows);
    const Argument factors = matrix_at("the matrix of weights", weights);
    const Argument to = matrix_at("the output", output);
    const Routes by = routes_of(&pointee("`routes`", routes));
    require(checked_kernels(combine_key(from.type, factors.type, to.type))
                .combine(from, factors, by, to, static_cast<hipStream_t>(stream)));
  });
}
}

}  // namespace ck::inline v1::runtime::c
