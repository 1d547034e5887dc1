#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "converter/ir/graph.h"
#include "converter/options.h"

namespace rt::converter::stablehlo {

/// Whether a file that starts in this way is MLIR: text, or bytecode, which import() refuses.
bool may_be_model(std::string_view start);

void import(const std::filesystem::path& path, const InputOptions& options, Graph& graph);

}  // namespace rt::converter::stablehlo
