// Buffers are placed one by one, each at the lowest offset that is free for its lifetime. The
// result depends on their order. The search starts with the largest first, and then keeps moving a
// buffer that sticks out above the lower bound to an earlier turn.
#include "converter/writer/arena.h"

#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

#include "schema/header.h"

namespace rt::converter {
namespace {

/// Bounds the search by a count of steps, not by a clock, so that a conversion repeats exactly.
constexpr size_t kSearchSteps = 4'000'000;
constexpr size_t kMaxAttempts = 2000;

using Order = std::vector<size_t>;

Order sorted_by(std::span<const Buffer> buffers, bool (*before)(const Buffer&, const Buffer&)) {
  Order order(buffers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order,
                           [&](size_t a, size_t b) { return before(buffers[a], buffers[b]); });
  return order;
}

/// For each buffer, those that are live with it.
std::vector<Order> find_conflicts(std::span<const Buffer> buffers) {
  std::vector<Order> conflicts(buffers.size());
  Order live;
  for (const size_t index :
       sorted_by(buffers, [](const Buffer&a, const Buffer&b) { return a.first < b.first; })) {
    std::erase_if(live, [&](size_t other) { return buffers[other].last < buffers[index].first; });
    for (const size_t other : live) conflicts[other].push_back(index);
    conflicts[index] = live;
    live.push_back(index);
  }
  return conflicts;
}

uint64_t place_in_order(std::span<Buffer> buffers, const std::vector<Order>& conflicts,
                        const Order& order) {
  std::vector<bool> placed(buffers.size());
  std::vector<std::pair<uint64_t, uint64_t>> taken;
  uint64_t end = 0;
  for (const size_t index : order) {
    taken.clear();
    for (const size_t other : conflicts[index]) {
      const Buffer& neighbour = buffers[other];
      if (placed[other]) taken.emplace_back(neighbour.offset, neighbour.offset + neighbour.bytes);
    }
    std::ranges::sort(taken);
    Buffer& buffer = buffers[index];
    buffer.offset = 0;
    for (const auto& [start, stop] : taken) {
      if (buffer.offset + buffer.bytes <= start) break;
      buffer.offset = std::max(buffer.offset, round_up(stop, alignment_for(buffer.bytes)));
    }
    placed[index] = true;
    end = std::max(end, buffer.offset + buffer.bytes);
  }
  return end;
}

}  // namespace

uint64_t alignment_for(uint64_t bytes) { return bytes >= 4096 ? 64 : schema::kTensorAlignment; }

uint64_t round_up(uint64_t bytes, uint64_t alignment) {
  return (bytes + alignment - 1) / alignment * alignment;
}

uint64_t peak_bytes(std::span<const Buffer> buffers) {
  std::vector<std::pair<size_t, int64_t>> changes;
  for (const Buffer& buffer : buffers) {
    changes.emplace_back(buffer.first, buffer.bytes);
    changes.emplace_back(buffer.last + 1, -static_cast<int64_t>(buffer.bytes));
  }
  std::ranges::sort(changes);
  int64_t live = 0;
  int64_t peak = 0;
  for (const auto& [step, change] : changes) peak = std::max(peak, live += change);
  return static_cast<uint64_t>(peak);
}

uint64_t place_buffers(std::span<Buffer> buffers) {
  const std::vector<Order> conflicts = find_conflicts(buffers);
  size_t steps = 1;
  for (const Order& list : conflicts) steps += 1 + list.size();
  const uint64_t bound = peak_bytes(buffers);
  const uint64_t good_enough = bound + bound / 200;

  Order order =
      sorted_by(buffers, [](const Buffer& a, const Buffer& b) { return a.bytes > b.bytes; });
  Order best = order;
  uint64_t best_end = UINT64_MAX;
  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp): the same plan every time
  for (size_t attempt = 0; attempt <= std::clamp<size_t>(kSearchSteps / steps, 4, kMaxAttempts);
       ++attempt) {
    if (const uint64_t end = place_in_order(buffers, conflicts, order); end < best_end) {
      best = order;
      best_end = end;
    }
    if (best_end <= good_enough) break;
    for (auto turn = order.begin() + 1; turn != order.end(); ++turn) {
      if (buffers[*turn].offset + buffers[*turn].bytes > good_enough && random() % 2 == 0) {
        const auto earlier = static_cast<ptrdiff_t>(random() % (turn - order.begin()));
        std::rotate(order.begin() + earlier, turn, turn + 1);
      }
    }
  }
  return place_in_order(buffers, conflicts, best);
}

}  // namespace rt::converter
