#include "support.hpp"

#include <cmath>
#include <stdexcept>

#include "encoding.hpp"

namespace c_test {
namespace {

void require(ckgemm_status status) {
  if (status != CKGEMM_SUCCESS) throw std::runtime_error(ckgemm_last_error());
}

int random_below(int end, std::initializer_list<int> keys) {
  std::uint64_t bits = 0;
  for (const int key : keys) {
    bits = (bits + key + 1) * 0x9e3779b97f4a7c15;
    bits ^= bits >> 32;
  }
  return static_cast<int>(bits % end);
}

void for_each_element(const Shape& shape, const std::function<void(int, int, int)>& visit) {
  for (int i = 0; i < shape.count * shape.rows * shape.cols; ++i) {
    visit(i / shape.cols % shape.rows, i % shape.cols, i / shape.cols / shape.rows);
  }
}

}  // namespace

void DeviceTest::SetUp() {
  const char* chip = nullptr;
  if (ckgemm_chip(&chip) == CKGEMM_NO_DEVICE && !CK_EMULATED) GTEST_SKIP() << ckgemm_last_error();
}

testing::AssertionResult succeeds(ckgemm_status status) {
  if (status == CKGEMM_SUCCESS) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "code " << status << ": " << ckgemm_last_error();
}

testing::AssertionResult fails(ckgemm_status status, std::string_view cause, ckgemm_status code) {
  const std::string_view message = status == CKGEMM_SUCCESS ? "" : ckgemm_last_error();
  if (status == code && message.contains(cause)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "code " << status << " and \"" << message << "\", but not "
                                     << code << " and \"" << cause << '"';
}

Memory::Memory(const void* values, std::size_t size) : size_(size) {
  void* memory = nullptr;
  require(ckgemm_malloc(&memory, size));
  data_.reset(memory);
  require(ckgemm_copy(memory, values, size));
}

Bytes Memory::read() const {
  Bytes bytes(size_);
  require(ckgemm_copy(bytes.data(), data(), size_));
  return bytes;
}

Numbers small_numbers(ckgemm_type type, int seed) {
  return [=](int row, int col, int matrix) {
    const auto part = [&](int index) {
      return random_below(5, {seed, row, col, matrix, index}) - 2;
    };
    return Number(part(0), is_complex(type) ? part(1) : 0);
  };
}

Numbers powers_of_two(int seed) {
  return [=](int row, int col, int matrix) {
    return std::ldexp(0.5, random_below(3, {seed, row, col, matrix, 0}));
  };
}

Numbers product(const Numbers& a, const Numbers& b, int k) {
  return [=](int row, int col, int matrix) {
    Number sum = 0;
    for (int i = 0; i < k; ++i) sum += a(row, i, matrix) * b(i, col, matrix);
    return sum;
  };
}

Tensor::Tensor(ckgemm_type type, Shape shape, Numbers numbers)
    : type_(type), shape_(shape), numbers_(std::move(numbers)), memory_(image(numbers_)) {}

void* Tensor::data(int matrix) const {
  return memory_.data() + offset(0, 0, matrix) * bits_of(type_) / 8;
}

int Tensor::ld() const {
  return (shape_.order == CKGEMM_ROW_MAJOR ? shape_.cols : shape_.rows) + shape_.gap;
}

int Tensor::stride() const {
  return (shape_.order == CKGEMM_ROW_MAJOR ? shape_.rows : shape_.cols) * ld();
}

ckgemm_matrix Tensor::matrix() const {
  ckgemm_matrix matrix{};
  matrix.data = data();
  matrix.type = type_;
  matrix.order = shape_.order;
  matrix.rows = shape_.rows;
  matrix.cols = shape_.cols;
  if (shape_.gap != 0) matrix.ld = ld();
  if (shape_.count != 1) matrix.batches[matrix.batch_levels++] = {shape_.count, stride()};
  return matrix;
}

Numbers Tensor::given() const {
  return [this](int row, int col, int matrix) { return numbers_(row, col, matrix % shape_.count); };
}

Numbers Tensor::read() const {
  return [this, bytes = memory_.read()](int row, int col, int matrix) {
    return load(type_, bytes, offset(row, col, matrix % shape_.count));
  };
}

testing::AssertionResult Tensor::holds(const Numbers& expected, double tolerance) const {
  const Numbers numbers = read();
  testing::AssertionResult result = testing::AssertionSuccess();
  for_each_element(shape_, [&](int row, int col, int matrix) {
    const Number found = numbers(row, col, matrix), wanted = expected(row, col, matrix);
    if (!result || std::abs(found - wanted) <= tolerance * std::max(std::abs(wanted), 1.0)) return;
    result = testing::AssertionFailure() << "row " << row << ", column " << col << " of matrix "
                                         << matrix << " is " << found << ", not " << wanted;
  });
  if (!result || shape_.gap == 0 || memory_.read() == image(numbers)) return result;
  return testing::AssertionFailure() << "a gap was written";
}

testing::AssertionResult Tensor::holds(const Numbers& expected) const {
  const char* chip = nullptr;
  require(ckgemm_chip(&chip));
  return holds(expected, std::string_view(chip).starts_with("gfx1") && !CK_EMULATED ? 0x1p-7 : 0);
}

int Tensor::offset(int row, int col, int matrix) const {
  const int within = shape_.order == CKGEMM_ROW_MAJOR ? row * ld() + col : col * ld() + row;
  return shape_.gap + matrix * stride() + within;
}

Bytes Tensor::image(const Numbers& numbers) const {
  Bytes bytes((shape_.count * stride() * bits_of(type_) + 7) / 8, 0xff);
  if (!numbers) return bytes;
  for_each_element(shape_, [&](int row, int col, int matrix) {
    store(type_, numbers(row, col, matrix), bytes, offset(row, col, matrix));
  });
  return bytes;
}

ckgemm_product plain_product(const Tensor& a, const Tensor& b, const Tensor& d) {
  ckgemm_product product{};
  product.a.matrix = a.matrix();
  product.b.matrix = b.matrix();
  product.d.matrix = d.matrix();
  return product;
}

}  // namespace c_test
