// Converts between any two types; kernels/drivers/cast.h has the rules.
#include "kernels/drivers/cast.h"

#include <cstring>

#include "runtime/core/ops/arrays.h"
#include "runtime/core/ops/table.h"

namespace rt::ops {
namespace {

Status shape(Signature& node) {
  node.give(static_cast<DType>(node.attributes().dtype()), node.input(0).shape);
  return {};
}

Status run(const Call& call) {
  const Operand y = call.output(0);
  kernels::cast(call.context(), array_of(call.input(0)), element_of(y.dtype), y.data);
  return {};
}

Status shape_of_bits(Signature& node) {
  const DType from = node.input(0).dtype;
  const auto to = static_cast<DType>(node.attributes().dtype());
  if (keeps_bits(from, to)) return shape(node);
  return error(Code::Unsupported, "this build lacks casts from {} to {}", {from, to});
}

Status copy_bits(const Call& call) {
  const Operand y = call.output(0);
  std::memmove(y.data, call.input(0).data, y.bytes());
  return {};
}

}  // namespace

bool keeps_bits(DType from, DType to) {
  const auto is_integer = [](DType type) {
    return type != DType::Float32 && type != DType::Bool && type < DType::Float16;
  };
  return is_integer(from) && is_integer(to) && size_of(from) == size_of(to);
}

extern const Operator kCast = {.in_place = 0b1, .shape = shape, .run = run};
extern const Operator kBitCast = {.in_place = 0b1, .shape = shape_of_bits, .run = copy_bits};

}  // namespace rt::ops
