#include "converter/frontends/hub/config.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <vector>

#include "converter/frontends/reads.h"
#include "converter/warning.h"

namespace rt::converter::hub {
namespace {

/// These describe training, storage, generation or what Python returns, in any architecture.
constexpr Inert kInert = {
    "bad_words_ids cache_implementation chunk_size_feed_forward directionality diversity_penalty "
    "do_sample dtype early_stopping encoder_no_repeat_ngram_size finetuning_task function_to_apply "
    "gradient_checkpointing id2label initializer_range is_llama_config label2id length_penalty "
    "max_length min_length no_repeat_ngram_size num_beam_groups num_beams num_labels "
    "num_return_sequences prefix pretraining_tp problem_type remove_invalid_values "
    "repetition_penalty return_dict return_dict_in_generate sbert_ce_default_activation_function "
    "sentence_transformers task_specific_params temperature tie_weights_ tie_word_embeddings "
    "tokenizer_class top_k top_p torch_dtype torchscript transformers.js_config typical_p "
    "use_bfloat16 use_cache"};

/// Each changes what some architecture computes, unless it is null or false.
constexpr Inert kFeatures = {
    "add_cross_attention alibi attention_bias attention_chunk_size attention_multiplier "
    "attention_window attn_logit_softcapping clip_qkv embedding_multiplier final_logit_softcapping "
    "is_decoder is_encoder_decoder layer_types lm_head_bias logit_scale logits_scaling mlp_bias "
    "no_rope_layers num_experts num_local_experts partial_rotary_factor pre_norm "
    "query_pre_attn_scalar relative_attention residual_multiplier rope_interleaved rope_parameters "
    "rope_scaling rotary_pct sliding_window use_bidirectional_attention use_qk_norm "
    "use_sliding_window"};

bool is_inert(std::string_view key) {
  const auto holds = [&](std::string_view part) { return key.find(part) != key.npos; };
  return kInert.contains(key) || key.starts_with('_') || key.starts_with("output_") ||
         key.starts_with("pooler_") || key.starts_with("summary_") || key.ends_with("_version") ||
         holds("_token_id") || holds("dropout") || holds("pdrop");
}

}  // namespace

void Config::skip(std::string_view keys) const {
  for (const std::string_view key : words_of(keys)) read_.emplace(key);
}

void Config::require_all_read() const {
  std::vector<std::string> unknown;
  for (const auto& [key, value] : json_.members()) {
    if (!value || read_.contains(key) || is_inert(key)) continue;
    if (!kFeatures.contains(key)) {
      unknown.push_back(key);
    } else if (!value.is_flag() || value.flag()) {
      value.refuse("absent, since this architecture is built without it",
                   "remove the key if the model does not need it, or else export the model with "
                   "torch.export (see docs/exporting.md)");
    }
  }
  if (unknown.empty()) return;
  const size_t shown = std::min<size_t>(unknown.size(), 8);
  warn(
      "config.json has '{}'{}, which this architecture does not read; if the model depends on "
      "that, export it with torch.export",
      fmt::join(std::span(unknown).first(shown), "', '"),
      unknown.size() > shown ? fmt::format(" and {} more", unknown.size() - shown) : "");
}

}  // namespace rt::converter::hub
