// Nothing in a file is trusted until it has passed these checks. They allocate nothing and, but for
// the hash, take time in proportion to the graph, not the weights.
#include <algorithm>

#include "runtime/core/base/error.h"
#include "runtime/core/base/float_mode.h"
#include "runtime/core/dimensions.h"
#include "runtime/core/file.h"
#include "runtime/core/hash.h"
#include "runtime/core/limits.h"
#include "runtime/core/loops.h"
#include "runtime/core/ops/rows.h"
#include "runtime/core/ops/table.h"
#include "runtime/core/step.h"

namespace rt {
namespace {

using ops::elements_of;

/// Whether `index` is one of `count`.
bool below(int64_t index, size_t count) {
  return index >= 0 && static_cast<uint64_t>(index) < count;
}

bool all_below(const flatbuffers::Vector<int32_t>* indices, size_t count) {
  return std::ranges::all_of(elements_of(indices), [&](int64_t i) { return below(i, count); });
}

/// Whether an aligned run of bytes lies within the first `limit`.
bool within(uint64_t offset, uint64_t bytes, uint64_t limit) {
  return offset % schema::kTensorAlignment == 0 && offset <= limit && bytes <= limit - offset;
}

Status damaged(const char* reason) {
  return error(Code::InvalidModel, "the file is damaged ({}); copy or convert it again", {reason});
}

Status verify_header(std::span<const std::byte> bytes) {
  RT_REQUIRE(reinterpret_cast<uintptr_t>(bytes.data()) % schema::kTensorAlignment == 0,
             "a model's bytes must be aligned to {}", schema::kTensorAlignment);
  const auto* header = reinterpret_cast<const schema::Header*>(bytes.data());
  if (bytes.size() < sizeof(schema::Header) || header->magic != schema::kMagic) {
    return error(Code::InvalidModel, "this is not an .rtm file; make one with convert");
  }
  const uint32_t newest = ops::has_format_2() ? schema::kFormatVersion : 1;
  if (header->format_version > newest) {
    return error(Code::Unsupported,
                 "the file has format version {}, and this librt reads up to {}; update librt",
                 {header->format_version, newest});
  }
  if (header->format_version == 0 || graph_count(bytes) - 1 >= schema::kMaxGraphs ||
      !within(header->weights_offset, header->weights_bytes, INT64_MAX) ||
      sizeof(schema::Header) + uint64_t{header->graph_bytes} > header->weights_offset) {
    return damaged("its header is malformed");
  }
  if (header->weights_offset + header->weights_bytes > bytes.size()) {
    return error(Code::InvalidModel, "the file ends after {} of its {} bytes; copy it again",
                 {bytes.size(), header->weights_offset + header->weights_bytes});
  }
  return {};
}

/// FlatBuffers follows the offsets in a list of tables before it checks where they lead, and on 32
/// bits they can wrap around. Only the root has such lists.
bool lists_point_forward(flatbuffers::Verifier& verifier, const uint8_t* graph) {
  using schema::Graph;
  if (verifier.VerifyOffset(0) == 0) return false;
  const auto& root = *flatbuffers::GetRoot<flatbuffers::Table>(graph);
  if (!root.VerifyTableStart(verifier)) return false;
  for (const auto field :
       {Graph::VT_DIMENSIONS, Graph::VT_TENSORS, Graph::VT_CONSTANTS, Graph::VT_NODES,
        Graph::VT_INPUTS, Graph::VT_OUTPUTS, Graph::VT_METADATA}) {
    if (!root.VerifyOffsetRequired(verifier, field)) return false;
    const auto* offsets = root.GetPointer<const flatbuffers::Vector<int32_t>*>(field);
    if (!verifier.VerifyVector(offsets)) return false;
    const size_t first = offsets->Data() - graph;
    for (size_t i = 0; i < offsets->size(); ++i) {
      if (verifier.VerifyOffset(first + i * sizeof(int32_t)) == 0) return false;
    }
  }
  return verifier.EndTable();
}

Status verify_structure(std::span<const std::byte> graph) {
  RT_REQUIRE(graph.size() < FLATBUFFERS_MAX_BUFFER_SIZE, "its graph is too large");
  // A table takes at least four bytes, unless a hostile file visits it many times.
  const auto* start = reinterpret_cast<const uint8_t*>(graph.data());
  flatbuffers::Verifier verifier(start, graph.size(), 8,
                                 static_cast<flatbuffers::uoffset_t>(graph.size() / 4));
  RT_REQUIRE(lists_point_forward(verifier, start) && schema::VerifyGraphBuffer(verifier),
             "its graph is malformed");
  // FlatBuffers does not check the alignment of a vector's elements.
  const schema::Graph& root = *schema::GetGraph(graph.data());
  const auto* expressions = root.expressions();
  RT_REQUIRE(
      expressions->size() == 0 ||
          reinterpret_cast<uintptr_t>(expressions->Data()) % alignof(schema::Expression) == 0,
      "its graph is misaligned");
  // Nodes that shared their lists could make a small file take long to check.
  uint64_t entries = 0;
  for (const schema::Node* node : *root.nodes()) {
    entries += uint64_t{node->inputs()->size()} + elements_of(node->sizes()).size();
  }
  RT_REQUIRE(entries <= graph.size(), "its graph is malformed");
  return {};
}

/// Whether an expression has its operands, and the value that follows from theirs.
bool is_sound(const File& file, size_t index) {
  const schema::Expression& expression = file.expression(index);
  const auto& dimensions = *file.graph().dimensions();
  const int32_t a = expression.a();
  const int32_t b = expression.b();
  if (expression.op() == schema::SizeOp::Number) return true;
  if (expression.op() == schema::SizeOp::Dimension) {
    return below(a, dimensions.size()) && expression.value() == dimensions.Get(a)->max();
  }
  return expression.op() <= schema::SizeOp::MAX && below(a, index) && below(b, index) &&
         expression.value() ==
             combine(expression, file.expression(a).value(), file.expression(b).value());
}

Status verify_sizes(const File& file) {
  const schema::Graph& graph = file.graph();
  for (const schema::Dimension* dimension : *graph.dimensions()) {
    RT_REQUIRE(0 <= dimension->min() && dimension->min() <= dimension->max() &&
                   dimension->max() <= ops::kMaxSize,
               "dimension '{}' has no valid range", text_of(dimension->name()));
  }
  for (size_t i = 0; i < graph.expressions()->size(); ++i) {
    RT_REQUIRE(is_sound(file, i), "size expression {} is malformed", i);
  }
  return {};
}

Status verify_type(schema::DType dtype, const flatbuffers::Vector<int32_t>* shape) {
  RT_REQUIRE(dtype <= schema::DType::MAX && shape->size() <= kMaxRank,
             "a tensor has no valid type");
  return ops::check_limits(Sizes(shape->data(), shape->data() + shape->size()));
}

Status verify_operands(const File& file, uint64_t weights_bytes) {
  const schema::Graph& graph = file.graph();
  RT_REQUIRE(graph.arena_bytes() <= INT64_MAX && graph.tight_arena_bytes() <= graph.arena_bytes(),
             "its graph is too large");
  for (size_t i = 0; i < file.tensor_count(); ++i) {
    const schema::Tensor& tensor = file.tensor(i);
    RT_TRY(verify_type(tensor.dtype(), tensor.shape()));
    RT_REQUIRE(
        within(tensor.offset(), tensor.capacity(), graph.arena_bytes()) &&
            within(offset_of(tensor, true), tensor.capacity(), arena_bytes_of(graph, true)) &&
            stored_bytes(file.dtype(i), file.largest_shape(i), schema::Layout::Dense) <=
                tensor.capacity(),
        "tensor {} does not fit the arena", i);
  }
  for (const schema::Constant* constant : *graph.constants()) {
    RT_TRY(verify_type(constant->dtype(), constant->shape()));
    if (constant->layout() > schema::Layout::MAX) {
      return error(Code::Unsupported, "the file has weights in a layout that needs a newer librt");
    }
    const Shape shape = shape_of(constant->shape());
    RT_REQUIRE(constant->layout() == schema::Layout::Dense || shape.rank() >= 2,
               "packed weights are no matrix");
    RT_REQUIRE(
        within(constant->offset(),
               stored_bytes(static_cast<DType>(constant->dtype()), shape, constant->layout()),
               weights_bytes),
        "a constant lies outside the weights");
  }
  return {};
}

bool names_cache(const File& file, int64_t operand) {
  // The states' tensors follow those of the model's inputs.
  const auto& states = *file.graph().states();
  const int64_t state = operand - file.graph().inputs()->size();
  return below(state, states.size()) && is_cache(*states.Get(state));
}

/// Whether an index names a tensor among the first `defined`, or a constant in the given layout. A
/// cache does not count, since only the operator that fills it knows which of its bytes are set.
bool is_readable(const File& file, int64_t operand, size_t defined, schema::Layout layout) {
  if (below(operand, defined)) {
    return layout == schema::Layout::Dense && !names_cache(file, operand);
  }
  return below(operand - static_cast<int64_t>(file.tensor_count()),
               file.graph().constants()->size()) &&
         file.constant(operand).layout() == layout;
}

/// Whether an input of a node is a cache that shares no byte with the others.
bool may_update(const File& file, std::span<const int32_t> inputs, size_t index) {
  if (!names_cache(file, inputs[index])) return false;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (i == index || !below(inputs[i], file.tensor_count())) continue;
    if (overlap(file.tensor(inputs[index]), file.tensor(inputs[i]))) return false;
  }
  return true;
}

/// An attribute that its operator does not read is from a writer that means something else by the
/// node. Writers of format 1 left harmless ones behind.
Status verify_attributes(const schema::Node& node) {
  const auto& table = *reinterpret_cast<const flatbuffers::Table*>(node.attributes());
  const auto end = flatbuffers::ReadScalar<flatbuffers::voffset_t>(table.GetVTable());
  for (flatbuffers::voffset_t field = schema::Attributes::VT_AXIS; field < end; field += 2) {
    if (table.CheckField(field) && !ops::row_of(node.op()).attributes.contains(field)) {
      return error(Code::Unsupported, "node '{}' has an attribute that needs a newer librt",
                   {text_of(node.name())});
    }
  }
  return {};
}

/// What only files from format 2 on can get wrong.
Status verify_format_2(const File& file, uint32_t version) {
  const size_t given = file.graph().inputs()->size() + file.graph().states()->size();
  for (const schema::Node* node : *file.graph().nodes()) {
    if (version > 1) RT_TRY(verify_attributes(*node));
    const std::span<const int32_t> inputs = elements_of(node->inputs());
    for (size_t i = 1; node->op() == schema::Op::Assign && i < inputs.size(); i += 2) {
      RT_REQUIRE(!below(inputs[i], given) && below(inputs[i], file.tensor_count()),
                 "node '{}' assigns to what is no variable", text_of(node->name()));
    }
  }
  return verify_loops(file);
}

Status verify_node(const RunFrame& frame, size_t index, size_t& defined) {
  const File& file = frame.file;
  const schema::Node& node = file.node(index);
  const ops::Operator* op = ops::find_operator(node.op());
  if (op == nullptr) {
    return error(
        Code::Unsupported, "node '{}' needs operator {} ({}), which this build lacks",
        {text_of(node.name()), static_cast<int>(node.op()), schema::EnumNameOp(node.op())});
  }
  const size_t operands = file.tensor_count() + file.graph().constants()->size();
  const std::span<const int32_t> inputs = elements_of(node.inputs());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const int32_t input = inputs[i];
    if (input == -1) continue;
    const bool packed = i == 1 && op->weight_layout != nullptr && below(input, operands);
    const schema::Layout layout =
        packed ? op->weight_layout(file.dtype(input), node.attributes()->bits())
               : schema::Layout::Dense;
    const bool updated = i < 8 && ((op->caches >> i) & 1) != 0;
    RT_REQUIRE(updated ? may_update(file, inputs, i) : is_readable(file, input, defined, layout),
               "node {} cannot read its input {}", index, i);
  }
  for (const int32_t output : *node.outputs()) {
    RT_REQUIRE(below(output, file.tensor_count()) && static_cast<size_t>(output) == defined++,
               "node {} writes a tensor out of turn", index);
  }
  RT_REQUIRE(all_below(node.sizes(), file.graph().expressions()->size()),
             "node {} uses a size that does not exist", index);
  RT_REQUIRE(node.op() != schema::Op::Trim ||
                 below(node.attributes()->dimension(), file.graph().dimensions()->size()),
             "node {} sets a dimension that does not exist", index);
  return Step(frame, index).resize();
}

Status verify_port(const File& file, const schema::Port& port, size_t defined) {
  const std::span<const int32_t> sizes = elements_of(port.shape());
  const std::span<const int32_t> least = elements_of(port.min_shape());
  bool valid = is_readable(file, port.tensor(), defined, schema::Layout::Dense);
  const Shape most = valid ? file.largest_shape(port.tensor()) : Shape();
  valid = valid && sizes.size() == most.rank() && least.size() == most.rank();
  for (size_t axis = 0; valid && axis < most.rank(); ++axis) {
    valid = below(sizes[axis], file.graph().expressions()->size()) &&
            file.expression(sizes[axis]).value() == most[axis] && least[axis] >= 0 &&
            least[axis] <= most[axis];
  }
  RT_REQUIRE(valid, "'{}' is malformed", text_of(port.name()));
  return {};
}

Status verify_flow(const File& file) {
  const schema::Graph& graph = file.graph();
  size_t defined = 0;
  const auto define = [&](int64_t tensor) {
    return below(tensor, file.tensor_count()) && static_cast<size_t>(tensor) == defined++;
  };
  for (const schema::Port* input : *graph.inputs()) {
    RT_REQUIRE(define(input->tensor()), "an input is out of turn");
    RT_TRY(verify_port(file, *input, defined));
  }
  for (const schema::State* state : *graph.states()) {
    RT_REQUIRE(define(state->current()), "a state is out of turn");
    RT_REQUIRE(state->context() == 0 || (state->context() > 0 && !is_cache(*state) &&
                                         file.dtype(state->current()) == DType::Int64 &&
                                         file.largest_shape(state->current()).rank() == 0),
               "the count of tokens is malformed");
  }
  const RunFrame frame = {file};
  for (size_t i = 0; i < file.node_count(); ++i) RT_TRY(verify_node(frame, i, defined));
  for (const schema::Port* output : *graph.outputs()) RT_TRY(verify_port(file, *output, defined));
  for (const schema::State* state : *graph.states()) {
    RT_REQUIRE(
        (is_cache(*state) || is_readable(file, state->next(), defined, schema::Layout::Dense)) &&
            file.dtype(state->next()) == file.dtype(state->current()) &&
            file.largest_shape(state->next()) == file.largest_shape(state->current()),
        "a state has no next value");
  }
  RT_REQUIRE(defined == file.tensor_count(), "a tensor gets no value");
  return {};
}

Status verify_graph(std::span<const std::byte> bytes, size_t index) {
  const auto& header = *reinterpret_cast<const schema::Header*>(bytes.data());
  RT_TRY(verify_structure(graph_bytes(bytes, index)));
  const File file(bytes, index);
  RT_TRY(verify_sizes(file));
  RT_TRY(verify_operands(file, header.weights_bytes));
  RT_TRY(verify_flow(file));
  return ops::has_format_2() ? verify_format_2(file, header.format_version) : Status();
}

}  // namespace

Status verify(std::span<const std::byte> bytes, const ModelOptions& options, bool on_threads) {
  const StandardFloatMode mode;
  RT_TRY(verify_header(bytes));
  // This comes first so that damage is not taken for something that this librt lacks.
  if (options.check_hash) RT_TRY(verify_hash(bytes, on_threads));
  for (size_t graph = 0; graph < graph_count(bytes); ++graph) {
    if (const Status status = verify_graph(bytes, graph); !status.ok()) {
      return status.code() == Code::Unsupported ? status : damaged(status.message());
    }
    const RunFrame frame = {File(bytes, graph)};
    RT_TRY(check_memory(frame.file.graph().arena_bytes(), options));
    uint64_t work = 0;
    if (options.max_work != 0) add_work(frame, 0, frame.file.node_count(), work);
    RT_TRY(check_work(work, options));
  }
  return {};
}

Status verify_hash(std::span<const std::byte> bytes, bool on_threads) {
  return hash_matches(bytes, on_threads) ? Status() : damaged("its hash does not match");
}

}  // namespace rt
