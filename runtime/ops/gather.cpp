#include <cstring>

#include "runtime/ops/checks.h"

namespace rt::ops {
namespace {

constexpr size_t kBytesPerTask = size_t{32} * 1024;

Status shape(Signature& node) {
  const Type x = node.input(0);
  const Type indices = node.input(1);
  RT_TRY(check_axis(node.attributes(), x.rank()));
  RT_REQUIRE(indices.dtype == DType::Int32 || indices.dtype == DType::Int64,
             "indices are {}, not int32 or int64", indices.dtype);
  const auto axis = static_cast<size_t>(node.attributes().axis());
  Sizes result(x.shape.begin(), x.shape.begin() + axis);
  for (const Size size : indices.shape) result.push_back(size);
  for (size_t i = axis + 1; i < x.rank(); ++i) result.push_back(x.shape[i]);
  node.give(x.dtype, result);
  return {};
}

Status run(const Call& call) {
  const Operand x = call.input(0);
  const Operand indices = call.input(1);
  const auto axis = static_cast<size_t>(call.attributes().axis());
  const int64_t size = x.shape[axis];
  const size_t count = indices.elements();
  const auto index_at = [&indices](size_t i) -> int64_t {
    return indices.dtype == DType::Int32 ? indices.as<int32_t>()[i] : indices.as<int64_t>()[i];
  };
  for (size_t i = 0; i < count; ++i) {
    RT_REQUIRE(index_at(i) >= -size && index_at(i) < size, "index {} is outside an axis of size {}",
               index_at(i), size);
  }

  const size_t bytes = x.elements(axis + 1) * size_of(x.dtype);
  auto* const y = call.output(0).as<std::byte>();
  const auto gather = [&](size_t begin, size_t end, std::byte* /*scratch*/) {
    const std::byte* block = x.as<std::byte>() + begin / count * x.size(axis) * bytes;
    for (size_t row = begin, i = begin % count; row < end; ++row) {
      const int64_t index = index_at(i);
      const std::byte* from = block + static_cast<size_t>(index < 0 ? index + size : index) * bytes;
      if (bytes == sizeof(float)) {
        std::memcpy(y + row * bytes, from, sizeof(float));
      } else {
        std::memcpy(y + row * bytes, from, bytes);
      }
      if (++i == count) {
        i = 0;
        block += x.size(axis) * bytes;
      }
    }
  };
  call.context().parallel_ranges(x.elements(0, axis) * count, kBytesPerTask / bytes, gather);
  return {};
}

}  // namespace

extern const Operator kGather = {.required_inputs = 2, .shape = shape, .run = run};

}  // namespace rt::ops
