// Interleaves two taps as int16, so that one dot product of words adds both their products.
#include "kernels/x86/products.h"

namespace rt::kernels::RT_ISA {
namespace {

/// Two int16 or one int32 for each channel of a panel, in an order that store_sums() knows.
struct Panel {
  Vector parts[kPanelVectors];
};

#if defined(__AVX512BW__)
/// Puts each byte into the low half of an int16, or the high half.
template <int kHalf>
RT_INLINE Vector interleave(const void* first, const void* second) {
  const Vector order =
      _mm512_mullo_epi32(_mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15),
                         _mm512_set1_epi32(0x01010101));
  constexpr uint64_t kFirst = uint64_t{0x1111111111111111} << kHalf;
  const Vector half = _mm512_maskz_shuffle_epi8(kFirst, repeat(load_128(first)), order);
  return _mm512_mask_shuffle_epi8(half, kFirst << 2, repeat(load_128(second)), order);
}
RT_INLINE Panel pair_inputs(const uint8_t* first, const uint8_t* second) {
  return {interleave<0>(first, second)};
}
RT_INLINE Panel pair_weights(const int8_t* first, const int8_t* second, const int16_t* zeros) {
  const Vector low = _mm512_cvtepu16_epi32(load_256(zeros));
  return {_mm512_sub_epi16(_mm512_srai_epi16(interleave<1>(first, second), 8),
                           low | _mm512_slli_epi32(low, 16))};
}
RT_INLINE void store_sums(int32_t* to, const Panel& sums) { store_vector(to, sums.parts[0]); }
#else
/// Leaves channels 0-3 and 8-11 in the first part, and the others in the second.
RT_INLINE Panel interleave(Vector first, Vector second) {
  return {_mm256_unpacklo_epi16(first, second), _mm256_unpackhi_epi16(first, second)};
}
RT_INLINE Panel pair_inputs(const uint8_t* first, const uint8_t* second) {
  return interleave(_mm256_cvtepu8_epi16(load_128(first)), _mm256_cvtepu8_epi16(load_128(second)));
}
RT_INLINE Panel pair_weights(const int8_t* first, const int8_t* second, const int16_t* zeros) {
  return interleave(_mm256_sub_epi16(_mm256_cvtepi8_epi16(load_128(first)), load_vector(zeros)),
                    _mm256_sub_epi16(_mm256_cvtepi8_epi16(load_128(second)), load_vector(zeros)));
}
RT_INLINE void store_sums(int32_t* to, const Panel& sums) {
  store_vector(to, _mm256_permute2x128_si256(sums.parts[0], sums.parts[1], 0x20));
  store_vector(to + kSumLanes, _mm256_permute2x128_si256(sums.parts[0], sums.parts[1], 0x31));
}
#endif

}  // namespace

void integer_depthwise(const Depthwise& tile) {
  const size_t width = tile.panels * kPanel;
  const size_t pixels = tile.pixels;
  const size_t taps = tile.taps;
  for (size_t pixel = 0; pixel < pixels; pixel += kPixelStep) {
    const auto* weights = static_cast<const int8_t*>(tile.weights);
    for (size_t channel = 0; channel < width; channel += kPanel) {
      const int16_t* zeros = tile.weight_zeros + channel;
      const void* const* inputs = tile.inputs + pixel;
      const auto input = [&](size_t i) { return static_cast<const uint8_t*>(inputs[i]) + channel; };
      Panel sums[kPixelStep] = {};
      // An odd tap pairs with itself, and the second weight is zero.
      if (taps % 2 != 0) {
        const Panel w = pair_weights(weights, weights, zeros);
        RT_UNROLL for (size_t i = 0; i < kPixelStep; ++i) {
          const Panel x = pair_inputs(input(i), input(i));
          RT_UNROLL for (size_t part = 0; part < kPanelVectors; ++part) {
            sums[i].parts[part] =
                RT_VECTOR(madd_epi16)(x.parts[part], w.parts[part] & RT_VECTOR(set1_epi32)(0xFFFF));
          }
        }
        inputs += pixels;
        weights += kPanel;
      }
      for (size_t pair = 0; pair < taps / 2; ++pair, inputs += 2 * pixels, weights += 2 * kPanel) {
        const Panel w = pair_weights(weights, weights + kPanel, zeros);
        RT_UNROLL for (size_t i = 0; i < kPixelStep; ++i) {
          const Panel x = pair_inputs(input(i), input(pixels + i));
          RT_UNROLL for (size_t part = 0; part < kPanelVectors; ++part) {
            sums[i].parts[part] = dot_words(sums[i].parts[part], x.parts[part], w.parts[part]);
          }
        }
      }
      int32_t* to = static_cast<int32_t*>(tile.sums) + pixel * width + channel;
      RT_UNROLL for (size_t i = 0; i < kPixelStep; ++i) store_sums(to + i * width, sums[i]);
    }
  }
}

}  // namespace rt::kernels::RT_ISA
