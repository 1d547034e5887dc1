// Inputs that were never set or are in the wrong units, and memory that was never written.
#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "converter/ir/build.h"
#include "converter/ir/evaluate.h"
#include "converter/writer/writer.h"
#include "tests/converter/support/run_graph.h"

namespace rt::test {
namespace {

using namespace converter;
using Floats = std::vector<float>;

constexpr std::byte kJunk{0x42};

/// A session of "y" = 2 * "x", for float32 [n] with n up to `most`, in memory full of junk.
struct InJunk {
  explicit InJunk(int64_t most = 8) : file(doubler(most)) {}

  static std::vector<std::byte> doubler(int64_t most) {
    Graph graph;
    const Size n = graph.algebra()->add_dimension("n", {1, most});
    graph.outputs = {{"y", graph.add_input("x", {DType::Float32, {n}}) * 2}};
    return write_model(graph);
  }
  std::vector<double> run() {
    check(session.run());
    return numbers_of(Constant(session.output(0)));
  }

  std::vector<std::byte> file;
  Model model = unwrap(Model::view(file));
  std::vector<std::byte> memory = std::vector(unwrap(Session::memory_bytes(model)), kJunk);
  Session session = unwrap(Session::create(model, {.memory = memory}));
};

TEST_CASE("a session that need not keep its inputs is smaller, and asks for them again") {
  // The largest step comes after the last use of the input.
  Graph graph;
  const Value x = graph.add_input("x", {DType::Float32, {256}});
  const Value twice = concat({x, x}, 0);
  graph.outputs = {{"y", concat({twice, twice}, 0)}};
  Loaded loaded(graph, {.keep_inputs = false});
  Session& session = loaded.session;
  CHECK(unwrap(Session::memory_bytes(loaded.model)) -
            unwrap(Session::memory_bytes(loaded.model, {.keep_inputs = false})) ==
        256 * sizeof(float));

  alignas(16) float input[256];
  std::iota(input, input + 256, 0.0F);
  const TensorView view = {DType::Float32, {256}, input};
  const auto repeats_input = [&] {
    check(session.run());
    const float* y = session.output(0).as<float>().data();
    return std::ranges::all_of(std::array{0, 256, 512, 768}, [&](int first) {
      return std::equal(input, input + 256, y + first);
    });
  };
  check(session.set_input(0, view));
  CHECK(repeats_input());
  CHECK(refusal_of([&] { check(session.run()); }) ==
        "input 'x' is not kept; set it before each run");
  CHECK(std::ranges::count(unwrap(session.resize_input(0, {256})), std::byte{0}) == 1024);
  check(session.bind_input(0, view));
  CHECK(repeats_input());
  CHECK(repeats_input());
}

TEST_CASE("a run needs every input to have been set, filled or bound") {
  Graph graph;
  const Value a = graph.add_input("a", {DType::Float32, {1}});
  const Value b = graph.add_input("b", {DType::Float32, {1}});
  graph.outputs = {{"sum", a + b + graph.add_input("c", {DType::Float32, {1}})}};
  Loaded loaded(graph);
  Session& session = loaded.session;
  const auto refusal = [&] { return refusal_of([&] { check(session.run()); }); };
  alignas(16) const float two = 2;

  CHECK(!session.set_input("a", {DType::Float32, {2}, &two}).ok());
  CHECK(refusal() == "input 'a' was never set; set it before a run");
  check(session.set_input("a", {DType::Float32, {1}, &two}));
  CHECK(refusal().starts_with("input 'b' was never set"));
  check(session.bind_input(1, {DType::Float32, {1}, &two}));
  CHECK(refusal().starts_with("input 'c' was never set"));
  unwrap(session.resize_input(2, {1}));
  CHECK(refusal() == "");
  CHECK(session.output(0).as<float>()[0] == 4);
}

TEST_CASE_FIXTURE(InJunk, "bytes of an input that the caller has not written are zeros") {
  alignas(16) const float values[] = {1, 2, 3, 4, 5, 6, 7, 8};
  unwrap(session.resize_input(0, {2}));
  CHECK(run() == std::vector<double>{0, 0});
  check(session.set_input(0, {DType::Float32, {3}, values}));
  unwrap(session.resize_input(0, {5}));
  CHECK(run() == std::vector<double>{2, 4, 6, 0, 0});
  check(session.bind_input(0, {DType::Float32, {8}, values}));
  unwrap(session.resize_input(0, {8}));
  CHECK(run() == std::vector<double>(8));
}

TEST_CASE_FIXTURE(InJunk, "an output is empty until a run has computed it where it lies") {
  CHECK(session.output(0).elements() == 0);
  CHECK(unwrap(session.find_output("y")).elements() == 0);
  set_zeros(session);
  alignas(16) std::byte buffer[32];
  check(session.bind_output(0, buffer));
  CHECK(run().size() == 8);
  check(session.bind_output(0, {}));
  CHECK(session.output(0).elements() == 0);
  CHECK(run().size() == 8);
  session.cancel();
  CHECK(!session.run().ok());
  CHECK(session.output(0).elements() == 0);
}

TEST_CASE("a small input touches little memory, however wide its bounds") {
  InJunk wide(1'000'000);
  unwrap(wide.session.resize_input(0, {10}));
  CHECK(wide.run().size() == 10);
  CHECK(wide.memory.size() > 8'000'000);
  CHECK(wide.memory.size() - std::ranges::count(wide.memory, kJunk) < 4096);
}

/// What a run says to a frame that repeats `pattern`, if calibration saw `low` to `high`.
std::string verdict(float low, float high, const Floats& pattern,
                    const SessionOptions& options = {}, int64_t elements = 75) {
  Graph graph;
  graph.outputs = {{"y", graph.add_input("x", {DType::Float32, {elements}}) * 2}};
  graph.inputs[0].calibrated_range = {low, high};
  Floats frame(elements);
  for (size_t i = 0; i < frame.size(); ++i) frame[i] = pattern[i % pattern.size()];
  return refusal_of([&] { run_graph(graph, {Constant({elements}, frame)}, options); });
}

TEST_CASE("an input in the wrong units is refused, with both ranges") {
  const Floats pixels = {0, 17, 255};
  CHECK(verdict(-2.1179F, 2.64F, pixels) ==
        "input 'x' has values from 0 to 255, but calibration saw -2.118 to 2.64; scale and "
        "normalize it as the calibration data was, or calibrate on data like it");
  CHECK(verdict(-2.1179F, 2.64F, pixels, {.check_ranges = false}) == "");
  CHECK(verdict(0, 1, pixels) != "");
  CHECK(verdict(-1, 1, {3, 40}) != "");            // A dim photo.
  CHECK(verdict(0, 1, {255}) != "");               // White.
  CHECK(verdict(-0.6F, 0.6F, {-900, 800}) != "");  // Sound as 16-bit samples.
  CHECK(verdict(280, 310, {18, 24}) != "");        // Celsius for kelvins.
  CHECK(verdict(280, 310, {18, 0}) != "");
  CHECK(verdict(-1, 1, {NAN, INFINITY, -50, 1}).find("from -50 to 1,") != std::string::npos);
  CHECK(verdict(0, 0.001F, {1}, {}, 1) != "");
  for (const size_t place : {0, 31, 74}) {
    Floats frame(75);
    frame[place] = -9.5F;
    CHECK(verdict(-1, 1, frame) != "");
  }
}

TEST_CASE("the range is checked for every type of float") {
  for (const DType dtype : {DType::Float16, DType::BFloat16, DType::Float64}) {
    Graph graph;
    graph.outputs = {{"y", cast(graph.add_input("x", {dtype, {2}}), DType::Float32)}};
    graph.inputs[0].calibrated_range = {-1, 1};
    const auto refusal = [&](float last) {
      return refusal_of([&] { run_graph(graph, {converted({{2}, Floats{-0.5F, last}}, dtype)}); });
    };
    CHECK(refusal(2) == "");
    CHECK(refusal(255).find("from -0.5 to 255,") != std::string::npos);
  }
}

TEST_CASE("an input that is only unusual runs") {
  CHECK(verdict(-1, 1, {-9, 9}) == "");
  CHECK(verdict(1000, 1001, {900, 1100}) == "");
  CHECK(verdict(1000, 1020, {1010, 0}) == "");  // Padding.
  CHECK(verdict(0, 1, {0, -INFINITY}) == "");   // A mask.
  CHECK(verdict(0, 0, {0, -10000}) == "");
}

TEST_CASE("black, white and silence run, however little calibration saw") {
  const Floats black = {-2.1179F, -2.0357F, -1.8044F}, white = {2.2489F, 2.4286F, 2.64F};
  for (const auto& [low, high] :
       {std::pair(-2.1179F, 2.64F), {-2.1F, -1.8F}, {-0.1F, 0.1F}, {2.2F, 2.6F}}) {
    CHECK(verdict(low, high, black) == "");
    CHECK(verdict(low, high, white) == "");
  }
  for (const float scale : {1.0F, 255.0F}) {
    for (const auto& [low, high] : {std::pair(0.0F, 0.04F), {0.45F, 0.5F}, {0.95F, 1.0F}}) {
      CHECK(verdict(low * scale, high * scale, {0}) == "");
      CHECK(verdict(low * scale, high * scale, {scale}) == "");
    }
  }
  CHECK(verdict(-1e-4F, 1e-4F, {0}) == "");
  CHECK(verdict(-1020, -1000, {0}) == "");
}

TEST_CASE("a message gives a float to four digits") {
  for (const auto& [number, text] : {std::pair(0.0F, "0"),
                                     {-2.1179F, "-2.118"},
                                     {255.0F, "255"},
                                     {0.05F, "0.05"},
                                     {0.001234F, "0.001234"},
                                     {9999.9F, "10000"},
                                     {32767.0F, "32770"},
                                     {1e-9F, "1e-9"},
                                     {-3.4028e38F, "-3.403e38"},
                                     {-INFINITY, "-infinity"},
                                     {NAN, "NaN"}}) {
    CHECK(std::string(error(Code::InvalidArgument, "{}", {number}).message()) == text);
  }
}

}  // namespace
}  // namespace rt::test
