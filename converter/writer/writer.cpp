#include "converter/writer/writer.h"

#include <algorithm>
#include <cstring>

#include "converter/error.h"
#include "converter/writer/expressions.h"
#include "converter/writer/memory_plan.h"
#include "converter/writer/weights.h"
#include "runtime/core/file.h"
#include "runtime/ops/table.h"
#include "schema/content_hash.h"

namespace rt::converter {
namespace {

/// Builds the FlatBuffers graph. Operands are numbered on the way, tensors before constants.
class GraphWriter {
 public:
  explicit GraphWriter(const Graph& graph)
      : graph_(graph),
        nodes_(graph.nodes()),
        plan_(plan_memory(graph, nodes_)),
        expressions_(*graph.algebra()),
        tensor_index_(graph.value_count()) {}

  std::span<const uint8_t> build() {
    for (const Port& port : graph_.inputs) add_tensor(port.value);
    for (const State& state : graph_.states) add_tensor(state.current);
    for (const Node* node : nodes_) {
      for (const Value output : node->outputs) add_tensor(output);
    }
    for (const Node* node : nodes_) add_node(*node);
    for (const Port& port : graph_.inputs) file_.inputs.push_back(describe(port));
    for (const Port& port : graph_.outputs) file_.outputs.push_back(describe(port));
    for (const State& state : graph_.states) {
      file_.states.emplace_back(operand(state.current), operand(state.next), state.context);
    }
    for (const auto& [name, range] : graph_.algebra()->dimensions()) {
      append(file_.dimensions, {.name = name, .min = range.min, .max = range.max});
    }
    for (const auto& [key, value] : graph_.metadata)
      append(file_.metadata, {.key = key, .value = value});
    for (const schema::ConstantT& entry : weights.entries()) append(file_.constants, entry);
    file_.expressions = expressions_.expressions();
    file_.arena_bytes = plan_.arena_bytes;
    file_.arena_lower_bound_bytes = plan_.lower_bound_bytes;
    builder_.Finish(schema::Graph::Pack(builder_, &file_));
    return {builder_.GetBufferPointer(), builder_.GetSize()};
  }

  WeightSection weights;

 private:
  template <class T>
  static void append(std::vector<std::unique_ptr<T>>& list, T entry) {
    list.push_back(std::make_unique<T>(std::move(entry)));
  }

  void add_tensor(Value value) {
    tensor_index_[value.id()] = static_cast<int32_t>(file_.tensors.size());
    schema::TensorT tensor = {.dtype = static_cast<schema::DType>(value.dtype()),
                              .offset = plan_[value].offset,
                              .capacity = plan_[value].bytes};
    for (const Size size : value.shape())
      tensor.shape.push_back(static_cast<int32_t>(at_largest(size)));
    append(file_.tensors, std::move(tensor));
  }

  int32_t operand(Value value, schema::Layout layout = schema::Layout::Dense) {
    if (!value) return -1;
    if (value.constant() == nullptr) return tensor_index_[value.id()];
    return static_cast<int32_t>(file_.tensors.size() + weights.index_of(*value.constant(), layout));
  }

  void add_node(const Node& node) {
    const auto weight_layout = ops::find_operator(node.op)->weight_layout;
    schema::NodeT written;
    written.op = node.op;
    written.name = node.name;
    written.attributes = std::make_unique<Attributes>(node.attributes);
    written.sizes = expressions_.indices_of(node.sizes);
    for (const Value input : node.inputs) {
      const bool packed = written.inputs.size() == 1 && weight_layout != nullptr;
      if (packed && input.constant() == nullptr) {
        fail("node '{}': its weights must be constant; give them values with --fix", node.name);
      }
      written.inputs.push_back(
          operand(input, packed ? weight_layout(input.dtype(), node.attributes.bits)
                                : schema::Layout::Dense));
    }
    for (const Value output : node.outputs) written.outputs.push_back(operand(output));
    append(file_.nodes, std::move(written));
  }

  std::unique_ptr<schema::PortT> describe(const Port& port) {
    schema::PortT written = {.name = port.name,
                             .tensor = operand(port.value),
                             .shape = expressions_.indices_of(port.value.shape()),
                             .scale = port.scale,
                             .zero_point = port.zero_point};
    for (const Size size : port.value.shape()) {
      written.min_shape.push_back(static_cast<int32_t>(std::max<int64_t>(range_of(size).min, 0)));
    }
    return std::make_unique<schema::PortT>(std::move(written));
  }

  const Graph& graph_;
  std::vector<const Node*> nodes_;
  MemoryPlan plan_;
  ExpressionTable expressions_;
  std::vector<int32_t> tensor_index_;
  schema::GraphT file_;
  flatbuffers::FlatBufferBuilder builder_;
};

}  // namespace

std::vector<std::byte> write_model(const Graph& graph) {
  GraphWriter writer(graph);
  const std::span<const uint8_t> flat = writer.build();
  schema::Header header = {
      .graph_bytes = static_cast<uint32_t>(flat.size()),
      .weights_offset = round_up(sizeof(schema::Header) + flat.size(), schema::kWeightAlignment),
      .weights_bytes = writer.weights.bytes()};

  std::vector<std::byte> bytes(header.weights_offset + header.weights_bytes);
  std::memcpy(&bytes[sizeof(header)], flat.data(), flat.size());
  writer.weights.write(std::span(bytes).subspan(header.weights_offset));
  header.content_hash = schema::content_hash(0, std::span(bytes).subspan(sizeof(header)));
  std::memcpy(bytes.data(), &header, sizeof(header));

  if (const Status status = verify(bytes); !status.ok()) {
    fail("the model cannot run with every dimension at its maximum; check --dim and --shape. {}",
         status.message());
  }
  return bytes;
}

}  // namespace rt::converter
