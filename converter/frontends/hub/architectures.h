// The networks that a hub folder can describe. Nodes are named after the modules of transformers.
#pragma once

#include <filesystem>
#include <string_view>

#include "converter/frontends/hub/files.h"
#include "converter/ir/graph.h"
#include "converter/options.h"

namespace rt::converter::hub {

struct Source {
  std::filesystem::path folder;
  /// config.json
  Json config;
  const InputOptions& options;
};

void build_llama(const Source& source, Graph& graph);
void build_mistral(const Source& source, Graph& graph);
void build_qwen2(const Source& source, Graph& graph);
void build_qwen3(const Source& source, Graph& graph);
void build_bert(const Source& source, Graph& graph);

/// The function that config.json's `hidden_act` names.
Value activate(Value x, const Json& name, const std::string& fallback);

}  // namespace rt::converter::hub
