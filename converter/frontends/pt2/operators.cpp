#include "converter/frontends/pt2/operators.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "converter/frontends/pt2/import.h"

namespace rt::converter::pt2 {
namespace {

const std::map<std::string_view, Operators>& families() {
  static const std::map<std::string_view, Operators> all = {
      {"Activations", activation_operators()},
      {"Arithmetic and logic", arithmetic_operators()},
      {"Convolutions, pools and resizing", window_operators()},
      {"Indexing", indexing_operators()},
      {"New tensors and types", creation_operators()},
      {"Products, norms, attention and recurrent layers", layer_operators()},
      {"Quantized tensors", quantized_operators()},
      {"Reductions and sorting", reduction_operators()},
      {"Shapes and views", shape_operators()},
      {"Symbolic numbers and assertions", number_operators()},
  };
  return all;
}

std::vector<std::string> names_of(const Operator& op) {
  std::vector<std::string> names;
  std::istringstream words{std::string(op.names)};
  for (std::string name; words >> name;) names.push_back(name);
  return names;
}

const Operator* named(const std::string& name) {
  static const auto by_name = [] {
    std::map<std::string, const Operator*> table;
    for (const auto& family : families()) {
      for (const Operator& op : family.second) {
        for (const std::string& spelling : names_of(op)) {
          table[spelling.find('.') == std::string::npos ? "aten." + spelling : spelling] = &op;
        }
      }
    }
    return table;
  }();
  const auto entry = by_name.find(name);
  return entry == by_name.end() ? nullptr : entry->second;
}

}  // namespace

Match find_operator(const SourceNode& node) {
  if (const Operator* op = named(node.op)) {
    for (const auto& [name, argument] : node.arguments) {
      if (name == "out") return {op, &argument};
    }
    return {op};
  }
  if (!node.op.ends_with('_') || node.arguments.empty()) return {};
  // The in-place forms are spelled as add_ and __iand__.
  constexpr std::string_view kAugmented = "aten.__i";
  const Operator* op = node.op.starts_with(kAugmented)
                           ? named("aten.__" + node.op.substr(kAugmented.size()))
                           : named(node.op.substr(0, node.op.size() - 1));
  // Those of views, such as squeeze_, change no element.
  if (op == nullptr || op->sharing != Sharing::Never) return {op};
  return {op, &node.arguments.front().second};
}

std::string list_operators() {
  std::string text = R"(
## PyTorch

Files of `torch.export.save` are read from PyTorch 2.9 on, as exported or after
`run_decompositions()`. A name stands for its overloads and its in-place form, and is in `aten`
unless it says otherwise.

- The range of a `torch.export.Dim` bounds its axis. `--dim INPUT:AXIS=MIN:MAX` overrides it.
- A buffer that the model changes becomes a state, which starts at the buffer's saved value.
- An input that the model changes is not written back. `--state NAME=NAME` keeps it between runs.
- `no_grad` and `autocast` blocks are inlined, and every float type is computed in float32.
- Training mode, random numbers, complex numbers and `torch.cond` are refused.

| Family | Operators |
|---|---|
)";
  for (const auto& [title, operators] : families()) {
    std::set<std::string> names;
    for (const Operator& op : operators) {
      for (const std::string& name : names_of(op)) names.insert("`" + name + "`");
    }
    text += fmt::format("| {} | {} |\n", title, fmt::join(names, ", "));
  }
  return text;
}

}  // namespace rt::converter::pt2
