#pragma once

#include <algorithm>
#include <span>

namespace rt::image {

/// Keeps the best of the entries that it is offered, as many as fit in a buffer. `Better` must be a
/// strict order.
template <class Entry, class Better>
class Best {
 public:
  Best(std::span<Entry> buffer, Better better) : buffer_(buffer), better_(better) {}

  void offer(const Entry& entry) {
    // The entries form a heap with the worst on top.
    if (count_ == buffer_.size()) {
      if (count_ == 0 || !better_(entry, buffer_[0])) return;
      std::ranges::pop_heap(buffer_, better_);
      --count_;
    }
    buffer_[count_++] = entry;
    std::ranges::push_heap(buffer_.first(count_), better_);
  }

  /// Sorts them, the best first. Nothing may be offered after this.
  std::span<Entry> finish() {
    std::ranges::sort_heap(buffer_.first(count_), better_);
    return buffer_.first(count_);
  }

 private:
  std::span<Entry> buffer_;
  Better better_;
  size_t count_ = 0;
};

}  // namespace rt::image
