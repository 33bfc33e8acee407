// How a block of fp32 numbers becomes a scale and narrow elements, and where those are stored.
// ck::quantize and the quantising epilogue share this. docs/layers.md gives the rules and their
// sources.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "ck/arch/narrowing.hpp"
#include "ck/kernel/common/call.hpp"

namespace ck::inline v1::detail {

// The bits of the largest magnitude among some numbers, which is called their "amax". As whole
// numbers, these bits order NaN above infinity, so that neither can be lost.
template <int N>
CK_DEVICE std::uint32_t amax_of(const Vec<float, N>& values) {
  std::uint32_t amax = 0;
  CK_UNROLL
  for (const float value : values.values)
    amax = max_of(amax, bit_cast<std::uint32_t>(value) & 0x7fffffffU);
  return amax;
}

// The scale of one block, which is a float or an E8M0.
template <class Element, class Scale>
class BlockScale {
  static constexpr bool is_float = std::is_same_v<Scale, float>;
  static constexpr float largest = arch::largest_of<Element>;

 public:
  using Bits = std::conditional_t<is_float, std::uint32_t, std::uint8_t>;

  CK_DEVICE BlockScale(std::uint32_t amax, bool rounds_up) : is_finite_(amax < 0x7f800000U) {
    if constexpr (is_float) {
      constexpr float least_amax = 1e-4F;
      amax = max_of(amax, bit_cast<std::uint32_t>(float{least_amax}));
      scale_ = rounds_up ? bit_cast<float>(exponent_for(amax, true) << 23)
                         : quotient(bit_cast<float>(amax), largest, 1 / largest);
      reciprocal_ = 1 / scale_;
      bits_ = is_finite_ ? bit_cast<std::uint32_t>(scale_) : 0x7fc00000U;
    } else {
      const std::uint32_t exponent = exponent_for(amax, rounds_up);
      reciprocal_ = bit_cast<float>((254 - exponent) << 23);
      bits_ = static_cast<Bits>(is_finite_ ? exponent : 0xff);
    }
  }

  [[nodiscard]] CK_DEVICE Bits bits() const { return bits_; }

  // A block that holds an infinity or a NaN has a NaN for its scale, and zeros for its elements.
  [[nodiscard]] CK_DEVICE std::uint32_t codes_of(Vec<float, 4> values) const {
    CK_UNROLL
    for (float& value : values.values)
      value = is_float ? quotient(value, scale_, reciprocal_) : value * reciprocal_;
    const std::uint32_t codes = arch::codes_of<Element>(values);
    return is_finite_ ? codes : 0;
  }

 private:
  // The biased exponent of the power of two that brings amax into the largest number's binade, or
  // if it is rounded up, of the least that brings it down to that number.
  CK_DEVICE static std::uint32_t exponent_for(std::uint32_t amax, bool rounds_up) {
    const auto top = bit_cast<std::uint32_t>(float{largest});
    const std::uint32_t exponent = (amax + (rounds_up ? ~top & 0x7fffffU : 0)) >> 23;
    const std::uint32_t of_top = (top >> 23) - 127;
    return max_of(exponent, of_top) - of_top;
  }

  // Correcting a product with the reciprocal by its exact remainder gives the rounded quotient, in
  // a third of a division's instructions. The correction would lose a zero's sign.
  CK_DEVICE static float quotient(float value, float divisor, float reciprocal) {
    const float estimate = value * reciprocal;
    const float result =
        multiply_add(multiply_add(-estimate, divisor, value), reciprocal, estimate);
    return bit_cast<float>(bit_cast<std::uint32_t>(result) |
                           (bit_cast<std::uint32_t>(value) & 0x80000000U));
  }

  bool is_finite_;
  Bits bits_;
  float scale_ = 0, reciprocal_;
};

// A batch of row-major matrices of narrow elements in global memory, and their scales.
template <class Element, class Scale>
class QuantizedTensor {
  static constexpr int pack = info(data_type<Element>).pack, bits = 8 / pack;

  static constexpr int vector_size = 8;  // A thread stores at most so many elements at once.

 public:
  QuantizedTensor(const void* data, const Storage& storage, const void* scales,
                  const Storage& of_scales, bool rounds_scales_up)
      : data_(static_cast<std::uint8_t*>(const_cast<void*>(data))),
        ld_(storage.ld / pack),
        batch_strides_{storage.batch_stride / pack, storage.outer_stride / pack},
        scales_(static_cast<Bits*>(const_cast<void*>(scales))),
        of_scales_(extra_of(data_type<Scale>, of_scales)),
        aligned_((reinterpret_cast<std::uintptr_t>(data) | ld_ | batch_strides_.inner |
                  batch_strides_.outer) %
                     (vector_size / pack) ==
                 0),
        rounds_scales_up_(rounds_scales_up) {}

  [[nodiscard]] CK_DEVICE BlockScale<Element, Scale> scale_for(std::uint32_t amax) const {
    return {amax, rounds_scales_up_};
  }

  // The row and the column count blocks.
  CK_DEVICE void store_scale(const BlockScale<Element, Scale>& scale, BatchIndex batch, int row,
                             int col) const {
    const BatchStrides batches{of_scales_.batch_stride, of_scales_.outer_stride};
    arch::global_store(scales_ + (batches.offset(batch) + row * of_scales_.row_stride +
                                  col * of_scales_.col_stride),
                       scale.bits());
  }

  // Stores values from a column that is a multiple of N, but at most `count` of them. If the last
  // fills only half of its byte, the other half is 0.
  template <int N>
  CK_DEVICE void store(const Vec<float, N>& values, const BlockScale<Element, Scale>& scale,
                       BatchIndex batch, int row, int col, int count) const {
    std::uint64_t codes = 0;
    CK_UNROLL
    for (int first = 0; first < N; first += 4) {
      Vec<float, 4> four{};
      CK_UNROLL
      for (int i = 0; i < min_of(N, 4); ++i) four[i] = values[first + i];
      codes |= std::uint64_t{scale.codes_of(four)} << bits * first;
    }
    std::uint8_t* to =
        data_ + (batch_strides_.offset(batch) + row * ld_ + static_cast<unsigned>(col) / pack);
    if (aligned_ && count >= N) {
      using Word = TypeList<std::uint8_t, std::uint16_t, std::uint32_t,
                            std::uint64_t>::Nth<ceil_log2(N / pack)>;
      return arch::global_store(reinterpret_cast<Word*>(to), static_cast<Word>(codes));
    }
    CK_NO_UNROLL
    for (int left = min_of(count, N); left > 0; left -= pack, codes >>= 8) {
      arch::global_store(to++, static_cast<std::uint8_t>(left < pack ? codes & 0xf : codes));
    }
  }

 private:
  using Bits = typename BlockScale<Element, Scale>::Bits;

  std::uint8_t* data_;
  std::int64_t ld_;  // These are in bytes.
  BatchStrides batch_strides_;
  Bits* scales_;
  Extra of_scales_;
  bool aligned_, rounds_scales_up_;
};

}  // namespace ck::inline v1::detail
