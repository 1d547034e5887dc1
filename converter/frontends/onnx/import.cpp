#include "converter/frontends/onnx/import.h"

#include <set>

#include "converter/frontends/onnx/scope.h"
#include "converter/frontends/onnx/session_cache.h"
#include "converter/frontends/onnx/unsupported.h"
#include "converter/lower/cache.h"

namespace rt::converter::onnx {
namespace {

[[noreturn]] void refuse_container(std::string_view kind, const std::string& name) {
  fail("the {} '{}' is not a tensor; export the model with no sequence, map or optional as an {}",
       kind, name, kind);
}

DType port_type(const ValueInfo& port, std::string_view kind) {
  if (port.type == ElementType::Undefined) refuse_container(kind, port.name);
  try {
    return dtype_of(port.type);
  } catch (const Error& error) {
    fail("the {} '{}': {}", kind, port.name, error.what());
  }
}

/// Older files list their weights among the inputs. Those stay weights, unless --fix replaces one.
std::vector<DeclaredInput> real_inputs(const Body& body, const InputOptions& options) {
  std::set<std::string_view> weights;
  for (const Tensor& tensor : body.initializers) weights.insert(tensor.name);
  std::vector<DeclaredInput> inputs;
  for (const ValueInfo& input : body.inputs) {
    if (options.fixed.contains(input.name) || !weights.contains(input.name)) {
      inputs.push_back({input.name, port_type(input, "input"), input.shape});
    }
  }
  return inputs;
}

}  // namespace

bool may_be_model(std::string_view start) {
  // Writers put fields in order, and the first is the required ir_version: tag 8, then a number.
  return start.starts_with('\x08');
}

void import(const std::filesystem::path& path, const InputOptions& options, Graph& graph) {
  Model model = read_model(path);
  if (options.context) move_caches_into_session(model.body, *options.context);
  if (needs_unsupported(model)) throw Error(describe_unsupported(model));
  graph.metadata = model.metadata;

  Ports ports(graph, options);
  Scope scope(model, graph);
  const std::vector<DeclaredInput> inputs = real_inputs(model.body, options);
  const Values arguments = ports.declare_inputs(inputs);
  for (size_t i = 0; i < inputs.size(); ++i) {
    scope.bind(inputs[i].name, arguments[i], element_type_of(inputs[i].dtype));
  }
  if (options.context && !arguments.empty()) {
    const Value tokens = arguments.front();
    const Value positions = lower::Cache(graph, *options.context, tokens.size(1)).positions();
    scope.bind(kPositionsInput, expand(positions, {tokens.size(0), tokens.size(1)}));
  }

  const Objects results = scope.lower(model.body);
  std::vector<DeclaredOutput> outputs;
  for (size_t i = 0; i < results.size(); ++i) {
    const ValueInfo& output = model.body.outputs[i];
    const bool typed = output.type != ElementType::Undefined;
    Value value = results[i].tensor;
    if (!value) refuse_container("output", output.name);
    if (options.context && i == 0) value = lower::logit_rows(value);
    outputs.push_back({output.name, value, typed ? port_type(output, "output") : value.dtype()});
  }
  ports.declare_outputs(outputs);
}

}  // namespace rt::converter::onnx
