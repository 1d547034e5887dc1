#pragma once

#include <cmath>

#include "converter/ir/build.h"

namespace rt::converter::lower {

/// One direction of a layer with G gates of width H. runtime/core/ops/recurrent.h has the formulas
/// and the order of the gates. All but `state_weights` may be absent.
struct RecurrentLayer {
  schema::Cell cell = schema::Cell::Lstm;
  bool backward = false;
  /// Bounds the magnitude of each gate's argument.
  float clip = INFINITY;
  /// Bounds the magnitude of an LSTM's memory.
  float memory_clip = INFINITY;
  /// Whether the source multiplies its state as bytes, by weights that it has quantized. The node
  /// then has the attribute dtype UInt8, which tells a pass to restore their integers.
  bool quantizes_state = false;
  /// [G·H, inputs] and [G·H]. Without them, the input has been projected already.
  Value input_weights, input_bias;
  /// [G·H, H], which is constant, and [G·H].
  Value state_weights, state_bias;
  /// [3·H]
  Value peepholes;
  /// [B, H]
  Value hidden, memory;
  /// [B]
  Value lengths;
};

struct RecurrentResults {
  /// [T, B, H]
  Value sequence;
  /// [B, H]: the final states. Only an LSTM has a memory.
  Value hidden, memory;
};

/// For x [T, B, inputs].
RecurrentResults recurrent(Value x, const RecurrentLayer& layer);

}  // namespace rt::converter::lower
