#include "runtime/core/ops/table.h"

#include <array>

#include "kernels/selection.h"
#include "runtime/core/ops/features.h"

namespace rt::ops {

#define RT_OPERATOR(name, ...) extern const Operator k##name;
#include "runtime/core/ops/list.h"
#undef RT_OPERATOR
extern const Operator kBitCast, kByteBinary;

namespace {

constexpr auto kOperators = [] {
  std::array<const Operator*, static_cast<size_t>(schema::Op::MAX) + 1> table{};
  if (kernels::is_selected("BitCast")) table[static_cast<size_t>(schema::Op::Cast)] = &kBitCast;
  if (kernels::is_selected("ByteBinary")) {
    table[static_cast<size_t>(schema::Op::Binary)] = &kByteBinary;
  }
#define RT_OPERATOR(name, ...) \
  if (kernels::is_selected(#name)) table[static_cast<size_t>(schema::Op::name)] = &k##name;
#include "runtime/core/ops/list.h"
#undef RT_OPERATOR
  return table;
}();

}  // namespace

const Operator* find_operator(schema::Op op) {
  const auto index = static_cast<size_t>(op);
  return index < kOperators.size() ? kOperators[index] : nullptr;
}

}  // namespace rt::ops
