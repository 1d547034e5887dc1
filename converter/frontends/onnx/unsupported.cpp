#include "converter/frontends/onnx/unsupported.h"

#include <algorithm>
#include <set>

#include "converter/frontends/onnx/operators.h"
#include "converter/frontends/unsupported.h"

namespace rt::converter::onnx {
namespace {

std::string label(const OperatorId& id, const Opsets& opsets) {
  std::string name = id.domain.empty() ? id.name : id.domain + "." + id.name;
  const Operator* op = find_operator(id, {{id.domain, INT64_MAX}});
  if (op == nullptr) return name;
  if (!opsets.contains(id.domain)) return name + " without an opset for its domain";
  return fmt::format("{} before opset {}", name, op->since);
}

/// Opsets and functions follow the graph, and a file that ends before one of them is well formed.
bool may_be_lost(const OperatorId& id, const Opsets& opsets) {
  return !opsets.contains(id.domain) ||
         (operator_names(id.domain).empty() && !id.domain.starts_with("ai.onnx."));
}

struct Unsupported {
  UnsupportedUses uses;
  bool may_be_cut_off = false;
};

Unsupported find_unsupported(const Model& model, bool in_branches) {
  Unsupported found;
  std::set<const Function*> seen;
  std::vector<std::pair<const Body*, const Opsets*>> bodies = {{&model.body, &model.opsets}};
  for (size_t i = 0; i < bodies.size(); ++i) {
    const auto [body, opsets] = bodies[i];
    for (const SourceNode& node : body->nodes) {
      if (const auto entry = model.functions.find(node.op); entry != model.functions.end()) {
        const Function& function = entry->second;
        if (seen.insert(&function).second) bodies.emplace_back(&function.body, &function.opsets);
      } else if (find_operator(node.op, *opsets) == nullptr) {
        found.uses[label(node.op, *opsets)].push_back(node.name);
        found.may_be_cut_off |= may_be_lost(node.op, *opsets);
      }
      for (const auto& [name, attribute] : node.attributes) {
        if (in_branches && attribute.body) bodies.emplace_back(attribute.body.get(), opsets);
      }
    }
  }
  return found;
}

}  // namespace

bool needs_unsupported(const Model& model) { return !find_unsupported(model, false).uses.empty(); }

std::string describe_unsupported(const Model& model) {
  const auto [uses, may_be_cut_off] = find_unsupported(model, true);
  return converter::describe_unsupported(uses) +
         (may_be_cut_off ? " Or the file is cut off before its opsets or functions; check its size."
                         : "");
}

}  // namespace rt::converter::onnx
