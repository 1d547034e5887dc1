#include "kernels/context.h"

#include <algorithm>

namespace rt::kernels {

void Context::run(size_t count, Task task, const void* argument) const {
  if (threads > 1 && count > 1) {
    dispatch(pool, count, task, argument);
  } else {
    for (size_t index = 0; index < count; ++index) task(argument, index, 0);
  }
}

size_t Context::range_length(size_t count, size_t grain) const {
  // Several ranges for each thread let the others take over from one that was held up.
  const size_t ranges = threads == 1 ? 1 : 4 * threads;
  return std::max({divide_up(count, ranges), grain, size_t{1}});
}

}  // namespace rt::kernels
