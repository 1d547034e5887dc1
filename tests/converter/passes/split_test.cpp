#include "converter/quantize/shared_ranges.h"
#include "tests/converter/passes/trial.h"

namespace rt::test {
namespace {

constexpr double kRounding = 1e-5;

TEST_CASE_FIXTURE(Trial, "the halves of a split are concatenated as the tensor that they were") {
  const Value x = input({3, 8});
  const Value first = slice(x, 1, 0, 4);
  const Value second = slice(x, 1, 4, 4);
  std::string expected = "Slice Slice Concat";
  SUBCASE("in order") {
    output(concat({first, second, input({3, 2})}, 1));
    expected = "Concat";
  }
  SUBCASE("but not when swapped") { output(concat({second, first}, 1)); }
  SUBCASE("nor along another axis") { output(concat({first, second}, 0)); }
  SUBCASE("nor with a gap") { output(concat({first, slice(x, 1, 5, 3)}, 1)); }
  CHECK(error_of(optimize) == 0);
  CHECK(operators() == expected);
}

TEST_CASE_FIXTURE(Trial, "a slice of a concatenation takes whole parts directly") {
  const Value joined = concat({input({4, 2}), input({4, 3}), input({4, 1})}, 1);
  std::string expected = "Concat Slice";
  SUBCASE("two parts") {
    output(slice(joined, 1, 2, 4));
    expected = "Concat";
  }
  SUBCASE("but no piece of one") { output(slice(joined, 1, 2, 2)); }
  SUBCASE("nor backward") { output(slice(joined, 1, 2, 3, -1)); }
  SUBCASE("nor of an axis that only has the same size") {
    output(slice(reshape(joined, {6, 4}), 0, 2, 3));
  }
  CHECK(error_of(optimize) == 0);
  CHECK(operators() == expected);
}

TEST_CASE_FIXTURE(Trial, "a detector's boxes and scores are never joined, only to be split") {
  std::vector<Value> levels;
  for (const int64_t side : {4, 2}) {
    const Value x = input({1, 3, side, side});
    levels.push_back(reshape(concat({convolve(x, 8), convolve(x, 5)}, 1), {1, 13, side * side}));
  }
  const Value all = concat(levels, 2);
  const Value bins = transpose(reshape(slice(all, 1, 0, 8), {1, 2, 4, 20}), {0, 2, 1, 3});
  output(lower::convolution(softmax(bins, 1), weights({1, 4, 1, 1}), {}, lower::Window(2), 1));
  output(unary(UnaryFunction::Sigmoid, slice(all, 1, 8, 5)));
  CHECK(error_of(optimize) < kRounding);
  const std::vector<const Node*> nodes = graph->nodes();
  CHECK(std::ranges::count(nodes, Op::Concat, &Node::op) == 2);
  CHECK(std::ranges::count(nodes, Op::Slice, &Node::op) == 0);
  CHECK(std::ranges::count(nodes, Op::Unary, &Node::op) == 0);
  CHECK(operators().find("Softmax Conv") != std::string::npos);
}

TEST_CASE_FIXTURE(Trial, "a tensor with other readers joins a concatenation without a table") {
  const Value x = relu(convolve(input({1, 3, 8, 8}), 8));
  const Value second = slice(x, 1, 4, 4);
  const Value inner = relu(convolve(second, 4) * 0.3);
  output(convolve(concat({slice(x, 1, 0, 4), second, inner}, 1), 4));
  CHECK(error_of_quantizing(true) < 0.02);
  CHECK(operators() == "Quantize Transpose Conv Slice Conv Concat Conv Transpose");
}

TEST_CASE_FIXTURE(Trial,
                  "a shared range covers its tensors, but leaves out one that is much finer") {
  const Value wide = input({4});
  const std::array parts = {wide + 1, wide + 2, wide + 3};
  const Value joined = concat({parts[0], parts[1], parts[2]}, 0);
  output(joined);
  const Ranges own = {{parts[0].id(), {0.1F, 55}},
                      {parts[1].id(), {0.09F, 0}},
                      {parts[2].id(), {0.07F, 0}},
                      {joined.id(), {0.1F, 4}}};
  std::vector<bool> in_bytes(graph->value_count());
  for (const auto& entry : own) in_bytes[entry.first] = true;
  const Ranges shared = share_ranges(*graph, in_bytes, own);
  // From -5.5 to 25.1.
  CHECK(shared.at(joined.id()).scale() == doctest::Approx(0.12));
  CHECK(shared.at(joined.id()).zero_point() == 46);
  CHECK(shared.at(parts[0].id()) == shared.at(joined.id()));
  CHECK(shared.at(parts[1].id()) == shared.at(joined.id()));
  CHECK(shared.at(parts[2].id()) == own.at(parts[2].id()));
}

TEST_CASE("channels of any width are concatenated byte for byte") {
  for (const int64_t width : {3, 4, 5, 8, 11, 16, 17}) {
    Trial trial;
    trial.output(concat({trial.input({70, width}), trial.input({70, 1})}, 1));
    const std::vector<double> part = numbers_of(trial.inputs[0]);
    const std::vector<double> last = numbers_of(trial.inputs[1]);
    std::vector<double> expected;
    for (int64_t row = 0; row < 70; ++row) {
      expected.insert(expected.end(), part.begin() + row * width, part.begin() + (row + 1) * width);
      expected.push_back(last[row]);
    }
    CHECK(numbers_of(run_graph(*trial.graph, trial.inputs)[0]) == expected);
  }
}

}  // namespace
}  // namespace rt::test
