#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "converter/ir/graph.h"

namespace rt::converter {

/// Takes the next piece of a file. Its length is a multiple of 16.
using Sink = std::function<void(std::span<const std::byte>)>;

/// The constants of a file, in the order in which they are first used.
class WeightSection {
 public:
  /// The index of a constant in a layout. The constant must outlive this.
  size_t index_of(const Constant& constant, schema::Layout layout);

  /// From now on, constants with the same elements are stored once. One graph has no such twins.
  void merge_equal_constants() { merges_ = true; }

  const std::vector<schema::ConstantT>& entries() const { return entries_; }
  const Constant& source(size_t index) const { return *sources_[index]; }
  uint64_t bytes() const { return bytes_; }
  /// Of one entry, with the padding after it.
  uint64_t bytes(size_t index) const;
  /// Fills bytes(index), and then forgets the constant.
  void pack(size_t index, std::span<std::byte> out) const;
  /// Gives the sink bytes() in all. Each constant is packed in turn.
  void write(const Sink& sink) const;

 private:
  std::vector<schema::ConstantT> entries_;
  std::vector<const Constant*> sources_;
  std::map<std::pair<const Constant*, schema::Layout>, size_t> indices_;
  uint64_t bytes_ = 0;
  bool merges_ = false;
  std::multimap<size_t, size_t> by_content_;
};

}  // namespace rt::converter
