// A pass is a rule. The graph is copied node by node, and the rule sees each copy as it is made,
// with its inputs already rewritten, so one sweep can grow a fusion along a whole chain.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "converter/ir/graph.h"

namespace rt::converter {

/// What a rule may know besides the node that it is shown.
class Sweep {
 public:
  /// Whether just one operand or result refers to the value, so that fusing its producer into that
  /// user repeats no work. It may err toward false.
  bool used_once(Value value) const { return value.id() >= uses_.size() || uses_[value.id()] <= 1; }
  /// The producer, if its operator is `op` and the value is used once.
  const Node* sole(Value value, Op op) const {
    return value.from(op) != nullptr && used_once(value) ? value.producer() : nullptr;
  }
  /// The node of the old graph that has just been copied.
  const Node& original() const { return *original_; }

 private:
  friend class Rewriter;
  std::vector<size_t> uses_;
  const Node* original_ = nullptr;
};

/// Is shown a node that has one output. Gives a value of the same type to take that output's place,
/// or an absent one to keep it.
using Rule = std::function<Value(const Node& node, const Sweep& sweep)>;

/// One sweep, which leaves the graph itself as it is.
std::unique_ptr<Graph> rewritten(const Graph& graph, const Rule& rule);

/// One sweep. Tells whether it changed anything.
bool rewrite(std::unique_ptr<Graph>& graph, const Rule& rule);

/// Sweeps until nothing changes, and tells whether anything did.
bool rewrite_fully(std::unique_ptr<Graph>& graph, const Rule& rule);

/// For each value, by id, how many operands and results refer to it. A use in a loop of a value
/// from outside counts twice, so that no work is fused into the loop.
std::vector<size_t> count_uses(const Graph& graph);

/// Adds a copy of the node that has other inputs.
Value with_inputs(const Node& node, std::vector<Value> inputs);

}  // namespace rt::converter
