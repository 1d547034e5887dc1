#include "converter/frontends/onnx/operators.h"

#include "converter/frontends/onnx/ml.h"
#include "converter/frontends/operator_table.h"

namespace rt::converter::onnx {
namespace {

using Table = OperatorTable<Operator>;

constexpr int64_t kNewestOpset = 29;
constexpr int64_t kNewestMicrosoftOpset = 1;
constexpr int64_t kNewestMlOpset = 5;

/// Null for an unknown domain.
const Table* table_of(std::string_view domain) {
  static const Table standard({
      {"Constants and types", value_operators()},
      {"Branches and loops", control_operators()},
      {"Sequences and optionals", sequence_operators()},
      {"Signals", signal_operators()},
      {"Sampling at computed positions", sampling_operators()},
      {"Random numbers", random_operators()},
      {"Losses", loss_operators()},
      {"Arithmetic and logic", arithmetic_operators()},
      {"Activations", activation_operators()},
      {"Reductions", reduction_operators()},
      {"Normalizations", normalization_operators()},
      {"Matrix products", product_operators()},
      {"Attention", attention_operators()},
      {"Convolutions and pools", window_operators()},
      {"Resizing and transposed convolution", resampling_operators()},
      {"Recurrent layers", recurrent_operators()},
      {"Shapes", shape_operators()},
      {"Indexing", indexing_operators()},
      {"Scattering, sorting and selection", selection_operators()},
      {"Quantized tensors", quantization_operators()},
  });
  static const Table microsoft({
      {"Fused layers", microsoft_fused_operators()},
      {"Quantized tensors", microsoft_quantized_operators()},
      {"Recurrent layers", microsoft_recurrent_operators()},
      {"Attention and embeddings", microsoft_attention_operators()},
      {"Language models", microsoft_decoder_operators()},
      {"Weights quantized in blocks", microsoft_block_operators()},
  });
  static const Table ml({
      {"Preprocessing", ml_preprocessing_operators()},
      {"Linear models", ml_model_operators()},
  });
  if (domain.empty()) return &standard;
  if (domain == kMlDomain) return &ml;
  return domain == "com.microsoft" ? &microsoft : nullptr;
}

}  // namespace

Objects Operator::lower(const Call& call) const {
  if (objects_ != nullptr) return objects_(call);
  Objects results;
  for (const Value value : one_ != nullptr ? Values{one_(call)} : several_(call)) {
    results.push_back({value});
  }
  return results;
}

std::vector<std::string_view> operator_names(std::string_view domain) {
  const Table* table = table_of(domain);
  return table != nullptr ? table->names() : std::vector<std::string_view>();
}

std::string list_operators() {
  std::string text;
  for (const std::string_view domain : {"", "com.microsoft", "ai.onnx.ml"}) {
    const Table& table = *table_of(domain);
    const auto spell = [&](std::string_view name) {
      const int since = table.find(name)->since;
      return since > 1 ? fmt::format("{} ({})", name, since) : std::string(name);
    };
    text += fmt::format("\n### {}\n\n{}", domain.empty() ? "The default domain" : domain,
                        table.markdown(spell));
  }
  return text;
}

void require_known_opset(const std::string& domain, int64_t version) {
  if (table_of(domain) == nullptr) return;
  if (domain.empty()) return require_known_version("ONNX opset", version, kNewestOpset);
  require_known_version(domain + " opset", version,
                        domain == kMlDomain ? kNewestMlOpset : kNewestMicrosoftOpset);
}

const Operator* find_operator(const OperatorId& id, const Opsets& opsets) {
  const auto opset = opsets.find(id.domain);
  const Table* table = table_of(id.domain);
  if (opset == opsets.end() || table == nullptr) return nullptr;
  const Operator* op = table->find(id.name);
  return op != nullptr && op->since <= opset->second ? op : nullptr;
}

}  // namespace rt::converter::onnx
