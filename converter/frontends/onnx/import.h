#pragma once

#include <filesystem>
#include <string_view>

#include "converter/ir/graph.h"
#include "converter/options.h"

namespace rt::converter::onnx {

/// Whether a file that starts with these bytes can be an ONNX model.
bool may_be_model(std::string_view start);
/// Fills an empty graph.
void import(const std::filesystem::path& path, const InputOptions& options, Graph& graph);

}  // namespace rt::converter::onnx
