// A quantised matrix on the device, and what it must hold. The reference shares no code with the
// library: it searches a list of each type's numbers for the nearest, and finds scales with libm.
#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "ck/core/operand_view.hpp"
#include "layers.hpp"

namespace profiler::selftest::layers {

// An element type, as its specification gives it.
struct Format {
  int bits, mantissa_bits, bias, largest_code;
  bool has_negative_zero;

  [[nodiscard]] double value_of(int code) const {
    const int exponent = code >> mantissa_bits;
    const double fraction = std::ldexp(code % (1 << mantissa_bits), -mantissa_bits);
    return exponent == 0 ? std::ldexp(fraction, 1 - bias)
                         : std::ldexp(1 + fraction, exponent - bias);
  }
  [[nodiscard]] double largest() const { return value_of(largest_code); }

  // The nearest, and of two the even one.
  [[nodiscard]] int code_of(double value) const {
    int code = 0;
    for (int step = 64; step > 0; step /= 2) {
      const int next = code + step;
      if (next > largest_code) continue;
      const double middle = (value_of(next - 1) + value_of(next)) / 2;
      if (std::abs(value) > middle || (std::abs(value) == middle && next % 2 == 0)) code = next;
    }
    const bool has_sign = std::signbit(value) && (code != 0 || has_negative_zero);
    return has_sign ? code | 1 << (bits - 1) : code;
  }
};

template <class T>
inline constexpr Format format_of{4, 1, 1, 7, true};
template <>
inline constexpr Format format_of<ck::float8_e4m3_t>{8, 3, 7, 0x7e, true};
template <>
inline constexpr Format format_of<ck::float8_e5m2_t>{8, 2, 15, 0x7b, true};
template <>
inline constexpr Format format_of<ck::float8_e4m3_fnuz_t>{8, 3, 8, 0x7f, false};
template <>
inline constexpr Format format_of<ck::float8_e5m2_fnuz_t>{8, 2, 16, 0x7f, false};

inline float scale_for(const Format& format, float amax, bool is_e8m0, bool rounds_up) {
  if (!is_e8m0) amax = std::max(amax, 1e-4F);
  if (!is_e8m0 && !rounds_up) return amax / static_cast<float>(format.largest());
  int exponent = amax == 0 ? -127 : std::ilogb(amax) - std::ilogb(format.largest());
  exponent = std::max(exponent, -127);
  if (rounds_up && std::ldexp(format.largest(), exponent) < amax) ++exponent;
  return std::ldexp(1.0F, exponent);
}

// A batch of matrices. Each line is followed by a gap, and each matrix by a line's worth.
struct Shape {
  int rows, cols, gap = 0, batch = 1;

  [[nodiscard]] int size() const { return batch * rows * cols; }
  [[nodiscard]] int ld(ck::Order order) const {
    return (order == ck::Order::row_major ? cols : rows) + gap;
  }
  [[nodiscard]] int stride(ck::Order order) const {
    return ((order == ck::Order::row_major ? rows : cols) + 1) * ld(order);
  }
  [[nodiscard]] int offset(ck::Order order, int matrix, int row, int col) const {
    const bool by_rows = order == ck::Order::row_major;
    return matrix * stride(order) + (by_rows ? row * ld(order) + col : col * ld(order) + row);
  }
  template <ck::Order Order, class T>
  [[nodiscard]] auto view(T* data) const {
    const ck::Matrix<T, Order> one{data, rows, cols, ld(Order)};
    return batch == 1 ? one : one.batched(batch, stride(Order));
  }

  // From values that are packed and row-major. The gaps hold `filler`.
  template <class T>
  [[nodiscard]] std::vector<T> laid_out(ck::Order order, const std::vector<float>& values,
                                        float filler) const {
    std::vector<T> memory(batch * stride(order), static_cast<T>(filler));
    for (int i = 0; i < size(); ++i)
      memory[offset(order, i / cols / rows, i / cols % rows, i % cols)] = static_cast<T>(values[i]);
    return memory;
  }
};

template <class T, class Scale, int BlockRows, int BlockCols,
          ck::Order Order = ck::Order::row_major, ck::Order ScaleOrder = ck::Order::row_major>
class Quantized {
  static constexpr Format format = format_of<T>;
  static constexpr bool is_e8m0 = sizeof(Scale) == 1;
  using ScaleBits = std::conditional_t<is_e8m0, std::uint8_t, std::uint32_t>;
  static constexpr std::uint8_t untouched = 0xa5;

 public:
  explicit Quantized(Shape shape)
      : shape_(shape),
        of_scales_{(shape.rows - 1) / BlockRows + 1, (shape.cols - 1) / BlockCols + 1, 1,
                   shape.batch},
        codes_(blank_codes()),
        scales_(blank_scales()) {}

  [[nodiscard]] auto elements() const {
    return shape_.view<Order>(reinterpret_cast<T*>(codes_.get()));
  }
  [[nodiscard]] auto scales() const {
    return of_scales_.view<ScaleOrder>(reinterpret_cast<Scale*>(scales_.get()));
  }
  [[nodiscard]] auto view() const { return ck::scaled<BlockRows, BlockCols>(elements(), scales()); }
  [[nodiscard]] std::vector<std::uint8_t> read_codes() const { return codes_.read(); }
  [[nodiscard]] std::vector<ScaleBits> read_scales() const { return scales_.read(); }

  // Whether it is these values, quantised, and nothing else was written. They are packed and
  // row-major, and may end before the last row.
  [[nodiscard]] testing::AssertionResult holds(const std::vector<float>& values,
                                               bool rounds_up = false) const {
    const auto for_each_element = [&](const auto& visit) {
      for (int i = 0; i < std::ssize(values); ++i) {
        const int col = i % shape_.cols, row = i / shape_.cols % shape_.rows;
        const int matrix = i / shape_.cols / shape_.rows;
        visit(values[i], shape_.offset(Order, matrix, row, col),
              of_scales_.offset(ScaleOrder, matrix, row / BlockRows, col / BlockCols));
      }
    };
    std::vector<std::uint8_t> codes = blank_codes();
    std::vector<ScaleBits> scales = blank_scales();
    std::vector<float> amax(scales.size());
    for_each_element([&](float value, int place, int block) {
      amax[block] = std::isfinite(value) ? std::max(amax[block], std::abs(value)) : INFINITY;
      codes[place * format.bits / 8] = 0;
    });
    for_each_element([&](float value, int place, int block) {
      if (std::isinf(amax[block])) {
        scales[block] = static_cast<ScaleBits>(is_e8m0 ? 0xff : 0x7fc00000);
        return;
      }
      const float scale = scale_for(format, amax[block], is_e8m0, rounds_up);
      scales[block] = is_e8m0 ? std::ilogb(scale) + 127 : __builtin_bit_cast(std::uint32_t, scale);
      codes[place * format.bits / 8] |= format.code_of(value / scale) << place * format.bits % 8;
    });
    testing::AssertionResult result = has_bits(scales_.read(), scales);
    return result ? has_bits(codes_.read(), codes) : result << " of the scales";
  }

 private:
  [[nodiscard]] std::vector<std::uint8_t> blank_codes() const {
    return std::vector((shape_.batch * shape_.stride(Order) * format.bits + 7) / 8, untouched);
  }
  [[nodiscard]] std::vector<ScaleBits> blank_scales() const {
    return std::vector<ScaleBits>(of_scales_.batch * of_scales_.stride(ScaleOrder), untouched);
  }

  Shape shape_, of_scales_;
  OnDevice<std::uint8_t> codes_;
  OnDevice<ScaleBits> scales_;
};

}  // namespace profiler::selftest::layers
