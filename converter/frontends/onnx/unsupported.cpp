#include "converter/frontends/onnx/unsupported.h"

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

UnsupportedUses find_unsupported(const Model& model, bool in_branches) {
  UnsupportedUses uses;
  std::set<const Function*> seen;
  std::vector<std::pair<const Body*, const Opsets*>> bodies = {{&model.body, &model.opsets}};
  for (size_t i = 0; i < bodies.size(); ++i) {
    const auto [body, opsets] = bodies[i];
    for (const SourceNode& node : body->nodes) {
      if (const auto entry = model.functions.find(node.op); entry != model.functions.end()) {
        const Function& function = entry->second;
        if (seen.insert(&function).second) bodies.emplace_back(&function.body, &function.opsets);
      } else if (find_operator(node.op, *opsets) == nullptr) {
        uses[label(node.op, *opsets)].push_back(node.name);
      }
      for (const auto& [name, attribute] : node.attributes) {
        if (in_branches && attribute.body) bodies.emplace_back(attribute.body.get(), opsets);
      }
    }
  }
  return uses;
}

}  // namespace

bool needs_unsupported(const Model& model) { return !find_unsupported(model, false).empty(); }

std::string describe_unsupported(const Model& model) {
  return converter::describe_unsupported(find_unsupported(model, true));
}

}  // namespace rt::converter::onnx
