#include "kernels/drivers/attention.h"

#include <algorithm>

#include "kernels/float_kernels.h"
#include "kernels/kernel_set.h"
#include "kernels/vector_kernels.h"

namespace rt::kernels {
namespace {

/// Few enough that their scores stay in the first cache level, and a multiple of the GEMM's rows.
constexpr size_t kQueryBlock = 24;

size_t padded(size_t columns) { return (columns + kFloatPanel - 1) / kFloatPanel * kFloatPanel; }

/// Where the parts of the scratch start, in floats. The packed keys come first.
struct Regions {
  uint64_t values, scores, results, end;

  explicit Regions(const Attention& job) {
    const uint64_t rows = std::min(job.queries, kQueryBlock);
    values = uint64_t{padded(job.keys)} * job.key_size;
    scores = values + uint64_t{padded(job.value_size)} * job.keys;
    results = scores + rows * padded(job.keys);
    end = results + rows * padded(job.value_size);
  }
};

/// Computes up to kQueryBlock queries of one head, whose keys and values are packed.
void attend(const KernelSet& set, const Attention& job, size_t batch, size_t head, size_t first,
            float* scratch) {
  const Regions regions(job);
  const size_t rows = std::min(kQueryBlock, job.queries - first);
  const size_t stride = padded(job.keys);
  float* scores = scratch + regions.scores;
  set.floating->gemm({.a = job.query.at(batch, head, first),
                      .a_stride = job.query.row_stride,
                      .b = scratch,
                      .b_stride = kFloatPanel,
                      .panel_stride = job.key_size * kFloatPanel,
                      .c = scores,
                      .c_stride = stride,
                      .rows = rows,
                      .panels = stride / kFloatPanel,
                      .depth = job.key_size});
  set.vector->softmax({.x = scores,
                       .y = scores,
                       .stride = stride,
                       .rows = rows,
                       .count = job.keys,
                       .scale = job.scale,
                       .mask = job.mask.data != nullptr ? job.mask.at(batch, head, first) : nullptr,
                       .mask_stride = job.mask.row_stride,
                       .zero_masked_rows = job.zero_masked_rows});
  const size_t width = padded(job.value_size);
  const bool ragged = width != job.value_size;
  float* results = scratch + regions.results;
  set.floating->gemm({.a = scores,
                      .a_stride = stride,
                      .b = scratch + regions.values,
                      .b_stride = kFloatPanel,
                      .panel_stride = job.keys * kFloatPanel,
                      .c = ragged ? results : job.result.at(batch, head, first),
                      .c_stride = ragged ? width : job.result.row_stride,
                      .rows = rows,
                      .panels = width / kFloatPanel,
                      .depth = job.keys});
  for (size_t row = 0; ragged && row < rows; ++row) {
    std::copy_n(results + row * width, job.value_size, job.result.at(batch, head, first + row));
  }
}

}  // namespace

uint64_t attention_scratch(const Attention& job) { return Regions(job).end * sizeof(float); }

void attention(const Context& context, const Attention& job) {
  const KernelSet& set = *context.kernels;
  const size_t blocks = (job.queries + kQueryBlock - 1) / kQueryBlock;
  const size_t heads = job.batch * job.heads;
  // A head is split among tasks, each of which packs it anew, only if the threads need that.
  const size_t unit = heads >= 4 * context.threads ? blocks : 1;
  context.parallel_ranges(heads * blocks / unit, 1, [&](size_t begin, size_t end, std::byte* own) {
    auto* scratch = reinterpret_cast<float*>(own);
    size_t packed = SIZE_MAX;
    for (size_t index = begin * unit; index < end * unit; ++index) {
      const size_t batch = index / blocks / job.heads;
      const size_t head = index / blocks % job.heads;
      const size_t group = head / (job.heads / job.groups);
      if (packed != batch * job.groups + group) {
        packed = batch * job.groups + group;
        set.vector->pack_transposed(job.key.at(batch, group, 0), job.key.row_stride, job.key_size,
                                    job.keys, scratch);
        set.vector->pack_panels(job.value.at(batch, group, 0), job.value.row_stride, job.keys,
                                job.value_size, scratch + Regions(job).values);
      }
      attend(set, job, batch, head, index % blocks * kQueryBlock, scratch);
    }
  });
}

}  // namespace rt::kernels
