// Depthwise convolution for the common windows, a line of the result at a time. Neighbouring pixels
// share their inputs, so a block of them loads each input once. Channels come in any number from
// `least_channels` on: a ragged end repeats some rather than take a part of a vector.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/inline.h"
#include "kernels/output_stage.h"
#include "kernels/window.h"

namespace rt::kernels {

/// The most pixels in a block.
inline constexpr size_t kBlockPixels = 8;

/// `Kernel<taps, stride>::multiply` for the windows that have one, and otherwise null. Without
/// `static`, GCC 12 gives one symbol to two files' kernels of the same name, even private ones.
template <template <size_t, size_t> class Kernel>
static auto find_for_window(const WindowAxis& x) -> decltype(&Kernel<3, 1>::multiply) {
  if (x.dilation != 1 || x.stride > 2) return nullptr;
  if (x.taps == 3) return x.stride == 1 ? Kernel<3, 1>::multiply : Kernel<3, 2>::multiply;
  if (x.taps == 5) return x.stride == 1 ? Kernel<5, 1>::multiply : Kernel<5, 2>::multiply;
  return x.taps == 7 && x.stride == 1 ? Kernel<7, 1>::multiply : nullptr;
}

/// Neighbouring pixels of one line of a float result, for a range of channels.
struct FloatLine {
  const Window* window;
  /// At the first of the channels.
  const float* image;
  /// [taps][stride]
  const float* weights;
  size_t channels, stride;
  size_t line, first_pixel, pixels;
  /// A result is clamp(sum + bias), with HardSwish before the clamp if that is set.
  const float* bias;
  bool hard_swish;
  float min, max;
  float* results;
  size_t result_stride;
};

/// Sums to be requantized, in `runs` runs of `length`. A run goes round the channels any number
/// of times, so that whole vectors serve however few there are.
struct SumRuns {
  /// With the offsets in them. They are dense, and kRunSlack more can be read.
  const int32_t* sums;
  /// The channels' terms, and then round again for kRunSlack more.
  const float *scales, *bias, *gains;
  size_t channels;
  uint8_t* results;
  size_t runs, length, result_stride;
};
inline constexpr size_t kRunSlack = 64;

/// The part that every set with vectors has.
struct LineKernels {
  using Multiply = void (*)(const FloatLine&);

  size_t least_channels;
  /// Gives null for a window that has no kernel.
  Multiply (*find)(const WindowAxis& x);
  /// For a stage that has passed can_requantize, and has no residual. Only x86 has it.
  void (*requantize)(const OutputStage&, const SumRuns&);
  /// Optional: kernels with shorter vectors, for fewer channels.
  const LineKernels* narrower = nullptr;
};

/// Two int16, one from each of two neighbouring lines. One dot product of words adds both taps.
using Pair = uint32_t;

/// sums [pixels][sum_stride] = start + Σ over the lines and their taps of input · weight.
struct PairedLine {
  /// Each is [columns][channels], or null for nothing but `padding`.
  const Pair* const* inputs;
  size_t lines;
  Pair padding;
  /// [lines][taps][stride]
  const Pair* weights;
  const int32_t* start;
  size_t channels, stride;
  /// The inputs and the sums have room for kBlockPixels pixels more.
  size_t pixels;
  int32_t* sums;
  size_t sum_stride;
};

struct SpacedRuns {
  const uint8_t* data;
  /// From the start of one run to the next.
  size_t step;
};

/// Lines of one image's result, from uint8 to uint8, for whole panels of channels and a window that
/// is as high as it is wide.
struct QuadLines {
  using Multiply = void (*)(const QuadLines&);
  /// The kernel takes up to this many lines at once.
  static constexpr size_t kLineStep = 4;

  const Window* window;
  const uint8_t* image;
  uint8_t padding;
  /// [panels][taps][16]
  const int8_t* weights;
  size_t first_line, end_line;
  /// It has passed can_requantize and only_clamps(), and has no residual or zero points of weights.
  const OutputStage* stage;
  /// At the image's first pixel.
  uint8_t* result;
};

/// The steps of kernels/drivers/depthwise_pairs.cpp.
struct PairKernels {
  using Multiply = void (*)(const PairedLine&);

  size_t least_channels;
  /// Gives null for a window that has no kernel.
  Multiply (*find)(const WindowAxis& x);
  /// Pairs `runs` runs of `length` bytes into dense ones.
  void (*pair_inputs)(SpacedRuns upper, SpacedRuns lower, size_t runs, size_t length, Pair* to);
  /// Pairs two taps of some panels, less `zeros`. A null tap gives zeros.
  void (*pair_weights)(const int8_t* upper, const int8_t* lower, size_t panels, size_t panel_stride,
                       const int32_t* zeros, Pair* to);
  /// Optional: kernels with shorter vectors, for fewer channels.
  const PairKernels* narrower = nullptr;
  /// Optional, and faster where it applies. Gives null for a window that has no kernel.
  QuadLines::Multiply (*find_quads)(const WindowAxis& x) = nullptr;
};

/// A tile's inputs are packed as [panels][rows][columns][2 groups] of cells, padding included. A
/// cell has one column of a group of channels: one line as int16, or two lines of interleaved
/// bytes.
struct CellLayout {
  static constexpr size_t kGroup = 8;
  static constexpr size_t kCellBytes = 16;
  /// Packing writes this many rows at a time.
  static constexpr size_t kRowStep = 2;
  /// Each group's constants are this many bytes of terms, and then its weights, also as cells.
  static constexpr size_t kTermBytes = 112;

  /// The lines of a row. A product takes as many rows.
  size_t lines;

  /// On how many different lines of a row a window can start. Each needs its own weights.
  RT_INLINE constexpr size_t phases(size_t stride) const { return stride == 1 ? lines : 1; }
  /// How many products make a column of a window.
  RT_INLINE constexpr size_t products(size_t taps, size_t stride) const {
    return divide_up(taps + phases(stride) - 1, lines * lines);
  }
};

/// A rectangle of one image's result, for a range of channels that starts a panel.
struct PackedTile {
  using Multiply = void (*)(const PackedTile&);
  static constexpr size_t kMaxChannels = 64;
  /// Kernels take blocks of at most this size. A block that reaches past the tile reads cells past
  /// it too, whatever they hold, but writes nothing there.
  static constexpr size_t kLineStep = 2, kPixelStep = 4;

  const Window* window;
  const OutputStage* stage;
  const uint8_t* image;
  uint8_t padding;
  size_t first_channel, channels;
  size_t first_line, lines;
  size_t first_pixel, pixels;
  void* cells;
  size_t rows, columns;
  /// Each group's are `constant_bytes` after those of the last. There is room for whole panels.
  std::byte* constants;
  size_t constant_bytes;
  /// At the image's first pixel. If it is not null, the kernel requantizes into it. That needs
  /// whole groups, and a stage that has passed can_requantize and only_clamps(), with scales and
  /// without a residual.
  uint8_t* result;
  /// Otherwise the sums go here, as [lines][pixels][channels rounded up to whole panels].
  int32_t* sums;
};

/// The steps of kernels/drivers/depthwise_packed.cpp, for at least a group of channels.
struct PackedDepthwiseKernels {
  /// Of the route.
  const char* name;
  CellLayout layout;
  /// Writes the constants, which serve every tile of these channels. The weights are
  /// [panels][taps][16], from the image's first channel on.
  void (*prepare)(const PackedTile&, const int8_t* weights);
  void (*pack)(const PackedTile&);
  /// For a window whose lines are not dilated, with a stride of 1 or 2 between them. Gives null if
  /// it has no kernel.
  PackedTile::Multiply (*find)(const Window&);
  /// Optional: kernels for the windows and weights that these do not take. If there are any, these
  /// take no zero points of weights.
  const PackedDepthwiseKernels* general;
  /// Optional, with `general`: whether these are exact for some panels of weights.
  bool (*takes_weights)(const int8_t* weights, size_t panels);
};

}  // namespace rt::kernels
