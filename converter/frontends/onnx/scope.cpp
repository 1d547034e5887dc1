#include "converter/frontends/onnx/scope.h"

#include "converter/frontends/onnx/operators.h"
#include "converter/frontends/onnx/unsupported.h"

namespace rt::converter::onnx {
namespace {

constexpr int kMaxDepth = 100;

/// An error that already names its node, so that the calls around that node add nothing.
class NodeError : public Error {
 public:
  using Error::Error;
};

}  // namespace

Scope::Scope(const Model& model, Graph& graph)
    : model_(model), graph_(graph), frame_{.opsets = &model.opsets} {}

void Scope::bind(const std::string& name, Value value, std::optional<ElementType> stored_type) {
  bindings_[name] = {{value}, stored_type};
}

Objects Scope::lower(const Body& body) {
  if (frame_.depth > kMaxDepth) fail("functions call each other more than {} deep", kMaxDepth);
  for (const Tensor& tensor : body.initializers) {
    bindings_.try_emplace(tensor.name, Binding{.stored_type = tensor.type, .initializer = &tensor});
  }
  for (const SourceNode& node : body.nodes) {
    const std::string name = frame_.prefix + node.name;
    graph_.origin = name;
    try {
      lower_node(node);
    } catch (const NodeError&) {
      throw;
    } catch (const Error& error) {
      throw NodeError(fmt::format("node '{}' ({}): {}", name, node.op.name, error.what()));
    }
  }
  Objects outputs;
  for (const ValueInfo& output : body.outputs) outputs.push_back(object(output.name));
  return outputs;
}

Objects Scope::lower_branch(const Body& body, const Objects& arguments) {
  if (arguments.size() != body.inputs.size()) {
    fail("its subgraph takes {} inputs, but gets {}", body.inputs.size(), arguments.size());
  }
  Scope inner(model_, graph_);
  for (size_t i = 0; i < arguments.size(); ++i)
    inner.bindings_[body.inputs[i].name] = {arguments[i]};
  inner.frame_ = frame_;
  ++inner.frame_.depth;
  inner.outer_ = this;
  const std::string origin = graph_.origin;
  Objects outputs = inner.lower(body);
  graph_.origin = origin;
  return outputs;
}

void Scope::lower_node(const SourceNode& node) {
  const Call call(node, *this);
  Objects results;
  if (const auto function = model_.functions.find(node.op); function != model_.functions.end()) {
    results = call_function(node, function->second);
  } else if (const Operator* op = find_operator(node.op, *frame_.opsets)) {
    results = op->lower(call);
  } else {
    throw NodeError(describe_unsupported(model_));
  }

  for (size_t i = 0; i < node.outputs.size(); ++i) {
    const bool given = i < results.size() &&
                       (results[i].tensor || results[i].sequence || node.op.name == "Optional");
    bindings_[node.outputs[i]] =
        given ? Binding{.object = results[i]} : Binding{.omitted_by = &node};
  }
  // A Constant is an initializer in all but name.
  if (const Attribute* stored = call.attribute("value");
      node.op.name == "Constant" && stored != nullptr && stored->tensor) {
    bindings_[node.outputs.front()].stored_type = stored->tensor->type;
  }
}

Objects Scope::call_function(const SourceNode& node, const Function& function) {
  Scope inner(model_, graph_);
  inner.frame_ = {.opsets = &function.opsets,
                  .prefix = frame_.prefix + node.name + "/",
                  .depth = frame_.depth + 1};
  for (const auto& [name, attribute] : function.defaults) inner.frame_.arguments[name] = &attribute;
  for (const auto& [name, attribute] : node.attributes) {
    if (const Attribute* given = resolve(attribute)) inner.frame_.arguments[name] = given;
  }
  const std::vector<ValueInfo>& parameters = function.body.inputs;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const bool given = i < node.inputs.size() && !node.inputs[i].empty();
    inner.bindings_[parameters[i].name] = given ? find(node.inputs[i]) : Binding();
  }
  return inner.lower(function.body);
}

int64_t Scope::opset(const std::string& domain) const { return frame_.opsets->at(domain); }

Scope::Binding& Scope::find(const std::string& name) {
  if (const auto entry = bindings_.find(name); entry != bindings_.end()) return entry->second;
  if (outer_ == nullptr) fail("nothing in the model computes '{}'", name);
  return outer_->find(name);
}

Object Scope::object(const std::string& name) {
  if (name.empty()) return {};
  Binding& binding = find(name);
  if (const SourceNode* node = binding.omitted_by) {
    fail("the output '{}' of node '{}' ({}) is not supported; export the model without it", name,
         node->name, node->op.name);
  }
  if (!binding.object.tensor && binding.initializer != nullptr) {
    binding.object.tensor = constant(*binding.initializer);
  }
  return binding.object;
}

std::optional<ElementType> Scope::stored_type(const std::string& name) {
  return find(name).stored_type;
}

Value Scope::constant(const Tensor& tensor) const {
  return graph_.constant(decode(tensor, model_.path));
}

const Attribute* Scope::resolve(const Attribute& attribute) const {
  if (attribute.reference.empty()) return &attribute;
  const auto entry = frame_.arguments.find(attribute.reference);
  return entry == frame_.arguments.end() ? nullptr : entry->second;
}

}  // namespace rt::converter::onnx
