#include "converter/samples/hold_out.h"

#include <algorithm>

namespace rt::converter {
namespace {

constexpr size_t kFewestToSplit = 8;
constexpr size_t kMostSamples = 64;
constexpr size_t kStretches = 8;
constexpr size_t kLongestStretch = 256;

class Remainder final : public Samples {
 public:
  Remainder(const Samples& all, std::vector<bool> taken) : all_(all), taken_(std::move(taken)) {}

  size_t size() const override { return std::ranges::count(taken_, false); }
  void for_each(const std::function<void(const Sample&)>& visit) const override {
    size_t index = 0;
    all_.for_each([&](const Sample& sample) {
      if (!taken_.at(index++)) visit(sample);
    });
  }

 private:
  const Samples& all_;
  std::vector<bool> taken_;
};

std::vector<bool> choose(size_t count, bool sequence, size_t period) {
  std::vector<bool> taken(count);
  if (count < kFewestToSplit) return taken;
  const size_t stretches = std::min(count / period, sequence ? kStretches : kMostSamples);
  const size_t length = sequence ? std::min(count / period / stretches, kLongestStretch) : 1;
  for (size_t i = 0; i < stretches; ++i) {
    // The place within each equal part keeps moving, so as to meet no period of the data.
    const size_t start = count * i / stretches;
    const size_t slack = count * (i + 1) / stretches - start - length;
    const size_t first = start + ((i + 1) * 2654435761U >> 16) % (slack + 1);
    for (size_t j = first; j < first + length; ++j) taken[j] = true;
  }
  return taken;
}

}  // namespace

Split hold_out(const Samples& samples, bool sequence, size_t period) {
  const std::vector<bool> taken = choose(samples.size(), sequence, period);
  Split split = {.calibration = std::make_unique<Remainder>(samples, taken)};
  split.held_out = split.calibration->size() < samples.size();
  size_t index = 0;
  samples.for_each([&](const Sample& sample) {
    if (taken.at(index++) || !split.held_out) split.trials.push_back(sample);
  });
  return split;
}

}  // namespace rt::converter
