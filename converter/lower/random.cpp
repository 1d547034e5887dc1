#include "converter/lower/random.h"

#include <numbers>

#include "converter/error.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/selection.h"

namespace rt::converter::lower {
namespace {

/// Added to logits, it makes each class the greatest as often as their softmax says.
Value gumbel_noise(Graph& graph, const Sizes& shape) {
  return 0 - log(0 - log(random_uniform(graph, shape)));
}

}  // namespace

Value random_uniform(Graph& graph, const Sizes& shape) {
  if (!shape.valid()) fail("a tensor would have more than {} axes", kMaxRank);
  return graph.add({.op = Op::Random,
                    .attributes = {.axis = static_cast<int>(graph.value_count())},
                    .sizes = {shape.begin(), shape.end()}});
}

// The method of Box and Muller.
Value random_normal(Graph& graph, const Sizes& shape) {
  const Value radius = sqrt(log(random_uniform(graph, shape)) * -2);
  return radius * unary(UnaryFunction::Cos, random_uniform(graph, shape) * (2 * std::numbers::pi));
}

Value random_integers(Value low, Value high, const Sizes& shape) {
  // A float holds this many random bits.
  constexpr double kChoices = 0x1p23;
  const auto draw = [&](double choices) {
    return cast(random_uniform(low.graph(), shape) * choices, DType::Int64);
  };
  Value bits = draw(0x1p17);
  for (int i = 0; i < 2; ++i) {
    const Value more = draw(kChoices);
    bits = bits * kChoices + more;
  }
  low = cast(low, DType::Int64);
  return binary(BinaryFunction::Rem, bits, cast(high, DType::Int64) - low) + low;
}

Value bernoulli(Value probabilities) {
  return less(random_uniform(probabilities.graph(), probabilities.shape()), probabilities);
}

Value multinomial(Value logits, Size count, bool replacement) {
  if (!replacement) {
    return top_k(logits + gumbel_noise(logits.graph(), logits.shape()), count, -1, true).indices;
  }
  const Value rows = unsqueeze(logits, -2);
  Sizes shape = rows.shape();
  shape[shape.rank() - 2] = count;
  return reduce(Reduction::ArgMax, rows + gumbel_noise(logits.graph(), shape), {-1}, false);
}

}  // namespace rt::converter::lower
