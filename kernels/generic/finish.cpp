// The output stage. It walks down a tile a few vectors wide, so that what belongs to a channel
// stays in registers.
#include "kernels/generic/finish.h"

#include "kernels/generic/math.h"
#include "kernels/vector_kernels.h"

namespace rt::kernels::RT_ISA {

extern const VectorKernels kVector;

namespace {

#if defined(__OPTIMIZE_SIZE__)
constexpr bool kSmallBuild = true;
#else
constexpr bool kSmallBuild = false;
#endif

/// The steps that a walk takes. The busiest combinations are compiled with these as constants.
struct Steps {
  bool integer;
  bool weight_zeros, input_zeros, input_scales;
  bool byte_residual, float_residual;
  bool hard_swish;
  Element result_type;
  /// No value can be NaN, which lets one clamp do for both the bounds and the range of a uint8.
  bool finite;
  /// Moreover, the result's scale is 1, every value fits an int32, and the bounds cut off no more
  /// than a store to bytes does.
  bool saturates;
};

/// Where the first element of a tile goes, and how many elements later the next row starts.
struct Target {
  void* data;
  size_t first, stride;
};

/// Finishes `kVectors` vectors of `lanes` columns in each row, from `column` of the tile on.
template <size_t kVectors>
RT_INLINE void walk(const OutputStage& stage, const SumTile& tile, Target target, Steps steps,
                    size_t column, size_t lanes) {
  Ints offsets[kVectors];
  Ints weight_zeros[kVectors];
  Ints weight_sums[kVectors];
  Floats scales[kVectors];
  Floats bias[kVectors];
  for (size_t i = 0; i < kVectors; ++i) {
    const size_t channel = tile.first_column + column + i * kLanes;
    offsets[i] = load_or<int32_t>(stage.offsets, channel, lanes, 0);
    weight_zeros[i] = load_or<int32_t>(stage.weight_zeros, channel, lanes, 0);
    weight_sums[i] = load_or<int32_t>(stage.weight_sums, channel, lanes, 0);
    scales[i] = load_or(stage.scales, channel, lanes, 1.0F);
    bias[i] = load_or(stage.bias, channel, lanes, -0.0F);
  }
  const Floats inverse = 1 / stage.result_scale;
  const Floats low = steps.finite ? clamp(stage.min * inverse, -256.0F, 256.0F) : stage.min;
  const Floats high = steps.finite ? clamp(stage.max * inverse, -256.0F, 256.0F) : stage.max;
  const Ints result_zero = stage.result_zero;
  const Ints residual_zero = stage.residual_zero;
  const Floats residual_scale = stage.residual_scale;

  // Copies, because a store of bytes might otherwise change them for all that the compiler knows.
  const SumTile own = tile;
  const size_t channels = stage.channels;
  const void* residual = stage.residual;

  size_t from = column;
  size_t beside = own.first_row * channels + own.first_column + column;
  size_t to = target.first + column;
  for (size_t row = 0; row < own.rows;
       ++row, from += own.stride, beside += channels, to += target.stride) {
    Ints bytes[kVectors] = {};
#pragma GCC unroll 4
    for (size_t i = 0; i < kVectors; ++i) {
      const size_t at = to + i * kLanes;
      Floats value;
      if (steps.integer) {
        Ints sum = load(static_cast<const int32_t*>(own.sums) + from + i * kLanes) + offsets[i];
        if (steps.weight_zeros) sum = sum - weight_zeros[i] * own.input_sums[row];
        if (steps.input_zeros) sum = sum - weight_sums[i] * own.input_zeros[row];
        if (steps.result_type == Element::Int32) {
          store(static_cast<int32_t*>(target.data) + at, sum, lanes);
          continue;
        }
        const Floats scale = steps.input_scales ? scales[i] * own.input_scales[row] : scales[i];
        value = fma(to_float(sum), scale, bias[i]);
      } else {
        value = load(static_cast<const float*>(own.sums) + from + i * kLanes) + bias[i];
      }
      if (steps.byte_residual) {
        const Ints other = load(static_cast<const uint8_t*>(residual) + beside + i * kLanes, lanes);
        value = fma(to_float(other - residual_zero), residual_scale, value);
      } else if (steps.float_residual) {
        value = value + load(static_cast<const float*>(residual) + beside + i * kLanes, lanes);
      }
      if (!kSmallBuild && steps.hard_swish) value = hard_swish(value);
      if (steps.result_type == Element::Float32) {
        store(static_cast<float*>(target.data) + at, clamp(value, low, high), lanes);
      } else if (steps.saturates) {
        bytes[i] = round_to_int(value) + result_zero;
      } else if (steps.finite) {
        bytes[i] = round_to_int(clamp(value * inverse, low, high)) + result_zero;
      } else {
        bytes[i] = quantize(clamp(value, low, high) * inverse, result_zero);
      }
    }
    if (steps.result_type != Element::UInt8) continue;
    if constexpr (kVectors == 4) {
      store_four(static_cast<uint8_t*>(target.data) + to, bytes[0], bytes[1], bytes[2], bytes[3]);
    } else if constexpr (kVectors == 2) {
      store_two(static_cast<uint8_t*>(target.data) + to, bytes[0], bytes[1]);
    } else {
      store(static_cast<uint8_t*>(target.data) + to, bytes[0], lanes);
    }
  }
}

[[gnu::noinline]] void walk_narrow(const OutputStage& stage, const SumTile& tile, Target target,
                                   const Steps& steps, size_t column) {
  walk<1>(stage, tile, target, steps, column, smaller(kLanes, tile.columns - column));
}

RT_INLINE void walk_all(const OutputStage& stage, const SumTile& tile, Target target, Steps steps) {
  size_t column = 0;
  for (; kLanes > 1 && column + 4 * kLanes <= tile.columns; column += 4 * kLanes) {
    walk<4>(stage, tile, target, steps, column, kLanes);
  }
  for (; column + 2 * kLanes <= tile.columns; column += 2 * kLanes) {
    walk<2>(stage, tile, target, steps, column, kLanes);
  }
  if (kLanes > 1 && column + kLanes <= tile.columns) {
    walk<1>(stage, tile, target, steps, column, kLanes);
    column += kLanes;
  }
  for (; column < tile.columns; column += kLanes) {
    walk_narrow(stage, tile, target, Steps(steps), column);
  }
}

/// Whether an integer sum can never become a NaN on its way to a uint8, given no other terms.
bool stays_finite(const OutputStage& stage, const SumTile& tile) {
  // Zero times a number is zero, and times anything else NaN.
  Floats zeros = stage.residual_scale * 0 + stage.result_scale * 0 + 1 / stage.result_scale * 0;
  for_each_vector(tile.columns, [&](size_t i, size_t lanes) RT_INLINE_LAMBDA {
    zeros = fma(load_or(stage.scales, tile.first_column + i, lanes, 0.0F), 0.0F, zeros);
    zeros = fma(load_or(stage.bias, tile.first_column + i, lanes, 0.0F), 0.0F, zeros);
  });
  return !any(is_nan(zeros)) && stage.result_scale > 0 && stage.min <= stage.max;
}

/// Whether Steps::saturates holds for integer sums, given no other terms than a residual of bytes.
bool only_saturates(const OutputStage& stage, const SumTile& tile) {
  const auto zero = static_cast<float>(stage.result_zero);
  if (stage.result_scale != 1 || !(stage.min <= -zero && stage.max >= 255 - zero)) return false;
  // A bound for each lane, over all its columns. A sum keeps a NaN, which a maximum might not.
  Floats largest = abs(stage.residual_scale) * 0x1p8F;
  for_each_vector(tile.columns, [&](size_t i, size_t lanes) RT_INLINE_LAMBDA {
    const size_t channel = tile.first_column + i;
    largest = largest + fma(abs(load_or(stage.scales, channel, lanes, 1.0F)), 0x1p31F,
                            abs(load_or(stage.bias, channel, lanes, 0.0F)));
  });
  return !any(is_nan(largest) | (largest > 0x1p30F));
}

/// The one activation that is cheap and common enough to be done on the way from sums to bytes.
bool walks_hard_swish(const OutputStage& stage, const SumTile& tile) {
  return !kSmallBuild && stage.unary == Unary::HardSwish && tile.integer &&
         stage.result_type == Element::UInt8;
}

/// Everything but any other unary function.
void convert(const OutputStage& stage, const SumTile& tile, Target target) {
  const bool residual = stage.residual != nullptr;
  Steps steps{.integer = tile.integer,
              .weight_zeros = tile.input_sums != nullptr,
              .input_zeros = tile.input_zeros != nullptr,
              .input_scales = tile.input_scales != nullptr,
              .byte_residual = residual && stage.residual_type == Element::UInt8,
              .float_residual = residual && stage.residual_type == Element::Float32,
              .hard_swish = walks_hard_swish(stage, tile),
              .result_type = stage.result_type};
  const bool fixed = steps.integer && steps.result_type == Element::UInt8 && !steps.input_scales &&
                     !steps.float_residual;
  steps.saturates = !kSmallBuild && fixed && !steps.hard_swish && only_saturates(stage, tile);
  steps.finite = steps.saturates || (fixed && stays_finite(stage, tile));
  const bool dynamic = steps.integer && steps.input_zeros && steps.input_scales &&
                       !steps.weight_zeros && steps.result_type == Element::Float32;
  const bool plain = steps.finite && !steps.weight_zeros && !steps.input_zeros;

  if (kLanes > 1 && !steps.integer && !residual && steps.result_type == Element::Float32) {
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
  } else if (kSmallBuild && (!plain || residual)) {
    for (size_t column = 0; column < tile.columns; column += kLanes) {
      walk_narrow(stage, tile, target, steps, column);
    }
  } else if (!plain || (steps.hard_swish && residual)) {
    walk_all(stage, tile, target, steps);
  } else if (steps.hard_swish) {
    walk_all(stage, tile, target,
             {.integer = true, .hard_swish = true, .result_type = Element::UInt8, .finite = true});
  } else if (steps.saturates && residual) {
    walk_all(
        stage, tile, target,
        {.integer = true, .byte_residual = true, .result_type = Element::UInt8, .saturates = true});
  } else if (steps.saturates) {
    walk_all(stage, tile, target,
             {.integer = true, .result_type = Element::UInt8, .saturates = true});
  } else if (residual) {
    walk_all(
        stage, tile, target,
        {.integer = true, .byte_residual = true, .result_type = Element::UInt8, .finite = true});
  } else {
    walk_all(stage, tile, target, {.integer = true, .result_type = Element::UInt8, .finite = true});
  }
}

}  // namespace

void finish(const OutputStage& stage, const SumTile& tile) {
  const Target result{stage.result, tile.first_row * stage.channels + tile.first_column,
                      stage.channels};
  if (stage.unary == Unary::Identity || stage.result_type == Element::Int32 ||
      walks_hard_swish(stage, tile)) {
    convert(stage, tile, result);
    return;
  }

  OutputStage part = stage;
  part.min = -kInfinity;
  part.max = kInfinity;
  part.result_type = Element::Float32;
  convert(part, tile, {tile.sums, 0, tile.stride});

  auto* values = static_cast<float*>(tile.sums);
  if (!kSmallBuild && stage.result_type == Element::Float32) {
    kVector.unary_rows(stage.unary,
                       {values, static_cast<float*>(stage.result) + result.first, tile.stride,
                        result.stride, tile.rows, tile.columns, stage.min, stage.max});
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
