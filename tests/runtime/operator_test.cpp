#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <list>

#include "kernels/kernel_set.h"
#include "tests/runtime/ops/examples.h"
#include "tests/support/guarded.h"

namespace rt::test {
namespace {

bool has_operator(const Model& model, std::string_view type) {
  for (size_t i = 0; i < model.operator_count(); ++i) {
    if (model.operator_info(i).type == type) return true;
  }
  return false;
}

TEST_CASE("every operator of the schema has an example") {
  for (const Op op : schema::EnumValuesOp()) {
    INFO(std::string(schema::EnumNameOp(op)));
    CHECK(std::ranges::count(all_examples(), op, &Example::op) > 0);
  }
}

TEST_CASE("operators give what plain loops give, in the same bits on every kernel set") {
  for (const Example& example : all_examples()) {
    const std::string name = schema::EnumNameOp(example.op);
    INFO(name, ", example ", &example - all_examples().data());
    Loaded scalar(example.file, {.isa = "scalar"});
    REQUIRE(has_operator(scalar.model, name));
    const Tensors outputs = scalar.run(example.inputs);
    REQUIRE(outputs[0].dtype() == example.dtype);
    REQUIRE(outputs[0].shape() == example.shape);

    const std::vector<double> numbers = numbers_of(outputs[0]);
    size_t wrong = 0;
    for (size_t i = 0; i < numbers.size(); ++i) {
      wrong += std::abs(numbers[i] - example.expected[i]) <= example.tolerance ? 0 : 1;
    }
    CHECK(wrong == 0);

    for (const kernels::KernelSet& set : kernels::kernel_sets()) {
      if (!set.supported()) continue;
      Loaded other(example.file, {.threads = 2, .isa = set.name});
      CHECK(other.session.isa() == set.name);
      CHECK(identical(other.run(example.inputs), outputs));
    }
  }
}

TEST_CASE("operators stay inside bound buffers, and leave bound inputs alone") {
  constexpr std::byte kUntouched{0xA5};
  for (const Example& example : all_examples()) {
    INFO(std::string(schema::EnumNameOp(example.op)), ", example ",
         &example - all_examples().data());
    const Tensors expected = Loaded(example.file).run(example.inputs);
    // Alignment leaves up to 15 bytes between a tensor's end and the guard.
    const auto padded = [&](const Constant& tensor) {
      std::vector bytes(tensor.as<std::byte>().begin(), tensor.as<std::byte>().end());
      bytes.resize((bytes.size() + 15) / 16 * 16, kUntouched);
      return bytes;
    };
    Loaded loaded(example.file);
    std::list<Guarded<std::byte>> inputs;
    for (const Constant& input : example.inputs) {
      const std::byte* data = inputs.emplace_back(padded(input)).data();
      converter::check(
          loaded.session.bind_input(inputs.size() - 1, {input.dtype(), input.shape(), data}));
    }
    const Guarded<std::byte> output(std::vector(padded(expected[0]).size(), kUntouched));
    converter::check(loaded.session.bind_output(0, {output.data(), expected[0].view().bytes()}));
    converter::check(loaded.session.run());
    CHECK(output.values() == padded(expected[0]));
    CHECK(std::ranges::equal(inputs, example.inputs, {}, &Guarded<std::byte>::values, padded));
  }
}

}  // namespace
}  // namespace rt::test
