#include "converter/writer/memory_plan.h"

#include <algorithm>

#include "converter/error.h"
#include "runtime/core/ops/table.h"
#include "schema/header.h"

namespace rt::converter {
namespace {

uint64_t capacity(Value value) {
  const int64_t elements = range_of(value.shape().elements()).max;
  if (elements < 0 || elements > ops::kMaxElements) {
    fail("a tensor of shape {} is too large; narrow its dimensions with --dim",
         to_string(value.shape()));
  }
  const uint64_t bytes = static_cast<uint64_t>(elements) * size_of(value.dtype());
  return round_up(bytes, alignment_for(bytes));
}

class Planner {
 public:
  Planner(const Graph& graph, std::span<const Node* const> nodes)
      : graph_(graph),
        end_(nodes.size()),
        last_use_(graph.value_count()),
        is_result_(graph.value_count()),
        destinations_(graph.value_count()) {
    plan_.buffer_of.resize(graph.value_count());
    find_uses(nodes);
    for (const Value result : graph.results()) is_result_[result.id()] = true;

    // Inputs and states keep their contents from run to run.
    for (const Port& port : graph.inputs) {
      allocate(port.value, 0, end_);
      input_ends_.push_back(last_use_[port.value.id()]);
    }
    for (const State& state : graph.states) allocate(state.current, 0, end_);
    lasting_ = plan_.buffers.size();
    for (size_t step = 0; step < nodes.size(); ++step) visit(*nodes[step], step);
  }

  MemoryPlan finish(const SharedStates& shared) {
    // The buffers of the states follow those of the inputs.
    const auto buffer_of = [&](size_t state) {
      return &plan_.buffers[graph_.inputs.size() + state];
    };
    const size_t count = shared.offsets.empty() ? 0 : graph_.states.size();
    for (size_t i = 0; i < count; ++i) buffer_of(i)->bytes = 0;
    plan_.lower_bound_bytes = shared.bytes + peak_bytes(plan_.buffers);
    plan_.arena_bytes = shared.bytes + place_buffers(plan_.buffers);
    // The graphs of a file must agree on where their states are.
    if (shared.offsets.empty()) plan_tight_arena();
    for (Buffer& buffer : plan_.buffers) buffer.offset += shared.bytes;
    for (size_t i = 0; i < count; ++i) {
      const State& state = graph_.states[i];
      *buffer_of(i) = {capacity(state.current), 0, end_, shared.offsets.at(&state)};
    }
    return std::move(plan_);
  }

 private:
  void plan_tight_arena() {
    std::vector<Buffer> buffers = plan_.buffers;
    for (size_t i = 0; i < input_ends_.size(); ++i) buffers[i].last = input_ends_[i];
    // A second plan takes time, and room in the file.
    const uint64_t worthwhile = plan_.arena_bytes - plan_.arena_bytes / 32;
    if (peak_bytes(buffers) >= worthwhile) return;
    if (const uint64_t bytes = place_buffers(buffers); bytes < worthwhile) {
      plan_.tight_buffers = std::move(buffers);
      plan_.tight_arena_bytes = bytes;
    }
  }

  /// What a body reads from outside is needed in every trip, and so until the end of the body.
  void find_uses(std::span<const Node* const> nodes) {
    std::map<const Node*, size_t> ends;
    for (size_t step = 0; step < nodes.size(); ++step) {
      if (nodes[step]->op == Op::Assign) ends[nodes[step]->inputs[0].producer()] = step;
    }
    // The ends of the bodies that a step is in, from the outermost on.
    std::vector<size_t> open;
    // By the id of a value: how many bodies it was computed in, and where the innermost one ends.
    std::vector<std::pair<size_t, size_t>> homes(last_use_.size(), {0, end_});
    const auto use = [&](Value x, size_t step) {
      const auto [depth, end] = homes[x.id()];
      if (depth < open.size()) note_reader(x, *nodes[step]);
      if (step > end) {
        fail("a value leaves a branch or a loop without being one of its results");
      }
      last_use_[x.id()] = std::max(last_use_[x.id()], depth < open.size() ? open[depth] : step);
    };
    for (size_t step = 0; step < nodes.size(); ++step) {
      const Node& node = *nodes[step];
      for (const Value input : node.inputs) {
        if (input) use(input, step);
      }
      if (node.op == Op::Assign) {
        open.pop_back();
        for (size_t i = 1; i < node.inputs.size(); i += 2) {
          const Value next = node.inputs[i + 1];
          destinations_[next.id()] = node.inputs[i];
          if (const Node* copy = next.from(Op::Copy)) {
            destinations_[copy->inputs[0].id()] = node.inputs[i];
          }
        }
      }
      for (const Value y : node.outputs) {
        homes[y.id()] = {open.size(), open.empty() ? end_ : open.back()};
      }
      if (node.op == Op::Loop) open.push_back(ends.at(&node));
    }
    for (const Value result : graph_.results()) use(result, end_);
  }

  void note_reader(Value x, const Node& node) {
    const Node*& last = last_readers_[x.id()];
    // What reads the result of a Reshape may read the same bytes at any later step.
    if (node.op != Op::Assign && (last == nullptr || last->op != Op::Reshape)) last = &node;
  }

  void allocate(Value value, size_t first, size_t last) {
    plan_.buffer_of[value.id()] = plan_.buffers.size();
    plan_.buffers.push_back({capacity(value), first, std::max(first, last)});
  }

  bool in_buffer(Value value, size_t buffer) const {
    return value && value.constant() == nullptr && plan_.buffer_of[value.id()] == buffer;
  }

  /// Whether the node computes the next value of a variable, and is the last to read that. A
  /// stack of rows then grows in place, and is not copied in each trip.
  bool updates_variable(const Node& node, Value x) const {
    return destinations_[node.outputs[0].id()] == x && last_readers_[x.id()] == &node;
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
    if (allowed == 0) return false;
    // The Copy that hands such a value to the Assign has nothing left to move.
    if (node.op == Op::Copy && in_buffer(destinations_[donor.id()], buffer) &&
        destinations_[output.id()] == destinations_[donor.id()]) {
      return true;
    }
    if (plan_.buffers[buffer].last > step && !updates_variable(node, donor)) return false;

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
      if (const size_t index = plan_.buffer_of[output.id()]; index < input_ends_.size()) {
        input_ends_[index] = std::max({input_ends_[index], step, last_use_[output.id()]});
      }
    }
  }

  const Graph& graph_;
  /// By the id of a value: the last node that reads it in a body that it is not from.
  std::vector<const Node*> last_readers_ = std::vector<const Node*>(graph_.value_count());
  size_t end_;
  std::vector<size_t> last_use_;
  std::vector<bool> is_result_;
  /// By the id of a value, the variable that it is assigned to.
  std::vector<Value> destinations_;
  /// How many of the first buffers hold inputs and states.
  size_t lasting_ = 0;
  /// For each input, the last step that uses its buffer.
  std::vector<size_t> input_ends_;
  MemoryPlan plan_;
};

}  // namespace

SharedStates share_states(std::span<const Graph* const> graphs) {
  SharedStates shared;
  std::map<std::string_view, const State*> named;
  for (const Graph* graph : graphs.size() > 1 ? graphs : graphs.first(0)) {
    for (const State& state : graph->states) {
      const State* first =
          state.name.empty() ? &state : named.emplace(state.name, &state).first->second;
      if (first->current.type() != state.current.type()) {
        fail("the {} differs in type between signatures; keep one with --signature", state.name);
      }
      shared.offsets[&state] = first == &state ? shared.bytes : shared.offsets.at(first);
      if (first == &state)
        shared.bytes += round_up(capacity(state.current), schema::kWeightAlignment);
    }
  }
  return shared;
}

MemoryPlan plan_memory(const Graph& graph, std::span<const Node* const> nodes,
                       const SharedStates& shared) {
  return Planner(graph, nodes).finish(shared);
}

}  // namespace rt::converter
