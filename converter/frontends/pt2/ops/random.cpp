#include "converter/lower/random.h"
#include "converter/frontends/pt2/operators.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/selection.h"
#include "converter/lower/shapes.h"

namespace rt::converter::pt2 {
namespace {

/// Some overloads take a size, and others the shape of a tensor.
Sizes shape_of(const Call& call) {
  return call.has("size") ? shape_from(call.sizes("size")) : call.self().shape();
}

Value uniform(const Call& call) {
  const Value low = call.operand("from", 0);
  return lower::random_uniform(call.graph(), shape_of(call)) * (call.operand("to", 1) - low) + low;
}

Value normal(const Call& call) {
  const Value mean = call.operand("mean", 0);
  const Value deviation = call.operand("std", 1);
  const Sizes shape = lower::broadcast_shape(shape_of(call), deviation.shape());
  return lower::random_normal(call.graph(), shape) * deviation + mean;
}

Value integers(const Call& call) {
  const Value low = call.has("low") ? call.tensor("low") : size_scalar(call.graph(), 0);
  return lower::random_integers(low, call.tensor("high"), shape_of(call));
}

Value bernoulli(const Call& call) {
  const Value x = call.self();
  return lower::bernoulli(call.has("p") ? expand(cast(call.tensor("p"), DType::Float32), x.shape())
                                        : cast(x, DType::Float32));
}

Value exponential(const Call& call) {
  return lower::log(lower::random_uniform(call.graph(), shape_of(call))) / -call.number("lambd", 1);
}

Value multinomial(const Call& call) {
  return lower::multinomial(lower::log(call.self()), call.size("num_samples"),
                            call.flag("replacement"));
}

Value permutation(const Call& call) {
  const Size count = call.size("n");
  return lower::top_k(lower::random_uniform(call.graph(), {count}), count, 0, true).indices;
}

}  // namespace

Operators random_operators() {
  return {
      {"rand rand_like uniform", uniform},
      {"randn randn_like normal normal_functional", normal},
      {"randint randint_like", integers},
      {"randperm", permutation},
      {"bernoulli", bernoulli},
      {"exponential", exponential},
      {"multinomial", multinomial},
  };
}

}  // namespace rt::converter::pt2
