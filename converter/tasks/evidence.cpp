#include "converter/tasks/evidence.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <numeric>

#include "converter/error.h"
#include "converter/ir/evaluate.h"
#include "converter/ir/traits.h"
#include "converter/measure/runner.h"
#include "converter/samples/signals.h"

namespace rt::converter {
namespace {

/// Whether a Lookup only turns signed bytes into unsigned ones, or back, or does nothing.
bool keeps_values(const Node& lookup) {
  const Constant* table = lookup.inputs[1].constant();
  if (table == nullptr) return false;
  const std::span<const uint8_t> bytes = table->as<uint8_t>();
  for (size_t i = 0; i < bytes.size(); ++i) {
    if (bytes[i] != (i ^ bytes[0])) return false;
  }
  return bytes[0] % 128 == 0;
}

bool passes_through(const Node& node) {
  if (node.op == Op::Lookup) return keeps_values(node);
  return (moves_data(node.op) && node.op != Op::Concat) || takes_mean(node) ||
         node.op == Op::Cast || node.op == Op::Quantize || node.op == Op::Dequantize ||
         node.op == Op::Resample;
}

/// The operand that is not constant of a sum, or of a product with a constant. Otherwise absent.
Value linear_operand(const Node& node) {
  if (node.op != Op::Binary || clamps(node.attributes)) return {};
  const BinaryFunction function = node.attributes.binary;
  const Value a = node.inputs[0];
  const Value b = node.inputs[1];
  const bool scales = (function == BinaryFunction::Mul || function == BinaryFunction::Div) &&
                      b.constant() != nullptr;
  if (function != BinaryFunction::Add && !scales) return {};
  return a.constant() != nullptr ? b : a;
}

Ending::Kind kind_of(const Node& node) {
  const Attributes& attributes = node.attributes;
  if (node.op == Op::Softmax) return attributes.logarithm ? Ending::LogSoftmax : Ending::Softmax;
  if (node.op == Op::LayerNorm) return Ending::Normalization;
  if (node.op == Op::Reduce && attributes.reduction == Reduction::ArgMax) return Ending::ArgMax;
  const bool multiplies = is_product(node.op) || node.op == Op::BlockLinear;
  if (!multiplies && node.op != Op::Unary) return Ending::Other;
  if (attributes.unary == UnaryFunction::Sigmoid) return Ending::Sigmoid;
  if (!multiplies || attributes.unary != UnaryFunction::Identity) return Ending::Other;
  if (!clamps(attributes)) return Ending::Linear;
  return attributes.max > 1 ? Ending::Relu : Ending::Other;
}

/// One image, of a usual size where that is free.
Shape trial_shape(const Sizes& sizes) {
  constexpr int64_t kUsualSide = 640;
  Shape shape;
  for (const Size size : sizes) {
    const Range range = range_of(size);
    const bool batch = shape.rank() == 0;
    shape.push_back(std::clamp<int64_t>(batch ? 1 : kUsualSide, range.min, range.max));
  }
  return shape;
}

/// The same grey picture in each channel.
void paint(Constant& tensor, DType dtype, const ImageInput& input) {
  const Shape& shape = tensor.shape();
  const bool planes = input.steps().channels_first && !input.is_camera();
  const size_t y = shape.rank() - (planes ? 2 : 3);
  const auto channels = static_cast<size_t>(planes ? 1 : shape.back());
  Random random;
  const std::vector<float> grey = dead_leaves(shape[y], shape[y + 1], 1, random);
  const float gain = is_float(dtype) ? 1 / input.steps().deviation[0] : 255;
  const float offset =
      is_float(dtype) ? -input.steps().mean[0] * gain : (dtype == DType::Int8 ? -128.0F : 0.0F);
  const std::span<float> elements = tensor.as<float>();
  for (size_t i = 0; i < elements.size(); ++i) {
    elements[i] = grey[i / channels % grey.size()] * gain + offset;
  }
}

/// The other inputs get ones, with which a mask hides nothing.
std::vector<Constant> run_on_picture(const Graph& graph, const ImageInput& input) {
  Runner runner(graph);
  Sample sample;
  for (const Port& port : graph.inputs) {
    Constant tensor(DType::Float32, trial_shape(port.value.shape()));
    std::ranges::fill(tensor.as<float>(), 1.0F);
    if (sample.size() == input.index()) paint(tensor, port.value.dtype(), input);
    sample.push_back(converted(tensor, port.value.dtype()));
  }
  check(runner.try_run(sample));
  std::vector<Constant> outputs;
  for (const Port& port : graph.outputs) {
    Constant real = converted(Constant(runner.output(outputs.size())), DType::Float32);
    if (port.scale != 0) {
      for (float& x : real.as<float>()) x = (x - static_cast<float>(port.zero_point)) * port.scale;
    }
    outputs.push_back(std::move(real));
  }
  return outputs;
}

}  // namespace

Ending ending_of(Value x) {
  // Logits stay logits when they are scaled or summed, but probabilities do not stay probabilities.
  bool scaled = false;
  while (const Node* node = x.producer()) {
    if (passes_through(*node)) {
      x = node->inputs[0];
    } else if (const Value operand = linear_operand(*node)) {
      x = operand;
      scaled = true;
    } else {
      const Ending::Kind kind = kind_of(*node);
      if (scaled && kind != Ending::Linear && kind != Ending::Normalization) break;
      return {kind, node->op == Op::Softmax ? at_largest(x.size(-1)) : 0, node->name};
    }
  }
  return {};
}

Shape largest_shape(const Port& port) {
  Shape shape;
  for (const Size size : port.value.shape()) shape.push_back(at_largest(size));
  return shape;
}

bool mentions(std::string_view text, std::initializer_list<std::string_view> words) {
  const auto same = [](unsigned char a, char b) { return std::tolower(a) == b; };
  return std::ranges::any_of(
      words, [&](std::string_view word) { return !std::ranges::search(text, word, same).empty(); });
}

bool is_named_otherwise(const Port& port) {
  return mentions(port.name, {"embed", "feat", "hidden", "pooler", "pre_logit", "prelogit",
                              "latent", "descriptor", "depth_", "_depth", "disparity", "heatmap",
                              "keypoint", "landmark", "attention", "reconstruction"}) ||
         port.name == "depth" || port.name == "flow";
}

const Constant* Evidence::trial(const Port& output) {
  if (!trial_) {
    try {
      trial_ = run_on_picture(graph, input);
    } catch (const std::exception&) {
      // Such a model may still run on real inputs. It only shows less of its task.
      trial_.emplace();
    }
  }
  return trial_->empty() ? nullptr : &(*trial_)[&output - graph.outputs.data()];
}

Sides Evidence::trial_sides() const {
  const Shape shape = trial_shape(input.type().shape);
  const size_t y = input.steps().height_axis(shape.rank());
  return {shape[y], shape[y + 1]};
}

bool Evidence::holds_probabilities(const Port& output) {
  const Ending::Kind kind = ending_of(output.value).kind;
  if (kind != Ending::Other) return kind == Ending::Softmax || kind == Ending::Sigmoid;
  const Constant* tensor = mentions(output.name, {"logit"}) ? nullptr : trial(output);
  if (tensor == nullptr) return false;
  const std::span<const float> values = tensor->as<float>();
  if (!std::ranges::all_of(values, [](float x) { return x >= 0 && x <= 1.01F; })) return false;
  // A few logits may lie there by chance.
  constexpr size_t kFewest = 16;
  const bool can_hold_no_others = output.scale != 0 && 255 * output.scale <= 1.01F;
  return values.size() >= kFewest || can_hold_no_others ||
         std::abs(std::accumulate(values.begin(), values.end(), 0.0) - 1) < 0.01;
}

}  // namespace rt::converter
