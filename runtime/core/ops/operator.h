// What an operator is: a shape rule and a run function, in one file of this folder, with one row in
// list.h. One that needs scratch, or has a choice of kernels, also says so before it runs.
//
// The shape rule is the only guard between a damaged file and the kernels. It runs when a model is
// loaded and whenever a shape changes, and must check every type, shape and attribute that
// the other functions rely on. Those check nothing but what depends on data, such as an index.
//
// The framework has made sure of this much:
// - the required inputs are present, and types, layouts and enum attributes are values that exist;
// - every size lies in 0 .. kMaxSize, and a shape's non-zero sizes multiply to at most
//   kMaxElements;
// - each output has the shape that the rule gave, and shares no bytes with another operand unless
//   `in_place` allows it;
// - those functions are not called when every output is empty. An input may still be empty.
#pragma once

#include <cstdint>
#include <new>
#include <span>

#include "kernels/context.h"
#include "rt/status.h"
#include "rt/tensor.h"
#include "runtime/core/base/error.h"
#include "runtime/core/base/size.h"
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
  /// Aligned to 16 bytes, and null where there is no session. No input but a cache or a variable
  /// may be written.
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

/// How many tokens of a session's caches have been written. Past them lies whatever the memory held
/// before, and the count that a damaged file computes cannot be trusted to say where that starts.
struct CacheFill {
  int64_t before_run = 0;
  /// The least that any operator of this run has left in its caches.
  int64_t after_run = 0;
};

/// What was decided about a node at its present shapes, so that no run decides it again.
struct Prepared {
  /// The name of the kernel, for an operator that has a choice.
  const char* kernel = "";
  /// For each thread.
  uint64_t scratch_bytes = 0;
  /// Whether every output is empty.
  bool idle = false;

  /// An operator's `prepare` may keep one object here, for its `run`.
  template <class T>
  const T& keep(const T& value) {
    static_assert(sizeof(T) <= sizeof(kept_) && std::is_trivially_destructible_v<T>);
    return *new (kept_) T(value);
  }
  template <class T>
  const T& kept() const {
    return *std::launder(reinterpret_cast<const T*>(kept_));
  }

 private:
  alignas(8) std::byte kept_[40 * sizeof(void*) + 16];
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
  /// Null where there is no session.
  virtual CacheFill* cache_fill() const { return nullptr; }
  /// Follows from the session's seed, and from how many runs have succeeded since that was set.
  virtual uint64_t random_key() const { return 0; }

  /// During a `run` of an operator that has `prepare`.
  const Prepared* prepared = nullptr;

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
  uint16_t caches = 0;
  Status (*shape)(Signature&) = nullptr;
  /// The layout in which `run` reads input 1, given that input's type and attribute `bits`.
  /// Without this function, and for all other inputs, it is Dense.
  schema::Layout (*weight_layout)(DType, int bits) = nullptr;
  /// Bytes for each thread. It must not shrink when a size grows.
  uint64_t (*scratch)(const Call&) = nullptr;
  /// In place of `scratch`, for an operator that has a choice of kernels. It is called again when a
  /// shape changes or an operand moves, and may not read the operands' elements.
  void (*prepare)(const Call&, Prepared&) = nullptr;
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
