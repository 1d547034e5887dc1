#include "runtime/tasks/text/jinja/evaluator.h"

#include <deque>
#include <map>
#include <span>

#include "runtime/core/base/float_mode.h"
#include "runtime/tasks/text/jinja/builtins.h"
#include "runtime/tasks/text/jinja/lexer.h"
#include "runtime/tasks/text/jinja/operators.h"
#include "runtime/tasks/text/jinja/printing.h"

namespace rt::text::jinja {
namespace {

/// Of statements, expressions and macro calls together. It bounds the stack.
constexpr int kMaxDepth = 400;

/// The whole template, each pass of a loop and each call of a macro have one. An `if` has none.
struct Scope {
  std::shared_ptr<Scope> outer;
  std::map<std::string_view, Value> variables;
};

/// The object of a Macro value. Its scope holds it, so a strong reference would be a cycle.
struct Macro {
  const Node* definition;
  std::weak_ptr<Scope> scope;
};

enum class Flow : uint8_t { Next, Break, Continue };

/// Gives a variable another value, until this is destroyed.
template <class T>
class Override {
 public:
  Override(T& variable, T value)
      : variable_(variable), old_(std::exchange(variable, std::move(value))) {}
  ~Override() { variable_ = std::move(old_); }
  Override(const Override&) = delete;
  Override& operator=(const Override&) = delete;

 private:
  T& variable_;
  T old_;
};

class Evaluator {
 public:
  explicit Evaluator(Meter meter) : meter_(meter) {}

  Text run(const Node& root, const Dict& variables) {
    for (const auto& [name, value] : variables) scope_->variables[name.bytes()] = value;
    try {
      return capture(root);
    } catch (const Fault& fault) {
      fail_at(line_, fault.what());
    }
  }

 private:
  Override<int> descend() {
    meter_.spend();
    if (depth_ == kMaxDepth) fail("it is nested too deeply");
    return {depth_, depth_ + 1};
  }

  Override<std::shared_ptr<Scope>> enter(std::shared_ptr<Scope> outer) {
    meter_.spend_items(1);
    return {scope_, std::make_shared<Scope>(Scope{std::move(outer)})};
  }

  // Statements

  Text capture(const Node& body) {
    Text text;
    const Override<Text*> redirected(out_, &text);
    execute(body);
    return text;
  }

  Flow execute(const Node& node) {
    const auto deeper = descend();
    const std::vector<Node>& parts = node.children;
    line_ = node.line;
    switch (node.form) {
      case Form::Output: print(evaluate(parts[0]), *out_, meter_); break;
      case Form::Set: set(parts[0], evaluate(parts[1])); break;
      case Form::Macro: define(node); break;
      case Form::If: return branch(parts);
      case Form::For: return loop(node);
      case Form::Break: return Flow::Break;
      case Form::Continue: return Flow::Continue;
      case Form::Scope: {
        const auto inner = enter(scope_);
        return execute_all(parts);
      }
      default: return execute_all(parts);
    }
    return Flow::Next;
  }

  Flow execute_all(const std::vector<Node>& statements) {
    for (const Node& statement : statements) {
      if (const Flow flow = execute(statement); flow != Flow::Next) return flow;
    }
    return Flow::Next;
  }

  Flow branch(std::span<const Node> parts) {
    for (; parts.size() > 1; parts = parts.subspan(2)) {
      if (evaluate(parts[0]).is_true()) return execute(parts[1]);
    }
    return parts.empty() ? Flow::Next : execute(parts[0]);
  }

  Value items_of_loop(const Node& node) {
    Value all = evaluate(node.children[1]).iterate(meter_);
    const Node& condition = node.children[2];
    if (condition.form == Form::Absent) return all;
    List chosen;
    for (const Value& each : all.as_list()) {
      const auto inner = enter(scope_);
      set(node.children[0], each);
      if (evaluate(condition).is_true()) chosen.push_back(each);
    }
    return Value::list(std::move(chosen));
  }

  Flow loop(const Node& node) {
    const Value items = items_of_loop(node);
    const auto state = std::make_shared<Loop>(Loop{items});
    const Value state_value = Value::object(Kind::Loop, state, items);
    // In Jinja, the else block runs unless some pass has reached the end of the body.
    bool finished_a_pass = false;
    for (size_t i = 0; i < items.as_list().size(); ++i) {
      const auto inner = enter(scope_);
      state->index = i;
      scope_->variables["loop"] = state_value;
      set(node.children[0], items.as_list()[i]);
      const Flow flow = execute(node.children[3]);
      if (flow == Flow::Break) break;
      finished_a_pass = finished_a_pass || flow == Flow::Next;
    }
    return finished_a_pass ? Flow::Next : execute(node.children[4]);
  }

  void set(const Node& target, const Value& value) {
    meter_.spend_bytes(target.name.size());
    if (target.form == Form::Variable) {
      scope_->variables[target.name] = value;
    } else if (target.form == Form::Attribute) {
      const Value object = evaluate(target.children[0]);
      if (!object.is(Kind::Namespace)) object.misused("a namespace");
      assign(object.as_object<Dict>(), Value::string(target.name, Author::Template), value, meter_);
    } else {
      const Value items = value.iterate(meter_);
      if (items.as_list().size() != target.children.size())
        fail("it unpacks a wrong number of values");
      for (size_t i = 0; i < target.children.size(); ++i)
        set(target.children[i], items.as_list()[i]);
    }
  }

  void define(const Node& node) {
    meter_.spend_items(2 + node.name.size() / 32);
    scope_->variables[node.name] =
        Value::object(Kind::Macro, std::make_shared<Macro>(Macro{&node, scope_}), {});
  }

  // Expressions

  Value evaluate(const Node& node) {
    const auto deeper = descend();
    const std::vector<Node>& parts = node.children;
    switch (node.form) {
      case Form::Constant: return node.constant;
      case Form::Variable: return look_up(node.name);
      case Form::ListLiteral:
      case Form::Tuple:
      case Form::DictLiteral: return collection(node);
      case Form::Attribute:
      case Form::Item:
      case Form::Slice: return access(node);
      case Form::Call: return call(node);
      case Form::Filter:
      case Form::Test: return apply(node);
      case Form::Not: return Value::boolean(!evaluate(parts[0]).is_true());
      case Form::And:
      case Form::Or: {
        Value left = evaluate(parts[0]);
        if (left.is_true() == (node.form == Form::Or)) return left;
        return evaluate(parts[1]);
      }
      case Form::Signed:
      case Form::Arithmetic: return calculate(node);
      case Form::Comparison: return Value::boolean(holds(parts));
      case Form::Choice: return evaluate(parts[evaluate(parts[0]).is_true() ? 1 : 2]);
      case Form::Capture: return Value::string(capture(parts[0]));
      default: return {};
    }
  }

  Value look_up(const std::string& name) {
    for (const Scope* scope = scope_.get(); scope != nullptr; scope = scope->outer.get()) {
      meter_.spend(1 + name.size() / 32);
      const auto found = scope->variables.find(name);
      if (found != scope->variables.end()) return found->second;
    }
    if (name == "varargs" || name == "kwargs") fail("'" + name + "' is not supported");
    const Builtin* function = find_function(name);
    return function != nullptr ? bind(*function, {}) : Value::undefined(name);
  }

  Value collection(const Node& node) {
    const std::vector<Node>& parts = node.children;
    meter_.spend_items(2 + parts.size());
    List items;
    items.reserve(parts.size());
    for (const Node& part : parts) items.push_back(evaluate(part));
    if (node.form != Form::DictLiteral) {
      return Value::list(std::move(items),
                         node.form == Form::ListLiteral ? Kind::List : Kind::Tuple);
    }
    Dict entries;
    for (size_t i = 0; i < items.size(); i += 2) assign(entries, items[i], items[i + 1], meter_);
    return Value::dict(std::move(entries));
  }

  Value access(const Node& node) {
    const std::vector<Node>& parts = node.children;
    const Value object = evaluate(parts[0]);
    if (node.form == Form::Item) return item(object, evaluate(parts[1]), meter_);
    if (node.form == Form::Attribute) {
      const Value found = attribute(object, node.name, meter_);
      return found.is(Kind::Undefined) ? Value::undefined(node.name) : found;
    }
    List bounds;
    for (const Node& part : std::span(parts).subspan(1)) {
      bounds.push_back(part.form == Form::Absent ? Value::none() : evaluate(part));
    }
    return slice(object, bounds[0], bounds[1], bounds[2], meter_);
  }

  Value calculate(const Node& node) {
    const Value left = evaluate(node.children[0]);
    if (node.form == Form::Arithmetic) {
      return arithmetic(node.name, left, evaluate(node.children[1]), meter_);
    }
    if (!left.is_number()) left.misused("a number");
    return arithmetic("*", Value::integer(node.name == "-" ? -1 : 1), left, meter_);
  }

  bool holds(std::span<const Node> chain) {
    Value left = evaluate(chain[0]);
    for (const Node& link : chain.subspan(1)) {
      Value right = evaluate(link.children[0]);
      if (!compare(link.name, left, right, meter_)) return false;
      left = std::move(right);
    }
    return true;
  }

  Arguments arguments_of(const Node& node) {
    Arguments arguments;
    for (const Node& part : std::span(node.children).subspan(1)) {
      if (part.form == Form::Named && part.name == "**") {
        const Value more = evaluate(part.children[0]);
        for (const auto& [name, value] : more.as_dict())
          assign(arguments.named, name, value, meter_);
      } else if (part.form == Form::Named) {
        meter_.spend_bytes(part.name.size());
        assign(arguments.named, Value::string(part.name, Author::Template),
               evaluate(part.children[0]), meter_);
      } else {
        arguments.positional.push_back(evaluate(part));
      }
    }
    return arguments;
  }

  Value apply(const Node& node) {
    const Builtin& builtin =
        node.form == Form::Filter ? find_filter(node.name) : find_test(node.name);
    const Value value = evaluate(node.children[0]);
    return invoke(builtin, value, arguments_of(node), meter_);
  }

  Value call(const Node& node) {
    const Node& callee = node.children[0];
    const Value function = evaluate(callee);
    const Arguments arguments = arguments_of(node);
    if (function.is(Kind::Macro)) return expand(function.as_object<Macro>(), arguments);
    if (function.is(Kind::Function)) {
      const auto& [builtin, self] = function.as_object<BoundBuiltin>();
      return invoke(*builtin, self, arguments, meter_);
    }
    if (callee.form == Form::Variable && callee.name == "namespace") {
      meter_.spend_items(1);
      return Value::borrowing(Kind::Namespace,
                              &namespaces_.emplace_back(to_dict(arguments, meter_)));
    }
    fail("it calls " + function.describe() + ", which is not supported");
  }

  Value expand(const Macro& macro, const Arguments& arguments) {
    const std::vector<Node>& parts = macro.definition->children;
    std::shared_ptr<Scope> home = macro.scope.lock();
    if (!home) fail("it calls a macro outside the block that defines it");
    const auto inner = enter(std::move(home));
    size_t used = 0;
    for (size_t i = 0; i + 1 < parts.size(); ++i) {
      const Node& parameter = parts[i];
      meter_.spend_bytes(parameter.name.size());
      const Value* given = i < arguments.positional.size()
                               ? &arguments.positional[i]
                               : find(arguments.named, parameter.name, meter_);
      if (given != nullptr) ++used;
      const Value value = given != nullptr ? *given : evaluate(parameter.children[0]);
      scope_->variables[parameter.name] = value;
    }
    if (used != arguments.positional.size() + arguments.named.size()) {
      fail("the macro '" + macro.definition->name + "' is given an argument that it does not take");
    }
    const int caller_line = line_;
    Value result = Value::string(capture(parts.back()));
    line_ = caller_line;
    return result;
  }

  Meter meter_;
  /// A namespace can hold itself, so values only borrow these.
  std::deque<Dict> namespaces_;
  std::shared_ptr<Scope> scope_ = std::make_shared<Scope>();
  Text* out_ = nullptr;
  int depth_ = 0, line_ = 1;
};

}  // namespace

Text render(const Node& root, const Dict& variables, Meter meter) {
  const StandardFloatMode mode;
  return Evaluator(meter).run(root, variables);
}

}  // namespace rt::text::jinja
