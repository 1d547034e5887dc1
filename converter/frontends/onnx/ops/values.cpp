#include "converter/frontends/onnx/operators.h"

namespace rt::converter::onnx {
namespace {

Value constant(const Call& call) {
  Graph& graph = call.graph();
  if (const Value value = call.tensor("value")) return value;
  if (call.attribute("value_int") != nullptr) {
    return graph.constant(Constant({}, Integers{call.integer("value_int")}));
  }
  if (call.attribute("value_float") != nullptr) return scalar(graph, call.real("value_float"));
  if (const Attribute* list = call.attribute("value_ints")) {
    return graph.constant(Constant({std::ssize(list->ints)}, list->ints));
  }
  if (const Attribute* list = call.attribute("value_floats")) {
    return graph.constant(Constant({std::ssize(list->floats)}, list->floats));
  }
  fail("only dense tensors of numbers are supported");
}

Value constant_of_shape(const Call& call) {
  const Value value = call.tensor("value");
  return expand(value ? reshape(value, {}) : scalar(call.graph(), 0),
                shape_from(call.sizes(0, "shape")));
}

/// These tell how to round to float8, which is refused.
constexpr Inert kFloat8Rounding = {"saturate round_mode"};

Value cast_to(const Call& call) { return cast(call.input(0), call.dtype("to")); }

Value cast_like(const Call& call) {
  return cast(call.input(0), computed_type(dtype_of(call.element_type(1))));
}

Objects identity(const Call& call) {
  if (call.input_count() == 0) fail("input 0 is missing");
  return {call.object(0)};
}

}  // namespace

Operators value_operators() {
  return {
      {"Cast", cast_to, 6, kFloat8Rounding},
      {"CastLike", cast_like, kFloat8Rounding},
      {"Constant", constant},
      {"ConstantOfShape", constant_of_shape},
      {"Identity", identity},
  };
}

}  // namespace rt::converter::onnx
