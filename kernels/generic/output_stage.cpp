// The output stage for sums in memory. It walks down a tile a few vectors wide, so that what
// belongs to a channel stays in registers. Most uint8 results take the shorter way of requantize.h.
#include <type_traits>

#include "kernels/generic/requantize.h"
#include "kernels/vector_kernels.h"

namespace rt::kernels::RT_ISA {

extern const VectorKernels kVector;

namespace {

/// How many vectors of a row are requantized side by side. With 16 registers, four would spill.
constexpr size_t kMaxVectors = kLanes == 8 ? 2 : kPacked;

#if defined(__wasm__)
/// A page must download the code, so there are fewer copies of each loop.
constexpr bool kSparesCode = true;
#else
constexpr bool kSparesCode = false;
#endif

/// The steps that a walk takes. The busiest combinations are compiled with these as constants.
struct Steps {
  bool integer;
  bool weight_zeros, input_zeros, input_scales;
  bool byte_residual, float_residual;
  bool gains;
  Element result_type;
};

/// Where the first element of a tile goes, and how many elements later the next row starts.
struct Target {
  void* data;
  size_t first, stride;
};

/// A tile's rows are whole panels, so a part of a vector can be read with the rest of it.
template <class T, class Lanes>
RT_INLINE auto load_padded(const T* sums, [[maybe_unused]] Lanes lanes) {
  if constexpr (std::is_integral_v<Lanes>) {
    return load(sums);
  } else {
    return load(sums, lanes);
  }
}

/// Finishes `lanes` columns in each row, from `column` of the tile on. They may be WholeVectors.
template <class Lanes>
RT_INLINE void walk(const OutputStage& stage, const SumTile& tile, Target target, Steps steps,
                    size_t column, Lanes lanes) {
  const size_t channel = tile.first_column + column;
  const auto offsets = load_or<int32_t>(stage.offsets, channel, lanes, 0);
  const auto weight_zeros = load_or<int32_t>(stage.weight_zeros, channel, lanes, 0);
  const auto weight_sums = load_or<int32_t>(stage.weight_sums, channel, lanes, 0);
  const auto scales = load_or(stage.scales, channel, lanes, 1.0F);
  const auto bias = load_or(stage.bias, channel, lanes, -0.0F);
  const auto gains = load_or(steps.gains ? stage.gains : nullptr, channel, lanes, 1.0F);
  const bool bounded = kLanes == 1 || stage.is_bounded();
  const Floats inverse = 1 / stage.result_scale;
  const Floats low = stage.min;
  const Floats high = stage.max;
  const Ints result_zero = stage.result_zero;
  const int32_t residual_zero = stage.residual_zero;
  const Floats residual_scale = stage.residual_scale;

  // Copies, because a store of uint8 might otherwise change them for all that the compiler knows.
  const SumTile own = tile;
  const size_t channels = stage.channels;
  const void* residual = stage.residual;
  const float* input_scales = stage.input_scales;
  const uint8_t* input_zeros = stage.input_zeros;
  const size_t rows_per_scale = steps.input_scales || steps.input_zeros ? stage.rows_per_scale : 1;

  size_t group = own.first_row / rows_per_scale;
  size_t rows_left = rows_per_scale - own.first_row % rows_per_scale;
  FiniteCheck finite;
  size_t from = column;
  size_t beside = own.first_row * channels + own.first_column + column;
  size_t to = target.first + column;
  for (size_t row = 0; row < own.rows;
       ++row, from += own.stride, beside += channels, to += target.stride) {
    const Floats input_scale = steps.input_scales ? input_scales[group] : 1;
    const Ints input_zero = steps.input_zeros ? input_zeros[group] - own.input_shift : 0;
    if (--rows_left == 0) {
      rows_left = rows_per_scale;
      ++group;
    }
    auto value = repeat(Floats(0.0F), lanes);
    if (steps.integer) {
      auto sum = load_padded(static_cast<const int32_t*>(own.sums) + from, lanes) + offsets;
      if (steps.weight_zeros) sum = sum - weight_zeros * own.input_sums[row];
      if (steps.input_zeros) sum = sum - weight_sums * input_zero;
      if (steps.result_type == Element::Int32) {
        store(static_cast<int32_t*>(target.data) + to, sum, lanes);
        continue;
      }
      auto scale = scales;
      if (steps.input_scales) scale = scale * input_scale;
      value = fma(to_float(sum), scale, bias);
    } else {
      value = load_padded(static_cast<const float*>(own.sums) + from, lanes) + bias;
    }
    if (steps.byte_residual) {
      const auto* other = static_cast<const uint8_t*>(residual) + beside;
      value = fma(load_centered(other, lanes, residual_zero), residual_scale, value);
    } else if (steps.float_residual) {
      value = value + load(static_cast<const float*>(residual) + beside, lanes);
    }
    if (steps.result_type == Element::UInt8) {
      if constexpr (!AnyBundle<decltype(value)>) {
        if (lanes < kLanes) value = keep(first_lanes(lanes), value);
      }
      finite.add(value);
    }
    if (bounded) value = clamp(value, low, high);
    if (steps.gains) value = value * gains;
    if (steps.result_type == Element::Float32) {
      store(static_cast<float*>(target.data) + to, value, lanes);
    } else {
      store(static_cast<uint8_t*>(target.data) + to, quantize(value * inverse, result_zero), lanes);
    }
  }
  if (!finite.passed()) stage.non_finite.raise();
}

[[gnu::noinline]] void walk_narrow(const OutputStage& stage, const SumTile& tile, Target target,
                                   const Steps& steps, size_t column) {
  walk(stage, tile, target, steps, column, smaller(kLanes, tile.columns - column));
}

RT_INLINE void walk_all(const OutputStage& stage, const SumTile& tile, Target target, Steps steps) {
  size_t column = 0;
  for (; kLongBundle > 1 && column + 4 * kLanes <= tile.columns; column += 4 * kLanes) {
    walk(stage, tile, target, steps, column, WholeVectors<4>());
  }
  for (; !kSmallBuild && !kSparesCode && column + 2 * kLanes <= tile.columns;
       column += 2 * kLanes) {
    walk(stage, tile, target, steps, column, WholeVectors<2>());
  }
  if (kLanes > 1 && !kSparesCode && column + kLanes <= tile.columns) {
    walk(stage, tile, target, steps, column, kLanes);
    column += kLanes;
  }
  for (; column < tile.columns; column += kLanes) {
    walk_narrow(stage, tile, target, Steps(steps), column);
  }
}

/// Everything but the activation function.
void convert(const OutputStage& stage, const SumTile& tile, Target target) {
  const bool residual = stage.residual != nullptr;
  const Steps steps{.integer = tile.integer,
                    .weight_zeros = tile.input_sums != nullptr,
                    .input_zeros = stage.input_zeros != nullptr,
                    .input_scales = stage.input_scales != nullptr,
                    .byte_residual = residual && stage.residual_type == Element::UInt8,
                    .float_residual = residual && stage.residual_type == Element::Float32,
                    .gains = stage.gains != nullptr,
                    .result_type = stage.result_type};
  const bool dynamic = steps.integer && steps.input_zeros && steps.input_scales &&
                       !steps.weight_zeros && !steps.gains && steps.result_type == Element::Float32;
  if (kLanes > 1 && !steps.integer && !residual && !steps.gains &&
      steps.result_type == Element::Float32) {
    walk_all(stage, tile, target, {.result_type = Element::Float32});
  } else if (kLanes > 1 && dynamic && steps.float_residual) {
    walk_all(stage, tile, target,
             {.integer = true,
              .input_zeros = true,
              .input_scales = true,
              .float_residual = true,
              .result_type = Element::Float32});
  } else if (kLanes > 1 && dynamic && !residual) {
    walk_all(stage, tile, target,
             {.integer = true,
              .input_zeros = true,
              .input_scales = true,
              .result_type = Element::Float32});
  } else {
    walk_all(stage, tile, target, steps);
  }
}

/// Takes the columns from `column` on, as many vectors at a time as they fill.
template <size_t kVectors, bool kPartial = kHasMasks>
RT_INLINE void requantize(const Requantizer& requantizer, const OutputStage& stage,
                          const SumTile& tile, size_t column) {
  constexpr size_t kLeast = (kVectors - 1) * kLanes + (kPartial ? 1 : kLanes);
  for (; column + kLeast <= tile.columns; column += kVectors * kLanes) {
    Epilogue<kVectors, kPartial, true> epilogue(requantizer, stage, tile, column);
    const int32_t* sums = static_cast<const int32_t*>(tile.sums) + column;
    if constexpr (kSparesCode) {
      epilogue.template write_all<1>(sums, tile.stride, tile.rows);
    } else {
      epilogue.write_all(sums, tile.stride, tile.rows);
    }
  }
  if constexpr (kVectors > 1) {
    requantize<kVectors / 2>(requantizer, stage, tile, column);
  } else if constexpr (!kPartial && kLanes > 1) {
    requantize<1, true>(requantizer, stage, tile, column);
  }
}

}  // namespace

bool can_requantize(const OutputStage& stage, float depth) {
  const float inverse = 1 / stage.result_scale;
  const bool activation =
      stage.unary == Unary::Identity || (!kSmallBuild && stage.unary == Unary::HardSwish) ||
      (kFusesPolynomials && (stage.unary == Unary::FastSilu || stage.unary == Unary::FastGelu));
  const bool clamps = stage.min <= stage.max && stage.clamps_last();
  const bool one_factor = stage.gains == nullptr || inverse == 1;
  if (!(stage.is_static() && activation && inverse > 0 && clamps && one_factor)) return false;
  const Floats residual = stage.residual != nullptr ? abs(stage.residual_scale) * 255.0F : 0.0F;
  Floats largest = 0.0F;
  for_each_vector(stage.channels, [&](size_t i, size_t lanes) RT_INLINE_LAMBDA {
    const Magnitudes bounds(depth, load_or<int32_t>(stage.offsets, i, lanes, 0),
                            load_or<int32_t>(stage.weight_zeros, i, lanes, 0),
                            load_or(stage.scales, i, lanes, 1.0F),
                            load_or(stage.bias, i, lanes, 0.0F));
    const Floats value = (bounds.value + residual) * load_or(stage.gains, i, lanes, 1.0F);
    // Of floats without a sign, the greater has the greater bits, and a NaN the greatest.
    largest = from_bits(max(bits_of(largest), bits_of(abs(value * inverse))));
  });
  return !any(is_nan(largest) | (largest > 0x1p30F));
}

void finish(const OutputStage& stage, const SumTile& tile) {
  if (tile.requantize) return requantize<kMaxVectors>(Requantizer(stage), stage, tile, 0);
  const Target result{stage.result, tile.first_row * stage.channels + tile.first_column,
                      stage.channels};
  if (stage.unary == Unary::Identity || stage.result_type == Element::Int32) {
    convert(stage, tile, result);
    return;
  }

  OutputStage part = stage;
  part.min = -kInfinity;
  part.max = kInfinity;
  part.gains = nullptr;
  part.result_type = Element::Float32;
  // Rows of a few channels would each leave most of a vector empty, and are dense in the result.
  if (!kSmallBuild && stage.result_type == Element::Float32 && stage.gains == nullptr &&
      stage.channels < 4 * kLanes && tile.columns == stage.channels) {
    convert(part, tile, result);
    float* dense = static_cast<float*>(stage.result) + result.first;
    kVector.unary(stage.unary, dense, dense, tile.rows * tile.columns, stage.min, stage.max);
    return;
  }
  convert(part, tile, {tile.sums, 0, tile.stride});

  auto* values = static_cast<float*>(tile.sums);
  if (!kSmallBuild && stage.result_type == Element::Float32) {
    kVector.unary_rows(stage.unary,
                       {values, static_cast<float*>(stage.result) + result.first, tile.stride,
                        result.stride, tile.rows, tile.columns, stage.min, stage.max});
    float* row = static_cast<float*>(stage.result) + result.first;
    for (size_t i = 0; stage.gains != nullptr && i < tile.rows; ++i, row += result.stride) {
      const float* gains = stage.gains + tile.first_column;
      for_each_vector(tile.columns, [=](size_t n, size_t lanes) RT_INLINE_LAMBDA {
        store(row + n, load(row + n, lanes) * load(gains + n, lanes), lanes);
      });
    }
    return;
  }
  kVector.unary(stage.unary, values, values, tile.rows * tile.stride, -kInfinity, kInfinity);

  part = stage;
  part.bias = nullptr;
  part.residual = nullptr;
  SumTile floats = tile;
  floats.integer = false;
  convert(part, floats, result);
}

}  // namespace rt::kernels::RT_ISA
