#include "runtime/core/ops/table.h"

namespace rt::ops {

Status check_limits(const Sizes& shape) {
  RT_REQUIRE(shape.valid(), "a tensor has more than {} axes", kMaxRank);
  Size elements = 1;
  for (const Size size : shape) {
    RT_REQUIRE(may_be_at_most(0, size), "the shape {} has a negative size", shape);
    if (size.known() && size != 0) elements = elements * size;
    RT_REQUIRE(may_be_at_most(size, kMaxSize) && may_be_at_most(elements, kMaxElements),
               "the shape {} is too large", shape);
  }
  return {};
}

Status infer(const Operator& op, Signature& node) {
  for (size_t input = 0; input < op.required_inputs; ++input) {
    RT_REQUIRE(node.has(input), "input {} is missing", input);
  }
  const schema::Attributes& attributes = node.attributes();
  if (attributes.dtype() > schema::DType::MAX || attributes.unary() > schema::UnaryFunction::MAX ||
      attributes.binary() > schema::BinaryFunction::MAX ||
      attributes.reduction() > schema::Reduction::MAX || attributes.cell() > schema::Cell::MAX) {
    return error(Code::Unsupported, "it uses a type or function that needs a newer librt");
  }
  RT_TRY(op.shape(node));
  for (const Type& output : node.outputs()) RT_TRY(check_limits(output.shape));
  return {};
}

}  // namespace rt::ops
