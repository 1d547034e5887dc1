#include "converter/frontends/stablehlo/call.h"

#include <algorithm>

#include "converter/error.h"
#include "converter/frontends/inputs.h"
#include "converter/frontends/node_error.h"
#include "converter/frontends/parameters.h"
#include "converter/frontends/stablehlo/literals.h"
#include "converter/frontends/stablehlo/operators.h"
#include "converter/frontends/stablehlo/scanner.h"
#include "converter/ir/evaluate.h"
#include "converter/limits.h"
#include "runtime/core/ops/table.h"

namespace rt::converter::stablehlo {
namespace {

const Tensor& look_up(const Scope& scope, const Name& name) {
  for (const Scope* each = &scope; each != nullptr; each = each->outer) {
    const auto entry = each->values.find(name.text);
    if (entry != each->values.end() && name.index < entry->second.size()) {
      return entry->second[name.index];
    }
  }
  fail("the value %{} is not defined", name.text);
}

bool is_empty(const TensorType& type) {
  return std::ranges::count(type.shape, 0) > 0 &&
         std::ranges::count(type.shape, TensorType::kFree) == 0;
}

Sizes declared_shape(const TensorType& type) {
  if (std::ranges::count(type.shape, TensorType::kFree) > 0) {
    fail("its result must have a fixed shape");
  }
  return shape_from({type.shape.begin(), type.shape.end()});
}

/// A declared scalar may stand for each element of a tensor, so it fits any shape.
void check_result(const Tensor& result, const TensorType& type) {
  bool fits = type.shape.empty() || type.shape.size() == result.shape.rank();
  for (size_t i = 0; fits && i < type.shape.size(); ++i) {
    fits = type.shape[i] == TensorType::kFree || may_equal(result.shape[i], type.shape[i]);
  }
  check(ops::check_limits(result.shape));
  const auto widens = [](Size from, Size to) { return from == 1 || may_equal(from, to); };
  fits = fits && std::ranges::equal(result.narrow.shape(), result.shape, widens);
  if (!fits || result.narrow.dtype() != computed_type(dtype_of(type))) {
    fail("its operands give {}{}, which is not the type that it declares",
         name_of(result.narrow.dtype()), to_string(result.shape));
  }
}

bool mentions(const Attribute& attribute, std::string_view word) {
  return attribute.text == word ||
         std::ranges::any_of(attribute.items, [&](const auto& a) { return mentions(a, word); });
}

void refuse_unread_items(const Attribute& attribute, const Reads& reads, Inert inert) {
  // An operation may be as exact as it likes, and a custom call's target has chosen its lowering.
  constexpr Inert kOfAnyOperation = {"result_accuracy call_target_name"};
  // These only hold fields, which are read one by one.
  constexpr Inert kGroups = {
      "window dimension_numbers dot_dimension_numbers scatter_dimension_numbers"};
  for (const Attribute& item : attribute.items) {
    if (!item.key.empty()) {
      // In MLIR, an attribute with a dialect's prefix may be discarded.
      const bool discardable = item.key.find('.') != std::string_view::npos;
      if (discardable || kOfAnyOperation.contains(item.key) || inert.contains(item.key)) continue;
      reads.require("attribute", item.key, kGroups);
    }
    refuse_unread_items(item, reads, inert);
  }
}

}  // namespace

std::string operator_name(const Operation& op) {
  const Attribute* target = op.attributes.find("call_target_name");
  if (op.name != "custom_call" || target == nullptr) return std::string(op.name);
  return target->text.starts_with("check.") ? "@check.*" : fmt::format("@{}", target->text);
}

std::string node_name(std::string_view function, const Operation& op) {
  if (op.results.empty()) return std::string(function);
  return fmt::format("{}/%{}", function, op.results[0].text);
}

Tensors Inliner::run_function(std::string_view name, const Tensors& arguments) {
  const auto entry = module.functions.find(name);
  if (entry == module.functions.end()) {
    fail("the module has no function @{}, as if it were cut off; download or export it again",
         name);
  }
  return run(entry->second.body, arguments, {.function = name});
}

Tensors Inliner::run(const Region& region, const Tensors& arguments, Scope scope) {
  if (arguments.size() != region.arguments.size()) {
    fail("it passes {} values to a body that takes {}", arguments.size(), region.arguments.size());
  }
  const Nesting nesting("calls, which may be recursive, and regions");
  Budget::spend_nodes(arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    scope.values[region.arguments[i].name] = {arguments[i]};
  }
  for (const Operation& op : region.operations) {
    try {
      Budget::spend_nodes();
      Budget::spend_steps(op.length);
      Tensors operands;
      for (const Name& name : op.operands) operands.push_back(look_up(scope, name));
      if (op.name == "return") return operands;
      const Tensors results = lower(op, std::move(operands), scope);
      auto next = results.begin();
      for (const auto& [name, count] : op.results) {
        const auto first = std::exchange(next, next + static_cast<ptrdiff_t>(count));
        scope.values[name].assign(first, next);
      }
    } catch (const NodeError&) {
      throw;
    } catch (const Error& error) {
      throw NodeError(fmt::format("{}: {}: {}", describe_position(module.text, op.position),
                                  operator_name(op), error.what()));
    }
  }
  fail("a body in @{} does not end in a return", scope.function);
}

Tensors Inliner::lower(const Operation& op, Tensors operands, const Scope& scope) {
  const Call call = {*this, op, scope, std::move(operands)};
  graph.origin = node_name(scope.function, op);
  Tensors results;
  if (!op.types.empty() && std::ranges::all_of(op.types, is_empty)) {
    for (const TensorType& type : op.types) {
      results.emplace_back(scalar(graph, 0, computed_type(dtype_of(type))), declared_shape(type));
    }
    return results;
  }
  const Operator* known = find_operator(operator_name(op));
  if (known == nullptr) fail("this operation is not supported");
  results = known->lower(call);
  call.refuse_unread(known->inert);
  if (results.size() != op.types.size()) {
    fail("it gives {} results, but declares {}", results.size(), op.types.size());
  }
  for (size_t i = 0; i < results.size(); ++i) check_result(results[i], op.types[i]);
  return results;
}

const Tensor& Call::tensor(size_t index) const {
  if (index >= operands.size()) fail("it needs more than {} operands", operands.size());
  return operands[index];
}

std::vector<Size> Call::sizes(size_t index) const {
  return known_sizes(input(index), fmt::format("operand {}", index));
}

DType Call::dtype(size_t index) const {
  if (index >= op.types.size()) fail("it needs more than {} results", op.types.size());
  return computed_type(dtype_of(op.types[index]));
}

Sizes Call::shape() const {
  if (op.types.empty()) fail("it needs a result");
  return declared_shape(op.types[0]);
}

const Attribute* Call::find(Keys keys) const {
  for (const std::string_view key : keys) {
    if (const Attribute* found = op.attributes.find(key)) {
      reads.note(key);
      return found;
    }
  }
  return nullptr;
}

const Attribute& Call::attribute(Keys keys) const {
  const Attribute* found = find(keys);
  if (found == nullptr) fail("the attribute '{}' is missing", *keys.begin());
  return *found;
}

bool Call::has_word(std::string_view word) const { return mentions(op.attributes, word); }

int64_t Call::integer(Keys keys) const { return integer_of(attribute(keys).text); }

int64_t Call::integer(Keys keys, int64_t absent) const {
  return find(keys) != nullptr ? integer(keys) : absent;
}

Integers Call::integers(const Attribute& list) const {
  Integers numbers;
  if (list.form != Attribute::Form::Plain) {
    const Sizes shape = declared_shape(list.type);
    check(ops::check_limits(shape));
    const int64_t count = shape.elements().value();
    if (count > int64_t{2 * kMaxRank}) fail("the attribute '{}' is too long", list.key);
    const Constant held = converted(decode(list, inliner.module), DType::Int64);
    numbers.assign(held.as<int64_t>().begin(), held.as<int64_t>().end());
    numbers.resize(count, numbers.empty() ? 0 : numbers[0]);
  } else if (list.items.empty() && !list.text.empty()) {
    numbers = {integer_of(list.text)};
  }
  for (const Attribute& item : list.items) {
    std::ranges::copy(integers(item), std::back_inserter(numbers));
  }
  for (const int64_t number : numbers) {
    if (number < -INT32_MAX || number > INT32_MAX) fail("the number {} is too large", number);
  }
  return numbers;
}

Integers Call::integers(Keys keys) const {
  return find(keys) != nullptr ? integers(attribute(keys)) : Integers();
}

Integers Call::integers(Keys keys, size_t count, int64_t absent) const {
  Integers numbers = integers(keys);
  if (numbers.empty()) numbers.assign(count, absent);
  if (numbers.size() != count) {
    fail("the attribute '{}' needs {} numbers, not {}", *keys.begin(), count, numbers.size());
  }
  return numbers;
}

Axes Call::checked_axes(const Integers& numbers, int rank) {
  for (const int64_t axis : numbers) {
    if (axis < 0 || axis >= rank) fail("axis {} does not exist at rank {}", axis, rank);
    if (std::ranges::count(numbers, axis) > 1) fail("axis {} is named twice", axis);
  }
  return {numbers.begin(), numbers.end()};
}

const Region& Call::region(size_t index) const {
  if (index >= op.regions.size()) fail("it needs more than {} regions", op.regions.size());
  return op.regions[index];
}

Tensors Call::run(const Tensors& arguments, size_t index) const {
  return inliner.run(region(index), arguments, {.function = scope.function, .outer = &scope});
}

void Call::refuse_unread(Inert inert) const { refuse_unread_items(op.attributes, reads, inert); }

Axes other_axes(const Axes& axes, int rank) {
  Axes others;
  for (int axis = 0; axis < rank; ++axis) {
    if (std::ranges::count(axes, axis) == 0) others.push_back(axis);
  }
  if (std::ssize(axes) + std::ssize(others) != rank) fail("an axis is given two roles");
  return others;
}

Axes joined(Axes first, const Axes& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Sizes sizes_along(const Sizes& shape, const Axes& axes) {
  Sizes sizes;
  for (const int axis : axes) sizes.push_back(shape[axis]);
  return sizes;
}

}  // namespace rt::converter::stablehlo
