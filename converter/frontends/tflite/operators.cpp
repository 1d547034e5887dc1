#include "converter/frontends/tflite/operators.h"

#include "converter/frontends/tflite/import.h"

namespace rt::converter::tflite {
namespace {

const OperatorTable<Operator>& table() {
  static const OperatorTable<Operator> all({
      {"Activations and norms", activation_operators()},
      {"Arithmetic and logic", arithmetic_operators()},
      {"Convolutions and matrix products", product_operators()},
      {"Detection", detection_operators()},
      {"Indexing", indexing_operators()},
      {"Keyword spotting", svdf_operators()},
      {"MediaPipe", mediapipe_operators()},
      {"Non-maximum suppression", suppression_operators()},
      {"Pools and resizing", image_operators()},
      {"Random numbers", random_operators()},
      {"Recurrent layers", recurrent_operators()},
      {"Reductions", reduction_operators()},
      {"Shapes and types", shape_operators()},
      {"Signals", signal_operators()},
      {"Subgraphs and variables", control_operators()},
  });
  return all;
}

}  // namespace

const Operator* find_operator(std::string_view name) { return table().find(name); }

std::string list_operators() {
  return R"(
## TFLite

The first subgraph is the model, and its inputs and outputs go by the names of their tensors. The
summary names the file's other signatures, which are not converted.

- An operator is refused if its version is newer than the converter knows.
- Tensors may be float, int8, uint8 or int16, and weights also float16 or int4, with a scale for
  each tensor or channel. Products of int16 are computed in float.
- Weights may have a scale for each block. Sparse weights are stored and multiplied as dense ones.
- Strings and TensorFlow (`Flex`) operators are refused.
- A size [may depend on data](converting.md#sizes-that-depend-on-data), but an axis or a step may not.
- `IF` and `WHILE` [may depend on data](converting.md#branches-and-loops).
- Variables, and the state of an LSTM, last from one run of a session to the next, as in LiteRT.
- An LSTM with a projection, or another activation than tanh, is a loop. One with layer norm is
  refused.
- The result of `RFFT2D` may be reshaped, and then goes to `COMPLEX_ABS`, `REAL` or `IMAG`.
- `NON_MAX_SUPPRESSION_V5` with a sigma, which is soft NMS, runs as a loop on the device.

)" + table().markdown([](std::string_view name) { return name; });
}

}  // namespace rt::converter::tflite
