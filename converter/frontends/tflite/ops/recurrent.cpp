#include "converter/lower/recurrent.h"

#include "converter/frontends/tflite/operators.h"
#include "converter/lower/control.h"
#include "converter/lower/quantization.h"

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

/// 1 - σ(x) is σ(-x), so a coupled input gate has the parts of the forget gate, negated.
Value joined(const Call& call, size_t input_gate, std::initializer_list<size_t> others,
             size_t forget_gate) {
  Values parts = {is_coupled(call) ? call.input(forget_gate) * -1 : call.input(input_gate)};
  for (const size_t input : others) parts.push_back(call.input(input));
  return concat(parts, 0);
}

/// In the order of the IR's gates.
Value of_all_gates(const Call& call, size_t first) {
  return joined(call, first + kInputGate,
                {first + kOutputGate, first + kForgetGate, first + kCellGate}, first + kForgetGate);
}

Value clipped(Value x, float limit) { return limit > 0 ? clamp(x, -limit, limit) : x; }

/// Spells out a step, for the variants that the IR's own operator lacks.
lower::RecurrentResults step_by_step(const Call& call, Value x,
                                     const lower::RecurrentLayer& layer) {
  const auto options = call.options<Options>();
  const auto multiply = [&](Value v, Value weights, Value bias) {
    return linear(layer.quantizes_state ? lower::round_dynamically(v, 1) : v, weights, bias);
  };
  const Size width = layer.memory.size(1);
  const auto step = [&](const Values& given) {
    Value memory = given[1];
    const Value sums = given[2] + multiply(given[0], layer.state_weights, {});
    const auto gate = [&](int index) {
      Value sum = slice(sums, 1, width * index, width);
      if (layer.peepholes) sum = sum + slice(layer.peepholes, 0, width * index, width) * memory;
      return unary(UnaryFunction::Sigmoid, sum);
    };
    const Value cell =
        activate(slice(sums, 1, width * 3, width), options.fused_activation_function);
    const Value admitted = gate(0) * cell;
    memory = clipped(gate(2) * memory + admitted, options.cell_clip);
    Value hidden = gate(1) * activate(memory, options.fused_activation_function);
    if (call.has(kProjection)) {
      hidden = multiply(hidden, call.input(kProjection), call.optional_input(kProjectionBias));
      hidden = clipped(hidden, options.proj_clip);
    }
    return Values{hidden, memory, hidden};
  };
  const Values results = lower::scan_rows({layer.hidden, layer.memory},
                                          {linear(x, layer.input_weights, layer.input_bias)}, step);
  return {results[2], results[0], results[1]};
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
      .memory_clip = options.cell_clip > 0 ? options.cell_clip : INFINITY,
      .quantizes_state = is_quantized(call.tensor(kStateWeights + kCellGate)),
      .input_weights = of_all_gates(call, kInputWeights),
      .input_bias = of_all_gates(call, kBiases),
      .state_weights = of_all_gates(call, kStateWeights),
      .hidden = state(kHidden, cell_weights.size(1)),
      .memory = state(kMemory, cell_weights.size(0))};

  if (call.has(kPeepholes + 2)) {
    layer.peepholes = joined(call, kPeepholes, {kPeepholes + 2, kPeepholes + 1}, kPeepholes + 1);
  }
  const bool plain = !call.has(kProjection) &&
                     options.fused_activation_function == file::ActivationFunctionType::TANH;
  const auto [sequence, hidden, memory] =
      plain ? lower::recurrent(x, layer) : step_by_step(call, x, layer);
  variables.write(call.variable(kHidden), hidden);
  variables.write(call.variable(kMemory), memory);
  return options.time_major ? sequence : move_axis(sequence, 0, 1);
}

}  // namespace

Operators recurrent_operators() { return {{"UNIDIRECTIONAL_SEQUENCE_LSTM", sequence_lstm, 4}}; }

}  // namespace rt::converter::tflite
