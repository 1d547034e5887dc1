// SVDF, the layer of small keyword models. Each filter keeps its last few responses to the input,
// and weighs them over time. A unit is the sum of `rank` filters.
#include "converter/frontends/tflite/operators.h"
#include "converter/lower/quantization.h"

namespace rt::converter::tflite {
namespace {

enum Input : size_t { kInput, kFeatureWeights, kTimeWeights, kBias, kState };

/// The state is float. Where the file's is of integers, it takes only their values.
Value svdf(const Call& call) {
  const auto options = call.options<file::SVDFOptionsT>();
  Product features = read_product(call, kInput, kFeatureWeights, SIZE_MAX);
  if (is_dynamic_range(call, kInput, kFeatureWeights)) {
    features.x = lower::round_dynamically(features.x, 1);
  }
  const Value over_time = read_product(call, kInput, kTimeWeights, SIZE_MAX).weights;
  const Size batch = features.x.size(0);
  const Size filters = over_time.size(0);
  const Size memory = over_time.size(1);
  if (options.rank < 1 || filters % options.rank != 0) {
    fail("its rank {} does not divide its {} filters", options.rank, to_string(filters));
  }
  if (!batch.known()) fail("its state needs a fixed batch; give it one with --dim NAME=N");

  Value newest = linear(features.x, features.weights, {});
  if (const Tensor& state = call.tensor(kState); is_quantized(state)) {
    newest = real_numbers(state, to_stored(state, newest));
  }
  Variables& variables = call.context().variables;
  const Value before =
      variables.read(call.variable(kState), {DType::Float32, {batch, filters, memory}});
  const Value responses = concat({slice(before, 2, 1, memory - 1), unsqueeze(newest, 2)}, 2);
  variables.write(call.variable(kState), responses);

  const Sizes units = {batch, filters / options.rank, memory * options.rank};
  Value y = reduce(Reduction::Sum, reshape(responses * over_time, units), {2}, false);
  if (call.has(kBias)) y = y + call.input(kBias);
  // On integers, LiteRT leaves the activation to the range of the output.
  return is_quantized(call.output()) ? y : activate(y, options.fused_activation_function);
}

}  // namespace

Operators svdf_operators() { return {{"SVDF", svdf, 4}}; }

}  // namespace rt::converter::tflite
