#include "converter/frontends/onnx/operators.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/indexing.h"
#include "converter/lower/shapes.h"

namespace rt::converter::onnx {
namespace {

Value negative_log_likelihood(const Call& call, Value log_probabilities) {
  Value labels = cast(call.input(1), DType::Int64);
  Value counts = expand(scalar(call.graph(), 1, DType::Bool), labels.shape());
  if (call.attribute("ignore_index") != nullptr) {
    const Value ignored = size_scalar(call.graph(), call.integer("ignore_index"));
    counts = lower::logical_not(lower::equal(labels, ignored));
    labels = select(counts, labels, scalar_like(labels, 0));
  }
  Value weights = cast(counts, DType::Float32);
  if (const Value of_class = call.optional_input(2)) {
    weights = weights * gather(of_class, labels, 0);
  }
  const Value picked =
      squeeze(lower::gather_elements(log_probabilities, unsqueeze(labels, 1), 1), 1);
  const Value losses = select(counts, 0 - picked * weights, scalar_like(picked, 0));

  enum Summary : size_t { Mean, Sum, None };
  const size_t summary = call.choice("reduction", {"mean", "sum", "none"});
  if (summary == None) return losses;
  const auto total = [](Value x) {
    return reduce(Reduction::Sum, x, lower::axes_between(0, x.rank()), false);
  };
  return summary == Sum ? total(losses) : total(losses) / total(weights);
}

Values cross_entropy(const Call& call) {
  const Value log_probabilities = softmax(call.input(0), 1, true);
  return {negative_log_likelihood(call, log_probabilities), log_probabilities};
}

}  // namespace

Operators loss_operators() {
  return {
      {"NegativeLogLikelihoodLoss",
       [](const Call& call) { return negative_log_likelihood(call, call.input(0)); }},
      {"SoftmaxCrossEntropyLoss", cross_entropy},
  };
}

}  // namespace rt::converter::onnx
