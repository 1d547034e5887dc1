#include "converter/frontends/onnx/import.h"

#include <set>

#include "converter/frontends/json.h"
#include "converter/frontends/onnx/ml.h"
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

/// An Ultralytics model whose height and width are free states the size that it was exported for.
void suggest_image_size(const Model& model, std::vector<DeclaredInput>& inputs) {
  const auto entry = model.metadata.find("imgsz");
  if (entry == model.metadata.end() || inputs.size() != 1) return;
  std::optional<std::vector<DeclaredAxis>>& shape = inputs[0].shape;
  if (!shape || shape->size() != 4 || ((*shape)[1].size != 3 && (*shape)[1].size != 1)) return;
  try {
    const std::vector<Json> sides = Json::parse(entry->second, "imgsz").list();
    if (sides.size() != 2) return;
    const int height = sides[0].count();
    const int width = sides[1].count();
    (*shape)[2].range = Range{height, height};
    (*shape)[3].range = Range{width, width};
  } catch (const Error&) {
    // The user is then asked for --dim.
    return;
  }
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
  number_classes(model);
  graph.metadata = model.metadata;

  Ports ports(graph, options);
  Scope scope(model, graph);
  std::vector<DeclaredInput> inputs = real_inputs(model.body, options);
  suggest_image_size(model, inputs);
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
