// Random numbers. Each call gives numbers of its own, which change from run to run and from trip to
// trip of a loop, and which follow from the session's seed alone.
#pragma once

#include "converter/ir/build.h"

namespace rt::converter::lower {

/// Between 0 and 1, but never either.
Value random_uniform(Graph& graph, const Sizes& shape);
/// With mean 0 and deviation 1.
Value random_normal(Graph& graph, const Sizes& shape);
/// The int64 numbers from `low` up to, but without, `high`. Both broadcast to the shape.
Value random_integers(Value low, Value high, const Sizes& shape);
/// Bool: each element is true with its probability.
Value bernoulli(Value probabilities);
/// Draws `count` classes for each row of logits, as int64 in place of the last axis.
Value multinomial(Value logits, Size count, bool replacement = true);

}  // namespace rt::converter::lower
