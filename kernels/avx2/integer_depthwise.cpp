#include "kernels/avx2/products.h"

namespace rt::kernels::avx2 {

/// Interleaves two taps, so that vpmaddwd adds their products. That leaves channels 0-3 and 8-11 in
/// the low sums, and the others in the high ones.
void integer_depthwise(const Depthwise& tile) {
  const size_t width = tile.panels * kPanel;
  const size_t pixels = tile.pixels;
  const size_t taps = tile.taps;
  for (size_t pixel = 0; pixel < pixels; pixel += kPixelStep) {
    const auto* weights = static_cast<const int8_t*>(tile.weights);
    for (size_t channel = 0; channel < width; channel += kPanel) {
      const Vector zeros = load(tile.weight_zeros + channel);
      const auto next_weights = [&] {
        weights += kPanel;
        return _mm256_sub_epi16(_mm256_cvtepi8_epi16(load_half(weights - kPanel)), zeros);
      };
      const auto input = [&](const void* pointer) {
        return _mm256_cvtepu8_epi16(load_half(static_cast<const uint8_t*>(pointer) + channel));
      };
      const void* const* inputs = tile.inputs + pixel;
      Vector low[kPixelStep] = {};
      Vector high[kPixelStep] = {};
      if (taps % 2 != 0) {
        const Vector w = next_weights();
        const Vector low_weights = _mm256_unpacklo_epi16(w, _mm256_setzero_si256());
        const Vector high_weights = _mm256_unpackhi_epi16(w, _mm256_setzero_si256());
        RT_UNROLL for (size_t i = 0; i < kPixelStep; ++i) {
          const Vector x = input(inputs[i]);
          low[i] = _mm256_madd_epi16(_mm256_unpacklo_epi16(x, x), low_weights);
          high[i] = _mm256_madd_epi16(_mm256_unpackhi_epi16(x, x), high_weights);
        }
        inputs += pixels;
      }
      for (size_t pair = 0; pair < taps / 2; ++pair, inputs += 2 * pixels) {
        const Vector first = next_weights();
        const Vector second = next_weights();
        const Vector low_weights = _mm256_unpacklo_epi16(first, second);
        const Vector high_weights = _mm256_unpackhi_epi16(first, second);
        RT_UNROLL for (size_t i = 0; i < kPixelStep; ++i) {
          const Vector a = input(inputs[i]);
          const Vector b = input(inputs[pixels + i]);
          const Vector low_sum = _mm256_madd_epi16(_mm256_unpacklo_epi16(a, b), low_weights);
          const Vector high_sum = _mm256_madd_epi16(_mm256_unpackhi_epi16(a, b), high_weights);
          low[i] = pinned(_mm256_add_epi32(low[i], low_sum));
          high[i] = pinned(_mm256_add_epi32(high[i], high_sum));
        }
      }
      int32_t* sums = static_cast<int32_t*>(tile.sums) + pixel * width + channel;
      RT_UNROLL for (size_t i = 0; i < kPixelStep; ++i) {
        store(sums + i * width, _mm256_permute2x128_si256(low[i], high[i], 0x20));
        store(sums + i * width + 8, _mm256_permute2x128_si256(low[i], high[i], 0x31));
      }
    }
  }
}

}  // namespace rt::kernels::avx2
