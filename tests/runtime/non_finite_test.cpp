// One NaN or infinity that meets any kind of quantizer fails the run, or gives NaN results.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "converter/ir/build.h"
#include "converter/lower/blocks.h"
#include "converter/writer/writer.h"
#include "kernels/kernel_set.h"
#include "runtime/core/ops/recurrent.h"
#include "tests/converter/support/run_graph.h"

namespace rt::test {
namespace {

using namespace converter;

enum class Outcome { Fails, GivesNan };

struct Quantizer {
  Value input(const Shape& given) {
    shape = given;
    return graph.add_input("x", {DType::Float32, Sizes(shape.begin(), shape.end())});
  }
  Value floats(const Shape& of) { return graph.constant(random_floats(random, of)); }
  Constant bytes(const Shape& of) { return {of, random.integers<int8_t>(of.elements(), -7, 7)}; }

  /// Spoils the first, a middle and the last element in turn, which fall to different loops.
  void verify(Value y, Outcome outcome) {
    graph.outputs = {{"y", y}};
    const std::vector<std::byte> file = write_model(graph);
    const Constant sound = random_floats(random, shape);
    for (const kernels::KernelSet& set : kernels::kernel_sets()) {
      for (const size_t threads : {1, 2}) {
        if (!set.supported()) continue;
        Loaded loaded(file, {.threads = threads, .isa = set.name});
        for (const float value : {NAN, INFINITY, -INFINITY}) {
          for (const int64_t place : {int64_t{0}, shape.elements() / 2, shape.elements() - 1}) {
            INFO(std::string(set.name), ", ", threads, " threads, ", value, " at ", place);
            Constant x(sound.view());
            x.as<float>()[place] = value;
            if (outcome == Outcome::Fails) {
              CHECK(refusal_of([&] {
                      loaded.run({x});
                    }).find("cannot quantize a NaN or an infinity") != std::string::npos);
            } else {
              CHECK(nans_in(loaded.run({x})[0]) == std::ssize(numbers_of(loaded.run({sound})[0])));
            }
            CHECK(nans_in(loaded.run({sound})[0]) == 0);
          }
        }
      }
    }
  }

  static ptrdiff_t nans_in(const Constant& y) {
    return std::ranges::count_if(numbers_of(y), [](double value) { return std::isnan(value); });
  }

  Graph graph;
  Random random;
  Shape shape;
  Attributes to_bytes = {.dtype = schema::DType::UInt8,
                         .quantization = {{1, 0}, {1, 0}, {0.1F, 100}}};
};

TEST_CASE_FIXTURE(Quantizer, "a fixed scale refuses what is not finite") {
  SUBCASE("Quantize") { verify(quantize(input({20'011}), {0.1F, 100}), Outcome::Fails); }
  SUBCASE("Quantize that divides") {
    verify(quantize(input({37}), {0.1F, 100}, true), Outcome::Fails);
  }
  SUBCASE("a float product that gives bytes, even through a clamp") {
    to_bytes.min = 0;
    to_bytes.max = 6;
    verify(graph.add({Op::Linear, {input({7, 9}), floats({83, 9})}, to_bytes}), Outcome::Fails);
  }
  SUBCASE("the same with an activation function") {
    to_bytes.unary = UnaryFunction::Neg;
    verify(graph.add({Op::Linear, {input({7, 9}), floats({5, 9})}, to_bytes}), Outcome::Fails);
  }
  SUBCASE("a depthwise convolution that gives bytes") {
    to_bytes.window = {3, 3};
    to_bytes.strides = to_bytes.dilations = {1, 1};
    verify(
        graph.add(
            {Op::DepthwiseConv, {input({1, 9, 9, 35}), floats({35, 9})}, to_bytes, {1, 1, 1, 1}}),
        Outcome::Fails);
  }
  SUBCASE("a float residual of an integer product") {
    const Value zeros = graph.constant(Constant(DType::UInt8, {7, 9}));
    verify(graph.add(
               {Op::Linear, {zeros, graph.constant(bytes({83, 9})), {}, input({7, 83})}, to_bytes}),
           Outcome::Fails);
  }
}

TEST_CASE_FIXTURE(Quantizer, "a measured scale passes it on as NaN") {
  SUBCASE("a short row") {
    verify(graph.add_node({Op::DynamicQuantize, {input({37})}})[1], Outcome::GivesNan);
  }
  SUBCASE("a row that threads share") {
    verify(graph.add_node({Op::DynamicQuantize, {input({20'011})}})[1], Outcome::GivesNan);
  }
  SUBCASE("the state of a recurrent layer") {
    Node layer = {Op::Recurrent,
                  {floats({2, 1, 19}), graph.constant(bytes({1, 19, 19})), {}, input({1, 19})},
                  {.strides = {1}}};
    layer.set_input(ops::recurrent::kScales, floats({19}));
    layer.set_input(ops::recurrent::kWeightSums, graph.constant(Constant(DType::Int32, {19})));
    verify(graph.add(layer), Outcome::GivesNan);
  }
  for (const int bits : {8, 4}) {
    SUBCASE(bits == 8 ? "blocks of 8 bits" : "blocks of 4 bits") {
      Node product = {Op::Linear, {input({1, 80}), floats({19, 80})}};
      const lower::BlockMatrix blocks(
          graph, {bytes({19, 80}), bits, 32, std::vector<float>(19 * 3, 0.5F)});
      verify(blocks.linear(product), Outcome::GivesNan);
    }
  }
}

TEST_CASE("a quantized division by zero fails") {
  Graph graph;
  const Value x = graph.add_input("x", {DType::UInt8, {2}});
  const Attributes divide = {.binary = BinaryFunction::Div,
                             .quantization = {{1, 5}, {1, 5}, {1, 0}}};
  graph.outputs = {{"y", graph.add({Op::Binary, {x, x}, divide})}};
  Loaded loaded(graph);
  const auto run = [&](uint8_t last) {
    return loaded.run({Constant({2}, std::vector<uint8_t>{9, last})});
  };
  CHECK(numbers_of(run(6)[0]) == std::vector<double>{1, 1});
  CHECK(refusal_of([&] { run(5); }).find("NaN") != std::string::npos);
}

}  // namespace
}  // namespace rt::test
