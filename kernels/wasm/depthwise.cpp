// Integer depthwise convolution. Two taps are interleaved as int16, so that one dot product adds
// both of their products.
//
// A packed tile pairs its lines 2p and 2p + 1, as [panels][pairs][columns] of PanelPairs, which
// takes as many bytes as the driver's cells. A window that starts on an odd line takes weights that
// are paired one line lower.
#include "kernels/wasm/depthwise.h"

#include "kernels/generic/simd.h"
#include "kernels/packing.h"
#include "kernels/wasm/simd.h"

namespace rt::kernels::RT_ISA {
namespace {

constexpr size_t kParts = kPanel / kLanes;
constexpr size_t kBlock = PackedTile::kPixelStep;
/// The driver's limits.
constexpr size_t kMaxTaps = 7, kMaxPixels = 32;
constexpr size_t kMaxPairs = kMaxTaps / 2 + 1;

/// Two int16 for each channel of a panel, or one int32.
struct PanelPairs {
  v128_t parts[kParts];
};

RT_INLINE v128_t interleave_low(v128_t a, v128_t b) {
  return wasm_i8x16_shuffle(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
}
RT_INLINE v128_t interleave_high(v128_t a, v128_t b) {
  return wasm_i8x16_shuffle(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
}

RT_INLINE PanelPairs pair_inputs(v128_t upper, v128_t lower) {
  const v128_t low = interleave_low(upper, lower), high = interleave_high(upper, lower);
  return {{wasm_u16x8_extend_low_u8x16(low), wasm_u16x8_extend_high_u8x16(low),
           wasm_u16x8_extend_low_u8x16(high), wasm_u16x8_extend_high_u8x16(high)}};
}

/// Pairs two taps of a panel, less `zeros`. A null tap gives zeros.
void pair_weights(const int8_t* upper, const int8_t* lower, const int16_t* zeros, PanelPairs& to) {
  RT_UNROLL for (size_t half = 0; half < 2; ++half) {
    const auto words = [&](const int8_t* tap) RT_INLINE_LAMBDA {
      if (tap == nullptr) return v128_t{};
      return wasm_i16x8_sub(wasm_i16x8_load8x8(tap + 8 * half), wasm_v128_load(zeros + 8 * half));
    };
    const v128_t a = words(upper), b = words(lower);
    to.parts[2 * half] = wasm_i16x8_shuffle(a, b, 0, 8, 1, 9, 2, 10, 3, 11);
    to.parts[2 * half + 1] = wasm_i16x8_shuffle(a, b, 4, 12, 5, 13, 6, 14, 7, 15);
  }
}

/// The pixels of a line that lie in the image, or one of padding with a step of zero.
struct Source {
  const uint8_t* data;
  size_t step;
};

/// Adds the products of one or two pairs of lines, for a line of the result and one panel.
struct Pass {
  /// A kernel that takes one pair ignores the second.
  const PanelPairs* inputs[2];
  /// [pairs][taps]
  const PanelPairs* weights;
  /// What the sums start from, or null if they go on from what they hold.
  const PanelPairs* start;
  PanelPairs* sums;
  size_t blocks;
};

/// As many pairs of lines as leave their weights in registers.
constexpr size_t pairs_in_pass(size_t taps) { return taps == 3 ? 2 : 1; }

/// Each input is loaded just before the first pixel that needs it; see strips.h.
template <size_t kTaps, size_t kStride>
void add_pass(const Pass& operands) {
  constexpr size_t kPairs = pairs_in_pass(kTaps);
  const Pass pass = operands;
  for (size_t part = 0; part < kParts; ++part) {
    v128_t weights[kPairs][kTaps];
    const v128_t* inputs[kPairs];
    const v128_t* own_weights = opaque(pass.weights->parts + part);
    RT_UNROLL for (size_t pair = 0; pair < kPairs; ++pair) {
      inputs[pair] = pass.inputs[pair]->parts + part;
      RT_UNROLL for (size_t tap = 0; tap < kTaps; ++tap) {
        weights[pair][tap] = own_weights[(pair * kTaps + tap) * kParts];
      }
    }
    v128_t* sums = pass.sums->parts + part;
    const v128_t* start = pass.start != nullptr ? pass.start->parts + part : sums;
    const size_t start_step = pass.start != nullptr ? 0 : kBlock * kParts;
    const v128_t* end = sums + pass.blocks * kBlock * kParts;
    do {
      sums = opaque(sums);
      start = opaque(start);
      RT_UNROLL for (const v128_t*& each : inputs) each = opaque(each);
      v128_t x[kPairs][(kBlock - 1) * kStride + kTaps];
      RT_UNROLL for (size_t pixel = 0; pixel < kBlock; ++pixel) {
        v128_t sum = start[pixel * kParts];
        RT_UNROLL for (size_t i = 0; i < kPairs * kTaps; ++i) {
          const size_t pair = i / kTaps, tap = i % kTaps, column = pixel * kStride + tap;
          if (pixel == 0 || tap + kStride >= kTaps) x[pair][column] = inputs[pair][column * kParts];
          sum = add_int32(sum, wasm_i32x4_dot_i16x8(x[pair][column], weights[pair][tap]));
        }
        sums[pixel * kParts] = sum;
      }
      RT_UNROLL for (const v128_t*& each : inputs) each += kBlock * kStride * kParts;
      start += start_step;
      sums += kBlock * kParts;
    } while (sums != end);
  }
}

template <size_t kTaps, size_t kStride>
struct PassFor {
  static void multiply(const Pass& pass) { add_pass<kTaps, kStride>(pass); }
};

/// What a panel's sums start from for a block of pixels, and the zero points of its weights.
struct Terms {
  PanelPairs start[kBlock];
  int16_t weight_zeros[kPanel];
};

/// The channels past `lanes` get zeros.
void find_terms(const PackedTile& tile, size_t channel, size_t lanes, Terms& terms) {
  const int32_t* offsets = tile.result != nullptr ? tile.stage->offsets : nullptr;
  const auto take = [&](const int32_t* array, size_t i) RT_INLINE_LAMBDA {
    return load_or<int32_t>(i < lanes ? array : nullptr, channel + i, smaller(lanes - i, kLanes),
                            0);
  };
  for (size_t part = 0; part < kParts; ++part) {
    const Ints start = take(offsets, part * kLanes);
    RT_UNROLL for (PanelPairs& pixel : terms.start) pixel.parts[part] = start.raw;
    const v128_t zeros = take(tile.stage->weight_zeros, part * kLanes).raw;
    wasm_v128_store64_lane(terms.weight_zeros + part * kLanes,
                           wasm_i16x8_shuffle(zeros, zeros, 0, 2, 4, 6, 0, 2, 4, 6), 0);
  }
}

}  // namespace

bool takes_window(const Window& window) { return find_for_window<PassFor>(window.x) != nullptr; }

/// The constants are a copy of the weights. They are paired for each tile, since they would not
/// fit.
void prepare_tile(const PackedTile& tile, const int8_t* weights) {
  const size_t taps = static_cast<size_t>(tile.window->y.taps) * tile.window->x.taps;
  __builtin_memcpy(tile.constants, weights + tile.first_channel * taps,
                   round_up(tile.channels, kPanel) * taps);
}

void pack_tile(const PackedTile& operands) {
  // Copies, which no store can change.
  const PackedTile tile = operands;
  const WindowAxis y = tile.window->y, x = tile.window->x;
  const size_t step = tile.window->channels;
  const uint8_t* image_end = tile.image + step * y.input * x.input;
  const int64_t top = static_cast<int64_t>(tile.first_line) * y.stride - y.pad_before;
  const int64_t left = static_cast<int64_t>(tile.first_pixel) * x.stride - x.pad_before;
  const auto columns_before = [&](int64_t column) {
    const auto all = static_cast<int64_t>(tile.columns);
    return static_cast<size_t>(column <= left ? 0 : column - left < all ? column - left : all);
  };
  const size_t before = columns_before(0), inside = columns_before(x.input) - before;
  const v128_t padding = wasm_u8x16_splat(tile.padding);
  const PanelPairs padding_pairs = pair_inputs(padding, padding);

  auto* to = static_cast<PanelPairs*>(tile.cells);
  const auto pad = [&](size_t count) RT_INLINE_LAMBDA {
    for (; count > 0; --count, ++to) {
      RT_UNROLL for (v128_t& part : to->parts) part = padding_pairs.parts[0];
    }
  };
  for (size_t first = 0; first < tile.channels; first += kPanel) {
    const auto source = [&](int64_t line) RT_INLINE_LAMBDA -> Source {
      if (line < 0 || line >= y.input || inside == 0) {
        return {reinterpret_cast<const uint8_t*>(&padding), 0};
      }
      const auto pixel = static_cast<size_t>(line * x.input + left + static_cast<int64_t>(before));
      return {tile.image + pixel * step + tile.first_channel + first, step};
    };
    const size_t lanes = smaller(tile.channels - first, kPanel);
    // A part of a panel is read whole, unless that would pass the end of the image.
    const auto overruns = [&](Source line) RT_INLINE_LAMBDA {
      return line.step != 0 &&
             static_cast<size_t>(image_end - line.data) < (inside - 1) * step + kPanel;
    };
    for (size_t row = 0; row < tile.rows; row += 2) {
      Source upper = source(top + row), lower = source(top + row + 1);
      const auto copy = [&](const auto& read) RT_INLINE_LAMBDA {
        for (const PanelPairs* end = to + inside; to != end; ++to) {
          to = opaque(to);
          *to = pair_inputs(read(upper.data), read(lower.data));
          upper.data += upper.step;
          lower.data += lower.step;
        }
      };
      pad(before);
      if (lanes < kPanel && (overruns(upper) || overruns(lower))) {
        copy([&](const uint8_t* from) { return load_some_bytes(from, lanes); });
      } else {
        copy([](const uint8_t* from) RT_INLINE_LAMBDA { return wasm_v128_load(from); });
      }
      pad(tile.columns - before - inside);
    }
  }
}

void multiply_tile(const PackedTile& tile, PanelWriter writer) {
  const Window& window = *tile.window;
  const size_t height = window.y.taps, width = window.x.taps, stride = window.y.stride;
  const size_t pass_pairs = pairs_in_pass(width);
  const auto add = find_for_window<PassFor>(window.x);
  for (size_t first = 0; first < tile.channels; first += kPanel) {
    const size_t lanes = smaller(tile.channels - first, kPanel);
    Terms terms;
    find_terms(tile, tile.first_channel + first, lanes, terms);

    // For windows that start on an even line, and on an odd one.
    PanelPairs weights[2][kMaxPairs * kMaxTaps];
    const auto* taps = reinterpret_cast<const int8_t*>(tile.constants) + first * height * width;
    for (size_t odd = 0; odd <= stride % 2; ++odd) {
      PanelPairs* to = weights[odd];
      for (size_t row = 0; row < round_up(odd + height, 2 * pass_pairs); row += 2) {
        for (size_t column = 0; column < width; ++column) {
          const auto tap = [&](size_t line) RT_INLINE_LAMBDA {
            return line >= odd && line < odd + height
                       ? taps + ((line - odd) * width + column) * kPanel
                       : nullptr;
          };
          pair_weights(tap(row), tap(row + 1), terms.weight_zeros, *to++);
        }
      }
    }

    const auto* cells =
        static_cast<const PanelPairs*>(tile.cells) + first / kPanel * tile.rows / 2 * tile.columns;
    for (size_t line = 0; line < tile.lines; ++line) {
      const size_t top = line * stride;
      const size_t pairs = (top % 2 + height + 1) / 2;
      alignas(64) PanelPairs sums[kMaxPixels];
      for (size_t pair = 0; pair < pairs; pair += pass_pairs) {
        const PanelPairs* inputs = cells + (top / 2 + pair) * tile.columns;
        // Past the last pair the weights are zero, so any inputs will do.
        add({.inputs = {inputs, pair + 1 < pairs ? inputs + tile.columns : inputs},
             .weights = weights[top % 2] + pair * width,
             .start = pair == 0 ? terms.start : nullptr,
             .sums = sums,
             .blocks = divide_up(tile.pixels, kBlock)});
      }
      if (tile.result != nullptr) {
        const size_t pixel = (tile.first_line + line) * window.x.output + tile.first_pixel;
        const size_t channel = tile.first_channel + first;
        writer.write(writer.context, *tile.stage,
                     {.sums = reinterpret_cast<const int32_t*>(sums),
                      .stride = kPanel,
                      .rows = tile.pixels,
                      .first_channel = channel,
                      .channels = lanes,
                      .result = tile.result + pixel * window.channels + channel});
        continue;
      }
      const size_t sum_stride = round_up(tile.channels, kPanel);
      for (size_t pixel = 0; pixel < tile.pixels; ++pixel) {
        int32_t* to = tile.sums + (line * tile.pixels + pixel) * sum_stride + first;
        RT_UNROLL for (size_t i = 0; i < kParts; ++i)
            store(to + i * kLanes, Ints(sums[pixel].parts[i]));
      }
    }
  }
}

void integer_depthwise(const Depthwise& operands) {
  const Depthwise tile = operands;
  const size_t width = tile.panels * kPanel;
  for (size_t channel = 0; channel < width; channel += kPanel) {
    const int8_t* taps = static_cast<const int8_t*>(tile.weights) + channel * tile.taps;
    for (size_t tap = 0; tap < tile.taps; tap += 2) {
      // An odd tap pairs with itself, and its second weight is zero.
      const size_t next = smaller(tap + 1, tile.taps - 1);
      PanelPairs weights;
      pair_weights(taps + tap * kPanel, next != tap ? taps + next * kPanel : nullptr,
                   tile.weight_zeros + channel, weights);
      int32_t* sums = static_cast<int32_t*>(tile.sums) + channel;
      for (size_t pixel = 0; pixel < tile.pixels; ++pixel, sums += width) {
        const auto input = [&](size_t index) RT_INLINE_LAMBDA {
          const void* from = tile.inputs[index * tile.pixels + pixel];
          return wasm_v128_load(static_cast<const uint8_t*>(from) + channel);
        };
        const PanelPairs x = pair_inputs(input(tap), input(next));
        sums = opaque(sums);
        RT_UNROLL for (size_t i = 0; i < kParts; ++i) {
          const Ints earlier = tap == 0 ? Ints(0) : load(sums + i * kLanes);
          store(sums + i * kLanes, earlier + wasm_i32x4_dot_i16x8(x.parts[i], weights.parts[i]));
        }
      }
    }
  }
}

}  // namespace rt::kernels::RT_ISA
