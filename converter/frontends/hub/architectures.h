// The networks that a hub folder can describe. Nodes are named after the modules of transformers.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "converter/frontends/hub/checkpoint.h"
#include "converter/frontends/hub/config.h"
#include "converter/frontends/hub/folder.h"
#include "converter/ir/graph.h"
#include "converter/options.h"

namespace rt::converter::hub {

struct Source {
  const Folder& folder;
  const Config& config;
  Checkpoint& weights;
  const InputOptions& options;
};

struct Architecture {
  std::string_view model_type;
  std::string class_name;
  std::function<void(const Source& source, Graph& graph)> build;
};

/// The first of each model type serves a config.json that names no class.
std::vector<Architecture> decoders();
std::vector<Architecture> encoders();
/// Each is one graph, as converter/lower/encoder_decoder.h describes it.
std::vector<Architecture> encoder_decoders();

/// The function that a key of config.json, such as `hidden_act`, names.
Value activate(Value x, const Json& name, const std::string& fallback);

}  // namespace rt::converter::hub
