#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <vector>

#include "converter/ir/graph.h"
#include "converter/options.h"

namespace rt::converter {

/// From a trained model to the bytes of an .rtm file. Refusals throw Error.
std::vector<std::byte> convert(const std::filesystem::path& model, const Options& options);

/// The same, from a graph as a front end gives it.
std::vector<std::byte> convert(std::unique_ptr<Graph> graph, const Options& options);

}  // namespace rt::converter
