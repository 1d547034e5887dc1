// Updates are applied in order on one thread, so repeated indices have one result.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernels/drivers/integers.h"
#include "kernels/kernel_set.h"
#include "runtime/core/ops/arrays.h"
#include "runtime/core/ops/checks.h"

namespace rt::ops {
namespace {

using kernels::Binary;

Status shape(Signature& node) {
  const Type x = node.input(0);
  const Type indices = node.input(1);
  RT_REQUIRE(x.rank() > 0, "needs an axis");
  RT_REQUIRE(indices.dtype == DType::Int64 && indices.rank() == 1,
             "indices are {}{}, not an int64 vector", indices.dtype, indices.shape);
  Type updates = x;
  updates.shape[0] = indices.shape[0];
  RT_TRY(check_optional(node, 2, "updates", updates));
  if (node.attributes().combine()) {
    const auto function = static_cast<Binary>(node.attributes().binary());
    RT_TRY(check_computable(x.dtype));
    RT_REQUIRE(function <= Binary::Max && function != Binary::Div,
               "combines only by sum, difference, product, minimum or maximum");
  }
  node.give(x);
  return {};
}

/// row = function(row, update)
void combine(const kernels::Context& context, Binary function, kernels::Element type, void* row,
             const void* update, size_t length) {
  if (type == kernels::Element::Float32) {
    context.kernels->vector->binary(function, static_cast<float*>(row),
                                    static_cast<const float*>(update), static_cast<float*>(row),
                                    length, -INFINITY, INFINITY);
    return;
  }
  int64_t a[kernels::kPiece];
  int64_t b[kernels::kPiece];
  for (size_t first = 0; first < length; first += kernels::kPiece) {
    const size_t count = std::min(kernels::kPiece, length - first);
    kernels::widen(type, row, first, count, a);
    kernels::widen(type, update, first, count, b);
    // Only a division can fail.
    static_cast<void>(kernels::apply_to_integers(function, type, a, b, count));
    kernels::narrow(type, a, count, row, first);
  }
}

Status run(const Call& call) {
  const Operand x = call.input(0);
  const Operand y = call.output(0);
  const std::span indices(call.input(1).as<const int64_t>(), call.input(1).size(0));
  const int64_t rows = x.shape[0];
  const size_t length = x.elements(1);
  const size_t bytes = length * size_of(x.dtype);
  const bool combines = call.attributes().combine();
  const auto function = static_cast<Binary>(call.attributes().binary());

  if (y.data != x.data) std::memcpy(y.data, x.data, y.bytes());
  const auto* update = call.input(2).as<std::byte>();
  for (const int64_t index : indices) {
    RT_REQUIRE(index >= -rows && index < rows, "index {} is outside an axis of size {}", index,
               rows);
    auto* row = y.as<std::byte>() + static_cast<size_t>(index < 0 ? index + rows : index) * bytes;
    if (combines) {
      combine(call.context(), function, element_of(x.dtype), row, update, length);
    } else if (bytes == sizeof(float)) {
      std::memcpy(row, update, sizeof(float));
    } else {
      std::memcpy(row, update, bytes);
    }
    update += bytes;
  }
  return {};
}

}  // namespace

extern const Operator kScatter = {.required_inputs = 3, .in_place = 1, .shape = shape, .run = run};

}  // namespace rt::ops
