// The nodes that a branch or a loop is made of at run time.
#pragma once

#include "converter/lower/control.h"

namespace rt::converter::lower {

/// A Bool of rank 0, from any tensor of one element.
Value truth_of(Value x);
/// Zeros that a run computes, so that the file does not store them.
Value unstored_zeros(Graph& graph, const Type& type);
/// Appends zeros along each axis.
Value pad_to(Value x, const Sizes& shape);
/// Whether the size depends on a dimension whose number is `first` or more.
bool uses_dimension_from(const Algebra& algebra, size_t first, Size size);

/// One Loop node, with its variables and its Assign.
class LoopScope {
 public:
  LoopScope(Value condition, int64_t trips);

  /// `make` gives the value that it has before the first trip.
  Value variable(const std::function<Value()>& make);
  /// Whether a size may follow from a count in the body, and so mean nothing outside it.
  bool is_own(Size size) const { return uses_dimension_from(*graph_.algebra(), dimensions_, size); }
  void assign(Value variable, Value next);
  void close(Value goes_on);
  /// In place of close(), for a body whose results are dropped. It also ends the inner bodies that
  /// an error has left open.
  void abandon();
  Value result(Value variable) const { return graph_.add({Op::Copy, {variable, end_}}); }

 private:
  Graph& graph_;
  Value condition_;

  size_t depth_, dimensions_;
  Values assigned_;
  Value end_;
};

}  // namespace rt::converter::lower
