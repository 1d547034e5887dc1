// What an operator is: a shape rule, a scratch need and a run function, in one file of this folder,
// with one row in runtime/ops/list.h.
//
// The shape rule is the only guard between a damaged file and the kernels. It runs when a model is
// loaded and whenever a shape changes, and must check every type, shape and attribute that
// `scratch` and `run` rely on. Those two check nothing but what depends on data, such as an index.
//
// The framework has made sure of this much:
// - the required inputs are present, and types, layouts and enum attributes are values that exist;
// - every size lies in 0 .. kMaxSize, and a shape's non-zero sizes multiply to at most
//   kMaxElements;
// - each output has the shape that the rule gave, and shares no bytes with another operand unless
//   `in_place` allows it;
// - `scratch` and `run` are not called when every output is empty. An input may still be empty.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/context.h"
#include "rt/status.h"
#include "rt/tensor.h"
#include "runtime/base/error.h"
#include "runtime/base/size.h"
#include "schema/graph_generated.h"

namespace rt::ops {

inline constexpr int64_t kMaxSize = INT32_MAX;
inline constexpr int64_t kMaxElements = sizeof(size_t) == 8 ? int64_t{1} << 40 : int64_t{1} << 28;
inline constexpr size_t kMaxOutputs = 4;

/// An operand as a shape rule sees it.
struct Type {
  DType dtype = DType::Float32;
  /// Before packing.
  Sizes shape;

  size_t rank() const { return shape.rank(); }
  friend bool operator==(const Type&, const Type&) = default;
};

/// A node as a shape rule sees it. The runtime and the converter each implement this.
class Signature {
 public:
  virtual const schema::Attributes& attributes() const = 0;
  virtual size_t input_count() const = 0;
  virtual bool has(size_t input) const = 0;
  /// Requires has(index).
  virtual Type input(size_t index) const = 0;
  virtual size_t size_count() const = 0;
  /// Requires index < size_count(). The value may be any int64.
  virtual Size size(size_t index) const = 0;

  /// A rule calls this once for each output, in order.
  void give(DType dtype, const Sizes& shape) { outputs_[output_count_++] = {dtype, shape}; }
  void give(const Type& type) { give(type.dtype, type.shape); }
  std::span<const Type> outputs() const { return {outputs_.data(), output_count_}; }

 protected:
  ~Signature() = default;

 private:
  std::array<Type, kMaxOutputs> outputs_;
  size_t output_count_ = 0;
};

/// An operand as a run function sees it. An absent one has no data.
struct Operand {
  DType dtype = DType::Float32;
  Shape shape;
  /// Aligned to 16 bytes, and null while scratch is being sized. No input but a cache may be
  /// written.
  void* data = nullptr;
  /// As in schema::Constant.
  uint8_t headroom = 0;

  size_t rank() const { return shape.rank(); }
  size_t size(size_t axis) const { return static_cast<size_t>(shape[axis]); }
  size_t elements(size_t first = 0, size_t last = kMaxRank) const {
    return static_cast<size_t>(shape.elements(first, last));
  }
  size_t bytes() const { return elements() * size_of(dtype); }
  template <class T>
  T* as() const {
    return static_cast<T*>(data);
  }
};

/// A node as a run function sees it.
class Call {
 public:
  virtual const schema::Attributes& attributes() const = 0;
  virtual size_t input_count() const = 0;
  virtual bool has(size_t input) const = 0;
  virtual Operand input(size_t index) const = 0;
  virtual Operand output(size_t index) const = 0;
  virtual int64_t size(size_t index) const = 0;
  virtual const kernels::Context& context() const = 0;

 protected:
  ~Call() = default;
};

struct Operator {
  /// How many of the first inputs must be present.
  uint8_t required_inputs = 1;
  /// A bit for each input whose bytes the first output may take over, when both have the same
  /// number of elements and the same element size.
  uint8_t in_place = 0;
  /// A bit for each input that `run` updates, and that must therefore be a cache.
  uint8_t caches = 0;
  Status (*shape)(Signature&) = nullptr;
  /// The layout in which `run` reads input 1, given that input's type and attribute `bits`.
  /// Without this function, and for all other inputs, it is Dense.
  schema::Layout (*weight_layout)(DType, int bits) = nullptr;
  /// Bytes for each thread. It must not shrink when a size grows.
  uint64_t (*scratch)(const Call&) = nullptr;
  Size (*multiply_adds)(const Call&) = nullptr;
  /// For a `run` whose time can grow faster than both its multiply-adds and the elements of its
  /// operands: a bound on the steps of its inner loop. Callers rely on it to cap a run.
  Size (*steps)(const Call&) = nullptr;
  Status (*run)(const Call&) = nullptr;
};

/// The elements of a vector attribute; none if it is absent.
template <class T>
std::span<const T> elements_of(const flatbuffers::Vector<T>* vector) {
  return vector ? std::span<const T>(vector->data(), vector->size()) : std::span<const T>();
}
inline std::span<const schema::Quantization> quantization_of(const schema::Attributes& attributes) {
  const auto* vector = attributes.quantization();
  if (vector == nullptr) return {};
  return {reinterpret_cast<const schema::Quantization*>(vector->Data()), vector->size()};
}

}  // namespace rt::ops
