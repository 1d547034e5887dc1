// Sizes that a model computes from its data. Each becomes a dimension that a Trim sets during the
// run, and so needs a bound: the one that --dim gives, or else one that the graph implies, or else
// a generous default.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "converter/ir/build.h"

namespace rt::converter::lower {

/// The elements of a small tensor of whole numbers as lengths, which a run checks against their
/// bounds. Empty if the tensor is not small, or has no fixed shape.
std::optional<std::vector<Size>> computed_lengths(Value numbers);
/// The same for positions along an axis, which need no bound: one that lies far beyond either end
/// of any axis moves closer. They are for the functions of indexing.h, and never for a shape.
std::optional<std::vector<Size>> computed_positions(Value numbers);

/// A length from 0 to `most` in place of a formula of positions. Memory and scratch are planned
/// with every dimension at its maximum, which is not where such a difference has its own.
Size own_length(Graph& graph, Size count, Size most);

/// Takes note of the upper bounds in a condition that the model asserts.
void assume(Value condition);

/// What an import may decide anew each time that it is repeated. Sizes go by their flags.
struct SizeChoices {
  struct Bound {
    int64_t most = 0;
    /// Whether the shapes that the size meets leave no other, so that a flag could not change it.
    bool implied = false;
  };
  std::map<std::string, Range> flags;
  std::map<std::string, Bound> bounds;
  /// Whether own_length() keeps the formula, so that the parts of an axis add up to the whole.
  bool exact_parts = false;
};

/// While it lives, it bounds the sizes that its thread computes. Without one, there are no flags.
class ComputedSizes {
 public:
  explicit ComputedSizes(SizeChoices choices);
  ComputedSizes(const ComputedSizes&) = delete;
  ComputedSizes& operator=(const ComputedSizes&) = delete;
  ~ComputedSizes();

  /// By the index of each dimension whose bound is a matter of choice: its flag.
  const std::map<size_t, std::string>& flags() const { return flags_; }

 private:
  friend class SizeMaker;

  SizeChoices choices_;
  ComputedSizes* outer_;
  std::map<size_t, std::string> flags_;
  /// The number in a flag, by the source node and the size's place among those of that node. All
  /// trips of an unrolled loop so share their flags.
  std::map<std::pair<std::string, size_t>, size_t> numbers_;
  std::pair<std::string, size_t> next_;
  /// By the id of a number: the Trim that it has, and the greatest value that the model asserts.
  std::map<size_t, std::pair<Node, Size>> trims_;
  std::map<size_t, double> asserted_;
};

}  // namespace rt::converter::lower
