#pragma once

#include <map>
#include <vector>

#include "converter/options.h"
#include "converter/samples/samples.h"

namespace rt::converter {

/// A summary of the values that one channel has taken.
class ChannelSummary {
 public:
  void add(double x);
  /// Call it after the values of each sample.
  void end_sample();

  double mean() const { return sum_ / count_; }
  double mean_square() const { return squares_ / count_; }
  double variance() const;
  /// The greatest magnitude.
  double peak() const { return peak_; }
  /// Near 1 if every one of many samples comes close to the peak, and near 0 if few do.
  double regularity() const;
  double share_nonzero() const { return nonzero_ / count_; }
  bool is_usable() const;

 private:
  double count_ = 0, nonzero_ = 0, sum_ = 0, squares_ = 0;
  double samples_ = 0, peak_ = 0, sample_peak_ = 0, sum_of_peaks_ = 0;
};

/// By the id of a value, for each index along its last axis.
using ChannelStatistics = std::map<size_t, std::vector<ChannelSummary>>;

/// Describes float values whose last axis has a fixed size, other than 0, from some of the samples.
/// It takes up to 32 as `work` allows, which is counted as in Runner::work(), but no fewer than
/// `fewest`. A value that was never seen, or was not finite, gets no entry.
ChannelStatistics describe_channels(const Graph& graph, const std::vector<Value>& values,
                                    const Samples& samples, const Progress& progress,
                                    double work = 1.5e11, size_t fewest = 8);

}  // namespace rt::converter
