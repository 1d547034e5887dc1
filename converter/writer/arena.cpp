// Buffers are placed one by one, each at the lowest offset that is free for its lifetime. The
// result depends on their order. The search starts with the largest first, and then keeps moving a
// buffer that sticks out above the lower bound to an earlier turn.
//
// That takes time for each pair of buffers that are live together. Where those are too many, the
// buffers are handed out in the order of their steps, as a heap would do it.
#include "converter/writer/arena.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <optional>
#include <random>
#include <vector>

#include "converter/writer/free_space.h"
#include "schema/header.h"

namespace rt::converter {
namespace {

/// Bounds the search by a count of steps, not by a clock, so that a conversion repeats exactly.
constexpr size_t kSearchSteps = 4'000'000;
constexpr size_t kMaxAttempts = 2000;
/// How many others a buffer may meet, on average, in a graph of any length.
constexpr size_t kAffordableConflicts = 64;

using Order = std::vector<size_t>;

Order sorted_by(std::span<const Buffer> buffers, bool (*before)(const Buffer&, const Buffer&)) {
  Order order(buffers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order,
                           [&](size_t a, size_t b) { return before(buffers[a], buffers[b]); });
  return order;
}

Order by_first_step(std::span<const Buffer> buffers) {
  return sorted_by(buffers, [](const Buffer& a, const Buffer& b) { return a.first < b.first; });
}

/// For each buffer, those that are live with it. Nothing if they are too many.
std::optional<std::vector<Order>> find_conflicts(std::span<const Buffer> buffers) {
  const size_t most = std::max(kSearchSteps, kAffordableConflicts * buffers.size());
  size_t count = 0;
  std::vector<Order> conflicts(buffers.size());
  Order live;
  for (const size_t index : by_first_step(buffers)) {
    std::erase_if(live, [&](size_t other) { return buffers[other].last < buffers[index].first; });
    count += 2 * live.size();
    if (count > most) return std::nullopt;
    for (const size_t other : live) conflicts[other].push_back(index);
    conflicts[index] = live;
    live.push_back(index);
  }
  return conflicts;
}

uint64_t place_by_step(std::span<Buffer> buffers) {
  const Order ending =
      sorted_by(buffers, [](const Buffer& a, const Buffer& b) { return a.last < b.last; });
  auto ended = ending.begin();
  FreeSpace space;
  uint64_t end = 0;
  for (const size_t index : by_first_step(buffers)) {
    Buffer& buffer = buffers[index];
    for (; buffers[*ended].last < buffer.first; ++ended) {
      space.give(buffers[*ended].offset, buffers[*ended].bytes);
    }
    buffer.offset = space.take(buffer.bytes, alignment_for(buffer.bytes));
    end = std::max(end, buffer.offset + buffer.bytes);
  }
  return end;
}

/// The list that comes of inserting each item i, in turn, at `places[i]` among those before it.
Order inserted(const Order& items, const Order& places) {
  // From the last on, an item takes the free slot of that number. A tree counts the taken slots.
  const size_t leaves = std::bit_ceil(items.size());
  std::vector<size_t> taken(2 * leaves);
  Order list(items.size());
  for (size_t i = items.size(); i-- > 0;) {
    size_t node = 1;
    for (size_t half = leaves / 2, skipped = places[i]; half > 0; half /= 2) {
      const size_t free_on_left = half - taken[2 * node];
      const bool right = skipped >= free_on_left;
      if (right) skipped -= free_on_left;
      node = 2 * node + (right ? 1 : 0);
      ++taken[node];
    }
    list[node - leaves] = items[i];
  }
  return list;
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
  const std::optional<std::vector<Order>> found = find_conflicts(buffers);
  if (!found) return place_by_step(buffers);
  const std::vector<Order>& conflicts = *found;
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
    Order turns(order.size());
    for (size_t turn = 1; turn < order.size(); ++turn) {
      const Buffer& buffer = buffers[order[turn]];
      const bool moves = buffer.offset + buffer.bytes > good_enough && random() % 2 == 0;
      turns[turn] = moves ? random() % turn : turn;
    }
    order = inserted(order, turns);
  }
  return place_in_order(buffers, conflicts, best);
}

}  // namespace rt::converter
