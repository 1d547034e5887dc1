#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "converter/frontends/onnx/call.h"

namespace rt::converter::onnx {

/// The names of one body while it is lowered. Branches and functions are inlined, each in a scope
/// of its own.
class Scope {
 public:
  /// The scope of the main graph.
  Scope(const Model& model, Graph& graph);

  void bind(const std::string& name, Value value, std::optional<ElementType> stored_type = {});
  /// Lowers the nodes, and gives the outputs. The inputs must be bound.
  Objects lower(const Body& body);
  /// The same for a subgraph, which sees the names of this scope.
  Objects lower_branch(const Body& body, const Objects& arguments);

  Graph& graph() const { return graph_; }
  int64_t opset(const std::string& domain) const;
  /// Empty for the empty name, and for an input that the call of a function leaves out.
  Object object(const std::string& name);
  std::optional<ElementType> stored_type(const std::string& name);
  /// Null unless the name is that of an initializer or of a Constant's tensor.
  const Tensor* stored_tensor(const std::string& name) { return find(name).initializer; }
  /// A tensor is decoded once, however often its body is lowered.
  Value constant(const Tensor& tensor);
  /// Follows a reference to the call of the function, which gives null if it has no such attribute.
  const Attribute* resolve(const Attribute& attribute) const;

 private:
  struct Binding {
    Object object;
    std::optional<ElementType> stored_type;
    /// Decoded at its first use.
    const Tensor* initializer = nullptr;
    /// Set if this is an output that the lowering of that node does not give.
    const SourceNode* omitted_by = nullptr;
  };
  /// The attributes of the call of a function.
  using Arguments = std::map<std::string_view, const Attribute*>;
  /// What a branch shares with the body around it.
  struct Frame {
    const Opsets* opsets = nullptr;
    const Arguments* arguments = nullptr;
    /// Goes before the names of nodes, which repeat from one call of a function to the next.
    std::string prefix;
  };

  Scope(Scope& caller, Frame frame);

  Binding& define(const std::string& name);
  Binding& find(const std::string& name);
  void lower_node(const SourceNode& node);
  Objects call_function(const SourceNode& node, const Function& function);

  const Model& model_;
  Graph& graph_;
  Frame frame_;
  Scope* outer_ = nullptr;
  /// One for all scopes.
  std::shared_ptr<std::unordered_map<const Tensor*, Value>> decoded_;
  std::unordered_map<std::string, Binding> bindings_;
};

}  // namespace rt::converter::onnx
