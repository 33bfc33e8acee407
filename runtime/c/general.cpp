// The calls that take a ckgemm_product.
#include "runtime/c/matrices.hpp"
#include "runtime/c/product.hpp"

namespace ck::inline v1::runtime::c {
namespace {

using detail::Gating;

static_assert(CKGEMM_STREAM_K == stream_k && CKGEMM_MAX_STEPS == detail::max_extras + 1 &&
              CKGEMM_PRECISION_SPLIT == static_cast<int>(Precision::split) &&
              CKGEMM_PRECISION_TF32 == static_cast<int>(Precision::tf32) &&
              CKGEMM_GATED_APART == static_cast<int>(Gating::apart) &&
              CKGEMM_GATED_JOINED == static_cast<int>(Gating::joined) &&
              CKGEMM_GATED_INTERLEAVED == static_cast<int>(Gating::interleaved));

void add_inputs(const ckgemm_product& given, detail::AnyViews<>& views) {
  const Operand a({"A", "A's matrix of scales", "A's matrix of zero points"}, given.a);
  const Operand b({"B", "B's matrix of scales", "B's matrix of zero points"}, given.b);
  detail::ViewTypes& types = views.types;
  types.a = a.type;
  types.b = b.type;
  types.order_a = a.matrix.storage.order;
  types.order_b = b.matrix.storage.order;
  types.form_a = a.form;
  types.form_a.gathered = given.row_indices != nullptr;
  types.form_a.by_expert = given.expert_rows != nullptr;
  types.form_b = b.form.with(static_cast<Gating>(
      checked("the product", "gating", given.gating, CKGEMM_GATED_INTERLEAVED)));
  views.a = a.matrix;
  views.b = b.matrix;
  views.of_a = {.scales = a.scales,
                .zeros = a.zeros,
                .indices = given.row_indices,
                .gathered_rows = given.d.matrix.rows,
                .expert_rows = given.expert_rows};
  views.of_b = {.scales = b.scales, .zeros = b.zeros};

  if (types.form_b.gating != Gating::apart) {
    if (is_given(given.up.matrix)) refuse({"`up` is given, but not CKGEMM_GATED_APART"});
    return;
  }
  const Operand up({"`up`", "`up`'s matrix of scales", "`up`'s matrix of zero points"}, given.up);
  if (up.type != b.type || up.form != b.form) refuse({"give `up` the types and the blocks of B"});
  views.of_b.up = up.matrix;
  views.of_b.up_scales = up.scales;
  views.of_b.up_zeros = up.zeros;
}

void add_output(const ckgemm_product& given, detail::AnyViews<>& views) {
  const Operand d(names_of_output, given.d);
  detail::ViewTypes& types = views.types;
  types.d = d.type;
  types.order_d = d.matrix.storage.order;
  types.form_d = d.form;
  views.c = views.d = d.matrix;
  views.d_scales = d.scales;
  if (types.quantizes() && (types.order_d != Order::row_major || d.form.block_rows != 1 ||
                            d.form.has_zeros || d.form.block_cols > detail::longest_output_block)) {
    refuse(
        {"a quantised output is row-major, with blocks of 1 x 32, 1 x 64 or 1 x 128 and no zero "
         "points"});
  }
  if (!is_given(given.c)) return;
  const detail::Argument c = typed_matrix("C", given.c);
  if (c.type != d.type || c.matrix.storage.order != types.order_d) {
    refuse({"give C the output's type and order, or add it with CKGEMM_PLUS"});
  }
  views.c = c.matrix;
}

void add_step(int operation, const ckgemm_matrix& tensor, Product& product) {
  constexpr Activation activations[] = {Activation::relu, Activation::gelu, Activation::fast_gelu,
                                        Activation::silu, Activation::sigmoid};
  auto& [views, options, formula] = product;
  const bool is_activated = formula.activation != Activation::none;
  views.types.fused = true;
  if (operation >= CKGEMM_RELU) {
    if (is_activated) refuse({"an epilogue has at most one activation"});
    if (is_given(tensor)) refuse({"an epilogue's activation takes no tensor"});
    formula.activation = activations[operation - CKGEMM_RELU];
    return;
  }
  if (views.tensor_count == detail::max_extras) {
    refuse({"an epilogue has at most ", detail::max_extras, " tensors"});
  }
  const detail::Argument typed = typed_matrix("an epilogue's tensor", tensor);
  formula.steps[views.tensor_count].multiplies = operation == CKGEMM_TIMES;
  formula.steps_after += is_activated ? 1 : 0;
  views.tensors[views.tensor_count++] = {typed.type, typed.matrix};
}

void add_epilogue(const ckgemm_product& given, Product& product) {
  product.views.types.fused = product.views.types.gated() || product.views.types.quantizes();
  bool has_ended = false;
  for (const ckgemm_step& step : given.epilogue) {
    const int operation = checked("the epilogue", "operation", step.operation, CKGEMM_SIGMOID);
    if (operation == CKGEMM_END) {
      if (is_given(step.tensor)) refuse({"an epilogue's tensor has no operation"});
      has_ended = true;
    } else {
      if (has_ended) refuse({"a step of the epilogue follows CKGEMM_END"});
      add_step(operation, step.tensor, product);
    }
  }
}

GemmOptions options_of(const ckgemm_product& given) {
  const auto factor = [](const ckgemm_complex* number, double usual) {
    return number != nullptr ? Scalar(number->real, number->imag) : Scalar(usual);
  };
  const Scalar beta = factor(given.beta, is_given(given.c) ? 1 : 0);
  if (beta != 0 && !is_given(given.c)) refuse({"beta is not 0, but there is no C"});
  const ckgemm_options& options = given.options;
  return {.alpha = factor(given.alpha, 1),
          .beta = beta,
          .stream = static_cast<hipStream_t>(options.stream),
          .split_k = options.split_k,
          .workspace = options.workspace,
          .workspace_bytes = options.workspace_bytes,
          .precision = static_cast<Precision>(
              checked("the product", "precision", options.precision, CKGEMM_PRECISION_TF32)),
          .may_allocate = options.no_scratch == 0,
          .batch_invariant = options.batch_invariant != 0,
          .round_scales_up = options.round_scales_up != 0};
}

Product product_of(const ckgemm_product* pointer) {
  const ckgemm_product& given = pointee("the product", pointer);
  Product product{.views = {}, .options = options_of(given)};
  add_inputs(given, product.views);
  add_output(given, product.views);
  add_epilogue(given, product);
  return product;
}

}  // namespace

extern "C" {

ckgemm_status ckgemm_gemm(const ckgemm_product* product) {
  return guarded([&] { product_of(product).run(); });
}

ckgemm_status ckgemm_workspace_bytes(const ckgemm_product* product, size_t* bytes) {
  return guarded([&] { pointee("`bytes`", bytes) = product_of(product).workspace_bytes(); });
}

ckgemm_status ckgemm_kernel_name(const ckgemm_product* product, const char** name) {
  thread_local std::string text;
  return guarded([&] {
    text = product_of(product).kernel_name();
    pointee("`name`", name) = text.c_str();
  });
}
}

}  // namespace ck::inline v1::runtime::c
