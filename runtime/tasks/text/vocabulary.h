#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rt::text {

/// Tokens and their ids, in both directions. It is a few flat arrays, because filling a map of
/// strings would be most of the time that a tokenizer takes to load.
class Vocabulary {
 public:
  /// Throws std::runtime_error for an id that is negative or absurdly large.
  void add(std::string_view token, int64_t id);

  std::optional<int32_t> find(std::string_view token) const;
  /// Throws std::runtime_error if the token is missing.
  int32_t at(std::string_view token) const;
  /// Empty if no token has the id.
  std::string_view token(int64_t id) const;
  size_t size() const { return entries_.size(); }
  /// The bytes of the longest token, and of the longest that starts with a given byte.
  size_t longest() const { return longest_; }
  size_t longest_from(char first) const { return longest_from_[static_cast<uint8_t>(first)]; }

 private:
  struct Entry {
    uint32_t start, size;
    int32_t id;
  };
  static constexpr uint32_t kNoEntry = UINT32_MAX;

  std::string_view text_of(const Entry& entry) const {
    return std::string_view(texts_).substr(entry.start, entry.size);
  }
  /// Where the token is in `table_`, or where it would go.
  size_t slot_of(std::string_view token) const;

  std::string texts_;
  std::vector<Entry> entries_;
  /// These two hold indices of entries.
  std::vector<uint32_t> by_id_;
  /// Open addressing: a power of two in size, and at most half full.
  std::vector<uint32_t> table_ = std::vector<uint32_t>(16, kNoEntry);
  size_t longest_ = 0;
  std::array<uint32_t, 256> longest_from_{};
};

/// A set of a vocabulary's ids.
class IdSet {
 public:
  void insert(int32_t id) {
    const auto index = static_cast<size_t>(id);
    if (index >= flags_.size()) flags_.resize(index + 1);
    flags_[index] = true;
  }
  bool contains(int64_t id) const {
    return static_cast<uint64_t>(id) < flags_.size() && flags_[static_cast<size_t>(id)];
  }

 private:
  std::vector<bool> flags_;
};

}  // namespace rt::text
