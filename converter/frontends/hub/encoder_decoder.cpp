#include "converter/frontends/hub/encoder_decoder.h"

#include <algorithm>

#include "converter/error.h"
#include "converter/lower/cache.h"
#include "runtime/tasks/text/encoder_decoder.h"

namespace rt::converter::hub {

std::pair<Value, Value> declare_source_and_tokens(const InputOptions& options, Ports& ports,
                                                  const DeclaredInput& input, int context) {
  if (!options.fixed.empty() || !options.states.empty()) {
    fail("an encoder-decoder needs both of its inputs; leave out --fix and --state");
  }
  const DeclaredAxis length = {.name = "sequence_length",
                               .range = Range{1, std::min(context, lower::kChunk)}};
  const std::vector<Value> values =
      ports.declare_inputs({input, {"decoder_input_ids", DType::Int64, {{{.size = 1}, length}}}});
  if (range_of(values[1].size(1)).min > 1) {
    fail("the decoder must be able to take one token at a time; use --dim sequence_length=1:MAX");
  }
  if (at_largest(values[0].size(1)) == 0 || at_largest(values[1].size(1)) == 0) {
    fail("an encoder-decoder needs room for at least one token in each input; raise --dim");
  }
  return {values[0], values[1]};
}

void store_start_token(const Source& source, int64_t fallback, int vocabulary, Graph& graph) {
  const char* key = "decoder_start_token_id";
  const Json given =
      source.folder.optional_json("generation_config.json")[key].or_else(source.config[key]);
  const int64_t token = given.natural(fallback);
  if (token >= vocabulary) given.refuse("below 'vocab_size'");
  graph.metadata[text::kStartTokenKey] = std::to_string(token);
}

std::vector<Architecture> encoder_decoders() {
  return {{"t5", "T5ForConditionalGeneration", build_t5},
          {"t5", "T5WithLMHeadModel", build_t5},
          {"whisper", "WhisperForConditionalGeneration", build_whisper}};
}

}  // namespace rt::converter::hub
