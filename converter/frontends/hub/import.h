// A model as transformers saves it and the Hugging Face hub serves it. The folder holds no graph,
// only the name of an architecture, its sizes and its weights.
#pragma once

#include <filesystem>
#include <string_view>

#include "converter/ir/graph.h"
#include "converter/options.h"

namespace rt::converter::hub {

/// Whether this is a folder with a config.json, or a safetensors file that starts with `start`.
bool may_be_model(const std::filesystem::path& path, std::string_view start);

void import(const std::filesystem::path& path, const InputOptions& options, Graph& graph);

}  // namespace rt::converter::hub
