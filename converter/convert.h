#pragma once

#include <filesystem>
#include <memory>

#include "converter/ir/graph.h"
#include "converter/options.h"

namespace rt::converter {

/// From a trained model to the graph that a ModelFile writes. Refusals throw Error.
std::unique_ptr<Graph> convert(const std::filesystem::path& model, const Options& options);

}  // namespace rt::converter
