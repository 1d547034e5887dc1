// Under a dilation of d, the pixels of a tile lie d apart. So d tiles interleave, and make a group
// that covers a stretch of the line. To the transforms, a group is a matrix whose rows are d pixels
// wide, which makes all three steps calls of the GEMM.
//
// A task is a block of groups, and keeps all its steps in the cache.
#include "kernels/drivers/toom_cook.h"

#include <algorithm>
#include <cstring>

#include "kernels/drivers/tiling.h"
#include "kernels/float_kernels.h"
#include "kernels/kernel_set.h"
#include "kernels/packing.h"
#include "kernels/vector_kernels.h"

namespace rt::kernels {
namespace {

using namespace tiling;

/// The slopes are repeated for about this many floats, so that one call takes several pixels.
constexpr size_t kSlopeFloats = 512;

class LineConvolution {
 public:
  LineConvolution(const KernelSet& kernels, const Product& product, const ToomCook& form)
      : kernels_(kernels),
        product_(product),
        form_(form),
        dilation_(static_cast<size_t>(product.window.x.dilation)),
        channels_(product.window.channels),
        most_groups_(std::max<size_t>(kernels.floating->gemm_tile.rows / dilation_, 1)),
        most_columns_(std::min(kernels.floating->gemm_tile.columns,
                               round_up(product.output.channels, kPanel))),
        slope_pixels_(divide_up(kSlopeFloats, channels_)) {
    // The GEMM takes whole panels, so each array of inputs ends in one that it may spoil.
    const uint64_t row = uint64_t{dilation_} * channels_;
    const uint64_t point_stride = (most_groups_ + form.segments - 1) * row + kPanel;
    const uint64_t tile_sums = most_groups_ * dilation_ * most_columns_;
    point_stride_ = static_cast<size_t>(point_stride);
    inputs_ = plan_.add((input_rows(most_groups_) * row + kPanel) * sizeof(float));
    slopes_ = plan_.add(uint64_t{slope_pixels_} * channels_ * sizeof(float));
    points_ = plan_.add(form.points * point_stride * sizeof(float));
    sums_ = plan_.add(form.points * (tile_sums + kPanel) * sizeof(float));
    outputs_ = plan_.add(form.outputs * tile_sums * sizeof(float));
  }

  uint64_t scratch_bytes() const { return plan_.bytes(); }

  void run(const Context& context) const {
    const size_t lines = product_.rows() / width();
    const size_t groups = divide_up(width(), form_.outputs * dilation_);
    size_t blocks = divide_up(groups, most_groups_);
    if (lines == 1) blocks = round_up(blocks, context.threads);
    const size_t each =
        std::min(most_groups_, part_length(groups, blocks, kernels_.floating->gemm_tile.row_step));
    blocks = divide_up(groups, each);
    context.parallel_for(lines * blocks, [&](size_t index, std::byte* scratch) {
      const size_t first = index % blocks * each;
      run_task(index / blocks, first * form_.outputs * dilation_, std::min(each, groups - first),
               scratch);
    });
  }

 private:
  size_t width() const { return static_cast<size_t>(product_.window.x.output); }

  /// How many rows of d pixels this many groups read.
  size_t input_rows(size_t groups) const {
    return (groups + form_.segments - 2) * form_.outputs + form_.points;
  }

  /// Copies the pixels that the outputs from `first` on read, with the padding and the slopes.
  void read_inputs(size_t line, size_t first, size_t pixels, std::byte* scratch) const {
    const WindowAxis& axis = product_.window.x;
    const int64_t start = static_cast<int64_t>(first) - axis.pad_before;
    const auto place_of = [&](int64_t pixel) {
      return static_cast<size_t>(
          std::clamp<int64_t>(pixel - start, 0, static_cast<int64_t>(pixels)));
    };
    const size_t begin = place_of(0);
    const size_t end = place_of(axis.input);
    auto* to = array_at<float>(scratch, inputs_);
    std::fill_n(to, begin * channels_, 0.0F);
    std::fill_n(to + end * channels_, (pixels - end) * channels_ + kPanel, 0.0F);
    if (begin == end) return;

    const size_t skipped = line * axis.input + static_cast<size_t>(std::max<int64_t>(start, 0));
    const float* from = static_cast<const float*>(product_.input) + skipped * channels_;
    to += begin * channels_;
    const size_t count = (end - begin) * channels_;
    if (form_.slopes == nullptr) {
      std::memcpy(to, from, count * sizeof(float));
      return;
    }
    auto* slopes = array_at<float>(scratch, slopes_);
    const size_t step = slope_pixels_ * channels_;
    for (size_t i = 0; i < step; i += channels_) {
      std::memcpy(slopes + i, form_.slopes, channels_ * sizeof(float));
    }
    for (size_t i = 0; i < count; i += step) {
      kernels_.vector->binary(Binary::Prelu, from + i, slopes, to + i, std::min(step, count - i),
                              -__builtin_inff(), __builtin_inff());
    }
  }

  /// Multiplies one group after another by a transform of `rows` rows. A group is `row` floats
  /// wide. The strides lead from row to row, and the steps from group to group.
  void transform(const float* matrix, size_t rows, size_t row, size_t groups, const float* from,
                 size_t from_stride, size_t from_step, float* to, size_t to_stride,
                 size_t to_step) const {
    FloatGemm gemm{.a = matrix,
                   .a_stride = form_.points,
                   .b_stride = from_stride,
                   .panel_stride = kPanel,
                   .c_stride = to_stride,
                   .rows = rows,
                   .panels = divide_up(row, kPanel),
                   .depth = form_.points};
    for (size_t group = 0; group < groups; ++group) {
      gemm.b = from + group * from_step;
      gemm.c = to + group * to_step;
      kernels_.floating->gemm(gemm);
    }
  }

  void run_task(size_t line, size_t first, size_t groups, std::byte* scratch) const {
    auto* points = array_at<float>(scratch, points_);
    auto* sums = array_at<float>(scratch, sums_);
    auto* outputs = array_at<float>(scratch, outputs_);
    const size_t row = dilation_ * channels_;
    read_inputs(line, first, input_rows(groups) * dilation_, scratch);
    transform(form_.input_transform, form_.points, row, groups + form_.segments - 1,
              array_at<float>(scratch, inputs_), row, form_.outputs * row, points, point_stride_,
              row);

    const size_t tiles = groups * dilation_;
    const size_t filters = product_.output.channels;
    const size_t panel_stride = form_.segments * channels_ * kPanel;
    for (size_t column = 0; column < filters; column += most_columns_) {
      const size_t columns = std::min(most_columns_, filters - column);
      const size_t stride = round_up(columns, kPanel);
      // The extra panel keeps the points from sharing a set of the cache.
      const size_t sum_stride = tiles * stride + kPanel;
      FloatGemm gemm{.a_stride = channels_,
                     .b_stride = kPanel,
                     .panel_stride = panel_stride,
                     .c_stride = stride,
                     .rows = tiles,
                     .panels = stride / kPanel,
                     .depth = channels_};
      for (size_t point = 0; point < form_.points; ++point) {
        const size_t panel = point * divide_up(filters, kPanel) + column / kPanel;
        gemm.c = sums + point * sum_stride;
        for (size_t segment = 0; segment < form_.segments; ++segment) {
          gemm.a = points + point * point_stride_ + segment * row;
          gemm.b = static_cast<const float*>(product_.weights) + panel * panel_stride +
                   segment * channels_ * kPanel;
          gemm.accumulate = segment != 0;
          kernels_.floating->gemm(gemm);
        }
      }
      const size_t sum_row = dilation_ * stride;
      transform(form_.output_transform, form_.outputs, sum_row, groups, sums, sum_stride, sum_row,
                outputs, sum_row, form_.outputs * sum_row);
      kernels_.floating->finish(product_.output,
                                {.sums = outputs,
                                 .stride = stride,
                                 .first_row = line * width() + first,
                                 .rows = std::min(tiles * form_.outputs, width() - first),
                                 .first_column = column,
                                 .columns = columns});
    }
  }

  const KernelSet& kernels_;
  const Product& product_;
  const ToomCook& form_;
  size_t dilation_, channels_;
  /// Of a block.
  size_t most_groups_, most_columns_;
  size_t slope_pixels_;
  /// In floats, from one point's transformed inputs to the next's.
  size_t point_stride_;
  ScratchPlan plan_;
  /// Offsets in the scratch.
  size_t inputs_, slopes_, points_, sums_, outputs_;
};

}  // namespace

uint64_t toom_cook_scratch(const KernelSet& kernels, const Product& product, const ToomCook& form) {
  return LineConvolution(kernels, product, form).scratch_bytes();
}

void convolve_toom_cook(const Context& context, const Product& product, const ToomCook& form) {
  LineConvolution(*context.kernels, product, form).run(context);
}

}  // namespace rt::kernels
