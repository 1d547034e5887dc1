// Convolutions and matrix products. The inputs of a block of pixels are gathered and widened in one
// pass, over their whole depth. Four columns at a time are then multiplied and requantized.
#include "kernels/dsp/gatherer.h"
#include "kernels/dsp/gemm.h"
#include "kernels/dsp/requantizer.h"
#include "kernels/generic/own_routes.h"
#include "kernels/packing.h"

namespace rt::kernels::RT_ISA {
namespace {

/// Takes one row, or trios.
[[gnu::noinline]] void sum_rows(const Widened* inputs, size_t rows, size_t words, int32_t* sums) {
  const size_t step = smaller(rows, kTrio);
  for (size_t row = 0; row < rows; ++row) {
    const Widened* x = inputs + (row - row % kTrio) * words + row % kTrio;
    int32_t sum = 0;
    for (size_t left = words; left > 0; --left, x += step)
      sum = __smlad(x->even + x->odd, 0x10001, sum);
    sums[row] = sum;
  }
}

/// Subtracts each weight zero point times the sum of each row's inputs, in wrapping arithmetic.
[[gnu::noinline]] void subtract_zero_points(const int32_t* zeros, const int32_t* input_sums,
                                            const SumColumns& block, int32_t* sums) {
  for (size_t n = 0; n < block.channels; n += kWord, sums += kWord) {
    uint32_t negated[kWord];
    RT_UNROLL for (size_t i = 0; i < kWord; ++i) {
      negated[i] = -static_cast<uint32_t>(zeros[smaller(n + i, block.channels - 1)]);
    }
    auto* row = reinterpret_cast<uint32_t*>(sums);
    for (size_t index = 0; index < block.rows; ++index, row += kWord) {
      const auto input_sum = static_cast<uint32_t>(input_sums[index]);
      RT_UNROLL for (size_t i = 0; i < kWord; ++i) row[i] += negated[i] * input_sum;
    }
  }
}

}  // namespace

void convolve(const QuantizedProduct& product, std::byte* scratch) {
  const ConvolutionSizes sizes(product);
  const OutputStage& stage = product.stage;
  const Requantizer requantizer(stage);
  auto* inputs = reinterpret_cast<Widened*>(scratch);
  auto* input_sums = reinterpret_cast<int32_t*>(inputs + sizes.block_rows * sizes.words);
  int32_t* sums = input_sums + sizes.block_rows;
  auto* room = reinterpret_cast<uint8_t*>(sums + sizes.block_rows * kWord + kPanel);

  const size_t columns = stage.channels / product.groups;
  const size_t panel_bytes = round_up(sizes.depth, kDepthStep) * kPanel;
  const int32_t* zeros = stage.weight_zeros;
  SumColumns block{.sums = sums, .step = kWord, .stride = stage.channels};
  for (size_t group = 0; group < product.groups; ++group) {
    const int8_t* panels = product.weights + group * divide_up(columns, kPanel) * panel_bytes;
    Gatherer gatherer(product, sizes.depth, group, room);
    for (size_t row = 0; row < sizes.rows; row += block.rows) {
      const size_t trios = smaller(sizes.block_rows, sizes.rows - row) / kTrio;
      block.rows = trios > 0 ? trios * kTrio : 1;
      if (trios > 0) {
        gatherer.gather_trios(trios, inputs);
      } else {
        gatherer.gather_row(inputs);
      }
      if (zeros != nullptr) sum_rows(inputs, block.rows, sizes.words, input_sums);

      for (size_t n = 0; n < columns; n += block.channels) {
        block.first_channel = group * columns + n;
        block.channels = smaller(trios > 0 ? kWord : kPanel, columns - n);
        block.at = row * stage.channels + block.first_channel;
        const int8_t* weights = panels + n / kPanel * panel_bytes + n % kPanel * kWord;
        const int32_t* start = requantizer.start(block.first_channel, block.channels, sums);
        if (trios > 0) {
          multiply_trios(inputs, trios, sizes.words, weights, start, sums);
        } else {
          multiply_row(inputs, sizes.words, weights, block.channels, start, sums);
        }
        if (zeros != nullptr) {
          subtract_zero_points(zeros + block.first_channel, input_sums, block, sums);
        }
        trios > 0 ? requantizer.write(block) : requantizer.write_row(block);
      }
    }
  }
}

}  // namespace rt::kernels::RT_ISA
