#include "tests/converter/random/tolerance.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace rt::test {
namespace {

/// A tie tips in half of the runs, so one that never does is as good as impossible.
constexpr int kNoisyRuns = 32;
/// Rounding may happen to line up better than any of the noisy runs.
constexpr double kMargin = 2;

class Shaker final : public Observer {
 public:
  Shaker(const Model& model, Noise noise) : model_(model), noise_(noise) {}

  void shake(const TensorView& tensor, float largest = 0) {
    if (tensor.dtype != DType::Float32) return;
    const std::span values(const_cast<float*>(tensor.as<float>().data()), tensor.elements());
    for (const float x : values) {
      largest = std::isfinite(x) ? std::max(largest, std::abs(x)) : largest;
    }
    for (float& x : values) {
      x *= 1 + noise_.of_element * random_.real();
      x += noise_.of_largest * largest * random_.real();
    }
  }

  void after(const OperatorEvent& event) override {
    // The result of a Reshape may be the very bytes of its input.
    if (model_.operator_info(event.index).type == "Reshape") return;
    // A product's sums are about 1 in these graphs, even where a bias or a residual cancels them.
    shake(event.output, event.multiply_adds > 0 ? 1 : 0);
  }

 private:
  const Model& model_;
  Noise noise_;
  Random random_;
};

/// Euclidean. It is infinite unless the two have their infinities and NaNs in the same places.
double distance(const Constant& a, const Constant& b) {
  const std::vector<double> x = numbers_of(a);
  const std::vector<double> y = numbers_of(b);
  double squares = 0;
  for (size_t i = 0; i < x.size(); ++i) {
    if (x[i] != y[i] && !(std::isnan(x[i]) && std::isnan(y[i]))) {
      squares += std::pow(x[i] - y[i], 2);
    }
  }
  return std::isnan(squares) ? INFINITY : std::sqrt(squares);
}

}  // namespace

std::string find_excess_error(Loaded& original, const Tensors& inputs, const Tensors& outputs,
                              Noise noise) {
  original.session.reset_state();
  const Tensors expected = original.run(inputs);
  std::vector<double> errors;
  for (size_t i = 0; i < expected.size(); ++i) {
    if (outputs[i].dtype() != expected[i].dtype() || outputs[i].shape() != expected[i].shape()) {
      return fmt::format("output {} has another type or shape", i);
    }
    errors.push_back(distance(outputs[i], expected[i]));
  }

  Shaker shaker(original.model, noise);
  std::vector<double> allowed(errors.size());
  for (int run = 0;; ++run) {
    size_t i = 0;
    while (i < errors.size() && errors[i] <= allowed[i]) ++i;
    if (i == errors.size()) return {};
    if (run == kNoisyRuns) {
      return fmt::format("output {} is off by {:g}, and noise explains {:g}", i, errors[i],
                         allowed[i]);
    }
    for (i = 0; i < inputs.size(); ++i) {
      const Constant shaken(inputs[i].view());
      shaker.shake(shaken.view());
      converter::check(original.session.set_input(i, shaken.view()));
    }
    original.session.reset_state();
    // Noise that brings a NaN to a Quantize explains any error, as it does at an output.
    if (!original.session.run(&shaker).ok()) return {};
    for (i = 0; i < errors.size(); ++i) {
      const double moved = distance(Constant(original.session.output(i)), expected[i]);
      allowed[i] = std::max(allowed[i], kMargin * moved);
    }
  }
}

}  // namespace rt::test
