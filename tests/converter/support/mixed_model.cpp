#include "tests/converter/support/mixed_model.h"

#include "converter/ir/build.h"
#include "converter/writer/writer.h"
#include "runtime/core/ops/product.h"

namespace rt::test {
namespace {

using namespace converter;
namespace product = ops::product;

constexpr int64_t kChannels = 32;
constexpr int64_t kWidth = 64;
constexpr int kVocabulary = 50;

Node integer_product(Op op, Value x, const Shape& weights, Random& random) {
  Graph& graph = x.graph();
  const Constant values(weights, random.integers<int8_t>(weights.elements(), -30, 30));
  const Shape channels = {weights.elements(0, weights.rank() - 1)};
  Node node = {.op = op, .inputs = {x, graph.constant(values)}};
  node.set_input(product::kScales, graph.constant(random_floats(random, channels, 1e-5F, 1e-4F)));
  return node;
}

Value slide(Node node, int stride) {
  node.attributes.window = {3, 3};
  node.attributes.strides = {stride, stride};
  node.attributes.dilations = {1, 1};
  node.sizes = {1, 1, 1, 1};
  return node.inputs[0].graph().add(node);
}

Value convolutions(Value image, Random& random) {
  const Quantization bytes(0.01F, 128);
  const auto convolve = [&](Op op, Value x, const Shape& weights, Value residual) {
    Node node = integer_product(op, x, weights, random);
    node.set_input(product::kResidual, residual);
    node.attributes.dtype = schema::DType::UInt8;
    node.attributes.quantization = {bytes, bytes, bytes};
    return slide(node, 1);
  };
  const Value x = quantize(image, bytes);
  Value y = convolve(Op::Conv, x, {1, kChannels, 9 * kChannels}, {});
  y = dequantize(convolve(Op::DepthwiseConv, y, {kChannels, 9}, x), bytes);
  y = slide({.op = Op::Pool, .inputs = {y}, .attributes = {.reduction = Reduction::Max}}, 2);
  const Value weights = x.graph().constant(random_floats(random, {1, kChannels, 9 * kChannels}));
  return slide({.op = Op::Conv, .inputs = {y, weights}}, 1);
}

Value transformer(Value ids, Random& random) {
  Graph& graph = ids.graph();
  const auto weights = [&](const Shape& shape) {
    return graph.constant(random_floats(random, shape));
  };
  const Size tokens = ids.size(1);
  const Value positions = unsqueeze(cast(iota(graph, tokens), DType::Float32), 1);
  const Value x = gather(weights({kVocabulary, kWidth}), ids, 0) + positions * 0.01;
  const Value heads = reshape(linear(x, weights({kWidth, kWidth}), {}), {1, tokens, 4, kWidth / 4});
  const Value mixed = graph.add({.op = Op::Attention, .inputs = {heads, heads, heads}});
  const Value y = layer_norm(x + reshape(mixed, x.shape()), -1, weights({kWidth}), {}, 1e-5F);

  const std::vector<Value> rows =
      graph.add_node({.op = Op::DynamicQuantize, .inputs = {y}, .attributes = {.axis = 2}});
  Node node = integer_product(Op::Linear, rows[0], {kWidth, kWidth}, random);
  node.set_input(product::kInputScales, rows[1]);
  const Value similarity = softmax(matmul(y, transpose(y, {0, 2, 1})), -1);
  return matmul(similarity, graph.add(node));
}

}  // namespace

std::vector<std::byte> mixed_model(Range side, Range tokens) {
  Graph graph;
  Random random;
  const Size s = graph.algebra()->add_dimension("side", side);
  const Size t = graph.algebra()->add_dimension("tokens", tokens);
  const Value image = graph.add_input("image", {DType::Float32, {1, s, s, kChannels}});
  const Value ids = graph.add_input("ids", {DType::Int32, {1, t}});
  graph.outputs = {{"features", convolutions(image, random)}, {"states", transformer(ids, random)}};
  return write_model(graph);
}

Tensors mixed_inputs(int64_t side, int64_t tokens) {
  Random random(static_cast<uint32_t>(side * 1000 + tokens));
  return {random_floats(random, {1, side, side, kChannels}),
          Constant({1, tokens}, random.integers<int32_t>(tokens, 0, kVocabulary - 1))};
}

}  // namespace rt::test
