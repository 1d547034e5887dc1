#pragma once

#include <cstddef>
#include <cstring>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "rt/tensor.h"
#include "schema/graph_generated.h"

namespace rt::converter {

template <class T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, float>) return DType::Float32;
  if constexpr (std::is_same_v<T, uint8_t>) return DType::UInt8;
  if constexpr (std::is_same_v<T, int8_t>) return DType::Int8;
  if constexpr (std::is_same_v<T, int32_t>) return DType::Int32;
  if constexpr (std::is_same_v<T, int64_t>) return DType::Int64;
  if constexpr (std::is_same_v<T, double>) return DType::Float64;
}

bool is_float(DType dtype);

/// A dense tensor whose elements are known at conversion. The writer packs it where an operator
/// wants that.
class Constant {
 public:
  /// Zeros. Refuses a shape that is negative or too large.
  Constant(DType dtype, const Shape& shape);
  explicit Constant(const TensorView& tensor);
  template <class T>
  Constant(const Shape& shape, const std::vector<T>& values)
      : Constant(dtype_of<T>(), shape, std::as_bytes(std::span(values))) {}
  /// Refuses bytes that do not fill the shape exactly.
  Constant(DType dtype, const Shape& shape, std::span<const std::byte> bytes);
  /// Defers the elements until they are looked at, when `read` fills them in. With forget(), a
  /// model that is larger than memory can pass through one tensor at a time.
  using Reader = std::function<void(std::span<std::byte>)>;
  Constant(DType dtype, const Shape& shape, Reader read);

  bool deferred() const { return static_cast<bool>(read_); }
  /// Frees deferred elements until they are next looked at. Spans and views of them go stale.
  void forget() const;

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  size_t elements() const { return static_cast<size_t>(shape_.elements()); }
  TensorView view() const { return {dtype_, shape_, data()}; }

  /// T must be the type that dtype() names, or std::byte.
  template <class T>
  std::span<T> as() {
    T* const elements = reinterpret_cast<T*>(data());
    read_ = nullptr;
    return {elements, view().bytes() / sizeof(T)};
  }
  template <class T>
  std::span<const T> as() const {
    return {reinterpret_cast<const T*>(data()), view().bytes() / sizeof(T)};
  }

  /// Set on floats that the source model had quantized: a float tensor of the same shape, such that
  /// each element is a whole multiple of its step. A step of 0 goes with an element of 0. Folding
  /// carries the steps along, so weights return to their own integers however they were rearranged.
  std::shared_ptr<const Constant> steps;

 private:
  std::byte* data() const;

  DType dtype_;
  Shape shape_;
  Reader read_;
  mutable std::vector<std::byte> bytes_;
};

}  // namespace rt::converter
