// One node of a file, joined to shapes and memory, in the forms that operators take.
#pragma once

#include "runtime/core/file.h"
#include "runtime/core/ops/operator.h"

namespace rt {

/// The memory of one tensor: its part of the arena, or a buffer of the caller's.
struct Place {
  std::byte* data;
  size_t capacity;
};

inline bool overlap(const Place& a, const Place& b) {
  const auto x = reinterpret_cast<uintptr_t>(a.data), y = reinterpret_cast<uintptr_t>(b.data);
  return a.capacity > 0 && b.capacity > 0 && (x - y < b.capacity || y - x < a.capacity);
}

/// Where a graph's sizes and tensors are found. Without a session there is only the file, and then
/// every dimension is at its maximum and nothing has data.
struct RunFrame {
  File file;
  /// For each tensor.
  Shape* shapes = nullptr;
  Place* places = nullptr;
  /// For each expression.
  int64_t* sizes = nullptr;
  kernels::Context context;
  ops::CacheFill* cache_fill = nullptr;
  uint64_t random_key = 0;

  ops::Operand operand(size_t index) const;
  int64_t size(size_t expression) const;
};

class Step final : public ops::Call {
 public:
  /// The node's indices must be in range, and its operator in this build.
  Step(const RunFrame& frame, size_t index);

  const schema::Attributes& attributes() const override { return *node_.attributes(); }
  size_t input_count() const override { return node_.inputs()->size(); }
  bool has(size_t input) const override;
  ops::Operand input(size_t index) const override;
  ops::Operand output(size_t index) const override;
  int64_t size(size_t index) const override;
  const kernels::Context& context() const override { return frame_.context; }
  ops::CacheFill* cache_fill() const override { return frame_.cache_fill; }
  uint64_t random_key() const override { return frame_.random_key; }

  /// Runs the shape rule, and checks that the outputs fit their places in the arena. Their shapes
  /// go into the frame, or if it has only the file's, must equal those.
  Status resize() const;
  /// These require resize(). A count that overflows is 2^63.
  void prepare(ops::Prepared& into) const;
  uint64_t multiply_adds() const;
  uint64_t steps() const;
  Status run(const ops::Prepared& decisions);

  /// The same error, saying which node it is about.
  Status blame(const Status& status) const;

 private:
  Status place(size_t output, const ops::Type& type) const;
  bool is_empty() const;

  const RunFrame& frame_;
  const schema::Node& node_;
  const ops::Operator& op_;
};

}  // namespace rt
