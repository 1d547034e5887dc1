// The node's one size is its dimension. The session sets that from `count` before it sizes this
// node and those after it (runtime/core/dimensions.h), which leaves only the copy to do here.
#include <cstring>

#include "runtime/core/ops/checks.h"

namespace rt::ops {
namespace {

Status shape(Signature& node) {
  Type y = node.input(0);
  RT_REQUIRE(y.rank() > 0 && node.size_count() == 1, "needs an axis and one size");
  RT_TRY(check_optional(node, 1, "count", {DType::Int64, {}}));
  y.shape[0] = node.size(0);
  node.give(y);
  return {};
}

Status run(const Call& call) {
  const Operand x = call.input(0);
  const Operand y = call.output(0);
  RT_REQUIRE(y.size(0) <= x.size(0), "cannot take {} of {} entries", y.size(0), x.size(0));
  std::memcpy(y.data, x.data, y.bytes());
  return {};
}

}  // namespace

extern const Operator kTrim = {.required_inputs = 2, .shape = shape, .run = run};

}  // namespace rt::ops
