#include "converter/frontends/pt2/program.h"

#include <algorithm>

#include "converter/error.h"
#include "converter/frontends/pt2/graph_reader.h"
#include "converter/frontends/reads.h"

namespace rt::converter::pt2 {
namespace {

using Kind = Argument::Kind;

/// The major one. A minor version only adds fields, arguments and operators.
constexpr int kSchemaVersion = 8;
/// PyTorch raises it when an operator changes its meaning.
constexpr int kNewestAtenOpset = 10;

void refuse_complex(std::string_view kind, const Argument& port, const Program& program) {
  const auto traced = program.tensors.find(port.text);
  if (traced == program.tensors.end() || !traced->second.complex) return;
  fail("the {} '{}' is complex; pass it as torch.view_as_real() shows it, and export again", kind,
       port.text);
}

/// Gives the graph's name for each dotted name of a weight.
std::map<std::string, std::string> read_inputs(const Json& module, const GraphReader& reader,
                                               const std::map<std::string, Weight>& stored,
                                               Program& program) {
  std::map<std::string, std::string> graph_names;
  for (const Json& entry : module["signature"]["input_specs"].list()) {
    const auto [kind, spec] = chosen(entry);
    if (kind == "user_input") {
      const Argument input = reader.argument(spec["arg"]);
      if (input.kind != Kind::Name) continue;
      const auto traced = program.tensors.find(input.text);
      if (traced == program.tensors.end()) {
        fail("the input '{}' is a number; pass it as a tensor and export again", input.text);
      }
      refuse_complex("input", input, program);
      program.inputs.push_back({input.text, traced->second.dtype, traced->second.axes});
    } else if (kind == "parameter" || kind == "buffer" || kind == "tensor_constant") {
      const std::string dotted = spec[kind + "_name"].text();
      if (!stored.contains(dotted)) fail("the weight '{}' is missing; export again", dotted);
      graph_names[dotted] = spec["arg"]["name"].text();
      program.weights[graph_names[dotted]] = stored.at(dotted);
    }
  }
  return graph_names;
}

/// The keys, if the model returns a flat dictionary, as those of transformers do.
std::vector<std::string> output_keys(const Json& module) {
  const std::vector<Json> calls = module["module_call_graph"].list();
  if (calls.empty() || !calls[0]["signature"].is_object()) return {};
  const auto parse = [](const Json& text) {
    return Json::parse(text.text(), "the structure of the outputs", "export the model again");
  };
  const std::vector<Json> versioned = parse(calls[0]["signature"]["out_spec"]).list();
  if (versioned.size() < 2) calls[0]["signature"]["out_spec"].refuse("a version and a tree");
  const Json& tree = versioned[1];
  if (!tree["context"].is_text() || !tree["context"].text().starts_with("[\"")) return {};
  for (const Json& child : tree["children_spec"].list()) {
    if (child["type"]) return {};
  }
  std::vector<std::string> keys;
  for (const Json& key : parse(tree["context"]).list()) {
    if (!key.is_text()) return {};
    keys.push_back(key.text());
  }
  return keys;
}

void read_outputs(const Json& module, const GraphReader& reader,
                  std::map<std::string, std::string> graph_names, Program& program) {
  const std::vector<std::string> keys = output_keys(module);
  std::set<std::string> taken = {""};
  size_t position = 0;
  for (const Json& entry : module["signature"]["output_specs"].list()) {
    const auto [kind, spec] = chosen(entry);
    const Argument value = reader.argument(spec["arg"]);
    if (kind == "user_output") {
      refuse_complex("output", value, program);
      std::string name = position < keys.size() ? keys[position] : value.text;
      if (taken.contains(name)) name = fmt::format("output_{}", position);
      if (value.kind != Kind::None) program.outputs.push_back({*taken.insert(name).first, value});
      ++position;
    } else if (kind == "user_input_mutation") {
      program.mutations[spec["user_input_name"].text()] = value.text;
    } else if (kind == "buffer_mutation" || kind == "parameter_mutation") {
      const char* key = kind == "buffer_mutation" ? "buffer_name" : "parameter_name";
      program.mutations[graph_names[spec[key].text()]] = value.text;
    }
  }
}

/// A functional graph writes back the buffers of each observer. They change only while it is on,
/// and then nothing may use its scales. So they stay constants, and become no states.
void freeze_observers(Program& program) {
  std::set<std::string_view> written;
  for (const SourceNode& node : program.nodes) {
    if (node.op != "aten._fused_moving_avg_obs_fq_helper_functional") continue;
    // The rounded tensor and its mask come first.
    for (size_t i = 2; i < node.results.size(); ++i) written.insert(node.results[i]);
  }
  std::erase_if(program.mutations, [&](const auto& each) { return written.contains(each.second); });
}

void note_uses(const Argument& argument, std::set<std::string>& used) {
  if (argument.kind == Kind::Name) used.insert(argument.text);
  for (const Argument& item : argument.items) note_uses(item, used);
}

}  // namespace

Program read_program(const Archive& archive) {
  const Json model = archive.json(fmt::format("models/{}.json", archive.model()));
  if (const int64_t version = model["schema_version"]["major"].integer();
      version != kSchemaVersion) {
    fail("{} has schema version {}, but only {} is read; {}", archive.path(), version,
         kSchemaVersion, kHowToExport);
  }
  require_known_version("the aten opset", model["opset_version"]["aten"].natural(0),
                        kNewestAtenOpset);
  Program program;
  const Json module = model["graph_module"];
  GraphReader reader(program, model["range_constraints"]);
  reader.read(module["graph"]);
  read_outputs(module, reader, read_inputs(module, reader, list_weights(archive), program),
               program);
  freeze_observers(program);

  for (const SourceNode& node : program.nodes) {
    for (const auto& argument : node.arguments) note_uses(argument.second, program.used);
    for (const Block& block : node.blocks) {
      for (const Argument& result : block.results) note_uses(result, program.used);
    }
  }
  for (const Output& output : program.outputs) note_uses(output.value, program.used);
  for (const auto& mutation : program.mutations) program.used.insert(mutation.second);
  return program;
}

}  // namespace rt::converter::pt2
