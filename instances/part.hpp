// Compiles the variants of one part.
#pragma once

#include "ck/host/op.hpp"
#include "ck/host/tables.hpp"
#include "ck/kernel/common/fused_epilogue.hpp"
#include "instances.hpp"

namespace ck::inline v1::detail {

template <int Index, int Layout>
inline constexpr PlanList variant_plans = [] {
  const Variant& v = variants[Index];
  const Signature signature = v.signature(a_order(Layout), b_order(Layout));
  const char breadth = v.layouts[Layout];
  PlanList list;
  for_each_built_target([&](Target target) {
    const bool brief = breadth != 'W' && info(v.input).bytes == 2;
    const Inputs inputs = brief ? Inputs::converted : inputs_of(signature, target);
    for_each_table_row(
        inputs, target, v.grouping, v.fusion != Fusion::plain, [&](const TableRow& row) {
          const bool wanted =
              breadth == 'W' || !row.config.aligned || (breadth == 'B' && row.config.tile.n <= 128);
          if (wanted && row.serves_layout(signature))
            list.add(row.config, v.targets & target, signature);
        });
  });
  return list;
}();

// Runs a Recipe on tensors whose types the call gives.
template <DataType Input>
class RecipeEpilogue {
 public:
  using Accumulator = AccumulatorOf<TypeOf<Input>>;
  using Output = Accumulator;
  static constexpr int vector_size = 4;

  explicit RecipeEpilogue(const GemmCall& call)
      : recipe_(*static_cast<const Recipe*>(call.functor)),
        d_(call.d, call.problem.d, info(call.problem.output).bytes),
        n_(static_cast<int>(call.problem.n)),
        extra_count_(call.problem.extra_count),
        scaling_(call.problem),
        output_(call.problem.output) {
    for (int i = 0; i < extra_count_; ++i) {
      extras_[i] = {call.extras[i], call.problem.extras[i]};
      types_[i] = call.problem.extras[i].type;
    }
  }

  [[nodiscard]] CK_DEVICE bool covers(int col) const { return col < n_; }

  CK_DEVICE void operator()(const Vec<Accumulator, vector_size>& values, BatchIndex batch, int row,
                            int col) const {
    Vec<float, vector_size> in[max_extras]{}, results;
    CK_UNROLL
    for (int i = 0; i < max_extras; ++i) {
      if (i >= extra_count_) continue;
      visit_type(types_[i], [&](auto zero) CK_INLINE {
        Vec<decltype(zero), vector_size> loaded;
        extras_[i].load(loaded, batch, row, col, n_ - col);
        in[i] = converted<float>(loaded);
      });
    }
    scaling_.visit([&]<class T>(const Factors<T>& factors) CK_INLINE {
      CK_UNROLL
      for (int i = 0; i < vector_size; ++i) {
        const auto scaled = convert<float>(held::Times{}(factors.alpha, convert<T>(values[i])));
        results[i] = recipe_(scaled, in[0][i], in[1][i], in[2][i], in[3][i]);
      }
    });
    const auto store = [&](auto zero) CK_INLINE {
      d_.store<decltype(zero)>(results, batch, row, col, n_ - col);
    };
    visit_type(output_, store);
    if constexpr (sizeof(TypeOf<Input>) == 1) {
      if (output_ == Input) store(TypeOf<Input>{});
    }
  }

 private:
  template <class F>
  CK_DEVICE static void visit_type(DataType type, const F& visit) {
    if (type == DataType::f16) visit(half_t{});
    if (type == DataType::bf16) visit(bfloat16_t{});
    if (type == DataType::f32) visit(float{});
  }

  Recipe recipe_;
  RowMajorTensor d_;
  ExtraTensor extras_[max_extras];
  DataType types_[max_extras]{};
  int n_, extra_count_;
  Scaling<Accumulator, std::conditional_t<Input == DataType::i8, std::int64_t, Accumulator>>
      scaling_;
  DataType output_;
};

// Four indices for each variant, one for each layout.
template <int Part, int Index>
std::span<const GemmInstance> instances_at() {
  constexpr Variant v = variant_rows::table[Index / 4];
  if constexpr (v.part == Part && v.layouts[Index % 4] != '-') {
    constexpr DataType output = v.signature({}, {}).output;
    using Out = TypeOf<output>;
    using Epilogue =
        std::tuple_element_t<static_cast<int>(v.fusion),
                             std::tuple<LinearEpilogueFor<v.input, output>, RecipeEpilogue<v.input>,
                                        FusedEpilogue<float, Recipe, Out, Out>>>;
    return instances_of<variant_plans<Index / 4, Index % 4>, Epilogue, v.grouping>();
  } else {
    return {};
  }
}

template <int Part, int... Index>
constexpr auto getters(std::integer_sequence<int, Index...> /*all*/) {
  return std::array{instances_at<Part, Index>...};
}

template <int Part>
std::span<const GemmInstance> instances_of_part(const Variant& variant, int layout) {
  constexpr auto all = getters<Part>(std::make_integer_sequence<int, 4 * variants.size()>{});
  return all.at(4 * (&variant - variants.data()) + layout)();
}

}  // namespace ck::inline v1::detail
