#include "converter/frontends/onnx/operators.h"

#include <fmt/format.h>

#include <algorithm>

namespace rt::converter::onnx {

Objects Operator::lower(const Call& call) const {
  if (objects_ != nullptr) return objects_(call);
  Objects results;
  for (const Value value : one_ != nullptr ? Values{one_(call)} : several_(call))
    results.push_back({value});
  return results;
}

std::span<const Family> families() {
  static const std::vector<Family> all = {
      {"", "Constants and types", value_operators()},
      {"", "Branches and loops", control_operators()},
      {"", "Sequences and optionals", sequence_operators()},
      {"", "Signals", signal_operators()},
      {"", "Sampling at computed positions", sampling_operators()},
      {"", "Losses", loss_operators()},
      {"", "Arithmetic and logic", arithmetic_operators()},
      {"", "Activations", activation_operators()},
      {"", "Reductions", reduction_operators()},
      {"", "Normalizations", normalization_operators()},
      {"", "Matrix products", product_operators()},
      {"", "Attention", attention_operators()},
      {"", "Convolutions and pools", window_operators()},
      {"", "Resizing and transposed convolution", resampling_operators()},
      {"", "Recurrent layers", recurrent_operators()},
      {"", "Shapes", shape_operators()},
      {"", "Indexing", indexing_operators()},
      {"", "Scattering, sorting and selection", selection_operators()},
      {"", "Quantized tensors", quantization_operators()},
      {"com.microsoft", "Fused layers", microsoft_fused_operators()},
      {"com.microsoft", "Quantized tensors", microsoft_quantized_operators()},
      {"com.microsoft", "Recurrent layers", microsoft_recurrent_operators()},
      {"com.microsoft", "Attention and embeddings", microsoft_attention_operators()},
      {"com.microsoft", "Language models", microsoft_decoder_operators()},
      {"com.microsoft", "Weights quantized in blocks", microsoft_block_operators()},
  };
  return all;
}

std::string list_operators() {
  std::map<std::string_view, std::vector<std::string>> rows;
  for (const Family& family : families()) {
    std::vector<std::string> names;
    for (const Operator& op : family.operators) {
      names.push_back(op.since > 1 ? fmt::format("{} ({})", op.name, op.since)
                                   : std::string(op.name));
    }
    std::ranges::sort(names);
    rows[family.domain].push_back(
        fmt::format("| {} | {} |\n", family.title, fmt::join(names, ", ")));
  }
  std::string text;
  for (auto& [domain, lines] : rows) {
    std::ranges::sort(lines);
    text += fmt::format("\n### {}\n\n| Family | Operators |\n|---|---|\n{}",
                        domain.empty() ? "The default domain" : domain, fmt::join(lines, ""));
  }
  return text;
}

const Operator* find_operator(const OperatorId& id, const Opsets& opsets) {
  const auto opset = opsets.find(id.domain);
  if (opset == opsets.end()) return nullptr;
  for (const Family& family : families()) {
    if (family.domain != id.domain) continue;
    for (const Operator& op : family.operators) {
      if (op.name == id.name && op.since <= opset->second) return &op;
    }
  }
  return nullptr;
}

}  // namespace rt::converter::onnx
