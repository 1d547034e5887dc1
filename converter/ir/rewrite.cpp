#include "converter/ir/rewrite.h"

#include <utility>

#include "converter/error.h"
#include "converter/ir/new_input.h"
#include "converter/limits.h"

namespace rt::converter {
namespace {

uint64_t constant_bytes(const std::vector<const Node*>& nodes, size_t value_count) {
  std::vector<bool> counted(value_count);
  uint64_t bytes = 0;
  for (const Node* node : nodes) {
    for (const Value input : node->inputs) {
      if (!input || input.constant() == nullptr || counted[input.id()]) continue;
      counted[input.id()] = true;
      bytes += input.constant()->elements() * size_of(input.dtype());
    }
  }
  return bytes;
}

}  // namespace

class Rewriter {
 public:
  explicit Rewriter(const Graph& old)
      : old_(old),
        old_uses_(count_uses(old)),
        graph_(std::make_unique<Graph>(old.algebra())),
        copies_(old.value_count()) {}

  /// Inputs go in order. run() copies those that are left.
  void copy_input(Port port) {
    const Value old = std::exchange(port.value, graph_->placeholder(port.value.type()));
    bind(old, port.value);
    graph_->inputs.push_back(std::move(port));
  }
  void replace_input(const Port& port, const Type& type, const std::function<Value(Value)>& adapt) {
    bind(port.value, adapt(graph_->add_input(port.name, type)));
  }

  std::unique_ptr<Graph> run(const Rule& rule) {
    while (graph_->inputs.size() < old_.inputs.size()) {
      copy_input(old_.inputs[graph_->inputs.size()]);
    }
    for (const State& state : old_.states) {
      bind(state.current, graph_->placeholder(state.current.type()));
    }
    {
      const std::vector<const Node*> nodes = old_.nodes();
      const Budget budget(constant_bytes(nodes, old_.value_count()));
      for (const Node* node : nodes) visit(*node, rule);
    }

    graph_->name = old_.name;
    graph_->outputs = old_.outputs;
    graph_->metadata = old_.metadata;
    for (Port& port : graph_->outputs) port.value = copy_of(port.value);
    for (const State& state : old_.states) {
      graph_->states.push_back(
          {copy_of(state.current), copy_of(state.next), state.context, state.name});
    }
    return std::move(graph_);
  }

  bool changed = false;

 private:
  void bind(Value old, Value copy, size_t extra_uses = 0) {
    copies_[old.id()] = copy;
    sweep_.uses_.resize(graph_->value_count());
    sweep_.uses_[copy.id()] += old_uses_[old.id()] + extra_uses;
  }

  Value copy_of(Value old) {
    if (!old) return {};
    if (!copies_[old.id()]) bind(old, graph_->constant(old.shared_constant()));
    return copies_[old.id()];
  }

  void visit(const Node& old, const Rule& rule) {
    Node draft = old;
    for (Value& input : draft.inputs) input = copy_of(input);
    graph_->origin = old.name;
    const size_t first_new = graph_->value_count();
    std::vector<Value> outputs = graph_->add_node(draft);

    // Where the copy gave way to something simpler, the uses of that are only known next sweep.
    const Node* node = outputs[0].producer();
    const bool verbatim = node != nullptr && node->op == old.op && node->inputs == draft.inputs;
    changed = changed || !verbatim || outputs[0].id() < first_new;
    if (verbatim && outputs.size() == 1) {
      sweep_.original_ = &old;
      if (const Value better = rule(*node, sweep_); better && better != outputs[0]) {
        outputs[0] = better;
        changed = true;
      }
    }
    for (size_t i = 0; i < outputs.size(); ++i) bind(old.outputs[i], outputs[i], verbatim ? 0 : 1);
  }

  const Graph& old_;
  std::vector<size_t> old_uses_;
  std::unique_ptr<Graph> graph_;
  std::vector<Value> copies_;
  Sweep sweep_;
};

std::unique_ptr<Graph> rewritten(const Graph& graph, const Rule& rule) {
  return Rewriter(graph).run(rule);
}

std::unique_ptr<Graph> with_new_input(const Graph& graph, size_t index, const Type& type,
                                      const std::function<Value(Value)>& adapt) {
  Rewriter rewriter(graph);
  for (size_t i = 0; i < index; ++i) rewriter.copy_input(graph.inputs[i]);
  rewriter.replace_input(graph.inputs[index], type, adapt);
  return rewriter.run([](const Node&, const Sweep&) { return Value(); });
}

bool rewrite(std::unique_ptr<Graph>& graph, const Rule& rule) {
  Rewriter rewriter(*graph);
  graph = rewriter.run(rule);
  return rewriter.changed;
}

bool rewrite_fully(std::unique_ptr<Graph>& graph, const Rule& rule) {
  // The graph is right after every sweep, so stopping early can only cost speed.
  constexpr int kMaxSweeps = 16;
  int sweeps = 0;
  while (sweeps < kMaxSweeps && rewrite(graph, rule)) ++sweeps;
  return sweeps > 0;
}

std::vector<size_t> count_uses(const Graph& graph) {
  std::vector<size_t> uses(graph.value_count());
  for (const Value result : graph.results()) ++uses[result.id()];
  std::vector<int> depths(graph.value_count());
  int depth = 0;
  for (const Node* node : graph.nodes()) {
    for (const Value input : node->inputs) {
      if (input)
        uses[input.id()] += input.producer() != nullptr && depths[input.id()] < depth ? 2 : 1;
    }
    depth += node->op == Op::Loop ? 1 : node->op == Op::Assign ? -1 : 0;
    for (const Value output : node->outputs) depths[output.id()] = depth;
  }
  return uses;
}

Value with_inputs(const Node& node, std::vector<Value> inputs) {
  Node copy = node;
  copy.inputs = std::move(inputs);
  return node.outputs.front().graph().add(std::move(copy));
}

}  // namespace rt::converter
