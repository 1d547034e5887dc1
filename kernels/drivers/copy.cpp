#include "kernels/drivers/copy.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "kernels/inline.h"
#include "kernels/kernel_set.h"
#include "kernels/vector_kernels.h"

namespace rt::kernels {
namespace {

using Axis = StridedCopy::Axis;

/// A tile of this many elements each way stays in the first-level cache while it is transposed.
constexpr size_t kTile = 64;
constexpr size_t kBytesPerTask = size_t{32} * 1024;
constexpr size_t kVectorBytes = 16;
#if defined(__SSE2__) || defined(__ARM_NEON)
constexpr bool kHasVectors = true;
#else
constexpr bool kHasVectors = false;
#endif

/// Drops axes of size 1, merges axes that continue one another, and makes a contiguous innermost
/// run the element.
StridedCopy simplified(const StridedCopy& job) {
  StridedCopy simple = job;
  simple.rank = 0;
  for (size_t i = 0; i < job.rank; ++i) {
    Axis axis = job.axes[i];
    if (axis.size == 1) continue;
    const auto size = static_cast<ptrdiff_t>(axis.size);
    if (simple.rank > 0 && simple.axes[simple.rank - 1].from_step == axis.from_step * size &&
        simple.axes[simple.rank - 1].to_step == axis.to_step * size) {
      axis.size *= simple.axes[--simple.rank].size;
    }
    simple.axes[simple.rank++] = axis;
  }
  if (simple.rank > 0) {
    const Axis& inner = simple.axes[simple.rank - 1];
    if (inner.from_step == inner.to_step &&
        inner.to_step == static_cast<ptrdiff_t>(simple.element_bytes)) {
      simple.element_bytes *= inner.size;
      --simple.rank;
    }
  }
  return simple;
}

/// Removes an axis from the job, and gives it.
Axis take(StridedCopy& job, size_t index) {
  const Axis axis = job.axes[index];
  --job.rank;
  for (size_t i = index; i < job.rank; ++i) job.axes[i] = job.axes[i + 1];
  return axis;
}

/// kBytes is the element's size, or 0 if that is only known at run time.
template <size_t kBytes>
void copy_elements(const std::byte* from, std::byte* to, Axis outer, Axis inner, size_t bytes) {
  for (ptrdiff_t row = 0; row < static_cast<ptrdiff_t>(outer.size); ++row) {
    const std::byte* source = from + row * outer.from_step;
    std::byte* target = to + row * outer.to_step;
#pragma GCC unroll 4
    for (ptrdiff_t i = 0; i < static_cast<ptrdiff_t>(inner.size); ++i) {
      std::memcpy(target + i * inner.to_step, source + i * inner.from_step,
                  kBytes != 0 ? kBytes : bytes);
    }
  }
}

/// For elements of a few vectors, such as the channels of a pixel, where a call to memcpy would
/// cost more than the copy. The last vector of each overlaps the one before it.
void copy_vectors(const std::byte* from, std::byte* to, Axis outer, Axis inner, size_t bytes) {
  for (ptrdiff_t row = 0; row < static_cast<ptrdiff_t>(outer.size); ++row) {
    for (ptrdiff_t i = 0; i < static_cast<ptrdiff_t>(inner.size); ++i) {
      const std::byte* source = from + row * outer.from_step + i * inner.from_step;
      std::byte* target = to + row * outer.to_step + i * inner.to_step;
#pragma GCC unroll 1
      for (size_t next = 0; next < bytes; next += kVectorBytes) {
        const size_t at = std::min(next, bytes - kVectorBytes);
        std::memcpy(target + at, source + at, kVectorBytes);
      }
    }
  }
}

void copy_elements(const std::byte* from, std::byte* to, Axis outer, Axis inner, size_t bytes) {
  if (kHasVectors && bytes >= kVectorBytes && bytes <= 4 * kVectorBytes) {
    copy_vectors(from, to, outer, inner, bytes);
    return;
  }
  if (inner.size < outer.size && bytes < kVectorBytes) std::swap(inner, outer);
  switch (bytes) {
    case 1: copy_elements<1>(from, to, outer, inner, bytes); break;
    case 3: copy_elements<kHasVectors ? 3 : 0>(from, to, outer, inner, bytes); break;
    case 4: copy_elements<4>(from, to, outer, inner, bytes); break;
    case 8: copy_elements<kHasVectors ? 8 : 0>(from, to, outer, inner, bytes); break;
    default: copy_elements<0>(from, to, outer, inner, bytes); break;
  }
}

/// Transposes 4 × 4 words, in vectors that every CPU of the build's architecture has.
inline void transpose_square(const std::byte* from, ptrdiff_t from_step, std::byte* to,
                             ptrdiff_t to_step) {
  using Words = uint32_t __attribute__((vector_size(16)));
  Words rows[4];
  for (ptrdiff_t i = 0; i < 4; ++i) std::memcpy(&rows[i], from + i * from_step, sizeof(Words));
  const auto low = [](Words a, Words b) { return __builtin_shufflevector(a, b, 0, 4, 1, 5); };
  const auto high = [](Words a, Words b) { return __builtin_shufflevector(a, b, 2, 6, 3, 7); };
  const Words even[] = {low(rows[0], rows[2]), high(rows[0], rows[2])};
  const Words odd[] = {low(rows[1], rows[3]), high(rows[1], rows[3])};
  const Words columns[] = {low(even[0], odd[0]), high(even[0], odd[0]), low(even[1], odd[1]),
                           high(even[1], odd[1])};
  for (ptrdiff_t i = 0; i < 4; ++i) std::memcpy(to + i * to_step, &columns[i], sizeof(Words));
}

/// Whether a few dense rows become the channels of dense pixels, as the planes of an image do.
bool interleaves(Axis outer, Axis inner, size_t bytes) {
  const auto step = static_cast<ptrdiff_t>(bytes);
  return (bytes == 1 || bytes == 4) && inner.size >= 2 && inner.size <= 4 &&
         outer.size >= kLeastInterleaved && outer.from_step == step && inner.to_step == step &&
         outer.to_step == step * static_cast<ptrdiff_t>(inner.size);
}

void copy_tile(const VectorKernels& kernels, const std::byte* from, std::byte* to, Axis outer,
               Axis inner, size_t bytes) {
  if (kHasVectors && kernels.interleave != nullptr && interleaves(outer, inner, bytes)) {
    kernels.interleave(from, inner.from_step, inner.size, outer.size, bytes, to);
    return;
  }
  if (kHasVectors && bytes == 4 && outer.from_step == 4 && inner.to_step == 4) {
    const auto rows = static_cast<ptrdiff_t>(outer.size / 4 * 4);
    const auto columns = static_cast<ptrdiff_t>(inner.size / 4 * 4);
    // A cache line's width at a time: rows a power of two apart soon evict one another.
    for (ptrdiff_t first = 0; first < columns; first += 16) {
      for (ptrdiff_t row = 0; row < rows; row += 4) {
        for (ptrdiff_t i = first; i < std::min(first + 16, columns); i += 4) {
          transpose_square(from + i * inner.from_step + row * 4, inner.from_step,
                           to + row * outer.to_step + i * 4, outer.to_step);
        }
      }
    }
    if (inner.size % 4 != 0) {
      copy_elements(from + columns * inner.from_step, to + columns * 4, outer,
                    {inner.size % 4, inner.from_step, 4}, bytes);
    }
    if (outer.size % 4 == 0) return;
    from += rows * 4;
    to += rows * outer.to_step;
    outer.size %= 4;
    inner.size -= inner.size % 4;
  }
  copy_elements(from, to, outer, inner, bytes);
}

}  // namespace

void copy(const Context& context, const StridedCopy& job) {
  for (size_t i = 0; i < job.rank; ++i) {
    if (job.axes[i].size == 0) return;
  }
  // Tiles span the destination's innermost axis and the axis along which the source is densest.
  StridedCopy rest = simplified(job);
  const Axis inner = rest.rank > 0 ? take(rest, rest.rank - 1) : Axis();
  size_t densest = 0;
  for (size_t i = 1; i < rest.rank; ++i) {
    if (std::abs(rest.axes[i].from_step) <= std::abs(rest.axes[densest].from_step)) densest = i;
  }
  const Axis outer = rest.rank > 0 ? take(rest, densest) : Axis();

  const size_t inner_length = std::min(inner.size, kTile * kTile / std::min(outer.size, kTile));
  const size_t outer_length = std::min(outer.size, kTile * kTile / inner_length);
  const size_t inner_tiles = divide_up(inner.size, inner_length);
  const size_t outer_tiles = divide_up(outer.size, outer_length);
  // Small tiles go several at a time, along the next axis, since finding one takes divisions.
  const Axis stack = rest.rank > 0 ? take(rest, rest.rank - 1) : Axis();
  const size_t stack_length = std::min(stack.size, kTile * kTile / (inner_length * outer_length));
  const size_t stacks = divide_up(stack.size, stack_length);
  size_t tiles = inner_tiles * outer_tiles * stacks;
  for (size_t i = 0; i < rest.rank; ++i) tiles *= rest.axes[i].size;

  const size_t grain =
      kBytesPerTask / (inner_length * outer_length * stack_length * rest.element_bytes);
  context.parallel_ranges(tiles, grain, [&](size_t begin, size_t end, std::byte* /*scratch*/) {
    for (size_t tile = begin; tile < end; ++tile) {
      const std::byte* from = rest.from;
      std::byte* to = rest.to;
      const auto enter = [&](Axis axis, size_t first, size_t length) {
        from += static_cast<ptrdiff_t>(first) * axis.from_step;
        to += static_cast<ptrdiff_t>(first) * axis.to_step;
        axis.size = std::min(length, axis.size - first);
        return axis;
      };
      size_t index = tile / inner_tiles / outer_tiles;
      const Axis layers = enter(stack, index % stacks * stack_length, stack_length);
      index /= stacks;
      for (size_t i = rest.rank; i-- > 0; index /= rest.axes[i].size) {
        enter(rest.axes[i], index % rest.axes[i].size, 1);
      }
      const Axis rows = enter(outer, tile / inner_tiles % outer_tiles * outer_length, outer_length);
      const Axis columns = enter(inner, tile % inner_tiles * inner_length, inner_length);
      for (ptrdiff_t i = 0; i < static_cast<ptrdiff_t>(layers.size); ++i) {
        copy_tile(*context.kernels->vector, from + i * layers.from_step, to + i * layers.to_step,
                  rows, columns, rest.element_bytes);
      }
    }
  });
}

}  // namespace rt::kernels
