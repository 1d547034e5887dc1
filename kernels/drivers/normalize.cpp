#include "kernels/drivers/normalize.h"

#include "kernels/drivers/pieces.h"
#include "kernels/kernel_set.h"

namespace rt::kernels {

void softmax(const Context& context, const float* x, float* y, size_t rows, size_t count,
             bool logarithm) {
  context.parallel_ranges(rows, grain_in_rows(count), [&](size_t begin, size_t end, std::byte*) {
    context.kernels->vector->softmax({.x = x + begin * count,
                                      .y = y + begin * count,
                                      .stride = count,
                                      .rows = end - begin,
                                      .count = count,
                                      .scale = 1,
                                      .logarithm = logarithm});
  });
}

void layer_norm(const Context& context, const LayerNormRows& job) {
  context.parallel_ranges(job.rows, grain_in_rows(job.count),
                          [&](size_t begin, size_t end, std::byte*) {
                            LayerNormRows part = job;
                            part.x += begin * job.count;
                            part.y += begin * job.count;
                            part.rows = end - begin;
                            context.kernels->vector->layer_norm(part);
                          });
}

}  // namespace rt::kernels
