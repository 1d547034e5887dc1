#include "converter/frontends/tflite/import.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "converter/frontends/inputs.h"
#include "converter/frontends/tflite/operators.h"
#include "converter/frontends/unsupported.h"
#include "converter/limits.h"

namespace rt::converter::tflite {
namespace {

/// It passes over the subgraphs of other signatures.
void refuse_unsupported(const Model& model, const std::set<size_t>& others) {
  UnsupportedUses uses;
  for (size_t index = 0; index < model.subgraphs().size(); ++index) {
    if (others.contains(index)) continue;
    const Subgraph& subgraph = model.subgraphs()[index];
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

/// Names the graph and its siblings. Gives its subgraph, and puts theirs in `others`.
size_t choose_signature(const Model& model, const std::string& wanted, Graph& graph,
                        std::set<size_t>& others) {
  const std::vector<std::pair<std::string, size_t>> all = model.signatures();
  if (all.empty()) return 0;
  const auto names = std::views::keys(all);
  auto chosen = std::ranges::find(names, wanted.empty() ? "serving_default" : wanted).base();
  if (chosen == all.end() && !wanted.empty()) {
    fail("the model has no signature '{}'; choose from: {}", wanted, fmt::join(names, ", "));
  }
  if (chosen == all.end()) chosen = all.begin();
  graph.name = chosen->first;
  for (const auto& [name, subgraph] : all) {
    if (name != graph.name) graph.siblings.push_back(name);
    if (subgraph != chosen->second) others.insert(subgraph);
  }
  return chosen->second;
}

/// Without the flags that are about the inputs of other signatures alone.
InputOptions own_options(InputOptions options, const Model& model, const std::set<size_t>& others,
                         const std::vector<DeclaredInput>& inputs) {
  std::set<std::string_view> foreign;
  for (const size_t index : others) {
    const Subgraph& other = model.subgraphs()[index];
    for (const int input : other.inputs) foreign.insert(other.tensors[input]->name);
  }
  for (const DeclaredInput& input : inputs) foreign.erase(input.name);
  const auto names_foreign = [&](const auto& flag) { return foreign.contains(flag.first); };
  std::erase_if(options.shapes, names_foreign);
  std::erase_if(options.fixed, names_foreign);
  std::erase_if(options.states, names_foreign);
  std::erase_if(options.dimensions, [&](const auto& flag) {
    return foreign.contains(flag.first.substr(0, flag.first.rfind(':')));
  });
  return options;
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
  std::set<size_t> others;
  const size_t entry = choose_signature(model, options.signature, graph, others);
  refuse_unsupported(model, others);
  const Subgraph& main = model.subgraphs()[entry];

  std::vector<DeclaredInput> inputs;
  inputs.reserve(main.inputs.size());
  for (const int index : main.inputs) {
    inputs.push_back(declare_input(*main.tensors[index], inputs.size()));
  }
  const InputOptions own = own_options(options, model, others, inputs);
  Ports ports(graph, own);
  Context context = {model, graph, Variables(graph)};
  const Values results =
      lower_subgraph(context, static_cast<int>(entry), ports.declare_inputs(inputs));
  context.variables.declare_states(!others.empty());

  std::vector<DeclaredOutput> outputs;
  for (size_t i = 0; i < results.size(); ++i) {
    const Tensor& tensor = *main.tensors[main.outputs[i]];
    outputs.push_back({port_name(tensor, "output", i), results[i], dtype_of(tensor)});
  }
  ports.declare_outputs(outputs);
}

}  // namespace rt::converter::tflite
