#include "converter/samples/check_samples.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "converter/ir/evaluate.h"
#include "converter/samples/input_roles.h"
#include "converter/warning.h"

namespace rt::converter {
namespace {

constexpr size_t kFewestSamples = 16;

/// What the samples hold for one input.
struct Seen {
  float min = std::numeric_limits<float>::infinity();
  float max = -std::numeric_limits<float>::infinity();
  size_t samples_not_finite = 0;
  size_t most_elements = 0;

  void add(const Constant& tensor, bool may_be_infinite) {
    const Constant floats = converted(tensor, DType::Float32);
    bool sound = true;
    for (const float value : floats.as<float>()) {
      if (std::isnan(value) || (std::isinf(value) && !may_be_infinite)) sound = false;
      if (!std::isfinite(value)) continue;
      min = std::min(min, value);
      max = std::max(max, value);
    }
    if (!sound) ++samples_not_finite;
    most_elements = std::max(most_elements, tensor.elements());
  }
};

bool same(const Constant& a, const Constant& b) {
  return std::ranges::equal(a.as<std::byte>(), b.as<std::byte>());
}

}  // namespace

std::vector<std::optional<std::pair<float, float>>> check_samples(const Samples& samples,
                                                                  const Graph& graph) {
  std::vector<Seen> seen(graph.inputs.size());
  Sample first;
  bool all_same = true;
  samples.for_each([&](const Sample& sample) {
    if (first.empty()) first = sample;
    all_same = all_same && std::ranges::equal(first, sample, same);
    // A mask is often all ones, or holds infinities, and rightly so.
    for (size_t i = 0; i < seen.size(); ++i) seen[i].add(sample[i], is_mask(graph.inputs[i]));
  });

  bool constant = false;
  std::vector<std::optional<std::pair<float, float>>> ranges(seen.size());
  for (size_t i = 0; i < seen.size(); ++i) {
    const Port& input = graph.inputs[i];
    if (seen[i].samples_not_finite > 0) {
      warn("input '{}' is not finite (NaN or infinity) in {} of {} calibration samples", input.name,
           seen[i].samples_not_finite, samples.size());
    }
    if (is_float(input.value.dtype()) && !is_mask(input) && seen[i].min <= seen[i].max) {
      ranges[i] = {seen[i].min, seen[i].max};
    }
    // A setting such as a rate, and integers such as token types, may well never change.
    const bool signal = is_float(input.value.dtype()) || input.value.dtype() == DType::UInt8;
    if (signal && !is_mask(input) && seen[i].most_elements > 4 && seen[i].min == seen[i].max) {
      warn("input '{}' is constant: all its calibration data is {}; use real inputs", input.name,
           seen[i].min);
      constant = true;
    }
  }
  if (all_same && !constant && samples.size() > 1) {
    warn("the calibration data is constant: all {} samples are the same; use varied inputs",
         samples.size());
  }
  if (samples.size() < kFewestSamples) {
    warn("too few calibration samples ({}) to show the range of real inputs; give at least {}",
         samples.size(), kFewestSamples);
  }
  return ranges;
}

}  // namespace rt::converter
