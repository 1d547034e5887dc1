// Depthwise convolution. Four channels of a tile are gathered with their padding, summed by the 3×3
// microkernel of sliding.h, and requantized. Every other window comes down to that one:
// - A larger one is a sum of 3×3 parts, and a smaller one has zeros for the weights that it lacks.
// - With a dilation of d, a tile takes every d-th output, whose inputs are then d apart as well.
// - With a stride, the kernel skips columns, and some of its lines are dropped.
// - "Down" is along the longer axis of the result.
#include "kernels/dsp/requantizer.h"
#include "kernels/dsp/sliding.h"
#include "kernels/generic/own_routes.h"
#include "kernels/generic/own_window.h"
#include "kernels/packing.h"

namespace rt::kernels::RT_ISA {
namespace {

/// Pairs two lines of `count` pixels, each of which may stand still on the padding.
[[gnu::noinline]] void pair_lines(const uint8_t* upper, size_t upper_step, const uint8_t* lower,
                                  size_t lower_step, size_t count, int32_t* to) {
  for (; count > 0; --count, upper += upper_step, lower += lower_step) {
    const int32_t a = load_word(upper);
    const int32_t b = load_word(lower);
    const Widened low = widen_unsigned(low_halves(a, b));
    const Widened high = widen_unsigned(high_halves(a, b));
    to[0] = low.even;
    to[1] = low.odd;
    to[2] = high.even;
    to[3] = high.odd;
    to += sizeof(InputColumn) / sizeof(int32_t);
  }
}

[[gnu::noinline]] void gather(const uint8_t* image, uint8_t padding, const Span& lines,
                              const Span& columns, InputColumn* to) {
  const auto pad = [&](size_t begin, size_t end) RT_INLINE_LAMBDA {
    for (; begin < end; ++begin) {
      for (size_t pair = 0; pair < lines.count / 2; ++pair) {
        RT_UNROLL for (int32_t& word : to[begin][pair]) word = padding * 0x10001;
      }
    }
  };
  pad(0, columns.begin);
  pad(columns.end, columns.count);
  if (columns.begin == columns.end) return;

  const uint8_t padded[kWord] = {padding, padding, padding, padding};
  size_t at = lines.offset + columns.offset - lines.begin * lines.step;
  for (size_t line = 0; line < lines.count; line += 2, at += 2 * lines.step) {
    const bool upper = line - lines.begin < lines.end - lines.begin;
    const bool lower = line + 1 - lines.begin < lines.end - lines.begin;
    pair_lines(upper ? image + at : padded, upper ? columns.step : 0,
               lower ? image + (at + lines.step) : padded, lower ? columns.step : 0,
               columns.end - columns.begin, to[columns.begin][line / 2]);
  }
}

class DepthwiseConvolution {
 public:
  DepthwiseConvolution(const QuantizedProduct& product, std::byte* scratch)
      : product_(product),
        requantizer_(product.stage),
        inputs_(reinterpret_cast<InputColumn*>(scratch)),
        sums_(reinterpret_cast<SumColumn*>(inputs_ + kColumns)),
        part_sums_(sums_ + sum_columns(product.window)),
        down_(axis_of(product.window, is_wide(product.window))),
        across_(axis_of(product.window, !is_wide(product.window))) {}

  void run() {
    const Window& window = product_.window;
    for (size_t image = 0; image < window.batch; ++image) {
      for (size_t channel = 0; channel < window.channels; channel += kWord) {
        select(image, channel);
        for (Outputs lines{}; (lines = next_outputs(down_, lines, kLines)).count > 0;) {
          for (Outputs columns{};
               (columns = next_outputs(across_, columns, kColumns - kSide + 1)).count > 0;) {
            sum_tile(lines, columns);
            write_tile(lines, columns);
          }
        }
      }
    }
  }

 private:
  /// The last word may have fewer than four new channels. It then starts with some earlier ones,
  /// so as to end with the pixel.
  void select(size_t image, size_t channel) {
    const auto& [batch, y, x, channels] = product_.window;
    const OutputStage& stage = product_.stage;
    channel_ = channel;
    repeated_ = kWord - smaller(kWord, channels - channel);
    const size_t first = channel - repeated_;
    image_ = product_.input + image * y.input * x.input * channels + first;
    first_result_ = image * y.output * x.output * channels + channel;
    weights_ = product_.weights + (channel - channel % kPanel) * y.taps * x.taps + channel % kPanel;
    shift_ = stage.weight_zeros != nullptr ? negated(stage.weight_zeros + first) : Widened{};
    offsets_ = stage.offsets != nullptr ? stage.offsets + first : nullptr;
  }

  /// For the part of the window that starts at these taps.
  [[gnu::noinline]] void prepare_filters(size_t top, size_t left, Filter* filters) const {
    const size_t lines = down_.taps - top;
    for (size_t column = 0; column < kSide; ++column) {
      const size_t at = top * down_.weight_step + (left + column) * across_.weight_step;
      Widened taps[kSide] = {};
      RT_UNROLL for (size_t line = 0; line < kSide; ++line) {
        if (line >= lines || left + column >= static_cast<size_t>(across_.taps)) break;
        const int32_t word = load_word(weights_ + at + line * down_.weight_step);
        taps[line] = widen_and_add(word << 8 * repeated_, shift_);
      }
      RT_UNROLL for (size_t i = 0; i < 2; ++i) {
        filters[0].pairs[column][i] = low_halves(taps[i].even, taps[i + 1].even);
        filters[1].pairs[column][i] = low_halves(taps[i].odd, taps[i + 1].odd);
        filters[2].pairs[column][i] = high_halves(taps[i].even, taps[i + 1].even);
        filters[3].pairs[column][i] = high_halves(taps[i].odd, taps[i + 1].odd);
      }
    }
    const bool starts = top + left == 0 && offsets_ != nullptr;
    RT_UNROLL for (size_t i = 0; i < kWord; ++i) filters[i].start = starts ? offsets_[i] : 0;
  }

  [[gnu::noinline]] void sum_tile(Outputs lines, Outputs columns) const {
    const size_t line_pairs = (lines.count - 1) * down_.stride / 2 + 1;
    const size_t width = (columns.count - 1) * across_.stride + kSide;
    const auto slide = down_.stride % 2 == 0 ? rt_dsp_slide_even : rt_dsp_slide;
    for (size_t top = 0; top < static_cast<size_t>(down_.taps); top += kSide) {
      for (size_t left = 0; left < static_cast<size_t>(across_.taps); left += kSide) {
        Filter filters[kWord];
        prepare_filters(top, left, filters);
        gather(image_, product_.padding, Span(down_, lines.first, top, 2 * line_pairs + 2),
               Span(across_, columns.first, left, width), inputs_);
        slide({filters, inputs_, top + left == 0 ? sums_ : part_sums_, columns.count, line_pairs,
               across_.stride * sizeof(InputColumn)});
        if (top + left != 0) add_part(lines.count, columns.count);
      }
    }
  }

  [[gnu::noinline]] void add_part(size_t lines, size_t columns) const {
    const size_t stride = down_.stride;
    for (size_t column = 0; column < columns; ++column) {
      for (size_t line = 0; line < lines; ++line) {
        add_four(part_sums_[column][line * stride], sums_[column][line * stride]);
      }
    }
  }

  void write_tile(Outputs lines, Outputs columns) const {
    SumColumns column{
        .step = down_.stride * kWord,
        .rows = lines.count,
        .first_channel = channel_,
        .channels = kWord - repeated_,
        .at = first_result_ + lines.first * down_.result_step + columns.first * across_.result_step,
        .stride = down_.dilation * down_.result_step};
    for (size_t i = 0; i < columns.count; ++i) {
      column.sums = sums_[i][0] + repeated_;
      requantizer_.write(column);
      column.at += across_.dilation * across_.result_step;
    }
  }

  const QuantizedProduct& product_;
  const Requantizer requantizer_;
  InputColumn* inputs_;
  SumColumn *sums_, *part_sums_;
  const Axis down_, across_;

  // What select() has chosen.
  size_t channel_ = 0, repeated_ = 0, first_result_ = 0;
  const uint8_t* image_ = nullptr;
  const int8_t* weights_ = nullptr;
  const int32_t* offsets_ = nullptr;
  Widened shift_{};
};

}  // namespace

void convolve_depthwise(const QuantizedProduct& product, std::byte* scratch) {
  DepthwiseConvolution(product, scratch).run();
}

}  // namespace rt::kernels::RT_ISA
