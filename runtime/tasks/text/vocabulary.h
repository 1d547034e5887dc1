#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rt::text {

/// Tokens and their ids, in both directions. It is three flat arrays, because filling a map of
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
  /// The bytes of the longest token.
  size_t longest() const { return longest_; }

 private:
  struct Entry {
    uint32_t start = 0, size = 0;
    int32_t id = -1;
  };

  std::string_view text_of(const Entry& entry) const {
    return std::string_view(texts_).substr(entry.start, entry.size);
  }
  /// Where the token is in `table_`, or where it would go.
  size_t slot_of(std::string_view token) const;

  std::string texts_;
  std::vector<Entry> by_id_;
  /// Open addressing: a power of two in size, and at most half full.
  std::vector<Entry> table_ = std::vector<Entry>(16);
  size_t count_ = 0, longest_ = 0;
};

}  // namespace rt::text
