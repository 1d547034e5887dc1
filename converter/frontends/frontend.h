#pragma once

#include <filesystem>
#include <memory>
#include <set>
#include <string>

#include "converter/ir/graph.h"
#include "converter/options.h"

namespace rt::converter {

/// Reads a model into the IR. Its format is told by its content, never by its name. `files` is
/// given those that held its weights.
std::unique_ptr<Graph> import_model(const std::filesystem::path& path, const InputOptions& options,
                                    std::set<std::filesystem::path>* files = nullptr);

/// The page docs/operators.md.
std::string list_operators();

}  // namespace rt::converter
