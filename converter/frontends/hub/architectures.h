// The networks that a hub folder can describe. Nodes are named after the modules of transformers.
#pragma once

#include <string>

#include "converter/frontends/hub/checkpoint.h"
#include "converter/frontends/hub/folder.h"
#include "converter/ir/graph.h"
#include "converter/options.h"

namespace rt::converter::hub {

struct Source {
  const Folder& folder;
  /// config.json
  Json config;
  Checkpoint& weights;
  const InputOptions& options;
};

void build_llama(const Source& source, Graph& graph);
void build_mistral(const Source& source, Graph& graph);
void build_qwen2(const Source& source, Graph& graph);
void build_qwen3(const Source& source, Graph& graph);
void build_bert(const Source& source, Graph& graph);
void build_bert_for_masked_lm(const Source& source, Graph& graph);
void build_bert_for_pretraining(const Source& source, Graph& graph);

/// The function that config.json's `hidden_act` names.
Value activate(Value x, const Json& name, const std::string& fallback);

}  // namespace rt::converter::hub
