// The nodes that loops are made of. The session does the jumping (runtime/core/loops.h).
//
// A variable is the result of a Copy before the loop, which an Assign at the end of the body
// overwrites. Loop and Assign each give a token, whose only use is to keep the nodes in order.
#include <cstring>

#include "runtime/core/ops/checks.h"

namespace rt::ops {
namespace {

/// The planner gives the two the same bytes wherever it can.
void move(const Operand& from, const Operand& to) {
  if (to.data != from.data && to.elements() > 0) std::memmove(to.data, from.data, to.bytes());
}

Status shape_of_copy(Signature& node) {
  node.give(node.input(0));
  return {};
}

Status copy(const Call& call) {
  move(call.input(0), call.output(0));
  return {};
}

Status shape_of_loop(Signature& node) {
  const Type truth = {DType::Bool, {}};
  node.give(truth);
  return check_optional(node, 0, "the condition", truth);
}

Status give_token(const Call& call) {
  *call.output(0).as<uint8_t>() = 1;
  return {};
}

Status shape_of_assign(Signature& node) {
  for (size_t i = 1; i < node.input_count(); i += 2) {
    RT_REQUIRE(node.has(i) && node.has(i + 1), "takes pairs of a variable and its next value");
    RT_TRY(check_optional(node, i + 1, "the next value of a variable", node.input(i)));
  }
  node.give(DType::Bool, {});
  return {};
}

Status assign(const Call& call) {
  for (size_t i = 1; i < call.input_count(); i += 2) move(call.input(i + 1), call.input(i));
  return give_token(call);
}

}  // namespace

extern const Operator kCopy = {.in_place = 1, .shape = shape_of_copy, .run = copy};
extern const Operator kLoop = {.shape = shape_of_loop, .run = give_token};
extern const Operator kAssign = {.shape = shape_of_assign, .run = assign};

}  // namespace rt::ops
