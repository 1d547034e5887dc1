// What the lowering of one operation sees, and the walk over a region that calls it.
#pragma once

#include <initializer_list>
#include <unordered_map>

#include "converter/frontends/reads.h"
#include "converter/frontends/stablehlo/module.h"
#include "converter/ir/build.h"

namespace rt::converter::stablehlo {

/// StableHLO spells out every broadcast, while the IR's element-wise operators broadcast by
/// themselves. So a broadcast is put off until something needs the elements: a bias stays a vector
/// that a product can take in, and a number stays a number.
struct Tensor {
  Tensor() = default;
  Tensor(Value value) : narrow(value), shape(value.shape()) {}  // NOLINT(*-explicit-*)
  Tensor(Value value, const Sizes& to)
      : narrow(with_rank(value, static_cast<int>(to.rank()))), shape(to) {}

  Value whole() const { return expand(narrow, shape); }

  /// Broadcasts to `shape`, and has its rank.
  Value narrow;
  Sizes shape;
};
using Tensors = std::vector<Tensor>;
using Integers = std::vector<int64_t>;

/// The values that a region can name.
struct Scope {
  std::string_view function;
  const Scope* outer = nullptr;
  std::unordered_map<std::string_view, Tensors> values;
};

/// Lowers regions by inlining them.
class Inliner {
 public:
  Inliner(const Module& source, Graph& target) : module(source), graph(target) {}

  Tensors run(const Region& region, const Tensors& arguments, Scope scope);
  Tensors run_function(std::string_view name, const Tensors& arguments);

  const Module& module;
  Graph& graph;

 private:
  Tensors lower(const Operation& op, Tensors operands, const Scope& scope);
};

/// The name under which an operation is looked up: for a custom call, `@target`.
std::string operator_name(const Operation& op);
/// Names an operation in messages and in the graph.
std::string node_name(std::string_view function, const Operation& op);

struct Call {
  /// An attribute's names in the short and in the generic syntax.
  using Keys = std::initializer_list<std::string_view>;

  Graph& graph() const { return inliner.graph; }
  const Tensor& tensor(size_t index) const;
  Value input(size_t index) const { return tensor(index).whole(); }
  /// The elements of an operand, as in known_sizes().
  std::vector<Size> sizes(size_t index) const;

  /// Of a result, as the graph computes it.
  DType dtype(size_t index = 0) const;
  /// Of the first result. Refuses one with free sizes.
  Sizes shape() const;

  /// Null if absent.
  const Attribute* find(Keys keys) const;
  const Attribute& attribute(Keys keys) const;
  /// Whether this word stands among the attributes, as `LT` does.
  bool has_word(std::string_view word) const;
  int64_t integer(Keys keys) const;
  int64_t integer(Keys keys, int64_t absent) const;
  /// Flattened.
  Integers integers(const Attribute& list) const;
  /// Empty if absent.
  Integers integers(Keys keys) const;
  /// Exactly `count` of them, which are all `absent` without the attribute.
  Integers integers(Keys keys, size_t count, int64_t absent) const;
  /// Refuses axes that repeat, or that do not exist at this rank.
  Axes axes(Keys keys, int rank) const { return checked_axes(integers(keys), rank); }
  int axis(Keys keys, int rank) const { return checked_axes({integer(keys)}, rank)[0]; }
  static Axes checked_axes(const Integers& numbers, int rank);

  const Region& region(size_t index = 0) const;
  /// A region that is written for scalars may be given tensors, and then works on each element.
  Tensors run(const Tensors& arguments, size_t index = 0) const;

  /// Refuses an attribute, or a field of one, that the lowering has not read.
  void refuse_unread(Inert inert) const;

  Inliner& inliner;
  const Operation& op;
  const Scope& scope;
  Tensors operands;
  mutable Reads reads;
};

/// The axes of this rank that are not among `axes`, ascending.
Axes other_axes(const Axes& axes, int rank);
Axes joined(Axes first, const Axes& second);
Sizes sizes_along(const Sizes& shape, const Axes& axes);

}  // namespace rt::converter::stablehlo
