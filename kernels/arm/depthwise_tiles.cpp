// Multiplies the packed cells of a depthwise convolution, a group of channels at a time. A window
// of any height goes in blocks of four pixels, whose sums stay in registers until they are
// requantized. Each tap goes round all eight vectors of sums, so that no product waits for the
// last.
#include "kernels/arm/depthwise_sweep.h"

namespace rt::kernels::neon {
/// The sets with dot products borrow these for weights with zero points.
extern const PackedDepthwiseKernels kWordDepthwise;
}  // namespace rt::kernels::neon

namespace rt::kernels::RT_ISA {
namespace {

constexpr CellLayout kLayout = GeneralForm::kLayout;
constexpr size_t kLines = kLayout.lines;
constexpr size_t kPixels = PackedTile::kPixelStep;
/// How many products before its first a column is joined, and loaded.
constexpr size_t kJoinLead = 2 * (kLines - 1);
constexpr size_t kLoadLead = kJoinLead + 2;
using BlockSums = int32x4_t[kPixels][2];

struct Step {
  bool exists, has_new_column;
  size_t pixel, tap, column;
};

/// The product at an index in the order of a block's instructions. With a stride of 2, the even
/// taps come first, since they share their inputs, and then the odd.
consteval Step step_at(size_t index, size_t taps, size_t stride) {
  if (index >= taps * kPixels) return {};
  const size_t pixel = index % kPixels;
  const size_t tap = index / kPixels * stride % taps;
  return {true, tap < stride || pixel == kPixels - 1, pixel, tap, pixel * stride + tap};
}

/// Adds one product for each tap of a line of the window.
template <size_t kTaps, size_t kStride>
RT_INLINE void add_products(const Cell* const (&rows)[kLines], const Cell* from_weights,
                            BlockSums& sums) {
  constexpr size_t kColumns = (kPixels - 1) * kStride + kTaps;
  Cell cells[kColumns][kLines];
  Operand<kLines> inputs[kColumns];
  Operand<kLines> weights[kTaps];
  unroll<kLoadLead + kTaps * kPixels>([&]<size_t kIndex>() RT_INLINE_LAMBDA {
    constexpr Step kLoaded = step_at(kIndex, kTaps, kStride);
    constexpr Step kJoined = step_at(kIndex + kJoinLead - kLoadLead, kTaps, kStride);
    constexpr Step kAdded = step_at(kIndex - kLoadLead, kTaps, kStride);
    if constexpr (kJoined.has_new_column)
      inputs[kJoined.column] = GeneralForm::join(cells[kJoined.column]);
    if constexpr (kAdded.exists) {
      GeneralForm::multiply<kAdded.pixel>(inputs[kAdded.column], weights[kAdded.tap],
                                          sums[kAdded.pixel]);
    }
    if constexpr (kLoaded.exists && kLoaded.pixel == 0)
      load_operand(from_weights + kLoaded.tap * kLines, weights[kLoaded.tap]);
    if constexpr (kLoaded.has_new_column) {
      RT_UNROLL for (size_t i = 0; i < kLines; ++i) cells[kLoaded.column][i] =
          load_in_order(rows[i] + kLoaded.column * kPanelGroups);
    }
  });
}

/// Writes the first `pixels` of a block, or all of it.
RT_INLINE void write_block(const Sweep& sweep, const BlockSums& sums, size_t pixels, uint8_t* to) {
  if (sweep.requantizer == nullptr) {
    RT_UNROLL for (size_t i = 0; i < kPixels; ++i) {
      if (i == 0 || i < pixels) store_sums(to + i * sweep.pixel_step, sums[i]);
    }
    return;
  }
  const GroupTerms& terms = *sweep.terms;
  Bytes bytes[kPixels / 2];
  const auto requantize = [&](bool small) RT_INLINE_LAMBDA {
    Floats values[2 * kPixels];
    RT_UNROLL for (size_t i = 0; i < 2 * kPixels; ++i) {
      const Ints sum(sums[i / 2][i % 2]);
      values[i] = small ? from_bits(sum) + -kRounder : to_float(sum);
    }
    RT_UNROLL for (size_t i = 0; i < 2 * kPixels; ++i) {
      const Floats scales = load(terms.scales + i % 2 * kLanes);
      values[i] = sweep.has_bias ? fma(values[i], scales, load(terms.bias + i % 2 * kLanes))
                                 : values[i] * scales;
    }
    sweep.requantizer->quantize_all(values, small, bytes);
  };
  terms.small ? requantize(true) : requantize(false);
  RT_UNROLL for (size_t i = 0; i < kPixels; ++i) {
    const uint8x16_t both = bytes[i / 2].raw;
    if (i == 0 || i < pixels)
      vst1_u8(to + i * sweep.pixel_step, i % 2 == 0 ? vget_low_u8(both) : vget_high_u8(both));
  }
}

template <size_t kTaps, size_t kStride>
void sweep_blocks(const Sweep& job) {
  // A copy, which no store can change.
  const Sweep sweep = job;
  const size_t stride = sweep.y->stride;
  const size_t weight_count = kLayout.products(sweep.y->taps, stride) * kTaps * kLines;
  for (size_t line = 0; line < sweep.lines; ++line) {
    const Cell* first = sweep.cells + line * stride / kLines * sweep.row_stride;
    const Cell* weights = sweep.terms->weights() + line * stride % kLines * weight_count;
    uint8_t* to = sweep.target + line * sweep.line_step;
    for (size_t pixel = 0; pixel < sweep.pixels; pixel += kPixels) {
      BlockSums sums;
      start_sums(*sweep.terms, sums);
      const Cell* rows[kLines];
      RT_UNROLL for (size_t i = 0; i < kLines; ++i) rows[i] =
          first + i * sweep.row_stride + pixel * kStride * kPanelGroups;
      const Cell* row_weights = weights;
      do {
        add_products<kTaps, kStride>(rows, row_weights, sums);
        RT_UNROLL for (const Cell*& row : rows) row = pinned(row + kLines * sweep.row_stride);
        row_weights = pinned(row_weights + kTaps * kLines);
      } while (row_weights != weights + weight_count);
      write_block(sweep, sums, sweep.pixels - pixel, to + pixel * sweep.pixel_step);
    }
  }
}

void sweep_groups(const PackedTile& tile, void (*run)(const Sweep&)) {
  const Requantizer requantizer(*tile.stage);
  const Clamp clamp(requantizer, tile.stage->result_zero);
  Sweep sweep{.row_stride = row_stride_of(tile),
              .y = &tile.window->y,
              .lines = tile.lines,
              .pixels = tile.pixels,
              .clamp = &clamp,
              .has_bias = tile.stage->bias != nullptr};
  size_t group_step = kGroup;
  if (tile.result != nullptr) {
    sweep.requantizer = &requantizer;
    sweep.pixel_step = tile.window->channels;
    sweep.line_step = tile.window->x.output * sweep.pixel_step;
    sweep.target = tile.result + tile.first_line * sweep.line_step +
                   tile.first_pixel * sweep.pixel_step + tile.first_channel;
  } else {
    group_step *= sizeof(int32_t);
    sweep.pixel_step = round_up(tile.channels, kPanel) * sizeof(int32_t);
    sweep.line_step = tile.pixels * sweep.pixel_step;
    sweep.target = reinterpret_cast<uint8_t*>(tile.sums);
  }
  const auto* cells = static_cast<const Cell*>(tile.cells);
  const size_t panel_stride = tile.rows * sweep.row_stride;
  const size_t groups = divide_up(tile.channels, kGroup);
  for (size_t group = 0; group < groups; ++group, sweep.target += group_step) {
    sweep.cells = cells + group / kPanelGroups * panel_stride + group % kPanelGroups;
    sweep.terms = &terms_of(tile, group);
    run(sweep);
  }
}

template <size_t kTaps, size_t kStride>
struct Blocks {
  static void multiply(const PackedTile& tile) { sweep_groups(tile, sweep_blocks<kTaps, kStride>); }
};

template <class Form>
PackedTile::Multiply find_3x3([[maybe_unused]] const Window& window) {
#if defined(__aarch64__)
  const WindowAxis &y = window.y, &x = window.x;
  if (y.taps == 3 && x.taps == 3 && x.dilation == 1 && x.stride == y.stride) {
    return [](const PackedTile& tile) {
      sweep_groups(tile, tile.window->x.stride == 1 ? sweep_3x3<Form, 1> : sweep_3x3<Form, 2>);
    };
  }
#endif
  return nullptr;
}

PackedTile::Multiply find_any(const Window& window) {
  const PackedTile::Multiply multiply = find_3x3<GeneralForm>(window);
  return multiply != nullptr ? multiply : find_for_window<Blocks>(window.x);
}

template <class Form>
constexpr PackedDepthwiseKernels kernels_of(
    decltype(PackedDepthwiseKernels::find) find, const PackedDepthwiseKernels* general = nullptr,
    decltype(PackedDepthwiseKernels::takes_weights) takes_weights = nullptr) noexcept {
  return {.name = Form::kLayout.lines == 1 ? "packed-int16" : "packed-int8",
          .layout = Form::kLayout,
          .prepare = prepare_groups<Form>,
          .pack = pack_cells<Form>,
          .find = find,
          .general = general,
          .takes_weights = takes_weights};
}

#if defined(RT_HAS_PAIRS)
bool pairs_cannot_overflow(const int8_t* weights, size_t panels) {
  int8x16_t least = {};
  for (size_t panel = 0; panel < panels; ++panel, weights += 9 * kPanel) {
    RT_UNROLL for (size_t x = 0; x < 3; ++x) {
      least = vminq_s8(
          least, vmaxq_s8(vld1q_s8(weights + x * kPanel), vld1q_s8(weights + (6 + x) * kPanel)));
    }
  }
  return vminvq_s8(least) != INT8_MIN;
}
#endif

}  // namespace

#if defined(RT_HAS_QUADS)
constinit const PackedDepthwiseKernels kPackedDepthwise =
    kernels_of<Quads>(find_any, &neon::kWordDepthwise);
#elif defined(RT_HAS_PAIRS)
constinit const PackedDepthwiseKernels kWordDepthwise = kernels_of<Words>(find_any);
constinit const PackedDepthwiseKernels kPackedDepthwise =
    kernels_of<Pairs>(find_3x3<Pairs>, &kWordDepthwise, pairs_cannot_overflow);
#else
constinit const PackedDepthwiseKernels kPackedDepthwise = kernels_of<Words>(find_any);
#endif

}  // namespace rt::kernels::RT_ISA
