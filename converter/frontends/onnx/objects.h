// Sequences and optionals as tensors, which are all that a run has.
#pragma once

#include "converter/frontends/onnx/call.h"

namespace rt::converter::onnx {

Size length_of(const Object& sequence);
/// The length must be a number.
Values list_of(const Object& sequence);
/// The elements along a new first axis. Refuses an empty list, which has no type.
Value stack_of(const Object& sequence);
Type element_of(Value stack);
/// Refuses two types that cannot be those of the elements of one stack.
void require_alike(const Type& a, const Type& b);
/// Whether an optional has its element, as a Bool of rank 0.
Value presence_of(Graph& graph, const Object& optional);

/// How objects pass through a branch or a loop that a run steers. A list or an empty optional takes
/// no tensor at all until it is seen to change, and only then is its type known. So a caller lowers
/// its bodies again whenever the packing has been widened.
class Packing {
 public:
  Packing(Graph& graph, const Objects& first);

  /// Lets it hold these objects too. Tells whether it had to change.
  bool widen(const Objects& objects);
  Values pack(const Objects& objects) const;
  /// Any tensors after those of the objects are passed on.
  Objects unpack(const Values& tensors) const;

 private:
  struct Slot {
    /// What it holds as long as it has no type.
    Object fixed;
    /// Of the tensor, or of an element of the sequence.
    std::optional<Type> type;
    bool is_sequence = false;
    /// Whether a second tensor tells if it is present.
    bool is_optional = false;
  };
  static bool widen(Slot& slot, const Object& object);

  Graph& graph_;
  std::vector<Slot> slots_;
};

}  // namespace rt::converter::onnx
