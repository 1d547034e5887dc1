#include "converter/writer/writer.h"

#include <algorithm>
#include <cstring>

#include "converter/error.h"
#include "converter/ir/traits.h"
#include "converter/writer/expressions.h"
#include "converter/writer/memory_plan.h"
#include "runtime/core/file.h"
#include "runtime/core/hash.h"
#include "runtime/core/ops/attention.h"
#include "runtime/core/ops/conv.h"
#include "runtime/core/ops/product.h"
#include "runtime/core/ops/recurrent.h"
#include "runtime/core/ops/rows.h"
#include "runtime/core/ops/table.h"
#include "schema/content_hash.h"

namespace rt::converter {
namespace {

/// FlatBuffers ends at 2 GiB. The limit on nodes leaves this much of that to names, lists of inputs
/// and metadata.
constexpr uint64_t kMaxListedBytes = uint64_t{1} << 30;

/// Linux caches a file in pieces as large as the writes that made it, and maps a large piece with
/// one fault. That saves a quarter of the first run of a decoder.
constexpr size_t kHugePageBytes = size_t{2} << 20;

void check_listed_bytes(const Graph& graph, std::span<const Node* const> nodes) {
  uint64_t bytes = 0;
  for (const Node* node : nodes) bytes += node->name.size() + node->inputs.size() * sizeof(int32_t);
  for (const auto& [key, value] : graph.metadata) bytes += key.size() + value.size();
  if (bytes > kMaxListedBytes) {
    fail("the model's names and metadata pass the limit of {} MiB; export it with shorter ones",
         kMaxListedBytes >> 20);
  }
}

/// Without those that the operator does not read, which a pass may have left from another one.
Attributes own_attributes(const Node& node) {
  using A = schema::Attributes;
  Attributes own = node.attributes;
  const auto drop = [&](unsigned field, auto Attributes::*member) {
    if (!ops::row_of(node.op).attributes.contains(field)) own.*member = Attributes().*member;
  };
  drop(A::VT_AXIS, &Attributes::axis);
  drop(A::VT_AXES, &Attributes::axes);
  drop(A::VT_DTYPE, &Attributes::dtype);
  drop(A::VT_UNARY, &Attributes::unary);
  drop(A::VT_BINARY, &Attributes::binary);
  drop(A::VT_REDUCTION, &Attributes::reduction);
  drop(A::VT_MIN, &Attributes::min);
  drop(A::VT_MAX, &Attributes::max);
  drop(A::VT_WINDOW, &Attributes::window);
  drop(A::VT_STRIDES, &Attributes::strides);
  drop(A::VT_DILATIONS, &Attributes::dilations);
  drop(A::VT_CEIL_MODE, &Attributes::ceil_mode);
  drop(A::VT_COUNT_PADDING, &Attributes::count_padding);
  drop(A::VT_LOGARITHM, &Attributes::logarithm);
  drop(A::VT_EPSILON, &Attributes::epsilon);
  drop(A::VT_CENTERED, &Attributes::centered);
  drop(A::VT_SCALE, &Attributes::scale);
  drop(A::VT_ZERO_MASKED_ROWS, &Attributes::zero_masked_rows);
  drop(A::VT_QUANTIZATION, &Attributes::quantization);
  drop(A::VT_DIVIDE, &Attributes::divide);
  drop(A::VT_COMBINE, &Attributes::combine);
  drop(A::VT_DIMENSION, &Attributes::dimension);
  drop(A::VT_CELL, &Attributes::cell);
  drop(A::VT_BLOCK, &Attributes::block);
  drop(A::VT_BITS, &Attributes::bits);
  drop(A::VT_CAUSAL, &Attributes::causal);
  drop(A::VT_SPAN, &Attributes::span);
  return own;
}

/// The first format version that has the node's operator in this form.
uint32_t first_format(const Node& node) {
  const bool has_gains = is_product(node.op) && node.input(ops::product::kGains);
  const bool resamples_integers = node.op == Op::Resample && !is_float(node.inputs[0].dtype());
  const bool dequantizes = is_product(node.op) && is_float(node.inputs[0].dtype()) &&
                           node.inputs[1].dtype() == DType::Int8;
  const bool attends_in_integers =
      node.op == Op::Attention && node.attributes.dtype == schema::DType::UInt8;
  const bool extends_cache = node.op == Op::Attention && node.input(ops::AttentionInput::Count) &&
                             (!node.attributes.causal || node.input(ops::AttentionInput::Mask));
  const bool clips_memory = node.op == Op::Recurrent && node.input(ops::recurrent::kMemoryClip);
  const bool is_toom_cook = node.op == Op::Conv && node.input(ops::conv::kInputTransform);
  const bool is_new = is_toom_cook || has_gains || resamples_integers || dequantizes ||
                      attends_in_integers || extends_cache || clips_memory ||
                      node.attributes.unary >= UnaryFunction::FastSilu;
  return is_new ? 2 : ops::row_of(node.op).format;
}

/// Takes bytes in pieces of any size, and passes them on in blocks of one size.
class Blocks {
 public:
  Blocks(size_t block_bytes, Sink sink) : block_bytes_(block_bytes), sink_(std::move(sink)) {}

  void add(std::span<const std::byte> piece) {
    while (!piece.empty()) {
      const std::span part = piece.first(std::min(piece.size(), block_bytes_ - block_.size()));
      block_.insert(block_.end(), part.begin(), part.end());
      piece = piece.subspan(part.size());
      if (block_.size() == block_bytes_) flush();
    }
  }

  /// Passes on a last block that is short.
  void flush() {
    if (!block_.empty()) sink_(block_);
    block_.clear();
  }

 private:
  size_t block_bytes_;
  Sink sink_;
  std::vector<std::byte> block_;
};

/// Builds the FlatBuffers graph. Operands are numbered on the way, tensors before constants.
class GraphWriter {
 public:
  GraphWriter(const Graph& graph, const SharedStates& shared, WeightSection& weights)
      : graph_(graph),
        weights_(weights),
        nodes_(graph.nodes()),
        plan_(plan_memory(graph, nodes_, shared)),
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
    for (const schema::ConstantT& entry : weights_.entries()) append(file_.constants, entry);
    file_.name = graph_.name;
    file_.expressions = expressions_.expressions();
    file_.arena_bytes = plan_.arena_bytes;
    file_.tight_arena_bytes = plan_.tight_arena_bytes;
    file_.arena_lower_bound_bytes = plan_.lower_bound_bytes;
    builder_.Finish(schema::Graph::Pack(builder_, &file_));
    return {builder_.GetBufferPointer(), builder_.GetSize()};
  }

  /// The lowest that has all of its operators.
  uint32_t format_version = 1;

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
    if (!plan_.tight_buffers.empty()) {
      const uint64_t offset = plan_.tight_buffers[plan_.buffer_of[value.id()]].offset;
      if (offset != tensor.offset) tensor.tight_offset = offset;
    }
    for (const Size size : value.shape()) {
      tensor.shape.push_back(static_cast<int32_t>(at_largest(size)));
    }
    append(file_.tensors, std::move(tensor));
  }

  int32_t operand(Value value, schema::Layout layout = schema::Layout::Dense) {
    if (!value) return -1;
    if (value.constant() == nullptr) return tensor_index_[value.id()];
    return static_cast<int32_t>(file_.tensors.size() +
                                weights_.index_of(*value.constant(), layout));
  }

  void add_node(const Node& node) {
    const auto weight_layout = ops::find_operator(node.op)->weight_layout;
    schema::NodeT written;
    written.op = node.op;
    written.name = node.name;
    written.attributes = std::make_unique<Attributes>(own_attributes(node));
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
    if (node.op == Op::Loop) open_loops_.push_back(file_.nodes.size());
    if (node.op == Op::Assign) {
      const size_t head = open_loops_.back();
      file_.nodes[head]->attributes->body = static_cast<int32_t>(file_.nodes.size() - head);
      open_loops_.pop_back();
    }
    format_version = std::max(format_version, first_format(node));
    append(file_.nodes, std::move(written));
  }

  std::unique_ptr<schema::PortT> describe(const Port& port) {
    schema::PortT written;
    written.name = port.name;
    written.tensor = operand(port.value);
    written.shape = expressions_.indices_of(port.value.shape());
    written.scale = port.scale;
    written.zero_point = port.zero_point;
    if (const auto& range = port.calibrated_range) {
      written.calibrated_range = std::make_unique<schema::ValueRange>(range->first, range->second);
    }
    for (const Size size : port.value.shape()) {
      written.min_shape.push_back(static_cast<int32_t>(std::max<int64_t>(range_of(size).min, 0)));
    }
    return std::make_unique<schema::PortT>(std::move(written));
  }

  const Graph& graph_;
  WeightSection& weights_;
  /// The indices of the Loop nodes whose Assign is still to come.
  std::vector<size_t> open_loops_;
  std::vector<const Node*> nodes_;
  MemoryPlan plan_;
  ExpressionTable expressions_;
  std::vector<int32_t> tensor_index_;
  schema::GraphT file_;
  flatbuffers::FlatBufferBuilder builder_;
};

}  // namespace

ModelFile::ModelFile(std::span<const Graph* const> graphs, WeightSection weights)
    : weights_(std::move(weights)) {
  if (graphs.size() > 1) {
    header_.format_version = 2;
    header_.more_graphs = static_cast<uint32_t>(graphs.size() - 1);
    weights_.merge_equal_constants();
  }
  const SharedStates shared = share_states(graphs);
  std::vector<uint8_t> flat;
  for (const Graph* graph : graphs) {
    GraphWriter writer(*graph, shared, weights_);
    const std::span<const uint8_t> own = writer.build();
    header_.format_version = std::max(header_.format_version, writer.format_version);
    const schema::GraphPrefix prefix = {static_cast<uint32_t>(own.size())};
    if (flat.empty()) {
      header_.graph_bytes = prefix.graph_bytes;
    } else {
      flat.resize(round_up(flat.size(), sizeof(prefix)) + sizeof(prefix));
      std::memcpy(&flat[flat.size() - sizeof(prefix)], &prefix, sizeof(prefix));
    }
    flat.insert(flat.end(), own.begin(), own.end());
  }
  header_.weights_offset = round_up(sizeof(header_) + flat.size(), schema::kWeightAlignment);
  header_.weights_bytes = weights_.bytes();

  outline_ = ZeroPages(header_.weights_offset + header_.weights_bytes);
  std::memcpy(outline_.bytes().data(), &header_, sizeof(header_));
  std::memcpy(outline_.bytes().data() + sizeof(header_), flat.data(), flat.size());

  if (const Status status = verify(outline(), {.check_hash = false}); !status.ok()) {
    fail("the model cannot run with every dimension at its maximum; check --dim and --shape. {}",
         status.message());
  }
}

schema::Header ModelFile::write_content(const Sink& sink) const {
  schema::Header header = header_;
  const kernels::KernelSet& set = kernels::best_kernel_set();
  size_t index = 0;
  Blocks body(kChecksumBlockBytes, [&](std::span<const std::byte> block) {
    header.body_hash = schema::content_hash(header.body_hash, block);
    header.body_checksum += block_checksum(set, index++, block);
    sink(block);
  });
  body.add(outline().first(header.weights_offset).subspan(sizeof(header)));
  weights_.write([&](std::span<const std::byte> piece) { body.add(piece); });
  body.flush();
  header.content_hash = schema::finish_hash(header.body_hash, header);
  return header;
}

void ModelFile::write(io::OutputFile& file) const {
  // The header holds a hash of all that follows, so a pipe costs a pass to learn it.
  schema::Header header = file.can_overwrite() ? header_ : write_content([](auto /*piece*/) {});
  const auto header_bytes = std::as_bytes(std::span(&header, 1));
  Blocks pages(kHugePageBytes, [&](std::span<const std::byte> page) { file.write(page); });
  pages.add(header_bytes);
  header = write_content([&](std::span<const std::byte> piece) { pages.add(piece); });
  pages.flush();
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
