#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "converter/ir/graph.h"
#include "converter/options.h"

namespace rt::converter::tflite {

/// Whether a file that starts with these bytes has the format's identifier.
bool is_model(std::string_view start);
void import(const std::filesystem::path& path, const InputOptions& options, Graph& graph);

/// This format's section of docs/operators.md.
std::string list_operators();

}  // namespace rt::converter::tflite
