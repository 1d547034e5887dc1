#pragma once

#include <map>
#include <optional>

#include "converter/options.h"
#include "converter/quantize/calibrate.h"

namespace rt::converter {

enum class Precision {
  /// The input's scale is fixed by calibration.
  Static,
  /// The input's scales are measured in each run.
  Dynamic,
  /// The weights of a product, or the rows of a table, are stored in int8 and used as floats.
  Stored,
  /// A BlockLinear, or for a table that shares its weights with one, an Embedding. A Conv becomes
  /// one as in patch_rows.h.
  Blocks,
};

struct Choice {
  Precision precision = Precision::Dynamic;
  /// As schema/graph.fbs defines it. More leaves the weights fewer bits, and is faster on some
  /// CPUs.
  int headroom = 16;
  /// For Blocks.
  int bits = 8;
  int block = 64;
  /// For a Dynamic Conv: a scale for each position of the window, not one for the image.
  bool by_position = false;

  friend auto operator<=>(const Choice&, const Choice&) = default;
};

/// The layers of one graph whose weights become integers. All others stay as they are.
using Plan = std::map<const Node*, Choice>;

/// Why layers are not in a plan, each as a phrase.
using Reasons = std::map<const Node*, std::string>;

/// The fastest plan. It takes every layer that can be quantized: as Static where its input has a
/// range, and otherwise as Dynamic. A Linear is Blocks instead if it gets 4 bits, or if it would be
/// Dynamic in a decoder. It leaves out those in `keep_float`, which must be whole names
/// (keep_float.h).
Plan make_plan(const Graph& graph, const Ranges& ranges, const QuantizeOptions& options,
               Reasons* left_out = nullptr);

/// Takes out the layers that int8 would give an error and no time in return. None is taken from the
/// middle of a chain of uint8 tensors.
void drop_no_faster(const Target& target, const Graph& graph, const Ranges& ranges, Plan& plan,
                    Reasons& left_out);

/// The ways to quantize a layer short of float, from `first` on to finer and slower ones. Every
/// layer's list is equally long, and repeats the last way for one that it cannot take. The very
/// last is Stored, or absent for a layer that is then left in float.
std::vector<std::optional<Choice>> ladder(const Target& target, const Node& layer, Choice first);

}  // namespace rt::converter
