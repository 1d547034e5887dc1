#include "converter/writer/memory_plan.h"

#include <algorithm>

#include "converter/error.h"
#include "runtime/ops/table.h"

namespace rt::converter {
namespace {

class Planner {
 public:
  Planner(const Graph& graph, std::span<const Node* const> nodes)
      : end_(nodes.size()), last_use_(graph.value_count()), is_result_(graph.value_count()) {
    plan_.buffer_of.resize(graph.value_count());
    for (size_t step = 0; step < nodes.size(); ++step) {
      for (const Value input : nodes[step]->inputs) {
        if (input) last_use_[input.id()] = step;
      }
    }
    for (const Value result : graph.results()) {
      last_use_[result.id()] = end_;
      is_result_[result.id()] = true;
    }

    // Inputs and states keep their contents from run to run.
    for (const Port& port : graph.inputs) allocate(port.value, 0, end_);
    for (const State& state : graph.states) allocate(state.current, 0, end_);
    lasting_ = plan_.buffers.size();
    for (size_t step = 0; step < nodes.size(); ++step) visit(*nodes[step], step);
  }

  MemoryPlan finish() {
    plan_.lower_bound_bytes = peak_bytes(plan_.buffers);
    plan_.arena_bytes = place_buffers(plan_.buffers);
    return std::move(plan_);
  }

 private:
  static uint64_t capacity(Value value) {
    const int64_t elements = range_of(value.shape().elements()).max;
    if (elements < 0 || elements > ops::kMaxElements) {
      fail("a tensor of shape {} is too large; narrow its dimensions with --dim",
           to_string(value.shape()));
    }
    const uint64_t bytes = static_cast<uint64_t>(elements) * size_of(value.dtype());
    return round_up(bytes, alignment_for(bytes));
  }

  void allocate(Value value, size_t first, size_t last) {
    plan_.buffer_of[value.id()] = plan_.buffers.size();
    plan_.buffers.push_back({capacity(value), first, std::max(first, last)});
  }

  bool in_buffer(Value value, size_t buffer) const {
    return value && value.constant() == nullptr && plan_.buffer_of[value.id()] == buffer;
  }

  /// Whether the node's first output may take the bytes of `donor`.
  bool may_take_over(const Node& node, Value donor, size_t step) const {
    if (!donor || donor.constant() != nullptr) return false;
    const Value output = node.outputs[0];
    const size_t buffer = plan_.buffer_of[donor.id()];
    // A Reshape writes nothing, so its input may live on. But a result must not change when an
    // input or a state does.
    if (node.op == Op::Reshape) return buffer >= lasting_ || !is_result_[output.id()];
    const unsigned allowed = ops::find_operator(node.op)->in_place;
    if (allowed == 0 || plan_.buffers[buffer].last > step) return false;

    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const Value input = node.inputs[i];
      if (in_buffer(input, buffer) && (i >= 8 || ((allowed >> i) & 1) == 0 ||
                                       size_of(input.dtype()) != size_of(output.dtype()) ||
                                       input.shape().elements() != output.shape().elements())) {
        return false;
      }
    }
    return true;
  }

  void visit(const Node& node, size_t step) {
    const auto donor = std::ranges::find_if(
        node.inputs, [&](Value input) { return may_take_over(node, input, step); });
    for (const Value output : node.outputs) {
      if (output != node.outputs[0] || donor == node.inputs.end()) {
        allocate(output, step, last_use_[output.id()]);
        continue;
      }
      plan_.buffer_of[output.id()] = plan_.buffer_of[donor->id()];
      Buffer& buffer = plan_.buffers[plan_.buffer_of[output.id()]];
      buffer.bytes = std::max(buffer.bytes, capacity(output));
      buffer.last = std::max(buffer.last, last_use_[output.id()]);
    }
  }

  size_t end_;
  std::vector<size_t> last_use_;
  std::vector<bool> is_result_;
  /// How many of the first buffers hold inputs and states.
  size_t lasting_ = 0;
  MemoryPlan plan_;
};

}  // namespace

MemoryPlan plan_memory(const Graph& graph, std::span<const Node* const> nodes) {
  return Planner(graph, nodes).finish();
}

}  // namespace rt::converter
