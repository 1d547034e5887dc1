// Which tensors a conversion is judged by, and as what.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "converter/ir/graph.h"
#include "converter/options.h"

namespace rt::converter {

struct JudgedOutput {
  std::string name;
  /// Among the outputs of the graph.
  size_t port = 0;
  /// Empty where the graph does not show it.
  std::optional<OutputKind> kind;
  /// Whether it is the result of a linear layer with no activation, as logits are.
  bool linear = false;
  /// Whether it has a column for each row of the model's largest table of embeddings.
  bool spans_vocabulary = false;
  /// Whether it could be a CTC model's: the model reads no tokens, and the user named no kind.
  bool may_be_ctc = false;
};

/// As a rule, the float outputs that quantization can change. A slight error may reorder or resize
/// what was picked by rank, as by TopK, ArgMax or NonMaxSuppression, so such an output is judged by
/// the floats that it was picked from. A classifier is judged by its logits. Those tensors are
/// appended to the graph's outputs, and the caller takes them off again.
std::vector<JudgedOutput> add_judged_outputs(Graph& graph,
                                             const std::map<std::string, OutputKind>& kinds);

/// The kind that an output's values show. In doubt it is Values, which is the strictest.
OutputKind kind_of(const JudgedOutput& output, std::span<const Constant> tensors);

}  // namespace rt::converter
