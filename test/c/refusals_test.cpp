// A C program can fill a product with anything, including all that C++ rejects at compile time.
// Each such product must get a code and a message that names the cause, and write nothing.
#include <algorithm>
#include <cstring>

#include "support.hpp"

namespace c_test {
namespace {

// C lets an enum hold any int. C++ does not, so this writes the bytes.
template <class Enum>
void set_number(Enum& field, int number) {
  static_assert(sizeof field == sizeof number);
  std::memcpy(&field, &number, sizeof number);
}

class Refusal : public DeviceTest {
 protected:
  // Changes a valid fp16 product of 8 x 64 x 64.
  using Change = std::function<void(ckgemm_product&)>;

  void SetUp() override {
    DeviceTest::SetUp();
    if (IsSkipped()) return;
    inputs_ = std::make_unique<Memory>(Bytes(bytes, 0));
    outputs_ = std::make_unique<Memory>(Bytes(bytes, 7));
  }

  // There is room for any type.
  [[nodiscard]] ckgemm_matrix input(ckgemm_type type, int rows, int cols) const {
    return {inputs_->data(), type, CKGEMM_ROW_MAJOR, rows, cols, 0, CKGEMM_PLAIN, 0, 0, {}};
  }

  [[nodiscard]] ckgemm_product valid() const {
    ckgemm_product p{};
    p.a.matrix = input(CKGEMM_F16, 8, 64);
    p.b.matrix = input(CKGEMM_F16, 64, 64);
    p.b.matrix.order = CKGEMM_COL_MAJOR;
    p.d.matrix = input(CKGEMM_F16, 8, 64);
    p.d.matrix.data = outputs_->data();
    return p;
  }

  void scale_b(ckgemm_product& p) const {
    p.b.matrix.type = CKGEMM_INT4;
    p.b = {p.b.matrix, input(CKGEMM_F16, 2, 64), {}, 32, 1};
  }

  void quantise_d(ckgemm_product& p) const {
    p.d.matrix.type = CKGEMM_E4M3;
    p.d = {p.d.matrix, input(CKGEMM_F32, 8, 2), {}, 1, 32};
    p.d.scales.data = outputs_->data() + bytes / 2;
  }

  void gate(ckgemm_product& p) const {
    p.gating = CKGEMM_GATED_APART;
    p.up = p.b;
    p.epilogue[0].operation = CKGEMM_SILU;
  }

  static void retype(ckgemm_product& p, ckgemm_type a, ckgemm_type b, ckgemm_type d) {
    p.a.matrix.type = a;
    p.b.matrix.type = b;
    p.d.matrix.type = d;
  }

  [[nodiscard]] const std::int32_t* integers() const {
    return reinterpret_cast<const std::int32_t*>(inputs_->data());
  }

  // For what only ckgemm_gemm refuses: the queries take any pointers.
  void expect_by_gemm(const char* cause, const Change& change) const {
    ckgemm_product p = valid();
    change(p);
    EXPECT_TRUE(fails(ckgemm_gemm(&p), cause));
    EXPECT_TRUE(outputs_->read() == Bytes(bytes, 7)) << cause;
  }

  void expect(const char* cause, const Change& change) const {
    expect_by_gemm(cause, change);
    ckgemm_product p = valid();
    change(p);
    std::size_t size = 5;
    const char* name = nullptr;
    EXPECT_TRUE(fails(ckgemm_workspace_bytes(&p, &size), cause));
    EXPECT_TRUE(fails(ckgemm_kernel_name(&p, &name), cause));
    EXPECT_TRUE(size == 5 && name == nullptr) << cause;
  }

 private:
  static constexpr int bytes = 1 << 16;

  std::unique_ptr<Memory> inputs_, outputs_;
};

TEST_F(Refusal, OfNullPointers) {
  const ckgemm_product product = valid();
  std::size_t size = 0;
  const char* name = nullptr;
  ASSERT_TRUE(succeeds(ckgemm_kernel_name(&product, &name)));
  EXPECT_TRUE(fails(ckgemm_gemm(nullptr), "the product is a null pointer"));
  EXPECT_TRUE(fails(ckgemm_workspace_bytes(nullptr, &size), "the product is a null pointer"));
  EXPECT_TRUE(fails(ckgemm_kernel_name(nullptr, &name), "the product is a null pointer"));
  EXPECT_TRUE(fails(ckgemm_workspace_bytes(&product, nullptr), "`bytes` is a null pointer"));
  EXPECT_TRUE(fails(ckgemm_kernel_name(&product, nullptr), "`name` is a null pointer"));
  expect_by_gemm("A is a null pointer", [](auto& p) { p.a.matrix.data = nullptr; });
  expect_by_gemm("B is a null pointer", [](auto& p) { p.b.matrix.data = nullptr; });
  expect_by_gemm("the output is a null pointer", [](auto& p) { p.d.matrix.data = nullptr; });
  expect_by_gemm("C is a null pointer", [](auto& p) { p.c = p.d.matrix, p.c.data = nullptr; });
  expect_by_gemm("scales is a null", [&](auto& p) { scale_b(p), p.b.scales.data = nullptr; });
  expect_by_gemm("the workspace is a null pointer",
                 [](auto& p) { p.options.workspace_bytes = 16; });
  expect_by_gemm("an epilogue's tensor is a null pointer", [](auto& p) {
    p.epilogue[0] = {CKGEMM_PLUS, p.d.matrix};
    p.epilogue[0].tensor.data = nullptr;
  });
}

TEST_F(Refusal, OfWhatIsLeftAtZero) {
  expect("A has no type", [](auto& p) { p = {}; });
  expect("B has no type", [](auto& p) { p.b = {}; });
  expect("the output has no type", [](auto& p) { p.d = {}; });
  expect("C has no type", [](auto& p) { p.c.data = p.d.matrix.data; });
  expect("`up` has no type", [&](auto& p) { gate(p), p.up = {}; });
  expect("an epilogue's tensor has no type",
         [](auto& p) { p.epilogue[0].operation = CKGEMM_PLUS; });
  expect("tensor has no operation", [](auto& p) { p.epilogue[0].tensor = p.d.matrix; });
  expect("follows CKGEMM_END", [](auto& p) { p.epilogue[1].operation = CKGEMM_RELU; });
  expect("blocks of 0 x 1", [&](auto& p) { scale_b(p), p.b.block_rows = 0; });
  expect("but no scales", [&](auto& p) { scale_b(p), p.b.scales = {}; });
  expect("batch_levels is 0", [](auto& p) { p.d.matrix.batches[0] = {2, 512}; });
  expect("not CKGEMM_GATED_APART", [](auto& p) { p.up = p.b; });
  const ckgemm_complex two{2, 0};
  expect("there is no C", [&](auto& p) { p.beta = &two; });
}

TEST_F(Refusal, OfUnknownNumbersInEnums) {
  for (const int number : {-1, 17, INT32_MAX}) {
    SCOPED_TRACE(number);
    expect("A has an unknown type", [&](auto& p) { set_number(p.a.matrix.type, number); });
    expect("C has an unknown type", [&](auto& p) { set_number(p.c.type, number); });
    expect("scales has an unknown type",
           [&](auto& p) { scale_b(p), set_number(p.b.scales.type, number); });
    expect("output has an unknown order", [&](auto& p) { set_number(p.d.matrix.order, number); });
    expect("B has an unknown packing", [&](auto& p) { set_number(p.b.matrix.packing, number); });
    expect("unknown operation", [&](auto& p) { set_number(p.epilogue[4].operation, number); });
    expect("unknown gating", [&](auto& p) { set_number(p.gating, number); });
    expect("unknown precision", [&](auto& p) { set_number(p.options.precision, number); });
    expect("levels of batches", [&](auto& p) { p.a.matrix.batch_levels = number; });
  }
}

TEST_F(Refusal, OfShapesAndStrides) {
  expect("A is 8 x 63", [](auto& p) { p.a.matrix.cols = 63; });
  expect("M is -1", [](auto& p) { p.a.matrix.rows = p.d.matrix.rows = -1; });
  expect("K is 9223372036854775807",
         [](auto& p) { p.a.matrix.cols = p.b.matrix.rows = INT64_MAX; });
  expect("A has a negative stride", [](auto& p) { p.a.matrix.ld = -64; });
  expect("overflow", [](auto& p) { p.b.matrix.ld = INT64_MAX; });
  expect("make its elements overlap", [](auto& p) { p.d.matrix.ld = 63; });
  expect("C is 7 x 64", [&](auto& p) { p.c = input(CKGEMM_F16, 7, 64); });
  expect("tensor is 2 x 64",
         [&](auto& p) { p.epilogue[0] = {CKGEMM_PLUS, input(CKGEMM_F16, 2, 64)}; });
  expect("2 x 64", [&](auto& p) { scale_b(p), p.b.scales.rows = 1; });
  expect("a matrix for each", [&](auto& p) { p.expert_rows = integers(); });
  expect_by_gemm("the output overlaps A", [](auto& p) { p.a.matrix.data = p.d.matrix.data; });
}

TEST_F(Refusal, OfTypesThatHaveNoProduct) {
  constexpr ckgemm_type types[][3] = {
      {CKGEMM_F16, CKGEMM_BF16, CKGEMM_F32},      {CKGEMM_F16, CKGEMM_F32, CKGEMM_F32},
      {CKGEMM_F16, CKGEMM_F16, CKGEMM_F64},       {CKGEMM_F32, CKGEMM_C32, CKGEMM_C32},
      {CKGEMM_INT32, CKGEMM_INT32, CKGEMM_INT32}, {CKGEMM_INT4, CKGEMM_INT4, CKGEMM_F16},
      {CKGEMM_E4M3, CKGEMM_INT4, CKGEMM_F32},     {CKGEMM_E5M2, CKGEMM_INT8, CKGEMM_F32},
      {CKGEMM_F16, CKGEMM_E8M0, CKGEMM_F16},      {CKGEMM_F16, CKGEMM_F16, CKGEMM_INT4},
      {CKGEMM_F16, CKGEMM_F16, CKGEMM_E4M3_FNUZ}};
  for (const auto& of : types) {
    SCOPED_TRACE(&of - types);
    expect("there is no GEMM from", [&](auto& p) { retype(p, of[0], of[1], of[2]); });
  }
  expect("only the ids of experts", [](auto& p) { p.d.matrix.type = CKGEMM_INT64; });
  expect("give C the output's type", [&](auto& p) { p.c = input(CKGEMM_F32, 8, 64); });
  expect("and order", [](auto& p) { p.c = p.d.matrix, p.c.order = CKGEMM_COL_MAJOR; });
  expect("only A and B can be conjugated", [](auto& p) { p.d.matrix.conjugate = 1; });
  expect("no 4-bit elements", [](auto& p) { p.b.matrix.packing = CKGEMM_AWQ; });
  expect("the output has a packing", [](auto& p) { p.d.matrix.packing = CKGEMM_AWQ; });
  const ckgemm_complex imaginary{0, 1};
  expect("alpha", [&](auto& p) { p.alpha = &imaginary; });
}

TEST_F(Refusal, OfEpilogues) {
  const ckgemm_step bias{CKGEMM_PLUS, input(CKGEMM_F16, 1, 64)}, gelu{CKGEMM_GELU, {}};
  expect("at most one activation", [&](auto& p) { p.epilogue[0] = p.epilogue[1] = gelu; });
  expect("at most 4 tensors", [&](auto& p) { std::ranges::fill(p.epilogue, bias); });
  expect("takes no tensor", [&](auto& p) { p.epilogue[0] = {CKGEMM_RELU, bias.tensor}; });
  expect("takes no beta", [&](auto& p) { p.epilogue[0] = gelu, p.c = p.d.matrix; });
  expect("can be int4", [&](auto& p) { p.epilogue[0] = {CKGEMM_PLUS, input(CKGEMM_INT4, 1, 64)}; });
  expect("needs a complex output",
         [&](auto& p) { p.epilogue[0] = {CKGEMM_PLUS, input(CKGEMM_C32, 1, 64)}; });
  expect("needs real numbers", [&](auto& p) {
    retype(p, CKGEMM_C32, CKGEMM_C32, CKGEMM_C32);
    p.epilogue[0] = gelu;
  });
  expect("do not take f64", [&](auto& p) {
    retype(p, CKGEMM_F64, CKGEMM_F64, CKGEMM_F64);
    p.epilogue[0] = gelu;
  });
}

TEST_F(Refusal, OfScales) {
  expect("8-bit or 4-bit", [&](auto& p) { scale_b(p), p.b.matrix.type = CKGEMM_F16; });
  expect("power of two", [&](auto& p) { scale_b(p), p.b.block_rows = 48; });
  expect("at least 32 along K",
         [&](auto& p) { scale_b(p), p.b.block_rows = 16, p.b.scales.rows = 4; });
  expect("scales", [&](auto& p) { scale_b(p), p.b.scales.type = CKGEMM_F64; });
  expect("must be int4", [&](auto& p) { scale_b(p), p.b.zeros = p.b.scales; });
  expect("zero points", [&](auto& p) {
    scale_b(p);
    p.b.matrix.type = CKGEMM_INT8;
    p.b.zeros = input(CKGEMM_INT4, 2, 64);
  });
  expect("no int8 product",
         [&](auto& p) { scale_b(p), retype(p, CKGEMM_INT8, CKGEMM_INT8, CKGEMM_F16); });
}

TEST_F(Refusal, OfQuantisedOutputs) {
  expect("is row-major", [&](auto& p) { quantise_d(p), p.d.matrix.order = CKGEMM_COL_MAJOR; });
  expect("1 x 32, 1 x 64 or",
         [&](auto& p) { quantise_d(p), p.d.block_rows = 2, p.d.scales.rows = 4; });
  expect("1 x 32, 1 x 64 or",
         [&](auto& p) { quantise_d(p), p.d.block_cols = 16, p.d.scales.cols = 4; });
  expect("1 x 32, 1 x 64 or", [&](auto& p) { quantise_d(p), p.d.block_cols = CKGEMM_WHOLE; });
  expect("f32 or e8m0 scales", [&](auto& p) { quantise_d(p), p.d.scales.type = CKGEMM_F16; });
  expect("to f16", [&](auto& p) { quantise_d(p), p.d.matrix.type = CKGEMM_F16; });
  expect("at most 32 bits",
         [&](auto& p) { quantise_d(p), retype(p, CKGEMM_F64, CKGEMM_F64, CKGEMM_E4M3); });
  expect("takes no beta", [&](auto& p) { quantise_d(p), p.c = p.d.matrix; });
}

TEST_F(Refusal, OfGatedLayersAndGatheredRows) {
  expect("give `up` the types", [&](auto& p) { gate(p), p.up.matrix.type = CKGEMM_BF16; });
  expect("strides", [&](auto& p) { gate(p), p.up.matrix.order = CKGEMM_ROW_MAJOR; });
  expect("row-major", [&](auto& p) { gate(p), p.d.matrix.order = CKGEMM_COL_MAJOR; });
  expect("at most 16 bits",
         [&](auto& p) { retype(p, CKGEMM_F32, CKGEMM_F32, CKGEMM_F32), gate(p); });
  expect("with gathered rows",
         [&](auto& p) { p.row_indices = integers(), p.a.matrix.order = CKGEMM_COL_MAJOR; });
  expect("with gathered rows",
         [&](auto& p) { p.row_indices = integers(), p.d.matrix.order = CKGEMM_COL_MAJOR; });
  expect("cannot be gathered",
         [&](auto& p) { p.row_indices = integers(), p.a.matrix.type = CKGEMM_INT4; });
}

TEST_F(Refusal, OfOptions) {
  expect("only f32 inputs", [](auto& p) { p.options.precision = CKGEMM_PRECISION_TF32; });
  expect("split_k is negative", [](auto& p) { p.options.split_k = CKGEMM_STREAM_K - 1; });
  expect("does not split K", [](auto& p) { p.options.batch_invariant = 1, p.options.split_k = 2; });
}

}  // namespace
}  // namespace c_test
