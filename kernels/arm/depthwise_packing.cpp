// Lays out the inputs, weights and terms of a depthwise convolution for the kernels that multiply
// them.
#include "kernels/arm/depthwise_forms.h"
#include "kernels/generic/requantize.h"

namespace rt::kernels::RT_ISA {
namespace {

constexpr size_t kRowStep = CellLayout::kRowStep;

/// Lays out the weights of the panel whose first group is `first`, and starts its sums at what
/// makes up for the shift of the inputs.
template <class Form>
RT_INLINE void pack_weights(const PackedTile& tile, size_t first, const int8_t* panel,
                            size_t height, size_t width, size_t stride) {
  GroupTerms* const terms[] = {&terms_of(tile, first), &terms_of(tile, first + 1)};
  int32x4_t shifted[kPanelGroups][2] = {};
  constexpr size_t kLines = Form::kLayout.lines;
  Operand<kLines> zeros;
  RT_UNROLL for (Cell& part : zeros.parts) part = Form::filled_with(0);
  size_t count = 0;
  for (size_t phase = 0; phase < Form::kLayout.phases(stride); ++phase) {
    for (size_t product = 0; product < Form::kLayout.products(height, stride); ++product) {
      for (size_t x = 0; x < width; ++x, count += kLines) {
        int8x16_t lines[kLines * kLines];
        RT_UNROLL for (size_t i = 0; i < kLines * kLines; ++i) {
          const size_t y = product * kLines * kLines + i - phase;
          lines[i] = y < height ? vld1q_s8(panel + (y * width + x) * kPanel) : int8x16_t{};
        }
        unroll<kPanelGroups>([&]<size_t kIndex>() RT_INLINE_LAMBDA {
          Cell rows[kLines];
          RT_UNROLL for (size_t i = 0; i < kLines; ++i) rows[i] =
              Form::weights_of(lines + i * kLines).val[kIndex];
          const Operand<kLines> w = Form::join(rows);
          RT_UNROLL for (size_t i = 0; i < kLines; ++i) terms[kIndex]->weights()[count + i] =
              w.parts[i];
          if (Form::kInputShift != 0 && phase == 0)
            Form::template multiply<kIndex>(zeros, w, shifted[kIndex]);
        });
      }
    }
  }
  RT_UNROLL for (size_t i = 0; i < kPanelGroups; ++i) {
    RT_UNROLL for (size_t half = 0; half < 2; ++half) terms[i]->start[half] = -shifted[i][half];
  }
}

/// For weights in int16.
RT_INLINE void subtract_zeros(const int32_t* zeros, size_t channels, Cell* weights, size_t taps) {
  const Shorts words = truncate(load(zeros, smaller(channels, kLanes)),
                                channels > kLanes ? load(zeros + kLanes, channels - kLanes) : 0);
  for (size_t tap = 0; tap < taps; ++tap) {
    weights[tap] = vreinterpretq_s8_s16(subtract(vreinterpretq_s16_s8(weights[tap]), words));
  }
}

/// Copies a group's terms of the output stage, and looks for the shortcuts that they allow.
RT_INLINE void add_terms(const OutputStage& stage, size_t channel, float taps, GroupTerms& terms) {
  Ints offsets[2];
  uint32x4_t large = {};
  RT_UNROLL for (size_t i = 0; i < 2; ++i) {
    const size_t first = channel + i * kLanes;
    const Floats scales = load(stage.scales + first);
    const Floats bias = load_or(stage.bias, first, kLanes, 0.0F);
    const Ints zeros = load_or<int32_t>(stage.weight_zeros, first, kLanes, 0);
    offsets[i] = load_or<int32_t>(stage.offsets, first, kLanes, 0);
    const Magnitudes bounds(taps, offsets[i], zeros, scales, bias);
    large |= vorrq_u32((bounds.sum > Magnitudes::kSmallSum).raw,
                       (bounds.value > Magnitudes::kSmallValue).raw);
    store(terms.scales + i * kLanes, scales);
    store(terms.bias + i * kLanes, bias);
  }
  terms.small = !any(Mask{large});
  const int32x4_t magic = vdupq_n_s32(terms.small ? kRounderBits : 0);
  RT_UNROLL for (size_t i = 0; i < 2; ++i) terms.start[i] =
      add(add(terms.start[i], offsets[i].raw.data), magic);
}

/// The lines that one step of packing reads, from their first column in the image on. A line of
/// padding stays in one place.
template <class Form>
struct Source {
  static constexpr size_t kLines = Form::kLayout.lines * kRowStep;

  const uint8_t* lines[kLines];
  size_t steps[kLines];
  size_t columns;
};

/// Packs `kGroups` groups of a panel. `read` gives their channels, from `channel` on.
template <size_t kGroups, class Form, class Read>
RT_INLINE void pack_columns(const Source<Form>& source, size_t channel, Cell* first,
                            size_t row_stride, const Read& read) {
  const uint8_t* from[Source<Form>::kLines];
  RT_UNROLL for (size_t i = 0; i < Source<Form>::kLines; ++i) from[i] = source.lines[i] + channel;
  Cell* to[kRowStep];
  RT_UNROLL for (size_t i = 0; i < kRowStep; ++i) to[i] = first + i * row_stride;
  const Cell* end = first + source.columns * kPanelGroups;
  do {
    uint8x16_t lines[Source<Form>::kLines];
    RT_UNROLL for (size_t i = 0; i < Source<Form>::kLines; ++i) {
      lines[i] = read(from[i]);
      from[i] += source.steps[i];
    }
    Form::template pack_rows<kGroups>(lines, to);
    RT_UNROLL for (Cell*& each : to) each = pinned(each + kPanelGroups);
  } while (to[0] != end);
}

template <class Form>
RT_INLINE void pack_rows(const Source<Form>& source, size_t channels, Cell* to, size_t row_stride,
                         size_t panel_stride) {
  size_t channel = 0;
  for (; channel + kPanel <= channels; channel += kPanel, to += panel_stride) {
    pack_columns<kPanelGroups>(source, channel, to, row_stride,
                               [](const uint8_t* from) { return vld1q_u8(from); });
  }
  if (channel + kGroup <= channels) {
    pack_columns<1>(source, channel, to, row_stride,
                    [](const uint8_t* from) { return vcombine_u8(vld1_u8(from), uint8x8_t{}); });
    channel += kGroup;
    ++to;
  }
  if (channel < channels) {
    // A ragged end reads the last eight channels, and moves its own to the front.
    const uint8x8_t order = vcreate_u8(0x07060504'03020100 >> 8 * (channel + kGroup - channels));
    pack_columns<1>(source, channels, to, row_stride, [&](const uint8_t* end) {
      return vcombine_u8(vtbl1_u8(vld1_u8(end - kGroup), order), uint8x8_t{});
    });
  }
}

}  // namespace

template <class Form>
void prepare_groups(const PackedTile& job, const int8_t* weights) {
  // Copies, which no store can change.
  const PackedTile tile = job;
  const OutputStage stage = *tile.stage;
  const size_t height = tile.window->y.taps;
  const size_t width = tile.window->x.taps;
  const size_t stride = tile.window->y.stride;
  for (size_t channel = 0; channel < tile.channels; channel += kPanel) {
    const int8_t* panel = weights + (tile.first_channel + channel) * height * width;
    // On a small image this work counts, so the most common window gets unrolled loops.
    if (height == 3 && width == 3 && stride == 1) {
      pack_weights<Form>(tile, channel / kGroup, panel, 3, 3, 1);
    } else if (height == 3 && width == 3) {
      pack_weights<Form>(tile, channel / kGroup, panel, 3, 3, 2);
    } else {
      pack_weights<Form>(tile, channel / kGroup, panel, height, width, stride);
    }
  }
  for (size_t channel = 0; channel < tile.channels; channel += kGroup) {
    GroupTerms& terms = terms_of(tile, channel / kGroup);
    const size_t first = tile.first_channel + channel;
    if (Form::kLayout.lines == 1 && stage.weight_zeros != nullptr) {
      subtract_zeros(stage.weight_zeros + first, smaller(tile.channels - channel, kGroup),
                     terms.weights(), height * width);
    }
    if (tile.result != nullptr) add_terms(stage, first, static_cast<float>(height * width), terms);
  }
}

template <class Form>
void pack_cells(const PackedTile& job) {
  const PackedTile tile = job;
  const WindowAxis y = tile.window->y;
  const WindowAxis x = tile.window->x;
  const size_t pixel_bytes = tile.window->channels;
  auto* const cells = static_cast<Cell*>(tile.cells);
  const size_t row_stride = row_stride_of(tile);

  // Of the tile's columns, those from `before` to `after` lie in the image.
  const auto left = static_cast<ptrdiff_t>(tile.first_pixel * x.stride) - x.pad_before;
  const auto columns_before = [&](ptrdiff_t column) {
    return column > left ? smaller(column - left, tile.columns) : 0;
  };
  const size_t before = columns_before(0);
  const size_t after = columns_before(x.input);

  const Cell padding_cell = Form::filled_with(tile.padding);
  const size_t all_rows = divide_up(tile.channels, kPanel) * tile.rows;
  const auto fill = [&](size_t begin, size_t end) RT_INLINE_LAMBDA {
    for (size_t column = begin; column < end; ++column) {
      for (size_t row = 0; row < all_rows; ++row) {
        RT_UNROLL for (size_t i = 0; i < kPanelGroups; ++i) {
          cells[row * row_stride + column * kPanelGroups + i] = padding_cell;
        }
      }
    }
  };
  fill(0, before);
  fill(after, tile.columns);
  if (before == after) return;

  // A ragged end may read a little before its channels.
  uint8_t padding[kGroup + PackedTile::kMaxChannels];
  __builtin_memset(padding, tile.padding, sizeof(padding));
  const uint8_t* const first = tile.image + (left + before) * pixel_bytes + tile.first_channel;
  const size_t top = tile.first_line * y.stride - y.pad_before;
  for (size_t row = 0; row < tile.rows; row += kRowStep) {
    Source<Form> source{.columns = after - before};
    RT_UNROLL for (size_t i = 0; i < Source<Form>::kLines; ++i) {
      const size_t line = top + row * Form::kLayout.lines + i;
      const bool inside = line < static_cast<size_t>(y.input);
      source.lines[i] = inside ? first + line * x.input * pixel_bytes : padding + kGroup;
      source.steps[i] = inside ? pixel_bytes : 0;
    }
    pack_rows(source, tile.channels, cells + row * row_stride + before * kPanelGroups, row_stride,
              tile.rows * row_stride);
  }
}

template void prepare_groups<GeneralForm>(const PackedTile&, const int8_t*);
template void pack_cells<GeneralForm>(const PackedTile&);
#if defined(RT_HAS_PAIRS)
template void prepare_groups<Pairs>(const PackedTile&, const int8_t*);
template void pack_cells<Pairs>(const PackedTile&);
#endif

}  // namespace rt::kernels::RT_ISA
