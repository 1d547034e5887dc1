#include "runtime/ops/table.h"

#include <array>

#include "kernels/selection.h"

namespace rt::ops {

#define RT_OPERATOR(name) extern const Operator k##name;
#include "runtime/ops/list.h"
#undef RT_OPERATOR
extern const Operator kBitCast;

namespace {

constexpr auto kOperators = [] {
  std::array<const Operator*, static_cast<size_t>(schema::Op::MAX) + 1> table{};
  if (kernels::is_selected("BitCast")) table[static_cast<size_t>(schema::Op::Cast)] = &kBitCast;
#define RT_OPERATOR(name) \
  if (kernels::is_selected(#name)) table[static_cast<size_t>(schema::Op::name)] = &k##name;
#include "runtime/ops/list.h"
#undef RT_OPERATOR
  return table;
}();

}  // namespace

const Operator* find_operator(schema::Op op) {
  const auto index = static_cast<size_t>(op);
  return index < kOperators.size() ? kOperators[index] : nullptr;
}

bool has_unary_functions() { return kernels::has_kernel("unary"); }

}  // namespace rt::ops
