#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "kernels/kernel_set.h"
#include "tests/runtime/ops/examples.h"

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

}  // namespace
}  // namespace rt::test
