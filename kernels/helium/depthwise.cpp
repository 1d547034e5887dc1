// Depthwise convolution. Eight channels of a tile are gathered with their padding. Each line of the
// result is then summed by a microkernel of sliding.h, and requantized. Lines run along the longer
// axis of the result. With a dilation of d, a tile takes every d-th output, so that the kernels
// need not know of it.
#include <arm_mve.h>

#include "kernels/generic/own_routes.h"
#include "kernels/generic/own_window.h"
#include "kernels/helium/bytes.h"
#include "kernels/helium/requantizer.h"
#include "kernels/helium/sliding.h"

namespace rt::kernels::RT_ISA {
namespace {

/// Copies the first channels of `count` > 0 pixels, each into an octet.
RT_INLINE void copy_pixels(const uint8_t* from, size_t step, size_t count, size_t channels,
                           uint8_t* to) {
  __asm__ volatile(R"(
    vctp.16 %[channels]
    dls lr, %[count]
  1:
    vpst
    vldrbt.u16 q0, [%[from]]
    add %[from], %[step]
    vstrb.16 q0, [%[to]], #8
    le lr, 1b)"
                   : [from] "+&l"(from), [to] "+&l"(to)
                   : [step] "r"(step), [count] "r"(count), [channels] "r"(channels)
                   : "lr", "q0", "memory");
}

class DepthwiseConvolution {
 public:
  DepthwiseConvolution(const QuantizedProduct& product, std::byte* scratch)
      : product_(product),
        requantizer_(product.stage),
        along_(axis_of(product.window, is_wide(product.window))),
        across_(axis_of(product.window, !is_wide(product.window))),
        weights_(reinterpret_cast<TapWeights*>(scratch)),
        inputs_(reinterpret_cast<uint8_t*>(weights_ + along_.taps * across_.taps)),
        sums_(reinterpret_cast<SumLine*>(inputs_ + tile_input_bytes(product.window))) {
    if (along_.taps == 3 && across_.taps == 3 && along_.stride <= 2) {
      slide_ = along_.stride == 1 ? rt_helium_slide_3x3_by_1 : rt_helium_slide_3x3_by_2;
    }
  }

  void run() {
    const Window& window = product_.window;
    for (channel_ = 0; channel_ < window.channels; channel_ += kOctet) {
      channels_ = smaller(kOctet, window.channels - channel_);
      widen_weights();
      for (size_t image = 0; image < window.batch; ++image) {
        for (Outputs lines{}; (lines = next_outputs(across_, lines, kTileLines)).count > 0;) {
          for (Outputs pixels{}; (pixels = next_outputs(along_, pixels, kTileLength)).count > 0;) {
            convolve_tile(image, lines, pixels);
          }
        }
      }
    }
  }

 private:
  /// Also subtracts their zero points.
  [[gnu::noinline]] void widen_weights() const {
    int16x8_t zeros = vdupq_n_s16(0);
    if (const int32_t* wide = product_.stage.weight_zeros; wide != nullptr) {
      TapWeights narrow = {};
      for (size_t i = 0; i < channels_; ++i) narrow[i] = static_cast<int16_t>(wide[channel_ + i]);
      zeros = vldrhq_s16(narrow);
    }
    const size_t height = across_.taps, width = along_.taps;
    const int8_t* panel =
        product_.weights + (channel_ - channel_ % kPanel) * height * width + channel_ % kPanel;
    TapWeights* to = weights_;
    for (size_t line = 0; line < height; ++line) {
      for (size_t tap = 0; tap < width; ++tap) {
        const int8_t* from = panel + line * across_.weight_step + tap * along_.weight_step;
        vstrhq_s16(*to++, vsubq_s16(vldrbq_s16(from), zeros));
      }
    }
  }

  [[gnu::noinline]] void gather(const uint8_t* image, const Span& lines, const Span& pixels) const {
    const size_t line_bytes = pixels.count * kOctet;
    const size_t inside = pixels.end - pixels.begin, step = pixels.step, channels = channels_;
    if (inside < pixels.count || lines.end - lines.begin < lines.count) {
      fill(product_.padding, lines.count * line_bytes, inputs_);
    }
    if (inside == 0) return;
    size_t at = lines.offset + pixels.offset;
    uint8_t* to = inputs_ + lines.begin * line_bytes + pixels.begin * kOctet;
    for (size_t left = lines.end - lines.begin; left > 0; --left) {
      copy_pixels(image + at, step, inside, channels, to);
      at += lines.step;
      to += line_bytes;
    }
  }

  [[gnu::noinline]] void convolve_tile(size_t image, Outputs lines, Outputs pixels) const {
    const auto& [batch, y, x, channels] = product_.window;
    const Span height(across_, lines.first, 0, (lines.count - 1) * across_.stride + across_.taps);
    const Span width(along_, pixels.first, 0, (pixels.count - 1) * along_.stride + along_.taps);
    gather(product_.input + image * y.input * x.input * channels + channel_, height, width);

    // The partner of a last, odd pixel is summed in vain. Its window may reach into the sums.
    SlidingLoop loop{.inputs = inputs_,
                     .weights = weights_,
                     .sums = sums_,
                     .pairs = divide_up(pixels.count, 2),
                     .line_step = width.count * kOctet,
                     .pixel_step = smaller(along_.stride, kTileLength) * kOctet,
                     .width = static_cast<size_t>(along_.taps),
                     .height = static_cast<size_t>(across_.taps)};
    SumColumns line{.sums = (*sums_)[0],
                    .step = kOctet,
                    .rows = pixels.count,
                    .first_channel = channel_,
                    .channels = channels_,
                    .at = image * y.output * x.output * channels + channel_ +
                          lines.first * across_.result_step + pixels.first * along_.result_step,
                    .stride = along_.dilation * along_.result_step};
    for (size_t i = 0; i < lines.count; ++i) {
      loop.inputs = inputs_ + i * across_.stride * loop.line_step;
      slide_(loop);
      requantizer_.write(line, nullptr);
      line.at += across_.dilation * across_.result_step;
    }
  }

  const QuantizedProduct& product_;
  const Requantizer requantizer_;
  const Axis along_, across_;
  TapWeights* weights_;
  uint8_t* inputs_;
  SumLine* sums_;
  void (*slide_)(const SlidingLoop&) = rt_helium_slide;
  /// The first of the channels at hand, and how many they are.
  size_t channel_ = 0, channels_ = 0;
};

}  // namespace

void convolve_depthwise(const QuantizedProduct& product, std::byte* scratch) {
  DepthwiseConvolution(product, scratch).run();
}

}  // namespace rt::kernels::RT_ISA
