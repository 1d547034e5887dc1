// The modules that sentence-transformers puts after an encoder.
#pragma once

#include <vector>

#include "converter/frontends/hub/folder.h"
#include "converter/ir/graph.h"

namespace rt::converter::hub {

/// sentence_bert_config.json, which early releases of sentence-transformers named after the
/// architecture. Holds nothing if the folder has none.
Json read_sentence_config(const Folder& folder);

/// Those that the folder's modules.json lists after the encoder, which may be none.
class SentenceModules {
 public:
  explicit SentenceModules(const Folder& folder);

  bool has_pooling() const { return !modules_.empty(); }
  /// The tokens at which a text is cut, for an encoder with this many positions.
  int longest_text(int positions) const;
  /// Whether the pooling needs a mask of its own, which also hides the tokens of a prompt.
  bool leaves_out_prompt() const;
  /// One vector for each sentence, from the states [B, T, C] of its tokens and their mask [B, T].
  Value embed(Value states, Value mask) const;

 private:
  const Folder& folder_;
  Json config_;
  std::vector<Json> modules_;
};

}  // namespace rt::converter::hub
