#pragma once

#include <map>
#include <span>
#include <vector>

#include "converter/ir/graph.h"

namespace rt::converter {

/// The constants of a file, in the order in which they are first used.
class WeightSection {
 public:
  /// The index of a constant in a layout. The constant must outlive this.
  size_t index_of(const Constant& constant, schema::Layout layout);

  const std::vector<schema::ConstantT>& entries() const { return entries_; }
  uint64_t bytes() const { return bytes_; }
  /// Packs every constant into `section`, which has bytes() zeros.
  void write(std::span<std::byte> section) const;

 private:
  std::vector<schema::ConstantT> entries_;
  std::vector<const Constant*> sources_;
  std::map<std::pair<const Constant*, schema::Layout>, size_t> indices_;
  uint64_t bytes_ = 0;
};

}  // namespace rt::converter
