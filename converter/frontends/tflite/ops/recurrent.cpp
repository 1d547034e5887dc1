#include "converter/lower/recurrent.h"

#include "converter/frontends/tflite/operators.h"
#include "converter/lower/quantization.h"
#include "converter/lower/shapes.h"

namespace rt::converter::tflite {
namespace {

using Options = file::UnidirectionalSequenceLSTMOptionsT;

/// Weights and biases have an input for each gate, and peepholes for all but the cell's.
enum Input : size_t {
  kInputWeights = 1,
  kStateWeights = 5,
  kPeepholes = 9,
  kBiases = 12,
  kProjection = 16,
  kProjectionBias,
  kHidden,
  kMemory,
  kNormGains,
};
constexpr size_t kInputGate = 0;
constexpr size_t kForgetGate = 1;
constexpr size_t kCellGate = 2;
constexpr size_t kOutputGate = 3;

/// Without an input gate, it is 1 less the forget gate.
bool is_coupled(const Call& call) { return !call.has(kInputWeights + kInputGate); }

/// In the order of the IR's gates.
Value joined(const Call& call, size_t first) {
  Values parts;
  for (const size_t gate : {kInputGate, kOutputGate, kForgetGate, kCellGate}) {
    if (gate != kInputGate || !is_coupled(call)) parts.push_back(call.input(first + gate));
  }
  return concat(parts, 0);
}

Value clipped(Value x, float limit) { return limit > 0 ? clamp(x, -limit, limit) : x; }

/// Spells out each step, for the variants that the IR's own operator lacks.
lower::RecurrentResults unroll(const Call& call, Value x, const lower::RecurrentLayer& layer) {
  const auto options = call.options<Options>();
  if (!x.size(0).known() || x.size(0) == 0) {
    fail("this kind of LSTM is unrolled, and needs a fixed length; give it one with --dim NAME=N");
  }
  const auto multiply = [&](Value v, Value weights, Value bias) {
    return linear(layer.quantizes_state ? lower::round_dynamically(v, 1) : v, weights, bias);
  };
  Value hidden = layer.hidden;
  Value memory = layer.memory;
  const auto gate = [&](Value sum, size_t peephole) {
    if (call.has(kPeepholes + peephole)) sum = sum + call.input(kPeepholes + peephole) * memory;
    return unary(UnaryFunction::Sigmoid, sum);
  };
  const Value projected = linear(x, layer.input_weights, layer.input_bias);
  const Size width = memory.size(1);
  Values sequence;
  for (int64_t step = 0; step < x.size(0).value(); ++step) {
    const Value sums =
        lower::slice_at(projected, 0, step) + multiply(hidden, layer.state_weights, {});
    const auto from_end = [&](int n) { return slice(sums, 1, sums.size(1) - width * n, width); };
    const Value forget = gate(from_end(2), 1);
    const Value admit = is_coupled(call) ? 1 - forget : gate(from_end(4), 0);
    const Value cell = activate(from_end(1), options.fused_activation_function);
    memory = clipped(forget * memory + admit * cell, options.cell_clip);
    hidden = gate(from_end(3), 2) * activate(memory, options.fused_activation_function);
    if (call.has(kProjection)) {
      hidden = multiply(hidden, call.input(kProjection), call.optional_input(kProjectionBias));
      hidden = clipped(hidden, options.proj_clip);
    }
    sequence.push_back(hidden);
  }
  return {lower::stack(sequence, 0), hidden, memory};
}

/// The states are float, also where the file's are integers.
Value sequence_lstm(const Call& call) {
  const auto options = call.options<Options>();
  if (call.has(kNormGains + kForgetGate)) fail("an LSTM with layer norm is not supported");
  if (options.diagonal_recurrent_tensors) {
    fail("its option 'diagonal_recurrent_tensors' is not supported; export it with whole matrices");
  }
  Value x = options.time_major ? call.input(0) : move_axis(call.input(0), 0, 1);
  if (is_dynamic_range(call, 0, kInputWeights + kCellGate)) x = lower::round_dynamically(x, 2);

  Variables& variables = call.context().variables;
  const auto state = [&](Input input, Size width) {
    if (!x.size(1).known()) fail("its state needs a fixed batch; give it one with --dim NAME=N");
    return variables.read(call.variable(input), {DType::Float32, {x.size(1), width}});
  };
  const Value cell_weights = call.stored(kStateWeights + kCellGate);
  lower::RecurrentLayer layer = {
      .quantizes_state = is_quantized(call.tensor(kStateWeights + kCellGate)),
      .input_weights = joined(call, kInputWeights),
      .input_bias = joined(call, kBiases),
      .state_weights = joined(call, kStateWeights),
      .hidden = state(kHidden, cell_weights.size(1)),
      .memory = state(kMemory, cell_weights.size(0))};

  const bool plain = !is_coupled(call) && !call.has(kProjection) && !(options.cell_clip > 0) &&
                     options.fused_activation_function == file::ActivationFunctionType::TANH;
  if (plain && call.has(kPeepholes)) {
    layer.peepholes =
        concat({call.input(kPeepholes), call.input(kPeepholes + 2), call.input(kPeepholes + 1)}, 0);
  }
  const auto [sequence, hidden, memory] =
      plain ? lower::recurrent(x, layer) : unroll(call, x, layer);
  variables.write(call.variable(kHidden), hidden);
  variables.write(call.variable(kMemory), memory);
  return options.time_major ? sequence : move_axis(sequence, 0, 1);
}

}  // namespace

Operators recurrent_operators() { return {{"UNIDIRECTIONAL_SEQUENCE_LSTM", sequence_lstm, 4}}; }

}  // namespace rt::converter::tflite
