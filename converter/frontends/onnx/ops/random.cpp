#include "converter/lower/random.h"
#include "converter/frontends/onnx/operators.h"

namespace rt::converter::onnx {
namespace {

/// The session has the seed, and every float type is computed in float32.
constexpr Inert kSeed = {"seed"};
constexpr Inert kSeedAndType = {"seed dtype"};

Sizes shape_given(const Call& call) {
  const Integers shape = call.integers("shape");
  return shape_from({shape.begin(), shape.end()});
}

Value uniform(const Call& call, const Sizes& shape) {
  const double low = call.real("low", 0);
  return lower::random_uniform(call.graph(), shape) * (call.real("high", 1) - low) + low;
}

Value normal(const Call& call, const Sizes& shape) {
  return lower::random_normal(call.graph(), shape) * call.real("scale", 1) + call.real("mean", 0);
}

Value bernoulli(const Call& call) {
  const Value x = call.input(0);
  return cast(lower::bernoulli(x),
              call.attribute("dtype") != nullptr ? call.dtype("dtype") : x.dtype());
}

Value multinomial(const Call& call) {
  return cast(lower::multinomial(call.input(0), call.integer("sample_size", 1)),
              call.attribute("dtype") != nullptr ? call.dtype("dtype") : DType::Int32);
}

Values dropout(const Call& call) {
  const Value x = call.input(0);
  const bool trains =
      call.optional_input(2) ? call.number(2, "training_mode") != 0 : !call.flag("is_test", true);
  const Value given = call.optional_input(1);
  const DType mask = call.opset() < 10 ? x.dtype() : DType::Bool;
  if (!trains || uniform_value(given) == 0) {
    if (call.output_count() == 1) return {x};
    return {x, expand(scalar(call.graph(), 1, mask), x.shape())};
  }
  const Value share = 1 - (given ? given : scalar(call.graph(), call.real("ratio", 0.5F)));
  const Value kept = lower::bernoulli(expand(share, x.shape()));
  return {x / share * cast(kept, x.dtype()), cast(kept, mask)};
}

}  // namespace

Operators random_operators() {
  using C = const Call&;
  return {
      {"Bernoulli", bernoulli, kSeed},
      {"Dropout", dropout, Inert{"ratio seed"}},
      {"Multinomial", multinomial, kSeed},
      {"RandomNormal", +[](C c) { return normal(c, shape_given(c)); }, kSeedAndType},
      {"RandomNormalLike", +[](C c) { return normal(c, c.input(0).shape()); }, kSeedAndType},
      {"RandomUniform", +[](C c) { return uniform(c, shape_given(c)); }, kSeedAndType},
      {"RandomUniformLike", +[](C c) { return uniform(c, c.input(0).shape()); }, kSeedAndType},
  };
}

}  // namespace rt::converter::onnx
