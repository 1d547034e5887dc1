// The transforms of kernels/drivers/winograd.cpp, for the points 0, 1, -1, 2, -2 and infinity. Each
// is a transform in one dimension, applied first down the columns and then along the rows.
#include "kernels/x86/products.h"

namespace rt::kernels::RT_ISA {
namespace {

// Unsigned, so that the arithmetic wraps around.
using Words = uint16_t __attribute__((vector_size(sizeof(Vector))));
using Sums = uint32_t __attribute__((vector_size(sizeof(Vector))));

/// No input grows by more than 10 times, so two passes leave a uint8 within an int16.
struct InputTransform {
  using Lanes = Words;
  static constexpr size_t kFrom = 6, kTo = 6;
  RT_INLINE static void apply(const Words* x, Words* y) {
    const Words even_one = x[4] - (x[2] << 2);
    const Words odd_one = x[3] - (x[1] << 2);
    const Words even_two = x[4] - x[2];
    const Words odd = x[3] - x[1];
    y[0] = ((x[0] - x[2]) << 2) + even_two;
    y[1] = even_one + odd_one;
    y[2] = even_one - odd_one;
    y[3] = even_two + (odd + odd);
    y[4] = even_two - (odd + odd);
    y[5] = x[5] - x[3] - (odd << 2);
  }
};

/// 24 times the usual matrix, but 6 times in the last row, so no weight grows by more than 12.
struct WeightTransform {
  using Lanes = Words;
  static constexpr size_t kFrom = 3, kTo = 6;
  RT_INLINE static void apply(const Words* w, Words* y) {
    const Words ends = w[0] + w[2];
    const Words even = w[0] + (w[2] << 2);
    y[0] = w[0] * 6;
    y[1] = -(ends + w[1]) << 2;
    y[2] = (w[1] - ends) << 2;
    y[3] = even + (w[1] + w[1]);
    y[4] = even - (w[1] + w[1]);
    y[5] = w[2] * 6;
  }
};

/// The last point gets the factor of 4 that its weights lack.
struct SumTransform {
  using Lanes = Sums;
  static constexpr size_t kFrom = 6, kTo = 4;
  RT_INLINE static void apply(const Sums* m, Sums* y) {
    const Sums even_one = m[1] + m[2];
    const Sums odd_one = m[1] - m[2];
    const Sums even_two = m[3] + m[4];
    const Sums odd_two = (m[3] - m[4]) << 1;
    y[0] = m[0] + even_one + even_two;
    y[1] = odd_one + odd_two;
    y[2] = even_one + (even_two << 2);
    y[3] = odd_one + ((odd_two + m[5]) << 2);
  }
};

/// Takes a square from `read(row, column)` and gives one to `write(row, column, vector)`.
template <class Transform, class Read, class Write>
RT_INLINE void transform(const Read& read, const Write& write) {
  using Lanes = typename Transform::Lanes;
  Lanes half_done[Transform::kTo][Transform::kFrom];
  Lanes from[Transform::kFrom];
  Lanes to[Transform::kTo];
  RT_UNROLL for (size_t column = 0; column < Transform::kFrom; ++column) {
    RT_UNROLL for (size_t row = 0; row < Transform::kFrom; ++row) {
      from[row] = reinterpret_cast<Lanes>(read(row, column));
    }
    Transform::apply(from, to);
    RT_UNROLL for (size_t row = 0; row < Transform::kTo; ++row) half_done[row][column] = to[row];
  }
  RT_UNROLL for (size_t row = 0; row < Transform::kTo; ++row) {
    Transform::apply(half_done[row], to);
    RT_UNROLL for (size_t column = 0; column < Transform::kTo; ++column) {
      write(row, column, reinterpret_cast<Vector>(to[column]));
    }
  }
}

/// Writes the points in the order in which they come.
RT_INLINE auto point_writer(int16_t*& to, size_t point_stride, size_t count) {
  return [&to, point_stride, count](size_t /*row*/, size_t /*column*/, Vector x) {
    store_words(to, x, count);
    to += point_stride;
    // Otherwise the compiler keeps all 36 addresses, on the stack.
    asm("" : "+r"(to));
  };
}

void transform_inputs(const uint8_t* patches, size_t tiles, size_t channels, int16_t* to,
                      size_t point_stride) {
  const size_t padded = round_up(channels, kDepthStep);
  for (size_t tile = 0; tile < tiles; ++tile, patches += 36 * channels, to += padded) {
    for (size_t channel = 0; channel < padded; channel += kWordLanes) {
      int16_t* point = to + channel;
      const size_t count = padded - channel;
      transform<InputTransform>(
          [&](size_t row, size_t column) {
            return load_words(patches + (row * 6 + column) * channels + channel, count);
          },
          point_writer(point, point_stride, count));
    }
  }
}

void transform_weights(const int8_t* weights, size_t tap_stride, size_t channels, int16_t* to,
                       size_t point_stride) {
  for (size_t channel = 0; channel < channels; channel += 4, weights += 4 * kPanel) {
    for (size_t part = 0; part < 2 * kPanelVectors; ++part, to += kWordLanes) {
      int16_t* point = to;
      transform<WeightTransform>(
          [&](size_t row, size_t column) {
            return widen_weights(weights + (row * 3 + column) * tap_stride, part);
          },
          point_writer(point, point_stride, kWordLanes));
    }
  }
}

void transform_sums(const int32_t* sums, size_t point_stride, size_t tiles, size_t width,
                    int32_t* to) {
  const Vector inverse_of_nine = RT_VECTOR(set1_epi32)(0x38E38E39);
  for (size_t tile = 0; tile < tiles; ++tile) {
    for (size_t lane = 0; lane < width; lane += kSumLanes) {
      transform<SumTransform>(
          [&](size_t row, size_t column) {
            return load(sums + (row * 6 + column) * point_stride + tile * width + lane);
          },
          [&](size_t row, size_t column, Vector x) {
            store(to + ((row * tiles + tile) * 4 + column) * width + lane,
                  RT_VECTOR(srai_epi32)(RT_VECTOR(mullo_epi32)(x, inverse_of_nine), 6));
          });
    }
  }
}

constexpr GemmTile kNarrowTile{.rows = 64, .row_step = 4, .columns = 16, .depth = 128};
constexpr GemmTile kWideTile{.rows = 56, .row_step = 4, .columns = 32, .depth = 64};

constexpr WinogradCosts kMeasuredCosts{
    .direct = {16, 13, 9, 9}, .products = 66, .inputs = 300, .sums = 400, .weights = 250};
/// Dot products speed up the direct form by 2.25 and the products by 2, but no transform. As these
/// costs are derived, they include a margin of a sixth.
constexpr WinogradCosts kVnniCosts{
    .direct = {9, 9, 9, 9}, .products = 86, .inputs = 790, .sums = 1050, .weights = 660};

}  // namespace

const WinogradKernels kWinograd{.tile = kWide ? kWideTile : kNarrowTile,
                                .costs = kVnni ? kVnniCosts : kMeasuredCosts,
                                .transform_inputs = transform_inputs,
                                .transform_weights = transform_weights,
                                .multiply = multiply_words,
                                .transform_sums = transform_sums};

}  // namespace rt::kernels::RT_ISA
