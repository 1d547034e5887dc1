#include "converter/frontends/onnx/scope.h"

#include "converter/frontends/node_error.h"
#include "converter/frontends/onnx/operators.h"
#include "converter/frontends/onnx/unsupported.h"
#include "converter/limits.h"

namespace rt::converter::onnx {
namespace {

/// A loop or a function may go over the same names any number of times without adding a node.
void spend_on(std::string_view name) {
  constexpr uint64_t kStepsPerLookup = 64;
  Budget::spend_steps(kStepsPerLookup + name.size());
}

/// Whether an empty result is an optional, and not one that the lowering leaves out.
bool passes_optionals(const SourceNode& node) {
  const std::string& op = node.op.name;
  return op == "Optional" || op == "Identity" || op == "If" || op == "Loop";
}

}  // namespace

Scope::Scope(const Model& model, Graph& graph)
    : model_(model),
      graph_(graph),
      frame_{.opsets = &model.opsets},
      decoded_(std::make_shared<std::unordered_map<const Tensor*, Value>>()) {}

Scope::Scope(Scope& caller, Frame frame)
    : model_(caller.model_),
      graph_(caller.graph_),
      frame_(std::move(frame)),
      decoded_(caller.decoded_) {
  spend_on(frame_.prefix);
}

void Scope::bind(const std::string& name, Value value, std::optional<ElementType> stored_type) {
  define(name) = {{value}, stored_type};
}

Objects Scope::lower(const Body& body) {
  const Nesting nesting("subgraphs and functions");
  for (const Tensor& tensor : body.initializers) {
    spend_on(tensor.name);
    bindings_.try_emplace(tensor.name, Binding{.stored_type = tensor.type, .initializer = &tensor});
  }
  for (const SourceNode& node : body.nodes) {
    const std::string name = frame_.prefix + node.name;
    graph_.origin = name;
    try {
      Budget::spend_nodes();
      spend_on(name);
      lower_node(node);
    } catch (const NodeError&) {
      throw;
    } catch (const Error& error) {
      throw NodeError(fmt::format("node '{}' ({}): {}", name, node.op.name, with_remedy(error)));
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
  Scope inner(*this, frame_);
  for (size_t i = 0; i < arguments.size(); ++i) inner.define(body.inputs[i].name) = {arguments[i]};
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
    require_known_opset(node.op.domain, call.opset());
    results = op->lower(call);
    call.refuse_unread(op->inert);
  } else {
    throw NodeError(describe_unsupported(model_));
  }

  for (size_t i = 0; i < node.outputs.size(); ++i) {
    const bool given = i < results.size() && (!results[i].empty() || passes_optionals(node));
    define(node.outputs[i]) = given ? Binding{.object = results[i]} : Binding{.omitted_by = &node};
  }
  // A Constant is an initializer in all but name.
  if (const Attribute* stored = call.attribute("value");
      node.op.name == "Constant" && stored != nullptr && stored->tensor) {
    Binding& binding = bindings_[node.outputs.front()];
    binding.stored_type = stored->tensor->type;
    binding.initializer = &*stored->tensor;
  }
}

Objects Scope::call_function(const SourceNode& node, const Function& function) {
  Arguments arguments;
  for (const auto& [name, attribute] : function.defaults) {
    spend_on(name);
    arguments[name] = &attribute;
  }
  for (const auto& [name, attribute] : node.attributes) {
    spend_on(name);
    if (const Attribute* given = resolve(attribute)) arguments[name] = given;
  }
  Scope inner(*this, {&function.opsets, &arguments, frame_.prefix + node.name + "/"});
  const std::vector<ValueInfo>& parameters = function.body.inputs;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const bool given = i < node.inputs.size() && !node.inputs[i].empty();
    inner.define(parameters[i].name) = given ? find(node.inputs[i]) : Binding();
  }
  return inner.lower(function.body);
}

int64_t Scope::opset(const std::string& domain) const { return frame_.opsets->at(domain); }

Scope::Binding& Scope::define(const std::string& name) {
  spend_on(name);
  return bindings_[name];
}

Scope::Binding& Scope::find(const std::string& name) {
  spend_on(name);
  if (const auto entry = bindings_.find(name); entry != bindings_.end()) return entry->second;
  if (outer_ == nullptr) {
    fail("nothing in the model computes '{}' before it is needed; export the model again", name);
  }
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

Value Scope::constant(const Tensor& tensor) {
  Value& value = (*decoded_)[&tensor];
  if (!value) value = graph_.constant(decode(tensor, model_.path));
  return value;
}

const Attribute* Scope::resolve(const Attribute& attribute) const {
  if (attribute.reference.empty()) return &attribute;
  if (frame_.arguments == nullptr) return nullptr;
  const auto entry = frame_.arguments->find(attribute.reference);
  return entry == frame_.arguments->end() ? nullptr : entry->second;
}

}  // namespace rt::converter::onnx
