#pragma once

#include <filesystem>
#include <memory>

#include "converter/images/options.h"
#include "converter/ir/graph.h"
#include "converter/options.h"

namespace rt::converter {

/// From a trained model to the graph that a ModelFile writes. Refusals throw Error.
std::unique_ptr<Graph> convert(const std::filesystem::path& model, const Options& options,
                               const ImageOptions& images = {});

}  // namespace rt::converter
