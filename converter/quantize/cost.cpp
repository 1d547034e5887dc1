#include "converter/quantize/cost.h"

namespace rt::converter {

uint64_t multiply_adds(const Node& node) {
  if (node.op == Op::Gather) return 0;
  return at_largest(node.outputs[0].shape().elements()) * at_largest(node.inputs[1].size(-1));
}

double estimated_time(const Node& node, const std::optional<Choice>& choice) {
  const auto work = static_cast<double>(multiply_adds(node));
  if (!choice) return work / 40;
  const auto inputs = static_cast<double>(at_largest(node.inputs[0].shape().elements()));
  const double rate = choice->headroom == 16 ? 115 : choice->headroom == 8 ? 90 : 65;
  return work / rate + (choice->precision == Precision::Static ? 0 : inputs / 4);
}

}  // namespace rt::converter
