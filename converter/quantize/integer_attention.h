// Chooses which attention multiplies in int8, and so which KV caches hold int8. It has no weights
// and only the one way, so it is settled before the search, which then makes up for its error.
#pragma once

#include <memory>
#include <set>

#include "converter/measure/judge.h"
#include "converter/quantize/apply_plan.h"

namespace rt::converter {

using AttentionPlan = std::set<const Node*>;

/// Whether the node is attention that int8 would make faster, or whose cache it would shrink.
bool gains_from_integers(const Node& node);

/// Takes as much attention as keeps within a share of the `allowed` multiple of the default bounds,
/// measured with all else in float. The share grows with attention's part of the time under
/// `layers`. The runner holds the graph again afterwards.
AttentionPlan choose_integer_attention(const Graph& graph, const Plan& layers,
                                       const QuantizeOptions& options, double allowed,
                                       Runner& runner, const Judge& judge);

/// As Quantizer::apply(), with this attention in int8 too.
std::unique_ptr<Graph> apply_with_attention(Quantizer& quantizer, const Plan& layers,
                                            const AttentionPlan& attention);

}  // namespace rt::converter
