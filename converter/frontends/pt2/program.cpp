#include "converter/frontends/pt2/program.h"

#include <algorithm>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "converter/error.h"
#include "converter/frontends/pt2/archive.h"

namespace rt::converter::pt2 {
namespace {

using Json = nlohmann::json;
using Kind = Argument::Kind;

constexpr int kSchemaVersion = 8;
constexpr int kDeepestNesting = 100;

Json parse(const std::string& text) {
  return Json::parse(text, [](int depth, Json::parse_event_t, const Json&) {
    if (depth > kDeepestNesting) fail("the graph is nested too deeply; export the model again");
    return true;
  });
}

/// A union is an object with one key.
std::pair<std::string, const Json&> chosen(const Json& json) {
  if (!json.is_object() || json.empty()) fail("the graph is damaged; export the model again");
  return {json.begin().key(), json.begin().value()};
}

std::string text_at(const Json& json, const char* key) { return json.at(key).get<std::string>(); }

/// A node's stack of modules reads "key,path,class;key,path,class", the innermost last.
std::string module_of(const Json& node) {
  const std::string stack = node.value("metadata", Json::object()).value("nn_module_stack", "");
  const std::string innermost = stack.substr(stack.rfind(';') + 1);
  const size_t first = innermost.find(',');
  const size_t last = innermost.rfind(',');
  if (first == last || innermost.starts_with("_empty_nn_module_stack")) return "";
  return innermost.substr(first + 1, last - first - 1);
}

int64_t example_of(const Json& size) {
  if (size.contains("as_int")) return size.at("as_int").get<int64_t>();
  const Json& hint = size.at("as_expr").value("hint", Json());
  // A size that depends on data has no example.
  return hint.contains("as_int") ? hint.at("as_int").get<int64_t>() : 2;
}

/// An input's axis is a symbol, or factor·symbol + shift, spelled as SymPy's constructors.
DeclaredAxis free_axis(const std::string& formula, int64_t example, const Json& ranges) {
  constexpr std::string_view kSymbol = "Symbol('";
  constexpr std::string_view kFactor = "Mul(Integer(";
  const size_t at = formula.find(kSymbol);
  if (at == std::string::npos) return {.size = example};
  if (at != formula.rfind(kSymbol)) return {};
  const size_t start = at + kSymbol.size();
  std::string name = formula.substr(start, formula.find('\'', start) - start);
  // The ranges are listed under the printed form of a formula.
  if (const size_t factor = formula.find(kFactor); factor != std::string::npos) {
    name = fmt::format("{}*{}", std::strtoll(&formula[factor + kFactor.size()], nullptr, 10), name);
  }
  if (formula.starts_with("Add(")) {
    const size_t digits = formula.find('(', formula.rfind("Integer(")) + 1;
    const int64_t shift = std::strtoll(&formula[digits], nullptr, 10);
    name += shift < 0 ? " - " + std::to_string(shift).substr(1) : " + " + std::to_string(shift);
  }
  DeclaredAxis axis = {.name = name};
  const Json range = ranges.value(name, Json::object());
  const Json min = range.value("min_val", Json());
  const Json max = range.value("max_val", Json());
  if (max.is_number_integer() && max.get<int64_t>() > 0 && max.get<int64_t>() < INT32_MAX) {
    // PyTorch writes a minimum of 2 by itself, and does not enforce it.
    const int64_t least = min.is_number_integer() ? min.get<int64_t>() : 1;
    axis.range = {least <= 2 ? 1 : std::min(least, max.get<int64_t>()), max.get<int64_t>()};
  }
  return axis;
}

Traced read_traced(const Json& meta, const Json& ranges) {
  Traced tensor = {.dtype = dtype_from(meta.at("dtype").get<int64_t>()),
                   .offset = example_of(meta.at("storage_offset"))};
  for (const Json& size : meta.at("sizes")) {
    const int64_t example = tensor.sizes.emplace_back(example_of(size));
    tensor.axes.push_back(
        size.contains("as_int")
            ? DeclaredAxis{.size = example}
            : free_axis(text_at(size.at("as_expr"), "expr_str"), example, ranges));
  }
  for (const Json& stride : meta.at("strides")) tensor.strides.push_back(example_of(stride));
  if (tensor.strides.size() != tensor.sizes.size()) {
    fail("the model has a tensor that is not strided; call to_dense() on it and export again");
  }
  return tensor;
}

/// "torch.ops.aten.add.Tensor" gives "aten.add". Python's own functions keep their names.
std::string operator_of(std::string target) {
  constexpr std::string_view kPrefix = "torch.ops.";
  if (!target.starts_with(kPrefix)) return target;
  target.erase(0, kPrefix.size());
  return target.substr(0, target.find('.', target.find('.') + 1));
}

/// Appends the nodes of a graph to the program. An inlined graph has names of its own.
class GraphReader {
 public:
  GraphReader(Program& program, const Json& ranges, std::string prefix)
      : program_(program), ranges_(ranges), prefix_(std::move(prefix)) {}

  void read(const Json& graph) {
    for (const auto& entry : graph.at("tensor_values").items()) {
      program_.tensors[prefix_ + entry.key()] = read_traced(entry.value(), ranges_);
    }
    for (const Json& node : graph.at("nodes")) read_node(node);
  }

  Argument argument(const Json& json) {
    const auto [kind, value] = chosen(json);
    if (kind == "as_none") return {};
    if (kind == "as_string") return {.kind = Kind::Text, .text = value.get<std::string>()};
    if (kind == "as_name") return reference(value.get<std::string>());
    if (kind == "name") return reference(value.get<std::string>());
    if (kind == "as_device" || kind == "as_graph" || kind == "as_custom_obj" ||
        kind == "as_operator" || kind == "as_string_to_argument") {
      return {};
    }
    if (kind == "as_complex") fail("the model uses complex numbers, which are not supported");
    return kind == "as_strings" ? Argument() : literal(value);
  }

 private:
  Argument reference(const std::string& name) const {
    const auto alias = aliases_.find(name);
    if (alias != aliases_.end()) return alias->second;
    return {.kind = Kind::Name, .text = prefix_ + name};
  }

  Argument literal(const Json& value) {
    if (value.is_object()) return argument(value);
    if (value.is_array()) {
      Argument list = {.kind = Kind::List};
      for (const Json& item : value) list.items.push_back(literal(item));
      return list;
    }
    if (value.is_boolean()) return {.kind = Kind::Integer, .integer = value.get<bool>() ? 1 : 0};
    if (value.is_number_integer()) return {.kind = Kind::Integer, .integer = value.get<int64_t>()};
    // Infinities and NaN are strings.
    return {.kind = Kind::Real,
            .real = value.is_string() ? std::strtod(value.get<std::string>().c_str(), nullptr)
                                      : value.get<double>()};
  }

  std::vector<Argument> flattened(const Json& list) {
    std::vector<Argument> all;
    for (const Json& entry : list) {
      Argument one = argument(entry);
      if (one.kind != Kind::List) one.items = {one};
      all.insert(all.end(), one.items.begin(), one.items.end());
    }
    return all;
  }

  void read_node(const Json& json) {
    SourceNode node = {.op = operator_of(text_at(json, "target"))};
    for (const Argument& result : flattened(json.at("outputs")))
      node.results.push_back(result.text);
    const Json name = json.value("name", Json());
    node.name = node.results.empty() ? node.op : node.results.front();
    if (name.is_string()) node.name = prefix_ + name.get<std::string>();
    node.module = module_of(json);
    if (node.op == "higher_order.wrap_with_set_grad_enabled" ||
        node.op == "higher_order.wrap_with_autocast") {
      inline_block(json.at("inputs"), node);
      return;
    }
    for (const Json& input : json.at("inputs")) {
      node.arguments.emplace_back(text_at(input, "name"), argument(input.at("arg")));
    }
    program_.nodes.push_back(std::move(node));
  }

  /// The inputs are the wrapper's settings, then the graph, then the graph's operands.
  void inline_block(const Json& inputs, const SourceNode& node) {
    size_t next = 0;
    while (!inputs.at(next).at("arg").contains("as_graph")) ++next;
    const Json& graph = inputs.at(next++).at("arg").at("as_graph").at("graph");
    GraphReader inner(program_, ranges_, node.name + "/");
    for (const Argument& parameter : inner.flattened(graph.at("inputs"))) {
      const Argument operand = argument(inputs.at(next++).at("arg"));
      if (parameter.kind == Kind::Name) inner.alias(parameter.text, operand);
    }
    inner.read(graph);
    const std::vector<Argument> results = inner.flattened(graph.at("outputs"));
    for (size_t i = 0; i < std::min(results.size(), node.results.size()); ++i) {
      if (!node.results[i].empty()) alias(node.results[i], results[i]);
    }
  }

  void alias(const std::string& name, const Argument& value) {
    aliases_[name.substr(std::min(prefix_.size(), name.size()))] = value;
  }

  Program& program_;
  const Json& ranges_;
  std::string prefix_;
  std::map<std::string, Argument> aliases_;
};

/// By their dotted names.
std::map<std::string, Weight> read_weights(const ZipArchive& archive, const Contents& contents) {
  std::map<std::string, Weight> weights;
  for (const std::string_view kind : {"weights", "constants"}) {
    const std::string folder = fmt::format("{}data/{}/", contents.root, kind);
    const Json list =
        parse(read_text(archive, fmt::format("{}{}_{}_config.json", folder, contents.model, kind)));
    for (const auto& entry : list.at("config").items()) {
      const Json& payload = entry.value();
      if (payload.at("use_pickle").get<bool>()) {
        fail("'{}' is pickled, and pickles are never loaded; make it a plain tensor, then, {}",
             entry.key(), kHowToExport);
      }
      weights[entry.key()] = {folder + text_at(payload, "path_name"),
                              read_traced(payload.at("tensor_meta"), Json::object())};
    }
  }
  return weights;
}

/// The keys, if the model returns a flat dictionary, as those of transformers do.
std::vector<std::string> output_keys(const Json& module) {
  const Json& calls = module.at("module_call_graph");
  if (calls.empty() || !calls.at(0).value("signature", Json()).is_object()) return {};
  const Json tree = parse(text_at(calls.at(0).at("signature"), "out_spec")).at(1);
  if (!tree.at("context").is_string()) return {};
  const Json keys = Json::parse(text_at(tree, "context"), nullptr, false);
  const auto is_text = [](const Json& key) { return key.is_string(); };
  if (!keys.is_array() || !std::all_of(keys.begin(), keys.end(), is_text)) return {};
  for (const Json& child : tree.at("children_spec")) {
    if (!child.at("type").is_null()) return {};
  }
  return keys.get<std::vector<std::string>>();
}

void read_signature(const Json& module, const std::map<std::string, Weight>& stored,
                    GraphReader& reader, Program& program) {
  std::map<std::string, std::string> graph_names;
  for (const Json& entry : module.at("signature").at("input_specs")) {
    const auto [kind, spec] = chosen(entry);
    if (kind == "user_input") {
      const Argument input = reader.argument(spec.at("arg"));
      if (input.kind != Kind::Name) continue;
      const auto traced = program.tensors.find(input.text);
      if (traced == program.tensors.end()) {
        fail("the input '{}' is a number; pass it as a tensor and export again", input.text);
      }
      program.inputs.push_back({input.text, traced->second.dtype, traced->second.axes});
    } else if (kind == "parameter" || kind == "buffer" || kind == "tensor_constant") {
      const std::string dotted = text_at(spec, (kind + "_name").c_str());
      if (!stored.contains(dotted)) fail("the weight '{}' is missing; export again", dotted);
      graph_names[dotted] = text_at(spec.at("arg"), "name");
      program.weights[graph_names[dotted]] = stored.at(dotted);
    }
  }

  const std::vector<std::string> keys = output_keys(module);
  size_t position = 0;
  for (const Json& entry : module.at("signature").at("output_specs")) {
    const auto [kind, spec] = chosen(entry);
    const Argument value = reader.argument(spec.at("arg"));
    if (kind == "user_output") {
      std::string name = position < keys.size() ? keys[position] : value.text;
      if (name.empty() || std::ranges::count(program.outputs, name, &Output::name) > 0) {
        name = fmt::format("output_{}", position);
      }
      if (value.kind != Kind::None) program.outputs.push_back({name, value});
      ++position;
    } else if (kind == "user_input_mutation") {
      program.mutations[text_at(spec, "user_input_name")] = value.text;
    } else if (kind == "buffer_mutation" || kind == "parameter_mutation") {
      const char* key = kind == "buffer_mutation" ? "buffer_name" : "parameter_name";
      program.mutations[graph_names[text_at(spec, key)]] = value.text;
    }
  }
}

void note_uses(const Argument& argument, std::set<std::string>& used) {
  if (argument.kind == Kind::Name) used.insert(argument.text);
  for (const Argument& item : argument.items) note_uses(item, used);
}

}  // namespace

DType dtype_from(int64_t code) {
  switch (code) {
    case 1: return DType::UInt8;
    case 2: return DType::Int8;
    case 3: return DType::Int16;
    case 4: return DType::Int32;
    case 5: return DType::Int64;
    case 6: return DType::Float16;
    case 7: return DType::Float32;
    case 8: return DType::Float64;
    case 12: return DType::Bool;
    case 13: return DType::BFloat16;
    case 28: return DType::UInt16;
    case 34: return DType::UInt32;
    case 35: return DType::UInt64;
    default:
      fail("the model has complex or float8 tensors (type {}); export it with real ones", code);
  }
}

Program read_program(const ZipArchive& archive, const std::filesystem::path& path) try {
  const Contents contents = find_contents(archive, path);
  const Json model =
      parse(read_text(archive, fmt::format("{}models/{}.json", contents.root, contents.model)));
  if (const int version = model.at("schema_version").at("major").get<int>();
      version != kSchemaVersion) {
    fail("{} has schema version {}, but only {} is read; {}", path.string(), version,
         kSchemaVersion, kHowToExport);
  }
  Program program;
  const Json& module = model.at("graph_module");
  GraphReader reader(program, model.at("range_constraints"), "");
  reader.read(module.at("graph"));
  read_signature(module, read_weights(archive, contents), reader, program);

  for (const SourceNode& node : program.nodes) {
    for (const auto& argument : node.arguments) note_uses(argument.second, program.used);
  }
  for (const Output& output : program.outputs) note_uses(output.value, program.used);
  for (const auto& mutation : program.mutations) program.used.insert(mutation.second);
  return program;
} catch (const Json::exception& error) {
  fail("{} is damaged ({}); export the model again", path.string(), error.what());
}

}  // namespace rt::converter::pt2
