// What the lowering of an operator sees of its node. Everything here refuses a malformed node, so a
// lowering need only say what the operator means.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "converter/error.h"
#include "converter/frontends/onnx/model.h"
#include "converter/frontends/reads.h"
#include "converter/ir/build.h"

namespace rt::converter::onnx {

class Scope;
using Values = std::vector<Value>;
using Integers = std::vector<int64_t>;

/// What a name stands for: a tensor, a sequence, or neither, which is an empty optional.
struct Object {
  Value tensor;
  std::shared_ptr<const Values> sequence;
  /// In place of `sequence`, where a run decides its length: the elements along a new first axis.
  Value stacked;
  /// Where a run decides whether an optional has its element: a Bool of rank 0.
  Value present;

  bool is_sequence() const { return sequence || stacked; }
  bool empty() const { return !tensor && !is_sequence(); }
};
using Objects = std::vector<Object>;

Object sequence_of(Values values);
/// Refuses anything but a tensor.
Value tensor_of(const Object& object);

class Call {
 public:
  Call(const SourceNode& node, Scope& scope) : node_(node), scope_(scope) {}

  Graph& graph() const;
  /// The version of the operator's domain.
  int64_t opset() const;
  size_t input_count() const { return node_.inputs.size(); }
  size_t output_count() const { return node_.outputs.size(); }

  // Inputs

  Value input(size_t index) const;
  Value optional_input(size_t index) const;
  Values inputs() const;
  Object object(size_t index) const;
  /// Refuses anything but a sequence.
  Object sequence(size_t index) const;
  /// The type in the file, where it stores the input in a type that a graph does not compute in.
  ElementType element_type(size_t index) const;
  /// The number, if the input is a constant of one element. A float64 keeps all of its digits.
  std::optional<double> exact_number(size_t index) const;

  // Attributes. Without a fallback, one is required.

  /// Null if absent.
  const Attribute* attribute(std::string_view name) const;
  int64_t integer(std::string_view name, std::optional<int64_t> fallback = {}) const;
  bool flag(std::string_view name, bool fallback = false) const;
  float real(std::string_view name, std::optional<float> fallback = {}) const;
  std::string text(std::string_view name, std::optional<std::string> fallback = {}) const;
  Integers integers(std::string_view name, std::optional<Integers> fallback = {}) const;
  /// Which of `words` a text is. The first is the default.
  size_t choice(std::string_view name, std::initializer_list<std::string_view> words) const;
  /// The type in which a graph computes on the element type that an integer names.
  DType dtype(std::string_view name) const;
  /// Absent if the attribute is.
  Value tensor(std::string_view name) const;
  /// Lowers a subgraph in place, and gives its outputs.
  Objects inline_body(std::string_view name, const Objects& arguments = {}) const;

  // Parameters. Many were attributes in early opsets and are
  // inputs in later ones, so these look in both places.

  bool has(size_t index, std::string_view name) const;
  /// Sizes may follow from shapes or from data. Numbers must be known at conversion.
  std::vector<Size> sizes(size_t index, std::string_view name) const;
  Integers numbers(size_t index, std::string_view name) const;
  /// Exactly one.
  Size size(size_t index, std::string_view name) const;
  int64_t number(size_t index, std::string_view name) const;
  /// From 0 to rank - 1, and none twice. Empty if the parameter "axes" is absent.
  Axes axes(size_t index, int rank) const;

  /// Refuses an attribute that the lowering has not read, and an input after the last that it has.
  void refuse_unread(Inert inert) const;

 private:
  const SourceNode& node_;
  Scope& scope_;
  mutable Reads reads_;
  mutable size_t inputs_read_ = 0;
};

}  // namespace rt::converter::onnx
