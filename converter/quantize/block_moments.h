// Statistics of the inputs of layers whose weights have a scale for each block.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "converter/quantize/plan.h"
#include "converter/samples/samples.h"

namespace rt::converter {

/// What the rows of K inputs that meet a matrix were like. Unlike Moments these are not centered,
/// since such layers seldom have a bias that could take the error of the mean.
struct BlockMoments {
  /// Columns that make up for one another's errors.
  struct Group {
    /// In activation order: those with the largest inputs come first.
    std::vector<uint32_t> columns;
    /// As in Moments, for the columns in that order.
    std::vector<float> feedback;
  };
  /// They share out the K columns. There is just one, unless memory would be short.
  std::vector<Group> groups;
  /// [K]: what a squared error in each column costs, up to 1.
  std::vector<float> importance;
};

/// Matrices that meet the same rows share their entry.
using MomentsByWeights = std::map<const Constant*, std::shared_ptr<const BlockMoments>>;

/// Runs the float graph, and shows its values to the watcher.
using Runs = std::function<void(const Runner::Watch& watch)>;

/// Measures the inputs of the matrices that the plan has in blocks, on up to `rows_per_run` rows of
/// each run. A matrix that is also a table of embeddings gets no entry, nor does one whose inputs
/// were all zero or not all finite. Without any such layer, `runs` is not called.
MomentsByWeights measure_block_inputs(const Graph& graph, const Plan& plan, size_t rows_per_run,
                                      const Runs& runs);

/// The same on calibration data.
MomentsByWeights measure_block_inputs(const Graph& graph, const Plan& plan, const Samples& samples,
                                      const Progress& progress);

}  // namespace rt::converter
