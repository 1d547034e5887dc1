// Exporters spell GELU in a dozen ways, one of them sixty operators long. Instead of knowing each,
// this pass runs a chain on probe points and sees whether it is a function that has a kernel.
#include <algorithm>
#include <cmath>

#include "converter/ir/build.h"
#include "converter/ir/traits.h"
#include "converter/passes/chain.h"
#include "converter/passes/passes.h"

namespace rt::converter {
namespace {

constexpr std::array kFunctions = {UnaryFunction::Gelu,    UnaryFunction::GeluTanh,
                                   UnaryFunction::Silu,    UnaryFunction::HardSwish,
                                   UnaryFunction::Sigmoid, UnaryFunction::Erf};

/// Dense where the functions bend, and far enough out to meet any clamp.
const Constant& probes() {
  static const Constant points = [] {
    std::vector<float> values;
    for (int i = -100; i <= 100; ++i) values.push_back(static_cast<float>(i) * 0.0773F);
    for (const float far : {12.0F, 30.0F, 200.0F, 1e4F, 1e9F}) {
      values.insert(values.end(), {far, -far});
    }
    return Constant({std::ssize(values)}, values);
  }();
  return points;
}

const Constant& at_probes(UnaryFunction function) {
  static const std::map<UnaryFunction, Constant> values = [] {
    std::map<UnaryFunction, Constant> all;
    Graph graph;
    for (const UnaryFunction each : kFunctions) {
      all.emplace(each, *unary(each, graph.constant(probes())).constant());
    }
    return all;
  }();
  return values.at(function);
}

bool agrees(const Constant& got, UnaryFunction function) {
  return std::ranges::equal(got.as<float>(), at_probes(function).as<float>(), [](float a, float b) {
    // An exact zero must stay one, or an epsilon that guards a logarithm would be lost.
    return std::abs(a - b) <= (b == 0 ? 1e-30F : 3e-6F * (1 + std::abs(b)));
  });
}

/// Whether the chain does something that probes could miss, or is no better as one node.
bool is_opaque(const Node* node) {
  return node->op == Op::Quantize || node->op == Op::Cast ||
         (node->op == Op::Binary && node->attributes.binary == BinaryFunction::Equal);
}

}  // namespace

Value fuse_activation(const Node& node, const Sweep& /*sweep*/) {
  Value fused;
  const auto recognise = [&](const ElementwiseChain& chain) {
    if (chain.nodes.size() < 2 || chain.source.dtype() != DType::Float32 ||
        std::ranges::any_of(chain.nodes, is_opaque)) {
      return false;
    }
    const Constant values = chain(probes());
    for (const UnaryFunction function : kFunctions) {
      const auto is_function = [&](const Node* n) { return n->attributes.unary == function; };
      if (std::ranges::none_of(chain.nodes, is_function) && agrees(values, function)) {
        fused = unary(function, chain.source);
        return true;
      }
    }
    return false;
  };
  if (node.outputs[0].dtype() == DType::Float32) find_chain(node.outputs[0], recognise);
  return fused;
}

}  // namespace rt::converter
