#include "kernels/drivers/reduce.h"

#include <algorithm>

#include "kernels/drivers/integers.h"
#include "kernels/drivers/pieces.h"
#include "kernels/inline.h"
#include "kernels/kernel_set.h"

namespace rt::kernels {
namespace {

/// How many neighbouring results of a reduction one call computes.
constexpr size_t kColumns = kPiece / 2;

bool finds_index(Reduction reduction) { return reduction >= Reduction::ArgMax; }

bool has_vector_kernel(const Reducer& job) {
  const bool extreme = job.reduction == Reduction::Max || job.reduction == Reduction::Min;
  return job.type == Element::Float32 || job.quantized || (job.type == Element::UInt8 && extreme);
}

float mean_multiplier(const Reducer& job, size_t divisor) {
  return job.from.scale / (job.to.scale * static_cast<float>(divisor));
}

/// Reads from element `from` of x, and writes from element `to` of y.
void reduce_taps(const VectorKernels& kernels, const Reducer& job, const Taps& taps, size_t divisor,
                 size_t from, size_t to) {
  if (job.type == Element::Float32) {
    kernels.reduce_taps(job.reduction, static_cast<const float*>(job.x) + from, taps,
                        static_cast<float>(divisor), static_cast<float*>(job.y) + to);
    return;
  }
  const uint8_t* x = static_cast<const uint8_t*>(job.x) + from;
  uint8_t* y = static_cast<uint8_t*>(job.y) + to;
  if (!job.quantized) {
    kernels.reduce_byte_taps(job.reduction, x, taps, y);
  } else {
    kernels.average_byte_taps(x, taps, job.from.zero_point, mean_multiplier(job, divisor),
                              job.to.zero_point, y);
  }
}

void reduce_rows(const VectorKernels& kernels, const Reducer& job, size_t count, size_t begin,
                 size_t end) {
  if (job.type == Element::Float32) {
    kernels.reduce_rows(job.reduction, static_cast<const float*>(job.x) + begin * count,
                        end - begin, count, static_cast<float*>(job.y) + begin);
    return;
  }
  for (size_t row = begin; row < end; ++row) {
    const uint8_t* x = static_cast<const uint8_t*>(job.x) + row * count;
    uint8_t* y = static_cast<uint8_t*>(job.y) + row;
    if (finds_index(job.reduction)) {
      const int32_t extreme = kernels.reduce_bytes(
          job.reduction == Reduction::ArgMax ? Reduction::Max : Reduction::Min, x, count);
      size_t index = 0;
      while (x[index] != extreme) ++index;
      static_cast<int64_t*>(job.y)[row] = static_cast<int64_t>(index);
    } else if (!job.quantized) {
      *y = static_cast<uint8_t>(kernels.reduce_bytes(job.reduction, x, count));
    } else {
      const int32_t sum = kernels.reduce_bytes(Reduction::Sum, x, count) -
                          job.from.zero_point * static_cast<int32_t>(count);
      const float mean = static_cast<float>(sum) * mean_multiplier(job, count);
      kernels.quantize(&mean, y, 1, {1, job.to.zero_point}, false);
    }
  }
}

/// The running result of an integer reduction.
struct Total {
  int64_t value, index;

  static Total start(Reduction reduction, Element type) {
    if (reduction == Reduction::Max || reduction == Reduction::ArgMax) return {lowest_of(type), 0};
    if (reduction == Reduction::Min || reduction == Reduction::ArgMin) return {highest_of(type), 0};
    return {reduction == Reduction::Product ? 1 : 0, 0};
  }

  void take(Reduction reduction, Element type, int64_t x, size_t at) {
    const bool greatest = reduction == Reduction::Max || reduction == Reduction::ArgMax;
    if (reduction == Reduction::Sum || reduction == Reduction::Mean) {
      value = static_cast<int64_t>(static_cast<uint64_t>(value) + static_cast<uint64_t>(x));
    } else if (reduction == Reduction::Product) {
      value = static_cast<int64_t>(static_cast<uint64_t>(value) * static_cast<uint64_t>(x));
    } else if (greatest ? is_less(type, value, x) : is_less(type, x, value)) {
      *this = {x, static_cast<int64_t>(at)};
    }
  }

  int64_t finish(Reduction reduction, Element type, size_t count) const {
    if (finds_index(reduction)) return index;
    if (reduction != Reduction::Mean || count == 0) return value;
    return type == Element::UInt64 ? static_cast<int64_t>(static_cast<uint64_t>(value) / count)
                                   : value / static_cast<int64_t>(count);
  }
};

void reduce_integers(const Reducer& job, const Taps& taps, size_t from, size_t to) {
  Total totals[kColumns];
  int64_t values[kColumns];
  std::fill_n(totals, taps.channels, Total::start(job.reduction, job.type));
  for (size_t i = 0; i < taps.width; ++i) {
    widen(job.type, job.x, from + i * taps.x_stride, taps.channels, values);
    for (size_t c = 0; c < taps.channels; ++c) {
      totals[c].take(job.reduction, job.type, values[c], i);
    }
  }
  for (size_t c = 0; c < taps.channels; ++c) {
    values[c] = totals[c].finish(job.reduction, job.type, taps.width);
  }
  narrow(finds_index(job.reduction) ? Element::Int64 : job.type, values, taps.channels, job.y, to);
}

/// The taps of one output, along one axis, that fall inside the image.
struct Reach {
  /// The input that the first of them reads.
  size_t first;
  size_t taps;
  size_t divisor;
};

Reach reach_of(const WindowAxis& axis, int output, bool count_padding) {
  const int start = output * axis.stride - axis.pad_before;
  const auto taps_before = [&](int position) {
    return position <= start ? 0 : std::min(axis.taps, (position - start - 1) / axis.dilation + 1);
  };
  const int skipped = taps_before(0);
  const int taps = taps_before(axis.input) - skipped;
  return {static_cast<size_t>(taps > 0 ? start + skipped * axis.dilation : 0),
          static_cast<size_t>(taps),
          static_cast<size_t>(count_padding ? taps_before(axis.input + axis.pad_after) : taps)};
}

void pool_row(const VectorKernels& kernels, const Reducer& job, const Window& window,
              bool count_padding, size_t row) {
  const WindowAxis& x = window.x;
  const size_t image = row / window.y.output;
  const size_t line = x.input * window.channels;
  const Reach down = reach_of(window.y, static_cast<int>(row % window.y.output), count_padding);
  for (int column = 0; column < x.output;) {
    const Reach across = reach_of(x, column, count_padding);
    int outputs = 1;
    if (across.taps == static_cast<size_t>(x.taps)) {
      // All the windows that lie wholly inside the image go in one call.
      const int room = x.input - 1 - static_cast<int>(across.first) - (x.taps - 1) * x.dilation;
      outputs = std::min(room / x.stride + 1, x.output - column);
    }
    const Taps taps{.outputs = static_cast<size_t>(outputs),
                    .output_stride = x.stride * window.channels,
                    .height = down.taps,
                    .y_stride = window.y.dilation * line,
                    .width = across.taps,
                    .x_stride = x.dilation * window.channels,
                    .channels = window.channels};
    reduce_taps(kernels, job, taps, down.divisor * across.divisor,
                (image * window.y.input + down.first) * line + across.first * window.channels,
                (row * x.output + column) * window.channels);
    column += outputs;
  }
}

}  // namespace

void reduce(const Context& context, const Reducer& job, size_t outer, size_t count, size_t inner) {
  const VectorKernels& kernels = *context.kernels->vector;
  const bool has_row_kernel =
      finds_index(job.reduction) ? job.type == Element::UInt8 : has_vector_kernel(job);
  if (inner == 1 && has_row_kernel) {
    context.parallel_ranges(outer, grain_in_rows(count), [&](size_t begin, size_t end, std::byte*) {
      reduce_rows(kernels, job, count, begin, end);
    });
    return;
  }
  const size_t blocks = divide_up(inner, kColumns);
  const size_t grain = grain_in_rows(count * std::min(inner, kColumns));
  context.parallel_ranges(outer * blocks, grain, [&](size_t begin, size_t end, std::byte*) {
    for (size_t index = begin; index < end; ++index) {
      const size_t column = index % blocks * kColumns;
      const size_t from = index / blocks * count * inner + column;
      const size_t to = index / blocks * inner + column;
      const Taps taps{.outputs = 1,
                      .height = 1,
                      .width = count,
                      .x_stride = inner,
                      .channels = std::min(kColumns, inner - column)};
      if (!has_vector_kernel(job)) {
        reduce_integers(job, taps, from, to);
      } else if (finds_index(job.reduction)) {
        kernels.find_extremes(job.reduction, static_cast<const float*>(job.x) + from, count, inner,
                              taps.channels, static_cast<int64_t*>(job.y) + to);
      } else {
        reduce_taps(kernels, job, taps, count, from, to);
      }
    }
  });
}

void pool(const Context& context, const Reducer& job, const Window& window, bool count_padding) {
  const size_t grain = grain_in_rows(window.x.input * window.channels);
  context.parallel_ranges(window.batch * window.y.output, grain,
                          [&](size_t begin, size_t end, std::byte*) {
                            for (size_t row = begin; row < end; ++row) {
                              pool_row(*context.kernels->vector, job, window, count_padding, row);
                            }
                          });
}

}  // namespace rt::kernels
