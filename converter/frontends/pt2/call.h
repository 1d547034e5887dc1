// A node as its lowering sees it.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "converter/error.h"
#include "converter/frontends/pt2/program.h"
#include "converter/frontends/reads.h"
#include "converter/ir/build.h"

namespace rt::converter::pt2 {

using Values = std::vector<Value>;
using Integers = std::vector<int64_t>;

/// An argument's name in the operator's schema. The leading ones, which have no defaults and whose
/// names differ between overloads, may go by position.
struct Key {
  Key(const char* text) : name(text) {}
  Key(int index) : position(index) {}
  std::string_view name;
  int position = -1;
};

/// An argument that is missing or None takes the default that is given, and without one is refused.
class Call {
 public:
  using Lookup = std::function<Value(const std::string& name)>;
  using Inliner = std::function<Values(const Block& block, const Values& arguments)>;
  Call(const Program& program, const SourceNode& node, Graph& graph, Lookup lookup, Inliner inliner)
      : program_(program),
        node_(node),
        graph_(graph),
        lookup_(std::move(lookup)),
        inliner_(std::move(inliner)) {}

  Graph& graph() const { return graph_; }
  /// The computed_type() of the first result, which settles PyTorch's type promotion.
  DType dtype() const;
  size_t result_count() const { return node_.results.size(); }
  bool needs_result(size_t index) const;
  /// What the trace saw of a tensor argument. It has the argument's rank.
  const Traced& traced(Key key) const;

  bool has(Key key) const { return find(key) != nullptr; }
  /// The type that the trace saw of a tensor. Empty for a number.
  std::optional<DType> traced_dtype(Key key) const;
  bool is_list(Key key) const { return has(key) && at(key).kind == Argument::Kind::List; }

  /// A number gives a tensor of rank 0.
  Value tensor(Key key) const { return value_of(at(key)); }
  Value self() const { return tensor(0); }
  Value optional(Key key) const { return has(key) ? tensor(key) : Value(); }
  /// In the type of the result. A number gets there without passing through float32.
  Value operand(Key key) const;
  Value operand(Key key, double fallback) const {
    return has(key) ? operand(key) : scalar(graph_, fallback, dtype());
  }
  Value optional_operand(Key key) const { return has(key) ? operand(key) : Value(); }
  /// An entry that is None is absent.
  Values tensors(Key key) const;

  Size size(Key key) const { return size_from(at(key)); }
  Size size(Key key, Size fallback) const { return has(key) ? size(key) : fallback; }
  /// One number gives a list of one, and a missing argument an empty list.
  std::vector<Size> sizes(Key key) const;
  Integers integers(Key key) const;
  /// One number for each of `count` axes, from a list that may hold one for all.
  Integers per_axis(Key key, size_t count, int64_t fallback) const;
  int64_t integer(Key key) const;
  int64_t integer(Key key, int64_t fallback) const { return has(key) ? integer(key) : fallback; }
  bool flag(Key key, bool fallback = false) const { return integer(key, fallback ? 1 : 0) != 0; }
  /// An axis of the first argument, from 0.
  int axis(Key key, int64_t fallback = 0) const;
  Axes axes(Key key) const;
  std::vector<double> reals(Key key) const;
  /// The first of reals(), in double.
  double number(Key key, double fallback) const;
  float real(Key key, float fallback) const;
  std::string text(Key key, const std::string& fallback = "") const;

  Value value_of(const Argument& argument) const;
  /// Lowers one of the node's graphs in place, and gives its results.
  Values inline_block(size_t index, const Values& arguments) const;

  /// Of a tensor or a number, or of that entry of a list.
  bool is_complex(Key key, size_t entry = 0) const;
  bool gives_complex() const;
  /// Whether any argument or result is.
  bool has_complex() const;
  enum class Part { Both, Real, Imaginary };
  /// Lowers the node as if each complex argument were only this part of it. The imaginary part of
  /// an operand() that is real is zeros.
  template <class Operator>
  Values on_part(Part part, const Operator& op) const {
    Call one = *this;
    one.part_ = part;
    Values results = op.lower(one);
    reads_ = one.reads_;
    return results;
  }

  /// Refuses an argument that is not None, and that the lowering has not read.
  void refuse_unread(Inert inert) const;

 private:
  const Argument* find(Key key) const;
  const Argument& at(Key key) const;
  std::span<const Argument> items(Key key) const;
  Size size_from(const Argument& argument) const;
  bool holds_complex(const Argument& argument) const;
  Value both_parts(const Argument& argument) const;

  const Program& program_;
  const SourceNode& node_;
  Graph& graph_;
  Lookup lookup_;
  Inliner inliner_;
  Part part_ = Part::Both;
  mutable Reads reads_;
};

}  // namespace rt::converter::pt2
