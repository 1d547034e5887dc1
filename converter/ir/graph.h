// The one IR. Its operators are the runtime's, and its shapes come from the runtime's shape rules.
//
// A graph only grows, and its nodes never change. What counts is what the outputs depend on; a pass
// builds a new graph from an old one (rewrite.h). Front ends and passes make nodes through the
// functions of build.h.
//
// Nodes stay in the order in which they were added. Those between a Loop and its Assign are its
// body.
#pragma once

#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "converter/ir/algebra.h"
#include "converter/ir/constant.h"
#include "runtime/core/ops/operator.h"

namespace rt::converter {

using ops::Type;
using schema::BinaryFunction;
using schema::Op;
using schema::Quantization;
using schema::Reduction;
using schema::UnaryFunction;
using Attributes = schema::AttributesT;

class Graph;
struct Node;

/// A handle to a tensor in a graph. A default one stands for an absent operand.
class Value {
 public:
  Value() = default;
  explicit operator bool() const { return data_ != nullptr; }
  friend bool operator==(Value, Value) = default;

  Graph& graph() const { return *data().graph; }
  /// Numbers the values of a graph from 0.
  size_t id() const { return data().id; }

  const Type& type() const { return data().type; }
  DType dtype() const { return type().dtype; }
  const Sizes& shape() const { return type().shape; }
  int rank() const { return static_cast<int>(shape().rank()); }
  /// A negative axis counts from the end. Refuses one that does not exist.
  Size size(int64_t axis) const;

  /// Null unless the elements are known at conversion.
  const Constant* constant() const { return data().constant.get(); }
  const std::shared_ptr<const Constant>& shared_constant() const { return data().constant; }
  /// The elements of a small tensor of whole numbers that are constants or follow from shapes.
  const std::optional<std::vector<Size>>& contents() const { return data().contents; }

  /// Null for an input or a constant.
  const Node* producer() const { return data().producer; }
  /// The producer, if this value is present and the producer's operator is `op`.
  const Node* from(Op op) const;

 private:
  friend class Graph;
  struct Data {
    Graph* graph = nullptr;
    size_t id = 0;
    Type type;
    std::shared_ptr<const Constant> constant;
    std::optional<std::vector<Size>> contents;
    const Node* producer = nullptr;
  };
  explicit Value(const Data* data) : data_(data) {}
  const Data& data() const;

  const Data* data_ = nullptr;
};

/// schema/graph.fbs says what each operator reads.
struct Node {
  Op op = Op::Reshape;
  std::vector<Value> inputs;
  Attributes attributes;
  std::vector<Size> sizes;
  /// In the source model. If it is empty, Graph::add() gives it Graph::origin.
  std::string name;
  /// Set by Graph::add().
  std::vector<Value> outputs;

  /// Absent past the end of `inputs`.
  Value input(size_t index) const { return index < inputs.size() ? inputs[index] : Value(); }
  void set_input(size_t index, Value value);
};

struct Port {
  std::string name;
  Value value;
  /// For a port that holds quantized values, in terms of its own type.
  float scale = 0;
  int zero_point = 0;
  /// For a float input, the least and greatest finite value that calibration saw.
  std::optional<std::pair<float, float>> calibrated_range;
};

/// `current` is an input that is no port. It takes the value of `next` after each run.
struct State {
  Value current, next;
  /// As in schema::State.
  int context = 0;
  /// The graphs of a file share the states that have the same name.
  std::string name;
};

class Graph {
 public:
  explicit Graph(std::shared_ptr<Algebra> algebra = std::make_shared<Algebra>())
      : algebra_(std::move(algebra)) {}
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  /// A value that nothing computes, for `inputs` or `states`.
  Value placeholder(const Type& type);
  Value add_input(const std::string& port, const Type& type);
  Value constant(Constant value);
  Value constant(std::shared_ptr<const Constant> value);

  /// Gives the node's outputs, or throws what its shape rule has to say. The node itself is left
  /// out if it folds to constants, changes nothing, or repeats an earlier one.
  std::vector<Value> add_node(Node node);
  /// The same, for a node with one output.
  Value add(Node node) { return add_node(std::move(node)).front(); }

  /// The same elements in a tensor of their own. The next pass would drop the copy.
  Value copy(Value value);

  /// How many Loop nodes have no Assign yet.
  size_t loop_depth() const { return open_loops_.size(); }
  /// Puts the nodes that `make` adds inside only so many of those loops, counted from the
  /// outermost.
  Value at_depth(size_t depth, const std::function<Value()>& make);

  /// The nodes that the outputs and states depend on, each after its inputs.
  std::vector<const Node*> nodes() const;
  /// The values of the outputs, then the next values of the states.
  std::vector<Value> results() const;
  size_t value_count() const { return values_.size(); }
  const std::shared_ptr<Algebra>& algebra() const { return algebra_; }

  /// Tells it from the other graphs of its file.
  std::string name;
  std::vector<Port> inputs, outputs;
  std::vector<State> states;
  std::map<std::string, std::string> metadata;
  /// The source node that is being lowered.
  std::string origin;
  /// For a front end to read: the bound of a loop that has none of its own.
  int max_trips = 0;
  /// For a front end to fill: the names of the source model's other graphs.
  std::vector<std::string> siblings;

 private:
  Value::Data& new_value(const Type& type);
  const Node& append(Node node, const std::vector<Type>& types);
  void close_loop();

  std::shared_ptr<Algebra> algebra_;
  std::deque<Value::Data> values_;
  std::list<Node> nodes_;
  std::list<Node>::iterator insert_at_ = nodes_.end();
  std::vector<std::list<Node>::iterator> open_loops_;
  std::unordered_multimap<size_t, const Node*> nodes_by_hash_;
  std::unordered_multimap<size_t, Value> constants_by_hash_;
};

/// One line for each node, for debugging.
std::string to_string(const Graph& graph);

}  // namespace rt::converter
