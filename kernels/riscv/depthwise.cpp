// Integer depthwise convolution. A packed tile holds its inputs as int16
// [lines][columns][channels], and its constants are the weights less their zero points, as int16
// [taps][channels].
#include "kernels/packing.h"
#include "kernels/riscv/epilogue.h"
#include "kernels/riscv/products.h"

namespace rt::kernels::RT_ISA {
namespace {

void prepare(const PackedTile& tile, const int8_t* weights) {
  const size_t taps = static_cast<size_t>(tile.window->y.taps) * tile.window->x.taps;
  const size_t channels = tile.channels;
  for_each_group(channels, kPanel, [&](auto group, size_t n, size_t vl) RT_INLINE_LAMBDA {
    const size_t channel = tile.first_channel + n;
    const auto zeros =
        __riscv_vncvt_x(load_or(group, tile.stage->weight_zeros, channel, 0, vl), vl);
    const int8_t* from = weights + channel * taps;
    int16_t* to = reinterpret_cast<int16_t*>(tile.constants) + n;
    for (size_t tap = 0; tap < taps; ++tap, from += kPanel, to += channels) {
      __riscv_vse16(to, __riscv_vsub(group.load(from, vl), zeros, vl), vl);
    }
  });
}

RT_INLINE void fill(int16_t* to, size_t count, uint8_t value) {
  for (size_t vl = 0; count != 0; count -= vl, to += vl) {
    vl = __riscv_vsetvl_e16m2(count);
    __riscv_vse16(to, __riscv_vmv_v_x_i16m2(value, vl), vl);
  }
}

/// Widens `runs` runs of `length` bytes, which are `step` apart, into dense ones.
RT_INLINE void widen(const uint8_t* from, size_t step, size_t runs, size_t length, int16_t* to) {
  if (length == step) {
    for (size_t count = runs * length, vl = 0; count != 0; count -= vl, from += vl, to += vl) {
      vl = __riscv_vsetvl_e16m2(count);
      __riscv_vse16(to, Group<4>::load(from, vl), vl);
    }
    return;
  }
  for_each_group(length, SIZE_MAX, [&](auto group, size_t n, size_t vl) RT_INLINE_LAMBDA {
    for (size_t run = 0; run < runs; ++run) {
      __riscv_vse16(to + run * length + n, group.load(from + run * step + n, vl), vl);
    }
  });
}

void pack(const PackedTile& operands) {
  // Copies, which no store can change.
  const PackedTile tile = operands;
  const Window window = *tile.window;
  const int64_t top = static_cast<int64_t>(tile.first_line) * window.y.stride - window.y.pad_before;
  const int64_t left =
      static_cast<int64_t>(tile.first_pixel) * window.x.stride - window.x.pad_before;
  const auto columns_before = [&](int64_t end) RT_INLINE_LAMBDA {
    return end <= left ? 0 : smaller(end - left, tile.columns);
  };
  const size_t begin = columns_before(0);
  const size_t end = columns_before(window.x.input);
  const auto lines = static_cast<int64_t>(tile.lines - 1) * window.y.stride + window.y.taps;

  auto* to = static_cast<int16_t*>(tile.cells);
  for (int64_t line = top; line < top + lines; ++line, to += tile.columns * tile.channels) {
    if (line < 0 || line >= window.y.input || begin == end) {
      fill(to, tile.columns * tile.channels, tile.padding);
      continue;
    }
    const size_t pixel = line * window.x.input + left + begin;
    fill(to, begin * tile.channels, tile.padding);
    widen(tile.image + pixel * window.channels + tile.first_channel, window.channels, end - begin,
          tile.channels, to + begin * tile.channels);
    fill(to + end * tile.channels, (tile.columns - end) * tile.channels, tile.padding);
  }
}

template <size_t kTaps, size_t kStride>
struct Tile {
  static void multiply(const PackedTile& tile) {
    for_each_group(tile.channels, SIZE_MAX, [&](auto group, size_t n, size_t vl) RT_INLINE_LAMBDA {
      multiply_channels(group, tile, n, vl);
    });
  }

  template <class G>
  [[gnu::noinline]] static void multiply_channels(G group, const PackedTile& operands, size_t n,
                                                  size_t vl) {
    // Copies, because a store of uint8 might change anything for all that the compiler knows.
    const PackedTile tile = operands;
    const Window window = *tile.window;
    const GroupEpilogue epilogue(*tile.stage);
    const int32_t* offsets = tile.result != nullptr ? tile.stage->offsets : nullptr;
    const size_t channel = tile.first_channel + n;
    const size_t line_pitch = tile.columns * tile.channels;
    const size_t sum_stride = round_up(tile.channels, kPanel);

    for (size_t line = 0; line < tile.lines; ++line) {
      const auto strip = [&]<size_t... kPixel>(size_t first, std::index_sequence<kPixel...> pixels)
          RT_INLINE_LAMBDA {
        const auto sum = [&](auto... sums) RT_INLINE_LAMBDA {
          const int16_t* weights = reinterpret_cast<const int16_t*>(tile.constants) + n;
          const int16_t* cells = static_cast<const int16_t*>(tile.cells) + n +
                                 line * window.y.stride * line_pitch +
                                 first * kStride * tile.channels;
          // Neighbouring pixels share columns, and the compiler loads each only once.
          const auto column = [&](size_t i) RT_INLINE_LAMBDA {
            return G::load(cells + i * tile.channels, vl);
          };
          for (int ky = 0; ky < window.y.taps; ++ky, cells += line_pitch) {
            RT_UNROLL for (size_t tap = 0; tap < kTaps; ++tap, weights += tile.channels) {
              const auto weight = G::load(weights, vl);
              ((sums = __riscv_vwmacc(sums, weight, column(kPixel * kStride + tap), vl)), ...);
            }
          }
          if (tile.result == nullptr) {
            int32_t* to = tile.sums + (line * tile.pixels + first) * sum_stride + n;
            (__riscv_vse32(to + kPixel * sum_stride, sums, vl), ...);
            return;
          }
          const size_t pixel =
              (tile.first_line + line) * window.x.output + tile.first_pixel + first;
          epilogue.write(group, tile.result, pixel * window.channels + channel, channel, vl, pixels,
                         sums...);
        };
        const auto start = load_or(group, offsets, channel, 0, vl);
        sum((static_cast<void>(kPixel), start)...);
      };
      for_each_strip<PackedTile::kPixelStep>(tile.pixels, strip);
    }
  }
};

PackedTile::Multiply find(const Window& window) { return find_for_window<Tile>(window.x); }

}  // namespace

extern const PackedDepthwiseKernels kPackedDepthwise{
    .name = "packed-int16", .layout = {.lines = 1}, .prepare = prepare, .pack = pack, .find = find};

void multiply_depthwise(const Depthwise& operands) {
  const Depthwise tile = operands;
  const size_t width = tile.panels * kPanel;
  const auto strip = [&]<size_t... kPixel>(auto group, size_t first, size_t n,
                                           std::index_sequence<kPixel...> /*pixels*/)
      RT_INLINE_LAMBDA {
    const auto sum = [&](auto... sums) RT_INLINE_LAMBDA {
      const auto zeros = group.load(tile.weight_zeros + n, kPanel);
      const int8_t* weights = static_cast<const int8_t*>(tile.weights) + n * tile.taps;
      const void* const* inputs = tile.inputs + first;
      const auto input = [&](size_t pixel) RT_INLINE_LAMBDA {
        return group.load(static_cast<const uint8_t*>(inputs[pixel]) + n, kPanel);
      };
      for (size_t tap = 0; tap < tile.taps; ++tap, weights += kPanel, inputs += tile.pixels) {
        const auto weight = __riscv_vsub(group.load(weights, kPanel), zeros, kPanel);
        ((sums = __riscv_vwmacc(sums, weight, input(kPixel), kPanel)), ...);
      }
      int32_t* to = static_cast<int32_t*>(tile.sums) + first * width + n;
      (__riscv_vse32(to + kPixel * width, sums, kPanel), ...);
    };
    sum((static_cast<void>(kPixel), group.repeat(0, kPanel))...);
  };
  with_group(kPanel, [&](auto group) RT_INLINE_LAMBDA {
    for (size_t first = 0; first < tile.pixels; first += kPixelStep) {
      for (size_t n = 0; n < width; n += kPanel) {
        strip(group, first, n, std::make_index_sequence<kPixelStep>());
      }
    }
  });
}

}  // namespace rt::kernels::RT_ISA
