#include "kernels/drivers/quantize.h"

#include <algorithm>

#include "kernels/drivers/pieces.h"
#include "kernels/kernel_set.h"

namespace rt::kernels {
namespace {

DynamicRows rows_of(DynamicRows job, size_t begin, size_t end) {
  job.x += begin * job.count;
  job.y += begin * job.count;
  job.scales += begin;
  job.zero_points += begin;
  job.rows = end - begin;
  return job;
}

/// Shares one row among the threads.
void quantize_long_row(const Context& context, const DynamicRows& row) {
  constexpr size_t kMaxParts = 32;
  const VectorKernels& kernels = *context.kernels->vector;
  const size_t parts = std::min(context.threads, kMaxParts);
  const size_t length = row.count / parts;
  float ends[2 * kMaxParts];
  context.parallel_for(parts, [&](size_t part, std::byte*) {
    const size_t count = part + 1 < parts ? length : row.count - part * length;
    kernels.range(row.x + part * length, count, &ends[2 * part], &ends[2 * part + 1]);
  });
  // The ends of the parts have the row's range, and so get its scale and zero point.
  uint8_t unused[2 * kMaxParts];
  kernels.dynamic_quantize({ends, unused, 1, 2 * parts, row.scales, row.zero_points, row.divide});
  // The scale tells of a NaN or an infinity, as it does for a short row.
  Context unwatched = context;
  unwatched.non_finite = {};
  quantize(unwatched, row.x, row.y, row.count, {*row.scales, *row.zero_points}, row.divide);
}

}  // namespace

void quantize(const Context& context, const float* x, uint8_t* y, size_t count, ByteScale to,
              bool divide) {
  context.parallel_ranges(count, kGrain, [&](size_t begin, size_t end, std::byte*) {
    if (!context.kernels->vector->quantize(x + begin, y + begin, end - begin, to, divide)) {
      context.non_finite.raise();
    }
  });
}

void dequantize(const Context& context, const uint8_t* x, float* y, size_t count, ByteScale from) {
  context.parallel_ranges(count, kGrain, [&](size_t begin, size_t end, std::byte*) {
    context.kernels->vector->dequantize(x + begin, y + begin, end - begin, from);
  });
}

void dynamic_quantize(const Context& context, const DynamicRows& job) {
  if (job.rows < context.threads && job.count >= 2 * kGrain) {
    for (size_t row = 0; row < job.rows; ++row) {
      quantize_long_row(context, rows_of(job, row, row + 1));
    }
    return;
  }
  context.parallel_ranges(job.rows, grain_in_rows(job.count),
                          [&](size_t begin, size_t end, std::byte*) {
                            context.kernels->vector->dynamic_quantize(rows_of(job, begin, end));
                          });
}

}  // namespace rt::kernels
