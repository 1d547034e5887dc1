#include "converter/writer/writer.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "converter/error.h"
#include "converter/writer/expressions.h"
#include "converter/writer/memory_plan.h"
#include "runtime/core/file.h"
#include "runtime/ops/table.h"
#include "schema/content_hash.h"

namespace rt::converter {
namespace {

/// FlatBuffers ends at 2 GiB. The limit on nodes leaves this much of that to names, lists of inputs
/// and metadata.
constexpr uint64_t kMaxListedBytes = uint64_t{1} << 30;

void check_listed_bytes(const Graph& graph, std::span<const Node* const> nodes) {
  uint64_t bytes = 0;
  for (const Node* node : nodes) bytes += node->name.size() + node->inputs.size() * sizeof(int32_t);
  for (const auto& [key, value] : graph.metadata) bytes += key.size() + value.size();
  if (bytes > kMaxListedBytes) {
    fail("the model's names and metadata pass the limit of {} MiB; export it with shorter ones",
         kMaxListedBytes >> 20);
  }
}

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
    check_listed_bytes(graph_, nodes_);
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
    for (const auto& [key, value] : graph_.metadata) {
      append(file_.metadata, {.key = key, .value = value});
    }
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
    for (const Size size : value.shape()) {
      tensor.shape.push_back(static_cast<int32_t>(at_largest(size)));
    }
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

ModelFile::ModelFile(const Graph& graph) {
  GraphWriter writer(graph);
  const std::span<const uint8_t> flat = writer.build();
  weights_ = std::move(writer.weights);
  header_ = {.graph_bytes = static_cast<uint32_t>(flat.size()),
             .weights_offset = round_up(sizeof(header_) + flat.size(), schema::kWeightAlignment),
             .weights_bytes = weights_.bytes()};

  const size_t size = header_.weights_offset + header_.weights_bytes;
  void* const zeros = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (zeros == MAP_FAILED) throw std::bad_alloc();
  outline_ = {static_cast<std::byte*>(zeros), Unmap{size}};
  std::memcpy(outline_.get(), &header_, sizeof(header_));
  std::memcpy(outline_.get() + sizeof(header_), flat.data(), flat.size());

  if (const Status status = verify(outline()); !status.ok()) {
    fail("the model cannot run with every dimension at its maximum; check --dim and --shape. {}",
         status.message());
  }
}

void ModelFile::Unmap::operator()(std::byte* start) const { munmap(start, bytes); }

schema::Header ModelFile::write_content(const Sink& sink) const {
  schema::Header header = header_;
  const Sink hashed = [&](std::span<const std::byte> piece) {
    header.content_hash = schema::content_hash(header.content_hash, piece);
    sink(piece);
  };
  hashed(outline().first(header.weights_offset).subspan(sizeof(header)));
  weights_.write(hashed);
  header.content_hash = schema::finish_hash(header.content_hash, header);
  return header;
}

void ModelFile::write(io::OutputFile& file) const {
  // The header holds a hash of all that follows, so a pipe costs a pass to learn it.
  schema::Header header = file.can_overwrite() ? header_ : write_content([](auto /*piece*/) {});
  const auto header_bytes = std::as_bytes(std::span(&header, 1));
  file.write(header_bytes);
  header = write_content([&](std::span<const std::byte> piece) { file.write(piece); });
  if (file.can_overwrite()) file.overwrite_start(header_bytes);
}

std::vector<std::byte> ModelFile::bytes() const {
  std::vector<std::byte> file(outline().size());
  std::byte* next = file.data() + sizeof(header_);
  const schema::Header header = write_content(
      [&](std::span<const std::byte> piece) { next = std::ranges::copy(piece, next).out; });
  std::memcpy(file.data(), &header, sizeof(header));
  return file;
}

}  // namespace rt::converter
