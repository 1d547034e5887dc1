// Any function of a uint8, as a table.
#include "kernels/drivers/elementwise.h"
#include "runtime/core/ops/arrays.h"
#include "runtime/core/ops/checks.h"

namespace rt::ops {
namespace {

Status shape(Signature& node) {
  const Type x = node.input(0);
  RT_TRY(check_dtype(x.dtype, DType::UInt8));
  RT_TRY(check_optional(node, 1, "the table", {DType::UInt8, {256}}));
  node.give(x);
  return {};
}

Status run(const Call& call) {
  const Operand x = call.input(0);
  kernels::lookup(call.context(), x.as<uint8_t>(), x.elements(), call.input(1).as<uint8_t>(),
                  call.output(0).as<uint8_t>());
  return {};
}

}  // namespace

extern const Operator kLookup = {.required_inputs = 2, .in_place = 0b1, .shape = shape, .run = run};

}  // namespace rt::ops
