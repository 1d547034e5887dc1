#include "runtime/core/ops/table.h"

#include <array>

#include "kernels/selection.h"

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

bool has_unary_functions() { return kernels::has_kernel("unary"); }

bool has_product_drivers() { return kernels::is_selected("product_drivers"); }

bool has_checksum() { return kernels::has_kernel("checksum"); }

bool has_format_2() { return kernels::is_selected("format_2"); }

bool has_range_check() { return kernels::is_selected("range_check"); }

}  // namespace rt::ops
