#include "converter/lower/random.h"
#include "converter/frontends/tflite/operators.h"

namespace rt::converter::tflite {
namespace {

/// Their options hold only seeds, and the session has its own.
constexpr Inert kSeeds = {"*"};

template <Value (*kDraw)(Graph&, const Sizes&)>
Value draw(const Call& call) {
  return kDraw(call.graph(), shape_from(call.sizes(0)));
}

Value multinomial(const Call& call) {
  return cast(lower::multinomial(call.input(0), call.sizes(1, 1)[0]),
              declared_type(call.output()).dtype);
}

}  // namespace

Operators random_operators() {
  return {
      {"MULTINOMIAL", multinomial, 1, kSeeds},
      {"RANDOM_STANDARD_NORMAL", draw<lower::random_normal>, 1, kSeeds},
      {"RANDOM_UNIFORM", draw<lower::random_uniform>, 1, kSeeds},
  };
}

}  // namespace rt::converter::tflite
