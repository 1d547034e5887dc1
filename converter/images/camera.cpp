#include "converter/images/camera.h"

#include <algorithm>
#include <cmath>

#include "converter/ir/build.h"
#include "converter/ir/new_input.h"
#include "converter/ir/rewrite.h"
#include "converter/ir/signs.h"
#include "converter/ir/traits.h"
#include "runtime/core/ops/product.h"

namespace rt::converter {
namespace {

namespace product = ops::product;

/// One number where the channels agree, since any function of bytes then becomes a table.
Value by_channel(Graph& graph, std::vector<float> numbers) {
  if (std::ranges::min(numbers) == std::ranges::max(numbers)) numbers.resize(1);
  return graph.constant(Constant({std::ssize(numbers)}, numbers));
}

Value normalized(Value pixels, const ImageInput& input) {
  std::vector<float> means;
  std::vector<float> gains;
  for (int c = 0; c < input.channels(); ++c) {
    means.push_back(255 * input.steps().mean[c]);
    gains.push_back(1 / (255 * input.steps().deviation[c]));
  }
  Graph& graph = pixels.graph();
  return (dequantize(pixels, {1, 0}) - by_channel(graph, means)) * by_channel(graph, gains);
}

/// What the source model's port would have been given for these pixels.
Value preprocessed(Value pixels, const ImageInput& input, const Port& port) {
  const DType dtype = port.value.dtype();
  const int channels = input.channels();
  Value x = input.steps().bgr ? slice(pixels, 3, channels - 1, channels, -1) : pixels;
  if (is_float(dtype)) {
    x = cast(normalized(x, input), dtype);
  } else if (!input.takes_bytes()) {
    const int zero = port.zero_point + (dtype == DType::Int8 ? 128 : 0);
    x = quantize(normalized(x, input), {port.scale, zero});
  }
  if (dtype == DType::Int8) x = to_signed(x);
  if (input.steps().channels_first) x = transpose(x, {0, 3, 1, 2});
  return reshape(x, port.value.shape());
}

/// A channel of a tensor that is gain · pixel + offset, for one colour of the pixels.
struct Channel {
  size_t colour;
  double gain = 1, offset = 0;
};
using Channels = std::vector<Channel>;

/// Applies arithmetic whose operand on `side` is a constant. Tells whether it is of that form.
bool apply_constant(const Node& node, size_t side, Channels& channels) {
  const Constant& constant = *node.inputs[side].constant();
  const size_t count = constant.elements();
  const bool fits = count == 1 || (count == channels.size() && constant.shape().back() != 1);
  if (constant.dtype() != DType::Float32 || !fits) return false;
  for (size_t c = 0; c < channels.size(); ++c) {
    const double number = constant.as<float>()[c % count];
    Channel& channel = channels[c];
    const auto scale = [&](double factor) {
      channel.gain *= factor;
      channel.offset *= factor;
    };
    switch (node.attributes.binary) {
      case BinaryFunction::Add: channel.offset += number; break;
      case BinaryFunction::Mul: scale(number); break;
      case BinaryFunction::Sub:
        channel.offset -= number;
        if (side == 0) scale(-1);
        break;
      case BinaryFunction::Div:
        if (side == 0) return false;
        scale(1 / number);
        break;
      default: return false;
    }
    if (!std::isnormal(channel.gain) || !std::isfinite(channel.offset)) return false;
  }
  return true;
}

/// Applies a node whose input has these channels last. Tells whether its result is of that form
/// too.
bool apply(const Node& node, Channels& channels) {
  const Attributes& attributes = node.attributes;
  switch (node.op) {
    case Op::Reshape:
      return channels.size() == 1 || node.outputs[0].size(-1) == node.inputs[0].size(-1);
    case Op::Cast: return node.outputs[0].dtype() == DType::Float32;
    case Op::Dequantize:
      for (Channel& channel : channels) {
        channel.gain = attributes.quantization[0].scale();
        channel.offset = -channel.gain * attributes.quantization[0].zero_point();
      }
      return std::isnormal(channels[0].gain);
    case Op::Slice:
      std::ranges::reverse(channels);
      return attributes.strides == std::vector{1, 1, 1, -1} && channels.size() > 1;
    case Op::Binary:
      for (const size_t side : {1, 0}) {
        if (node.inputs[side].constant() == nullptr) continue;
        return !clamps(attributes) && apply_constant(node, side, channels);
      }
      return false;
    default: return false;
  }
}

/// The channels of x, if it has just the elements of the pixels, in their order.
std::optional<Channels> trace(Value x, Value pixels) {
  if (x == pixels) {
    Channels channels;
    for (int64_t c = 0; c < pixels.size(3).value(); ++c) {
      channels.push_back({static_cast<size_t>(c)});
    }
    return channels;
  }
  const Node* node = x.producer();
  if (node == nullptr || node->inputs.empty() ||
      x.shape().elements() != pixels.shape().elements()) {
    return std::nullopt;
  }
  const bool second = node->op == Op::Binary && node->inputs[0].constant() != nullptr;
  std::optional<Channels> channels = trace(node->inputs[second ? 1 : 0], pixels);
  return channels && apply(*node, *channels) ? channels : std::nullopt;
}

/// The convolution on the bytes, less a zero point. That leaves each channel a remainder, which the
/// bias can take only if nothing is padded: padding stands for 0, not for the remainder. Otherwise
/// the pixels get a further channel, constant within the image and 0 around it, whose weights carry
/// the remainders.
Value convolve_pixels(Node conv, Value pixels, const Channels& channels) {
  constexpr float kStep = 1.0F / 128;
  // In 8-bit levels. It allows for a mean such as 127 / 255 that was rounded to five digits.
  constexpr double kNoRemainder = 2e-3;
  Graph& graph = pixels.graph();
  const size_t count = channels.size();

  double mean = 0;
  for (const Channel& c : channels) mean -= c.offset / c.gain / static_cast<double>(count);
  const int zero = static_cast<int>(std::lround(std::clamp(mean, 0.0, 255.0)));
  double left = 0;
  for (const Channel& c : channels) left += std::abs(zero + c.offset / c.gain);
  const bool pads = std::ranges::any_of(conv.sizes, [](Size size) { return size != 0; });
  const bool marks = pads && left > kNoRemainder * static_cast<double>(count);
  // With this value in the extra channel, its weights stay below the others and keep their scale.
  const int mark = static_cast<int>(std::min(std::ceil(2 * left), 127.0)) * (zero < 128 ? 1 : -1);

  const Constant& old = *conv.inputs[product::kWeights].constant();
  const size_t taps = static_cast<size_t>(old.shape().back()) / count;
  const size_t width = count + (marks ? 1 : 0);
  Constant weights(DType::Float32, {1, old.shape()[1], static_cast<int64_t>(taps * width)});
  Constant bias(DType::Float32, {old.shape()[1]});
  for (size_t tap = 0; tap < old.elements() / count; ++tap) {
    const std::span<float> folded = weights.as<float>().subspan(tap * width, width);
    double remainder = 0;
    for (size_t c = 0; c < count; ++c) {
      const double weight = old.as<float>()[tap * count + c];
      folded[channels[c].colour] = static_cast<float>(weight * channels[c].gain / kStep);
      remainder += weight * (channels[c].offset + channels[c].gain * zero);
    }
    if (marks) {
      folded[count] = static_cast<float>(remainder / mark / kStep);
    } else {
      bias.as<float>()[tap / taps] += static_cast<float>(remainder);
    }
  }

  if (marks) {
    pixels = pad(pixels, {0, 0, 0, 0}, {0, 0, 0, 1}, scalar(graph, zero + mark, DType::UInt8));
  } else {
    const Value before = conv.input(product::kBias);
    const Value added = graph.constant(std::move(bias));
    conv.set_input(product::kBias, before ? before + added : added);
  }
  conv.inputs[product::kInput] = dequantize(pixels, {kStep, zero});
  conv.inputs[product::kWeights] = graph.constant(std::move(weights));
  return graph.add(std::move(conv));
}

}  // namespace

void add_camera_input(std::unique_ptr<Graph>& graph, const ImageInput& input) {
  const Port port = graph->inputs[input.index()];
  graph = with_new_input(*graph, input.index(), input.camera_type(), [&](Value pixels) {
    pixels.graph().origin = port.name;
    return preprocessed(pixels, input, port);
  });
}

void fold_camera_input(std::unique_ptr<Graph>& graph, const ImageInput& input) {
  rewrite(graph, [&](const Node& node, const Sweep& /*sweep*/) -> Value {
    if (node.op != Op::Conv) return {};
    const Value x = node.inputs[product::kInput];
    const Value weights = node.inputs[product::kWeights];
    const Value pixels = x.graph().inputs[input.index()].value;
    if (x.dtype() != DType::Float32 || x.shape() != pixels.shape() ||
        weights.constant() == nullptr || weights.size(0) != 1) {
      return {};
    }
    const std::optional<Channels> channels = trace(x, pixels);
    return channels ? convolve_pixels(node, pixels, *channels) : Value();
  });
}

}  // namespace rt::converter
