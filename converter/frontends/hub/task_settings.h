// What rt::Encoder needs to know beyond the graph and the tokenizer. It goes into the metadata.
#pragma once

#include "converter/frontends/hub/config.h"
#include "converter/frontends/hub/folder.h"
#include "converter/ir/graph.h"

namespace rt::converter::hub {

/// Of a head that classifies texts or tokens.
int count_classes(const Config& config);
void store_labels(const Config& config, Graph& graph);

/// How the logits for a text become the scores of its classes, and the score of a cross-encoder.
void store_score_functions(const Folder& folder, const Config& config, Graph& graph);

/// The prompts and the similarity of sentence-transformers, and what the tokenizer gives the model.
void store_text_settings(const Folder& folder, Graph& graph);

}  // namespace rt::converter::hub
