// One direction of a recurrent layer. runtime/core/ops/recurrent.h has the formulas and the shapes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/context.h"
#include "kernels/output_stage.h"

namespace rt::kernels {

/// In the order of the schema's.
enum class Cell : uint8_t { Tanh, Relu, Lstm, Gru, GruResetAfter };

struct Recurrence {
  Cell cell;
  /// Neither `batch` nor `width` is 0.
  size_t steps, batch, width, gates;
  bool backward;
  /// Bounds on the argument of each gate's function.
  float min, max;
  const float* projected;

  /// Whether the weights are int8 as NK16n4k, or else floats as NK16n.
  bool integer;
  const void* weights;
  int headroom;
  /// Only its bias, scales, weight zeros and weight sums count. They run over all gates.
  OutputStage terms;

  /// Any of these may be null. No length is negative.
  const float *first_hidden, *first_memory, *peepholes, *memory_clip;
  const int32_t* lengths;

  float* result;
};

void recur(const Context& context, const Recurrence& job);
/// Bytes for each thread. It follows no pointer.
uint64_t recur_scratch(const KernelSet& kernels, const Recurrence& job);

}  // namespace rt::kernels
