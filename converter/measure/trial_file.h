// A search runs hundreds of graphs that differ in one layer, and writing all weights anew for each
// would take longer than running it. So the weights of the float graph keep their places in one
// image of a file, and only what is new is written beside them.
//
// A weight is packed just before it is first read. That lets a model which does not fit in memory
// as floats pass through one layer at a time.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "converter/writer/writer.h"

namespace rt::converter {

class TrialFile {
 public:
  /// The graph, whose constants keep their places, must outlive this.
  explicit TrialFile(const Graph& graph);

  /// The file of a graph, without its hash and its weights. It is valid until the next call.
  std::span<const std::byte> lay_out(const Graph& graph);
  /// Packs the constants among these operands. If memory is short, they last until the next call.
  void fetch(std::span<const Value> operands);

 private:
  WeightSection shared_, weights_;
  /// Of the present graph, by their constants.
  std::multimap<const Constant*, size_t> entries_;
  std::vector<bool> packed_;
  /// The entries that were packed past the limit on memory.
  std::vector<size_t> passing_;
  /// Room for the header and the graph, and from `start_` on for the weights.
  ZeroPages pages_;
  size_t start_ = 0;
};

}  // namespace rt::converter
