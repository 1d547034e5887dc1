#include "converter/lower/recurrent.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "converter/frontends/onnx/operators.h"
#include "converter/lower/quantization.h"
#include "converter/lower/shapes.h"

namespace rt::converter::onnx {
namespace {

using schema::Cell;
using Names = std::vector<std::string>;

enum Input : size_t { kX, kW, kR, kB, kLengths, kHidden, kMemory, kPeepholes };
enum Direction : size_t { Forward, Reverse, Both };

/// The weights tell the size, and no supported activation function has a parameter.
constexpr Inert kInert = {"hidden_size activation_alpha activation_beta"};

/// The functions that one direction lists, in lower case. Empty if it keeps the defaults.
Names functions_of(const Call& call, size_t direction, size_t count) {
  const Attribute* listed = call.attribute("activations");
  if (listed == nullptr || listed->strings.empty()) return {};
  if (listed->strings.size() < (direction + 1) * count) fail("its 'activations' are too few");
  const auto own = std::span(listed->strings).subspan(direction * count, count);
  Names names(own.begin(), own.end());
  for (std::string& name : names) {
    for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  return names;
}

void require_functions(const Call& call, size_t direction, const Names& usual) {
  const Names names = functions_of(call, direction, usual.size());
  if (!names.empty() && names != usual) {
    fail("the activations {} are not supported; export it with {}", fmt::join(names, ", "),
         fmt::join(usual, ", "));
  }
}

Cell plain_cell(const Call& call, size_t direction) {
  if (functions_of(call, direction, 1) == Names{"relu"}) return Cell::Relu;
  require_functions(call, direction, {"tanh"});
  return Cell::Tanh;
}

Cell gru_cell(const Call& call, size_t direction) {
  require_functions(call, direction, {"sigmoid", "tanh"});
  return call.flag("linear_before_reset") ? Cell::GruResetAfter : Cell::Gru;
}

Cell lstm_cell(const Call& call, size_t direction) {
  require_functions(call, direction, {"sigmoid", "tanh", "tanh"});
  if (call.flag("input_forget")) fail("'input_forget' is not supported; export it with four gates");
  return Cell::Lstm;
}

/// What differs between the float operators and the quantized one.
struct Factors {
  Value x;
  /// [directions, gates·width, inputs or width]
  Value input_weights, state_weights;
  bool quantizes_state = false;
};

Values layers(const Call& call, const Factors& factors, Cell (*cell_of)(const Call&, size_t)) {
  const size_t direction = call.choice("direction", {"forward", "reverse", "bidirectional"});
  const int count = direction == Both ? 2 : 1;
  const bool batch_first = call.flag("layout");
  const int state_axis = batch_first ? 1 : 0;
  const Value x = move_axis(factors.x, state_axis, 0);
  const float clip = call.real("clip", INFINITY);
  if (!(clip > 0)) fail("its 'clip' must be positive, not {}", clip);

  Values sequences;
  Values hiddens;
  Values memories;
  for (int i = 0; i < count; ++i) {
    const auto own = [&](Value all, int axis = 0) {
      if (all && !may_equal(all.size(axis), count)) {
        fail("an input of shape {} does not fit {} direction(s)", to_string(all.shape()), count);
      }
      return all ? lower::slice_at(all, axis, i) : all;
    };
    lower::RecurrentLayer layer = {.cell = cell_of(call, i),
                                   .backward = direction == Reverse || i == 1,
                                   .clip = clip,
                                   .quantizes_state = factors.quantizes_state,
                                   .input_weights = own(factors.input_weights),
                                   .state_weights = own(factors.state_weights),
                                   .peepholes = own(call.optional_input(kPeepholes)),
                                   .hidden = own(call.optional_input(kHidden), state_axis),
                                   .memory = own(call.optional_input(kMemory), state_axis),
                                   .lengths = call.optional_input(kLengths)};
    if (const Value biases = own(call.optional_input(kB))) {
      const Size half = biases.size(0) / 2;
      layer.input_bias = slice(biases, 0, 0, half);
      layer.state_bias = slice(biases, 0, half, half);
    }
    const lower::RecurrentResults results = lower::recurrent(x, layer);
    sequences.push_back(unsqueeze(results.sequence, 2));
    hiddens.push_back(unsqueeze(results.hidden, state_axis));
    if (results.memory) memories.push_back(unsqueeze(results.memory, state_axis));
  }
  // Exporters go on to put the directions side by side, which then cancels this Transpose.
  const Axes order = batch_first ? Axes{1, 0, 2, 3} : Axes{0, 2, 1, 3};
  Values outputs = {transpose(concat(sequences, 2), order), concat(hiddens, state_axis)};
  if (!memories.empty()) outputs.push_back(concat(memories, state_axis));
  return outputs;
}

template <Cell (*kCell)(const Call&, size_t)>
Values recurrent(const Call& call) {
  return layers(call, {call.input(kX), call.input(kW), call.input(kR)}, kCell);
}

/// From integers [directions, depth, gates·width]. The scale at input `scale`, and the zero point
/// after it, have an entry for each direction, or for each of its columns.
Value real_weights(const Call& call, Input index, size_t scale) {
  const Value integers = transpose(call.input(index), {0, 2, 1});
  const Sizes rows = {integers.size(0), integers.size(1)};
  const auto of_rows = [&](Value v) {
    return reshape(expand(lower::reshape_inferring(v, {rows[0], -1}), rows), {rows.elements()});
  };
  return reshape(
      lower::dequantize_linear(lower::flatten_at(integers, 2), of_rows(call.input(scale)),
                               of_rows(call.input(scale + 1)), 0),
      integers.shape());
}

Values quantized_lstm(const Call& call) {
  const Values x = lower::quantize_dynamically(call.input(kX));
  return layers(call,
                {.x = lower::dequantize_linear(x[0], x[1], x[2]),
                 .input_weights = real_weights(call, kW, 8),
                 .state_weights = real_weights(call, kR, 10),
                 .quantizes_state = true},
                lstm_cell);
}

}  // namespace

Operators recurrent_operators() {
  return {
      {"GRU", recurrent<gru_cell>, 7, kInert},
      {"LSTM", recurrent<lstm_cell>, 7, kInert},
      {"RNN", recurrent<plain_cell>, 7, kInert},
  };
}

Operators microsoft_recurrent_operators() {
  return {{"DynamicQuantizeLSTM", quantized_lstm, kInert}};
}

}  // namespace rt::converter::onnx
