// Integer depthwise convolution by dot products of int16, each of which adds two taps. Lines 2p and
// 2p + 1 of the padded input are widened and interleaved once, into a ring buffer, and serve every
// window that meets them. A window that starts on an odd line takes weights paired one line lower.
//
// A task is a range of lines of the result. It goes down them once for each range of channels and
// each strip of columns, which are cut so that the ring and the sums stay in the first-level cache.
// A dilated window is a dense one over each phase of the image.
#include <algorithm>
#include <cstring>

#include "kernels/depthwise_kernels.h"
#include "kernels/drivers/routes.h"
#include "kernels/drivers/tiling.h"
#include "kernels/float_kernels.h"
#include "kernels/integer_kernels.h"
#include "kernels/kernel_set.h"
#include "kernels/packing.h"

namespace rt::kernels {
namespace {

using namespace tiling;

/// The channels of one pass. The last pass may take up to kSpareChannels more.
constexpr size_t kChannels = 64;
constexpr size_t kSpareChannels = 32;
/// About as many pairs make a line of the ring.
constexpr size_t kLinePairs = 2048;
constexpr int kMaxHeight = 7;
constexpr size_t kMaxRing = kMaxHeight / 2 + 1;

/// Channels, and columns of the result.
struct Range {
  size_t first, count;
};

/// Every d-th output of an axis with a dilation of d, and the inputs that those read.
struct Phase {
  /// Requires a stride or a dilation of 1, and an output `first`.
  Phase(const WindowAxis& axis, int first)
      : step(axis.dilation),
        first_output(first),
        outputs(divide_up(axis.output - first, step)),
        pad_before(static_cast<int64_t>(divide_up(std::max(axis.pad_before - first, 0), step))),
        first_input(first - axis.pad_before + pad_before * axis.dilation),
        inputs(
            static_cast<int64_t>(divide_up(std::max<int64_t>(axis.input - first_input, 0), step))) {
  }

  /// How many of its outputs come before one of the axis.
  size_t outputs_before(size_t output) const {
    return output <= first_output ? 0 : divide_up(output - first_output, step);
  }
  size_t input(int64_t index) const { return first_input + index * step; }
  size_t output(size_t index) const { return first_output + index * step; }

  size_t step, first_output, outputs;
  int64_t pad_before, first_input, inputs;
};

/// Copies a per-channel array for some channels, and repeats them until there are `size`.
template <class T>
void copy_terms(const T* array, T neutral, Range channels, size_t size, T* to) {
  if (array == nullptr) {
    std::fill_n(to, size, neutral);
    return;
  }
  std::copy_n(array + channels.first, channels.count, to);
  for (size_t done = channels.count; done < size; done *= 2) {
    std::copy_n(to, std::min(done, size - done), to + done);
  }
}

WindowAxis dense(WindowAxis axis) {
  axis.dilation = 1;
  return axis;
}

/// A phase of only a few outputs costs more to set up than it saves.
bool has_long_phases(const WindowAxis& axis) {
  return axis.dilation == 1 || (axis.stride == 1 && axis.output / axis.dilation >= 4);
}

class PairedLines {
 public:
  PairedLines(const KernelSet& kernels, const Product& product)
      : product_(product),
        y_(product.window.y),
        x_(product.window.x),
        floating_(*kernels.floating),
        pairs_(*widest_for(kernels.integer->pairs, product.window.channels)),
        multiply_(pairs_.find(dense(x_))),
        ring_lines_(y_.taps / 2 + 1) {
    // The sizes hold for any strip of any image.
    const size_t stride =
        std::min(2 * kChannels + kSpareChannels, round_up(product.window.channels, kPanel));
    const size_t line_pairs = round_up(kLinePairs + (4 * kBlockPixels + x_.taps) * stride, kPanel);
    ring_ = plan_.add(ring_lines_ * line_pairs * sizeof(Pair));
    // Rows of whole panels are less than twice as long as the channels.
    sums_ = plan_.add((2 * kLinePairs + 2 * kBlockPixels * stride + kRunSlack) * sizeof(int32_t));
    weights_ = plan_.add(2 * ring_lines_ * x_.taps * stride * sizeof(Pair));
    zeros_ = plan_.add(stride * sizeof(int32_t));
    start_ = plan_.add(stride * sizeof(int32_t));
    scales_ = plan_.add((stride + kRunSlack) * sizeof(float));
    bias_ = plan_.add((stride + kRunSlack) * sizeof(float));
    gains_ = plan_.add((stride + kRunSlack) * sizeof(float));
    padding_ = plan_.add(line_pairs);
  }

  uint64_t scratch_bytes() const { return plan_.bytes(); }

  void run(const Context& context) {
    const size_t lines = product_.window.batch * y_.output;
    requantize_ = can_requantize(floating_, product_);
    as_runs_ = requantize_ && product_.output.residual == nullptr;
    // Each task pairs the weights anew, so a thread gets few.
    const size_t threads = threads_for(
        uint64_t{product_.rows()} * product_.window.channels * product_.taps(), context.threads);
    context.parallel_ranges(
        lines, divide_up(lines, threads),
        [&](size_t begin, size_t end, std::byte* scratch) { run_task(begin, end, scratch); });
  }

 private:
  void run_task(size_t begin, size_t end, std::byte* scratch) const {
    const size_t total = product_.window.channels;
    const size_t width = divide_up(x_.output, x_.dilation);
    const size_t most = width * x_.stride * 2 * kChannels <= kLinePairs ? 2 * kChannels : kChannels;
    for (Range channels{}; channels.first < total; channels.first += channels.count) {
      const size_t rest = total - channels.first;
      channels.count = rest <= most + kSpareChannels ? rest : most;
      prepare(channels, scratch);
      for (size_t line = begin; line < end;) {
        const size_t image = line / y_.output;
        const Range lines{line - image * y_.output, std::min(end, (image + 1) * y_.output) - line};
        run_phases(image, lines, channels, scratch);
        line += lines.count;
      }
    }
  }

  void run_phases(size_t image, Range lines, Range channels, std::byte* scratch) const {
    const size_t widest =
        std::max<size_t>(kLinePairs / (channels.count * x_.stride * kBlockPixels), 1) *
        kBlockPixels;
    for (int top = 0; top < std::min(y_.dilation, y_.output); ++top) {
      const Phase y(y_, top);
      const size_t first = y.outputs_before(lines.first);
      const Range own{first, y.outputs_before(lines.first + lines.count) - first};
      for (int left = 0; left < std::min(x_.dilation, x_.output); ++left) {
        const Phase x(x_, left);
        const size_t strip = divide_up(x.outputs, divide_up(x.outputs, widest));
        for (size_t column = 0; column < x.outputs; column += strip) {
          run_strip(image, y, own, x, {column, std::min(strip, x.outputs - column)}, channels,
                    scratch);
        }
      }
    }
  }

  /// Lays out the channels' terms, and their weights for windows that start on either kind of line.
  void prepare(Range channels, std::byte* scratch) const {
    const OutputStage& stage = product_.output;
    const size_t stride = round_up(channels.count, kPanel);
    auto* zeros = array_at<int32_t>(scratch, zeros_);
    copy_terms(stage.weight_zeros, int32_t{0}, channels, stride, zeros);
    copy_terms(as_runs_ ? stage.offsets : nullptr, int32_t{0}, channels, channels.count,
               array_at<int32_t>(scratch, start_));
    const size_t size = channels.count + kRunSlack;
    copy_terms(stage.scales, 1.0F, channels, size, array_at<float>(scratch, scales_));
    copy_terms(stage.bias, 0.0F, channels, size, array_at<float>(scratch, bias_));
    copy_terms(stage.gains, 1 / stage.result_scale, channels, size,
               array_at<float>(scratch, gains_));

    const auto* weights =
        static_cast<const int8_t*>(product_.weights) + channels.first * product_.taps();
    const auto tap = [&](int ky, int kx) {
      return ky >= 0 && ky < y_.taps ? weights + (ky * x_.taps + kx) * kPanel : nullptr;
    };
    for (int odd = 0; odd <= y_.stride % 2; ++odd) {
      Pair* to = array_at<Pair>(scratch, weights_) + odd * ring_lines_ * x_.taps * stride;
      for (int ky = -odd; ky < y_.taps; ky += 2) {
        for (int kx = 0; kx < x_.taps; ++kx, to += stride) {
          pairs_.pair_weights(tap(ky, kx), tap(ky + 1, kx), stride / kPanel,
                              product_.taps() * kPanel, zeros, to);
        }
      }
    }
  }

  void run_strip(size_t image, const Phase& y, Range lines, const Phase& x, Range pixels,
                 Range channels, std::byte* scratch) const {
    const size_t total = product_.window.channels;
    const size_t stride = round_up(channels.count, kPanel);
    const uint8_t padding = product_.padding_of(image);
    const Pair* inputs[kMaxRing] = {};
    PairedLine run{.inputs = inputs,
                   .padding = padding * Pair{0x10001},
                   .start = array_at<int32_t>(scratch, start_),
                   .channels = channels.count,
                   .stride = stride,
                   .pixels = pixels.count,
                   .sums = array_at<int32_t>(scratch, sums_),
                   .sum_stride = as_runs_ ? channels.count : stride};

    // Of the strip's columns, those from `before` to `after` lie in the image.
    const auto columns = static_cast<int64_t>((pixels.count - 1) * x_.stride + x_.taps);
    const int64_t left = static_cast<int64_t>(pixels.first) * x_.stride - x.pad_before;
    const auto before = static_cast<size_t>(std::clamp<int64_t>(-left, 0, columns));
    const auto after = static_cast<size_t>(std::clamp<int64_t>(x.inputs - left, 0, columns));
    const size_t ring_stride =
        round_up((columns + kBlockPixels * x_.stride) * channels.count, kPanel);
    auto* ring = array_at<Pair>(scratch, ring_);
    for (Pair* line = ring; line < ring + ring_lines_ * ring_stride; line += ring_stride) {
      std::fill_n(line, before * channels.count, run.padding);
      std::fill(line + after * channels.count, line + columns * channels.count, run.padding);
    }
    auto* padding_line = array_at<uint8_t>(scratch, padding_);
    std::memset(padding_line, padding, (after - before) * channels.count);

    size_t slot = 0;
    const auto make_pair = [&](int64_t pair) -> const Pair* {
      const int64_t upper = 2 * pair - y.pad_before;
      if (upper < -1 || upper >= y.inputs || before == after) return nullptr;
      const auto source = [&](int64_t line) -> SpacedRuns {
        if (line < 0 || line >= y.inputs) return {padding_line, channels.count};
        const size_t pixel = (image * y_.input + y.input(line)) * x_.input +
                             x.input(left + static_cast<int64_t>(before));
        return {static_cast<const uint8_t*>(product_.input) + pixel * total + channels.first,
                total * x.step};
      };
      slot = slot + 1 < ring_lines_ ? slot + 1 : 0;
      Pair* to = ring + slot * ring_stride;
      // With all the channels, neighbouring columns are one run.
      const bool whole = channels.count == total && x.step == 1;
      const size_t runs = whole ? 1 : after - before;
      const size_t length = whole ? (after - before) * total : channels.count;
      pairs_.pair_inputs(source(upper), source(upper + 1), runs, length,
                         to + before * channels.count);
      return to;
    };

    // `inputs` holds `held` pairs of lines, from `first_held` on.
    size_t first_held = 0;
    size_t held = 0;
    for (size_t line = lines.first; line < lines.first + lines.count; ++line) {
      const size_t top = line * y_.stride;
      const size_t passed = std::min(top / 2 - first_held, held);
      held -= passed;
      for (size_t i = 0; passed != 0 && i < held; ++i) inputs[i] = inputs[i + passed];
      first_held = top / 2;
      run.lines = (top % 2 + y_.taps + 1) / 2;
      for (; held < run.lines; ++held) {
        inputs[held] = make_pair(static_cast<int64_t>(first_held + held));
      }
      run.weights = array_at<Pair>(scratch, weights_) + top % 2 * ring_lines_ * x_.taps * stride;
      multiply_(run);
      finish(run, (image * y_.output + y.output(line)) * x_.output + x.output(pixels.first),
             channels, scratch);
    }
  }

  void finish(const PairedLine& run, size_t row, Range channels, std::byte* scratch) const {
    const OutputStage& stage = product_.output;
    const size_t step = x_.dilation;
    if (as_runs_) {
      const bool whole = channels.count == stage.channels && step == 1;
      floating_.lines->requantize(
          stage,
          {.sums = run.sums,
           .scales = array_at<float>(scratch, scales_),
           .bias = array_at<float>(scratch, bias_),
           .gains = array_at<float>(scratch, gains_),
           .channels = channels.count,
           .results = static_cast<uint8_t*>(stage.result) + row * stage.channels + channels.first,
           .runs = whole ? 1 : run.pixels,
           .length = whole ? run.pixels * channels.count : channels.count,
           .result_stride = stage.channels * step});
      return;
    }
    const size_t rows = step == 1 ? run.pixels : 1;
    for (size_t pixel = 0; pixel < run.pixels; pixel += rows) {
      floating_.finish(stage, {.sums = run.sums + pixel * run.sum_stride,
                               .integer = true,
                               .requantize = requantize_,
                               .stride = run.sum_stride,
                               .first_row = row + pixel * step,
                               .rows = rows,
                               .first_column = channels.first,
                               .columns = channels.count});
    }
  }

  const Product& product_;
  const WindowAxis &y_, &x_;
  const FloatKernels& floating_;
  const PairKernels& pairs_;
  PairKernels::Multiply multiply_;
  size_t ring_lines_;
  /// The second says that the sums are dense, and are requantized as SumRuns.
  bool requantize_ = false, as_runs_ = false;
  ScratchPlan plan_;
  /// Offsets in the scratch.
  size_t ring_, sums_, weights_, zeros_, start_, scales_, bias_, gains_, padding_;
};

}  // namespace

Route paired_lines_route(const KernelSet& kernels, const Product& product) {
  if (!kHasPairKernels) return {};
  const Window& window = product.window;
  const PairKernels* pairs = widest_for(kernels.integer->pairs, window.channels);
  const bool has_kernel = pairs != nullptr && has_long_phases(window.y) &&
                          has_long_phases(window.x) && window.y.taps <= kMaxHeight &&
                          pairs->find(dense(window.x)) != nullptr;
  return has_kernel ? route_of("direct-int16", PairedLines(kernels, product)) : Route{};
}

}  // namespace rt::kernels
