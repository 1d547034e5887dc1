#pragma once

#include <map>

#include "converter/options.h"
#include "converter/passes/integer_product.h"
#include "converter/quantize/calibrate.h"
#include "converter/quantize/moments.h"

namespace rt::converter {

enum class Precision {
  /// The input's scale is fixed by calibration.
  Static,
  /// The input's scales are measured in each run.
  Dynamic,
  /// For a table of embeddings: the rows are stored in int8, and come out as float.
  Stored,
  /// A BlockLinear, or for a table that shares its weights with one, an Embedding.
  Blocks,
};

struct Choice {
  Precision precision = Precision::Dynamic;
  /// As schema/graph.fbs defines it. More is faster, and leaves the weights fewer bits.
  int headroom = 16;
  /// For Blocks.
  int bits = 8;
  int block = 64;

  friend bool operator==(const Choice&, const Choice&) = default;
};

/// The nodes of one graph whose weights become int8. All others stay as they are.
using Plan = std::map<const Node*, Choice>;

/// Why nodes that have weights are not in a plan, each as a phrase.
using Reasons = std::map<const Node*, std::string>;

/// The matrix of a product or a recurrence, or a float table of embeddings. Otherwise absent.
Value weights_of(const Node& node);
/// Whether those are present and constant. Such a node is called a layer.
bool has_weights(const Node& node);
/// Whether a layer has so few weights that the size of the file is no reason to quantize them.
bool is_small(const Node& layer);

/// Takes every layer that can be quantized: as Static where its input has a range, and otherwise as
/// Dynamic. A Linear is Blocks instead if it gets 4 bits, or if it would be Dynamic in a decoder.
/// It leaves out those in `keep_float`, which must be whole names (keep_float.h), and under Auto
/// those that are fragile or no faster.
Plan make_plan(const Graph& graph, const Ranges& ranges, const QuantizeOptions& options,
               Reasons* left_out = nullptr);

/// Weights that were fitted to their inputs, with what their bias must take, by node and headroom.
using FittedWeights = std::map<std::pair<const Node*, int>, std::pair<IntegerWeights, Constant>>;

/// The quantized graph. A product that has `moments` is fitted to them. `fitted` keeps that work
/// for further plans with the same moments.
std::unique_ptr<Graph> apply_plan(const Graph& graph, const Plan& plan, const Ranges& ranges,
                                  const MomentsByNode& moments = {},
                                  FittedWeights* fitted = nullptr);

}  // namespace rt::converter
