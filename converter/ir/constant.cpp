#include "converter/ir/constant.h"

#include <algorithm>

#include "converter/error.h"
#include "converter/ir/algebra.h"
#include "converter/limits.h"
#include "runtime/core/ops/table.h"

namespace rt::converter {
namespace {

size_t checked_bytes(DType dtype, const Shape& shape) {
  if (!shape.valid()) fail("a tensor has more than {} axes", kMaxRank);
  check(ops::check_limits(Sizes(shape.begin(), shape.end())));
  Budget::require_memory(static_cast<uint64_t>(shape.elements()), size_of(dtype));
  return static_cast<size_t>(shape.elements()) * size_of(dtype);
}

}  // namespace

bool is_float(DType dtype) {
  return dtype == DType::Float32 || dtype == DType::Float16 || dtype == DType::BFloat16 ||
         dtype == DType::Float64;
}

// Even an empty tensor gets an address, as it has in the arena.
Constant::Constant(DType dtype, const Shape& shape)
    : dtype_(dtype), shape_(shape), bytes_(std::max<size_t>(checked_bytes(dtype, shape), 1)) {}

Constant::Constant(const TensorView& tensor)
    : Constant(tensor.dtype, tensor.shape,
               {static_cast<const std::byte*>(tensor.data), tensor.bytes()}) {}

Constant::Constant(DType dtype, const Shape& shape, std::span<const std::byte> bytes)
    : dtype_(dtype), shape_(shape) {
  if (const size_t needed = checked_bytes(dtype, shape); bytes.size() != needed) {
    fail("a {}{} tensor needs {} bytes, but has {}", name_of(dtype),
         to_string(Sizes(shape.begin(), shape.end())), needed, bytes.size());
  }
  bytes_.reserve(std::max<size_t>(bytes.size(), 1));
  bytes_.assign(bytes.begin(), bytes.end());
}

Constant::Constant(DType dtype, const Shape& shape, Reader read)
    : dtype_(dtype), shape_(shape), read_(std::move(read)) {
  checked_bytes(dtype, shape);
}

void Constant::forget() const {
  if (read_) bytes_ = std::vector<std::byte>();
}

std::byte* Constant::data() const {
  if (read_ && bytes_.empty()) {
    const size_t count = elements() * size_of(dtype_);
    std::vector<std::byte> bytes(std::max<size_t>(count, 1));
    read_(std::span(bytes).first(count));
    bytes_ = std::move(bytes);
  }
  return bytes_.data();
}

}  // namespace rt::converter
