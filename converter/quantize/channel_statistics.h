#pragma once

#include <map>
#include <vector>

#include "converter/options.h"
#include "converter/samples/samples.h"

namespace rt::converter {

/// A summary of the values that one channel has taken.
class ChannelSummary {
 public:
  static constexpr int kPeakOrder = 8;

  void add(double x);

  double mean() const { return sum_ / count_; }
  double variance() const;
  /// The mean of order kPeakOrder of the magnitudes. It stands in for the largest, which would
  /// depend more on the luck of the samples.
  double peak() const;
  double share_nonzero() const { return nonzero_ / count_; }
  bool is_usable() const;

 private:
  double count_ = 0, nonzero_ = 0, sum_ = 0, squares_ = 0, powers_ = 0;
};

/// By the id of a value, for each index along its last axis.
using ChannelStatistics = std::map<size_t, std::vector<ChannelSummary>>;

/// Describes float values whose last axis has a fixed size, other than 0, from some of the samples.
/// A value that was never seen, or was not finite, gets no entry.
ChannelStatistics describe_channels(const Graph& graph, const std::vector<Value>& values,
                                    const Samples& samples, const Progress& progress);

}  // namespace rt::converter
