#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "converter/ir/graph.h"
#include "converter/options.h"

namespace rt::converter::pt2 {

/// Whether a file that starts with these bytes is a zip file.
bool may_be_archive(std::string_view start);

void import(const std::filesystem::path& path, const InputOptions& options, Graph& graph);

/// PyTorch's section of docs/operators.md.
std::string list_operators();

}  // namespace rt::converter::pt2
