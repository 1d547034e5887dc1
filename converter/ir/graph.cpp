#include "converter/ir/graph.h"

#include <algorithm>
#include <string_view>

#include "converter/error.h"
#include "converter/ir/build.h"
#include "converter/ir/contents.h"
#include "converter/ir/evaluate.h"
#include "converter/ir/shortcuts.h"
#include "converter/ir/traits.h"
#include "converter/ir/used_dimensions.h"
#include "converter/limits.h"
#include "runtime/core/ops/attention.h"
#include "runtime/core/ops/table.h"

namespace rt::converter {
namespace {

size_t mix(size_t hash, size_t value) { return (hash ^ value) * 0x100000001b3; }

size_t hash_of(const Node& node) {
  size_t hash = mix(1, static_cast<size_t>(node.op));
  const auto add = [&]<class... T>(T... fields) {
    ((hash = mix(hash, std::hash<T>()(fields))), ...);
  };
  for (const Value input : node.inputs) add(input ? input.id() : SIZE_MAX);
  for (const Size size : node.sizes) add(size.value());
  // The attributes that can take many values.
  const Attributes& a = node.attributes;
  add(a.axis, a.min, a.max, a.epsilon, a.scale, a.span);
  for (const auto* list : {&a.axes, &a.window, &a.strides, &a.dilations}) {
    for (const int number : *list) add(number);
  }
  for (const Quantization& each : a.quantization) add(each.scale(), each.zero_point());
  return hash;
}

/// Of the shape and the first bytes. A deferred constant is not read at all, and so is only found
/// to be the same as itself.
size_t hash_of(const Constant& constant, size_t most_bytes) {
  if (constant.deferred()) return std::hash<const Constant*>()(&constant);
  const auto bytes = constant.as<char>();
  size_t hash = std::hash<std::string_view>()({bytes.data(), std::min(bytes.size(), most_bytes)});
  for (const int64_t size : constant.shape()) hash = mix(hash, static_cast<size_t>(size));
  return constant.steps ? mix(hash, hash_of(*constant.steps, most_bytes)) : hash;
}

bool same(const Constant* a, const Constant* b) {
  if (a == b || a == nullptr || b == nullptr) return a == b;
  return a->dtype() == b->dtype() && a->shape() == b->shape() &&
         std::ranges::equal(a->as<char>(), b->as<char>()) && same(a->steps.get(), b->steps.get());
}

/// With its steps and its bookkeeping.
uint64_t kept_bytes(const Constant& constant) {
  const uint64_t bytes = sizeof(Node) + constant.elements() * size_of(constant.dtype());
  return constant.steps ? bytes + kept_bytes(*constant.steps) : bytes;
}

/// A Random in a loop reads a variable that counts how often it has run. The Assign that ends the
/// innermost body around it, which is `body`, adds 1 to that variable.
void count_trips(std::list<Node>::const_iterator body, std::list<Node>::const_iterator end,
                 Node& assign) {
  std::vector<Value> counters;
  for (int depth = 0; body != end; ++body) {
    depth += body->op == Op::Loop ? 1 : body->op == Op::Assign ? -1 : 0;
    if (depth == 0 && body->op == Op::Random) counters.push_back(body->input(0));
  }
  for (const Value counter : counters) {
    Budget::spend_steps(assign.inputs.size());
    if (std::ranges::count(assign.inputs, counter) > 0) continue;
    assign.inputs.insert(assign.inputs.end(),
                         {counter, counter.graph().add({Op::Copy, {counter + 1}})});
  }
}

/// Another graph of the file may read what such a node stores.
bool updates_shared_cache(const Node& node, const std::vector<State>& states) {
  const Value cache =
      node.op == Op::Attention ? node.input(ops::AttentionInput::KeyCache) : Value();
  return cache && std::ranges::any_of(states, [&](const State& state) {
           return state.current == cache && !state.name.empty();
         });
}

}  // namespace

const Value::Data& Value::data() const {
  if (data_ == nullptr) fail("a required input is missing");
  return *data_;
}

Size Value::size(int64_t axis) const {
  if (axis < -rank() || axis >= rank()) fail("axis {} does not exist at rank {}", axis, rank());
  return shape()[static_cast<size_t>(axis < 0 ? axis + rank() : axis)];
}

const Node* Value::from(Op op) const {
  return *this && producer() != nullptr && producer()->op == op ? producer() : nullptr;
}

void Node::set_input(size_t index, Value value) {
  inputs.resize(std::max(inputs.size(), index + 1));
  inputs[index] = value;
}

Value::Data& Graph::new_value(const Type& type) {
  return values_.emplace_back(Value::Data{.graph = this, .id = values_.size(), .type = type});
}

Value Graph::placeholder(const Type& type) {
  check(ops::check_limits(type.shape));
  return Value(&new_value(type));
}

Value Graph::add_input(const std::string& port, const Type& type) {
  return inputs.emplace_back(Port{port, placeholder(type)}).value;
}

Value Graph::constant(Constant value) {
  return constant(std::make_shared<const Constant>(std::move(value)));
}

Value Graph::constant(std::shared_ptr<const Constant> value) {
  // A pass over a large model need not read its weights: a constant goes by all of its bytes only
  // if another has the same first ones.
  size_t hash = 0;
  for (const size_t bytes : {size_t{256}, SIZE_MAX}) {
    hash = hash_of(*value, bytes);
    const auto [first, end] = constants_by_hash_.equal_range(hash);
    if (first == end) break;
    for (auto entry = first; entry != end; ++entry) {
      if (same(entry->second.constant(), value.get())) return entry->second;
    }
  }
  Value::Data& data =
      new_value({value->dtype(), Sizes(value->shape().begin(), value->shape().end())});
  Budget::keep_memory(kept_bytes(*value));
  data.contents = contents_of(*value);
  data.constant = std::move(value);
  return constants_by_hash_.emplace(hash, Value(&data))->second;
}

std::vector<Value> Graph::add_node(Node node) {
  Budget::spend_nodes();
  Budget::require_memory(node.inputs.size(), sizeof(Value));
  if (node.name.empty()) node.name = origin;
  while (!node.inputs.empty() && !node.inputs.back()) node.inputs.pop_back();
  if (node.op == Op::Random && node.inputs.empty() && loop_depth() > 0) {
    node.inputs = {at_depth(0, [&] { return add({Op::Copy, {scalar(*this, 0, DType::Int64)}}); })};
  }
  if (node.op == Op::Assign && loop_depth() > 0) {
    count_trips(std::next(open_loops_.back()), nodes_.end(), node);
  }
  const std::vector<Type> types = infer(node);
  if (ops::row_of(node.op).trait == ops::kControl) {
    const Node& added = append(std::move(node), types);
    if (added.op == Op::Loop) open_loops_.push_back(std::prev(nodes_.end()));
    if (added.op == Op::Assign) close_loop();
    return added.outputs;
  }
  if (const Value shorter = shortcut(*this, node, types.front())) return {shorter};

  std::vector<Value> results;
  if (std::optional<std::vector<Constant>> folded = fold(node, types)) {
    for (Constant& output : *folded) results.push_back(constant(std::move(output)));
    return results;
  }
  std::optional<std::vector<Size>> contents = contents_of(node, types.front());
  if (contents && std::ranges::all_of(*contents, &Size::known)) {
    return {constant(constant_from(*contents, types.front()))};
  }

  const size_t hash = hash_of(node);
  for (auto [entry, end] = nodes_by_hash_.equal_range(hash); entry != end; ++entry) {
    const Node& other = *entry->second;
    Budget::spend_steps(sizeof(Attributes) + node.inputs.size());
    if (other.op == node.op && other.inputs == node.inputs && other.sizes == node.sizes &&
        other.attributes == node.attributes) {
      return other.outputs;
    }
  }

  const Node& added = append(std::move(node), types);
  values_[added.outputs[0].id()].contents = std::move(contents);
  nodes_by_hash_.emplace(hash, &added);
  return added.outputs;
}

// No later node may find its twin in a body, which may not have run.
void Graph::close_loop() {
  for (auto node = open_loops_.back(); node != nodes_.end(); ++node) {
    const auto [first, end] = nodes_by_hash_.equal_range(hash_of(*node));
    const auto own = std::find_if(first, end, [&](const auto& e) { return e.second == &*node; });
    if (own != end) nodes_by_hash_.erase(own);
  }
  open_loops_.pop_back();
}

Value Graph::at_depth(size_t depth, const std::function<Value()>& make) {
  if (depth < open_loops_.size()) insert_at_ = open_loops_[depth];
  const Value value = make();
  insert_at_ = nodes_.end();
  return value;
}

Value Graph::copy(Value value) {
  const std::vector<Size> shape(value.shape().begin(), value.shape().end());
  return append({.op = Op::Reshape, .inputs = {value}, .sizes = shape}, {value.type()}).outputs[0];
}

const Node& Graph::append(Node node, const std::vector<Type>& types) {
  Budget::keep_memory(node.inputs.size() * sizeof(Value) + node.name.size());
  Node& added = *nodes_.insert(insert_at_, std::move(node));
  added.outputs.clear();
  for (const Type& type : types) {
    Value::Data& data = new_value(type);
    data.producer = &added;
    added.outputs.push_back(Value(&data));
  }
  return added;
}

std::vector<Value> Graph::results() const {
  std::vector<Value> values;
  values.reserve(outputs.size() + states.size());
  for (const Port& port : outputs) values.push_back(port.value);
  for (const State& state : states) values.push_back(state.next);
  return values;
}

std::vector<const Node*> Graph::nodes() const {
  std::vector<bool> needed(values_.size());
  for (const Value value : results()) needed[value.id()] = true;
  UsedDimensions dimensions(*algebra_);
  std::vector<const Node*> live;
  for (auto node = nodes_.rbegin(); node != nodes_.rend(); ++node) {
    // A Trim is needed for the dimension that it sets, even if nothing reads its elements.
    const bool sets_size = node->op == Op::Trim && dimensions.contains(node->attributes.dimension);
    const auto is_needed = [&](Value output) -> bool { return needed[output.id()]; };
    const bool has_effect = sets_size || updates_shared_cache(*node, states);
    if (!has_effect && std::ranges::none_of(node->outputs, is_needed)) continue;
    live.push_back(&*node);
    for (const Size size : node->sizes) dimensions.add(size);
    for (const Value input : node->inputs) {
      if (input) needed[input.id()] = true;
    }
  }
  std::ranges::reverse(live);
  return live;
}

std::string to_string(const Graph& graph) {
  const auto label = [](Value value) -> std::string {
    if (!value) return "_";
    if (value.constant() == nullptr) return fmt::format("%{}", value.id());
    return name_of(value.dtype()) + to_string(value.shape());
  };
  std::string text;
  for (const Node* node : graph.nodes()) {
    std::string op = schema::EnumNameOp(node->op);
    if (node->op == Op::Binary) op = schema::EnumNameBinaryFunction(node->attributes.binary);
    if (node->op == Op::Reduce) op += schema::EnumNameReduction(node->attributes.reduction);
    if (node->attributes.unary != UnaryFunction::Identity) {
      op += fmt::format(".{}", schema::EnumNameUnaryFunction(node->attributes.unary));
    }
    std::string inputs;
    for (const Value input : node->inputs) inputs += (inputs.empty() ? "" : ", ") + label(input);
    const Value output = node->outputs.front();
    text += fmt::format("{} = {}({}) : {}{}  # {}\n", label(output), op, inputs,
                        name_of(output.dtype()), to_string(output.shape()), node->name);
  }
  return text;
}

}  // namespace rt::converter
