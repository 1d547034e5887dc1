#include "runtime/ops/table.h"

#include <array>

namespace rt::ops {

#define RT_OPERATOR(name) extern const Operator k##name;
#include "runtime/ops/list.h"
#undef RT_OPERATOR

namespace {

constexpr auto kOperators = [] {
  std::array<const Operator*, static_cast<size_t>(schema::Op::MAX) + 1> table{};
#define RT_OPERATOR(name) table[static_cast<size_t>(schema::Op::name)] = &k##name;
#include "runtime/ops/list.h"
#undef RT_OPERATOR
  return table;
}();

}  // namespace

const Operator* find_operator(schema::Op op) {
  const auto index = static_cast<size_t>(op);
  return index < kOperators.size() ? kOperators[index] : nullptr;
}

}  // namespace rt::ops
