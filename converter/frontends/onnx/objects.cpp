#include "converter/frontends/onnx/objects.h"

#include "converter/limits.h"
#include "converter/lower/shapes.h"

namespace rt::converter::onnx {
namespace {

/// Of a tensor, or of an element of a sequence.
std::optional<Type> type_in(const Object& object) {
  if (object.tensor) return object.tensor.type();
  if (object.stacked) return element_of(object.stacked);
  if (!object.sequence || object.sequence->empty()) return std::nullopt;
  for (const Value x : *object.sequence) require_alike(object.sequence->front().type(), x.type());
  return object.sequence->front().type();
}

Value zeros(Graph& graph, const Type& type) {
  return expand(scalar(graph, 0, type.dtype), type.shape);
}

Value empty_stack(Graph& graph, const Type& element) {
  std::vector<Size> shape = {0};
  shape.insert(shape.end(), element.shape.begin(), element.shape.end());
  return zeros(graph, {element.dtype, shape_from(shape)});
}

}  // namespace

Size length_of(const Object& sequence) {
  return sequence.stacked ? sequence.stacked.size(0) : std::ssize(*sequence.sequence);
}

Values list_of(const Object& sequence) {
  if (sequence.sequence) return *sequence.sequence;
  Values values;
  for (int64_t i = 0; i < length_of(sequence).value(); ++i) {
    values.push_back(lower::slice_at(sequence.stacked, 0, i));
  }
  return values;
}

Value stack_of(const Object& sequence) {
  if (sequence.stacked) return sequence.stacked;
  if (!type_in(sequence)) fail("the sequence is empty");
  return lower::stack(*sequence.sequence, 0);
}

Type element_of(Value stack) {
  return {stack.dtype(), Sizes(stack.shape().begin() + 1, stack.shape().end())};
}

void require_alike(const Type& a, const Type& b) {
  if (a.dtype == b.dtype && may_equal(a.shape, b.shape)) return;
  fail(
      "a sequence that a run steers holds both {}{} and {}{}, but its elements must have one "
      "shape; export it with Concat, or settle its course with --fix INPUT=VALUE or --dim NAME=N",
      name_of(a.dtype), to_string(a.shape), name_of(b.dtype), to_string(b.shape));
}

Value presence_of(Graph& graph, const Object& optional) {
  return optional.present ? optional.present : scalar(graph, optional.empty() ? 0 : 1, DType::Bool);
}

Packing::Packing(Graph& graph, const Objects& first) : graph_(graph) {
  for (const Object& object : first) {
    const bool is_fixed = !object.tensor && !object.stacked;
    slots_.push_back({object, is_fixed ? std::nullopt : type_in(object), object.is_sequence(),
                      static_cast<bool>(object.present)});
  }
}

bool Packing::widen(Slot& slot, const Object& object) {
  const Slot old = slot;
  if (object.tensor ? slot.is_sequence : object.is_sequence() && slot.type && !slot.is_sequence) {
    fail("it gives a tensor in one place and a sequence in another");
  }
  slot.is_sequence = slot.is_sequence || object.is_sequence();
  slot.is_optional = slot.is_optional || object.present || object.empty() != slot.fixed.empty();
  Budget::spend_steps(object.sequence ? object.sequence->size() : 0);
  const bool same_list =
      object.sequence && slot.fixed.sequence && *object.sequence == *slot.fixed.sequence;
  if (!slot.type && !same_list && !object.empty()) {
    const std::optional<Type> first = type_in(slot.fixed);
    const std::optional<Type> next = type_in(object);
    slot.type = first ? first : next;
  }
  return slot.type.has_value() != old.type.has_value() || slot.is_sequence != old.is_sequence ||
         slot.is_optional != old.is_optional;
}

bool Packing::widen(const Objects& objects) {
  if (objects.size() != slots_.size()) {
    fail("its subgraphs give {} and {} values", slots_.size(), objects.size());
  }
  // An error must not leave it half changed.
  std::vector<Slot> wider = slots_;
  bool changed = false;
  for (size_t i = 0; i < wider.size(); ++i) changed = widen(wider[i], objects[i]) || changed;
  slots_ = std::move(wider);
  return changed;
}

Values Packing::pack(const Objects& objects) const {
  Values tensors;
  for (size_t i = 0; i < slots_.size(); ++i) {
    const Slot& slot = slots_[i];
    const Object& object = objects[i];
    if (slot.type && slot.is_sequence) {
      tensors.push_back(type_in(object) ? stack_of(object) : empty_stack(graph_, *slot.type));
    } else if (slot.type) {
      tensors.push_back(object.tensor ? object.tensor : zeros(graph_, *slot.type));
    }
    if (slot.is_optional) tensors.push_back(presence_of(graph_, object));
  }
  return tensors;
}

Objects Packing::unpack(const Values& tensors) const {
  Objects objects;
  auto next = tensors.begin();
  for (const Slot& slot : slots_) {
    Object& object = objects.emplace_back();
    if (slot.type) {
      (slot.is_sequence ? object.stacked : object.tensor) = *next++;
    } else if (slot.is_sequence) {
      object = slot.fixed.sequence ? slot.fixed : sequence_of({});
    }
    if (!slot.is_optional) continue;
    const Value flag = *next++;
    const std::optional<double> known = uniform_value(flag);
    object.present = known ? Value() : flag;
    if (known == 0) object = {};
  }
  for (; next != tensors.end(); ++next) objects.push_back({*next});
  return objects;
}

}  // namespace rt::converter::onnx
