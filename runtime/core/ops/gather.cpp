#include <algorithm>
#include <cstring>

#include "runtime/core/ops/checks.h"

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

/// Writes `count` rows. kBytes is the size of a row, or 0 if that is only known at run time.
template <class Index, size_t kBytes>
void copy_rows(const std::byte* x, Index size, const Index* indices, size_t count, size_t row_bytes,
               std::byte* y) {
  const size_t bytes = kBytes != 0 ? kBytes : row_bytes;
  for (size_t i = 0; i < count; ++i) {
    const auto row = static_cast<size_t>(indices[i] < 0 ? indices[i] + size : indices[i]);
    std::memcpy(y + i * bytes, x + row * bytes, bytes);
  }
}

template <class Index>
Status gather(const Call& call) {
  const Operand x = call.input(0);
  const auto axis = static_cast<size_t>(call.attributes().axis());
  const int64_t size = x.shape[axis];
  const std::span indices(call.input(1).as<Index>(), call.input(1).elements());
  for (const int64_t index : indices) {
    RT_REQUIRE(index >= -size && index < size, "index {} is outside an axis of size {}", index,
               size);
  }

  const size_t bytes = x.elements(axis + 1) * size_of(x.dtype);
  auto copy = copy_rows<Index, 0>;
  if (bytes == 1) copy = copy_rows<Index, 1>;
  if (bytes == 4) copy = copy_rows<Index, 4>;
  auto* const y = call.output(0).as<std::byte>();
  const auto copy_range = [&](size_t begin, size_t end, std::byte* /*scratch*/) {
    while (begin < end) {
      const size_t first = begin % indices.size();
      const size_t count = std::min(indices.size() - first, end - begin);
      copy(x.as<std::byte>() + begin / indices.size() * x.size(axis) * bytes,
           static_cast<Index>(size), &indices[first], count, bytes, y + begin * bytes);
      begin += count;
    }
  };
  call.context().parallel_ranges(x.elements(0, axis) * indices.size(), kBytesPerTask / bytes,
                                 copy_range);
  return {};
}

Status run(const Call& call) {
  return call.input(1).dtype == DType::Int32 ? gather<int32_t>(call) : gather<int64_t>(call);
}

}  // namespace

extern const Operator kGather = {.required_inputs = 2, .shape = shape, .run = run};

}  // namespace rt::ops
