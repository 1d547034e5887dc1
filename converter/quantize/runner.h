#pragma once

#include <functional>
#include <vector>

#include "converter/quantize/samples.h"
#include "rt/session.h"

namespace rt::converter {

/// Runs a graph on the real runtime. The graph must outlive this.
class Runner {
 public:
  /// Is shown a value of the graph, and its elements in this run.
  using Watch = std::function<void(Value value, const TensorView& tensor)>;

  explicit Runner(const Graph& graph);

  /// Shows `watch` each input, and the first output of each node.
  /// State carries over from the last sample, but a decoder starts each with an empty cache.
  void run(
      const Sample& sample, const Watch& watch = [](Value, const TensorView&) {});
  /// Of all runs so far.
  uint64_t multiply_adds() const { return multiply_adds_; }
  TensorView output(size_t index) const { return session_.output(index); }

 private:
  const Graph& graph_;
  std::vector<const Node*> nodes_;
  std::vector<std::byte> file_;
  Model model_;
  Session session_;
  uint64_t multiply_adds_ = 0;
};

}  // namespace rt::converter
