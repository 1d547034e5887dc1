#include "converter/quantize/channel_statistics.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "converter/measure/runner.h"

namespace rt::converter {
namespace {

constexpr size_t kMostSamples = 32;

void measure(const Graph& graph, const Samples& samples, const Progress& progress, double work,
             size_t fewest, ChannelStatistics& statistics) {
  const auto watch = [&](Value value, const TensorView& tensor) {
    const auto entry = statistics.find(value.id());
    if (entry == statistics.end()) return;
    std::vector<ChannelSummary>& channels = entry->second;
    const std::span<const float> elements = tensor.as<float>();
    for (size_t row = 0; row < elements.size(); row += channels.size()) {
      for (size_t c = 0; c < channels.size(); ++c) channels[c].add(elements[row + c]);
    }
    for (ChannelSummary& channel : channels) channel.end_sample();
  };
  Runner runner(graph);
  size_t done = 0;
  size_t count = 0;
  samples.for_each([&](const Sample& sample) {
    if (done * count % samples.size() < count || done == 0) runner.run(sample, watch);
    if (done == 0) {
      const double affordable = std::min(work / (runner.work() + 1), double{kMostSamples});
      count = std::max(static_cast<size_t>(affordable), fewest);
    }
    progress("Measuring channels", ++done, samples.size());
  });
}

}  // namespace

void ChannelSummary::add(double x) {
  count_ += 1;
  nonzero_ += x != 0 ? 1 : 0;
  sum_ += x;
  squares_ += x * x;
  sample_peak_ = std::max(sample_peak_, std::abs(x));
}

void ChannelSummary::end_sample() {
  samples_ += 1;
  peak_ = std::max(peak_, sample_peak_);
  sum_of_peaks_ += std::exchange(sample_peak_, 0);
}

double ChannelSummary::variance() const {
  return std::max(squares_ / count_ - mean() * mean(), 0.0);
}

double ChannelSummary::regularity() const {
  return peak_ > 0 ? sum_of_peaks_ / (samples_ + 1) / peak_ : 0;
}

bool ChannelSummary::is_usable() const { return count_ > 0 && std::isfinite(squares_); }

ChannelStatistics describe_channels(const Graph& graph, const std::vector<Value>& values,
                                    const Samples& samples, const Progress& progress, double work,
                                    size_t fewest) {
  ChannelStatistics statistics;
  for (const Value x : values) statistics.try_emplace(x.id(), x.size(-1).value());
  if (!values.empty()) measure(graph, samples, progress, work, fewest, statistics);
  std::erase_if(statistics, [](const auto& entry) {
    return !std::ranges::all_of(entry.second, &ChannelSummary::is_usable);
  });
  return statistics;
}

}  // namespace rt::converter
