// Convolutions and matrix products. The inputs of a block of pixels are gathered over their whole
// depth, unless they can be read in place. Four columns at a time are then multiplied and
// requantized.
#include "kernels/generic/own_routes.h"
#include "kernels/generic/own_window.h"
#include "kernels/helium/bytes.h"
#include "kernels/helium/gemm.h"
#include "kernels/helium/requantizer.h"

namespace rt::kernels::RT_ISA {
namespace {

class Gatherer : WindowWalk {
 public:
  Gatherer(const QuantizedProduct& product, const ConvolutionSizes& sizes, size_t group,
           uint8_t* room)
      : WindowWalk(product, group),
        room_(sizes.in_place ? nullptr : room),
        row_bytes_(sizes.vectors * kVectorBytes),
        padding_(product.padding) {}

  /// Gives the next pixels' inputs. It leaves the room alone from a row's depth to its end.
  const uint8_t* gather(size_t pixels) {
    if (room_ == nullptr) {
      image_ += pixels * row_bytes_;
      return image_ - pixels * row_bytes_;
    }
    for (size_t done = 0; done < pixels;) {
      uint8_t* to = room_ + done * row_bytes_;
      const size_t count = has_runs() ? copy_neighbours(pixels - done, to) : copy_window(to);
      advance(static_cast<int>(count));
      done += count;
    }
    return room_;
  }

 private:
  /// Takes the pixels up to the right edge of the image, but no more than `most`.
  [[gnu::noinline]] size_t copy_neighbours(size_t most, uint8_t* to) const {
    const auto& [batch, y, x, channels] = window_;
    const int inside = (x.input - x.taps - left()) / x.stride + 1;
    const size_t count = smaller(most, smaller(inside, x.output - column_));
    for (int ky = 0; ky < y.taps; ++ky) {
      copy_runs(first_run() + ky * y.dilation * line_bytes_, x.stride * channels, count, run_bytes_,
                to + ky * run_bytes_, row_bytes_);
    }
    return count;
  }

  [[gnu::noinline]] size_t copy_window(uint8_t* to) const {
    copy_pieces(
        to, [](auto... operands) RT_INLINE_LAMBDA { copy(operands...); },
        [this](size_t bytes, uint8_t* at) RT_INLINE_LAMBDA { fill(padding_, bytes, at); });
    return 1;
  }

  uint8_t* room_;
  size_t row_bytes_;
  uint8_t padding_;
};

}  // namespace

void convolve(const QuantizedProduct& product, std::byte* scratch) {
  const ConvolutionSizes sizes(product);
  const OutputStage& stage = product.stage;
  const Requantizer requantizer(stage);
  auto* input_room = reinterpret_cast<uint8_t*>(scratch);
  uint8_t* weight_room = input_room + sizes.input_bytes();
  auto* input_sums = reinterpret_cast<int32_t*>(weight_room + sizes.weight_bytes());
  // What follows a row's inputs must add nothing to their sum.
  if (sizes.depth % kVectorBytes != 0) fill(0, sizes.input_bytes(), input_room);

  const size_t columns = stage.channels / product.groups;
  const size_t panel_bytes = sizes.vectors * kVectorBytes * kPanel;
  SumColumns block{.sums = input_sums + sizes.block_rows, .step = kQuad, .stride = stage.channels};
  for (size_t group = 0; group < product.groups; ++group) {
    const int8_t* panels = product.weights + group * divide_up(columns, kPanel) * panel_bytes;
    Gatherer gatherer(product, sizes, group, input_room);
    for (size_t row = 0; row < sizes.rows; row += block.rows) {
      const size_t trios = smaller(sizes.block_rows, sizes.rows - row) / kTrio;
      block.rows = trios > 0 ? trios * kTrio : 1;
      const uint8_t* inputs = gatherer.gather(block.rows);
      rt_helium_sum_rows(inputs, block.rows, sizes.vectors, input_sums);

      for (size_t n = 0; n < columns; n += block.channels) {
        block.first_channel = group * columns + n;
        block.channels = smaller(trios > 0 ? kQuad : kPanel, columns - n);
        block.at = row * stage.channels + block.first_channel;
        const int8_t* weights = panels + n / kPanel * panel_bytes + n % kPanel * kQuad;
        if (trios > 0) {
          multiply_trios(inputs, block.rows, sizes.vectors, weights, weight_room, block.sums);
        } else {
          rt_helium_row(inputs, weights, sizes.vectors, block.sums, block.channels);
        }
        requantizer.write(block, input_sums);
      }
    }
  }
}

}  // namespace rt::kernels::RT_ISA
