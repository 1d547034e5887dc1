#include "converter/frontends/tflite/import.h"

#include "converter/frontends/inputs.h"
#include "converter/frontends/tflite/operators.h"
#include "converter/frontends/unsupported.h"

namespace rt::converter::tflite {
namespace {

void refuse_unsupported(const Model& model) {
  UnsupportedUses uses;
  for (const Subgraph& subgraph : model.subgraphs()) {
    for (const auto& node : subgraph.operators) {
      const std::string& name = model.operator_name(*node);
      if (find_operator(name) == nullptr) uses[name].push_back(node_name(subgraph, *node));
    }
  }
  if (!uses.empty()) throw Error(describe_unsupported(uses));
}

std::string port_name(const Tensor& tensor, std::string_view kind, size_t position) {
  return tensor.name.empty() ? fmt::format("{}_{}", kind, position) : tensor.name;
}

DeclaredInput declare_input(const Tensor& tensor, size_t position) {
  std::vector<DeclaredAxis> axes;
  for (const int size : tensor.shape_signature.empty() ? tensor.shape : tensor.shape_signature) {
    axes.push_back(size < 0 ? DeclaredAxis() : DeclaredAxis{size});
  }
  return {port_name(tensor, "input", position), dtype_of(tensor), axes};
}

}  // namespace

bool is_model(std::string_view start) {
  return start.size() >= 8 && file::ModelBufferHasIdentifier(start.data());
}

void import(const std::filesystem::path& path, const InputOptions& options, Graph& graph) {
  const Model model(path);
  refuse_unsupported(model);
  const Subgraph& main = model.subgraphs().front();

  std::vector<DeclaredInput> inputs;
  inputs.reserve(main.inputs.size());
  for (const int index : main.inputs) {
    inputs.push_back(declare_input(*main.tensors[index], inputs.size()));
  }
  Ports ports(graph, options);
  Context context = {model, graph, Variables(graph)};
  const Values results = lower_subgraph(context, 0, ports.declare_inputs(inputs));
  context.variables.declare_states();

  std::vector<DeclaredOutput> outputs;
  for (size_t i = 0; i < results.size(); ++i) {
    const Tensor& tensor = *main.tensors[main.outputs[i]];
    outputs.push_back({port_name(tensor, "output", i), results[i], dtype_of(tensor)});
  }
  ports.declare_outputs(outputs);
}

}  // namespace rt::converter::tflite
