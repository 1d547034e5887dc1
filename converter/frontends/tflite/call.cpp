#include "converter/frontends/tflite/call.h"

#include "converter/frontends/inputs.h"
#include "converter/frontends/node_error.h"
#include "converter/frontends/parameters.h"
#include "converter/frontends/tflite/blocks.h"
#include "converter/frontends/tflite/operators.h"
#include "converter/limits.h"
#include "converter/lower/quantization.h"

namespace rt::converter::tflite {
namespace {

template <class T>
Value vector_of(Graph& graph, const std::vector<T>& values) {
  return values.empty() ? Value() : graph.constant(Constant({std::ssize(values)}, values));
}

void lower_node(Scope& scope, const SourceNode& node) {
  const std::string& kind = scope.context.model.operator_name(node);
  const std::string name = node_name(scope.subgraph, node);
  scope.context.graph.origin = name;
  try {
    Budget::spend_nodes();
    Budget::spend_steps(name.size() + node.inputs.size() + node.custom_options.size());
    const Operator& op = *find_operator(kind);
    require_known_version("its version", scope.context.model.operator_version(node), op.newest);
    const Call call(scope, node);
    const Values results = op.lower(call);
    call.refuse_unread(op.inert);
    if (!results.empty() && results.size() != node.outputs.size()) {
      fail("it gives {} outputs, not {}", results.size(), node.outputs.size());
    }
    for (size_t i = 0; i < results.size(); ++i) {
      const int index = node.outputs[i];
      scope.values[index] = to_stored(*scope.subgraph.tensors[index], results[i]);
    }
  } catch (const NodeError&) {
    throw;
  } catch (const Error& error) {
    throw NodeError(fmt::format("{} at node '{}': {}", kind, name, with_remedy(error)));
  }
}

}  // namespace

Values lower_subgraph(Context& context, int index, const Values& arguments) {
  if (index < 0 || index >= std::ssize(context.model.subgraphs())) {
    fail("subgraph {} does not exist", index);
  }
  const Nesting nesting("subgraphs");
  const Subgraph& subgraph = context.model.subgraphs()[index];
  if (arguments.size() != subgraph.inputs.size()) {
    fail("subgraph {} takes {} inputs, not {}", index, subgraph.inputs.size(), arguments.size());
  }
  Budget::require_memory(subgraph.tensors.size() + subgraph.outputs.size(), sizeof(Value));
  Scope scope = {context, subgraph, Values(subgraph.tensors.size())};
  for (size_t i = 0; i < arguments.size(); ++i) scope.values[subgraph.inputs[i]] = arguments[i];
  for (const auto& node : subgraph.operators) lower_node(scope, *node);
  Values results;
  for (const int output : subgraph.outputs) results.push_back(scope.stored(output));
  return results;
}

Value Scope::stored(int tensor) {
  if (values[tensor]) return values[tensor];
  const Tensor& source = *subgraph.tensors[tensor];
  if (!context.model.is_constant(source)) fail("nothing gives '{}' a value", source.name);
  Value& constant = context.constants[&source];
  if (constant) return constant;
  constant = blocks_of(source) != nullptr
                 ? dequantize_blocks(context.graph, context.model, subgraph, source)
                 : context.graph.constant(context.model.elements(source));
  return constant;
}

Value real_numbers(const Tensor& tensor, Value stored) {
  if (!is_quantized(tensor)) return stored;
  const auto& parameters = *tensor.quantization;
  // Some writers give a bias the axis of its weights.
  const int axis = stored.rank() == 1 ? 0 : parameters.quantized_dimension;
  return lower::dequantize_linear(stored, vector_of(stored.graph(), parameters.scale),
                                  vector_of(stored.graph(), parameters.zero_point), axis);
}

Value to_stored(const Tensor& tensor, Value y) {
  if (tensor.type == file::TensorType::COMPLEX64) return y;
  const DType dtype = computed_type(dtype_of(tensor));
  if (!is_quantized(tensor) || !is_float(y.dtype())) return cast(y, dtype);
  const auto& parameters = *tensor.quantization;
  return lower::quantize_linear(y, vector_of(y.graph(), parameters.scale),
                                vector_of(y.graph(), parameters.zero_point), {dtype},
                                parameters.quantized_dimension);
}

Type declared_type(const Tensor& tensor) {
  return {computed_type(dtype_of(tensor)), shape_from({tensor.shape.begin(), tensor.shape.end()})};
}

void Call::note_fields(const flatbuffers::TypeTable& table) const {
  for (const char* name : std::span(table.names, table.num_elems)) reads_.note(name);
}

void Call::refuse_unread(Inert inert) const {
  for (const std::string& name : context().model.given_options(node_)) {
    reads_.require("option", name, inert);
  }
}

int Call::tensor_index(size_t index) const {
  if (!has(index)) fail("input {} is missing", index);
  return node_.inputs[index];
}

int Call::output_index() const {
  if (node_.outputs.empty()) fail("its output is missing");
  return node_.outputs[0];
}

Value Call::input(size_t index) const {
  if (tensor(index).type == file::TensorType::COMPLEX64) {
    fail("it does not take complex numbers; apply it to their real and imaginary parts");
  }
  return real_numbers(tensor(index), stored(index));
}

Values Call::inputs() const {
  Values values = {input(0)};
  for (size_t i = 1; i < node_.inputs.size(); ++i) values.push_back(input(i));
  return values;
}

Values Call::stored_inputs() const {
  Values values;
  for (size_t i = 0; i < node_.inputs.size(); ++i) values.push_back(stored(i));
  return values;
}

std::vector<Size> Call::sizes(size_t index) const {
  return known_sizes(stored(index), fmt::format("'{}'", tensor(index).name));
}

std::vector<Size> Call::sizes(size_t index, size_t count) const {
  std::vector<Size> all = sizes(index);
  if (all.size() != count) {
    fail("'{}' must hold {} numbers, not {}", tensor(index).name, count, all.size());
  }
  return all;
}

std::vector<int64_t> Call::numbers(size_t index) const {
  return fixed_numbers(sizes(index), fmt::format("'{}'", tensor(index).name));
}

int64_t Call::number(size_t index) const {
  sizes(index, 1);
  return numbers(index).front();
}

std::string Call::variable(size_t index) const {
  const int id = tensor_index(index);
  if (tensor(index).is_variable) {
    const auto subgraph = &scope_.subgraph - context().model.subgraphs().data();
    return fmt::format("{} ({}.{})", tensor(index).name, subgraph, id);
  }
  if (!scope_.handles.contains(id)) fail("'{}' is not a variable", tensor(index).name);
  return scope_.handles.at(id);
}

}  // namespace rt::converter::tflite
