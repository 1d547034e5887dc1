#include "converter/frontends/pt2/graph_reader.h"

#include <algorithm>
#include <cstdlib>

#include "converter/error.h"
#include "converter/limits.h"

namespace rt::converter::pt2 {
namespace {

using Kind = Argument::Kind;

/// A node's stack of modules reads "key,path,class;key,path,class", the innermost last.
std::string module_of(const Json& node) {
  const std::string stack = node["metadata"]["nn_module_stack"].text("");
  const std::string innermost = stack.substr(stack.rfind(';') + 1);
  const size_t first = innermost.find(',');
  const size_t last = innermost.rfind(',');
  if (first == last || innermost.starts_with("_empty_nn_module_stack")) return "";
  return innermost.substr(first + 1, last - first - 1);
}

/// "torch.ops.aten.add.Tensor" gives "aten.add". Python's own functions keep their names.
std::string operator_of(std::string target) {
  constexpr std::string_view kPrefix = "torch.ops.";
  if (!target.starts_with(kPrefix)) return target;
  target.erase(0, kPrefix.size());
  return target.substr(0, target.find('.', target.find('.') + 1));
}

}  // namespace

std::pair<std::string, Json> chosen(const Json& json) {
  const auto members = json.members();
  if (members.empty()) json.refuse("an object with one key");
  return members.front();
}

void GraphReader::read(const Json& graph) {
  for (const auto& [name, meta] : graph["tensor_values"].members()) {
    Budget::keep_memory(prefix_.size());
    program_.tensors[prefix_ + name] = read_traced(meta, ranges_);
  }
  for (const Json& node : graph["nodes"].list()) read_node(node);
}

Argument GraphReader::argument(const Json& json) const {
  const auto [kind, value] = chosen(json);
  if (kind == "as_string") return {.kind = Kind::Text, .text = value.text()};
  if (kind == "as_name" || kind == "name") return reference(value.text());
  if (kind == "as_none") return {};
  if (kind == "as_device" || kind == "as_graph" || kind == "as_custom_obj" ||
      kind == "as_operator" || kind == "as_strings" || kind == "as_string_to_argument") {
    return {.kind = Kind::Opaque};
  }
  if (kind == "as_complex") {
    return {.kind = Kind::Complex, .items = {literal(value["real"]), literal(value["imag"])}};
  }
  return literal(value);
}

Argument GraphReader::reference(const std::string& name) const {
  const auto alias = aliases_.find(name);
  Argument named = alias != aliases_.end() ? alias->second
                                           : Argument{.kind = Kind::Name, .text = prefix_ + name};
  // A prefix or an alias can make it far longer than it is in the file.
  Budget::keep_memory(named.text.size());
  return named;
}

Argument GraphReader::literal(const Json& value) const {
  if (value.is_object()) return argument(value);
  if (value.is_list()) {
    Argument list = {.kind = Kind::List};
    for (const Json& item : value.list()) list.items.push_back(literal(item));
    return list;
  }
  if (value.is_flag()) return {.kind = Kind::Integer, .integer = value.flag() ? 1 : 0};
  if (value.is_integer()) return {.kind = Kind::Integer, .integer = value.integer()};
  // Infinities and NaN are strings.
  return {.kind = Kind::Real,
          .real = value.is_text() ? std::strtod(value.text().c_str(), nullptr) : value.number()};
}

std::vector<Argument> GraphReader::flattened(const Json& list) const {
  std::vector<Argument> all;
  for (const Json& entry : list.list()) {
    Argument one = argument(entry);
    if (one.kind != Kind::List) one.items = {one};
    all.insert(all.end(), one.items.begin(), one.items.end());
  }
  return all;
}

void GraphReader::read_node(const Json& json) {
  Budget::keep_memory(prefix_.size());
  SourceNode node = {.op = operator_of(json["target"].text())};
  for (const Argument& result : flattened(json["outputs"])) node.results.push_back(result.text);
  node.name = node.results.empty() ? node.op : node.results.front();
  if (json["name"].is_text()) node.name = prefix_ + json["name"].text();
  node.module = module_of(json);
  if (node.op == "higher_order.wrap_with_set_grad_enabled" ||
      node.op == "higher_order.wrap_with_autocast") {
    inline_block(json["inputs"], node);
    return;
  }
  for (const Json& input : json["inputs"].list()) {
    node.arguments.emplace_back(input["name"].text(), argument(input["arg"]));
  }
  const size_t place = program_.nodes.size();
  const std::string name = node.name;
  program_.nodes.push_back(std::move(node));
  std::vector<Block> blocks;
  for (const Json& input : json["inputs"].list()) {
    if (!input["arg"].has("as_graph")) continue;
    blocks.push_back(
        read_block(input["arg"]["as_graph"]["graph"], fmt::format("{}/{}/", name, blocks.size())));
  }
  program_.nodes[place].blocks = std::move(blocks);
}

Block GraphReader::read_block(const Json& graph, const std::string& prefix) {
  GraphReader inner(program_, ranges_, prefix);
  Block block = {.first = program_.nodes.size(), .parameters = inner.flattened(graph["inputs"])};
  inner.read(graph);
  block.end = program_.nodes.size();
  block.results = inner.flattened(graph["outputs"]);
  return block;
}

/// The inputs are the wrapper's settings, then the graph, then the graph's operands.
void GraphReader::inline_block(const Json& inputs, const SourceNode& node) {
  const std::vector<Json> given = inputs.list();
  auto next = std::ranges::find_if(given, [](const Json& in) { return in["arg"].has("as_graph"); });
  const auto take = [&] {
    if (next == given.end()) inputs.refuse("a graph, and then an operand for each of its inputs");
    return (*next++)["arg"];
  };
  const Json graph = take()["as_graph"]["graph"];
  GraphReader inner(program_, ranges_, node.name + "/");
  for (const Argument& parameter : inner.flattened(graph["inputs"])) {
    const Argument operand = argument(take());
    if (parameter.kind == Kind::Name) inner.alias(parameter.text, operand);
  }
  inner.read(graph);
  const std::vector<Argument> results = inner.flattened(graph["outputs"]);
  for (size_t i = 0; i < std::min(results.size(), node.results.size()); ++i) {
    if (!node.results[i].empty()) alias(node.results[i], results[i]);
  }
}

void GraphReader::alias(const std::string& name, const Argument& value) {
  // PyTorch writes none, and lists that name lists could double with each block.
  if (value.kind == Kind::List) {
    fail("'{}' is a list that enters or leaves a block; export the model again", name);
  }
  aliases_[name.substr(std::min(prefix_.size(), name.size()))] = value;
}

}  // namespace rt::converter::pt2
