#include <algorithm>
#include <map>
#include <utility>

#include "runtime/core/dimensions.h"
#include "runtime/core/ops/table.h"
#include "tests/fuzz/mutate_model.h"

namespace rt::test {
namespace {

using schema::SizeOp;

constexpr uint64_t kMaxWeightBytes = 1 << 20;

template <class T>
bool has_index(const std::vector<T>& list, int64_t index) {
  return index >= 0 && static_cast<size_t>(index) < list.size();
}

template <class Operand>
ops::Type type_of(const Operand& operand) {
  return {static_cast<DType>(operand.dtype), Sizes(operand.shape.begin(), operand.shape.end())};
}

template <class Operand>
bool is_valid(const Operand& operand) {
  return operand.dtype <= schema::DType::MAX && ops::check_limits(type_of(operand).shape).ok();
}

template <class Operand>
uint64_t bytes_of(const Operand& operand, schema::Layout layout) {
  return stored_bytes(static_cast<DType>(operand.dtype),
                      Shape(operand.shape.begin(), operand.shape.end()), layout);
}

uint64_t after_gap(uint64_t offset) { return offset / 16 * 16 + 48; }

/// The node's operands and sizes must exist.
class NodeSignature final : public ops::Signature {
 public:
  NodeSignature(const schema::GraphT& graph, const schema::NodeT& node)
      : graph_(graph), node_(node) {
    builder_.Finish(schema::Attributes::Pack(builder_, node.attributes.get()));
  }

  const schema::Attributes& attributes() const override {
    return *flatbuffers::GetRoot<schema::Attributes>(builder_.GetBufferPointer());
  }
  size_t input_count() const override { return node_.inputs.size(); }
  bool has(size_t index) const override {
    return index < input_count() && node_.inputs[index] >= 0;
  }
  ops::Type input(size_t index) const override {
    const size_t operand = node_.inputs[index], tensors = graph_.tensors.size();
    return operand < tensors ? type_of(*graph_.tensors[operand])
                             : type_of(*graph_.constants[operand - tensors]);
  }
  size_t size_count() const override { return node_.sizes.size(); }
  Size size(size_t index) const override { return graph_.expressions[node_.sizes[index]].value(); }

 private:
  const schema::GraphT& graph_;
  const schema::NodeT& node_;
  flatbuffers::FlatBufferBuilder builder_;
};

bool repair_expressions(schema::GraphT& graph) {
  for (schema::Expression& e : graph.expressions) {
    int64_t value = e.value();
    if (e.op() == SizeOp::Dimension) {
      if (!has_index(graph.dimensions, e.a())) return false;
      value = graph.dimensions[e.a()]->max;
    } else if (e.op() != SizeOp::Number) {
      value = combine(e, graph.expressions[e.a()].value(), graph.expressions[e.b()].value());
    }
    e = {value, e.a(), e.b(), e.op()};
  }
  return true;
}

/// A constant that has grown gets bytes of its neighbours, or of itself again.
bool repair_weights(ModelParts& parts) {
  const Bytes old = std::exchange(parts.weights, {});
  for (const auto& constant : parts.graph.constants) {
    const bool dense = constant->layout == schema::Layout::Dense;
    if (!is_valid(*constant) || (!dense && constant->shape.size() < 2)) return false;
    const uint64_t bytes = bytes_of(*constant, constant->layout);
    const size_t offset = after_gap(parts.weights.size());
    if (offset + bytes > kMaxWeightBytes) return false;
    parts.weights.resize(offset + bytes);
    const size_t from = std::min<uint64_t>(constant->offset, old.size());
    for (size_t done = 0; from < old.size() && done < bytes; done += old.size() - from) {
      std::memcpy(&parts.weights[offset + done], &old[from],
                  std::min<uint64_t>(old.size() - from, bytes - done));
    }
    constant->offset = offset;
  }
  return true;
}

bool repair_node(schema::GraphT& graph, const schema::NodeT& node) {
  const ops::Operator* op = ops::find_operator(node.op);
  const auto exists = [&](int32_t size) { return has_index(graph.expressions, size); };
  if (op == nullptr || !std::ranges::all_of(node.sizes, exists)) return false;
  NodeSignature signature(graph, node);
  if (!ops::infer(*op, signature).ok()) return false;
  if (signature.outputs().size() != node.outputs.size()) return false;
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    schema::TensorT& tensor = *graph.tensors[node.outputs[i]];
    tensor.dtype = static_cast<schema::DType>(signature.outputs()[i].dtype);
    tensor.shape.clear();
    for (const Size size : signature.outputs()[i].shape) tensor.shape.push_back(size.value());
  }
  return true;
}

void repair_port(schema::GraphT& graph, schema::PortT& port) {
  if (!has_index(graph.tensors, port.tensor)) return;
  const std::vector<int32_t>& shape = graph.tensors[port.tensor]->shape;
  port.shape.resize(shape.size(), -1);
  port.min_shape.resize(shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    int32_t& size = port.shape[axis];
    if (!has_index(graph.expressions, size) || graph.expressions[size].value() != shape[axis]) {
      size = static_cast<int32_t>(graph.expressions.size());
      graph.expressions.emplace_back(shape[axis], 0, 0, SizeOp::Number);
    }
    const schema::Expression& expression = graph.expressions[size];
    port.min_shape[axis] = expression.op() == SizeOp::Dimension
                               ? static_cast<int32_t>(graph.dimensions[expression.a()]->min)
                               : shape[axis];
  }
}

}  // namespace

void repair_model(ModelParts& parts) {
  schema::GraphT& graph = parts.graph;
  if (!repair_expressions(graph) || !repair_weights(parts)) return;
  for (const auto& input : graph.inputs) {
    std::vector<int32_t>& shape = graph.tensors[input->tensor]->shape;
    for (size_t axis = 0; axis < std::min(shape.size(), input->shape.size()); ++axis) {
      const schema::Expression& size = graph.expressions[input->shape[axis]];
      if (size.op() != SizeOp::Number) shape[axis] = static_cast<int32_t>(size.value());
    }
  }
  if (!std::ranges::all_of(graph.tensors, [](const auto& tensor) { return is_valid(*tensor); })) {
    return;
  }
  for (const auto& node : graph.nodes) {
    if (!repair_node(graph, *node)) return;
  }
  for (const auto& port : graph.inputs) repair_port(graph, *port);
  for (const auto& port : graph.outputs) repair_port(graph, *port);

  // An operator that worked in place still does, if its result has the same size.
  std::map<uint64_t, const schema::TensorT*> last_at;
  graph.arena_bytes = graph.tight_arena_bytes = 0;
  for (const auto& tensor : graph.tensors) {
    const schema::TensorT* before = std::exchange(last_at[tensor->offset], tensor.get());
    tensor->capacity = bytes_of(*tensor, schema::Layout::Dense);
    tensor->tight_offset = flatbuffers::nullopt;
    if (before != nullptr && before->capacity == tensor->capacity) {
      tensor->offset = before->offset;
    } else {
      tensor->offset = after_gap(graph.arena_bytes);
      graph.arena_bytes = tensor->offset + tensor->capacity;
    }
  }
}

}  // namespace rt::test
