#include "converter/frontends/tflite/import.h"

#include "converter/frontends/inputs.h"
#include "converter/frontends/tflite/operators.h"
#include "converter/frontends/unsupported.h"
#include "converter/limits.h"

namespace rt::converter::tflite {
namespace {

void refuse_unsupported(const Model& model) {
  UnsupportedUses uses;
  for (const Subgraph& subgraph : model.subgraphs()) {
    for (const auto& node : subgraph.operators) {
      const std::string& name = model.operator_name(*node);
      if (find_operator(name) != nullptr) continue;
      // Any number of nodes may share two long names.
      const std::string place = node_name(subgraph, *node);
      Budget::keep_memory(name.size() + place.size());
      uses[name].push_back(place);
    }
  }
  if (!uses.empty()) throw Error(describe_unsupported(uses));
}

std::string port_name(const Tensor& tensor, std::string_view kind, size_t position) {
  // One tensor may be listed as any number of ports.
  Budget::spend_nodes();
  Budget::keep_memory(tensor.name.size());
  return tensor.name.empty() ? fmt::format("{}_{}", kind, position) : tensor.name;
}

DeclaredInput declare_input(const Tensor& tensor, size_t position) {
  const auto& sizes = tensor.shape_signature.empty() ? tensor.shape : tensor.shape_signature;
  if (sizes.size() > kMaxRank) {
    fail("the input '{}' has {} axes, but the limit is {}; export the model with fewer",
         tensor.name, sizes.size(), kMaxRank);
  }
  std::vector<DeclaredAxis> axes;
  axes.reserve(sizes.size());
  for (const int size : sizes) {
    axes.push_back(size < 0 ? DeclaredAxis() : DeclaredAxis{size});
  }
  return {port_name(tensor, "input", position), dtype_of(tensor), axes};
}

}  // namespace

bool is_model(std::string_view start) {
  if (start.size() >= 8) return file::ModelBufferHasIdentifier(start.data());
  // What is left of the identifier, and before it of the small offset that writers begin with.
  return !start.empty() && start[0] > 8 && start[0] % 4 == 0 && start[0] <= 40 &&
         std::string_view("\0\0\0TFL3", 7).starts_with(start.substr(1));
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
