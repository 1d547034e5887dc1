#include "converter/ir/signs.h"
#include "converter/lower/resampling.h"
#include "converter/writer/writer.h"
#include "schema/header.h"
#include "tests/converter/passes/trial.h"

namespace rt::test {
namespace {

constexpr double kRounding = 1e-5;

/// Of axis `first` and the next, with half-pixel centres.
Value resized(Value x, int first, int64_t height, int64_t width,
              lower::Interpolation interpolation = lower::Interpolation::Linear) {
  return lower::resize(x, {{first, height}, {first + 1, width}},
                       {interpolation, lower::Coordinates::HalfPixel});
}

void move_transposes(std::unique_ptr<Graph>& graph) { rewrite(graph, transpose_before_upsampling); }

struct ResizeTrial : Trial {
  Value bytes(const Shape& shape, int greatest = 255) {
    inputs.emplace_back(shape, random.integers<uint8_t>(shape.elements(), 0, greatest));
    const Type type = {DType::UInt8, Sizes(shape.begin(), shape.end())};
    return graph->add_input(std::to_string(inputs.size()), type);
  }

  Value project(Value x, int64_t channels) {
    const Value filters = weights({channels, x.size(1).value(), 1, 1});
    return lower::convolution(x, filters, weights({channels}), lower::Window(2), 1);
  }

  uint32_t format_version() const {
    schema::Header header;
    std::memcpy(&header, write_model(*graph).data(), sizeof(header));
    return header.format_version;
  }
};

/// Pixel (y, x) of channel c of a bilinear resize of an image [H, W, C], in double precision.
double interpolated(const Constant& image, const Shape& to, int64_t y, int64_t x, int64_t c) {
  const Shape& from = image.shape();
  const auto share = [&](int axis, int64_t output, int64_t input) {
    const auto size = static_cast<double>(from[axis]);
    const double centre =
        (static_cast<double>(output) + 0.5) * size / static_cast<double>(to[axis]);
    const double position = std::clamp(centre - 0.5, 0.0, size - 1);
    return std::max(0.0, 1 - std::abs(position - static_cast<double>(input)));
  };
  double sum = 0;
  for (int64_t row = 0; row < from[0]; ++row) {
    for (int64_t column = 0; column < from[1]; ++column) {
      sum += share(0, y, row) * share(1, x, column) *
             image.as<uint8_t>()[(row * from[1] + column) * from[2] + c];
    }
  }
  return sum;
}

TEST_CASE("a bilinear resize of uint8 is within a tenth of a step before it is rounded") {
  const Quantization from(0.05F, 100);
  // These saturate at neither end, at both, at the bottom and at the top.
  const Quantization results[] = {from, {0.026F, 90}, {0.07F, 0}, {0.04F, 255}, {0.9F, 31}};
  for (const Quantization to : results) {
    for (const Shape& shape : {Shape{10, 8, 16}, Shape{13, 23, 21}, Shape{3, 7, 2}}) {
      ResizeTrial trial;
      const Value x = dequantize(trial.bytes({5, 4, shape[2]}), from);
      trial.output(quantize(resized(x, 0, shape[0], shape[1]), to));
      optimize(trial.graph);
      REQUIRE(trial.operators() == "Resample Resample");
      CHECK(trial.format_version() == 2);

      const std::vector<double> got = numbers_of(run_graph(*trial.graph, trial.inputs)[0]);
      double worst = 0;
      for (int64_t i = 0; i < shape.elements(); ++i) {
        const double byte = interpolated(trial.inputs[0], shape, i / shape[2] / shape[1],
                                         i / shape[2] % shape[1], i % shape[2]);
        const double exact =
            (byte - from.zero_point()) * from.scale() / to.scale() + to.zero_point();
        worst = std::max(worst, std::abs(got[i] - std::clamp(exact, 0.0, 255.0)));
      }
      CHECK(worst < 0.6);
    }
  }
}

TEST_CASE_FIXTURE(ResizeTrial, "a resize that fixed point cannot hold stays in float") {
  const Quantization from(0.05F, 100);
  const Value x = dequantize(bytes({5, 4, 3}), from);
  SUBCASE("cubic") { output(quantize(resized(x, 0, 9, 9, lower::Interpolation::Cubic), from)); }
  SUBCASE("to a much finer step") { output(quantize(resized(x, 0, 9, 9), {0.02F, 100})); }
  CHECK(error_of(optimize) == 0);
  CHECK(operators() == "Dequantize Resample Resample Quantize");
  CHECK(format_version() == 1);
}

TEST_CASE_FIXTURE(ResizeTrial, "static quantization keeps a resize between two layers in uint8") {
  output(convolve(resized(relu(convolve(input({1, 3, 6, 5}), 16)), 2, 12, 10), 4));
  CHECK(error_of_quantizing(true) < 0.02);
  CHECK(operators() == "Quantize Transpose Conv Resample Resample Conv Transpose");
}

TEST_CASE_FIXTURE(ResizeTrial, "a 1×1 convolution goes before an upsampling") {
  const Value fine = project(input({2, 3, 9, 8}), 5);
  output(fine + project(resized(convolve(input({2, 3, 4, 4}), 8), 2, 9, 8), 5));
  CHECK(error_of(optimize) < kRounding);
  const std::vector<const Node*> nodes = graph->nodes();
  CHECK(std::ranges::count(nodes, Op::Binary, &Node::op) == 0);
  const auto first = std::ranges::find(nodes, Op::Resample, &Node::op);
  REQUIRE(first != nodes.end());
  CHECK((*first)->inputs[0].shape() == Sizes{2, 4, 4, 5});
}

TEST_CASE_FIXTURE(ResizeTrial, "other convolutions stay after an upsampling") {
  const Value x = resized(convolve(input({1, 3, 4, 4}), 8), 2, 9, 8);
  SUBCASE("with an activation function") { output(relu(project(x, 5))); }
  SUBCASE("with a window") { output(convolve(x, 5)); }
  SUBCASE("with more channels") { output(project(x, 9)); }
  CHECK(error_of(optimize) < kRounding);
  CHECK(operators() == "Transpose Conv Resample Resample Conv Transpose");
}

TEST_CASE_FIXTURE(ResizeTrial, "a last transpose goes before an upsampling") {
  const auto logits = [&](int64_t classes) {
    return resized(convolve(input({2, 3, 4, 5}), classes), 2, 16, 15);
  };
  std::string expected;
  SUBCASE("of many channels, between its passes") {
    output(logits(7));
    expected = "Transpose Conv Resample Transpose Resample";
  }
  SUBCASE("of few channels, and through a function") {
    output(unary(UnaryFunction::Sigmoid, logits(2)));
    expected = "Transpose Conv Transpose Resample Resample Unary";
  }
  SUBCASE("for an argmax") {
    output(reduce(Reduction::ArgMax, logits(7), {1}, false));
    expected = "Transpose Conv Resample Transpose Resample Reduce";
  }
  CHECK(error_of(optimize) < kRounding);
  CHECK(error_of(move_transposes) == 0);
  CHECK(operators() == expected);
}

TEST_CASE_FIXTURE(ResizeTrial, "a transpose of uint8 goes before both passes of an upsampling") {
  const Quantization step(0.05F, 100);
  const Value x = resized(dequantize(bytes({4, 5, 7}), step), 0, 8, 20);
  output(transpose(quantize(x, step), {2, 0, 1}));
  optimize(graph);
  CHECK(error_of(move_transposes) == 0);
  CHECK(operators() == "Transpose Resample Resample");
}

TEST_CASE_FIXTURE(ResizeTrial, "an index among quantized values is found among their bytes") {
  // So few values have many ties, of which the first counts.
  const Value x = bytes({40, 21}, 9);
  for (const Reduction reduction : {Reduction::ArgMax, Reduction::ArgMin}) {
    output(reduce(reduction, dequantize(x, {0.1F, 4}), {1}, false));
    output(reduce(reduction, to_signed(x), {1}, false));
  }
  optimize(graph);
  CHECK(operators() == "Reduce Reduce");
  const Tensors got = run_graph(*graph, inputs);
  for (size_t row = 0; row < 40; ++row) {
    const std::span<const uint8_t> values = inputs[0].as<uint8_t>().subspan(row * 21, 21);
    for (size_t i = 0; i < 4; ++i) {
      const auto found =
          i < 2 ? std::ranges::max_element(values) : std::ranges::min_element(values);
      CHECK(got[i].as<int64_t>()[row] == found - values.begin());
    }
  }
}

TEST_CASE_FIXTURE(ResizeTrial, "a nearest-neighbour upsampling is requantized while it is small") {
  const Value x = dequantize(bytes({3, 4, 5}), {0.05F, 100});
  output(quantize(resized(x, 0, 6, 8, lower::Interpolation::Nearest), {0.07F, 90}));
  CHECK(error_of(optimize) == 0);
  CHECK(operators() == "Lookup Gather Gather");
}

}  // namespace
}  // namespace rt::test
