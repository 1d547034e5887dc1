#include "kernels/drivers/sorting.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "kernels/drivers/integers.h"
#include "kernels/drivers/pieces.h"
#include "kernels/inline.h"

namespace rt::kernels {
namespace {

/// The length of the loops that are written without branches, for the compiler to vectorize.
constexpr size_t kBlock = 32;

struct Entry {
  uint64_t key;
  size_t index;
};

constexpr auto kBefore = [](const Entry& a, const Entry& b) {
  return a.key != b.key ? a.key > b.key : a.index < b.index;
};

/// Keys are ordered as the numbers are.
uint64_t key_of(float x) {
  constexpr uint32_t kSign = 0x80000000;
  const auto bits = std::bit_cast<uint32_t>(x);
  const uint32_t magnitude = bits & ~kSign;
  if (std::isnan(x)) return UINT32_MAX;
  return bits < kSign ? kSign + magnitude : kSign - magnitude;
}

/// Whether all of a block, times `sign`, is at most `limit`. A NaN on either side makes it false.
bool all_at_most(const float* block, float sign, float limit) {
  unsigned count = 0;
#pragma GCC unroll 1
  for (size_t i = 0; i < kBlock; ++i) count += block[i] * sign <= limit ? 1 : 0;
  return count == kBlock;
}

size_t candidate_capacity(const TopK& job) { return std::min(job.length, 2 * job.k + kBlock); }

void keys_of(const TopK& job, size_t first, size_t count, uint64_t* keys) {
  if (job.type == Element::Float32) {
    std::transform(static_cast<const float*>(job.x) + first,
                   static_cast<const float*>(job.x) + first + count, keys, key_of);
  } else {
    widen(job.type, job.x, first, count, reinterpret_cast<int64_t*>(keys));
  }
  const bool has_sign = job.type != Element::Float32 && job.type != Element::UInt64;
  const uint64_t flip = (has_sign ? uint64_t{1} << 63 : 0) ^ (job.largest ? 0 : UINT64_MAX);
  for (size_t i = 0; i < count; ++i) keys[i] ^= flip;
}

/// Gathers candidates, and cuts them down to the best k whenever there is no more room. The worst
/// of those is a bar that most later elements fail, so the time is linear in the row's length.
void rank_row(const TopK& job, size_t start, Entry* best) {
  const size_t capacity = candidate_capacity(job);
  const float* floats =
      job.type == Element::Float32 ? static_cast<const float*>(job.x) + start : nullptr;
  const float sign = job.largest ? 1 : -1;
  size_t count = 0;
  bool barred = false;
  const Entry& bar = best[job.k - 1];
  const auto cut = [&] {
    std::nth_element(best, best + job.k - 1, best + count, kBefore);
    count = job.k;
    barred = true;
  };
  for (size_t first = 0; first < job.length; first += kBlock) {
    const size_t length = std::min(kBlock, job.length - first);
    if (barred && floats != nullptr && length == kBlock &&
        all_at_most(floats + first, sign, floats[bar.index] * sign)) {
      continue;
    }
    if (count + length > capacity) cut();
    uint64_t keys[kBlock];
    keys_of(job, start + first, length, keys);
    for (size_t i = 0; i < length; ++i) {
      if (!barred || keys[i] > bar.key) best[count++] = {keys[i], first + i};
    }
  }
  cut();
  std::sort(best, best + job.k, kBefore);
}

struct Box {
  explicit Box(const float* corners)
      : top(std::min(corners[0], corners[2])),
        left(std::min(corners[1], corners[3])),
        bottom(std::max(corners[0], corners[2])),
        right(std::max(corners[1], corners[3])),
        area((bottom - top) * (right - left)) {}

  float top, left, bottom, right, area;
};

/// Boxes side by side. A place that is all zeros overlaps nothing.
struct BoxBlock {
  float top[kBlock], left[kBlock], bottom[kBlock], right[kBlock], area[kBlock];

  void set(size_t i, const Box& box) {
    top[i] = box.top;
    left[i] = box.left;
    bottom[i] = box.bottom;
    right[i] = box.right;
    area[i] = box.area;
  }

  bool suppresses(Box box, float overlap) const {
    unsigned hits = 0;
#pragma GCC unroll 1
    for (size_t i = 0; i < kBlock; ++i) {
      const float height = lesser(bottom[i], box.bottom) - greater(top[i], box.top);
      const float width = lesser(right[i], box.right) - greater(left[i], box.left);
      const float shared = height * width;
      const float ratio = shared / (area[i] + box.area - shared);
      hits += static_cast<unsigned>(height > 0) & static_cast<unsigned>(width > 0) &
              static_cast<unsigned>(ratio > overlap);
    }
    return hits != 0;
  }

  // By value, since the references of std::min keep a loop from being vectorized.
  static float lesser(float a, float b) { return a < b ? a : b; }
  static float greater(float a, float b) { return a > b ? a : b; }
};

size_t find_candidates(const Suppression& job, const float* scores, Entry* candidates) {
  size_t count = 0;
  for (size_t first = 0; first < job.boxes; first += kBlock) {
    const size_t end = std::min(first + kBlock, job.boxes);
    if (end - first == kBlock && all_at_most(scores + first, 1, job.threshold)) continue;
    for (size_t i = first; i < end; ++i) {
      if (scores[i] <= job.threshold || std::isnan(scores[i])) continue;
      candidates[count++] = {key_of(scores[i]), i};
    }
  }
  return count;
}

/// Fills the `most` rows of one batch and class. If it keeps fewer, the next row starts with -1.
void suppress_class(const Suppression& job, size_t task, std::byte* scratch) {
  const size_t batch = task / job.classes;
  auto* const candidates = reinterpret_cast<Entry*>(scratch);
  auto* const blocks = reinterpret_cast<BoxBlock*>(candidates + job.boxes);
  const size_t count = find_candidates(job, job.scores + task * job.boxes, candidates);
  int64_t* row = job.kept + task * job.most * 3;
  size_t kept = 0;
  for (size_t i = 0, sorted = 0; i < count && kept < job.most; ++i) {
    if (i == sorted) {
      // The best few are often enough, so sort only as far as needed.
      sorted += std::min(count - sorted, std::max(sorted, job.most) * 2);
      std::nth_element(candidates + i, candidates + sorted - 1, candidates + count, kBefore);
      std::sort(candidates + i, candidates + sorted, kBefore);
    }
    const Box box(job.corners + (batch * job.boxes + candidates[i].index) * 4);
    const auto suppresses = [&](const BoxBlock& b) { return b.suppresses(box, job.overlap); };
    if (std::any_of(blocks, blocks + divide_up(kept, kBlock), suppresses)) continue;
    if (kept % kBlock == 0) blocks[kept / kBlock] = {};
    blocks[kept / kBlock].set(kept % kBlock, box);
    ++kept;
    *row++ = static_cast<int64_t>(batch);
    *row++ = static_cast<int64_t>(task % job.classes);
    *row++ = static_cast<int64_t>(candidates[i].index);
  }
  if (kept < job.most) *row = -1;
}

}  // namespace

uint64_t scratch_bytes(const TopK& job) {
  return uint64_t{sizeof(Entry)} * candidate_capacity(job);
}

void top_k(const Context& context, const TopK& job) {
  const size_t bytes = bytes_of(job.type);
  const auto rank_rows = [&](size_t begin, size_t end, std::byte* scratch) {
    auto* const best = reinterpret_cast<Entry*>(scratch);
    for (size_t row = begin; row < end; ++row) {
      rank_row(job, row * job.length, best);
      const std::byte* from = static_cast<const std::byte*>(job.x) + row * job.length * bytes;
      std::byte* to = static_cast<std::byte*>(job.values) + row * job.k * bytes;
      for (size_t i = 0; i < job.k; ++i) {
        job.indices[row * job.k + i] = static_cast<int64_t>(best[i].index);
        std::memcpy(to + i * bytes, from + best[i].index * bytes, bytes);
      }
    }
  };
  context.parallel_ranges(job.rows, grain_in_rows(job.length), rank_rows);
}

uint64_t scratch_bytes(const Suppression& job) {
  return uint64_t{sizeof(Entry)} * job.boxes +
         uint64_t{sizeof(BoxBlock)} * divide_up(job.most, kBlock);
}

size_t suppress(const Context& context, const Suppression& job) {
  if (job.most == 0 || job.batches == 0 || job.classes == 0) return 0;
  const size_t tasks = job.batches * job.classes;
  context.parallel_for(
      tasks, [&](size_t task, std::byte* scratch) { suppress_class(job, task, scratch); });

  int64_t* end = job.kept;
  for (size_t task = 0; task < tasks; ++task) {
    const int64_t* row = job.kept + task * job.most * 3;
    for (size_t i = 0; i < job.most && *row >= 0; ++i, row += 3, end += 3) {
      std::memmove(end, row, 3 * sizeof(int64_t));
    }
  }
  std::fill(end, job.kept + tasks * job.most * 3, 0);
  return static_cast<size_t>(end - job.kept) / 3;
}

}  // namespace rt::kernels
