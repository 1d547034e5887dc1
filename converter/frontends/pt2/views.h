// PyTorch's tensors share memory and change, while the IR's values do neither.
#pragma once

#include <functional>

#include "converter/ir/build.h"

namespace rt::converter::pt2 {

/// Picks and rearranges elements of its operand, whatever their type.
using View = std::function<Value(Value)>;

/// A copy of `base` in which the elements that the view shows are `update`, which broadcasts.
Value write_through(Value base, const View& view, Value update);

/// A tensor that owns its elements, or a view of another, which must outlive it.
class Tensor {
 public:
  explicit Tensor(Value value) : value_(value) {}
  /// `value` is what the view shows now.
  Tensor(Value value, Tensor& base, View view)
      : value_(value), base_(&base), seen_(base.read()), view_(std::move(view)) {}

  Value read();
  void write(Value value);

 private:
  Value value_;
  Tensor* base_ = nullptr;
  /// The value of the base from which value_ was taken.
  Value seen_;
  View view_;
};

}  // namespace rt::converter::pt2
